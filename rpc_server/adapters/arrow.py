"""A result's rows as an Arrow table, for callers that want a data frame. Only these callers need pyarrow."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from itertools import chain, islice
from typing import Any

import pyarrow
from msgspec import Raw

from rpc_server.adapters.encoding import join_rows
from rpc_server.adapters.results import MAX_RESULT_BYTES, Batch, RowStream, too_many_bytes

#: Making a table costs about as much as a hundred of its rows, and some drivers give no more than that at a time.
_BATCH_ROWS = 1000
_TYPES = {type(None): "null", bool: "bool", int: "int64", float: "float64", str: "string", bytes: "binary"}
_USUAL_DIGITS = 18
_NOT_ARROW = (pyarrow.ArrowException, OverflowError, TypeError)


def gather(stream: RowStream, limit: int | None, encode: Callable[[Batch], bytes]) -> pyarrow.Table | Raw:
    """Return the rows as an Arrow table, or as JSON if they have a value that Arrow would not hold as it is."""
    batches, size = stream.up_to(limit), 0
    pieces: list[pyarrow.Table] = []
    for batch in batches:
        if not isinstance(piece := batch, pyarrow.Table):
            if stream.is_encoded:
                return join_rows(map(encode, chain([batch], batches)))
            batch = [*batch, *chain.from_iterable(islice(batches, _BATCH_ROWS // len(batch)))]
            try:
                piece = pyarrow.table({str(at): _array(values) for at, values in enumerate(zip(*batch, strict=True))})
            except _NOT_ARROW:
                return join_rows(map(encode, chain(_to_values(pieces), [batch], batches)))
        pieces.append(piece)
        if (size := size + pieces[-1].nbytes) > MAX_RESULT_BYTES:
            raise too_many_bytes()
    try:
        return pyarrow.concat_tables(pieces, promote_options="permissive") if pieces else join_rows(())
    except _NOT_ARROW:
        return join_rows(map(encode, _to_values(pieces)))


def _array(values: Sequence[Any]) -> pyarrow.Array:
    """Return values of one plain type as an array. Arrow takes eight times as long to infer a decimal's type."""
    kinds = set(map(type, values)) - {type(None)} or {type(None)}
    if len(kinds) > 1 or (kind := kinds.pop()) not in (*_TYPES, Decimal, date, datetime):
        raise TypeError
    if kind is Decimal:
        first = pyarrow.scalar(next(value for value in values if value is not None))
        with suppress(pyarrow.ArrowInvalid):  # Another value has more digits.
            return pyarrow.array(values, pyarrow.decimal128(_USUAL_DIGITS, first.type.scale))
    return pyarrow.array(values, _TYPES.get(kind))


def _to_values(pieces: Sequence[pyarrow.Table]) -> Iterator[Batch]:
    return (list(zip(*piece.to_pydict().values(), strict=True)) for piece in pieces)
