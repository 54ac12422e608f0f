"""One table's files, and what each format needs in order to make a DuckDB query of them."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from rpc_server.adapters import Relation
from rpc_server.adapters.sqltext import literal
from rpc_server.datasources import DriverTable
from rpc_server.datasources.drivers.engine import EngineDriver


class FileQuery(NamedTuple):
    """A DuckDB query of a table's files."""

    query: str
    #: False if the query reads a copy, which goes when the driver closes.
    lasts: bool = True


@dataclass
class FileReader:
    """The files of one table, and the helpers that formats share."""

    driver: EngineDriver
    table: DriverTable
    #: The file or the folder, and the files that it stands for.
    path: Path
    files: Sequence[Path]

    def ask(self, sql: str) -> list[Any]:
        return self.driver.session.execute(sql).rows

    def shown(self, file: Path) -> str:
        """Return a file's name for an error."""
        folder = self.driver.source.folder
        return str(file.relative_to(folder) if file.is_relative_to(folder) else file)

    def arguments(self) -> str:
        """Return the first arguments of DuckDB's readers.

        A pattern is used where it finds the same files, so a view sees later ones.
        """
        listed = f"[{', '.join(literal(pattern(file)) for file in self.files)}]"
        if not self.path.is_dir():
            return f"{listed}, hive_partitioning = false"
        if sorted(self.path.glob(wildcard := f"**/*{self.files[0].suffix}")) == self.files:
            listed = literal(f"{pattern(self.path)}/{wildcard}")
        return f"{listed}, hive_partitioning = {bool(self.partition_keys)}"

    @property
    def partition_keys(self) -> list[str]:
        """Return the keys of the `key=value` folders inside the table's own."""
        folders = self.files[0].parent.relative_to(self.path).parts if self.path.is_dir() else ()
        return [folder.partition("=")[0] for folder in folders if "=" in folder]

    def select(self, columns: Mapping[str, str], source: str) -> str:
        """Return a query that names each column, since a view of `*` would swap those that a file reorders."""
        columns = {**columns, **{key: Relation.quoted(key) for key in self.partition_keys if key not in columns}}
        return f"select {', '.join(f'{sql} as {Relation.quoted(name)}' for name, sql in columns.items())} from {source}"

    def checked(self, name: str, cast: str, is_kept: str) -> str:
        """Return SQL for a column's `cast` that fails for a value of which `is_kept` is false.

        A view keeps its types while the file changes, and a bare cast would round.
        """
        problem = f"Column '{name}' of {self.shown(self.path)} no longer fits its type. Build the view again. It has "
        failure = f"error({literal(problem)} || {Relation.quoted(name)}::VARCHAR)"
        return f"case when not ({is_kept}) then {failure} else {cast} end"

    def remembered(self, survey: Callable[[], FileQuery]) -> FileQuery:
        """Return the query from `survey`, which takes a pass over the files and so runs only when they change."""
        stats = [(file, file.stat()) for file in self.files]
        stamp = [(file, each.st_size, each.st_mtime_ns, each.st_ctime_ns) for file, each in stats], self.table.connector
        cache = self.driver.source.cache
        known_stamp, reading = cache.get(self.path, (None, None))
        if known_stamp != stamp and (reading := survey()).lasts:
            cache[self.path] = stamp, reading
        return reading


def pattern(path: Path) -> str:
    """Return a path with its wildcards escaped, since DuckDB takes every path for a pattern."""
    return re.sub(r"[*?\[]", r"[\g<0>]", str(path))
