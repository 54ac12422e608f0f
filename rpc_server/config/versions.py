"""Semantic versions and ranges of them, for `require-dbt-version` and packages from the hub."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from typing import Any, NamedTuple

_PATTERN = re.compile(
    r"\s*(?P<operator>>=|<=|>|<|=)?\s*v?(?P<release>\d{1,9}\.\d{1,9}\.\d{1,9})"
    r"(?:-?(?P<prerelease>[0-9A-Za-z][0-9A-Za-z.-]*))?(?:\+[0-9A-Za-z.-]+)?\s*"
)
_OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
    "=": operator.eq,
}


class Version(NamedTuple):
    """A semantic version. Its fields sort as versions do: a prerelease comes before its release."""

    release: tuple[int, ...]
    final: bool
    prerelease: tuple[tuple[bool, int, str], ...]


class Bound(NamedTuple):
    """One limit on a version, such as `>=1.2.0`."""

    operator: str
    version: Version

    def allows(self, version: Version) -> bool:
        return _OPERATORS[self.operator](version, self.version)


def parse_bound(text: str) -> Bound:
    """Return the bound that the text spells, or raise ValueError. A bare version is a bound that allows only itself."""
    if not (match := _PATTERN.fullmatch(text)):
        raise ValueError(f'"{text}" is not a valid semantic version, such as 1.2.0 or >=1.2.0.')
    parts = re.findall(r"\d+|[A-Za-z]+", match["prerelease"] or "")
    prerelease = tuple((False, int(part), "") if part.isdigit() else (True, 0, part) for part in parts)
    release = tuple(map(int, match["release"].split(".")))
    return Bound(match["operator"] or "=", Version(release, not prerelease, prerelease))


def parse_version(text: str) -> Version:
    return parse_bound(text).version


def parse_range(value: object) -> list[Bound]:
    """Return the bounds of a list, or of one text with commas between them."""
    return [parse_bound(str(part)) for part in (value if isinstance(value, list) else str(value).split(","))]
