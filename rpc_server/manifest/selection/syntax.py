"""Turns the command line's terms and the definitions of selectors.yml into one kind of tree."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from rpc_server.config.selectors import normalize_definition, parse_criterion
from rpc_server.errors import InvalidParams, LimitExceeded

INDIRECT_MODES = ("eager", "cautious", "buildable", "empty")
# Each term is one pass over the graph.
MAX_TERMS = 10_000


@dataclass(frozen=True)
class Criterion:
    """A method and its value, widened by graph operators. A depth of 0 is no operator, and None is no bound."""

    method: str
    value: Any
    indirect: str
    parents: int | None = 0
    children: int | None = 0
    childrens_parents: bool = False


@dataclass(frozen=True)
class Group:
    """A union or an intersection of terms."""

    combine: Callable[..., set[str]]
    parts: tuple[Spec, ...]
    # Only the command line's groups take in the tests that their parts complete between them.
    indirect: str = "eager"
    # The term as typed, if it deserves a warning for matching nothing.
    term: str | None = None


Spec = Criterion | Group


def parse_terms(arguments: Iterable[str], indirect: str) -> Group:
    """Return the tree of a command line's terms. Spaces make a union, and commas an intersection."""
    terms = [term for argument in arguments for term in argument.split()]
    if sum(term.count(",") + 1 for term in terms) > MAX_TERMS:
        raise LimitExceeded(f"A selection may have at most {MAX_TERMS:,} terms.")
    groups = []
    for term in terms:
        parts = tuple(_criterion(parse_criterion(part), indirect) for part in term.split(","))
        groups.append(Group(set.intersection, parts, indirect, term))
    return Group(set.union, tuple(groups), indirect)


def parse_selector(name: str, selectors: dict[str, dict[str, Any]], indirect: str) -> Spec:
    """Return the tree of a selector in selectors.yml."""

    def parse(definition: dict[str, Any]) -> Spec:
        if "union" in definition:
            return group(set.union, definition["union"])
        if "intersection" in definition:
            return group(set.intersection, definition["intersection"])
        if "method" not in definition:
            raise InvalidParams("`exclude` needs something to exclude from.")
        return without(_criterion(definition, indirect), definition.get("exclude"))

    def group(combine: Callable[..., set[str]], items: list[dict[str, Any]]) -> Spec:
        # As in dbt, an item that has `exclude` gives its exclusions to the whole group, and nothing else.
        exclusions = [item["exclude"] for item in items if "exclude" in item]
        if len(exclusions) > 1:
            raise InvalidParams("A union or intersection may have only one `exclude`.")
        included = Group(combine, tuple(parse(item) for item in items if "exclude" not in item))
        return without(included, exclusions[0] if exclusions else None)

    def without(spec: Spec, exclusions: Any) -> Spec:
        if not exclusions:
            return spec
        excluded = normalize_definition({"union": exclusions})["union"]
        return Group(set.difference, (spec, Group(set.union, tuple(map(parse, excluded)))))

    try:
        return parse(selectors[name]["definition"])
    except (InvalidParams, ValueError) as error:
        raise InvalidParams(f"The selector '{name}' is not valid. {error}", file="selectors.yml") from None


def check_mode(mode: Any) -> str:
    if mode not in INDIRECT_MODES:
        raise InvalidParams(f"Indirect selection must be one of {', '.join(INDIRECT_MODES)}, not '{mode}'.")
    return mode


def _criterion(definition: dict[str, Any], indirect: str) -> Criterion:
    value = definition.get("value", "")
    if definition.get("childrens_parents") and definition.get("children"):
        raise InvalidParams(f'Invalid selector "@{value}+": the "@" prefix and the "+" suffix cannot go together.')
    return Criterion(
        method=str(definition["method"]),
        value=value,
        indirect=check_mode(definition.get("indirect_selection", indirect)),
        parents=_depth(definition, "parents"),
        children=_depth(definition, "children"),
        childrens_parents=bool(definition.get("childrens_parents")),
    )


def _depth(definition: dict[str, Any], direction: str) -> int | None:
    if not definition.get(direction):
        return 0
    depth = definition.get(f"{direction}_depth")
    try:
        return int(depth) if depth else None
    except (TypeError, ValueError):
        raise InvalidParams(f"`{direction}_depth` must be a whole number.") from None
