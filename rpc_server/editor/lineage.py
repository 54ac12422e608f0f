"""`lineage`: the nodes or columns that feed one, and those that it feeds."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct

from rpc_server.editor.definition import shown_path
from rpc_server.editor.inference import Inference
from rpc_server.editor.shapes import ColumnOrigin, Shape
from rpc_server.errors import InvalidParams, suggest
from rpc_server.manifest.nodes import Node

MAX_LINEAGE_NODES = 20_000

_LEFT_OUT = frozenset({"test", "unit_test", "operation"})
_WITH_SQL = frozenset({"model", "snapshot", "analysis"})
# A node, and one of its columns or None.
Point = tuple[str, str | None]


class LineageNode(Struct, gc=False):
    id: str
    unique_id: str
    name: str
    resource_type: str
    column: str | None
    file: str
    depth: int


class Edge(Struct, frozen=True, gc=False):
    source: str
    target: str


class Lineage(Struct):
    nodes: list[LineageNode]
    edges: list[Edge]
    untraced: list[str]
    truncated: bool


class Tracer:
    """For one request."""

    def __init__(self, inference: Inference) -> None:
        self._inference = inference
        self._manifest = inference.project.manifest
        self._key = inference.rules.key
        self._nodes: dict[str, LineageNode] = {}
        self._edges: dict[Edge, None] = {}
        self._traces: dict[str, Shape] = {}
        self._readers: dict[str, dict[ColumnOrigin, list[str]]] = {}
        self._untraced: set[str] = set()
        self._truncated = False

    def lineage(self, model: str, column: str | None, direction: str, depth: int | None) -> Lineage:
        node = self._find(model)
        start = node.unique_id, None if column is None else self._column_of(node, column)
        self._add(start, 0)
        if direction != "downstream":
            self._walk(start, self._parents if column is None else self._inputs, -1, depth)
        if direction != "upstream":
            self._walk(start, self._children if column is None else self._outputs, 1, depth)
        return Lineage(list(self._nodes.values()), list(self._edges), sorted(self._untraced), self._truncated)

    def _find(self, name: str) -> Node:
        source, _, table = name.removeprefix("source:").partition(".")
        manifest = self._manifest
        node = manifest.resources.get(name) or manifest.find_source(source, table) or manifest.find_model(name)
        if node.unique_id not in manifest.resources:
            raise InvalidParams(f"`model`: '{name}' is disabled.", param="model")
        return node

    def _column_of(self, node: Node, name: str) -> str:
        """The column as the node spells it. A name is refused only if the node surely lacks it."""
        shape = self._inference.shape(node)
        names = [column.name for column in shape.columns.values() if column.name]
        if name in names:
            return name
        if found := next((each for each in names if each.lower() == name.lower()), None):
            return found
        if shape.complete or not name:
            raise InvalidParams(
                f"`column`: '{node.name}' has no column '{name}'.{suggest(name, names)}", param="column"
            )
        return name

    def _walk(self, start: Point, step: Callable[[Point], Iterable[Point]], sign: int, limit: int | None) -> None:
        """Breadth first, so that what a limit cuts off is what is farthest away."""
        pending = deque([(start, 0)])
        while pending:
            point, distance = pending.popleft()
            self._inference.scope.check()
            if len(self._nodes) >= MAX_LINEAGE_NODES or self._inference.out_of_time:
                self._truncated = True
                return
            for other in step(point) if distance != limit else ():
                if self._id(other) not in self._nodes:
                    self._add(other, sign * (distance + 1))
                    pending.append((other, distance + 1))
                source, target = (point, other) if sign > 0 else (other, point)
                self._edges[Edge(self._id(source), self._id(target))] = None
        self._truncated |= self._inference.out_of_time

    def _id(self, point: Point) -> str:
        return point[0] if point[1] is None else f"{point[0]}.{self._key(point[1])}"

    def _add(self, point: Point, depth: int) -> None:
        node = self._manifest.resources[point[0]]
        name = f"{node.source_name}.{node.name}" if node.resource_type == "source" else node.name
        file, id = shown_path(self._inference.project, node) or "", self._id(point)
        self._nodes[id] = LineageNode(id, node.unique_id, name, node.resource_type, point[1], file, depth)

    def _parents(self, point: Point) -> Iterator[Point]:
        return ((parent, None) for parent in self._manifest.parents.get(point[0], ()))

    def _children(self, point: Point) -> Iterator[Point]:
        resources = self._manifest.resources
        return (
            (each, None) for each in self._manifest.children[point[0]] if resources[each].resource_type not in _LEFT_OUT
        )

    def _inputs(self, point: Point) -> Iterator[Point]:
        unique_id, name = point
        if self._manifest.resources[unique_id].resource_type not in _WITH_SQL:
            return
        trace = self._trace(unique_id)
        if column := trace.column(self._key(name or "")):
            yield from (origin for origin in sorted(column.origins()) if origin.unique_id != unique_id)
        elif not trace.complete:
            self._untraced.add(unique_id)

    def _outputs(self, point: Point) -> Iterator[Point]:
        unique_id, key = point[0], self._key(point[1] or "")
        for child in self._manifest.children[unique_id]:
            if self._manifest.resources[child].resource_type not in _WITH_SQL:
                continue
            trace = self._trace(child)
            yield from ((child, name) for name in self._readers_in(child).get(ColumnOrigin(unique_id, key), ()))
            listed = key in self._inference.shape(self._manifest.resources[unique_id]).columns
            if unique_id in trace.rest and not listed and key not in trace.columns:
                yield child, point[1]
            elif not (trace.complete or trace.rest):
                self._untraced.add(child)

    def _trace(self, unique_id: str) -> Shape:
        if unique_id not in self._traces:
            self._traces[unique_id] = self._inference.trace(self._manifest.resources[unique_id])
        return self._traces[unique_id]

    def _readers_in(self, unique_id: str) -> dict[ColumnOrigin, list[str]]:
        """The names of a node's columns, by each column that goes into them."""
        if unique_id not in self._readers:
            readers = self._readers[unique_id] = {}
            for column in self._trace(unique_id).columns.values():
                for origin in column.origins() if column.name else ():
                    readers.setdefault(ColumnOrigin(origin.unique_id, self._key(origin.column)), []).append(column.name)
        return self._readers[unique_id]
