"""Binds queries in an empty DuckDB database in memory, which reads no file and takes no lock."""

from __future__ import annotations

import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import duckdb
import msgspec

from rpc_server.adapters.base import Adapter
from rpc_server.adapters.describing import Ask, Describer, Description, Fault, Refusal, SqlFunction
from rpc_server.adapters.duckdb.comparisons import impossible_comparison, note_columns
from rpc_server.adapters.duckdb.dialect import DUCKDB

# In all the stand-in tables. One takes about 1.5 kB. Past this, stand-ins are subqueries.
MAX_STAND_IN_COLUMNS = 30_000

_SCHEMA = "rpc_server_stand_ins"
_CONFIG: dict[str, Any] = {
    "enable_external_access": False,
    "python_enable_replacements": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "memory_limit": "256MB",
    "threads": 1,
}
# The settings of a profile that change which queries are valid, or their types.
_BINDING_SETTINGS = frozenset(
    {"old_implicit_casting", "integer_division", "lambda_syntax", "order_by_non_integer_literal"}
    | {"max_expression_depth", "preserve_identifier_case"}
)
_MISSING = re.compile(r'(Table|Type|[\w ]*Function) with name "?(?:[^\s"]*\.)?([^\s".]+)"? does not exist')
_COLUMN = re.compile(r"Referenced (?:column|table)|Ambiguous reference|does not have a column named|in EXCLUDE list")
_STRUCTURE = re.compile(
    r"cannot contain|cannot be nested|number of result columns|out of range - should be|Subquery returns"
    r"|indow functions are not|Duplicate alias|is not an aggregate function|columns available but"
)
_QUOTED = re.compile(r'"([^"]+)"')
_NEAR = re.compile(r'at or near "(.*)"', re.DOTALL)
# The commonest of the syntax errors to which DuckDB gives no position.
_EMPTY_SELECT = re.compile(r"\bselect\s*(?:from\b|[);]|\Z)")
_DEFINED = "select lower(function_name) from duckdb_functions() union select lower(type_name) from duckdb_types()"
# Overloads that differ only in their types are one signature.
_FUNCTIONS = """
    select function_name, function_name || '(' || concat_ws(', ', nullif(array_to_string(parameters, ', '), ''),
        if(varargs is null, null, '...')) || ')' as label, coalesce(max(description), '')
    from duckdb_functions() where function_type != 'pragma' group by 1, 2 order by 1, length(label)"""
_DESCRIBE = "describe\n"


class DuckDBDescriber(Describer):
    """Binds queries over empty tables in memory."""

    sees_tables = False

    def __init__(self, adapter: Adapter) -> None:
        super().__init__(adapter)
        self._lock = threading.Lock()
        self._tables: dict[tuple[tuple[str, str], ...], str] = {}
        self._idle: list[duckdb.DuckDBPyConnection] = []
        self._room = MAX_STAND_IN_COLUMNS
        # What `note_columns` keeps of the stand-ins' columns.
        self._kinds: dict[str, bool] = {}
        self._database = database = duckdb.connect(config=_CONFIG).execute(f"create schema {_SCHEMA}")
        target = adapter.target_fields()
        given = {**(target.get("config_options") or {}), **(target.get("settings") or {})}
        # Sessions accept the `x -> x + 1` of DuckDB 1, too.
        for name, value in {"lambda_syntax": "enable_single_arrow", **given}.items():
            if name.lower() in _BINDING_SETTINGS:
                with suppress(duckdb.Error):
                    database.execute(f"set global {name} = {DUCKDB.literal(str(value))}")

    def stand_in(self, columns: Sequence[tuple[str, str]]) -> str:
        # An empty table binds in half the time that a subquery takes, so each list of typed columns gets one.
        key = tuple(columns)
        with self._lock:
            if key not in self._tables:
                note_columns(dict(key), self._kinds)
                if not key or len(key) > self._room or any(type_ in ("", '"NULL"') for _, type_ in key):
                    return super().stand_in(key)
                table = f"{_SCHEMA}.t{len(self._tables)}"
                create = f"create table {table} ({', '.join(f'{DUCKDB.quote(name)} {type_}' for name, type_ in key)})"
                try:
                    self._database.execute(create)
                except duckdb.Error:
                    return super().stand_in(key)
                self._tables[key], self._room = table, self._room - len(key)
            return self._tables[key]

    def describe(self, sql: str, ask: Ask) -> Description | Refusal:
        with self._connection() as connection:
            try:
                statements = connection.extract_statements(sql)
            except duckdb.Error as error:
                return _syntax_error(sql, _fields(error))
            # A pivot whose columns depend on the data is two statements.
            if len(statements) != 1 or statements[0].type != duckdb.StatementType.SELECT:
                return Refusal(Fault.OTHER, "")
            with suppress(duckdb.Error):
                # A relation is bound when it is made, and runs only when its rows are asked for.
                relation = connection.sql(statements[0])
                columns = list(zip(relation.columns, map(str, relation.types), strict=True))
                return impossible_comparison(sql, self._kinds, connection) or Description(columns)
            try:
                # Only this slower way gives the error's position.
                connection.execute(_DESCRIBE + sql).fetchall()
            except duckdb.Error as error:
                return _refusal(sql, _fields(error))
        return Refusal(Fault.OTHER, "")

    def defined_names(self, ask: Ask) -> set[str] | None:
        return ask(lambda session: {name for (name,) in session.execute(_DEFINED).rows})

    def functions(self, ask: Ask) -> list[SqlFunction]:
        with self._connection() as connection:
            return [SqlFunction(*row) for row in connection.execute(_FUNCTIONS).fetchall()]

    @contextmanager
    def _connection(self) -> Iterator[duckdb.DuckDBPyConnection]:
        try:
            connection = self._idle.pop()
        except IndexError:
            connection = self._database.cursor().execute("set errors_as_json = true")
        yield connection
        self._idle.append(connection)


def _refusal(sql: str, details: dict[str, str]) -> Refusal:
    lines = details.get("exception_message", "").split("\n")
    message = " ".join([lines[0], *(line for line in lines[1:2] if line.startswith("Did you mean"))])
    offset = _characters(sql, int(details["position"]) - len(_DESCRIBE)) if "position" in details else None
    if missing := _MISSING.match(message):
        fault = {"Table": Fault.TABLE, "Type": Fault.TYPE_NAME}.get(missing[1], Fault.FUNCTION)
        # The table that it suggests would be one of the empty database's.
        return Refusal(fault, lines[0] if fault is Fault.TABLE else message, offset, missing[2].lower())
    if details.get("exception_type") not in ("Binder", "Conversion", "Mismatch Type", "Invalid Input"):
        return Refusal(Fault.OTHER, message)
    quoted = _QUOTED.search(message)
    name = "union" if message.startswith("Set operations") else quoted[1].lower() if quoted else ""
    if "must appear in the GROUP BY" in message:
        return Refusal(Fault.GROUPING, message, offset, name)
    if "parameter" in message.lower() and "argument types" not in message:
        return Refusal(Fault.OTHER, message)
    fault = Fault.COLUMN if _COLUMN.search(message) else Fault.STRUCTURE if _STRUCTURE.search(message) else Fault.TYPES
    return Refusal(fault, message, offset, name)


def _fields(error: duckdb.Error) -> dict[str, str]:
    """Return the fields of an error that was raised under `errors_as_json`."""
    _, brace, fields = str(error).partition("{")
    try:
        return msgspec.json.decode(brace + fields)
    except msgspec.DecodeError:
        return {}


def _syntax_error(sql: str, details: dict[str, str]) -> Refusal:
    message = details.get("exception_message", "")
    # Some pragmas are expanded while parsing, and fail in an empty database.
    if details.get("exception_type") not in ("Parser", "Syntax") or "max_expression_depth" in message:
        return Refusal(Fault.OTHER, message)
    if "position" not in details:
        empty_select = _EMPTY_SELECT.search(DUCKDB.code_only(sql))
        return Refusal(Fault.SYNTAX, message.partition("\n")[0], empty_select.start() if empty_select else 0)
    position = int(details["position"])
    # Versions differ in whether they count bytes or characters.
    in_bytes, near = _characters(sql, position), _NEAR.search(message)
    counts_characters = near and not sql.startswith(near[1], in_bytes) and sql.startswith(near[1], position)
    return Refusal(Fault.SYNTAX, message.partition("\n")[0], position if counts_characters else in_bytes)


def _characters(sql: str, byte_offset: int) -> int:
    return len(sql.encode()[: max(byte_offset, 0)].decode(errors="ignore"))
