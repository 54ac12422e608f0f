"""Has DuckDB write each row as JSON text.

That is three times as quick as converting values to Python, and Python's types would lose months, nanoseconds and
infinite dates. DuckDB's own `to_json` rounds decimals and writes a bare NaN, so it is used for text alone. A value
that is awkward to spell in SQL is left between two control characters, which JSON text never holds, for `finish`.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from rpc_server.adapters import iso8601
from rpc_server.adapters.encoding import JSON_NULL
from rpc_server.adapters.results import MAX_RESULT_BYTES, too_many_bytes
from rpc_server.adapters.sqltext import literal

BARE = frozenset(
    {"boolean", "tinyint", "smallint", "integer", "bigint", "hugeint", "bignum"}
    | {"utinyint", "usmallint", "uinteger", "ubigint", "uhugeint"}
)
_MOMENTS = frozenset({"date", "timestamp", "timestamp_s", "timestamp_ms", "timestamp_ns"})
_ZONED = {
    "timestamp with time zone": "make_timestamp(epoch_us({}))",
    "timestamptz_ns": "make_timestamp_ns(epoch_ns({}))",
}
#: A sequence that must be new for each query that mentions it. It counts wide rows, in units of `_WIDE` bytes.
METER = "temp.main.rpc_server_meter"
_WIDE = 8192
_SIZES = {"varchar": "strlen", "blob": "octet_length"}
#: A longer sum would near DuckDB's limit on the depth of an expression.
_MAX_TERMS = 100
_MARKED = re.compile("\x01(.)([^\x02]*)\x02")
JSON_STRING = r'"(?:[^"\\]+|\\.)*+"'
_JSON_TOKEN = re.compile(JSON_STRING + r"|(-?(?:nan|inf(?:inity)?))|(,)(?=\s*[\]}])", re.IGNORECASE)


def row_expression(types: Sequence[Any]) -> str:
    """Return SQL for the JSON array of a row whose columns have these types."""
    return _array([_value(f"#{number}", dtype, 0) for number, dtype in enumerate(types, 1)])


def metered(row: str, types: Sequence[Any]) -> str:
    """Return `row`, made to give up once the wide rows alone have passed the cap on bytes.

    DuckDB works on 2,048 rows at once, so at 1 MB a row it would take 10 GB before the first row could be counted.
    A sequence is the one running total that all its threads share.
    """
    sizes = [f"coalesce({_SIZES[t.id]}(#{number}), 0)" for number, t in enumerate(types, 1) if t.id in _SIZES]
    if not sizes:
        return row
    size = f"list_sum([{', '.join(sizes)}])::bigint" if len(sizes) > _MAX_TERMS else f"({' + '.join(sizes)})"
    total = f"list_transform(range({size} // {_WIDE}), lambda unit: nextval('{METER}'))[-1]"
    is_over = f"case when {size} >= {_WIDE} then {total} > {MAX_RESULT_BYTES // _WIDE} end"
    return f"case when {is_over} then '\x01x\x02' else {row} end"


def finish(text: str) -> bytes:
    if "\x01" in text:
        text = _MARKED.sub(lambda match: _FINISHERS[match[1]](match[2]), text)
    return text.encode()


def _value(sql: str, dtype: Any, depth: int) -> str:
    """Return SQL for the JSON text of a value. It is never NULL."""
    if dtype.id in ("list", "array", "map", "struct", "tuple", "union"):
        return f"case when {sql} is null then 'null' else {_nested(sql, dtype, depth)} end"
    return f"coalesce({_scalar(sql, dtype)}, 'null')"


def _scalar(sql: str, dtype: Any) -> str:
    kind, text = dtype.id, f"{sql}::varchar"
    if kind in BARE:
        return text
    if kind == "decimal":
        size = dict(dtype.children)
        # With no digit before the point, DuckDB prints .5
        return f"replace({text}, '.', '0.')" if size["precision"] == size["scale"] else text
    if kind in ("float", "double"):
        return f"case when isfinite({sql}) then {text} else {_marked('j', text)} end"
    if kind in _MOMENTS or kind in _ZONED:
        return _moment(sql, kind)
    if kind == "interval":
        return _marked("i", text)
    if kind == "time with time zone":
        return _marked("t", text)
    if kind == "blob":
        return f"""'"' || to_base64({sql}) || '"'"""
    if kind == "variant" or str(dtype) == "JSON":
        # DuckDB's JSON may hold NaN and trailing commas.
        text = f"{sql}::json::varchar"
        odd = rf"when regexp_matches({text}, '(?i)nan|inf|,\s*[\]}}]') then {_marked('j', text)}"
        null = rf"when regexp_matches({text}, '^\s*null') and {sql} is not null then '{JSON_NULL}'"
        return f"case {null} {odd} else {text} end"
    return f"to_json({text})::varchar"


def _moment(sql: str, kind: str) -> str:
    text = odd = f"{sql}::varchar"
    zone = "Z" if kind in _ZONED else ""
    if zone:
        text = f"{_ZONED[kind].format(sql)}::varchar"
        odd = f"case when {odd} like '%infinity' then {odd} else {text} || 'Z' end"
    # Nanoseconds reach only from 1677 to 2262. The margin of a day keeps any time zone inside the years 1 to 9999.
    first, last = ("1678-01-01", "2262-01-01") if kind.endswith("_ns") else ("0001-01-02", "9999-12-30")
    quick = f"""'"' || replace({text}, ' ', 'T') || '{zone}"'"""
    return f"case when {sql} between '{first}' and '{last}' then {quick} else {_marked('d', odd)} end"


def _nested(sql: str, dtype: Any, depth: int) -> str:
    kind, children, item = dtype.id, dtype.children, f"item_{depth}"
    if kind in ("list", "array"):
        return _joined("[]", sql, item, _value(item, children[0][1], depth + 1))
    if kind == "map":
        key = _marked("k", f"hex({_value(f'struct_extract_at({item}, 1)', children[0][1], depth + 1)})")
        if str(children[0][1]) == "VARCHAR":
            key = f"to_json(struct_extract_at({item}, 1))::varchar"
        value = _value(f"struct_extract_at({item}, 2)", children[1][1], depth + 1)
        return _joined("{}", f"map_entries({sql})", item, f"{key} || ':' || {value}")
    if kind == "union":
        members = [(literal(name), member) for name, member in children[1:]]
        cases = (f"when {tag} then {_value(f'union_extract({sql}, {tag})', member, depth)}" for tag, member in members)
        return f"case union_tag({sql})::varchar {' '.join(cases)} end"
    if kind == "tuple":
        return _array([_value(f"({sql})[{n}]", member, depth) for n, (_, member) in enumerate(children, 1)])
    fields = (
        f"to_json({literal(name)})::varchar, ':', {_value(f'struct_extract_at({sql}, {n})', member, depth)}"
        for n, (name, member) in enumerate(children, 1)
    )
    return "concat('{', " + (", ',', ".join(fields) or "''") + ", '}')"


def _array(values: list[str]) -> str:
    return "concat('[', " + (", ',', ".join(values) or "''") + ", ']')"


def _joined(brackets: str, items: str, item: str, each: str) -> str:
    texts = f"list_transform({items}, lambda {item}: {each})"
    return f"concat('{brackets[0]}', list_aggregate({texts}, 'string_agg', ','), '{brackets[1]}')"


def _marked(finisher: str, text: str) -> str:
    return f"'\x01{finisher}' || {text} || '\x02'"


def strict_json(text: str) -> str:
    """Return DuckDB's JSON, with its bare NaN and infinities in quotes and with no trailing commas."""

    def mend(match: re.Match[str]) -> str:
        if match[1]:
            return '"NaN"' if "a" in match[1].lower() else '"-Infinity"' if match[1][0] == "-" else '"Infinity"'
        return "" if match[2] else match[0]

    return _JSON_TOKEN.sub(mend, text)


def _key(hexadecimal: str) -> str:
    """Return a map's key as JSON text.

    One that is not text becomes its own JSON, in quotes. Hex lets it hold marks itself.
    """
    text = finish(bytes.fromhex(hexadecimal).decode()).decode()
    return text if text.startswith('"') else msgspec.json.encode(text).decode()


def _over_the_cap(text: str) -> str:
    raise too_many_bytes()


_FINISHERS: dict[str, Callable[[str], str]] = {
    "d": lambda text: f'"{iso8601.moment(text)}"',
    "i": lambda text: f'"{iso8601.duration(text)}"',
    "t": lambda text: f'"{iso8601.time_of_day(text)}"',
    "j": strict_json,
    "k": _key,
    "x": _over_the_cap,
}
