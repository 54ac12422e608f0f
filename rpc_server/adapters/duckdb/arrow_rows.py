"""A DuckDB query's rows as Arrow, with no Python value in between."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Connection

#: One of DuckDB's own vectors, so that wide rows meet the cap on bytes before they fill the memory.
_BATCH_ROWS = 2048
_AS_THEY_ARE = frozenset(
    {"boolean", "float", "double", "decimal", "blob", "date", "timestamp", "timestamp with time zone"}
    | {sign + size for sign in ("", "u") for size in ("tinyint", "smallint", "integer", "bigint")}
)
#: Arrow has no type for these, or no value for some of theirs.
_AS_TEXT = frozenset({"VARCHAR", "UUID", "HUGEINT", "TIME"})


def arrow_columns(types: Sequence[Any]) -> str | None:
    """Return the select list that gives these columns for Arrow, or None if one of them needs JSON."""
    columns = []
    for place, type_ in enumerate(types, 1):
        if str(type_) in _AS_TEXT or type_.id == "enum":
            columns.append(f'#{place}::VARCHAR as "{place}"')
        elif type_.id in _AS_THEY_ARE:
            columns.append(f'#{place} as "{place}"')
        else:
            return None
    return ", ".join(columns)


def arrow_batches(connection: Connection, query: str) -> Generator[Any]:
    """Yield the rows as Arrow tables. The connection runs nothing else until this is closed."""
    import duckdb
    import pyarrow

    try:
        with connection.sql(query).to_arrow_reader(_BATCH_ROWS) as reader:
            for batch in reader:
                yield pyarrow.Table.from_batches([batch])
    except (OSError, pyarrow.ArrowException) as error:  # How pyarrow passes on an error of the query.
        raise duckdb.Error(str(error)) from None
