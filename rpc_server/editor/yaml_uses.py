"""The columns that a node names outside its SQL: in its config, in a test's arguments, or in a unit test's rows."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from rpc_server.context.namespace import BUILT_IN
from rpc_server.context.nodes import Node
from rpc_server.editor.tags import named_nodes
from rpc_server.manifest.manifest import Manifest

_COLUMN = re.compile(r'[^\W\d]\w*|"[^"]+"|`[^`]+`')
_COLUMN_CONFIGS = ("updated_at", "check_cols", "merge_update_columns", "merge_exclude_columns")
_PLAIN_TESTS = frozenset(f"macro.{BUILT_IN}.test_{name}" for name in ("unique", "not_null"))


class NamedColumn(NamedTuple):
    """A column's name, with the node that has it and the key that names it."""

    # The node that must have the column.
    owner: Node
    # As it was typed, with any quotes.
    name: str
    # The config or the key that names it.
    key: str


def plain_test_column(manifest: Manifest, test: Node) -> NamedColumn | None:
    """Return the column of a built-in `unique` or `not_null` test, if that is all that the test reads."""
    parents = manifest.parents.get(test.unique_id, ())
    if not test.generic_test or _PLAIN_TESTS.isdisjoint(test.macros) or test.config.get("where") or len(parents) != 1:
        return None
    name = test.generic_test.kwargs.get("column_name", "")
    return NamedColumn(manifest.resources[parents[0]], name, "column_name") if _is_column(name) else None


def configured_columns(node: Node) -> Iterator[NamedColumn]:
    """Yield the columns of its own that a model's or a snapshot's config needs."""
    config = node.config
    if node.resource_type != "snapshot" and node.materialized != "incremental":
        return
    strategy = config.get("incremental_strategy")
    keys = [
        *_COLUMN_CONFIGS,
        "event_time" if strategy == "microbatch" else "",
        "" if strategy == "append" else "unique_key",
    ]
    for key in filter(config.get, keys):
        for name in config[key] if isinstance(config[key], list) else [config[key]]:
            if _is_column(name) and (key, name) != ("check_cols", "all"):
                yield NamedColumn(node, name, key)


def fixture_columns(manifest: Manifest, test: Node) -> Iterator[NamedColumn]:
    """Yield the columns that a unit test gives and expects."""
    parents = manifest.parents.get(test.unique_id, ())
    if test.unit_test is None or not parents:
        return
    model = manifest.resources[parents[0]]
    for fixture in (*test.unit_test.given, test.unit_test.expect):
        own = fixture.input.strip() in ("", "this")
        owners = [model] if own else named_nodes(manifest, f"{{{{ {fixture.input} }}}}", test.package_name)
        names = {str(name): None for row in fixture.rows for name in row} if isinstance(fixture.rows, list) else {}
        key = "given" if fixture.input else "expect"
        yield from (NamedColumn(owner, name, key) for owner in owners for name in names)


def _is_column(value: Any) -> bool:
    """Return whether a value is a column's name, and not an expression."""
    return isinstance(value, str) and _COLUMN.fullmatch(value) is not None
