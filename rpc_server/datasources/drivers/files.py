"""`file:path/to/folder`: each CSV, JSON or Parquet file in it is a table, and so is each folder of such files."""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from rpc_server.adapters import Relation, Session
from rpc_server.adapters.duckdb import DuckDBAdapter
from rpc_server.adapters.sqltext import literal
from rpc_server.datasources import Deployer, DriverTable, Feed, Field, Source
from rpc_server.datasources.drivers.csv_files import read_csv
from rpc_server.datasources.drivers.engine import EngineDriver
from rpc_server.datasources.drivers.file_reader import FileQuery, FileReader, pattern
from rpc_server.datasources.drivers.file_sink import FileSink
from rpc_server.datasources.drivers.json_files import read_json
from rpc_server.errors import ConfigError, DatabaseError
from rpc_server.tabular.reader import column_names

FORMATS = {".csv": "csv", ".tsv": "csv", ".json": "json", ".jsonl": "json", ".ndjson": "json", ".parquet": "parquet"}


class FileDriver(EngineDriver):
    """Reads a folder's files through DuckDB, and writes sinks into it."""

    dialect = "duckdb"

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._root = source.path()
        self._readings: dict[str, FileQuery] = {}

    def connect(self) -> Session:
        return self.open_session(DuckDBAdapter, {"path": ":memory:"})

    def tables(self) -> Iterable[str]:
        if not self._root.exists():
            raise DatabaseError(f"there is no file or folder {self._root}.")
        return self._entries

    def find(self, table: DriverTable) -> str | None:
        if "path" in table.connector:
            return table.name if self._inside(table.connector["path"]).exists() else None
        if any(path.name == table.name for paths in self._entries.values() for path in paths):
            return table.name
        return super().find(table) if self._entries else None

    def relation(self, table: DriverTable) -> str:
        return f"({self._reading(table).query})"

    def in_place(self, table: DriverTable) -> str | None:
        reading = self._reading(table)
        return reading.query if reading.lasts else None

    def location(self, table: DriverTable) -> str:
        return os.path.realpath(self._destination(table))

    def deployer(self, table: DriverTable) -> Deployer:
        if (path := self._destination(table)).is_dir():
            raise DatabaseError(f"{path} is a folder, and a sink has to be a file.")
        format, delimiter = _format_of(path) or self._format(table) or "parquet", _delimiter(path, table)

        def columns() -> list[str]:
            if format == "csv":
                return column_names(path, delimiter)
            options = ", sample_size = -1, map_inference_threshold = -1" if format == "json" else ""
            reading = f"read_{format}({literal(pattern(path))}, hive_partitioning = false{options})"
            return [field.name for field in self.transfer.fields(reading)]

        return FileSink(path, lambda feed, to: self._write(feed, to, format, delimiter), columns)

    def _destination(self, table: DriverTable) -> Path:
        """Return the table's path, or the one that it would get."""
        if "path" in table.connector or self.find(table):
            return self._path(table)
        if _format_of(self._root) and not self._root.is_dir():
            return self._root
        return self._inside(f"{table.name}.{self._format(table) or 'parquet'}")

    def _write(self, feed: Feed, path: Path, format: str, delimiter: str) -> None:
        self.transfer.stage("exported", feed.fields, feed)
        columns = ", ".join(_storable(field, self.transfer.quote(field.name), format) for field in feed.fields)
        options = f", header true, delimiter {literal(delimiter)}" if format == "csv" else ""
        target = f"{literal(str(path))} (format {format}{options})"
        self.session.execute(f"copy (select {columns} from exported) to {target}")

    @cached_property
    def _entries(self) -> dict[str, list[Path]]:
        """The files of each table, by name. A name is only looked up here, so it cannot lead out of the folder."""
        paths = sorted(self._root.iterdir()) if self._root.is_dir() else filter(Path.is_file, [self._root])
        entries: dict[str, list[Path]] = {}
        for path in paths:
            if not path.name.startswith((".", "~$")) and (_files_in(path) if path.is_dir() else _format_of(path)):
                entries.setdefault(path.name if path.is_dir() else path.stem, []).append(path)
        return entries

    def _inside(self, relative: str) -> Path:
        folder = (self._root.parent if self._root.is_file() else self._root).resolve()
        if not (path := (folder / relative).resolve()).is_relative_to(folder):
            raise ConfigError(f"the path '{relative}' leads out of the source's folder.")
        # A request's hints can set the path, and a source's folder may be the project's.
        if path.suffix.lower() in (".yml", ".yaml") or any(part[0] == "." for part in path.relative_to(folder).parts):
            raise ConfigError(f"the path '{relative}' is a hidden file or a file of settings, and not data.")
        return path

    def _format(self, table: DriverTable) -> str | None:
        """Return the format that the connector or the URL asks for."""
        named = table.connector.get("format") or self.source.options("format").get("format")
        if named and named not in FORMATS.values():
            raise ConfigError(f"the format '{named}' is not one of csv, json and parquet.")
        connector = table.connector.get("connector")
        scheme = self.source.url.partition(":")[0].lower()
        return named or next((each for each in (connector, scheme) if each in FORMATS.values()), None)

    def _path(self, table: DriverTable) -> Path:
        if "path" in table.connector:
            return self._inside(table.connector["path"])
        named = [path for paths in self._entries.values() for path in paths if path.name == table.name]
        paths = self._entries.get(table.name) or named
        paths = [path for path in paths if _format_of(path) == self._format(table)] or paths
        if len(paths) > 1:
            raise DatabaseError(f"it could be {' or '.join(path.name for path in paths)}. Give the whole name.")
        return paths[0]

    def _reading(self, table: DriverTable) -> FileQuery:
        if table.name not in self._readings:
            path, wanted = self._path(table), self._format(table)
            files = _files_in(path) if path.is_dir() else [path]
            files = [file for file in files if _format_of(file) == wanted] or files
            formats = {_format_of(file) or wanted or "" for file in files}
            if len(formats) != 1 or not all(formats):
                raise DatabaseError(f"{path} does not hold files of one format. Give the connector a `format`.")
            self._readings[table.name] = _read(FileReader(self, table, path, files), formats.pop())
        return self._readings[table.name]


def _read(reader: FileReader, format: str) -> FileQuery:
    if format == "parquet":
        source = f"read_parquet({reader.arguments()}, union_by_name = true)"
        names = [name for name, *_ in reader.ask(f"describe from {source}")]
        return FileQuery(reader.select({name: Relation.quoted(name) for name in names}, source))
    if format == "json":
        return reader.remembered(lambda: read_json(reader))
    return reader.remembered(lambda: read_csv(reader, _delimiter(reader.files[0], reader.table)))


def _format_of(path: Path) -> str | None:
    return FORMATS.get(path.suffix.lower())


def _delimiter(path: Path, table: DriverTable) -> str:
    default = "\t" if path.suffix.lower() == ".tsv" else ","
    return table.connector.get("delimiter", default).replace("\\t", "\t")


def _files_in(folder: Path) -> list[Path]:
    """Return a folder's data files. Writers such as Spark keep notes under names that start with `.` or `_`."""
    files = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name[0] not in "._"]
        files += [path for name in names if name[0] not in "._" and _format_of(path := Path(parent, name))]
    return sorted(files)


def _storable(field: Field, column: str, format: str) -> str:
    """Return a column as the format can hold it. Parquet has no 128-bit integers, and DuckDB would write doubles."""
    is_huge = format == "parquet" and field.kind in ("HUGEINT", "UHUGEINT")
    return f"cast({column} as DECIMAL(38,0)) as {column}" if is_huge else column
