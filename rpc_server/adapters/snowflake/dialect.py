"""How Snowflake spells SQL."""

from rpc_server.adapters import sqltext
from rpc_server.adapters.dialect import DOLLAR_QUOTES, DOUBLE_QUOTES, Dialect, escaped
from rpc_server.adapters.effects import EffectRules

_READING_SYSTEM_FUNCTIONS = r"typeof|clustering_|get_|show_|explain_|estimate_|stream_has_data|last_change|wait\b"


def _literal(text: str) -> str:
    return sqltext.literal(text.replace("\\", "\\\\").replace("\0", "\\x00"))


SNOWFLAKE = Dialect(
    "snowflake",
    fold=str.upper,
    case_sensitive_relations=True,
    case_sensitive_columns=True,
    max_identifier_length=255,
    line_comment=r"--[^\n\r]*|//[^\n\r]*",
    nested_comments=False,
    quoted_text=(escaped("'"), DOUBLE_QUOTES, DOLLAR_QUOTES),
    block_start=r"declare\b|begin\b(?!\s*(?:(?:transaction|work|name)\b|$))|create\b.*\bas\s+(?:begin|declare)\b",
    literal=_literal,
    implicit_names=frozenset({"level", "nextval", "sysdate"}),
    names_by_text=True,
    unnests_structs=False,
    flatten_columns=("SEQ", "KEY", "PATH", "INDEX", "VALUE", "THIS"),
    effects=EffectRules(
        reads=r"(?:select|with|show|desc|describe|list|ls)\b",
        settings=r"(?:use|set|unset|alter\s+session)\b",
        # `->>` chains another statement to this one, and `with p as procedure` leads to a `call`.
        side_effects=rf"\.\s*nextval\b|\bgetnextval\s*\(|\bsystem\$(?!{_READING_SYSTEM_FUNCTIONS})|->>|\bas\s+procedure\b",
    ),
)
