"""One entry of a package list, whether from packages.yml, a lock file or the hub."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any

from rpc_server.config import credentials
from rpc_server.config.dependencies import DEPENDENCIES_FILE
from rpc_server.config.document import ConfigFile
from rpc_server.config.rendering import ConfigRenderer
from rpc_server.config.versions import parse_range
from rpc_server.errors import DependencyError
from rpc_server.packages.private import PROVIDERS
from rpc_server.redaction import Secrets

# For each kind of entry, its optional keys with their defaults.
OPTIONAL_KEYS: dict[str, dict[str, Any]] = {
    "package": {"install_prerelease": False},
    "git": {"revision": None, "subdirectory": None, "warn-unpinned": None},
    "private": {"provider": None, "revision": None, "subdirectory": None, "warn-unpinned": None},
    "tarball": {},
    "local": {},
}


@dataclass(frozen=True)
class Requirement:
    """One entry of a package list, rendered and as typed."""

    kind: str
    # The rendered entry, which may hold a credential, and the entry as it was typed.
    entry: dict[str, Any] = field(repr=False)
    unrendered: dict[str, Any] = field(repr=False)

    @property
    def location(self) -> str:
        return self.entry[self.kind]

    @property
    def key(self) -> tuple[str, ...]:
        """A key that is equal for entries that name the same package."""
        if self.kind in ("git", "private"):
            return self.kind, self.location.removesuffix(".git"), self.entry.get("subdirectory") or ""
        return self.kind, self.entry["name"] if self.kind == "tarball" else self.location


def parse_requirement(entry: Any, unrendered: Any) -> Requirement:
    """Return an entry of a package list as a requirement, or raise ValueError."""
    keys = entry if isinstance(entry, dict) else {}
    kinds = [kind for kind in OPTIONAL_KEYS if kind in keys]
    if len(kinds) != 1 or not isinstance(entry[kind := kinds[0]], str) or not entry[kind]:
        raise ValueError(
            "Each package needs exactly one of `package`, `git`, `private`, `tarball` and `local`, with a value."
        )
    if kind == "tarball" and not isinstance(entry.get("name"), str):
        raise ValueError("A `tarball` package needs a `name`.")
    if not isinstance(entry.get("subdirectory") or "", str):
        raise ValueError("`subdirectory` must be a path.")
    if kind == "private" and not re.fullmatch(r"\w[\w.-]*(/[\w. %-]+)+", entry[kind]):
        raise ValueError(f"'{entry[kind]}' is not a private package's name, such as my-org/my-repo.")
    if kind == "private" and entry.get("provider") not in (None, *PROVIDERS):
        raise ValueError(f"`provider` must be one of {', '.join(PROVIDERS)}.")
    if kind == "package":
        if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", entry[kind]):
            raise ValueError(f"'{entry[kind]}' is not a hub package's name, such as dbt-labs/dbt_utils.")
        if not entry.get("version"):
            raise ValueError(f'{entry[kind]} needs a `version`, such as [">=1.0.0", "<2.0.0"].')
        parse_range(entry["version"])
    return Requirement(kind, entry, unrendered)


def read_requirements(document: ConfigFile | None, renderer: ConfigRenderer, secrets: Secrets) -> list[Requirement]:
    """Return a package list's entries, rendered, and add their credentials to `secrets`."""
    if document is None:
        return []
    requirements = []
    for index, typed in enumerate(document.data.get("packages") or []):
        credentials.register_values({"entry": typed}, secrets)
        # dbt leaves Jinja in dependencies.yml as it stands.
        plain = document.shown_as.endswith(DEPENDENCIES_FILE)
        entry = renderer.tree(document, typed, "packages", index, late=(lambda path: True) if plain else None)
        credentials.register_values({"entry": entry}, secrets)
        try:
            requirements.append(parse_requirement(entry, typed))
        except ValueError as error:
            line = document.lines.of("packages", index)
            raise DependencyError(str(error), file=document.shown_as, line=line) from None
    return requirements
