"""The file or folder of an `external` model: how it is written and read back, from dbt-duckdb's configs."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from rpc_server.adapters.duckdb.dialect import DUCKDB
from rpc_server.adapters.external import ExternalFile
from rpc_server.adapters.sqltext import literal
from rpc_server.errors import CompilationError

_FORMATS = ("csv", "parquet", "json")
_COMPRESSIONS = {".gz": "gzip", ".zst": "zstd"}
_TEXT_OPTIONS = ("delimiter", "quote", "escape", "null")
#: Each option of `read_csv` that has to agree with how the file was written, and the spellings that set it.
_CSV_OPTIONS = {
    "delim": ("delimiter", "delim", "sep"),
    "dateformat": ("dateformat", "date_format"),
    "timestampformat": ("timestampformat", "timestamp_format"),
    "quote": ("quote",),
    "escape": ("escape",),
    "nullstr": ("nullstr", "null"),
}


class DuckDBExternalFile(ExternalFile):
    """An `external` model's file or folder, as dbt-duckdb lays it out."""

    def __init__(
        self, name: str, config: Mapping[str, Any], render: Callable[[str], str], root: str, project_dir: Path
    ) -> None:
        for key in ("plugin", "glue_register"):
            if config.get(key):
                raise CompilationError(f"The config `{key}` needs a dbt-duckdb plugin: none is supported.")
        if not isinstance(given := config.get("options") or {}, Mapping):
            raise CompilationError("The config `options` must be a dictionary.")
        given = {**given, **{key: config[key] for key in ("format", "delimiter") if config.get(key)}}
        options = self._options = {key.lower(): render(str(value)) for key, value in given.items()}
        if len(options) < len(given):
            raise CompilationError("The config `options` sets one option twice, in different letter case.")
        self._partitions = [each.strip() for each in options.get("partition_by", "").strip("() ").split(",") if each]
        default = f"{root}/{name}" + ("" if self._partitions else f".{options.get('format', 'parquet')}")
        self._location = render(str(config.get("location") or default))
        self._infer_options()
        self._format = options["format"].lower()
        if self._format not in _FORMATS:
            raise CompilationError(f"Invalid format: {self._format}. Allowed formats are: {', '.join(_FORMATS)}.")
        self._read_options = config.get(f"{self._format}_read_options") or {}
        self._is_local = "://" not in self._location
        self._path = str(project_dir / os.path.expanduser(self._location)) if self._is_local else self._location
        self._is_folder = bool(self._partitions) or _is_on(options.get("per_thread_output", "false"))
        self._is_folder |= "file_size_bytes" in options or "row_groups_per_file" in options

    def _infer_options(self) -> None:
        options, suffixes = self._options, PurePosixPath(self._location.lower()).suffixes
        if suffixes and suffixes[-1] in _COMPRESSIONS and "format" not in options:
            options.setdefault("compression", _COMPRESSIONS[suffixes.pop()])
        options.setdefault("format", suffixes[-1][1:] if suffixes else "csv" if "delimiter" in options else "parquet")
        if options["format"].lower() == "csv":
            options.setdefault("header", "true")
        if self._partitions:
            options["partition_by"] = f"({', '.join(self._partitions)})"

    @property
    def keeps_columns_when_empty(self) -> bool:
        return self._format == "parquet" and not self._is_folder

    def paths(self) -> list[str]:
        folder, _, name = self._path.rpartition("/")
        return [f"{self._path}/"] if self._is_folder else [self._path, f"{folder}/tmp_{name}"]

    def prepare(self) -> None:
        if self._is_local:
            try:
                Path(self._path).parent.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise CompilationError(f"The folder of '{self._location}' cannot be made: {error.strerror}.") from None

    def write(self, query: str) -> str:
        options = {key: literal(_bare(text)) if key in _TEXT_OPTIONS else text for key, text in self._options.items()}
        return f"copy ({query}) to {literal(self._path)} ({', '.join(map(' '.join, options.items()))})"

    def _read(self, columns: Sequence[str]) -> str:
        options = {**self._matching_options(columns), **self._read_options}
        listed = "".join(f", {key} = {_constant(value)}" for key, value in options.items())
        # The view keeps a relative location, so that the project can be moved, unless DuckDB would find another file.
        is_shadowed = (
            self._is_local and os.path.exists(self._location) and os.path.abspath(self._location) != self._path
        )
        location = self._path if is_shadowed else self._location
        if self._is_folder:
            location += "/*" * (1 + len(self._partitions)) + self._suffix()
        return f"read_{self._format}({literal(location)}{listed})"

    def _suffix(self) -> str:
        suffix = "." + _bare(self._options.get("file_extension", self._format)).lstrip(".")
        compression = "" if self._format == "parquet" else _bare(self._options.get("compression", "")).lower()
        last = next((key for key, name in _COMPRESSIONS.items() if name == compression), "")
        return suffix.removesuffix(last) + last

    def _matching_options(self, columns: Sequence[str]) -> dict[str, Any]:
        """Return the reader's options that follow from the writer's, but for those that the model sets itself."""
        written, own = self._options, {key.lower() for key in self._read_options}
        options: dict[str, Any] = {}
        if self._format != "parquet" and "compression" in written.keys() - own:
            options["compression"] = _bare(written["compression"])
        if self._format == "csv":
            for key, spellings in _CSV_OPTIONS.items():
                if own.isdisjoint(spellings) and (given := [written[each] for each in spellings if each in written]):
                    options[key] = _bare(given[0])
            if not _is_on(written["header"]) and "header" not in own:
                options["header"] = False
                if columns and own.isdisjoint(("names", "column_names", "columns")):
                    partitions = {each.strip('"').lower() for each in self._partitions}
                    options["names"] = [name for name in columns if name.lower() not in partitions]
        return options

    def view(self, columns: Sequence[str], has_placeholder: bool) -> str:
        all_null = " and ".join(f"{DUCKDB.quote(name)} is null" for name in columns)
        return f"select * from {self._read(columns)}" + (f" where not ({all_null})" if has_placeholder else "")


def _bare(text: str) -> str:
    """Return an option's text without the quotes that it may have been given in."""
    return text[1:-1].replace("''", "'") if len(text) > 1 and text[0] == text[-1] == "'" else text


def _is_on(text: str) -> bool:
    return _bare(text).lower() not in ("false", "0", "f", "no", "n")


def _constant(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{literal(key)}: {_constant(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_constant, value))}]"
    return literal(value) if isinstance(value, str) else str(value)
