"""Runs one statement on a DuckDB connection, and reads its rows or its error."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager, nullcontext
from functools import partial
from operator import itemgetter
from typing import TYPE_CHECKING

from rpc_server.adapters.duckdb.arrow_rows import arrow_batches, arrow_columns
from rpc_server.adapters.duckdb.dialect import DUCKDB
from rpc_server.adapters.duckdb.flat_rows import finish_flat, flat_expression
from rpc_server.adapters.duckdb.json_rows import METER, finish, metered, row_expression
from rpc_server.adapters.encoding import encoded_size
from rpc_server.adapters.results import MAX_RESULT_ROWS, Batch, RowStream
from rpc_server.adapters.sqltext import Comment, Statement
from rpc_server.errors import DatabaseError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Connection

_BATCH_ROWS = 2048
#: Metering the width of rows costs 0.5 ms, which a result this short does not need.
_FEW_ROWS = 201
_OWN_LIMIT = re.compile(r"\blimit\s+(\d{1,9})\Z", re.IGNORECASE)
_BATCH_BYTES = 2**20
_FIRST_ROWS = 16
_WITH_ROWS = frozenset({"SELECT", "EXPLAIN", "PRAGMA", "CALL", "EXECUTE"})
_WITHOUT_ROWS = frozenset({"create", "drop", "alter", "checkpoint", "force"})
_CHANGING_ROWS = frozenset({"INSERT", "UPDATE", "DELETE", "MERGE_INTO", "COPY"})
_EXCERPT = re.compile(r"\n\nLINE \d+: (?:\.\.\.)?(?P<text>.*?)(?:\.\.\.)?\n(?P<caret> *)\^+\s*\Z")


class JsonRows(RowStream):
    """A stream of rows that DuckDB has encoded.

    Each row is one string: its JSON, but for what `finish` does to a batch.
    """

    is_encoded: bool = True
    finish: Callable[[str], bytes] = finish


@contextmanager
def execute(
    connection: Connection, sql: str, comment: Comment, limit: int | None, for_json: bool, arrow: bool, writes: bool
) -> Iterator[RowStream]:
    """Run a statement and yield its rows.

    With `for_json`, a statement that has rows gives `JsonRows`, or with `arrow` too, Arrow where it can.
    """
    import duckdb

    kind = _kind(connection, sql, for_json)
    is_query = kind == "SELECT" and not DUCKDB.mentions_write(sql)
    commented = comment.around(sql)
    try:
        if kind not in _WITH_ROWS:
            counts = connection.execute(commented).fetchall()
            stream = RowStream(rows_affected=counts[0][0] if counts and kind in _CHANGING_ROWS else None)
            if counts and not for_json and connection.description[0][0] == "Count":  # As templates get it from dbt.
                stream.column_names, stream.column_types, stream.batches = ["Count"], ["BIGINT"], [counts]
        elif for_json:
            stream = _json_rows(connection, commented, limit, is_query, arrow, writes)
        else:
            stream = _python_rows(connection, commented)
    except duckdb.ParserException:
        connection.extract_statements(sql)  # This raises it again, at a place that does not count the comment.
        raise
    with closing(stream.batches) if arrow and isinstance(stream.batches, Generator) else nullcontext():
        yield stream
    if not is_query and not for_json:  # DuckDB runs a statement only as far as its rows are read.
        deque(stream.batches, maxlen=0)


def _kind(connection: Connection, sql: str, for_json: bool) -> str:
    """Return DuckDB's type for the statement, or "CALL" for any other that has rows of its own to return."""
    word = DUCKDB.first_word(sql)
    # Parsing holds the GIL, so the usual statements are spared it.
    if word in _WITHOUT_ROWS:
        return word.upper()
    if (word == "select" or DUCKDB.is_plain_query(sql)) and not (for_json and "pivot" in sql.lower()):
        return "SELECT"
    try:
        kind = connection.extract_statements(sql)[-1].type.name
    except (ValueError, IndexError):  # The Python client has no name for the newest kinds of statement.
        return "OTHER"
    # A pivot takes several statements inside DuckDB.
    is_pivot = kind == "MULTI" and word in ("pivot", "pivot_wider", "select", "with", "from")
    returns = (
        kind in _CHANGING_ROWS and "returning" in sql.lower() and re.search(r"\breturning\b", DUCKDB.code_only(sql))
    )
    return "CALL" if is_pivot or returns else kind


def _python_rows(connection: Connection, sql: str) -> RowStream:
    description = connection.execute(sql).description or []
    names, types = [column[0] for column in description], [str(column[1]) for column in description]
    return RowStream(names, types, _batches(connection, _python_width))


def _json_rows(
    connection: Connection, sql: str, limit: int | None, is_query: bool, arrow: bool, writes: bool
) -> RowStream:
    """Run a statement and return its rows as JSON.

    `sql()` only binds a query. Any other statement it runs to the end, keeping the result in DuckDB.
    """
    import duckdb

    try:
        relation = connection.sql(sql)
        if relation is None:
            return RowStream()
        types = relation.types
    except (duckdb.BinderException, duckdb.CatalogException) as error:
        raise (_with_position(connection, sql, error) if is_query else error) from None
    stream = JsonRows(relation.columns, list(map(str, types)))
    count = min(MAX_RESULT_ROWS, MAX_RESULT_ROWS if limit is None else limit) + 1
    # Only the caller's limit goes into the query: one as large as our cap would make DuckDB gather rows first.
    source = f"(\n{sql}\n)" if limit is None else f"(from (\n{sql}\n) limit {count})"
    if arrow and is_query and (columns := arrow_columns(types)):
        stream.batches = arrow_batches(connection, f"select {columns} from {source}")
        return stream
    if row := flat_expression(types):
        stream.finish = partial(finish_flat, types)
    else:
        row = row_expression(types)
    # Before DuckDB 2, a read-only transaction cannot move even a temporary sequence on.
    can_meter = writes or not duckdb.__version__.startswith("1.")
    if can_meter and count > _FEW_ROWS and not _ends_in_small_limit(sql) and METER in (row := metered(row, types)):
        connection.execute(f"create or replace temporary sequence {METER}")
    if is_query:
        connection.execute(f"select {row} from {source}")
        stream.batches = _batches(connection, _json_width)
    else:
        stream.rows_affected = len(relation) if DUCKDB.first_word(sql) != "with" else None
        pages = _pages(min(count, len(relation)))
        stream.batches = (relation.limit(size, offset).project(row).fetchall() for offset, size in pages)
    return stream


def _ends_in_small_limit(sql: str) -> bool:
    match = _OWN_LIMIT.search(sql.rstrip().rpartition("\n")[2])
    return match is not None and int(match[1]) <= _FEW_ROWS and "--" not in match.string


def _with_position(connection: Connection, sql: str, error: Exception) -> Exception:
    """Return the error with its position. Errors from `sql()` have none, so the query is bound again."""
    import duckdb

    try:
        connection.rollback()  # The failure has doomed the transaction.
        connection.execute(f"describe (\n{sql}\n)")
    except duckdb.Error as again:
        if str(again).partition("\n")[0] == str(error).partition("\n")[0]:
            return again
    return error


def _batches(connection: Connection, row_width: Callable[[Batch], int]) -> Iterator[Batch]:
    """Yield the rows.

    Batches are sized by the rows so far, so that very wide ones meet the cap before they fill the memory.
    """
    size = _FIRST_ROWS
    while batch := connection.fetchmany(size):
        yield batch
        size = min(_BATCH_ROWS, 1 + _BATCH_BYTES // row_width(batch))


def _json_width(batch: Batch) -> int:
    return sum(map(len, map(itemgetter(0), batch))) // len(batch)


def _python_width(batch: Batch) -> int:
    sample = batch[-_FIRST_ROWS:]
    return encoded_size(sample) // len(sample)


def _pages(count: int, size: int = 10_000) -> Iterator[tuple[int, int]]:
    return ((offset, min(size, count - offset)) for offset in range(0, count, size))


def database_error(message: str, statement: Statement | None, comment_lines: int = 0) -> DatabaseError:
    """Return DuckDB's message as an error that is placed in the statement.

    Its excerpt counts lines in what was sent, which we may have wrapped, so the excerpt is looked up instead.
    """
    match = _EXCERPT.search(message)
    if match is None or statement is None:
        return DatabaseError(message)
    number = int(match[0].split()[1].rstrip(":")) - comment_lines
    earlier_lines = statement.text.split("\n")[: max(0, number - 2)]
    start = statement.text.find(match["text"], sum(len(line) + 1 for line in earlier_lines))
    indent = len(match["caret"]) - (match.start("text") - match.start() - 2)
    return statement.error(message[: match.start()], None if start < 0 else start + indent)
