"""How PostgreSQL spells SQL."""

from rpc_server.adapters import sqltext
from rpc_server.adapters.dialect import DOUBLE_QUOTES, E_STRINGS, SINGLE_QUOTES, TAGGED_DOLLAR_QUOTES, Dialect
from rpc_server.adapters.postgres.relation import MAX_NAME_LENGTH


def _literal(text: str) -> str:
    """An `E` string means the same whatever `standard_conforming_strings` is set to."""
    return "E" + sqltext.literal(text.replace("\\", "\\\\")) if "\\" in text else sqltext.literal(text)


POSTGRES = Dialect(
    "postgres",
    fold=str.lower,
    case_sensitive_relations=True,
    case_sensitive_columns=True,
    max_identifier_length=MAX_NAME_LENGTH,
    quoted_text=(E_STRINGS, SINGLE_QUOTES, DOUBLE_QUOTES, TAGGED_DOLLAR_QUOTES),
    literal=_literal,
)
