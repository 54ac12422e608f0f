"""The `{{name:default transform}}` syntax of table templates. It is not Jinja."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping

from rpc_server.errors import ConfigError, suggest

TRANSFORMS: Mapping[str, Callable[[str], str]] = {
    "toUpperCase": str.upper,
    "toLowerCase": str.lower,
    "concat": lambda value: value.replace("\r", "").replace("\n", ""),
}

_BRACES = re.compile(r"\{\{(?!\{)(.*?)(\}\}|$)", re.MULTILINE)
_PARTS = re.compile(
    r"\s*(?P<name>[\w.-]+)\s*(?:(?P<sign>[=!]=)\s*(?P<value>[\w.-]+)|:(?P<default>[\w.-]*))?(?P<transforms>(?:\s+\w+)*)\s*",
    re.ASCII,
)


class Skipped(Exception):
    """Raised when the template does not apply. The message says why."""


def check(text: str) -> None:
    """Raise for a placeholder that is not well formed. The error's line counts within `text`."""
    for braces in _BRACES.finditer(text):
        parts = _PARTS.fullmatch(braces[1]) if braces[2] else None
        unknown = [name for name in parts["transforms"].split() if name not in TRANSFORMS] if parts else []
        if parts is None:
            problem = (
                f"'{braces[0][:80]}' is not a placeholder. Write {{{{name}}}}, {{{{name:default}}}} or "
                "{{name==value}}, with only letters, digits, '_', '-' and '.' in each part."
            )
        elif unknown:
            hint = suggest(unknown[0], TRANSFORMS) or f" Known: {', '.join(TRANSFORMS)}."
            problem = f"Unknown transform '{unknown[0]}' in '{braces[0]}'.{hint}"
        else:
            continue
        raise ConfigError(problem, line=text.count("\n", 0, braces.start()) + 1)


def fill(text: str, values: Mapping[str, str]) -> str:
    """Return `text`, which has passed `check`, with its placeholders replaced.

    Values are never read as placeholders.
    """

    def replace(braces: re.Match[str]) -> str:
        value = _value(braces[1], values)
        if "\n" not in value:
            return value
        before = text[text.rfind("\n", 0, braces.start()) + 1 : braces.start()]
        return value.replace("\n", "\n" + before[len(before.rstrip(" \t-#")) :])

    return _BRACES.sub(replace, text)


def _value(placeholder: str, values: Mapping[str, str]) -> str:
    parts = _PARTS.fullmatch(placeholder)
    assert parts is not None
    name = parts["name"]
    value = values.get(name, parts["default"])
    if value is None:
        raise Skipped(f"The variable '{name}' has no value.")
    if parts["sign"]:
        if (value == parts["value"]) != (parts["sign"] == "=="):
            raise Skipped(f"The guard {{{{{placeholder.strip()}}}}} is false.")
        return ""
    for transform in parts["transforms"].split():
        value = TRANSFORMS[transform](value)
    return value
