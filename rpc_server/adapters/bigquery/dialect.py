"""How BigQuery spells SQL."""

from __future__ import annotations

from rpc_server.adapters.dialect import VALUE_TYPES, Dialect, escaped
from rpc_server.adapters.effects import EffectRules

_ESCAPES = str.maketrans({"\\": "\\\\", "'": "\\'", "\n": "\\n", "\r": "\\r", "\0": "\\u0000"})


def literal(text: str) -> str:
    """Return `text` as a string constant, which here cannot span lines."""
    return "'" + text.translate(_ESCAPES) + "'"


BIGQUERY = Dialect(
    "bigquery",
    quote_character="`",
    case_sensitive_relations=True,
    max_identifier_length=1024,
    line_comment=r"--[^\n\r]*|\#[^\n\r]*",
    nested_comments=False,
    # Even in a raw string, a backslash keeps the quote after it from ending the string.
    quoted_text=(escaped("'''"), escaped('"""'), escaped("'"), escaped('"'), escaped("`")),
    block_start=(
        r"(?:\w+\s*:\s*)?(?:begin\b(?!\s*(?:transaction\b|$))|(?:if|loop|while|repeat|for|case)\b)"
        r"|create\s+(?:or\s+replace\s+)?procedure\b"
    ),
    literal=literal,
    # `cast` takes no array, struct, JSON or geography.
    as_text="coalesce(json_value(to_json_string({0}), '$'), nullif(to_json_string({0}), 'null'))",
    effects=EffectRules(reads=r"(?:select|with|from|assert)\b", settings=r"(?:declare|set)\b"),
    implicit_names=frozenset(
        {"_partitiontime", "_partitiondate", "_table_suffix", "_file_name", "_change_type", "_change_timestamp"}
        | {"_dbt_max_partition"}
    ),
    lateral_aliases=False,
    unnests_structs=False,
    value_types={
        **VALUE_TYPES,
        "text": "string",
        "integer": "int64",
        "number": "float64",
        "boolean": "bool",
        "datetime": "datetime",
    },
)
