"""How DuckDB spells SQL."""

from rpc_server.adapters.dialect import DOUBLE_QUOTES, E_STRINGS, SINGLE_QUOTES, TAGGED_DOLLAR_QUOTES, Dialect

DUCKDB = Dialect("duckdb", quoted_text=(E_STRINGS, SINGLE_QUOTES, DOUBLE_QUOTES, TAGGED_DOLLAR_QUOTES))
