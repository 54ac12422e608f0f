"""`lineage`: the nodes or columns that feed one, and those that it feeds."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct

from rpc_server.context.nodes import Node, RPCNode
from rpc_server.editor.inference import Inference
from rpc_server.editor.locations import shown_name, shown_path
from rpc_server.editor.sql.shapes import ColumnOrigin, Shape
from rpc_server.editor.tags import named_nodes
from rpc_server.editor.tracing import Trace, trace
from rpc_server.errors import InvalidParams, suggest
from rpc_server.manifest.manifest import Manifest

MAX_LINEAGE_NODES = 20_000

WITH_SQL = frozenset({"model", "snapshot", "analysis", "rpc"})
_LEFT_OUT = frozenset({"test", "unit_test", "operation"})
# A node, and one of its columns or None.
Point = tuple[str, str | None]


class LineageVertex(Struct, gc=False):
    """A node, or one column of it, in the answer of `lineage`."""

    id: str
    unique_id: str
    name: str
    resource_type: str
    column: str | None
    file: str
    depth: int
    # How many of its neighbours a limit kept out of the answer.
    hidden_parents: int = 0
    hidden_children: int = 0


class Edge(Struct, frozen=True, gc=False):
    """An arrow from a parent to a child."""

    source: str
    target: str


class Lineage(Struct):
    """The answer of `lineage`."""

    nodes: list[LineageVertex]
    edges: list[Edge]
    untraced: list[str]
    truncated: bool


def find_node(manifest: Manifest, name: str) -> Node:
    """Return the node that a `model` param means: a name, a path, `source.table` or a unique id."""
    source, _, table = name.removeprefix("source:").partition(".")
    node = manifest.resources.get(name) or manifest.find_source(source, table) or manifest.find_model(name)
    if node.unique_id not in manifest.resources:
        raise InvalidParams(f"`model`: '{name}' is disabled.", param="model")
    return node


def find_column(node: Node, shape: Shape, name: str) -> str:
    """Return the column as the node spells it. A name is refused only if the node surely lacks it."""
    names = [column.name for column in shape.columns.values() if column.name]
    if name in names:
        return name
    if found := next((each for each in names if each.lower() == name.lower()), None):
        return found
    if shape.complete or not name:
        raise InvalidParams(f"`column`: '{node.name}' has no column '{name}'.{suggest(name, names)}", param="column")
    return name


def columns_fed(child: Trace, parent: Shape, origin: ColumnOrigin) -> list[str]:
    """Return the names of a child's columns that one of its parent's goes into. `origin` has the column's key."""
    passes_through = origin.unique_id in child.rest and origin.column not in (*parent.columns, *child.columns)
    return [*child.feeds.get(origin, ()), *([origin.column] if passes_through else [])]


class Tracer:
    """Walks the graph for one request. `start` may be a request's text, which then takes its model's place."""

    def __init__(self, inference: Inference, start: Node) -> None:
        self._inference, self._start = inference, start
        self._manifest = inference.project.manifest
        self._key = inference.grammar.key
        self._typed = inference.typed(start) if isinstance(start, RPCNode) else None
        self._nodes: dict[str, LineageVertex] = {}
        self._edges: dict[Edge, None] = {}
        self._untraced: set[str] = set()
        self._truncated = False

    def lineage(self, column: str | None, direction: str, depth: int | None) -> Lineage:
        node = self._start
        start = node.unique_id, None if column is None else find_column(node, self._shape(node.unique_id), column)
        self._add(start, 0)
        if direction != "downstream":
            self._walk(start, self._parents if column is None else self._inputs, -1, depth)
        if direction != "upstream":
            self._walk(start, self._children if column is None else self._outputs, 1, depth)
        return Lineage(list(self._nodes.values()), list(self._edges), sorted(self._untraced), self._truncated)

    def _walk(self, start: Point, step: Callable[[Point], Iterable[Point]], sign: int, limit: int | None) -> None:
        """Add all that `step` reaches.

        It goes breadth first, so that what a limit cuts off is what is farthest away.
        """
        pending, edge_of_graph = deque([(start, 0)]), []
        while pending:
            point, distance = pending.popleft()
            self._inference.scope.check()
            self._truncated |= len(self._nodes) >= MAX_LINEAGE_NODES or self._inference.out_of_time
            if self._truncated or distance == limit:
                edge_of_graph.append(point)
                continue
            for other in step(point):
                if self._id(other) not in self._nodes:
                    self._add(other, sign * (distance + 1))
                    pending.append((other, distance + 1))
                source, target = (point, other) if sign > 0 else (other, point)
                self._edges[Edge(self._id(source), self._id(target))] = None
        untraced = set(self._untraced)
        for point in edge_of_graph:
            if point[1] is None or not self._inference.out_of_time:
                hidden = len({self._id(other) for other in step(point)} - self._nodes.keys())
                setattr(self._nodes[self._id(point)], "hidden_children" if sign > 0 else "hidden_parents", hidden)
        self._untraced = untraced
        self._truncated |= self._inference.out_of_time

    def _id(self, point: Point) -> str:
        return point[0] if point[1] is None else f"{point[0]}.{self._key(point[1])}"

    def _node(self, unique_id: str) -> Node:
        return self._start if unique_id == self._start.unique_id else self._manifest.resources[unique_id]

    def _add(self, point: Point, depth: int) -> None:
        node, id = self._node(point[0]), self._id(point)
        file = "" if node.resource_type == "rpc" else shown_path(self._inference.project, node) or ""
        self._nodes[id] = LineageVertex(id, node.unique_id, shown_name(node), node.resource_type, point[1], file, depth)

    def _parents(self, point: Point) -> Iterator[Point]:
        parents: Iterable[str] = self._manifest.parents.get(point[0], ())
        if self._typed and point[0] == self._start.unique_id:
            # Text that does not render still shows the refs that it spells out.
            used = self._typed.analysis.used or named_nodes(
                self._manifest, self._start.raw_code, self._start.package_name
            )
            parents = dict.fromkeys(node.unique_id for node in used if node.unique_id in self._manifest.resources)
        return ((parent, None) for parent in parents if parent != point[0])

    def _children(self, point: Point) -> Iterator[Point]:
        children = self._manifest.children.get(point[0], ())
        return ((each, None) for each in children if self._node(each).resource_type not in _LEFT_OUT)

    def _inputs(self, point: Point) -> Iterator[Point]:
        unique_id, key = point[0], self._key(point[1] or "")
        if self._node(unique_id).resource_type not in WITH_SQL:
            return
        found = self._trace(unique_id)
        if column := found.columns.get(key):
            yield from (origin for origin in column.origins if origin.unique_id in self._manifest.resources)
        else:
            yield from ((parent, point[1]) for parent in dict.fromkeys(found.rest))
        # A snapshot's own columns, such as `dbt_valid_to`, come from no other.
        if column.untraced if column else not (found.rest or self._shape(unique_id).complete):
            self._untraced.add(unique_id)

    def _outputs(self, point: Point) -> Iterator[Point]:
        origin = ColumnOrigin(point[0], self._key(point[1] or ""))
        for child in self._manifest.children.get(origin.unique_id, ()):
            if self._node(child).resource_type in WITH_SQL:
                found = self._trace(child)
                yield from ((child, name) for name in columns_fed(found, self._shape(origin.unique_id), origin))
                if not found.all_feeds:
                    self._untraced.add(child)

    def _shape(self, unique_id: str) -> Shape:
        is_typed = self._typed and unique_id == self._start.unique_id
        return self._typed.shape if self._typed and is_typed else self._inference.shape(self._node(unique_id))

    def _trace(self, unique_id: str) -> Trace:
        typed = self._typed if unique_id == self._start.unique_id else None
        return trace(self._inference, typed or self._inference.inferred(self._node(unique_id)))
