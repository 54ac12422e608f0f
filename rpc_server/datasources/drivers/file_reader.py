"""One table's files, and what each format needs in order to make a DuckDB query of them."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from rpc_server.adapters.sqltext import literal
from rpc_server.datasources import Table
from rpc_server.datasources.drivers.engine import EngineDriver

#: The rows that rule out most guesses about a column, before the whole file is read.
SAMPLE_ROWS = 1000


class Reading(NamedTuple):
    query: str
    #: False if the query reads a copy, which goes when the driver closes.
    lasts: bool = True


@dataclass
class FileReader:
    driver: EngineDriver
    table: Table
    #: The file or the folder, and the files that it stands for.
    path: Path
    files: Sequence[Path]

    def ask(self, sql: str) -> list[Any]:
        return self.driver.session.execute(sql).rows

    def shown(self, file: Path) -> str:
        """A file's name for an error."""
        folder = self.driver.source.folder
        return str(file.relative_to(folder) if file.is_relative_to(folder) else file)

    def arguments(self) -> str:
        """How DuckDB's readers start. A pattern is used where it finds the same files, so a view sees later ones."""
        listed = f"[{', '.join(literal(pattern(file)) for file in self.files)}]"
        if not self.path.is_dir():
            return f"{listed}, hive_partitioning = false"
        if sorted(self.path.glob(wildcard := f"**/*{self.files[0].suffix}")) == self.files:
            listed = literal(f"{pattern(self.path)}/{wildcard}")
        return f"{listed}, hive_partitioning = {self.is_partitioned}"

    @property
    def is_partitioned(self) -> bool:
        """Only `key=value` folders inside the table's own count."""
        return self.path.is_dir() and "=" in str(self.files[0].parent.relative_to(self.path))

    def remembered(self, survey: Callable[[], Reading]) -> Reading:
        """Choosing types takes a pass over the files, so it is done again only when they change."""
        stats = [(file, file.stat()) for file in self.files]
        stamp = [(file, each.st_size, each.st_mtime_ns, each.st_ctime_ns) for file, each in stats], self.table.connector
        cache = self.driver.source.cache
        known_stamp, reading = cache.get(self.path, (None, None))
        if known_stamp != stamp and (reading := survey()).lasts:
            cache[self.path] = stamp, reading
        return reading


def pattern(path: Path) -> str:
    """DuckDB takes every path for a pattern."""
    return re.sub(r"[*?\[]", r"[\g<0>]", str(path))
