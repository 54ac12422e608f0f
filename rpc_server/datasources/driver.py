"""What a driver implements. Ours are found through entry points, like anyone's."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import parse_qsl, unquote

from rpc_server.adapters.transfer import Feed, Field, Filter, Row
from rpc_server.cancellation import Scope
from rpc_server.errors import ConfigError, suggest

ENTRY_POINT_GROUP = "rpc_server.drivers"

# The scheme, SQLite's own `file:` after it, and an empty or local host.
_BEFORE_PATH = re.compile(r"^[^:]*:(?:file:)?(?://(?:localhost(?=/))?)?")


@dataclass(frozen=True, repr=False)
class Source:
    """A Database document, and the task that is using it."""

    #: With its variables filled in, and without any leading `jdbc:`.
    url: str
    schema: str
    catalog: str | None
    dialect: str | None
    #: What a relative path starts from: the folder of the project or package that has the document.
    folder: Path
    #: What templates see as `target`, and the name of the target's SQL dialect in sqlglot.
    target: Mapping[str, Any]
    target_dialect: str
    scope: Scope
    #: Kept between requests, until the project is loaded again. Several threads may use it at once.
    cache: dict[Any, Any]

    def path(self) -> Path:
        """Return the file or folder of a URL such as `sqlite:data/shop.db` or `sqlite:///var/shop.db`."""
        text = unquote(_BEFORE_PATH.sub("", self.url).partition("?")[0])
        path = self.folder / Path(text).expanduser()
        # SQLAlchemy spells a relative path with three slashes.
        relative = self.folder / text[1:]
        return relative if text.startswith("/") and not path.exists() and relative.exists() else path

    def options(self, *known: str) -> dict[str, str]:
        """Return the URL's query. A key that is not among `known` is an error."""
        options = dict(parse_qsl(self.url.partition("?")[2].replace("+", "%2B")))
        for key in options.keys() - set(known):
            hint = suggest(key, known) or f" Known: {', '.join(known) or 'none'}."
            raise ConfigError(f"The URL has an unknown option '{key}'.{hint}")
        return options


@dataclass(frozen=True)
class DriverTable:
    """A table as a driver is given it."""

    name: str
    #: What the matching templates, and then `Driver.connector`, say of how to reach it.
    connector: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Receipt:
    """The note that an export leaves with its sink, so that a later one can tell what it would overwrite."""

    target: str
    node: str
    columns: list[str]


class Deployer(ABC):
    """Changes one thing in an outside system, in a way that can be undone. Each verb is safe to repeat."""

    @abstractmethod
    def exists(self) -> bool: ...

    @abstractmethod
    def create(self, feed: Feed) -> None: ...

    @abstractmethod
    def update(self, feed: Feed) -> None: ...

    @abstractmethod
    def delete(self) -> None: ...

    @abstractmethod
    def specify(self) -> str:
        """Return what `create` or `update` would do. It changes nothing."""

    @abstractmethod
    def restore(self) -> None:
        """Put back what was there before, however far the other verbs got."""

    def finish(self) -> None:  # noqa: B027
        """Make the change last, once everything has succeeded, and let go of what `restore` would need."""

    def columns(self) -> Sequence[str]:
        """Return the column names of the table that exists, if `update` could drop some."""
        return ()

    def receipt(self) -> Receipt | None:
        """Return the receipt that the last export left, if there is one."""
        return None

    def can_keep(self) -> bool:
        """Return False for a table that should hold a receipt, where this user may not store one."""
        return True

    def keep(self, receipt: Receipt) -> None:  # noqa: B027
        """Store this receipt as part of the `create` or `update` that follows."""


class Driver(ABC):
    """Reads, and perhaps writes, one outside system.

    One instance serves one use, on one thread, and is then closed. It should connect only when first asked.
    """

    #: The sqlglot dialect of the engine behind it. Between two engines of one dialect, columns keep their own types.
    dialect: ClassVar[str | None] = None

    def __init__(self, source: Source) -> None:
        self.source = source

    @abstractmethod
    def tables(self) -> Iterable[str]: ...

    @abstractmethod
    def columns(self, table: DriverTable) -> Sequence[Field]: ...

    @abstractmethod
    def scan(self, table: DriverTable, columns: Sequence[Field], filters: Sequence[Filter]) -> Iterable[Row] | Feed:
        """Return rows of these columns, in this order. It may leave out rows that fail a filter, and need not."""

    def find(self, table: DriverTable) -> str | None:
        """Return the system's own spelling of the table's name, or None if there is no such table."""
        names = list(self.tables())
        alike = [name for name in names if name.casefold() == table.name.casefold()]
        return table.name if table.name in alike else alike[0] if len(alike) == 1 else None

    def in_place(self, table: DriverTable) -> str | None:
        """Return a query by which a DuckDB target can read the table where it is, if there is one."""
        return None

    def connector(self, table: DriverTable, method: str) -> Mapping[str, str]:
        """Return settings that depend on the run, to lay over those of the templates. `method` is Scan or Modify."""
        return {}

    def location(self, table: DriverTable) -> str | None:
        """Return text that is the same for a table under every name and URL. None if there is no such table."""
        return f"{self.source.url}\0{table.name}\0"

    def locations_read(self, table: DriverTable) -> Sequence[str]:
        """Return the `location` of the table, and of each table that it is a view of."""
        return list(filter(None, [self.location(table)]))

    def deployer(self, table: DriverTable) -> Deployer | None:
        """Return what writes a model to this table, if the system can be a sink."""
        return None

    def close(self) -> None:  # noqa: B027
        """Let go of any connection."""
