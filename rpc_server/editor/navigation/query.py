"""Reads one rendering of a node for its names: what each column, CTE and `*` means, and where it was typed.

Lineage asks which values go into a column. This asks where the column got its name, so it stops at an alias.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from sqlglot import exp

from rpc_server.compiler.request import new_request
from rpc_server.context.nodes import Node
from rpc_server.editor.document import Extent
from rpc_server.editor.inference import Inference
from rpc_server.editor.navigation.files import ProjectFile, ProjectFiles
from rpc_server.editor.rendering import Rendered, Renderer, template_of
from rpc_server.editor.sql.binder import Binder, Projection
from rpc_server.editor.sql.grammar import Grammar
from rpc_server.editor.sql.mentions import Mention, mentions
from rpc_server.editor.sql.scopes import FromItem, QueryScope
from rpc_server.editor.sql.shapes import UNKNOWN, ColumnOrigin, InferredColumn, Shape, TableName, untraced
from rpc_server.editor.sql.trees import sides_of

# In an origin's place of a unique id: an item of a select list, whose number is the column, and a table of no node.
ITEM, TABLE = "item", "table"


class ColumnName(NamedTuple):
    """A place where a query reads a column by name, or gives one its name."""

    identifier: exp.Expr
    # The items and the other nodes' columns that the name comes from. An empty unique id means that it is unknown.
    origins: frozenset[ColumnOrigin]
    # None where the name is given.
    mention: Mention | None = None


class _NameBinder(Binder):
    """Gives as a column's origins the items that name it. `is_ours` tells the nodes whose SQL names their columns."""

    def __init__(
        self, tree: exp.Expr, grammar: Grammar, tables: Callable[[TableName], Shape], is_ours: Callable[[str], bool]
    ) -> None:
        super().__init__(grammar, tables)
        self.items = [item for select in tree.find_all(exp.Select) for item in select.expressions]
        self._numbers = {id(item): str(number) for number, item in enumerate(self.items)}
        self._is_ours = is_ours
        self.item_scopes: dict[int, QueryScope] = {}

    def projections(self, select: exp.Expr, scope: QueryScope) -> list[Projection]:
        found = super().projections(select, scope)
        self.item_scopes |= {id(item): seen for item, seen, _ in found}
        return found

    def shape(self, query: exp.Expr, around: QueryScope) -> Shape:
        if isinstance(query, exp.SetOperation) and not query.args.get("by_name"):
            return self.shape(sides_of(query)[0], self.enter(query, around)[0])
        return super().shape(query, around)

    def inputs(self, expression: exp.Expr, scope: QueryScope) -> Iterator[InferredColumn]:
        """Yield what gives an expression its name.

        A bare column keeps the name that it has, unless that comes from outside the project's own SQL.
        """
        number = self._numbers.get(id(expression))
        if number is None or not isinstance(expression, exp.Alias | exp.Column):
            yield untraced()
            return
        read = self.resolve(expression, scope) if isinstance(expression, exp.Column) else []
        if any(each.unique_id == ITEM or self._is_ours(each.unique_id) for one in read for each in one.origins()):
            yield from read
        else:
            yield InferredColumn("", inputs=(ColumnOrigin(ITEM, number),))

    def expansion(self, item: exp.Expr) -> Shape:
        assert item.parent is not None
        return self._expand(item, self.from_clause(item.parent, QueryScope()), self.item_scopes[id(item)])


class Query:
    """One rendering, parsed. `shift` is where the node's code starts in its file, or None if a macro wrote it all."""

    def __init__(self, inference: Inference, file: ProjectFile, rendered: Rendered, shift: int | None) -> None:
        self.file, self.rendered, self.node, self.shift = file, rendered, rendered.node, shift
        self.grammar = inference.grammar
        self._inference = inference
        parsed = self.grammar.parse(rendered.sql)
        self.parses = isinstance(parsed, exp.Query)
        self.tree = parsed if isinstance(parsed, exp.Query) else exp.Select()
        self._binder = _NameBinder(self.tree, self.grammar, self._table, self._is_ours)

    def _table(self, name: TableName) -> Shape:
        listed = self._inference.table(self.rendered, name)
        if listed.rest or any(each.inputs for each in listed.columns.values()):
            return listed
        columns = {
            key: InferredColumn(each.name, each.type, inputs=(ColumnOrigin(TABLE, each.name),))
            for key, each in listed.columns.items()
        }
        return Shape(columns, listed.complete, () if listed.complete else (TABLE,))

    def _is_ours(self, unique_id: str) -> bool:
        manifest = self._inference.project.manifest
        return not unique_id or (
            (node := manifest.resources.get(unique_id)) is not None and is_ours(node, manifest.config.root.name)
        )

    # Places.

    def output_extent(self, part: exp.Expr) -> Extent:
        """Return where an identifier or a `*` is in the rendered SQL, without its quotes."""
        quoted = bool(part.args.get("quoted"))
        return part.meta.get("start", 0) + quoted, part.meta.get("end", 0) + 1 - quoted

    def is_verbatim(self, part: exp.Expr) -> bool:
        """Return whether an identifier was typed as it is, and not made by a tag."""
        start, end = self.output_extent(part)
        span = self.rendered.span_at(start)
        return self.shift is not None and span.verbatim and end <= span.output_end

    def extent(self, part: exp.Expr) -> Extent:
        """Return where an identifier was typed. One that a tag wrote is at its word in that tag, or else at the tag."""
        if self.shift is None:
            return 0, 0
        start, end = self.output_extent(part)
        span = self.rendered.span_at(start)
        span = span._replace(source_offset=span.source_offset + self.shift)
        return self.file.document.typed_range(self.rendered.sql, span, start, end)

    def part_at(self, offset: int) -> exp.Expr | None:
        """Return the identifier or the `*` at an offset of the file."""
        text = self.file.text
        for part in self.tree.find_all(exp.Identifier, exp.Star):
            if (
                "start" in part.meta
                and text.find(part.name, max(offset - len(part.name), 0), offset + len(part.name)) >= 0
            ):
                start, end = self.extent(part)
                if start <= offset <= end and text[start:end] == part.name:
                    return part
        return None

    # Columns.

    @cached_property
    def mentions(self) -> list[Mention]:
        return list(mentions(self.tree, self._binder))

    @cached_property
    def output(self) -> Shape:
        return self._binder.shape(self.tree, QueryScope()) if self.parses else UNKNOWN

    def item(self, origin: ColumnOrigin) -> exp.Expr:
        """Return the identifier that gives an item its name."""
        return name_in(self._binder.items[int(origin.column)])

    def column_names(self, key: str) -> list[ColumnName]:
        """Return every place where the query gives or reads this name. A bare column of a select list may do both."""
        key_of = self.grammar.key_of
        read = [
            ColumnName(identifier, self.origins(self.read_by(mention), key), mention)
            for mention in self.mentions
            if key_of(identifier := name_in(mention.node)) == key
        ]
        given = []
        for number, item in enumerate(self._binder.items):
            own = ColumnOrigin(ITEM, str(number))
            if isinstance(item, exp.Alias | exp.Column) and key_of(self.item(own)) == key:
                scope = self._binder.item_scopes.get(id(item))
                if scope and own in self.origins(list(self._binder.inputs(item, scope)), key):
                    given.append(ColumnName(self.item(own), frozenset([own])))
        return [*given, *read]

    def read_by(self, mention: Mention) -> list[InferredColumn]:
        """Return the columns that a mention reads. A bare name of ORDER BY means the select list's, if that has it."""
        node, scope = mention.node, mention.scope
        if isinstance(node, exp.Column) and not node.table and scope.aliases_first:
            key = self.grammar.key_of(node.this)
            if is_sort_key(node) and key in scope.aliases:
                return [scope.aliases[key]]
            # After the select list, its output is the last of the sources. A table's column comes before it.
            if any(key in source.shape.columns for source in scope.sources[:-1]) and not scope.sources[-1].key:
                return self._binder.resolve(node, replace(scope, sources=self.sources_of(node)))
        return mention.columns(self._binder)

    def sources_of(self, column: exp.Expr) -> list[FromItem]:
        """Return the FROM items of a mention's own select."""
        return self._binder.from_clause(column.parent_select or self.tree, QueryScope()).sources

    def is_in_select_list(self, part: exp.Expr) -> bool:
        while part.parent is not None and not isinstance(part.parent, exp.Select):
            part = part.parent
        return part.arg_key == "expressions"

    def origins(self, columns: list[InferredColumn], key: str) -> frozenset[ColumnOrigin]:
        """Return what gave these columns their name. Where the name changed on the way, that is unknown."""

        def has_name(origin: ColumnOrigin) -> bool:
            if origin.unique_id == ITEM:
                return self.grammar.key_of(self.item(origin)) == key
            return bool(origin.unique_id) and self.grammar.key(origin.column) == key

        found = {each for column in columns for each in column.origins()}
        return frozenset(
            each
            if each.unique_id == ITEM and has_name(each)
            else ColumnOrigin(each.unique_id if has_name(each) else "", key)
            for each in found or [ColumnOrigin("", key)]
        )

    def output_origins(self, key: str) -> frozenset[ColumnOrigin]:
        """Return what gives the query's output a column of this name. Empty if it is not known to have one."""
        return self.origins([self.output.columns[key]], key) if key in self.output.columns else frozenset()

    def expansion(self, star: exp.Expr) -> Shape | None:
        """Return the columns that a `*` of a select list stands for."""
        item = star.parent if isinstance(star.parent, exp.Column) else star
        # Walking the mentions visits every select list.
        _ = self.mentions
        return self._binder.expansion(item) if id(item) in self._binder.item_scopes else None

    # Tables.

    def table_named_by(self, identifier: exp.Expr) -> exp.CTE | Node | None:
        """Return the CTE or the node that a table's name, its alias or a column's qualifier means."""
        parent = identifier.parent
        if isinstance(parent, exp.TableAlias) and identifier.arg_key == "this":
            parent = parent.parent
        elif isinstance(parent, exp.Column):
            parent = self.qualified_by(identifier) if identifier.arg_key == "table" else None
        if isinstance(parent, exp.Table) and isinstance(parent.this, exp.Identifier):
            return self._cte_named(parent) or self.rendered.node_named(tuple(map(self.grammar.stored, parent.parts)))
        return parent if isinstance(parent, exp.CTE) else None

    def cte_shape(self, cte: exp.CTE) -> Shape:
        _ = self.mentions
        assert cte.parent is not None and cte.parent.parent is not None
        scope = self._binder.enter(cte.parent.parent, QueryScope())[0]
        return scope.ctes[self.grammar.key_of(cte.args["alias"].this)].shape

    def qualified_by(self, qualifier: exp.Expr) -> exp.Expr | None:
        """Return the FROM item that the `t` of `t.column` means."""
        key, select = self.grammar.key_of(qualifier), qualifier.parent_select
        while select is not None:
            for table in select.find_all(exp.Table, exp.Subquery):
                name = table.args["alias"].this if table.args.get("alias") else table.this
                if (
                    table.parent_select is select
                    and isinstance(name, exp.Identifier)
                    and self.grammar.key_of(name) == key
                ):
                    return table
            select = select.parent_select
        return None

    def _cte_named(self, table: exp.Table) -> exp.CTE | None:
        key = self.grammar.key_of(table.this)
        inside: exp.Expr | None = None
        part: exp.Expr | None = None if table.db else table
        while isinstance(part, exp.Expr):
            if (clause := part.args.get("with_")) is not None:
                own = not clause.args.get("recursive") and inside is not None and inside.parent is clause
                for cte in reversed(clause.expressions[: inside.index] if inside and own else clause.expressions):
                    if self.grammar.key_of(cte.args["alias"].this) == key:
                        return cte
            inside = part if isinstance(part, exp.CTE) else inside
            part = part.parent
        return None


def is_ours(node: Node, root_package: str) -> bool:
    """Return whether a node's columns get their names in SQL that the root project owns."""
    return node.resource_type in ("model", "snapshot") and node.language == "sql" and node.package_name == root_package


def is_sort_key(column: exp.Expr) -> bool:
    """Return whether a column is a whole item of its query's ORDER BY or DISTINCT ON."""
    clause = column.parent and column.parent.parent
    return (
        isinstance(column.parent, exp.Ordered | exp.Tuple)
        and isinstance(clause, exp.Order | exp.Distinct)
        and isinstance(clause.parent, exp.Select)
    )


def queries(inference: Inference, files: ProjectFiles, node: Node) -> list[Query]:
    """Return a node's query as on its first build and, if that differs, as on a later one. Raises if its Jinja does."""
    if node.language != "sql" or not node.raw_code:
        return []
    file = files.of(node)
    if file.is_yaml:
        return _rendered(inference, file, node, None)
    start = file.text.find(template_of(node))
    # The file may have been edited since it was parsed.
    is_whole = node.resource_type != "snapshot" and file.text.strip() != template_of(node).strip()
    return typed_queries(inference, file) if start < 0 or is_whole else _rendered(inference, file, node, start)


def typed_queries(inference: Inference, file: ProjectFile) -> list[Query]:
    """Return the queries of a file's text as it is now."""
    node = new_request(inference.project, file.text, None, next(iter(file.nodes), None), None)
    return _rendered(inference, file, node, 0)


def _rendered(inference: Inference, file: ProjectFile, node: Node, shift: int | None) -> list[Query]:
    renderer = Renderer(inference.project, inference.scope, inference.table)
    found = [renderer.render(node, mapped=True)]
    if found[0].asked_if_built and (later := renderer.render(node, built=True, mapped=True)).sql != found[0].sql:
        found.append(later)
    return [Query(inference, file, each, shift) for each in found]


def name_in(node: exp.Expr) -> exp.Expr:
    """Return the identifier of a mention's node, or the one that names an item of a select list."""
    return node.this if isinstance(node, exp.Column) else node.args.get("alias") or node
