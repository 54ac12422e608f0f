"""Makes a DuckDB query of a table's CSV files, with the types that `rpc_server.tabular` finds in them."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from rpc_server.adapters import Relation
from rpc_server.adapters.duckdb.transfer import CSV_DIALECT
from rpc_server.adapters.sqltext import literal
from rpc_server.adapters.transfer import decimal_type
from rpc_server.datasources.drivers.file_reader import FileQuery, FileReader, pattern
from rpc_server.datasources.drivers.file_sink import exported_types
from rpc_server.errors import DatabaseError
from rpc_server.tabular.reader import CsvFile
from rpc_server.tabular.table import CsvColumn, CsvTable

_TYPE = re.compile(r"[A-Za-z_ ]+(\(\d+(, ?\d+)?\))?")
_WHOLE, _DAY, _CLOCK = r"-?(0|[1-9]\d*)", r"\d{4}-\d\d-\d\d", r"[ T]\d\d:\d\d(:\d\d(\.\d{1,6})?)?"
#: For each kind of column, its type and the values that a cast to that type leaves whole.
_KINDS = {
    "integer": ("BIGINT", _WHOLE),
    "bigint": ("BIGINT", _WHOLE),
    "float": ("DOUBLE", rf"(?i){_WHOLE}(\.\d+)?(e[-+]?\d+)?|-?inf(inity)?|nan"),
    "boolean": ("BOOLEAN", "(?i)true|false"),
    "date": ("DATE", _DAY),
    "timestamp": ("TIMESTAMP", f"{_DAY}({_CLOCK})?"),
    "timestamptz": ("TIMESTAMPTZ", rf"{_DAY}{_CLOCK}(Z|[-+]\d\d(:?\d\d)?)"),
}


def read_csv(reader: FileReader, delimiter: str) -> FileQuery:
    """Return a query of the files where they are, if they are plain, and otherwise of a plain copy."""
    connector = reader.table.connector
    if not reader.path.is_dir() and (types := exported_types(reader.path)):
        casts = {name: _cast(name, type_) for name, type_ in types.items()}
        if not any(key.startswith("column_types.") for key in connector):
            return FileQuery(reader.select(casts, _cells(reader.arguments(), delimiter, has_empty_text=True)))
    files = [CsvFile(file, delimiter, reader.shown(file)) for file in reader.files]
    names = files[0].layout.names
    declared = {name: type_ for name in names if (type_ := connector.get(f"column_types.{name}"))}
    if wrong := next((type_ for type_ in declared.values() if not _TYPE.fullmatch(type_)), None):
        raise DatabaseError(f"'{wrong}' in `column_types` is not a type.")
    if (point := connector.get("decimal_separator")) not in (None, ".", ","):
        raise DatabaseError(f"`decimal_separator` is a point or a comma, not '{point}'.")
    table = CsvTable(files, declared, reader.driver.source.scope, like_dbt=False, decimal_separator=point)
    # DuckDB would rename the second of two columns that differ only in letter case.
    is_plain = point != "," and len({name.strip().casefold() for name in names}) == len(names)
    if is_plain and all(file.layout.skip == 1 and list(names) == file.layout.header for file in files):
        casts = {c.name.strip(): _checked(reader, c.name.strip(), *_type(c, declared)) for c in table.columns}
        query = reader.select(casts, _cells(reader.arguments(), files[0].layout.separator, table.has_empty_text))
        with suppress(DatabaseError):  # Rows of other lengths, or values in other spellings.
            if reader.ask(f"select count(*), count(columns(*)) from ({query})")[0][0] == table.row_count:
                return FileQuery(query)
    return FileQuery(_copied(reader, table, declared), lasts=False)


def _type(column: CsvColumn, declared: Mapping[str, str]) -> tuple[str, str | None]:
    """Return the column's type, and the pattern of the values that it holds exactly."""
    if column.kind == "decimal":
        fraction = rf"(\.\d{{1,{column.scale}}}0*)?" if column.scale else ""
        type_, values = decimal_type(column.digits, column.scale), _WHOLE + fraction
    else:
        type_, values = _KINDS.get(column.kind, ("VARCHAR", ""))
    return declared.get(column.name, type_), values or None


def _cast(name: str, type_: str) -> str:
    column = Relation.quoted(name)
    return column if type_.upper() in ("VARCHAR", "TEXT") else f"cast(nullif({column}, '') as {type_})"


def _checked(reader: FileReader, name: str, type_: str, values: str | None) -> str:
    is_kept = f"regexp_full_match({Relation.quoted(name)}, {literal(f'({values})?')})"
    return reader.checked(name, _cast(name, type_), is_kept) if values else _cast(name, type_)


def _copied(reader: FileReader, table: CsvTable, declared: Mapping[str, str]) -> str:
    if reader.partition_keys:
        raise DatabaseError("CSV files in `key=value` folders must be plain: one header, ISO dates and decimal points.")
    path = Path(reader.driver.resources.enter_context(tempfile.TemporaryDirectory(prefix="rpc-server-")), "plain.csv")
    names, casts = [column.name for column in table.columns], []
    with open(path, "w", encoding="utf-8", newline="") as file:
        file.write(table.separator.join(f"c{index}" for index in range(len(names))) + "\n")
        file.writelines(table.csv_text())
    for index, column in enumerate(table.columns):
        name = column.name if column.name.strip() in ("", *names) else column.name.strip()
        casts.append(f"{_cast(f'c{index}', _type(column, declared)[0])} as {Relation.quoted(name)}")
    cells = _cells(f"{literal(pattern(path))}, hive_partitioning = false", table.separator, table.has_empty_text)
    return f"select {', '.join(casts)} from {cells}"


def _cells(files: str, separator: str, has_empty_text: bool) -> str:
    """Return the files' cells as text. Columns are found by name, so that a view still works if they move."""
    options = f"delim = {literal(separator)}, allow_quoted_nulls = {not has_empty_text}, {CSV_DIALECT}"
    return f"read_csv({files}, header = true, all_varchar = true, union_by_name = true, {options})"
