"""Database values as JSON: exact numbers, ISO 8601 times, base64 bytes, and strings for what JSON has no number for."""

from __future__ import annotations

import math
from collections.abc import Iterable
from datetime import timedelta
from decimal import Decimal
from operator import itemgetter
from typing import Any

import msgspec

from rpc_server.adapters.results import MAX_RESULT_BYTES, Batch, too_many_bytes

#: How an adapter writes the null of a JSON value. It reads as any null does, but `json_nulls` can tell it from NULL.
JSON_NULL = "null\t"

_read_cells = msgspec.json.Decoder(list[list[msgspec.Raw]]).decode
_encode = msgspec.json.Encoder(decimal_format="number", enc_hook=str).encode


def encode_rows(rows: Batch, *, numbers: Iterable[int] = (), nested: Iterable[int] = ()) -> bytes:
    """Return rows as JSON arrays, joined by commas.

    msgspec is right about every value but those that `plain` mends, and `plain` costs a Python call a cell. So it
    runs on the `nested` columns, and on those `numbers` columns (float or decimal) that do hold a NaN or an infinity.
    """
    mend = [*nested, *(index for index in numbers if not _all_finite(rows, index))]
    if mend:
        columns: list[Iterable[Any]] = list(zip(*rows, strict=True))
        for index in mend:
            columns[index] = map(plain, columns[index])
        rows = list(zip(*columns, strict=True))
    return _encode(rows)[1:-1]


def plain(value: Any) -> Any:
    """Return `value`, with everything in it that JSON cannot say replaced by text."""
    if isinstance(value, float):
        return value if math.isfinite(value) else str(Decimal(value))
    if isinstance(value, Decimal):
        return value if value.is_finite() else str(value)
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, dict):
        return {_key(key): plain(item) for key, item in value.items()}
    if isinstance(value, timedelta):
        return msgspec.to_builtins(value)
    return value


def join_rows(chunks: Iterable[bytes]) -> msgspec.Raw:
    """Return one JSON array from chunks of encoded rows. It stops reading at the cap, so memory is bounded by it."""
    text = bytearray(b"[")
    for chunk in chunks:
        if len(text) + len(chunk) > MAX_RESULT_BYTES:
            raise too_many_bytes()
        if len(text) > 1:
            text += b","
        text += chunk
    text += b"]"
    return msgspec.Raw(text)


def json_nulls(rows: msgspec.Raw, column_types: Iterable[str]) -> list[tuple[int, int]]:
    """Return the row and column of each cell that was written as `JSON_NULL`."""
    columns = [index for index, name in enumerate(column_types) if name.lower() in ("json", "jsonb", "variant")]
    if not columns or JSON_NULL.encode() not in (text := bytes(rows)):
        return []
    # Decoding drops the tab. So the marked cells are those that are no longer null once the mark is replaced.
    null, replaced = msgspec.Raw(b"null"), _read_cells(text.replace(JSON_NULL.encode(), b"0"))
    return [
        (number, column)
        for number, row in enumerate(_read_cells(text))
        for column in columns
        if row[column] == null and replaced[number][column] != null
    ]


def gather_rows(batches: Iterable[Batch]) -> list[Any]:
    """Return the rows in one list, under the same cap as `join_rows`."""
    rows: list[Any] = []
    size = 0
    for batch in batches:
        if (size := size + encoded_size(batch)) > MAX_RESULT_BYTES:
            raise too_many_bytes()
        rows += batch
    return rows


def encoded_size(rows: Batch) -> int:
    """Return about how many bytes the rows take as JSON."""
    try:
        return len(_encode(rows))
    except (TypeError, ValueError):  # A map whose keys JSON cannot have, or a decimal that is not finite.
        return len(repr(rows))


def _all_finite(rows: Batch, index: int) -> bool:
    try:
        return math.isfinite(sum(filter(None, map(itemgetter(index), rows))))
    except ArithmeticError:  # Decimal refuses to add infinities of both signs.
        return False


def _key(key: Any) -> str:
    text = _encode(plain(key))
    return msgspec.json.decode(text) if text.startswith(b'"') else text.decode()
