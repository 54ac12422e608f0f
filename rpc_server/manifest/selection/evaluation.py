"""Evaluates a selection over the graph: set operations, graph operators, and the tests that come along."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from rpc_server.context.nodes import NODE_TYPES, Node
from rpc_server.errors import InvalidParams, suggest
from rpc_server.manifest.selection.changes import Warn
from rpc_server.manifest.selection.methods import SelectorMethods
from rpc_server.manifest.selection.state import State
from rpc_server.manifest.selection.syntax import Criterion, Group, Spec, check_mode, parse_selector, parse_terms

if TYPE_CHECKING:
    from rpc_server.config import ProjectConfig
    from rpc_server.manifest.project import Project


@dataclass(frozen=True)
class Selection:
    """What a request selects and excludes."""

    select: Sequence[str] = ()
    exclude: Sequence[str] = ()
    selector: str | None = None
    # Applied last, so a model that is filtered out still brings its tests. Empty means every type.
    resource_types: Sequence[str] = ()
    exclude_resource_types: Sequence[str] = ()
    indirect_selection: str | None = None
    state: State | None = None
    # dbt lists a model whose file is blank, but does not run it.
    include_empty: bool = False


def select(project: Project, selection: Selection, warn: Warn | None = None) -> set[str]:
    """Return the unique ids of the enabled resources that dbt would select."""
    warn = warn or (lambda event, message: None)
    if selection.selector and (selection.select or selection.exclude):
        message = "`select` and `exclude` are ignored beside `selector`. To combine them, select `selector:NAME`."
        warn("SelectExcludeIgnoredWithSelectorWarning", message)
    mode = check_mode(selection.indirect_selection or project.config.flags["indirect_selection"])
    graph = _Graph(project, selection.state, mode, warn)
    selected, _ = graph.evaluate(_spec(project.config, selection, mode))

    def wanted(node: Node) -> bool:
        kind = node.resource_type
        if kind in selection.exclude_resource_types or kind not in (selection.resource_types or (kind,)):
            return False
        empty = kind in NODE_TYPES and kind != "seed" and not node.raw_code.strip()
        return selection.include_empty or not empty or node.unique_id in project.manifest.broken

    return {unique_id for unique_id in selected if wanted(graph.nodes[unique_id])}


def _spec(config: ProjectConfig, selection: Selection, mode: str) -> Spec:
    included, excluded = parse_terms(selection.select, mode), parse_terms(selection.exclude, mode)
    name = selection.selector
    if not (name or included.parts or excluded.parts):
        name = next((name for name, selector in config.selectors.items() if selector.get("default")), None)
    if name:
        if name not in config.selectors:
            raise InvalidParams(f"Could not find selector named '{name}'.{suggest(name, config.selectors)}")
        return parse_selector(name, config.selectors, mode)
    if not included.parts:
        included = Group(set.union, (Criterion("fqn", "*", mode), Criterion("source", "*", mode)))
    return Group(set.difference, (included, excluded))


class _Graph:
    def __init__(self, project: Project, state: State | None, mode: str, warn: Warn) -> None:
        manifest = project.manifest
        self.nodes = manifest.enabled
        self._parents = manifest.parents
        self._children = manifest.children
        self._methods = SelectorMethods(project, state, warn)
        self._warn = warn
        self._selectors, self._mode = project.config.selectors, mode
        # What each named selector selects. None while it is being worked out.
        self._named: dict[str, set[str] | None] = {}

    def evaluate(self, spec: Spec) -> tuple[set[str], set[str]]:
        """Return what is selected, and the tests that would be if the rest of their parents were."""
        if isinstance(spec, Criterion) and spec.method == "selector":
            # The selector has chosen its tests already, and may have excluded some.
            return self._widen(spec, self._by_selectors(str(spec.value))), set()
        if isinstance(spec, Criterion):
            return self._with_tests(self._widen(spec, self._methods.search(spec.method, spec.value)), spec.indirect)
        if not spec.parts:
            return set(), set()
        results = [self.evaluate(part) for part in spec.parts]
        selected = spec.combine(*(found for found, _ in results))
        waiting = spec.combine(*(found | tests for found, tests in results)) - selected
        if waiting and spec.indirect in ("cautious", "buildable"):
            available = selected | self._reach(selected, self._parents) if spec.indirect == "buildable" else selected
            selected = selected | self._covered(waiting, available)
        if spec.term and not selected:
            self._warn(
                "NoNodesForSelectionCriteria", f"The selection criterion '{spec.term}' does not match any enabled nodes"
            )
        return selected, waiting

    def _by_selectors(self, pattern: str) -> set[str]:
        if not (names := [name for name in self._selectors if fnmatchcase(name, pattern)]):
            raise InvalidParams(f"'{pattern}' matches no selector in selectors.yml.{suggest(pattern, self._selectors)}")
        selected: set[str] = set()
        for name in names:
            if name not in self._named:
                self._named[name] = None
                self._named[name] = self.evaluate(parse_selector(name, self._selectors, self._mode))[0]
            if (found := self._named[name]) is None:
                raise InvalidParams(f"The selector '{name}' has a circular dependency on itself.", file="selectors.yml")
            selected |= found
        return selected

    def _widen(self, criterion: Criterion, found: set[str]) -> set[str]:
        if criterion.childrens_parents:
            found = found | self._reach(found, self._children)
            return found | self._reach(found, self._parents)
        parents = self._reach(found, self._parents, criterion.parents)
        return found | parents | self._reach(found, self._children, criterion.children)

    def _with_tests(self, selected: set[str], mode: str) -> tuple[set[str], set[str]]:
        if mode == "empty":
            return selected, set()
        children = self._reach(selected, self._children, 1)
        tests = {child for child in children if self.nodes[child].resource_type in ("test", "unit_test")}
        if mode == "eager":
            return selected | tests, set()
        available = selected
        if mode == "buildable":
            sources = {parent for test in tests for parent in self._parents[test] if parent.startswith("source.")}
            available = selected | sources | self._reach(selected, self._parents)
        return selected | self._covered(tests, available), tests

    def _covered(self, tests: set[str], available: set[str]) -> set[str]:
        return {test for test in tests if available.issuperset(self._parents.get(test, ()))}

    def _reach(self, start: set[str], edges: Mapping[str, Iterable[str]], depth: int | None = None) -> set[str]:
        reached: set[str] = set()
        level, steps = start, 0
        while level and (depth is None or steps < depth):
            level = {other for node in level for other in edges.get(node, ()) if other in self.nodes} - reached
            reached |= level
            steps += 1
        return reached
