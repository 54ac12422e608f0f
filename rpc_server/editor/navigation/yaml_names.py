"""Tells which node, macro or column a scalar of a property file names."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from rpc_server.context.nodes import Macro, Node, Ref
from rpc_server.editor.document import Extent, words
from rpc_server.editor.navigation.files import ProjectFile
from rpc_server.editor.tags import named_nodes
from rpc_server.editor.yaml_tree import Scalar
from rpc_server.errors import Error
from rpc_server.manifest.manifest import Manifest

TEST_KEYS = ("tests", "data_tests")
# The configs that name a node's own columns, and the parts of their values that do not.
COLUMN_CONFIGS = frozenset(
    {"unique_key", "event_time", "updated_at", "check_cols", "merge_update_columns", "merge_exclude_columns", "indexes"}
    | {"cluster_by", "clustered_by", "liquid_clustered_by", "partition_by", "partitioned_by", "zorder", "column_types"}
    | {"incremental_predicates", "predicates", "where", "loaded_at_field", "freshness"}
)
TYPE_KEYS = frozenset({"data_type", "type", "granularity"})
# The configs whose values never name one of the model's own columns.
OTHER_CONFIGS = frozenset(
    {"materialized", "database", "schema", "alias", "tags", "meta", "group", "access", "grants", "docs", "contract"}
    | {"incremental_strategy", "on_schema_change", "strategy", "batch_size", "file_format", "location", "labels"}
)
HOOK_CONFIGS = frozenset({"pre_hook", "post_hook", "pre-hook", "post-hook", "sql_header"})
_NO_COLUMNS = OTHER_CONFIGS | HOOK_CONFIGS | TYPE_KEYS | {"description", "label", "agg"}
_NO_COLUMNS |= {"values", "value", "value_set", "test_name", "severity", "datepart", "agg_time_dimension", "period"}
_SEMANTIC_PARTS = ("entities", "dimensions", "measures", "metrics")
_OTHER_TABLE = ("to", "compare_model")
_OF_OTHER_TABLE = re.compile(r"field|to_\w+|compare_(?!columns)\w+")
_SQL_TEXT = re.compile(r"'[^']*'")


class YamlColumn(NamedTuple):
    """A place where a property file names a column."""

    owner: Node
    extent: Extent
    scalar: Scalar
    # True for the name of a dimension, entity or measure that has no `expr`, and so reads the column of that name.
    implied: bool


class YamlNames:
    """Resolves the names in one property file."""

    def __init__(self, manifest: Manifest, file: ProjectFile) -> None:
        self._manifest, self._file = manifest, file

    def node(self, scalar: Scalar) -> Node | None:
        """Return the node that a scalar is the name of."""
        match () if scalar.is_key else scalar.keys:
            case ("models" | "seeds" | "snapshots", "name") | ("sources", "tables", "name") | ("unit_tests", "model"):
                return self._described(scalar)
        return None

    def macro(self, scalar: Scalar) -> Macro | None:
        """Return the macro that a scalar describes or overrides, or the generic test that it uses."""
        macros, package = self._manifest.macros, self._file.package
        if scalar.keys == (("unit_tests", "overrides", "macros") if scalar.is_key else ("macros", "name")):
            return macros.find(scalar.value, package)
        if scalar.keys and scalar.keys[-1] in (*TEST_KEYS, "test_name"):
            namespace, dot, name = scalar.value.rpartition(".")
            return macros.find(f"{namespace}{dot}test_{name}", package)
        return None

    def columns(self, scalar: Scalar, name: str) -> Iterator[YamlColumn]:
        """Yield the places in a scalar where this word is a column."""
        if name.lower() not in scalar.value.lower() or (owner := self.owner(scalar)) is None:
            return
        text, (start, end) = self._file.text, scalar.extent
        implied = scalar.keys[-1] == "name" and scalar.keys[-2] in _SEMANTIC_PARTS
        if scalar.keys[-1] == "name" and scalar.value.strip('"`').lower() != name.lower():
            return
        if scalar.keys[0] == "unit_tests" and not scalar.is_key and scalar.beside(2, "format") == "csv":
            header = scalar.value.strip().partition("\n")[0]
            start = max(text.find(header, start, end), start)
            end = min(start + len(header), end)
        # In single quotes, YAML doubles those of SQL.
        literals = re.compile(r"''.*?''") if text[start] == "'" else _SQL_TEXT
        quoted = [found.span() for found in literals.finditer(text, start, end)]
        for extent in words(text, name, (start, end)):
            if not text.startswith("(", extent[1]) and not any(first < extent[0] < last for first, last in quoted):
                yield YamlColumn(owner, extent, scalar, implied)

    def owner(self, scalar: Scalar) -> Node | None:
        """Return the node whose columns a scalar may name."""
        keys = scalar.keys
        if len(keys) < 2 or not _NO_COLUMNS.isdisjoint(keys):
            return None
        if "config" in keys[:-1] and keys[keys.index("config") + 1] not in COLUMN_CONFIGS:
            return None
        if keys[0] == "unit_tests":
            return self._fixture_owner(scalar)
        if scalar.is_key:
            return self._described(scalar) if keys[-1] == "column_types" else None
        if keys[-1] in (*TEST_KEYS, *_OTHER_TABLE):
            return None
        if keys[-1] == "name" and keys[-2] != "columns":
            if keys[-2] not in _SEMANTIC_PARTS or scalar.beside(-1, "expr") is not None:
                return None
        elif keys[0] == "semantic_models" and keys[-1] != "expr":
            return None
        if keys[-1] == "expression" and scalar.beside(-1, "type") == "foreign_key":
            return self._looked_up(scalar.value)
        for depth, key in enumerate(keys):
            others = [other for name in _OTHER_TABLE if (other := scalar.beside(depth, name))]
            if others and _OF_OTHER_TABLE.fullmatch(key):
                return self._looked_up(others[0])
        return self._described(scalar)

    def _fixture_owner(self, scalar: Scalar) -> Node | None:
        if scalar.keys[1:] not in (("given", "rows"), ("expect", "rows")):
            return None
        given = scalar.beside(2, "input") or "this"
        return self._described(scalar) if given == "this" else self._looked_up(given)

    def _described(self, scalar: Scalar) -> Node | None:
        """Return the node that the entry around a scalar is about."""
        section, package = scalar.keys[0], self._file.package
        with suppress(Error):
            if section == "semantic_models":
                return self._looked_up(scalar.beside(1, "model") or "")
            if section == "sources" and scalar.keys[1] == "tables" and scalar.keys[2:]:
                return self._manifest.find_source(
                    scalar.beside(1, "name") or "", scalar.beside(2, "name") or "", package
                )
            if section in ("models", "seeds", "snapshots", "unit_tests"):
                name = scalar.beside(1, "model" if section == "unit_tests" else "name") or ""
                return self._manifest.find_ref(Ref(name, package)) or self._manifest.find_ref(Ref(name), package)
        return None

    def _looked_up(self, call: str) -> Node | None:
        tag = call if "{{" in call else f"{{{{ {call} }}}}"
        return next(iter(named_nodes(self._manifest, tag, self._file.package)), None)
