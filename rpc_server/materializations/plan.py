"""What each node of a run has to wait for.

A plan keeps the unselected and ephemeral nodes that lie between selected ones, as steps with nothing to do. That keeps
order and skips intact across them, with no more edges than the project has.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from graphlib import TopologicalSorter

from rpc_server.context.nodes import REFABLE, Node
from rpc_server.manifest.manifest import Manifest

# The steps that each step waits for.
Plan = dict[str, set[str]]


def plan_run(manifest: Manifest, selected: Collection[str]) -> Plan:
    """Return the plan in which each selected node comes after its ancestors."""
    plan: Plan = {}
    pending = sorted(selected, reverse=True)
    while pending:
        step = pending.pop()
        if step not in plan:
            plan[step] = set(manifest.parents.get(step, ()))
            pending.extend(sorted(plan[step]))
    return plan


def plan_build(manifest: Manifest, selected: Collection[str]) -> Plan:
    """Return `plan_run`'s plan, but with no node built on untested data, or before its own unit tests."""
    plan = plan_run(manifest, selected)
    kinds = {step: node.resource_type for step in plan if (node := manifest.resources.get(step))}
    lineage = _Lineage({step: plan[step] for step, kind in kinds.items() if kind in REFABLE})
    for test in (step for step, kind in kinds.items() if kind == "test"):
        for step in lineage.first_below_all(plan[test]):
            plan[step].add(test)
    models = {test: manifest.parents[test][0] for test, kind in kinds.items() if kind == "unit_test" and plan[test]}
    for test, model in models.items():
        plan[test] = set(plan[model])
    for test, model in models.items():
        if model in selected:
            plan[model].add(test)
    return plan


def relations_read(manifest: Manifest, node: Node) -> Iterator[Node]:
    """Return the nodes whose relations a node's query reads: its parents, and whatever their views read in turn."""
    reached = parents_through(manifest, node, ("view", "ephemeral"))
    return (parent for parent in reached if parent.resource_type in REFABLE and not parent.is_ephemeral)


def parents_through(manifest: Manifest, node: Node, materializations: Collection[str]) -> Iterator[Node]:
    """Yield a node's parents, and in turn the parents of those that are materialized in one of these ways."""
    seen = {node.unique_id}
    pending = [node.unique_id]
    while pending:
        for unique_id in manifest.parents.get(pending.pop(), ()):
            if unique_id not in seen and (parent := manifest.resources.get(unique_id)):
                seen.add(unique_id)
                yield parent
                if parent.materialized in materializations:
                    pending.append(unique_id)


class _Lineage:
    """Each node's descendants as the bits of an integer, in topological order, so that set operations cost little."""

    def __init__(self, parents: Mapping[str, Collection[str]]) -> None:
        self._order = list(TopologicalSorter(parents).static_order())
        self._below = dict.fromkeys(self._order, 0)
        for position, step in reversed(list(enumerate(self._order))):
            for parent in parents.get(step, ()):
                self._below[parent] |= self._below[step] | 1 << position

    def first_below_all(self, steps: Collection[str]) -> Iterator[str]:
        """Yield the nodes that descend from every one of `steps`, without those that descend from another such node."""
        common = -1 if steps else 0
        for step in steps:
            common &= self._below.get(step, 0)
        while common:
            lowest = common & -common
            first = self._order[lowest.bit_length() - 1]
            yield first
            common &= ~(lowest | self._below[first])
