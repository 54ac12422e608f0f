"""Unit tests, with their fixtures read into rows."""

from __future__ import annotations

from typing import Any

from rpc_server.context.nodes import Fixture, Ref, UnitTest
from rpc_server.errors import CompilationError
from rpc_server.manifest.parsers.base import Parsed, fqn_prefix
from rpc_server.manifest.parsers.blocks import fixture_key
from rpc_server.manifest.parsers.entries import PropertyFile
from rpc_server.manifest.parsers.shapes import Entry


def parse_unit_test(file: PropertyFile, entry: Entry, parsed: Parsed) -> None:
    source, name, model = file.source, entry["name"], entry["model"]
    overrides, versions = entry.get("overrides"), entry.get("versions")
    test = UnitTest(
        model=model,
        given=[_fixture(file, given, given["input"]) for given in entry["given"]],
        expect=_fixture(file, entry["expect"]),
        overrides=overrides and {key: overrides.get(key) or {} for key in ("macros", "vars", "env_vars")},
        versions=versions and {key: versions.get(key) for key in ("include", "exclude")},
    )
    node = file.parser.new_node(
        "unit_test",
        name,
        source,
        unique_id=f"unit_test.{source.package}.{model}.{name}",
        fqn=[*fqn_prefix(source.package, source.original_file_path.partition("/")[2]), model, name],
        config_patch=entry.get("config") or {},
        description=entry.get("description") or "",
        refs=(Ref(model, source.package),),
        unit_test=test,
    )
    node.tags = tuple(node.config["tags"])
    parsed.nodes.append(node)


def _fixture(file: PropertyFile, entry: Entry, input: str = "") -> Fixture:
    """Return a fixture.

    With no rows and no fixture, `rows` stays None: the input is a seed, and its own rows are used.
    """
    form, name, rows = entry.get("format") or "dict", entry.get("fixture"), entry.get("rows")
    if form not in ("dict", "csv", "sql"):
        raise CompilationError(f"A fixture's format must be dict, csv or sql, but is '{form}'.")
    if name and form != "dict":
        rows = file.parser.look_up(fixture_key(file.source.package, name, form))
        if rows is None:
            raise CompilationError(f"There is no fixture file named {name}.{form} in the tests' `fixtures` folder.")
    if not isinstance(rows, list | None if form == "dict" else str):
        raise CompilationError(f"A fixture's rows do not match its format, {form}.")
    if form == "csv":
        from rpc_server.tabular.reader import fixture_rows

        rows = fixture_rows(str(rows))
    return Fixture(
        rows=_full_row_first(rows) if isinstance(rows, list) else rows, format=form, fixture=name, input=input
    )


def _full_row_first(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return the rows with one that has no nulls first, since some engines type a union by its first row."""
    rows = list(rows)
    full = next((index for index, row in enumerate(rows) if None not in row.values()), 0)
    if full:
        rows[0], rows[full] = rows[full], rows[0]
    return rows
