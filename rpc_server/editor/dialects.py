"""How each SQL dialect looks up a name, where that matters for telling a mistake from valid SQL."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import Token

from rpc_server.editor.tokens import QUERY_WORDS, nesting, statements, word_at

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


@dataclass(frozen=True)
class Rules:
    """The defaults are the lenient ones, so a dialect that is not listed raises few alarms."""

    name: str
    # Columns that a table has without listing them, and qualifiers that no FROM clause introduces.
    implicit: frozenset[str] = frozenset()
    # Whether `"Id"` and `id` are two names.
    case_sensitive: bool = False
    longest_name: int | None = None
    # Whether the select list and WHERE can use the select list's aliases.
    lateral_aliases: bool = True
    # Whether `sum(a)` without an alias is named by its text, which only a quoted name can match.
    names_by_text: bool = False
    # Whether `unnest(x)` in a select list may give several columns.
    unnests_structs: bool = True
    trailing_commas: bool = True

    @cached_property
    def dialect(self) -> Dialect:
        return Dialect.get_or_raise(self.name)

    def tokenize(self, sql: str) -> list[Token]:
        return self.dialect.tokenize(sql)

    def parse(self, sql: str, tokens: list[Token] | None = None) -> exp.Expr | None:
        """The tree of a lone query, or None. sqlglot gets no other statement, as it logs those that it cannot read."""
        try:
            script = statements(self.tokenize(sql)) if tokens is None else [tokens]
            if len(script) != 1 or word_at(script[0], 0) not in (*QUERY_WORDS, "("):
                return None
            if len(script[0]) > MAX_NESTING and nesting(script[0]) > MAX_NESTING:
                return None
            return self.dialect.parser(max_nodes=MAX_NODES_A_TOKEN * len(script[0])).parse(script[0], sql)[0]
        # On odd input, the builders of sqlglot's functions fail in ways of their own.
        except (SqlglotError, RecursionError, LookupError, TypeError, ValueError, AttributeError):
            return None

    def stored(self, identifier: exp.Expr) -> str:
        """The name that the database gives to what this identifier defines."""
        name = identifier.name
        return name.lower() if self.case_sensitive and not identifier.args.get("quoted") else name

    def key(self, name: str) -> str:
        """Two stored names mean the same thing if their keys are equal."""
        return (name if self.case_sensitive else name.lower())[: self.longest_name]

    def key_of(self, identifier: exp.Expr) -> str:
        return self.key(self.stored(identifier))

    def is_implicit(self, key: str) -> bool:
        return key in self.implicit or key in _BARE_FUNCTIONS

    def typed(self, name: str) -> str:
        """A stored name as it has to be typed."""
        if is_plain(name) and name.lower() not in _RESERVED and (not self.case_sensitive or name == name.lower()):
            return name
        return exp.to_identifier(name, quoted=True).sql(self.dialect)


def is_plain(name: str) -> bool:
    return _PLAIN_NAME.fullmatch(name) is not None


_RULES = (
    Rules(
        "duckdb",
        implicit=frozenset({"rowid", "alias", "unnamed_subquery", "filename", "file_row_number", "file_index"}),
        names_by_text=True,
    ),
    Rules(
        "postgres",
        # `t.to_json` is another way to write `to_json(t)`.
        implicit=frozenset({"ctid", "xmin", "xmax", "cmin", "cmax", "tableoid", "to_json", "to_jsonb", "row_to_json"}),
        case_sensitive=True,
        longest_name=63,
        lateral_aliases=False,
        unnests_structs=False,
        trailing_commas=False,
    ),
    Rules(
        "databricks",
        implicit=frozenset({"_metadata", "_rescued_data", "grouping__id", "session", "system"}),
        names_by_text=True,
        trailing_commas=False,
    ),
)


def rules_for(dialect: str) -> Rules:
    return next((rules for rules in _RULES if rules.name == dialect), None) or Rules(dialect)
