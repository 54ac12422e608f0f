"""Reads `Database` and `TableTemplate` documents. Nothing here connects, or imports a driver."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from rpc_server import schema
from rpc_server.datasources import placeholders
from rpc_server.datasources.driver import ENTRY_POINT_GROUP
from rpc_server.errors import Cancelled, ConfigError, Error, ProjectDiagnostic, suggest
from rpc_server.yamlio import YamlLines, load_yaml

_SCHEMAS = {"Database": "documents/database.json", "TableTemplate": "documents/table_template.json"}
_SEPARATOR = re.compile(r"^(?=---(?:\s|$))", re.MULTILINE)
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*(?=:)", re.IGNORECASE)
_SCHEME_ALIASES = {
    "postgres": "postgresql",
    "sqlite3": "sqlite",
    **dict.fromkeys(("files", "csv", "json", "parquet"), "file"),
}
_JDBC_DIALECTS = ("ansi", "mysql", "calcite")
_PLACEHOLDER = re.compile(r"\{\{.*?\}\}")


@dataclass(frozen=True, kw_only=True)
class Document:
    """One YAML document, with its place and any problem."""

    name: str
    package: str
    file: str
    line: int
    #: Why it cannot be used. It is kept all the same, so that what needs it fails with the cause.
    problem: ProjectDiagnostic | None = None


@dataclass(frozen=True, kw_only=True)
class Database(Document):
    """An outside system: its URL and driver, and the schema by which SQL names it."""

    schema: str
    url: str = field(default="", repr=False)
    #: The name of its driver's entry point.
    driver: str = ""
    catalog: str | None = None
    dialect: str | None = None


@dataclass(frozen=True, kw_only=True)
class TableTemplate(Document):
    """Connector settings and resources for the tables that it matches."""

    databases: tuple[str, ...] = ()
    methods: tuple[str, ...] = ()
    connector: str = ""
    yaml: str = ""

    def matches(self, database: str, method: str) -> bool:
        return database in (self.databases or [database]) and method in (self.methods or [method])


def read_documents(text: str, package: str, file: str, render_url: Callable[[str], str]) -> Iterator[Document]:
    """Yield the documents of one file. A bad one spoils no other."""
    line = 1
    for part in _SEPARATOR.split(text):
        reader = _Reader(part, package, file, line)
        try:
            if document := reader.read(render_url):
                yield document
        except Cancelled:
            raise
        except Error as error:
            yield reader.broken(error)
        line += part.count("\n")


class _Reader:
    """Reads one document. The lines of its errors count from its own start until `broken` places them in the file."""

    def __init__(self, text: str, package: str, file: str, line: int) -> None:
        self._text = text
        self._place: dict[str, Any] = {"package": package, "file": file, "line": line}
        self._data: Any = None

    def read(self, render_url: Callable[[str], str]) -> Document | None:
        """Return the document, or None if it is empty. Raise if it is not valid."""
        self._data = data = load_yaml(self._text, self._place["file"])
        if data is None:
            return None
        kind = self._text_at("kind")
        if kind not in _SCHEMAS:
            found = f"is '{kind}'" if kind else "is required"
            raise self._error(f"The field 'kind' {found}. It can be Database or TableTemplate.", "kind")
        if problem := _validator(kind).problem(data):
            # The explanation quotes the value, which here could hold a password.
            hidden = problem[0] in ("spec", "spec.url") and problem[1].startswith("Invalid")
            expected = "text, in quotes if it starts with '{{'" if problem[0] == "spec.url" else "a dictionary"
            message = f"Invalid field '{problem[0]}': it must be {expected}." if hidden else problem[1]
            raise self._error(message, *problem[0].split("."))
        name, spec = data["metadata"]["name"], data["spec"]
        return self._database(name, spec, render_url) if kind == "Database" else self._template(name, spec)

    def broken(self, error: Error) -> Document:
        """Return a stand-in that carries the error, placed in the file."""
        line = self._place["line"] + (error.line or 1) - 1
        kind, name = self._text_at("kind"), self._text_at("metadata", "name")
        message = f"{kind} '{name}': {error.message}" if name and kind in _SCHEMAS else error.message
        fields = {"name": name, "problem": ProjectDiagnostic(message, self._place["file"], line), **self._place}
        if kind == "Database" and (shown_as := self._text_at("spec", "schema") or name):
            return Database(schema=shown_as, **fields)
        if kind == "TableTemplate":
            return TableTemplate(**fields, databases=self._list_at("databases"))
        return Document(**fields)

    def _database(self, name: str, spec: dict[str, Any], render_url: Callable[[str], str]) -> Database:
        try:
            url = re.sub(r"(?i)^jdbc:", "", render_url(spec["url"]).strip())
        except Cancelled:
            raise
        except Error as error:
            raise self._error(f"Invalid field 'spec.url': {error.message}", "spec", "url") from None
        if (dialect := spec.get("dialect")) and dialect.lower() not in _JDBC_DIALECTS:
            self._check_dialect(dialect)
        return Database(
            name=name,
            schema=spec.get("schema") or name,
            url=url,
            driver=self._driver(url, spec.get("driver")),
            catalog=spec.get("catalog"),
            dialect=dialect,
            **self._place,
        )

    def _driver(self, url: str, named: str | None) -> str:
        from importlib.metadata import entry_points

        installed = {entry.name: entry.value for entry in entry_points(group=ENTRY_POINT_GROUP)}
        listed = f"The installed drivers are: {', '.join(sorted(installed))}."
        for name, value in installed.items():
            if named in (name, value, value.replace(":", ".")):
                return name
        # Any other dotted name is a JDBC driver's class, which says no more than the scheme does.
        if named and (":" in named or "." not in named):
            raise self._error(f"Invalid field 'spec.driver': there is no driver '{named}'. {listed}", "spec", "driver")
        if (match := _SCHEME.match(url)) is None:
            raise self._error(f"Invalid field 'spec.url': it must start with a scheme and ':'. {listed}", "spec", "url")
        scheme = match[0].lower()
        system = scheme.partition("+")[0]  # SQLAlchemy adds the name of a Python library.
        if (name := scheme if scheme in installed else _SCHEME_ALIASES.get(system, system)) not in installed:
            message = f"Invalid field 'spec.url': there is no driver for the scheme '{scheme}'. {listed}"
            raise self._error(message, "spec", "url")
        return name

    def _check_dialect(self, dialect: str) -> None:
        from sqlglot.dialects import DIALECT_MODULE_NAMES as names

        if dialect.lower() not in names:
            hint = suggest(dialect.lower(), names) or " It can be ANSI, MySQL, Calcite or a dialect of sqlglot."
            raise self._error(f"Invalid field 'spec.dialect': '{dialect}' is unknown.{hint}", "spec", "dialect")

    def _template(self, name: str, spec: dict[str, Any]) -> TableTemplate:
        parts: dict[str, Any] = {part: spec.get(part) or "" for part in ("connector", "yaml")}
        for part, text in parts.items():
            try:
                placeholders.check(text)
                if part == "connector":
                    _check_settings(text)
            except ConfigError as error:
                located = self._error(f"Invalid field 'spec.{part}': {error.message}", "spec", part)
                if located.line and error.line and "\n" in text:  # A block starts below its key.
                    located.line += error.line
                raise located from None
        parts |= {key: self._list_at(key) for key in ("databases", "methods")}
        return TableTemplate(name=name, **parts, **self._place)

    def _at(self, *path: str) -> Any:
        value = self._data
        for key in path:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def _text_at(self, *path: str) -> str:
        return value if isinstance(value := self._at(*path), str) else ""

    def _list_at(self, key: str) -> tuple[str, ...]:
        value = self._at("spec", key) or []
        return tuple(map(str, value if isinstance(value, list) else [value]))

    def _error(self, message: str, *path: str) -> ConfigError:
        steps = (int(step) if step.isdigit() else step for step in path)
        lines = YamlLines(self._text)
        return ConfigError(message, line=lines.of(*steps) or lines.of("kind"))


def _check_settings(text: str) -> None:
    for number, line in enumerate(text.splitlines(), 1):
        if (rest := _PLACEHOLDER.sub("", line).strip()) and rest[0] not in "#!" and "=" not in rest:
            raise ConfigError("each line must be `key = value`.", line=number)


@cache
def _validator(kind: str) -> schema.Validator:
    return schema.Validator(schema.load(_SCHEMAS[kind]), "field")
