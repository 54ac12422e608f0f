"""dbt's flags: their defaults, where they can be set, and what `warn_error` makes of a warning."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from rpc_server.config.document import ConfigReader
from rpc_server.config.options import setting
from rpc_server.config.package import ProjectYaml
from rpc_server.errors import ConfigError, Error, Severity
from rpc_server.yamlio import load_yaml

_DEFAULTS = {
    "indirect_selection": "eager",
    "maximum_seed_size_mib": 1,
    "version_check": True,
    "require_explicit_package_overrides_for_builtin_materializations": True,
    "require_generic_test_arguments_property": True,
    "require_resource_names_without_spaces": True,
    "source_freshness_run_project_hooks": True,
}
_ON_SINCE_1_12 = (
    "require_all_warnings_handled_by_warn_error",
    "require_batched_execution_for_custom_microbatch_strategy",
    "require_nested_cumulative_type_params",
    "require_yaml_configuration_for_mf_time_spines",
    "skip_nodes_if_on_run_start_fails",
    "state_modified_compare_more_unrendered_values",
    "validate_macro_args",
)
# `include` and `exclude` are the older names of `error` and `warn`.
_OPTION_KEYS = {"error": "error", "include": "error", "warn": "warn", "exclude": "warn", "silence": "silence"}


def _switch(text: str) -> bool:
    return text.lower() not in ("0", "false", "f", "no", "n", "off")


# The flags that an environment variable or the user's settings can also set, each with the reader of its variable.
_AMBIENT: Mapping[str, Callable[[str], Any]] = {
    "fail_fast": _switch,
    "indirect_selection": str.lower,
    "maximum_seed_size_mib": int,
    "version_check": _switch,
    "warn_error": _switch,
    "warn_error_options": lambda text: load_yaml(text, None),
}


def read_flags(
    project: ProjectYaml, profiles: dict[str, Any], reader: ConfigReader, environ: Mapping[str, str]
) -> dict[str, Any]:
    """Return the flags in force. A variable beats the project's `flags`, which beat `~/.dbt/user_settings.yml`."""
    settings = reader.document(Path(environ.get("HOME") or Path.home()) / ".dbt" / "user_settings.yml")
    personal = settings and settings.data.get("flags")
    # `config` in profiles.yml is the older home of the project's flags.
    own = project.get("flags", dict) or profiles.get("config")
    flags: dict[str, Any] = _DEFAULTS | dict.fromkeys(_ON_SINCE_1_12, not project.is_pinned_to_older_dbt())
    flags |= {name: personal[name] for name in _AMBIENT if isinstance(personal, dict) and name in personal}
    flags |= {name: value for name, value in own.items() if value is not None} if isinstance(own, dict) else {}
    for name, read in _AMBIENT.items():
        if text := setting(environ, name.upper()):
            try:
                flags[name] = read(text)
            except (ValueError, Error):
                raise ConfigError(f"The variable DBT_{name.upper()} cannot be read: it is {text!r}.") from None
    if not isinstance(flags["maximum_seed_size_mib"], int):
        raise project.document.error("`maximum_seed_size_mib` must be a whole number.", "flags")
    if "warn_error_options" in flags:
        flags["warn_error_options"] = warn_error_options(flags["warn_error_options"])
    return flags


def warn_error_options(given: Any) -> dict[str, list[str]]:
    """Return the options with a list of names under each of `error`, `warn` and `silence`."""
    options: dict[str, list[str]] = {"error": [], "warn": [], "silence": []}
    if not isinstance(given, dict) or not given.keys() <= _OPTION_KEYS.keys():
        raise ConfigError(f"`warn_error_options` takes the keys error, warn and silence, but is {given!r}.")
    for key, names in given.items():
        options[_OPTION_KEYS[key]] += map(str, names if isinstance(names, list) else filter(None, [names]))
    return options


def severity_of(event: str, flags: Mapping[str, Any], args: Mapping[str, Any] | None = None) -> Severity | None:
    """Return what a warning counts as, or None if it is silenced.

    `event` is dbt's name for it, such as "LogTestResult". `args` are a task's params, which beat the flags.
    """
    given = {**flags, **(args or {})}
    options = warn_error_options(given.get("warn_error_options") or {})
    if given.get("warn_error"):
        return "error"
    if event in options["silence"]:
        return None
    return "error" if {event, "all", "*"} & {*options["error"]} and event not in options["warn"] else "warning"
