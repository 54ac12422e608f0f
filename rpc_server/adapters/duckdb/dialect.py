"""How DuckDB spells SQL."""

from rpc_server.adapters.dialect import DOUBLE_QUOTES, E_STRINGS, SINGLE_QUOTES, TAGGED_DOLLAR_QUOTES, Dialect
from rpc_server.adapters.effects import NESTED_WRITES, EffectRules

_READING_PRAGMAS = (
    r"table_info|show\w*|database_list|database_size|storage_info|metadata_info|version|platform|user_agent|functions"
    r"|collations|extension_versions"
)
#: Functions that change a sequence, a file or another system.
_WRITING_FUNCTIONS = (
    r"nextval|setval|(?:force_)?checkpoint|enable_(?:logging|profiling)|truncate_duckdb_logs|\w+_external_resource\w*"
    r"|\w+_grammar_extension|(?:postgres|mysql|sqlite|bigquery|odbc)_exec(?:ute)?|ds?[bd]gen|start_ui\w*"
    r"|(?:ducklake_)?(?:expire_snapshots|cleanup_old_files|delete_orphaned_files|merge_adjacent_files)"
)
#: Settings that name a file for DuckDB to write.
_FILE_SETTINGS = r"profil\w+_output|log_query_path|http_logging_output|logging_(?:sink|storage)|temp_directory"

DUCKDB = Dialect(
    "duckdb",
    quoted_text=(E_STRINGS, SINGLE_QUOTES, DOUBLE_QUOTES, TAGGED_DOLLAR_QUOTES),
    implicit_names=frozenset({"rowid", "alias", "unnamed_subquery", "filename", "file_row_number", "file_index"}),
    names_by_text=True,
    renames_repeated_columns=True,
    describer_class="rpc_server.adapters.duckdb.describer:DuckDBDescriber",
    effects=EffectRules(
        reads=rf"(?:{EffectRules.reads}|(?:summarize|(?:un)?pivot\w*|execute|pragma\s+(?:{_READING_PRAGMAS}))\b"
        r"|call\s+(?:duckdb_|pragma_|read_|range\b|glob\b))",
        settings=r"(?:set|reset|pragma(?=\s+\w+\s*=))\s+(?:(?:global|session|local)\s+)?+"
        rf"(?!{_FILE_SETTINGS}|\?|transaction\b)|(?:use|load|deallocate)\b"
        r"|prepare\s+[\w?]+\s+as[\s(]+(?:select|from|values)\b(?!.*\bcopy\b)|create\s+(?:or\s+replace\s+)?"
        r"(?:temporary\s+)?secret\b(?!.*\bin\b)|attach\b.*[(,]\s*read_only(?:\s+true)?\s*[,)]",
        nested_writes=rf"{NESTED_WRITES}|\b(?:as|materialized)[\s?]*\([\s(?]*(?:copy|truncate)\b",
        writing_functions=_WRITING_FUNCTIONS,
        temporary_schema="temp",
    ),
)
