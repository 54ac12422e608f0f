"""package-lock.yml, written so that dbt accepts ours and we accept dbt's."""

from __future__ import annotations

import hashlib
import json
from typing import Any

from rpc_server.packages.requirements import OPTIONAL_KEYS, Requirement

LOCK_FILE = "package-lock.yml"
HASH_KEY = "sha1_hash"


def list_hash(requirements: list[Requirement]) -> str:
    """Return dbt's digest of the project's package list, which tells whether the lock file was made from that list."""
    lines = sorted(json.dumps(_in_full(requirement), sort_keys=True, default=str) for requirement in requirements)
    return hashlib.sha1("\n".join(lines).encode(), usedforsecurity=False).hexdigest()


def lock_text(pins: list[dict[str, Any]], digest: str) -> str:
    """Return the text of package-lock.yml."""
    import yaml

    class Indented(yaml.SafeDumper):
        """Indents lists as dbt does, so that the file does not change with the tool that wrote it."""

        def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
            super().increase_indent(flow, False)

    return yaml.dump({"packages": pins, HASH_KEY: digest}, Dumper=Indented)


def _in_full(requirement: Requirement) -> dict[str, Any]:
    defaults = OPTIONAL_KEYS[requirement.kind]
    known = {requirement.kind, "name", "version", *defaults}
    entry = {key: value for key, value in requirement.entry.items() if key in known}
    return defaults | entry | {"unrendered": requirement.unrendered}
