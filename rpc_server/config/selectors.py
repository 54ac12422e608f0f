"""selectors.yml, brought to the form that manifest.json gives it. `manifest.selection` evaluates that form."""

from __future__ import annotations

import re
from typing import Any

from rpc_server.config.document import ConfigFile
from rpc_server.config.rendering import ConfigRenderer

_CRITERION = re.compile(
    r"(?P<childrens_parents>@)?(?P<parents>(?P<parents_depth>\d*)\+)?(?:(?P<method>[\w.]+):)?"
    r"(?P<value>.*?)(?P<children>\+(?P<children_depth>\d*))?",
    re.DOTALL,
)
_SWITCHES = ("childrens_parents", "parents", "children")


def parse_criterion(text: str) -> dict[str, Any]:
    """Return one term of the command line's syntax, such as `2+tag:nightly+`, as the keys of a YAML selector."""
    match = _CRITERION.fullmatch(text)
    assert match, "every part of the pattern is optional"
    parts = match.groupdict()
    parts["method"] = parts["method"] or _default_method(parts["value"])
    return {key: key in _SWITCHES or value for key, value in parts.items() if value}


def read_selectors(document: ConfigFile | None, renderer: ConfigRenderer) -> dict[str, dict[str, Any]]:
    """Return the selectors by name, rendered and checked."""
    if document is None:
        return {}
    entries = renderer.tree(document, document.data.get("selectors") or [], "selectors")
    if not isinstance(entries, list):
        raise document.error("`selectors` must be a list.", "selectors")
    selectors: dict[str, dict[str, Any]] = {}
    for index, entry in enumerate(entries):
        try:
            _check(entry, selectors)
            selectors[entry["name"]] = {**entry, "definition": normalize_definition(entry["definition"])}
        except ValueError as error:
            raise document.error(str(error), "selectors", index) from None
    return selectors


def _default_method(value: str) -> str:
    if "/" in value:
        return "path"
    return "file" if value.lower().endswith((".sql", ".py", ".csv")) else "fqn"


def _check(entry: Any, earlier: dict[str, dict[str, Any]]) -> None:
    if not isinstance(entry, dict) or not isinstance(entry.get("name"), str) or "definition" not in entry:
        raise ValueError("Each selector needs a `name` and a `definition`.")
    if not isinstance(entry.get("default", False), bool):
        raise ValueError("`default` must be true or false. After Jinja, add `| as_bool`.")
    other = next((name for name, selector in earlier.items() if selector.get("default")), None)
    if other and entry.get("default"):
        raise ValueError(f"Found multiple selectors with `default: true`: {other} and {entry['name']}.")


def normalize_definition(definition: Any) -> dict[str, Any]:
    """Spell out text and `{method: value}`. Raises ValueError."""
    if isinstance(definition, str):
        return parse_criterion(definition)
    if not isinstance(definition, dict) or not definition:
        raise ValueError("A definition is text, a `method` and `value`, a `union` or an `intersection`.")
    if key := next((key for key in ("union", "intersection") if key in definition), None):
        return {key: _normalize_list(definition, key)}
    if list(definition) == ["exclude"]:
        return {"exclude": _normalize_list(definition, "exclude")}
    if len(definition) == 1:
        [(method, value)] = definition.items()
        return normalize_definition({"method": method, "value": value})
    if "method" not in definition or "value" not in definition:
        raise ValueError("A definition with several keys needs both `method` and `value`.")
    return definition


def _normalize_list(definition: dict[str, Any], key: str) -> list[dict[str, Any]]:
    if not isinstance(definition[key], list):
        raise ValueError(f"`{key}` must be a list.")
    return [normalize_definition(item) for item in definition[key]]
