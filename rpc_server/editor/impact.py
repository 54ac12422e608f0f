"""`impact`: the models, tests and exposures that use a column, directly or through columns made from it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from msgspec import Struct

from rpc_server.context.nodes import Node
from rpc_server.editor.inference import Inference
from rpc_server.editor.lineage import WITH_SQL, columns_fed
from rpc_server.editor.locations import shown_name, shown_path
from rpc_server.editor.sql.shapes import ColumnOrigin
from rpc_server.editor.tracing import trace
from rpc_server.editor.walking import distances
from rpc_server.editor.yaml_uses import NamedColumn, configured_columns, fixture_columns, plain_test_column

_USES = ("select", "filter", "join", "group", "order", "config", "test", "ref", "exposure")
_USE_OF_MODEL = {"exposure": "exposure", "test": "test", "unit_test": "test"}


class AffectedNode(Struct):
    """A node that uses the column or the model, and how."""

    unique_id: str
    name: str
    resource_type: str
    file: str
    # Steps from the model. A direct user has 1.
    depth: int
    # Some of `_USES`, in that order.
    uses: list[str]
    # The columns that it reads, as `unique_id.column`: the one asked about, or ones made from it.
    reads: list[str]
    # Its own columns that are made from those.
    columns: list[str]


class Impact(Struct):
    """The answer of `impact`."""

    nodes: list[AffectedNode]
    # Nodes that read an affected model, and whose use of its columns could not all be followed.
    untraced: list[str]


class ImpactSearch:
    """Collects the users of some columns, for one request."""

    def __init__(self, inference: Inference) -> None:
        self._inference, self._manifest = inference, inference.project.manifest
        self._key = inference.grammar.key
        self._found: dict[str, AffectedNode] = {}
        self._untraced: set[str] = set()

    def of_model(self, node: Node) -> Impact:
        """Return everything downstream of a node."""
        for child, depth in self._descendants({node.unique_id: 0}):
            self._note(child, depth, [_USE_OF_MODEL.get(child.resource_type, "ref")])
        return self._answer()

    def of_columns(self, node: Node, columns: Iterable[str]) -> Impact:
        """Return the users of some of a node's columns."""
        distances({ColumnOrigin(node.unique_id, self._key(name)): 1 for name in columns}, self._follow)
        # An exposure names no columns. It is affected if it shows this node, or one that needs a user of the column.
        users = {each.unique_id: each.depth for each in self._found.values() if each.depth}
        direct = [(self._manifest.resources[each], 1) for each in self._manifest.children[node.unique_id]]
        for child, depth in (*direct, *self._descendants(users)):
            if child.resource_type == "exposure":
                self._note(child, depth, ["exposure"])
        return self._answer()

    def _follow(self, origin: ColumnOrigin, depth: int) -> Iterator[ColumnOrigin]:
        """Note the direct users of one column, and yield the columns that are made from it."""
        manifest, inference = self._manifest, self._inference
        inference.scope.check()
        parent = manifest.resources[origin.unique_id]
        if self._names(configured_columns(parent), origin):
            self._note(parent, depth - 1, ["config"], origin)
        for child in self._readers(parent):
            if child.resource_type == "unit_test":
                uses = ["test"] if self._names(fixture_columns(manifest, child), origin) else []
            elif tested := plain_test_column(manifest, child):
                uses = ["test"] if self._names([tested], origin) else []
            elif child.resource_type == "test" or child.resource_type in WITH_SQL:
                found = trace(inference, inference.inferred(child), with_uses=True)
                if child.resource_type == "test":
                    # A test's `select *` works whichever columns there are.
                    needed = origin in found.uses or self._is_tested(child, origin)
                    uses = ["test"] if needed else []
                else:
                    fed = columns_fed(found, inference.shape(parent), origin)
                    uses = [*found.uses.get(origin, ()), *(["select"] if fed else [])]
                    yield from (ColumnOrigin(child.unique_id, self._key(name)) for name in fed)
                    if fed:
                        affected = self._note(child, depth, uses)
                        affected.columns += [name for name in fed if name not in affected.columns]
                if not found.all_uses:
                    self._untraced.add(child.unique_id)
            else:
                continue
            if uses:
                self._note(child, depth, uses, origin)

    def _readers(self, parent: Node) -> Iterator[Node]:
        """Yield a node's enabled children, and their unit tests, which may give rows of it."""
        resources, children = self._manifest.resources, self._manifest.children
        for child in (resources[each] for each in children[parent.unique_id]):
            yield from [child] if child.enabled else ()
            yield from (resources[each] for each in children[child.unique_id] if resources[each].unit_test)

    def _is_tested(self, test: Node, origin: ColumnOrigin) -> bool:
        name = test.generic_test and test.generic_test.column_name
        attached = test.attached_node or self._manifest.parents[test.unique_id][-1]
        return (
            bool(name)
            and attached == origin.unique_id
            and self._inference.grammar.key_of_text(str(name)) == origin.column
        )

    def _names(self, named: Iterable[NamedColumn], origin: ColumnOrigin) -> bool:
        key = self._inference.grammar.key_of_text
        return any(
            (each.owner.unique_id, key(each.name).lower()) == (origin.unique_id, origin.column.lower())
            for each in named
        )

    def _descendants(self, start: dict[str, int]) -> list[tuple[Node, int]]:
        resources, children = self._manifest.resources, self._manifest.children
        found = distances(start, lambda parent, _: (each for each in children[parent] if resources[each].enabled))
        return [(resources[each], depth) for each, depth in found.items() if each not in start]

    def _note(self, node: Node, depth: int, uses: Iterable[str], origin: ColumnOrigin | None = None) -> AffectedNode:
        if (found := self._found.get(node.unique_id)) is None:
            file = shown_path(self._inference.project, node) or ""
            found = AffectedNode(node.unique_id, shown_name(node), node.resource_type, file, depth, [], [], [])
            self._found[node.unique_id] = found
        found.uses = sorted({*found.uses, *uses}, key=_USES.index)
        if origin and (read := ".".join(origin)) not in found.reads:
            found.reads.append(read)
        return found

    def _answer(self) -> Impact:
        nodes = sorted(self._found.values(), key=lambda each: (each.depth, each.unique_id))
        return Impact(nodes, sorted(self._untraced))
