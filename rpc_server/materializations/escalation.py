"""Which warnings count as errors: `warn_error`, and the project's `warn_error_options`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from rpc_server.adapters.statements import as_list


def is_escalated(event: str, args: Mapping[str, Any], flags: Mapping[str, Any]) -> bool:
    """`event` is dbt's name for the warning, such as "LogTestResult"."""
    if args.get("warn_error"):
        return True
    options = flags.get("warn_error_options") or {}

    def named(*keys: str) -> set[str]:
        return {name for key in keys for name in as_list(options.get(key))}

    # `include` and `exclude` are the older names of `error` and `warn`.
    return bool(named("error", "include") & {event, "all", "*"}) and event not in named("warn", "exclude", "silence")
