"""What queries return, and the caps on how much."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from msgspec import Raw, Struct

from rpc_server.adapters.column import Column
from rpc_server.adapters.relation import Relation
from rpc_server.errors import LimitExceeded

#: The most rows in one result that is held in memory.
MAX_RESULT_ROWS = 1_000_000
#: The most bytes of JSON in the rows of one answer, or of one query that a template makes.
MAX_RESULT_BYTES = 128 * 2**20

Batch = Sequence[Sequence[Any]]


class RowStream(Struct):
    """A statement's rows, a batch at a time. `rows_affected` and `message` are final once the batches are read."""

    column_names: list[str] = []
    column_types: list[str] = []
    batches: Iterable[Batch] = ()
    rows_affected: int | None = None
    message: str = "OK"
    truncated: bool = False
    #: Whether the engine has made each row's JSON already, so that the batches hold no values.
    is_encoded: bool = False

    def up_to(self, limit: int | None) -> Iterator[Batch]:
        """Yield the batches, cut at `limit` rows. It takes a row past the limit to set `truncated`."""
        count = 0
        for batch in self.batches:
            if limit is not None and count + len(batch) > limit:
                batch, self.truncated = batch[: limit - count], True
            count += len(batch)
            if count > MAX_RESULT_ROWS:
                raise _too_large(f"{MAX_RESULT_ROWS:,} rows")
            if batch:
                yield batch
            if self.truncated:
                return


class QueryResult(Struct):
    """Rows as Python values."""

    column_names: list[str]
    column_types: list[str]
    rows: list[Any]
    truncated: bool = False
    rows_affected: int | None = None
    message: str = "OK"
    #: The statement, if it was left out because it writes. The other fields then say nothing.
    left_out: str | None = None

    def records(self) -> list[dict[str, Any]]:
        """Return each row as a dict, by its columns' names in lower case."""
        names = [name.lower() for name in self.column_names]
        return [dict(zip(names, row, strict=True)) for row in self.rows]


class JsonTable(Struct, omit_defaults=True):
    """The `table` of an answer. `rows` is JSON text already."""

    column_names: list[str]
    column_types: list[str]
    rows: Raw
    truncated: bool
    #: The row and column of each null in `rows` that is a JSON value, and not NULL.
    json_nulls: list[tuple[int, int]] = []
    #: The rows as a `pyarrow.Table`, in place of `rows`, if that was asked for and can hold them.
    arrow: Any = None


class CatalogTable(Struct):
    """A relation as the warehouse describes it. Each column's `dtype` is the whole type, sizes included."""

    relation: Relation
    #: The warehouse's word, such as "BASE TABLE".
    kind: str
    comment: str | None
    owner: str | None
    columns: list[Column]


def too_many_bytes() -> LimitExceeded:
    return _too_large(f"{MAX_RESULT_BYTES // 2**20} MiB")


def _too_large(cap: str) -> LimitExceeded:
    return LimitExceeded(f"The result has more than {cap}, the most that one query may return. Pass a smaller `limit`.")


def unique_names(names: Sequence[str]) -> list[str]:
    """Number repeated names as dbt does (a, a_2), passing over any name that another column has."""
    taken = set(names)
    if len(taken) == len(names):
        return list(names)
    counts: dict[str, int] = {}
    result = []
    for name in names:
        unique, count = name, counts.get(name, 0) + 1
        if count > 1:
            while (unique := f"{name}_{count}") in taken:
                count += 1
            taken.add(unique)
        counts[name] = count
        result.append(unique)
    return result
