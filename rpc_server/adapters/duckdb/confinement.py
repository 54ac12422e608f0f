"""Shuts the SQL of a shared server out of every file but the project's data and its declared sources.

DuckDB does the refusing, after it has resolved `..`, links and globs. This module only draws up what is allowed.
"""

from __future__ import annotations

import glob
import logging
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from rpc_server.adapters.locations import Locations
from rpc_server.adapters.sqltext import literal
from rpc_server.config.credentials import embedded_credentials
from rpc_server.errors import ConfigError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Connection

_DATA = re.compile(r"[^.].*?(\.(?:csv|tsv|parquet|json|jsonl|ndjson|xlsx|avro|arrow)(?:\.gz|\.zst)?)", re.IGNORECASE)
_KEY_FILE = re.compile(r".*(?:key|secret|token|credential|service.?account).*\.json", re.IGNORECASE)
#: What lies beside data files without making their folder any less a folder of data.
_BESIDE_DATA = re.compile(r".*\.(?:md|crc)|\.gitkeep|\.gitignore|\.DS_Store|_SUCCESS")
_NEVER = re.compile(r"profiles\.ya?ml|\.env(?:\..*)?", re.IGNORECASE)
_URL = re.compile(r"(?!file:)\w{2,}://")
_WILDCARD = re.compile(r"[*?\[]")
_UNREDACTED = re.compile(r";(\w*(?:password|token|secret|headers|connection_string))=(?!redacted|;|$)")
_CREDENTIAL_SETTING = re.compile(r"(?:password|access_key|key_id|token|connection_string)$")


class Confinement:
    """Restricts an open database to the files that the project may read."""

    def __init__(self, project_dir: Path, reads_data: bool) -> None:
        self._project_dir = project_dir
        #: As the last load of the project found them. They take effect when the database is next opened.
        self.locations = Locations()
        #: False if the profile's own settings forbid every file.
        self.reads_data = reads_data
        self._warned: set[str] = set()

    @cached_property
    def scratch(self) -> tempfile.TemporaryDirectory[str]:
        """The folder for the server's own spool files, which its SQL has to read."""
        return tempfile.TemporaryDirectory(prefix="rpc-server-")

    def apply(self, root: Connection) -> None:
        """Confine a database that has just been set up. DuckDB does not let this be undone."""
        import duckdb

        allowed = _AllowList(self._project_dir, self.locations)
        if any(map(_URL.match, (*self.locations.declared, *self.locations.written))):
            with suppress(duckdb.Error):  # No extension loads after this. If it is missing, the query says so.
                root.load_extension("httpfs")
        self._withhold_credentials(root)
        for setting, values in (("paths", allowed.files), ("directories", {*allowed.folders, self.scratch.name})):
            listed = ", ".join(map(literal, values if self.reads_data else ()))
            root.execute(f"set allowed_{setting} = current_setting('allowed_{setting}') || [{listed}]")
        root.execute("set enable_external_access = false")

    def _withhold_credentials(self, root: Connection) -> None:
        """Take out each credential that SQL could read back, be it from the profile or from the environment."""
        for name, value in root.execute("select name, value from duckdb_settings() where value <> ''").fetchall():
            if _CREDENTIAL_SETTING.search(name) or embedded_credentials(value):
                root.execute(f"set global {name} = ''")
                self._warn(f"the setting `{name}`, which SQL could read. Give it under the profile's `secrets`")
        for name, shown in root.execute("select name, secret_string from duckdb_secrets()").fetchall():
            if match := _UNREDACTED.search(shown):
                raise ConfigError(
                    f"This version of DuckDB would show the `{match[1]}` of the secret '{name}' to the callers of a "
                    "shared server. Upgrade DuckDB."
                )
        for name, path in root.execute("select database_name, path from duckdb_databases()").fetchall():
            if embedded_credentials(path or ""):
                raise ConfigError(
                    f"The path of the attached database '{name}' holds a password, which the callers of a shared "
                    "server could read. Move it to the profile's `secrets`, and name that with `secret`."
                )

    def _warn(self, what: str) -> None:
        if what not in self._warned:
            self._warned.add(what)
            logging.getLogger(__name__).warning("A shared server does not use %s.", what)


class _AllowList:
    """Files and glob patterns, and the folders that hold nothing but data, where any pattern and any new file works."""

    def __init__(self, project_dir: Path, locations: Locations) -> None:
        self.files: set[str] = set()
        self.folders: set[str] = set()
        self._project_dir = os.path.realpath(project_dir)
        self._code = tuple(os.path.realpath(folder) + os.sep for folder in locations.code)
        self._private = {os.path.realpath(path) for path in locations.private}
        self._scan(self._project_dir, declared=False)
        for location in locations.declared:
            self._declare(location)
        for location in locations.written:
            if not location.endswith("/"):
                self._declare(location)
            elif self._holds_nothing_private(location):
                self.folders.add(location)
                self.files.add(location.rstrip("/"))
        for paths in (self.files, self.folders):
            paths.update(list(self._as_relative(paths)))

    def _declare(self, location: str) -> None:
        if _URL.match(location):
            start = _WILDCARD.split(location)[0]
            self.files.add(location) if start == location else self.folders.add(start.rpartition("/")[0])
            return
        path = os.path.join(self._project_dir, os.path.expanduser(location.removeprefix("file://")))
        if os.path.isdir(path):
            self._scan(os.path.realpath(path), declared=True)
        else:
            self.files.update(filter(self._is_public, [path, *filter(os.path.isfile, glob.glob(path, recursive=True))]))

    def _scan(self, folder: str, declared: bool) -> tuple[set[str], bool]:
        """Allow the data under a folder. Return its kinds of data file, and whether the folder holds nothing else."""
        try:
            entries = list(os.scandir(folder))
        except OSError:
            return set(), False
        if folder in self._private or any(entry.name == "pyvenv.cfg" for entry in entries):
            return set(), False
        suffixes: set[str] = set()
        only_data = folder != self._project_dir and not (folder + os.sep).startswith(self._code)
        for entry in entries:
            if entry.is_dir(follow_symlinks=False) and not entry.name.startswith(".") and entry.name != "node_modules":
                inner, inner_only_data = self._scan(entry.path, declared)
                suffixes |= inner
                only_data &= inner_only_data
            elif (data := _DATA.fullmatch(entry.name)) and self._is_data(entry, declared):
                self.files.add(entry.path)
                suffixes.add(data[1])
            elif entry.is_symlink() or not _BESIDE_DATA.fullmatch(entry.name):
                only_data = False
        if suffixes and only_data:
            self.folders.add(folder)
        else:  # DuckDB checks a pattern itself, and then each file that matches it.
            self.files.update(os.path.join(folder, stars + suffix) for suffix in suffixes for stars in ("*", "**/*"))
        return suffixes, only_data

    def _is_data(self, entry: os.DirEntry[str], declared: bool) -> bool:
        if entry.is_symlink():
            target = os.path.basename(os.path.realpath(entry.path))
            return declared and bool(_DATA.fullmatch(target)) and self._is_public(entry.path)
        return entry.is_file() and entry.path not in self._private and not _KEY_FILE.fullmatch(entry.name)

    def _holds_nothing_private(self, folder: str) -> bool:
        real = os.path.realpath(folder) + os.sep
        return not real.startswith(self._code) and not any(each.startswith(real) for each in self._private)

    def _is_public(self, path: str) -> bool:
        real = os.path.realpath(path)
        return real not in self._private and not _NEVER.fullmatch(os.path.basename(real))

    def _as_relative(self, paths: set[str]) -> Iterator[str]:
        """Yield each path as DuckDB checks it.

        DuckDB checks a relative name as if it began at the current folder, and then finds it in the project's.
        """
        if (here := os.getcwd()) != self._project_dir:
            for path in paths:
                if not _URL.match(path):
                    twin = os.path.join(here, os.path.relpath(path, self._project_dir))
                    if not os.path.lexists(twin):
                        yield twin
