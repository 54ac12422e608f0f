"""The quick way to have DuckDB write rows as JSON, for results whose columns are all plain scalars.

Planning the expression of `json_rows` takes longer than running a small query. One `json_array` call costs next to
nothing, and the few values that it spells wrongly are mended afterwards, in the batches that hold one.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import msgspec

from rpc_server.adapters import iso8601
from rpc_server.adapters.duckdb.json_rows import BARE, finish, strict_json

_MOMENT = "replace({0}::varchar, ' ', 'T')"
_ZONED_MOMENT = (
    "case when isfinite({0}) then replace(make_timestamp(epoch_us({0}))::varchar, ' ', 'T') || 'Z' "
    "else {0}::varchar end"
)
_MOMENTS = {
    "date": "{0}",
    **dict.fromkeys(("timestamp", "timestamp_s", "timestamp_ms", "timestamp_ns"), _MOMENT),
    "timestamp with time zone": _ZONED_MOMENT,
}
_ARGUMENTS = {
    **dict.fromkeys(BARE - {"bignum"}, "{0}"),
    **dict.fromkeys(("enum", "uuid", "time"), "{0}::varchar"),
    **_MOMENTS,
    "double": "{0}",
    # By way of text, or 1.1 would come out as 1.100000023841858.
    "float": "{0}::varchar::double",
    "blob": "to_base64({0})",
}
#: `json_array` writes a decimal of up to this many digits through a double, and a wider one digit for digit.
_DIGITS_OF_A_DOUBLE = 15
_FAR_YEAR = re.compile(r'"\d{5,}-')
_read_rows = msgspec.json.Decoder(list[list[msgspec.Raw]]).decode


def flat_expression(types: Sequence[Any]) -> str | None:
    """Return SQL for the JSON array of a row, or None if one of these types needs `row_expression`."""
    arguments = []
    for number, dtype in enumerate(types, 1):
        if (argument := _argument(dtype)) is None:
            return None
        arguments.append(argument.format(f"#{number}"))
    return f"json_array({', '.join(arguments)})::varchar"


def finish_flat(types: Sequence[Any], text: str) -> bytes:
    """Return the JSON of the rows of `flat_expression`, as `finish` does for others."""
    kinds = [dtype.id for dtype in types]
    if ("double" in kinds or "float" in kinds) and ("NaN" in text or "Infinity" in text):
        text = strict_json(text)
    encoded = finish(text)
    moments = [index for index, kind in enumerate(kinds) if kind in _MOMENTS]
    if not moments or not ("infinity" in text or "(BC)" in text or _FAR_YEAR.search(text)):
        return encoded
    rows: list[list[Any]] = _read_rows(b"[%b]" % encoded)
    for row in rows:
        for index in moments:
            if (moment := msgspec.json.decode(row[index])) is not None:
                row[index] = iso8601.moment(moment.replace("T", " "))
    return msgspec.json.encode(rows)[1:-1]


def _argument(dtype: Any) -> str | None:
    if dtype.id != "decimal":
        return "{0}" if str(dtype) == "VARCHAR" else _ARGUMENTS.get(dtype.id)
    size = dict(dtype.children)
    if size["precision"] <= _DIGITS_OF_A_DOUBLE:
        return f"{{0}}::decimal(18, {size['scale']})"
    # With no digit before the point, DuckDB prints .5
    return None if size["precision"] == size["scale"] else "{0}"
