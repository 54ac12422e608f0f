"""Values on the wire: SQL as base64 going out, and numbers with every digit coming back."""

from __future__ import annotations

import base64
from decimal import Decimal
from typing import Any

import msgspec

from rpc_server.errors import InvalidParams

_BASE64_PARAMS = ("sql", "macros")
_FLOAT_TYPES = frozenset({"double", "double precision", "float", "float4", "float8", "real"})

encode = msgspec.json.Encoder(decimal_format="number").encode
_decode_exactly = msgspec.json.Decoder(float_hook=Decimal).decode


def encode_sql(params: dict[str, Any]) -> dict[str, Any]:
    """The params with their text as base64. What is not text is left for validation to refuse."""
    texts = {name: text for name in _BASE64_PARAMS if isinstance(text := params.get(name), str)}
    return params | {name: base64.b64encode(text.encode()).decode() for name, text in texts.items()}


def plain_params(params: dict[str, Any]) -> dict[str, Any]:
    """Return the params as they go on the wire: SQL as base64, and tuples, dates and the like as JSON has them."""
    try:
        return msgspec.json.decode(encode(encode_sql(params)))
    except (TypeError, UnicodeError) as error:
        raise InvalidParams(f"The params cannot be written as JSON: {error}.") from None


def decode(body: bytes) -> Any:
    """In a table's rows, fractions are `Decimal`, unless the column holds floats. Elsewhere they are `float`."""
    if b'"column_names"' not in body:
        return msgspec.json.decode(body)
    return _restore_floats(_decode_exactly(body))


def holds_floats(column_type: str) -> bool:
    return column_type.lower() in _FLOAT_TYPES


def _restore_floats(value: Any) -> Any:
    if isinstance(value, Decimal):
        return float(value)
    if isinstance(value, list):
        return [_restore_floats(item) for item in value]
    if not isinstance(value, dict):
        return value
    if isinstance(value.get("column_types"), list) and isinstance(value.get("rows"), list):
        return _with_float_columns(value)
    return {key: _restore_floats(item) for key, item in value.items()}


def _with_float_columns(table: dict[str, Any]) -> dict[str, Any]:
    for index, column_type in enumerate(table["column_types"]):
        if holds_floats(column_type):
            for row in table["rows"]:
                if (value := row[index]) is not None and not isinstance(value, str):
                    row[index] = float(value)
    return table
