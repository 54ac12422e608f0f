"""What a manifest is made of. Nothing here changes once it is in a manifest, lists and dicts included."""

from __future__ import annotations

from typing import Any

import msgspec

from rpc_server.context.namespace import Macro as Macro

# Resource types that `ref` can reach.
REFABLE = frozenset({"model", "seed", "snapshot"})
# Those that hold code or rows, which manifest.json lists under `nodes`.
NODE_TYPES = REFABLE | {"analysis", "test", "operation"}


class Ref(msgspec.Struct, frozen=True, array_like=True, gc=False):
    name: str
    package: str | None = None
    version: str | int | float | None = None

    def __str__(self) -> str:
        name = f"{self.package}.{self.name}" if self.package else self.name
        return f"'{name}' version {self.version}" if self.version else f"'{name}'"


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
    # Where `raw_code` starts in its file.
    line: int = 1
    language: str = "sql"
    checksum: str = ""
    # Complete, with defaults. Hooks are under "pre-hook" and "post-hook", each {"sql", "transaction", "index"}.
    config: dict[str, Any] = {}
    unrendered_config: dict[str, Any] = {}
    # The two layers of `config` that are not in a project file: the node's own calls, and its property file.
    config_call: dict[str, Any] = {}
    config_patch: dict[str, Any] = {}
    tags: tuple[str, ...] = ()
    description: str = ""
    # By name, each with only the keys that its property file gives (name, description, data_type, constraints, ...).
    columns: dict[str, dict[str, Any]] = {}
    patch_path: str | None = None
    refs: tuple[Ref, ...] = ()
    sources: tuple[tuple[str, str], ...] = ()
    # Each is (name,) or (package, name).
    metrics: tuple[tuple[str, ...], ...] = ()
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
        """A group takes the config of the models around it, but is never disabled with them."""
        return bool(self.config.get("enabled", True)) or self.resource_type == "group"

    @property
    def is_ephemeral(self) -> bool:
        return self.config.get("materialized") == "ephemeral"

    @property
    def group(self) -> str | None:
        """A generic test is in the group of the node that it tests."""
        return self.props.get("group") or self.config.get("group")

    @property
    def is_relational(self) -> bool:
        return self.resource_type in REFABLE or bool(self.config.get("store_failures"))


class RPCNode(Node, kw_only=True, gc=False):
    """The SQL of one request. It is laid over a manifest and never enters it."""

    # The text as typed, with its macros blanked out, so that errors keep their line and column.
    template: str = ""
    # Macros that the request defines, for itself alone.
    own_macros: tuple[Macro, ...] = ()
    # The model whose place the request takes, if any.
    model: Node | None = None


class Doc(msgspec.Struct, kw_only=True, gc=False):
    name: str
    package_name: str
    path: str
    original_file_path: str
    block_contents: str

    @property
    def unique_id(self) -> str:
        return f"doc.{self.package_name}.{self.name}"
