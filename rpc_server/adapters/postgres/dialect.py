"""How PostgreSQL spells SQL."""

from rpc_server.adapters import sqltext
from rpc_server.adapters.dialect import DOUBLE_QUOTES, E_STRINGS, SINGLE_QUOTES, TAGGED_DOLLAR_QUOTES, Dialect
from rpc_server.adapters.effects import NESTED_WRITES, EffectRules
from rpc_server.adapters.postgres.relation import MAX_NAME_LENGTH

#: Functions whose work a read-only transaction allows, or a rollback does not undo.
_WRITING_FUNCTIONS = (
    r"nextval|setval|dblink_(?:exec|send_query)|lo_(?:export|import|unlink|creat\w*|put|from_bytea|truncate\w*)|lowrite"
    r"|pg_(?:terminate_backend|cancel_backend|reload_conf|rotate_logfile|switch_wal|promote|notify|stat_\w*reset\w*"
    r"|(?:create|drop|copy)_\w+|logical_(?:slot_get\w+|emit_message)|replication_\w+|wal_replay_\w+|backup_\w+"
    r"|file_(?:write|rename|unlink)|(?:try_)?advisory_\w+)"
)


def _literal(text: str) -> str:
    """Return a string constant. An `E` string means the same whatever `standard_conforming_strings` is set to."""
    return "E" + sqltext.literal(text.replace("\\", "\\\\")) if "\\" in text else sqltext.literal(text)


POSTGRES = Dialect(
    "postgres",
    fold=str.lower,
    case_sensitive_relations=True,
    case_sensitive_columns=True,
    max_identifier_length=MAX_NAME_LENGTH,
    quoted_text=(E_STRINGS, SINGLE_QUOTES, DOUBLE_QUOTES, TAGGED_DOLLAR_QUOTES),
    literal=_literal,
    # `t.to_json` is another way to write `to_json(t)`.
    implicit_names=frozenset(
        {"ctid", "xmin", "xmax", "cmin", "cmax", "tableoid", "to_json", "to_jsonb", "row_to_json"}
    ),
    lateral_aliases=False,
    unnests_structs=False,
    trailing_commas=False,
    describer_class="rpc_server.adapters.postgres.describer:PostgresDescriber",
    effects=EffectRules(
        # The read-only transaction judges a prepared statement when it is executed.
        reads=r"(?:select|with|values|table|show|execute|fetch|move)\b",
        settings=r"(?:set|reset)\b(?!.*(?:read_only|\bread\s+write)\b)|prepare\b(?!\s+transaction\b)"
        r"|(?:deallocate|declare|close)\b",
        nested_writes=rf"{NESTED_WRITES}|(?<!\.)(?<!\bas\s)\binto\b",
        writing_functions=_WRITING_FUNCTIONS,
        side_effects=r"u&\?+\s*(?:\(|uescape)",  # A function's name, spelled with escapes.
        temporary_schema="pg_temp",
    ),
)
