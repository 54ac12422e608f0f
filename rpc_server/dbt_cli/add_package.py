"""`rpc-dbt deps --add-package`: one entry in the project's list of packages. The rest of the file stays as typed."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import yaml

from rpc_server.config.dependencies import DEPENDENCIES_FILE, PACKAGES_FILE
from rpc_server.errors import DependencyError, Error, InvalidParams
from rpc_server.files import read_text, write_atomic
from rpc_server.packages.requirements import parse_requirement
from rpc_server.yamlio import load_yaml


def add_package(root: Path, given: str, source: str) -> None:
    """Add the package, which is given as `name@version`, or replace the entry that already names it."""
    entry = _entry(given, source)
    texts = {
        name: read_text(root / name, name) for name in (PACKAGES_FILE, DEPENDENCIES_FILE) if (root / name).exists()
    }
    name = next((name for name, text in texts.items() if _packages(text, name)), PACKAGES_FILE)
    text = texts.get(name, "")
    listed, (kind, location) = _packages(text, name), next(iter(entry.items()))
    at = next(
        (at for at, each in enumerate(listed) if isinstance(each, dict) and each.get(kind) == location), len(listed)
    )
    entry = {**listed[at], **entry} if at < len(listed) else entry
    edited = _with_entry(text, at, entry) if listed else _with_list(text, entry)
    try:
        sound = _packages(edited, name) == [*listed[:at], entry, *listed[at + 1 :]]
    except Error:
        sound = False
    if not sound:
        raise DependencyError("The list of packages is not laid out one `-` an entry. Add this one by hand.", file=name)
    try:
        write_atomic((root / name).resolve(), edited.encode())
    except OSError as error:
        raise DependencyError(f"Cannot write {name}: {error.strerror}.") from None


def _entry(given: str, source: str) -> dict[str, Any]:
    location, _, version = given.rpartition("@")
    if source == "local":
        return {"local": given}
    # In git@host:org/repo, the @ starts no version.
    if not location or not version or ":" in version:
        raise InvalidParams("Give --add-package as name@version, such as dbt-labs/dbt_utils@1.3.0.")
    entry: dict[str, Any] = {"git": location, "revision": version}
    if source == "hub":
        entry = {"package": location, "version": version.split(",") if "," in version else version}
    try:
        parse_requirement(entry, entry)
    except ValueError as error:
        raise InvalidParams(str(error)) from None
    return entry


def _packages(text: str, name: str) -> list[Any]:
    data = load_yaml(text, name) or {}
    if not isinstance(data, dict) or not isinstance(packages := data.get("packages") or [], list):
        raise DependencyError("`packages` must be a list.", file=name)
    return packages


def _with_list(text: str, entry: dict[str, Any]) -> str:
    lines = [line for line in text.splitlines() if line.replace(" ", "") not in ("packages:", "packages:[]")]
    return "\n".join([*lines, "packages:", f"  - {_lines(entry, 4)}", ""])


def _with_entry(text: str, at: int, entry: dict[str, Any]) -> str:
    document: Any = yaml.compose(text, yaml.SafeLoader)
    entries = next(value.value for key, value in document.value if key.value == "packages")
    old = last = entries[min(at, len(entries) - 1)]
    # A block's own end mark lies past the comments that follow it.
    while not isinstance(last, yaml.ScalarNode) and not last.flow_style:
        last = last.value[-1][1] if isinstance(last, yaml.MappingNode) else last.value[-1]
    start, end, lines = old.start_mark, last.end_mark.index, _lines(entry, old.start_mark.column)
    if at < len(entries):
        return f"{text[: start.index]}{lines}{text[end:]}"
    rest_of_line, _, rest = text[end:].partition("\n")
    return f"{text[:end]}{rest_of_line}\n{text[start.index - start.column : start.index]}{lines}\n{rest}"


def _lines(entry: dict[str, Any], indent: int) -> str:
    return ("\n" + " " * indent).join(f"{key}: {json.dumps(value, default=str)}" for key, value in entry.items())
