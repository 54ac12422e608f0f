"""The columns of the tables that no model makes: sources, and tables that SQL names directly."""

from __future__ import annotations

from functools import cached_property

from msgspec.structs import replace

from rpc_server.adapters import Relation
from rpc_server.adapters.describing import Ask
from rpc_server.context.nodes import REFABLE, Node
from rpc_server.editor.sql.grammar import Grammar, is_plain
from rpc_server.editor.sql.shapes import UNKNOWN, InferredColumn, Shape, TableName, shape_of
from rpc_server.editor.warehouse import Listing, Warehouse
from rpc_server.manifest.project import Project

_MISSING = Shape(in_warehouse=False)


class Tables:
    """Looks tables up for one request. With `since`, it takes from the warehouse only what was read after that time."""

    def __init__(self, project: Project, grammar: Grammar, warehouse: Warehouse, ask: Ask, since: float | None) -> None:
        self._project, self._grammar, self._warehouse = project, grammar, warehouse
        self._ask, self._since = ask, since
        self.warehouse_exists = project.adapter.exists()
        self._read: dict[Relation, tuple[Listing | None, Shape]] = {}

    def named(self, name: TableName) -> Shape:
        """Return the shape of a table that SQL names without `ref` or `source`."""
        # DuckDB would take any other name for a file or an address to read.
        if len(name) > 3 or not all(is_plain(part.replace("-", "_").replace(" ", "_")) for part in name):
            return UNKNOWN
        shape = self.listed(self._project.adapter.Relation.create(*[None] * (3 - len(name)), *name))
        # A model may be built by the time that the SQL runs.
        return UNKNOWN if shape is _MISSING and name[-1].lower() in self._built else shape

    def of_source(self, source: Node) -> Shape:
        relation = self._project.read_in_place(source)
        in_place = relation == self._project.relation(source) and not self._project.outside_table(source)
        shape = self.listed(relation)
        return shape if in_place else replace(shape, in_warehouse=None)

    def seed_behind(self, source: Node) -> Node | None:
        """Return the seed that loads a source's table, as seeds do in many packages' tests and in tutorials."""
        place = str(source.database).lower(), source.schema.lower()
        nodes = self._built.get(source.alias.lower(), ())
        return next(
            (n for n in nodes if n.resource_type == "seed" and (str(n.database).lower(), n.schema.lower()) == place),
            None,
        )

    def listed(self, relation: Relation) -> Shape:
        """Return the shape of a relation as it is in the warehouse."""
        if relation not in self._read:
            listing = self._warehouse.columns(self._project, relation, self._ask, self._since)
            shape = UNKNOWN if listing is None else _MISSING
            if listing:
                shape = replace(shape_of((InferredColumn(*each) for each in listing), self._grammar), in_warehouse=True)
            self._read[relation] = listing, shape
        return self._read[relation][1]

    def still_stand(self, since: float) -> bool:
        """Return whether every table that was used is seen, after that time, to be as it was."""
        seen = [(relation, listing) for relation, (listing, _) in self._read.items() if listing is not None]
        return all(
            self._warehouse.columns(self._project, relation, self._ask, since) == listing for relation, listing in seen
        )

    @cached_property
    def _built(self) -> dict[str, list[Node]]:
        """The nodes that make a table, by its name in lower case."""
        built: dict[str, list[Node]] = {}
        for node in self._project.manifest.resources.values():
            if node.resource_type in REFABLE and not node.is_ephemeral:
                built.setdefault(node.alias.lower(), []).append(node)
        return built
