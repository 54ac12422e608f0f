"""`flags` and `invocation_args_dict`: the command line that dbt would have been given for a task."""

from __future__ import annotations

import os
from typing import Any

from rpc_server.context.isolation import copied, without_nulls
from rpc_server.context.node import Namespace, NodeContext
from rpc_server.templating import MISSING

# dbt's defaults, which `flags` in dbt_project.yml can change. Most are about dbt's own process, and only shown here.
_DEFAULTS = {
    **dict.fromkeys(("introspect", "partial_parse", "static_parser", "use_colors", "write_json"), True),
    **dict.fromkeys(("cache_selected_only", "debug", "fail_fast", "log_cache_events", "quiet"), False),
    **dict.fromkeys(("send_anonymous_usage_stats", "use_experimental_parser"), False),
    **dict.fromkeys(("no_print", "warn_error")),
    "log_format": "default",
    "printer_width": 80,
    "hints_enabled": True,
    "require_sql_header_in_test_configs": False,
}
_ONLY_ARGUMENTS = ("vars", "select", "exclude", "project_dir", "defer", "favor_state")


def arguments(context: NodeContext) -> dict[str, Any]:
    return copied(without_nulls(_settings(context)))


def flags(context: NodeContext) -> Namespace:
    """Return `flags`. Most nodes read one, so only that one is copied."""
    settings = _settings(context)
    for name in _ONLY_ARGUMENTS:
        del settings[name]
    return Namespace(
        lambda name: copied(settings.get(name.lower(), MISSING)) if name.isupper() else MISSING,
        lambda: map(str.upper, settings),
    )


def _settings(context: NodeContext) -> dict[str, Any]:
    invocation, config = context.invocation, context.project_config
    return {
        **_DEFAULTS,
        **config.flags,
        "which": invocation.which,
        "invocation_command": f"dbt {invocation.which}",
        "full_refresh": invocation.full_refresh,
        "empty": invocation.empty,
        "store_failures": invocation.store_failures,
        "defer": bool(invocation.deferred),
        "favor_state": False,
        "project_dir": str(config.root.root),
        "profiles_dir": str(config.profiles_dir),
        "target_path": str(config.target_path),
        "log_path": f"{config.root.root}{os.sep}logs",
        "vars": dict(config.cli_vars),
        "select": [],
        "exclude": [],
        **invocation.args,
    }
