"""Values on the wire: SQL as base64 going out, and numbers with every digit coming back."""

from __future__ import annotations

import base64
import io
import re
from decimal import Decimal
from typing import Any

import msgspec

from rpc_server.errors import InvalidParams

ARROW = "application/vnd.apache.arrow.stream"

_RESPONSE_KEY = b"jsonrpc"
_BASE64_PARAMS = ("sql", "macros")
_FLOAT_TYPES = frozenset({"double", "double precision", "float", "float4", "float8", "real"})
# A table with any column that is not of these types. Reading one without is twice as quick.
_PLAIN_TYPE = (
    rb"(?i:u?(?:tiny|small|big|huge)?int(?:eger)?|double(?: precision)?|varchar|text|boolean|date|time[a-z ]*)"
)
_MAY_HOLD_DECIMALS = re.compile(rb'"column_types": ?\[(?!(?:"%b"(?:, ?)?)*\])' % _PLAIN_TYPE)

encode = msgspec.json.Encoder(decimal_format="number").encode
_decode_exactly = msgspec.json.Decoder(float_hook=Decimal).decode


def encode_sql(params: dict[str, Any]) -> dict[str, Any]:
    """Return the params with their text as base64. What is not text is left for validation to refuse."""
    texts = {name: text for name in _BASE64_PARAMS if isinstance(text := params.get(name), str)}
    return params | {name: base64.b64encode(text.encode()).decode() for name, text in texts.items()}


def plain_params(params: dict[str, Any]) -> dict[str, Any]:
    """Return the params as they go on the wire: SQL as base64, and tuples, dates and the like as JSON has them."""
    try:
        return msgspec.json.decode(encode(encode_sql(params)))
    except (TypeError, UnicodeError) as error:
        raise InvalidParams(f"The params cannot be written as JSON: {error}.") from None


def decode(body: bytes) -> Any:
    """Return the JSON of an answer.

    In a table's rows, fractions are `Decimal`, unless the column holds floats. Elsewhere they are `float`.
    """
    if not _MAY_HOLD_DECIMALS.search(body):
        return msgspec.json.decode(body)
    return _restore_floats(_decode_exactly(body))


def write_arrow(table: Any, response: bytes) -> bytes:
    """Return the table in Arrow's streaming format, with the JSON-RPC response in its schema's metadata."""
    import pyarrow

    body = io.BytesIO()
    with pyarrow.ipc.new_stream(body, table.schema.with_metadata({_RESPONSE_KEY: response})) as writer:
        writer.write_table(table)
    return body.getvalue()


def read_arrow(body: bytes) -> tuple[Any, bytes]:
    """Return the table and the response that `write_arrow` was given."""
    import pyarrow

    table = pyarrow.ipc.open_stream(body).read_all()
    return table, table.schema.metadata[_RESPONSE_KEY]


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
        return _with_column_types(value)
    return {key: _restore_floats(item) for key, item in value.items()}


def _with_column_types(table: dict[str, Any]) -> dict[str, Any]:
    for index, column_type in enumerate(table["column_types"]):
        if holds_floats(column_type) or column_type == "numeric":  # Which may have both 5 and 2.5.
            number = Decimal if column_type == "numeric" else float
            for row in table["rows"]:
                if (value := row[index]) is not None and not isinstance(value, str):
                    row[index] = number(value)
    return table
