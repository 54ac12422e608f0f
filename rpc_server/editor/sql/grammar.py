"""Parses a warehouse's SQL with sqlglot, and compares its names as the warehouse does."""

from __future__ import annotations

import re

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from rpc_server.adapters import Dialect
from rpc_server.editor.sql.tokens import QUERY_WORDS, nesting, statements, word_at

# sqlglot's compiled parser does not check its recursion, and would overflow the stack and end the process.
MAX_NESTING = 500
# The parser backtracks, and takes exponential time over such things as joins without ON. This cuts it short.
MAX_NODES_A_TOKEN = 20

_PLAIN_NAME = re.compile(r"[^\W\d]\w*")
# Functions that are called without parentheses. sqlglot takes some of them for columns.
_BARE_FUNCTIONS = frozenset(
    {"current_catalog", "current_date", "current_role", "current_schema", "current_time", "current_timestamp"}
    | {"current_user", "localtime", "localtimestamp", "session_user", "system_user", "user", "default"}
)
_RESERVED = frozenset(
    {"all", "and", "as", "case", "check", "column", "default", "desc", "distinct", "end", "from", "group", "having"}
    | {"in", "limit", "not", "null", "offset", "on", "or", "order", "select", "table", "to", "union", "user", "where"}
)


class Grammar:
    """A `Dialect`, with sqlglot's parser for it."""

    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self.sqlglot = sqlglot.Dialect.get_or_raise(dialect.name)

    def tokenize(self, sql: str) -> list[Token]:
        return self.sqlglot.tokenize(sql)

    def parse(self, sql: str, tokens: list[Token] | None = None) -> exp.Expr | None:
        """Return the tree of a lone query, or None. sqlglot gets no other statement, as it logs what it cannot read."""
        try:
            script = statements(self.tokenize(sql)) if tokens is None else [tokens]
            if len(script) != 1 or word_at(script[0], 0) not in (*QUERY_WORDS, "("):
                return None
            if len(script[0]) > MAX_NESTING and nesting(script[0]) > MAX_NESTING:
                return None
            return self.sqlglot.parser(max_nodes=MAX_NODES_A_TOKEN * len(script[0])).parse(script[0], sql)[0]
        # On odd input, the builders of sqlglot's functions fail in ways of their own.
        except (SqlglotError, RecursionError, LookupError, TypeError, ValueError, AttributeError):
            return None

    def stored(self, identifier: exp.Expr | Token) -> str:
        """Return the name that the warehouse keeps for what this identifier defines."""
        if isinstance(identifier, Token):
            return self.dialect.stored(identifier.text, identifier.token_type is TokenType.IDENTIFIER)
        return self.dialect.stored(identifier.name, bool(identifier.args.get("quoted")))

    def key(self, name: str) -> str:
        """Return a key that is equal for two stored names exactly when they mean the same column or alias."""
        return self.dialect.column_key(name)[: self.dialect.max_identifier_length]

    def key_of(self, identifier: exp.Expr | Token) -> str:
        return self.key(self.stored(identifier))

    def key_of_text(self, name: str) -> str:
        """Return the key of a column that YAML or a config names, as it would be pasted into SQL."""
        bare = name.strip(self.dialect.quote_character)
        return self.key(self.dialect.stored(bare, bare != name))

    def is_implicit(self, key: str) -> bool:
        """Return whether the name means something in every query, although no table lists it."""
        name = key.lower()
        return name in self.dialect.implicit_names or name in _BARE_FUNCTIONS or name.startswith(("$", "metadata$"))

    def typed(self, name: str) -> str:
        """Return a stored name as it has to be typed: in quotes, if it would mean another name without them."""
        if is_plain(name) and name.lower() not in _RESERVED and self.key(self.dialect.fold(name)) == self.key(name):
            return name
        return self.dialect.quote(name)


def is_plain(name: str) -> bool:
    """Return whether a name has only the characters that need no quotes."""
    return _PLAIN_NAME.fullmatch(name) is not None
