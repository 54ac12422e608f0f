"""The little that sessions need to know about SQL text before the database has seen it.

Quotes and comments are read as PostgreSQL and DuckDB read them.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from rpc_server.errors import DatabaseError

_LEADING = re.compile(r"(?:[\s(]+|--[^\n\r]*|/\*.*?\*/)*+([A-Za-z]*)", re.DOTALL)
_QUERY_WORDS = frozenset({"select", "with", "values", "table", "from"})
_WRITE_HINTS = ("into", "delete", "update")
_WRITE = re.compile(r"\binto\b|\bdelete\s+from\b|[()]\s*update\s")
_OPAQUE = re.compile(
    r"""
      --[^\n\r]* | /\*
    | '(?<=[eE]')(?<![\w$]..)(?:[^'\\]+|\\.|'')*+'?
    | '[^']*'? | "[^"]*"?
    | \$(?<![\w$]\$)((?:[^\W\d]\w*)?)\$.*?(?:\$\1\$|\Z)
    """,
    re.DOTALL | re.VERBOSE,
)
_COMMENT_EDGE = re.compile(r"/\*|\*/")
_STRUCTURE = re.compile(r"[;()]|\b(?:begin\s+atomic|case|end)\b")
_EXCERPT_RADIUS = 60


class Statement(NamedTuple):
    """One statement of a script."""

    text: str
    script: str
    offset: int

    @property
    def is_last(self) -> bool:
        return not split_statements(self.script[self.offset + len(self.text) :])

    def error(self, message: str, offset: int | None = None, **data: object) -> DatabaseError:
        """An error at a character of this statement, shown and placed in terms of the whole script."""
        error = DatabaseError(message)
        error.data.update(data)
        if offset is not None:
            position = error.data["position"] = place(self.script, self.offset + min(offset, len(self.text)))
            start = max(0, position["column"] - 1 - _EXCERPT_RADIUS)
            label = f"LINE {position['line']}: {'...' if start else ''}"
            shown = self.script.split("\n")[position["line"] - 1][start : position["column"] + _EXCERPT_RADIUS]
            error.message += f"\n{label}{shown.expandtabs(1)}\n{' ' * (len(label) + position['column'] - 1 - start)}^"
        return error


def literal(value: object) -> str:
    """The text of `value` as a standard string constant."""
    return "'" + str(value).replace("'", "''") + "'"


def split_statements(script: str) -> list[Statement]:
    """The statements of `script`, without their semicolons. Empty ones are left out."""
    if ";" not in script and script.lstrip()[:1].isalpha():
        return [Statement(script, script, 0)]
    code = code_only(script)
    statements, start = [], 0
    for end in (*_separators(code), len(code)):
        if code[start:end].strip():
            statements.append(Statement(script[start:end], script, start))
        start = end + 1
    return statements


def code_only(sql: str) -> str:
    """`sql` in ASCII lower case and at its own length, with comments blanked and quoted text turned into `?`."""
    pieces, position = [], 0
    while match := _OPAQUE.search(sql, position):
        end = _comment_end(sql, match.start()) if match[0] == "/*" else match.end()
        # A comment that is never closed counts as text, so that the database gets to report it.
        filler = " " if match[0][0] in "-/" and end is not None else "?"
        pieces += [sql[position : match.start()], filler * ((end or len(sql)) - match.start())]
        position = end or len(sql)
    pieces.append(sql[position:])
    return "".join(pieces).encode("ascii", "replace").lower().decode()


def first_word(sql: str) -> str:
    """The keyword that `sql` starts with, in lower case."""
    match = _LEADING.match(sql)
    if match and "/*" in match[0]:  # Comments can nest.
        match = _LEADING.match(code_only(sql))
    return match[1].lower() if match else ""


def mentions_write(sql: str) -> bool:
    """Whether a query holds a write, as a CTE or as `select into`."""
    text = sql.lower()
    return any(hint in text for hint in _WRITE_HINTS) and _WRITE.search(code_only(sql)) is not None


def is_plain_query(sql: str) -> bool:
    """True only for a lone query with no sign of a write."""
    lone = ";" not in sql or len(split_statements(sql)) == 1
    return lone and first_word(sql) in _QUERY_WORDS and not mentions_write(sql)


def place(sql: str, offset: int) -> dict[str, int]:
    """The line and column, from 1, of a character of `sql`."""
    offset = max(0, min(offset, len(sql)))
    return {"line": sql.count("\n", 0, offset) + 1, "column": offset - sql.rfind("\n", 0, offset)}


def _separators(code: str) -> Iterator[int]:
    """The semicolons that end statements. Those in a rule's brackets or a `begin atomic` body do not."""
    brackets = blocks = 0
    for match in _STRUCTURE.finditer(code):
        token = match[0]
        if token in "()":
            brackets = max(0, brackets + (1 if token == "(" else -1))
        elif token == ";":
            if not brackets and not blocks:
                yield match.start()
        elif token.startswith("begin") or blocks:
            blocks += -1 if token == "end" else 1


def _comment_end(sql: str, start: int) -> int | None:
    depth = 0
    for edge in _COMMENT_EDGE.finditer(sql, start):
        depth += 1 if edge[0] == "/*" else -1
        if not depth:
            return edge.end()
    return None
