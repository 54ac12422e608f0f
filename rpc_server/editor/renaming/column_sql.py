"""Renames a column in one node's SQL, and shows that every name there still means what it did."""

from __future__ import annotations

import re
from collections.abc import Iterator

from sqlglot import exp

from rpc_server.context.nodes import REFABLE, Node
from rpc_server.editor.document import Extent, edited
from rpc_server.editor.locations import Location
from rpc_server.editor.navigation.columns import ColumnFamily
from rpc_server.editor.navigation.jinja_names import lookups, tag_extents
from rpc_server.editor.navigation.query import ITEM, ColumnName, Query, is_sort_key, name_in, queries
from rpc_server.editor.navigation.yaml_names import COLUMN_CONFIGS, TYPE_KEYS
from rpc_server.editor.renaming.draft import Draft
from rpc_server.editor.renaming.evidence import code_extent, difference, string_words, unrendered_words
from rpc_server.editor.sql.mentions import Mention
from rpc_server.editor.sql.shapes import ColumnOrigin
from rpc_server.editor.tags import STRING, target_of
from rpc_server.errors import Cancelled, Error

_SHARED_NAME = "here one name stands for this column and for another, as in USING or UNION BY NAME."
_CONFIG_TAG = re.compile(r"\{[{%][-+]?\s*(?:do\s+)?config\s*\(")
_CONFIG_PART = re.compile(rf"""(?:(\w+)\s*=|['"](\w+)['"]\s*:)|{STRING}|([(\[{{])|([)\]}}])""", re.DOTALL)


class NodeRename:
    """The rename in one node. Making one drafts the edits. `verify` is for when every node's are drafted."""

    def __init__(self, draft: Draft, family: ColumnFamily, node: Node) -> None:
        self._draft, self._family, self._node = draft, family, node
        self._queries = family.queries(node)
        self._grammar = self._queries[0].grammar
        self._new_key = self._grammar.key_of_text(draft.new)
        # By where each tag starts, whether it wrote a name that is to be changed. Others that wrote it have False.
        self._writers: dict[int, bool] = {}
        self._expected = [edited(query.rendered.sql, self._rename_in(query)) for query in self._queries]
        if self._queries[0].shift is not None:
            self._rename_in_tags(self._queries[0])
            for extent in unrendered_words(draft, self._queries, family.name):
                reason = "this SQL is not part of the query for this target, so the name may mean another column here."
                draft.refuse(self._queries[0].file.location(extent), reason)

    def _rename_in(self, query: Query) -> dict[Extent, str]:
        """Draft the edits that were typed as SQL, and return all of the edits to the rendered SQL."""
        names, new, changes = query.column_names(self._family.key), self._draft.new, {}
        self._require_plain_uses(query, names)
        for name in names:
            part, is_renamed = name.identifier, self._is_renamed(query, name, names)
            if query.shift is not None and not query.is_verbatim(part):
                tag = query.rendered.span_at(query.output_extent(part)[0]).source_offset + query.shift
                self._writers[tag] = is_renamed or self._writers.get(tag, False)
            if not is_renamed:
                continue
            quoted = bool(part.args.get("quoted"))
            places, text = (
                [query.output_extent(part), query.extent(part)],
                self._grammar.dialect.fold(new) if quoted else new,
            )
            if name.mention is None and isinstance(part.parent, exp.Column):
                # The name comes from a source, a seed or a package, which keeps it.
                places, text = [(end + quoted, end + quoted) for _, end in places], f" as {new}"
            changes[places[0]] = text
            if query.is_verbatim(part):
                self._draft.edit(query.file, places[1], text)
        return changes

    def _is_renamed(self, query: Query, name: ColumnName, names: list[ColumnName]) -> bool:
        place = self._place(query, name.identifier)
        if not all(origin.unique_id for origin in name.origins):
            self._draft.refuse(
                place, "which column this name means cannot be told. Name its table, or list that table's columns."
            )
        others = (
            each for each in names if each.identifier is name.identifier and bool(each.mention) == bool(name.mention)
        )
        verdicts = {self._family.has(query, origin) for each in others for origin in each.origins}
        if len(verdicts) > 1:
            self._draft.refuse(place, _SHARED_NAME)
        is_renamed = verdicts.pop()
        if name.mention and self._may_mean_either(query, name.mention, names, is_renamed):
            self._draft.refuse(place, "this may be the alias of the select list or a table's column of the same name.")
        return is_renamed

    def _may_mean_either(self, query: Query, mention: Mention, names: list[ColumnName], is_renamed: bool) -> bool:
        """Return whether a name could be an alias or a column.

        Warehouses differ in whether an alias hides a column, and a table whose columns are unknown may have one.
        """
        column, scope, key = mention.node, mention.scope, self._family.key
        if not isinstance(column, exp.Column) or column.table or key not in scope.aliases or is_sort_key(column):
            return False
        aliases = [
            self._family.has(query, origin)
            for each in names
            if not each.mention
            and isinstance(item := each.identifier.parent, exp.Alias)
            and item.parent is column.parent_select
            for origin in each.origins
        ]
        sources = query.sources_of(column)
        if any(key in source.shape.columns for source in sources):
            after_where = scope.aliases_first and not query.is_in_select_list(column)
            return after_where and not column.find_ancestor(exp.AggFunc) and any(each != is_renamed for each in aliases)
        return any(aliases) and not all(source.shape.complete for source in sources)

    def _require_plain_uses(self, query: Query, names: list[ColumnName]) -> None:
        """Refuse SQL in which a column's name matters although it is not written, or stands where we do not read it."""
        grammar, key, seen = self._grammar, self._family.key, {id(each.identifier) for each in names}
        tables = {id(each.node.args.get("table")) for each in query.mentions if each.scope.named(key)}
        for part in query.tree.find_all(exp.Identifier):
            is_table = isinstance(part.parent, exp.Table | exp.TableAlias) and part.arg_key != "columns"
            if grammar.key_of(part) == key and not (is_table or id(part) in seen or id(part) in tables):
                self._draft.refuse(self._place(query, part), "this use of the name cannot be followed.")
        for found, what in _by_unwritten_name(query):
            self._draft.refuse(
                self._place(query, found), f"{what} depends on the names of columns that it does not list."
            )
        output = query.output
        if len({self._family.has(query, origin) for origin in query.output_origins(key)}) > 1:
            self._draft.refuse(self._node, _SHARED_NAME)
        if self._node.resource_type in REFABLE and not (
            output.complete or output.rest or output.arguments or key in output.columns
        ):
            self._draft.refuse(self._node, f"whether '{self._node.name}' passes the column on cannot be told.")

    def _rename_in_tags(self, query: Query) -> None:
        """Rename each string that a tag turns into the column's name. `verify` shows whether that was right."""
        file, word, draft = query.file, self._family.name, self._draft
        named = list(lookups(file))
        found = {
            tag: [
                at
                for at in string_words(file.text, word, tag)
                if not any(each.extent[0] < at[0] < each.extent[1] for each in named)
            ]
            for tag in tag_extents(file.text, *code_extent(query))
        }
        # A tag such as `{{ column }}` writes what another tag lists.
        is_listed = any(self._writers.get(tag[0]) and not places for tag, places in found.items())
        for tag, places in found.items():
            read = (
                target_of(draft.before.project.manifest, each.call, file.package)
                for each in named
                if tag[0] < each.extent[0] < tag[1]
            )
            reads_owner = any(each and each.unique_id in self._family.owners for each in read)
            for place in places:
                if _CONFIG_TAG.match(file.text, tag[0]):
                    is_renamed = self._node.unique_id in self._family.owners and _names_columns(file.text, tag, place)
                elif tag[0] in self._writers:
                    is_renamed = self._writers[tag[0]]
                elif not (is_renamed := is_listed or (reads_owner and _has_written(self._queries, tag))):
                    draft.refuse(file.location(place), "what Jinja does with this name cannot be told.")
                if is_renamed:
                    draft.edit(file, place)

    def verify(self) -> None:
        """Refuse the rename unless the edited node renders to the expected SQL, with each name meaning what it did."""
        draft, node = self._draft, self._node
        try:
            later = queries(draft.after.inference, draft.after.files, draft.successor(node))
        except Cancelled:
            raise
        except Error as error:
            draft.refuse(node, f"'{node.name}' would not compile. {error.message}")
        for at, query in enumerate(self._queries):
            after = later[min(at, len(later) - 1)]
            if difference(draft, self._expected[at], after.rendered.sql) is not None:
                made = (
                    each.identifier
                    for each in query.column_names(self._family.key)
                    if not query.is_verbatim(each.identifier)
                )
                reason = f"Jinja makes the name in '{node.name}' in a way that cannot be edited."
                draft.refuse(self._place(query, next(made, query.tree)), reason)
            if not after.parses:
                draft.refuse(node, f"'{node.name}' would not parse. The new name may be a keyword.")
            self._require_same_meaning(query, after)

    def _require_same_meaning(self, query: Query, after: Query) -> None:
        keys, taken = (
            (self._family.key, self._new_key),
            f"'{self._node.name}' already has a column or an alias '{self._draft.new}'.",
        )
        for one, other in zip(query.mentions, after.mentions, strict=False):
            key, later_key = (self._grammar.key_of(name_in(each.node)) for each in (one, other))
            if key.startswith(keys):
                origins = {self._renamed(query, each) for each in query.origins(query.read_by(one), key)}
                if origins != after.origins(after.read_by(other), later_key):
                    self._draft.refuse(
                        self._place(query, name_in(one.node)), f"this would mean another column, as {taken}"
                    )
        shapes = [(each.output, *map(each.cte_shape, each.tree.find_all(exp.CTE))) for each in (query, after)]
        for shape, later in zip(*shapes, strict=False):
            is_renamed = self._family.key in shape.columns and self._family.key not in later.columns
            if is_renamed and self._new_key in shape.columns:
                clash = query.column_names(self._new_key)
                self._draft.refuse(self._place(query, clash[0].identifier if clash else query.tree), taken)
            if [self._new_key if is_renamed and key == keys[0] else key for key in shape.columns] != list(
                later.columns
            ):
                self._draft.refuse(self._node, f"other columns of '{self._node.name}' would change their names too.")

    def _renamed(self, query: Query, origin: ColumnOrigin) -> ColumnOrigin:
        is_renamed = origin.unique_id != ITEM and origin.column == self._family.key and self._family.has(query, origin)
        return origin._replace(column=self._new_key) if is_renamed else origin

    def _place(self, query: Query, part: exp.Expr) -> Location | Node:
        first = next((each for each in part.find_all(exp.Identifier, exp.Star) if "start" in each.meta), None)
        return self._node if first is None or query.shift is None else query.file.location(query.extent(first))


def _names_columns(text: str, tag: Extent, place: Extent) -> bool:
    """Return whether a place in a call of `config` is in the value of a config that names columns."""
    # For each bracket that is open, the last keyword or key in it.
    keys = [""]
    for part in _CONFIG_PART.finditer(text, tag[0] + 2, tag[1]):
        if part.end() > place[0]:
            given = [key for key in keys if key]
            return not part[2] and bool(given) and given[0] in COLUMN_CONFIGS and given[-1] not in TYPE_KEYS
        keys = [*keys, ""] if part[3] else keys[:-1] if part[4] else [*keys[:-1], part[1] or part[2] or keys[-1]]
    return False


def _has_written(own: list[Query], tag: Extent) -> bool:
    """Return whether a tag wrote SQL that does not rest on a guess, and so can be compared."""
    return not any(query.rendered.guessed for query in own) and any(
        span.source_offset + (query.shift or 0) == tag[0] and not span.verbatim
        for query in own
        for span in query.rendered.spans
    )


def _by_unwritten_name(query: Query) -> Iterator[tuple[exp.Expr, str]]:
    for part in query.tree.find_all(exp.Columns, exp.Pivot, exp.Join, exp.Star):
        if isinstance(part, exp.Star):
            item = part.parent if isinstance(part.parent, exp.Column) else part
            if part.args.get("ilike") or not isinstance(item.parent, exp.Select | exp.Count):
                yield part, "this `*`"
        elif not isinstance(part, exp.Join):
            yield part, part.key.upper()
        elif part.method == "NATURAL":
            yield part, "NATURAL JOIN"
    for _, column, scope, _ in query.mentions:
        key = query.grammar.key_of(name_in(column))
        if isinstance(column, exp.Column) and not column.table and scope.named(key) and not scope.lists(key):
            yield column, "a whole row as a value"
