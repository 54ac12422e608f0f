"""Completion outside Jinja tags: columns, aliases and CTEs.

The query around the cursor seldom parses, so its outline is read from tokens, and each part is parsed alone.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial

from sqlglot import exp
from sqlglot.tokenizer_core import Token

from rpc_server.editor.completion.draft import CURSOR, UNKNOWN_NAME
from rpc_server.editor.completion.items import Item
from rpc_server.editor.sql.binder import Binder
from rpc_server.editor.sql.ctes import Cte, find_ctes
from rpc_server.editor.sql.grammar import MAX_NESTING
from rpc_server.editor.sql.scopes import FromItem, QueryScope
from rpc_server.editor.sql.shapes import UNKNOWN, Shape
from rpc_server.editor.sql.structs import fields_of
from rpc_server.editor.sql.tokens import QUERY_WORDS, closing_parentheses, word_at

_BETWEEN_QUERIES = frozenset({"union", "intersect", "except", ";"})
_AFTER_FROM = frozenset({"where", "group by", "having", "qualify", "window", "order by", "limit", "select", "set"})
_AFTER_ITEM = frozenset({"on", "using", "left", "right", "full", "inner", "cross", "natural", "asof", "semi", "anti"})
# An item that does not parse is tried again without its last token, at most this often.
_MAX_DROPPED_TOKENS = 3


class Outline:
    """Finds, from the tokens of unfinished SQL, what is visible at the cursor."""

    def __init__(self, binder: Binder, sql: str, tokens: list[Token], cursor: int) -> None:
        self._binder = binder
        self._grammar = binder.grammar
        self._sql = sql
        self._tokens = tokens
        self._cursor = cursor
        self._closing = closing_parentheses(tokens)
        self._word = partial(word_at, tokens)

    def items(self) -> list[Item]:
        scope, level = self._scope()
        before = self._word(self._cursor - 1)
        if before == "." and self._cursor > 1:
            return self._members(scope)
        # A type follows `::`, and a path into a variant follows `:`.
        if before == "::" or (before == ":" and self._grammar.sqlglot.parser_class.COLON_IS_VARIANT_EXTRACT):
            return []
        if any(item[0] == self._cursor for item in self._from_items(level)):
            return [self._item(cte.key, "cte", "CTE") for cte in scope.ctes.values()]
        if before == "as":
            return []
        sources = [source for source in scope.visible() if source.key.lower() not in (CURSOR, UNKNOWN_NAME)]
        aliases = [self._item(source.key, "alias", source.label) for source in sources if source.key]
        return [*self._columns(sources, self._output_names(level)), *aliases]

    def _members(self, scope: QueryScope) -> list[Item]:
        """Return the columns of the table before the cursor's dot, or the fields of the struct."""
        first = self._cursor - 2
        while first > 1 and self._word(first - 1) == ".":
            first -= 2
        keys = [self._key(at) for at in range(first, self._cursor - 1, 2)]
        struct = self._binder.field(keys, scope)
        if struct and (fields := fields_of(struct, self._grammar)).complete:
            return self._columns([FromItem("", lambda: fields)])
        return self._columns(scope.named(keys[-1])[:1] or filter(None, [scope.ctes.get(keys[-1])]))

    def _columns(self, sources: Iterable[FromItem], also: Iterable[str] = ()) -> list[Item]:
        items: dict[str, Item] = {}
        for source in sources:
            for column in source.shape.columns.values():
                if column.name and column.name not in items and column.name.lower() not in (CURSOR, UNKNOWN_NAME):
                    items[column.name] = self._item(column.name, "column", column.shown_type or source.label)
        return [*items.values(), *(self._item(name, "column", "alias") for name in also if name not in items)]

    def _item(self, name: str, kind: str, detail: str) -> Item:
        typed = self._grammar.typed(name)
        return Item(name, kind, detail, None if typed == name else typed)

    def _output_names(self, level: list[int]) -> Iterator[str]:
        """Yield the aliases of the select list that come before the cursor."""
        for at in level:
            if at > self._cursor or (self._word(at) == "from" and at != level[0]):
                return
            if self._word(at - 1) == "as" and self._word(at + 1) in (",", "from"):
                yield self._grammar.stored(self._tokens[at])

    def _scope(self) -> tuple[QueryScope, list[int]]:
        """Return the scope at the cursor, and the top-level tokens of the query that it is in."""
        around = [(start + 1, end) for start, end in sorted(self._closing.items()) if start < self._cursor < end]
        ctes = list(find_ctes(self._tokens, self._closing))
        scope, innermost = QueryScope(), []
        for start, end in [(0, len(self._tokens)), *around]:
            if start and self._word(start) not in QUERY_WORDS:
                continue
            statement = self._stretch(self._top_level(start, end), frozenset({";"}))
            own = [cte for cte in ctes if cte.keyword in statement]
            scope = QueryScope(self._visible_ctes(own, scope), scope)
            innermost = self._stretch(statement, _BETWEEN_QUERIES)
            # A CTE cannot see the FROM clause of the query that it belongs to.
            if not any(cte.opening < self._cursor < cte.last for cte in own):
                for item in self._from_items(innermost)[:MAX_NESTING]:
                    scope.sources = [*scope.sources, *self._sources(item, scope)]
        return scope, innermost

    def _top_level(self, start: int, end: int) -> list[int]:
        """Return the tokens of a range, without what its parentheses hold."""
        found = []
        while start < end:
            found.append(start)
            start = self._closing.get(start, start + 1)
        return found

    def _stretch(self, level: list[int], separators: frozenset[str]) -> list[int]:
        """Return the part between two separators that the cursor is in. `* except (a)` separates nothing."""
        cuts = [at for at in level if self._word(at) in separators and self._word(at - 1) != "*"]
        start = max((at for at in cuts if at < self._cursor), default=-1)
        end = min((at for at in cuts if at > self._cursor), default=len(self._tokens))
        return [at for at in level if start < at < end]

    def _visible_ctes(self, own: list[Cte], outer: QueryScope) -> dict[str, FromItem]:
        visible = dict(outer.ctes)
        for cte in own:
            if cte.recursive or cte.last < self._cursor:
                key = self._key(cte.name)
                visible[key] = FromItem(key, partial(self._cte_shape, cte, QueryScope(dict(visible))))
        return visible

    def _cte_shape(self, cte: Cte, seen: QueryScope) -> Shape:
        tree = self._grammar.parse(f"with {self._text(cte.name, self._closing[cte.opening])} select 1")
        return self._binder.cte(tree.ctes[0], seen).shape if isinstance(tree, exp.Select) and tree.ctes else UNKNOWN

    def _from_items(self, level: list[int]) -> list[list[int]]:
        items: list[list[int]] = []
        in_from = in_item = False
        for at in level:
            word = self._word(at) if self._word(at - 1) != "." else ""
            if (word == "from" and self._word(at - 1) != "distinct") or (in_from and word in (",", "join")):
                in_from = in_item = True
                items.append([])
            elif word in _AFTER_FROM or word in _AFTER_ITEM:
                in_from, in_item = in_from and word in _AFTER_ITEM, False
            elif in_item:
                items[-1].append(at)
        return [item for item in items if item]

    def _sources(self, item: list[int], scope: QueryScope) -> list[FromItem]:
        """Return the tables of one FROM item. A subquery is no source for a cursor inside it."""
        if any(at < self._cursor < self._closing.get(at, 0) for at in item):
            return []
        kept = [at for at in item if at < self._cursor] if self._cursor in item else item
        for last in kept[: -_MAX_DROPPED_TOKENS - 2 : -1]:
            if isinstance(tree := self._grammar.parse(f"select 1 from {self._text(item[0], last)}"), exp.Select):
                left = QueryScope(scope.ctes, scope.outer, scope.sources)
                return self._binder.from_clause(tree, QueryScope(scope.ctes, left)).sources
        return []

    def _text(self, first: int, last: int) -> str:
        return self._sql[self._tokens[first].start : self._tokens[last].end + 1]

    def _key(self, at: int) -> str:
        return self._grammar.key_of(self._tokens[at])
