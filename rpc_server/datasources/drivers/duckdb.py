"""`duckdb:path/to/file.duckdb`. It is attached read-only to a database of the driver's own, while it is read."""

from __future__ import annotations

from pathlib import Path

from rpc_server.adapters import Session
from rpc_server.adapters.duckdb import DuckDBAdapter
from rpc_server.datasources.drivers.engine import SchemaDriver
from rpc_server.errors import ConfigError, DatabaseError


class DuckDBDriver(SchemaDriver):
    """Reads the tables of a DuckDB file."""

    dialect = "duckdb"
    database = "outside"

    def connect(self) -> Session:
        if not (path := self.source.path()).is_file():
            raise DatabaseError(f"there is no file {path}.")
        # Closing a file a second time in one process would release the warehouse's lock on it.
        if (own := self.source.folder / Path(str(self.source.target.get("path")))).is_file() and own.samefile(path):
            raise ConfigError("its file is the target's own. Declare its tables as ordinary sources.")
        attachment = {"path": str(path), "alias": self.database, "type": "duckdb", "read_only": True}
        return self.open_session(DuckDBAdapter, {"path": ":memory:", "attach": [attachment]})

    def default_schemas(self) -> list[str]:
        return ["main"]

    def chosen_schemas(self) -> list[str]:
        return list(self.source.options("schema").values())
