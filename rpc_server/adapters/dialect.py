"""How a warehouse spells SQL, and the one scanner that reads SQL text by those rules."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from rpc_server.adapters import sqltext
from rpc_server.adapters.effects import Effect, EffectRules, Temporaries, may_hold_write
from rpc_server.adapters.sqltext import Statement

# The kinds of quoted text, for `Dialect.quoted_text`. One that is never closed runs to the end of the SQL.
# Each pattern starts with a fixed character, which lets the scanner skip ahead to it.
SINGLE_QUOTES = r"'[^']*'?"
DOUBLE_QUOTES = r'"[^"]*"?'
BACKTICKS = r"`[^`]*`?"
#: `E'it\'s'`. List it before `SINGLE_QUOTES`.
E_STRINGS = r"'(?<=[eE]')(?<![\w$]..)(?:[^'\\]+|\\.|'(?:[ \t]*[\n\r]\s*)?')*+'?"
#: `r'\'`, in which a backslash escapes nothing. List it before the escaped kinds.
RAW_STRINGS = r"""'(?<=[rR]')(?<!\w..)[^']*'?|"(?<=[rR]")(?<!\w..)[^"]*"?"""
#: `$$text$$`
DOLLAR_QUOTES = r"\$(?<![\w$]\$)\$.*?(?:\$\$|\Z)"
#: `$$text$$` and `$tag$text$tag$`
TAGGED_DOLLAR_QUOTES = r"\$(?<![\w$]\$)(?P<tag>(?:[^\W\d]\w*)?)\$.*?(?:\$(?P=tag)\$|\Z)"


def escaped(mark: str) -> str:
    """Return the pattern of text between two `mark`s, in which a backslash escapes.

    List a triple mark before a single one.
    """
    return rf"{mark}(?:[^\\{mark[0]}]+|\\.|(?!{mark}).)*+(?:{mark})?"


VALUE_TYPES = {
    "text": "text",
    "integer": "integer",
    "number": "float8",
    "boolean": "boolean",
    "date": "date",
    "datetime": "timestamp without time zone",
    "time": "time",
}

_FIRST_WORD = re.compile(r"[\s(]*+([A-Za-z]*)")
_COMMENT_EDGE = re.compile(r"/\*|\*/")
_STRUCTURE = re.compile(r"[;()]|\b(?:begin\s+atomic|case|end)\b")
_QUERY_WORDS = frozenset({"select", "with", "values", "table", "from"})
_PART = re.compile(r"[\w$?]+")
_QUOTED_CALL = re.compile(r"""["`](\w+)["`](?=\s*(?:\(|/\*|--))""")


@dataclass(frozen=True, eq=False)
class Dialect:
    """One warehouse's SQL. The defaults are standard SQL's, so a warehouse states only where it departs from them."""

    #: The name of the dialect in sqlglot.
    name: str

    # Names.
    quote_character: str = '"'
    #: The case in which an unquoted name is stored: `str.lower`, `str.upper`, or `str` to keep it as typed.
    fold: Callable[[str], str] = str
    #: Whether `Orders` and `orders` are two schemas or relations, once stored.
    case_sensitive_relations: bool = False
    #: Whether `Id` and `id` are two columns or aliases, once stored.
    case_sensitive_columns: bool = False
    max_identifier_length: int | None = None

    # Text. The patterns are regular expressions, in which a dot also matches a line break.
    line_comment: str = r"--[^\n\r]*"
    nested_comments: bool = True
    #: The patterns of strings and quoted names. The first that matches wins.
    quoted_text: tuple[str, ...] = (SINGLE_QUOTES, DOUBLE_QUOTES)
    #: Matches, in `code_only`'s spelling, the start of a procedural block. The rest of the script is one statement.
    block_start: str | None = None
    #: Writes text as a string constant.
    literal: Callable[[str], str] = sqltext.literal

    #: What tells a read from a write.
    effects: EffectRules = field(default_factory=EffectRules)

    # How a query's names are looked up. The defaults are the lenient ones, so that a check raises no false alarm.
    #: In lower case, the columns that a table has without listing them, and the qualifiers that no FROM introduces.
    implicit_names: frozenset[str] = frozenset()
    #: Whether the select list and WHERE can use the select list's aliases.
    lateral_aliases: bool = True
    #: Whether `sum(a)` without an alias is named by its text, which only a quoted name can match.
    names_by_text: bool = False
    #: Whether `unnest(x)` in a select list may give several columns.
    unnests_structs: bool = True
    #: The columns that `flatten` gives, where the warehouse has that table function.
    flatten_columns: tuple[str, ...] = ()
    #: Whether a select list may end in a comma.
    trailing_commas: bool = True
    #: Whether a model may give two columns of one name, of which the warehouse then renames one.
    renames_repeated_columns: bool = False
    #: "module:Class" of a `Describer`, if an engine can bind this SQL at no cost. Only the editor imports it.
    describer_class: str | None = None

    #: The column type for each kind of value that agate tells apart.
    value_types: Mapping[str, str] = field(default_factory=VALUE_TYPES.copy)
    #: Turns a value of any type, put for `{}`, into text.
    as_text: str = "cast({} as varchar)"

    def quote(self, name: object) -> str:
        mark = self.quote_character
        return f"{mark}{str(name).replace(mark, mark * 2)}{mark}"

    def stored(self, name: str, quoted: bool) -> str:
        """Return the name that the warehouse keeps for one that was written with or without quotes."""
        return name if quoted else self.fold(name)

    def relation_key(self, name: str) -> str:
        """Return a key that is equal for two stored names of the same schema or relation."""
        return name if self.case_sensitive_relations else name.lower()

    def column_key(self, name: str) -> str:
        """Return a key that is equal for two stored names of the same column."""
        return name if self.case_sensitive_columns else name.lower()

    def code_only(self, sql: str) -> str:
        """Return `sql` in ASCII lower case and at its own length, with comments blanked and quoted text turned into
        `?`.
        """
        pieces, position, search = [], 0, self._opaque.search
        while match := search(sql, position):
            start = match.start()
            end = self._comment_end(sql, start) if match[0] == "/*" else match.end()
            # A comment that is never closed counts as text, so that the database gets to report it.
            filler = " " if sql[start] in "-/#" and end is not None else "?"
            pieces += [sql[position:start], filler * ((end or len(sql)) - start)]
            position = end or len(sql)
        pieces.append(sql[position:])
        return "".join(pieces).encode("ascii", "replace").lower().decode()

    def split(self, script: str) -> list[Statement]:
        """Return the statements of `script`, without their semicolons. Empty ones are left out."""
        if ";" not in script and script.lstrip()[:1].isalpha():
            return [Statement(script, script, 0, True)]
        spans = list(self._spans(self.code_only(script)))
        return [Statement(script[start:end], script, start, end == spans[-1][1]) for start, end in spans]

    def as_subquery(self, sql: str) -> str:
        """Return a query without its final semicolon, so that it can stand in brackets on lines of its own."""
        statements = self.split(sql)
        return statements[0].text if len(statements) == 1 else sql

    def first_word(self, sql: str) -> str:
        """Return the keyword that `sql` starts with, in lower case, after any comments and opening brackets."""
        position = 0
        while (word := _FIRST_WORD.match(sql, position)) and not word[1]:
            comment = self._opaque.match(sql, word.end())
            if not comment or comment[0][0] not in "-/#":
                return ""
            position = (self._comment_end(sql, word.end()) or len(sql)) if comment[0] == "/*" else comment.end()
        return word[1].lower() if word else ""

    def effect(self, statement: str, temporaries: Temporaries | None = None) -> Effect:
        """Return what one statement can change. `temporaries` are the session's own, and are brought up to date."""
        code = self.code_only(statement)
        if self.block_start and re.match(self.block_start, code.lstrip(), re.DOTALL):
            return Effect.WRITE
        # Quotes around a function's name must not hide it.
        if (bare := _QUOTED_CALL.sub(r" \1 ", statement)) != statement and self.effects.has_side_effects(
            self.code_only(bare)
        ):
            return Effect.WRITE

        def name(start: int, end: int) -> tuple[str, ...]:
            parts = (statement[part.start() : part.end()] for part in _PART.finditer(code, start, end))
            mark = self.quote_character
            return tuple(self.relation_key(self.stored(part.strip(mark), mark in part)) for part in parts)

        return self.effects.of(code, name, {} if temporaries is None else temporaries)

    def mentions_write(self, sql: str) -> bool:
        """Return whether a query holds a write, as a CTE or as `select into`."""
        return may_hold_write(sql.lower()) and self.effects.holds_write(self.code_only(sql))

    def is_plain_query(self, sql: str) -> bool:
        """Return True only for a lone query with no sign of a write."""
        lone = ";" not in sql or len(self.split(sql)) == 1
        return lone and self.first_word(sql) in _QUERY_WORDS and not self.mentions_write(sql)

    @cached_property
    def _opaque(self) -> re.Pattern[str]:
        return re.compile("|".join((self.line_comment, r"/\*", *self.quoted_text)), re.DOTALL)

    def _comment_end(self, sql: str, start: int) -> int | None:
        if not self.nested_comments:
            end = sql.find("*/", start + 2)
            return None if end < 0 else end + 2
        depth = 0
        for edge in _COMMENT_EDGE.finditer(sql, start):
            depth += 1 if edge[0] == "/*" else -1
            if not depth:
                return edge.end()
        return None

    def _spans(self, code: str) -> Iterator[tuple[int, int]]:
        start = 0
        for end in (*_separators(code), len(code)):
            if text := code[start:end].lstrip():
                if self.block_start and re.match(self.block_start, text, re.DOTALL):
                    yield start, len(code)
                    return
                yield start, end
            start = end + 1


def _separators(code: str) -> Iterator[int]:
    """Yield the semicolons that end statements. Those in a rule's brackets or a `begin atomic` body do not."""
    brackets = blocks = 0
    for match in _STRUCTURE.finditer(code) if ";" in code else ():
        token = match[0]
        if token in "()":
            brackets = max(0, brackets + (1 if token == "(" else -1))
        elif token == ";":
            if not brackets and not blocks:
                yield match.start()
        elif token.startswith("begin") or blocks:
            blocks += -1 if token == "end" else 1
