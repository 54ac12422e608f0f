"""Binds a unit test to the model that it tests: once for each version of that model."""

from __future__ import annotations

import csv
import os
from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from rpc_server.cancellation import Scope
from rpc_server.context.nodes import Fixture, Node, Ref, UnitTest
from rpc_server.errors import CompilationError
from rpc_server.manifest.manifest import Manifest, ref_key
from rpc_server.manifest.parsers.patches import parse_target


def bind_unit_test(manifest: Manifest, test: Node) -> Iterator[tuple[Node, Node]]:
    """Yield the unit test and its model, once for each version that it tests."""
    key, definition = ref_key(test.refs[0]), test.unit_test
    assert definition
    model = manifest.find(key, package=test.package_name)
    if model is None:
        model = manifest.disabled_index.get(key, {}).get(test.package_name)
        if model is None:
            raise CompilationError(f"The unit test '{test.name}' tests {manifest.not_found(key)}")
        yield replace(test, config={**test.config, "enabled": False}), model
        return
    if test.enabled:
        _check_incremental(test, definition, model)
    given = [_with_rows(manifest, test, fixture) for fixture in definition.given]
    test = replace(test, schema=model.schema, unit_test=replace(definition, given=given))
    if model.version is None:
        yield test, model
        return
    rule = {name: list(map(str, versions or ())) for name, versions in (definition.versions or {}).items()}
    for other, packages in list(manifest.index.items()):
        if other[:2] == key and len(other) == 3 and (version := packages.get(model.package_name)):
            wanted = other[2] in (rule.get("include") or other[2:]) and other[2] not in rule.get("exclude", ())
            if wanted:
                yield replace(test, unique_id=f"{test.unique_id}_v{other[2]}", version=version.version), version


def _check_incremental(test: Node, definition: UnitTest, model: Node) -> None:
    if "macro.dbt.is_incremental" not in model.macros:
        return
    incremental = (definition.overrides or {}).get("macros", {}).get("is_incremental")
    if not isinstance(incremental, bool):
        raise CompilationError(f"The unit test '{test.name}' must override is_incremental, with true or false.")
    if incremental and all(given.input != "this" for given in definition.given):
        raise CompilationError(f"The unit test '{test.name}' sets is_incremental, so it needs `this` as an input.")


def _with_rows(manifest: Manifest, test: Node, fixture: Fixture) -> Fixture:
    if fixture.rows is not None:
        return fixture
    target = parse_target(fixture.input)
    seed = manifest.find_ref(target, test.package_name) if isinstance(target, Ref) else None
    if seed is None or seed.root_path is None:
        raise CompilationError(f"The input {fixture.input} of the unit test '{test.name}' needs rows, or a fixture.")
    from rpc_server.tabular.table import seed_table

    path = os.path.join(seed.root_path, seed.original_file_path)
    table = seed_table(path, seed.original_file_path, seed.config, Scope())
    cells = None
    with suppress(OSError, csv.Error), open(path, encoding="utf-8", errors="replace") as stream:
        cells = list(csv.DictReader(stream))
    names = [column.name for column in table.columns]
    return replace(fixture, rows=[dict(zip(names, row, strict=True)) for row in table.rows()], seed_cells=cells)
