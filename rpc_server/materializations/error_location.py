"""Traces a database error from the statement that was sent back to a line of the model."""

from __future__ import annotations

import re
from bisect import bisect_right

from rpc_server.adapters.sqltext import place
from rpc_server.compiler import Compiled, Compiler
from rpc_server.errors import DatabaseError

# How many lines of SQL an excerpt shows on each side of the fault, and how many characters of each line.
CONTEXT_LINES = 2
LINE_WIDTH = 160

# The database's own excerpt, whose number counts the lines of the statement that was sent.
_SENT_LINE = re.compile(r"\nLINE \d+: .*\n *\^")


def locate_error(error: DatabaseError, compiled: Compiled, compiler: Compiler) -> tuple[DatabaseError, str] | None:
    """Return the error as placed in the model's file, and the SQL around it. None if it lies elsewhere."""
    if error.found_in is None:
        return None
    script, offset = error.found_in
    if (at := _offset_in(compiled.sql, script, offset)) is None:
        return None
    source, at = _origin(compiled, at, compiler)
    sql = source.own_sql or source.sql
    line, column = _place_in_file(source, at)
    message = _SENT_LINE.sub("", error.message)
    placed = DatabaseError(message, file=source.node.original_file_path, line=line, column=column)
    return placed, _excerpt(source, sql, at)


def _offset_in(part: str, whole: str, offset: int) -> int | None:
    """Return where in `part` the `offset` of `whole` falls. An error just past its end, at a bracket, counts."""
    core = part.strip().rstrip(";").rstrip()
    start = whole.rfind(core, 0, offset + len(core)) if core else -1
    if start < 0 or whole[start + len(core) : offset].strip():
        return None
    return part.index(core) + min(offset - start, len(core))


def _origin(compiled: Compiled, offset: int, compiler: Compiler) -> tuple[Compiled, int]:
    """Return the model, perhaps an ephemeral one, that wrote this place of the SQL, and the offset in its own SQL."""
    if not compiled.ctes or compiled.own_sql.startswith(compiled.sql[:offset]):
        return compiled, offset
    for unique_id, text in compiled.ctes:
        inner = compiler.ephemerals[unique_id]
        at = _offset_in(text, compiled.sql, offset)
        if at is not None and (own := _offset_in(inner.own_sql, text, at)) is not None:
            return inner, own
    return compiled, max(0, offset - len(compiled.sql) + len(compiled.own_sql))


def _place_in_file(compiled: Compiled, offset: int) -> tuple[int | None, int | None]:
    """Return the line and column that gave this place of the SQL. For a macro's output, that is the call."""
    if not compiled.spans:
        return None, None
    span = compiled.spans[max(0, bisect_right(compiled.spans, offset, key=lambda each: each.output_start) - 1)]
    node = compiled.node
    found = place(node.raw_code, span.source_offset + (offset - span.output_start if span.verbatim else 0))
    return found["line"] + node.line - 1, found["column"]


def _excerpt(compiled: Compiled, sql: str, offset: int) -> str:
    """Return the compiled lines around `offset`, each with the number of the file's line that gave it."""
    lines = [match for match in re.finditer(r"[^\n]+", sql) if match[0].strip()]
    index = max(0, bisect_right(lines, offset, key=re.Match.start) - 1)
    column = max(0, offset - lines[index].start())
    skipped = max(0, column - LINE_WIDTH // 2) if column >= LINE_WIDTH else 0
    shown = []
    for match in lines[max(0, index - CONTEXT_LINES) : index + CONTEXT_LINES + 1]:
        is_at_fault = match is lines[index]
        number, _ = _place_in_file(compiled, offset if is_at_fault else match.end() - len(match[0].lstrip()))
        shown.append(f"{number or '':>5} | {match[0][skipped : skipped + LINE_WIDTH].rstrip().expandtabs(1)}")
        if is_at_fault:
            shown.append(f"{'':>5} | {' ' * (column - skipped)}^")
    return "\n".join(shown)
