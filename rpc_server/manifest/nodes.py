"""What a manifest is made of. Nothing here changes once it is in a manifest, lists and dicts included."""

from __future__ import annotations

from typing import Any

import msgspec

# Resource types that `ref` can reach.
REFABLE = frozenset({"model", "seed", "snapshot"})


class Ref(msgspec.Struct, frozen=True, array_like=True, gc=False):
    name: str
    package: str | None = None
    version: str | int | float | None = None


class Node(msgspec.Struct, kw_only=True, omit_defaults=True, gc=False):
    """Any resource in the graph: a model, test, source, exposure and so on. Fields are spelled as in manifest.json."""

    unique_id: str
    resource_type: str
    name: str
    package_name: str
    path: str
    original_file_path: str
    fqn: list[str]
    database: str | None = None
    schema: str = ""
    # A source's identifier is its alias.
    alias: str = ""
    relation_name: str | None = None
    raw_code: str = ""
    language: str = "sql"
    checksum: str = ""
    # Complete, with defaults. Hooks are under "pre-hook" and "post-hook", each {"sql", "transaction", "index"}.
    config: dict[str, Any] = {}
    unrendered_config: dict[str, Any] = {}
    tags: tuple[str, ...] = ()
    description: str = ""
    # By name, each with only the keys that its property file gives (name, description, data_type, constraints, ...).
    columns: dict[str, dict[str, Any]] = {}
    patch_path: str | None = None
    refs: tuple[Ref, ...] = ()
    sources: tuple[tuple[str, str], ...] = ()
    # Unique ids of the macros that the node calls directly.
    macros: tuple[str, ...] = ()
    # The manifest.json fields that only some resource types have: test_metadata, attached_node, version,
    # constraints, source_name, freshness, quoting, given, expect, root_path and so on. Defaults may be absent.
    props: dict[str, Any] = {}

    @property
    def materialized(self) -> str:
        return self.config.get("materialized", "")

    @property
    def enabled(self) -> bool:
        return bool(self.config.get("enabled", True))

    @property
    def is_ephemeral(self) -> bool:
        return self.config.get("materialized") == "ephemeral"


class RPCNode(Node, kw_only=True, gc=False):
    """The SQL of one request. It is laid over a manifest and never enters it."""

    # Macros that the request defines, for itself alone.
    own_macros: tuple[Macro, ...] = ()


class Macro(msgspec.Struct, kw_only=True, omit_defaults=True, gc=False):
    """A macro, generic test or materialization block. Built-in ones are in the package `dbt`."""

    name: str
    package_name: str
    original_file_path: str
    macro_sql: str
    line: int = 1

    @property
    def unique_id(self) -> str:
        return f"macro.{self.package_name}.{self.name}"


class Doc(msgspec.Struct, kw_only=True, gc=False):
    name: str
    package_name: str
    path: str
    original_file_path: str
    block_contents: str

    @property
    def unique_id(self) -> str:
        return f"doc.{self.package_name}.{self.name}"
