"""Rewrites a query so that it reads empty stand-ins in place of tables, which then need not exist.

`from orders o` becomes `from (select null::integer as "id") o`. Nothing is created in the warehouse. This
works on tokens, so the rest of the text stays as it is, whether or not sqlglot can parse it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from sqlglot.tokenizer_core import Token, TokenType

from rpc_server.editor.sql.ctes import find_ctes
from rpc_server.editor.sql.grammar import Grammar
from rpc_server.editor.sql.shapes import Shape, TableName
from rpc_server.editor.sql.tokens import NAMES, closing_parentheses, word_at, words_of

_ENDS_FROM = frozenset(
    {"where", "group by", "having", "window", "qualify", "order by", "limit", "offset", "fetch", "for"}
    | {"union", "intersect", "except", "select", "values", "with", "returning"}
)
# A word after a table that is none of these is its alias.
_FOLLOWS_TABLE = _ENDS_FROM - {"values"} | {"on", "using", "tablesample", "pivot", "unpivot", "join", "natural"}
_FOLLOWS_TABLE |= {"left", "right", "full", "inner", "cross", "asof", "positional", "semi", "anti"}

_BEFORE_NAMES = frozenset({"select", "from", "with", "values", "lateral", "only"})
# The words that tell where a FROM clause takes a table.
_STRUCTURE = _ENDS_FROM | {"(", ")", ",", "from", "join"}


class DottedName(NamedTuple):
    """A name of one or more parts, by the indexes of its tokens."""

    name: TableName
    first: int
    last: int
    # Whether it stands where a FROM clause takes a table.
    in_from: bool


@dataclass(slots=True)
class _Level:
    """What has been seen inside one pair of parentheses."""

    is_query: bool = False
    in_from: bool = False


def _dotted_names(tokens: list[Token]) -> Iterator[tuple[int, int, bool]]:
    """Yield the fields of a `DottedName`, all but its name, for each run of names that is no function's."""
    words = [*words_of(tokens), ""]
    levels, wants_table, at = [_Level()], False, 0
    while at < len(tokens):
        word, level, first = words[at], levels[-1], at
        if _is_name(tokens[at], word) and word not in _BEFORE_NAMES:
            while words[at + 1] == "." and at + 2 < len(tokens) and _is_name(tokens[at + 2], words[at + 2]):
                at += 2
            if words[at + 1] != "(" and (wants_table or at > first or tokens[at].token_type in NAMES):
                yield first, at, wants_table
        if at > first or word not in _STRUCTURE:
            # In DuckDB's `from o: orders`, the alias comes first.
            wants_table, at = wants_table and ":" in (word, words[at + 1]), at + 1
            continue
        if word == "(":
            levels.append(_Level(in_from=wants_table))
        elif word == ")" and len(levels) > 1:
            levels.pop()
        elif word == "from":
            # Not the FROM of `extract(year from d)` or `is distinct from`.
            if (level.is_query or at == 0 or words[at - 1] in ("(", ")")) and words[at - 1] != "distinct":
                level.in_from = level.is_query = level.is_query or len(levels) == 1 or words[at - 1] == "("
            word = word if level.in_from and words[at - 1] != "distinct" else ""
        elif word in _ENDS_FROM:
            level.in_from, level.is_query = False, level.is_query or word == "select"
        wants_table = levels[-1].in_from and word in ("from", "join", ",", "(")
        at += 1


def _is_name(token: Token, word: str) -> bool:
    return word.isidentifier() if word else token.token_type is TokenType.IDENTIFIER


class Rewritten:
    """One statement with its stand-ins. `tables` holds the shape of each table that it was found to read."""

    def __init__(
        self,
        sql: str,
        tokens: list[Token],
        grammar: Grammar,
        table: Callable[[TableName], Shape],
        is_node: Callable[[TableName], bool],
        keep: Callable[[TableName], bool],
        write: Callable[[list[tuple[str, str]]], str],
    ) -> None:
        """Rewrite a statement.

        `keep` says which tables are to stay in the text, and `write` gives the stand-in for a list of columns.
        """
        self._tokens, self._grammar = tokens, grammar
        self._spans = list(_dotted_names(tokens))
        # Most names are columns of one or two parts, which need no reading.
        self.names = [
            self._name(*span)
            for span in self._spans
            if span[2] or span[1] - span[0] > 2 or word_at(tokens, span[1] + 1) == "."
        ]
        # By the key of each CTE, the index of the token after which its name means it.
        self.ctes: dict[str, int] = {}
        for cte in find_ctes(tokens, closing_parentheses(tokens)):
            self.ctes.setdefault(grammar.key_of(tokens[cte.name]), cte.keyword if cte.recursive else cte.last)
        self.read = read = [each for each in self.names if self._is_table(each, is_node)]
        self.tables = {each.name: table(each.name) for each in read}
        self.replaced = replaced = {name: shape for name, shape in self.tables.items() if not keep(name)}
        stand_ins = {name: write(self._columns(shape)) for name, shape in replaced.items()}
        edits = {
            each.first: (each.last, stand_ins[each.name] + self._alias(each)) for each in read if each.name in replaced
        }
        for each in self.names:
            # A column that is written with its table's whole name.
            name = each.name if word_at(tokens, each.last + 1) == "." else each.name[:-1]
            if len(name) > 1 and name in replaced:
                edits[each.first] = each.first + 2 * len(name) - 2, grammar.dialect.quote(name[-1])
        pieces, done = [], tokens[0].start
        # For each edit, where it starts and ends in the new text, and where it ends in the old.
        self._edits: list[tuple[int, int, int]] = []
        length = 0
        for first, (last, text) in sorted(edits.items()):
            pieces += [sql[done : tokens[first].start], text]
            length += len(pieces[-2]) + len(text)
            done = tokens[last].end + 1
            self._edits.append((length - len(text), length, done))
        self.sql = "".join([*pieces, sql[done : tokens[-1].end + 1]])

    def original_offset(self, offset: int) -> int | None:
        """Return where a place in the new text is in the script, or None if it is inside a stand-in."""
        for start, end, old_end in reversed(self._edits):
            if offset >= start:
                return old_end + offset - end if offset >= end else None
        return self._tokens[0].start + offset

    def name_at(self, offset: int) -> TableName | None:
        """Return the dotted name that starts at this offset of the script."""
        return next((self._name(*span).name for span in self._spans if self._tokens[span[0]].start == offset), None)

    def _name(self, first: int, last: int, in_from: bool) -> DottedName:
        return DottedName(tuple(map(self._grammar.stored, self._tokens[first : last + 1 : 2])), first, last, in_from)

    def _is_table(self, found: DottedName, is_node: Callable[[TableName], bool]) -> bool:
        if word_at(self._tokens, found.last + 1) in (".", ":"):
            return False
        if len(found.name) == 1:
            return found.in_from and found.first <= self.ctes.get(self._grammar.key(found.name[0]), found.first)
        # A ref may also follow PIVOT or DESCRIBE. With two parts, it could as well be a column.
        return found.in_from or (len(found.name) > 2 and is_node(found.name))

    def _columns(self, shape: Shape) -> list[tuple[str, str]]:
        listed = {column.name: column.type for column in shape.columns.values() if column.name}
        return list((listed if shape.complete else dict.fromkeys(self._unexplained, "") | listed).items())

    def _alias(self, found: DottedName) -> str:
        """Return what gives a stand-in its table's name, unless the query gives it another."""
        word, following = word_at(self._tokens, found.last + 1), self._tokens[found.last + 1 : found.last + 2]
        has_alias = following and _is_name(following[0], word) and word not in _FOLLOWS_TABLE
        if has_alias or word_at(self._tokens, found.first - 1) == ":":
            return ""
        return f" as {self._grammar.dialect.quote(found.name[-1])}"

    @cached_property
    def _unexplained(self) -> Iterable[str]:
        """The names that may be unlisted columns of a table, so that the engine gets past them."""
        key, tokens = self._grammar.key, self._tokens
        taken = {each for shape in self.tables.values() for each in shape.columns} | self.ctes.keys()
        names = dict.fromkeys(
            self._grammar.stored(tokens[last])
            for first, last, in_from in self._spans
            if not in_from and word_at(tokens, first - 1) != "as"
        )
        return {key(name): name for name in names if key(name) not in taken and name}.values()
