"""`Navigator`: what is at a place in a file, where that is defined, and where it is used."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from sqlglot import exp

from rpc_server.context.nodes import Macro, Node
from rpc_server.editor.document import Extent, words
from rpc_server.editor.inference import Inference
from rpc_server.editor.locations import Location, shown_path
from rpc_server.editor.macros import called_macro
from rpc_server.editor.navigation.columns import ColumnFamily
from rpc_server.editor.navigation.files import ProjectFile, ProjectFiles
from rpc_server.editor.navigation.jinja_names import JinjaName, jinja_names, lookups
from rpc_server.editor.navigation.query import ITEM, ColumnName, Query, queries, typed_queries
from rpc_server.editor.navigation.yaml_names import YamlNames
from rpc_server.editor.rendering import ignoring_errors
from rpc_server.editor.sql.shapes import ColumnOrigin
from rpc_server.editor.tags import target_of
from rpc_server.editor.yaml_tree import Scalar

_WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class ColumnTarget:
    """A column, as the thing at a place."""

    # As the warehouse stores it.
    name: str
    # What the place gives a name to, if anything, and what it reads.
    given: frozenset[ColumnOrigin]
    read: frozenset[ColumnOrigin]
    # None in a property file.
    query: Query | None = None
    type: str = ""


@dataclass(frozen=True)
class CteTarget:
    """A CTE, as the thing at a place."""

    query: Query
    cte: exp.CTE


@dataclass(frozen=True)
class StarTarget:
    """A `*`, as the thing at a place."""

    query: Query
    star: exp.Expr


@dataclass(frozen=True)
class VarTarget:
    """A var, as the thing at a place."""

    name: str


Target = Node | Macro | ColumnTarget | CteTarget | StarTarget | VarTarget


class Navigator:
    """Answers one request's questions about the names in files."""

    def __init__(self, inference: Inference, files: ProjectFiles) -> None:
        self.inference, self.files, self.project = inference, files, inference.project
        self._manifest = inference.project.manifest

    def target_at(self, file: ProjectFile, offset: int) -> tuple[Target, Extent] | None:
        """Return what the name at an offset means, and that name's place."""
        found = self._in_jinja(file, offset)
        if found is None and file.is_yaml:
            return self._in_yaml(file, offset)
        return found or (self._in_sql(file, offset) if file.is_query else None)

    def subject_at(self, file: ProjectFile, offset: int) -> Target | None:
        """Return what the name at an offset means or, where there is none, the file's own model."""
        found = self.target_at(file, offset)
        return found[0] if found else file.nodes[0] if len(file.nodes) == 1 and not file.is_yaml else None

    def _in_jinja(self, file: ProjectFile, offset: int) -> tuple[Target, Extent] | None:
        for call, (start, end), name in lookups(file):
            if start <= offset <= end and name:
                is_var = call.name == "var"
                target = VarTarget(file.text[slice(*name)]) if is_var else target_of(self._manifest, call, file.package)
                return (target, name) if target else None
        for each in jinja_names(file.text):
            if each.extent[1] - len(each.text) <= offset <= each.extent[1] and (macro := self.macro_named(file, each)):
                return macro, each.extent
        return None

    def macro_named(self, file: ProjectFile, name: JinjaName) -> Macro | None:
        """Return the macro that a name calls or defines."""
        if not name.called:
            return None
        called = f"test_{name.text}" if name.defines == "test" else name.text
        return called_macro(self.project, called, file.text if file.is_query else "", file.package)

    def _in_yaml(self, file: ProjectFile, offset: int) -> tuple[Target, Extent] | None:
        names = YamlNames(self._manifest, file)
        for scalar in (each for each in file.scalars if each.extent[0] <= offset <= each.extent[1]):
            if target := names.node(scalar) or names.macro(scalar):
                return target, _inside(file, scalar)
            found = _WORD.finditer(file.text, *scalar.extent)
            near = (each[0] for each in found if each.start() <= offset <= each.end())
            for word in (*near, scalar.value.strip('"`')):
                for owner, extent, _, _ in names.columns(scalar, word):
                    if extent[0] <= offset <= extent[1]:
                        return self._documented(owner, word), extent
        return None

    def _documented(self, owner: Node, word: str) -> ColumnTarget:
        columns = self.inference.shape(owner).columns.values()
        column = next((each for each in columns if each.name.lower() == word.lower()), None)
        name = column.name if column else self.inference.grammar.dialect.fold(word)
        origin = ColumnOrigin(owner.unique_id, self.inference.grammar.key(name))
        return ColumnTarget(name, frozenset(), frozenset([origin]), type=column.shown_type if column else "")

    def _in_sql(self, file: ProjectFile, offset: int) -> tuple[Target, Extent] | None:
        for query in self.queries_in(file):
            if (part := query.part_at(offset)) is not None and (target := self._meaning(query, part)):
                return target, query.extent(part)
        return None

    def queries_in(self, file: ProjectFile) -> list[Query]:
        """Return the queries of a file, or none if its Jinja fails."""
        with ignoring_errors():
            if len(file.nodes) > 1:
                return [query for node in file.nodes for query in queries(self.inference, self.files, node)]
            return typed_queries(self.inference, file)
        return []

    def _meaning(self, query: Query, part: exp.Expr) -> Target | None:
        if isinstance(part, exp.Star):
            return StarTarget(query, part)
        if table := query.table_named_by(part):
            return CteTarget(query, table) if isinstance(table, exp.CTE) else table
        names = [each for each in query.column_names(query.grammar.key_of(part)) if each.identifier is part]
        if not names:
            return None
        given = frozenset(origin for each in names if not each.mention for origin in each.origins)
        read = frozenset(origin for each in names if each.mention for origin in each.origins)
        types = (column.shown_type for each in names if each.mention for column in query.read_by(each.mention))
        return ColumnTarget(query.grammar.stored(part), given, read, query, next(types, ""))

    # Definitions.

    def definition(self, target: Target, file: ProjectFile) -> list[Location]:
        """Return where something that `file` names is defined."""
        if isinstance(target, Node):
            is_model = target.resource_type == "model"
            return [Location(self.files.of(target).path) if is_model else self.files.locator.code(target)]
        if isinstance(target, Macro):
            if target.original_file_path and not shown_path(self.project, target):
                return []
            home = self.files.of(target) if target.original_file_path else file
            named = (each for each in jinja_names(home.text) if each.defines and self.macro_named(home, each) == target)
            return [home.location(each.extent) for each in named] or [Location(home.path, target.line, 1, target.line)]
        if isinstance(target, CteTarget):
            return [file.location(target.query.extent(target.cte.args["alias"].this))]
        if isinstance(target, ColumnTarget):
            family = ColumnFamily(self.inference, self.files, target.name)
            origins = sorted(target.read or target.given)
            return [each for origin in origins for each in self._column_definition(family, target.query, origin)]
        if isinstance(target, VarTarget):
            settings = (self.files.get(path) for path in ("vars.yml", "dbt_project.yml"))
            return [
                each.location(scalar.extent)
                for each in settings
                for scalar in each.scalars
                if scalar.is_key and scalar.value == target.name and scalar.keys[:1] == ("vars",)
            ]
        return []

    def _column_definition(self, family: ColumnFamily, query: Query | None, origin: ColumnOrigin) -> Iterator[Location]:
        """Yield the nearest select list that names a column. A model that passes it on with `*` is passed over."""
        pending, seen = [(query, origin)], set()
        while pending:
            query, origin = pending.pop()
            node = self._manifest.resources.get(origin.unique_id)
            if query and origin.unique_id == ITEM:
                yield query.file.location(query.extent(query.item(origin)))
            elif node and node.unique_id not in seen:
                seen.add(node.unique_id)
                own = next(iter(family.queries(node)), None)
                origins = own.output_origins(family.key) if own else frozenset()
                listed = [each for each in own.column_names(family.key) if _selects(each, origins)] if own else []
                if own and listed:
                    yield own.file.location(min(own.extent(each.identifier) for each in listed))
                elif any(each.unique_id for each in origins):
                    pending += [(own, each) for each in origins]
                else:
                    yield self._outside_sql(node, family.name)

    def _outside_sql(self, node: Node, name: str) -> Location:
        if node.resource_type == "seed":
            file = self.files.of(node)
            return file.location(next(iter(words(file.text.partition("\n")[0], name)), (0, 0)))
        documented = next((each for each in node.columns if each.lower() == name.lower()), None)
        return self.files.locator.entry(node, "columns", documented) if documented else self.files.locator.code(node)

    # References.

    def references(self, target: Target, file: ProjectFile, *, with_definition: bool = True) -> list[Location]:
        """Return the places that name something, in order of file and line."""
        found = {each.location(extent) for each, extent in self.uses(target, file)}
        definitions = set(self.definition(target, file))
        if isinstance(target, ColumnTarget):
            family = self.family(target)
            starts = {(each.unique_id, each.offset) for each in family.namings}
            found = set(self._column_uses(family))
            definitions = {
                query.file.location(extent)
                for node in family.reached.values()
                for query in family.queries(node)
                for each in query.column_names(family.key)
                if (node.unique_id, (extent := query.extent(each.identifier))[0]) in starts
            } or definitions
        return sorted(found | definitions if with_definition else found - definitions)

    def uses(self, target: Target, file: ProjectFile) -> Iterator[tuple[ProjectFile, Extent]]:
        """Yield the places that name a node, a macro, a var or a CTE."""
        if isinstance(target, CteTarget):
            query = target.query
            for part in query.tree.find_all(exp.Identifier):
                if part.name.lower() == target.cte.alias.lower() and query.table_named_by(part) is target.cte:
                    yield file, query.extent(part)
        elif isinstance(target, Node | Macro | VarTarget):
            word = target.name.removeprefix("test_")
            for each in {each.path: each for each in (*self.files.containing(word), file)}.values():
                self.inference.scope.check()
                yield from ((each, extent) for extent in self._uses_in(each, target))

    def _uses_in(self, file: ProjectFile, target: Node | Macro | VarTarget) -> Iterator[Extent]:
        names = YamlNames(self._manifest, file)
        if isinstance(target, Macro):
            found = (each for each in jinja_names(file.text) if target.name.endswith(each.text.rpartition(".")[2]))
            yield from (each.extent for each in found if self.macro_named(file, each) == target)
            yield from (_inside(file, each) for each in file.scalars if names.macro(each) == target)
            return
        for call, _, name in lookups(file):
            if name and file.text[slice(*name)] == target.name:
                named = VarTarget(target.name) if call.name == "var" else target_of(self._manifest, call, file.package)
                yield from [name] if _identity(named) == _identity(target) else ()
        for scalar in file.scalars:
            if scalar.value == target.name and _identity(names.node(scalar)) == _identity(target):
                yield _inside(file, scalar)

    def family(self, target: ColumnTarget) -> ColumnFamily:
        family = ColumnFamily(self.inference, self.files, target.name)
        family.trace(target.given or target.read, target.query)
        return family

    def _column_uses(self, family: ColumnFamily) -> Iterator[Location]:
        for node in family.reached.values():
            for query in () if node.generic_test else family.queries(node):
                for name in query.column_names(family.key) if query.shift is not None else ():
                    if any(family.has(query, origin) for origin in name.origins):
                        yield query.file.location(query.extent(name.identifier))
        for file, column in family.in_yaml():
            if column.owner.unique_id in family.owners:
                yield file.location(column.extent)


def _identity(target: Node | VarTarget | None) -> str | VarTarget | None:
    return target.unique_id if isinstance(target, Node) else target


def _inside(file: ProjectFile, scalar: Scalar) -> Extent:
    """Return the place of the name in a scalar, without its quotes, its anchor or its package."""
    name = scalar.value.rpartition(".")[2]
    start = file.text.rfind(name, *scalar.extent)
    return scalar.extent if start < 0 else (start, start + len(name))


def _selects(name: ColumnName, origins: frozenset[ColumnOrigin]) -> bool:
    """Return whether a name is a whole item of a select list, and one of these origins names it."""
    item = name.identifier.parent
    return bool(item and isinstance(item.parent, exp.Select) and name.origins & origins)
