"""profiles.yml: choosing a profile and a target, and rendering that one output."""

from __future__ import annotations

import hashlib
import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rpc_server.config import credentials
from rpc_server.config.document import ConfigFile, ConfigReader, KeyPath
from rpc_server.config.options import PROFILES_FILE
from rpc_server.config.rendering import ConfigRenderer, MissingVariable, map_leaves
from rpc_server.errors import ConfigError, Error, suggest
from rpc_server.redaction import Secrets


@dataclass(frozen=True)
class Profile:
    """The chosen target of a profile, rendered."""

    name: str
    target_name: str
    type: str
    threads: int = 1
    # The rendered output without `type` and `threads`. It holds credentials, and is for adapters alone.
    settings: dict[str, Any] = field(default_factory=dict, repr=False)
    # Whether SQL is to be kept from every file but the project's data.
    confined: bool = False
    has_other_targets: bool = False

    @property
    def allows_external_access(self) -> bool:
        """Whether the output says `enable_external_access: true`, at its top or among DuckDB's settings."""
        places = (self.settings, self.settings.get("settings"), self.settings.get("config_options"))
        return any(
            isinstance(each, dict) and str(each.get("enable_external_access")).lower() == "true" for each in places
        )

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(repr((self, self.settings)).encode()).hexdigest()


def find_profiles(reader: ConfigReader, candidates: list[Path], name: str) -> ConfigFile:
    """Return the first of the candidate files that has this profile."""
    first = None
    for path in candidates:
        document = reader.document(path, confidential=True)
        if document and name in document.data:
            return document
        first = first or document
    if first is None:
        places = ", ".join(str(path.parent) for path in candidates)
        raise ConfigError(
            f"Could not find profile named '{name}': there is no {PROFILES_FILE} in {places}. "
            "Name its folder with --profiles-dir or DBT_PROFILES_DIR."
        )
    raise first.error(f"Could not find profile named '{name}'.{suggest(name, map(str, first.data))}")


def credential_names(file: ConfigFile, function: str, given: Mapping[str, Any], renderer: ConfigRenderer) -> set[str]:
    """Return the names that credentials are read from.

    Over every output of every profile: a request against `dev` must not read the password of `prod`.
    """
    names: set[str] = set()
    for profile in file.data.values():
        outputs = profile.get("outputs") if isinstance(profile, dict) else None
        for output in outputs.values() if isinstance(outputs, dict) else ():
            names |= credentials.credential_sources(output, function, given, renderer)
    return names


def render_profile(
    file: ConfigFile, name: str, target: str | None, threads: int | None, renderer: ConfigRenderer, secrets: Secrets
) -> Profile:
    """Return the chosen target of a profile, rendered, and add its credentials to `secrets`."""
    profile = file.data[name]
    if not isinstance(profile, dict) or not isinstance(outputs := profile.get("outputs"), dict):
        raise file.error(f"The profile '{name}' has no `outputs`.", name)
    target = target or renderer.tree(file, profile.get("target", "default"), name, "target")
    if not isinstance(target, str | int) or target not in outputs:
        known = ", ".join(map(str, outputs))
        message = f"The profile '{name}' does not have a target named '{target}'. Its targets are: {known}."
        raise file.error(message, name, "outputs")
    at = (name, "outputs", target)
    if not isinstance(outputs[target], dict):
        raise file.error(f"The target '{target}' of profile '{name}' must hold settings, such as `type`.", *at)

    settings = map_leaves(outputs[target], lambda value, path: _render_setting(value, path, file, at, renderer))
    credentials.register_values(settings, secrets)
    kind = settings.pop("type", None)
    if not isinstance(kind, str):
        raise file.error(f"The target '{target}' of profile '{name}' needs a `type`, such as duckdb.", *at)
    own_threads = settings.pop("threads", 1)
    count = str(own_threads if threads is None else threads)
    if not count.isdecimal() or int(count) < 1:
        raise file.error("`threads` must be a whole number, 1 or more.", *at, "threads")
    return Profile(name, str(target), kind, int(count), settings, has_other_targets=len(outputs) > 1)


def _render_setting(value: Any, path: KeyPath, file: ConfigFile, at: KeyPath, renderer: ConfigRenderer) -> Any:
    try:
        return renderer.value(value)
    except Error as error:
        # Jinja's messages quote the template and its values, and either may be a credential.
        reason = error.message if isinstance(error, MissingVariable) else "its Jinja is not valid, or failed"
        if "password" not in path:
            raise file.error(f"Could not render `{path[-1]}`: {reason}.", *at, *path) from None
        # dbt takes a password that does not render as it stands, since it may only look like Jinja.
        if isinstance(error, MissingVariable):
            logging.getLogger(__name__).warning("The password in %s is not set. %s", file.shown_as, reason)
        return value
