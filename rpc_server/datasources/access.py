"""One task's use of the catalog: it opens drivers, applies templates, and turns any failure into a masked error."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

from rpc_server.adapters import Column, Session
from rpc_server.adapters.transfer import Feed, Field, Filter, Transfer
from rpc_server.cancellation import Scope
from rpc_server.config.credentials import embedded_credentials
from rpc_server.config.rendering import ConfigRenderer
from rpc_server.datasources import templates, values
from rpc_server.datasources.catalog import DatabaseCatalog, OutsideTable
from rpc_server.datasources.documents import Database, Document
from rpc_server.datasources.driver import ENTRY_POINT_GROUP, Driver, DriverTable, Source
from rpc_server.errors import Cancelled, ConfigError, DatabaseError, Error, suggest
from rpc_server.redaction import MASK, Secrets

if TYPE_CHECKING:
    from rpc_server.adapters import Adapter
    from rpc_server.config import ProjectConfig
    from rpc_server.templating import Engine

# Narrower than a profile's, since `key` and `key.format` are plain settings of many connectors.
_CREDENTIAL_KEY = re.compile(r"pass(?:word|wd|phrase)|secret|token|credential|jaas|(?:api|access|private).?key", re.I)


class ProjectSettings(Protocol):
    """The parts of a project that templates and drivers are configured from."""

    @property
    def config(self) -> ProjectConfig: ...
    @property
    def engine(self) -> Engine: ...
    @property
    def adapter(self) -> Adapter: ...


class NoSuchTable(DatabaseError):
    """Raised when an outside system has no table of that name."""


@dataclass
class Opened:
    """A table, with the driver that reaches it."""

    driver: Driver
    table: DriverTable
    rendered: templates.RenderedTemplates

    @cached_property
    def fields(self) -> list[Field]:
        return values.checked_fields(self.driver.columns(self.table))

    def feed(self, fields: Sequence[Field], filters: Sequence[Filter]) -> Feed:
        rows = self.driver.scan(self.table, fields, filters)
        return rows if isinstance(rows, Feed) else Feed(fields, values.plain(rows, fields, self.driver.source.scope))

    def in_place(self) -> str | None:
        return None if self.table.connector.get("connector") == "staged" else self.driver.in_place(self.table)


class SourceAccess:
    """Opens outside tables for one task."""

    def __init__(
        self,
        catalog: DatabaseCatalog,
        environment: ProjectSettings,
        secrets: Secrets,
        scope: Scope,
        hints: Mapping[str, Any],
    ) -> None:
        self.catalog = catalog
        self._environment = environment
        self._secrets = secrets
        self._scope = scope
        self._hints = dict(_flattened(hints))

    @contextmanager
    def driver(self, database: Database, doing: str) -> Iterator[Driver]:
        """Yield a driver for the length of the block. `doing` opens the message of any failure in it."""
        from importlib.metadata import entry_points

        _refuse_broken(database)
        try:
            cache = self.catalog.cache_of(database)
            if (driver_class := cache.get(Driver)) is None:
                driver_class = cache[Driver] = entry_points(group=ENTRY_POINT_GROUP)[database.driver].load()
            with closing(driver_class(self._source(database))) as driver:
                yield driver
        except Cancelled:
            raise
        except Exception as error:
            self._scope.check()
            raise self._explained(error, doing) from None

    @contextmanager
    def open(self, outside: OutsideTable, method: str = templates.SCAN) -> Iterator[Opened]:
        """Yield the table with its driver. `method` is Scan to read it, or Modify to write it."""
        rendered, reading = self.render(outside, method), method == templates.SCAN
        doing = f"Could not {'read' if reading else 'write'} the outside table '{outside}'"
        with self.driver(outside.database, doing) as driver:
            provided = driver.connector(DriverTable(outside.name, dict(rendered.connector)), method)
            rendered.connector |= dict(_flattened(provided))
            name = driver.find(DriverTable(outside.name, rendered.connector))
            if name is None and reading:
                raise NoSuchTable(f"there is no such table.{suggest(outside.name, driver.tables())}")
            yield Opened(driver, DriverTable(name or outside.name, rendered.connector), rendered)

    def columns(self, outside: OutsideTable, session: Session) -> list[Column]:
        """Return an outside table's columns, with the types that the session's queries would see."""
        with self.open(outside) as opened:
            return [Column(field.name, Transfer.of(session).type_of(field)) for field in opened.fields]

    def render(self, outside: OutsideTable, method: str) -> templates.RenderedTemplates:
        """Return what the matching templates say of a table, for this method."""
        database = outside.database
        matching = [each for each in self.catalog.templates if each.matches(database.name, method)]
        for document in (database, *matching):
            _refuse_broken(document)
        path = ".".join(filter(None, (database.catalog, database.schema, outside.name)))
        built_in = {"name": f"{database.name}-{outside.name}", "database": database.name, "path": path}
        built_in |= {"schema": database.schema, "table": outside.name}
        built_in |= {"catalog": database.catalog} if database.catalog else {}
        used = "\n".join(each.connector + each.yaml for each in matching)
        return templates.render(matching, method, built_in, self._settings(database.package, used))

    def mask(self, text: str) -> str:
        for credential in sorted(filter(None, embedded_credentials(text)), key=len, reverse=True):
            text = text.replace(credential, MASK)
        return self._secrets.mask(text)

    def shown(self, connector: Mapping[str, str]) -> dict[str, str]:
        return {key: MASK if _CREDENTIAL_KEY.search(key) else self.mask(value) for key, value in connector.items()}

    def step(self, outside: OutsideTable, connector: Mapping[str, str]) -> dict[str, Any]:
        """Return the members of a step of `specify` that say which table it is about."""
        return {"schema": outside.database.schema, "table": outside.name, "connector": self.shown(connector)}

    def _settings(self, package: str, used: str) -> dict[str, str]:
        """Return the vars that a template or a connector could read, and the hints over them."""
        config = self._environment.config
        variables = config.vars_for(package)
        render = ConfigRenderer(self._environment.engine, variables, config.env_var, config.target).value
        wanted = ((key, value) for key, value in _flattened(variables) if key in used or key.count(".") > 1)
        settings = {key: str(render(value, native=False)) for key, value in wanted if key not in self._hints}
        return settings | self._hints

    def _source(self, database: Database) -> Source:
        config = self._environment.config
        return Source(
            url=database.url,
            schema=database.schema,
            catalog=database.catalog,
            dialect=database.dialect,
            folder=config.packages[database.package].root,
            target=config.target,
            target_dialect=self._environment.adapter.dialect.name,
            scope=self._scope,
            cache=self.catalog.cache_of(database),
        )

    def _explained(self, error: Exception, doing: str) -> Error:
        """Return a driver's failure as a masked error.

        Its position would be one in SQL of our own, so it is dropped.
        """
        if not isinstance(error, Error):
            return DatabaseError(self._secrets.mask(f"{doing}: {type(error).__name__}: {error}"))
        return type(error)(self._secrets.mask(f"{doing}: {error.message}"), file=error.file, line=error.line)


def _refuse_broken(document: Document) -> None:
    if problem := document.problem:
        raise ConfigError(problem.message, file=problem.file, line=problem.line)


def _flattened(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Yield nested settings as text under dotted keys: `a: {b: 1}` gives `a.b`."""
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key}.")
        elif value is not None:
            yield f"{prefix}{key}", str(value).lower() if isinstance(value, bool) else str(value)
