"""The fields of manifest.json that follow from other nodes than the one that they are on."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rpc_server.context.nodes import Node

_UNIQUE_TESTS = ("unique", "unique_combination_of_columns")


class Derived:
    """Works out the fields that depend on other nodes."""

    def __init__(
        self, resources: Mapping[str, Node], parents: Mapping[str, tuple[str, ...]], disabled: Iterable[Node]
    ) -> None:
        self._resources = resources
        self._parents = parents
        self._tests: dict[str, list[Node]] = {}
        for node in (*resources.values(), *disabled):
            if tested := node.attached_node:
                self._tests.setdefault(tested, []).append(node)

    def add_to(self, fields: dict[str, Any], node: Node) -> dict[str, Any]:
        """Add a node's derived fields to `fields`, and return them."""
        if node.resource_type == "model" and node.enabled:
            fields["primary_key"] = sorted(self._primary_key(node))
        elif node.resource_type == "metric":
            fields["metrics"] = []
            fields["type_params"] = {**fields["type_params"], "input_measures": self._measures(node, set())}
        elif node.resource_type == "semantic_model":
            for model in self._parents_of(node):
                place = {"alias": model.alias, "schema_name": model.schema, "database": model.database}
                fields["node_relation"] = {**place, "relation_name": model.relation_name}
        return fields

    def tests_of(self, node: Node) -> Sequence[Node]:
        return self._tests.get(node.unique_id, ())

    def _parents_of(self, node: Node) -> list[Node]:
        return [self._resources[parent] for parent in self._parents.get(node.unique_id, ())]

    def _measures(self, metric: Node, seen: set[str]) -> list[dict[str, Any]]:
        seen.add(metric.unique_id)
        measures = list((metric.definition or {})["type_params"]["input_measures"])
        for parent in self._parents_of(metric):
            if parent.resource_type == "metric" and parent.unique_id not in seen:
                measures += [each for each in self._measures(parent, seen) if each not in measures]
        return measures

    def _primary_key(self, model: Node) -> Iterable[str]:
        """Return a model's key: from a constraint, or else the columns tested as unique and not null, or as unique."""
        for constraint in model.constraints:
            if constraint.get("type") == "primary_key":
                return constraint.get("columns") or ()
        for name, column in model.columns.items():
            if any(each.get("type") == "primary_key" for each in column.get("constraints") or ()):
                return [name]
        unique: dict[bool, set[str]] = {True: set(), False: set()}
        not_null: set[str] = set()
        for test in self.tests_of(model):
            assert test.generic_test
            name, arguments = test.generic_test.name, test.generic_test.kwargs
            columns = (
                [arguments["column_name"]] if "column_name" in arguments else arguments.get("combination_of_columns")
            )
            if (name in _UNIQUE_TESTS or name == "not_null") and isinstance(columns, list):
                (not_null if name == "not_null" else unique[test.enabled]).update(map(str, columns))
        return not_null & (unique[True] | unique[False]) or unique[True] or unique[False]
