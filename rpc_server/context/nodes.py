"""What a manifest is made of. Nothing here changes once it is in a manifest, lists and dicts included."""

from __future__ import annotations

import sys
from typing import Any

import msgspec

from rpc_server.errors import ProjectDiagnostic

# Resource types that `ref` can reach.
REFABLE = frozenset({"model", "seed", "snapshot"})
# Those that hold code or rows, which manifest.json lists under `nodes`, or under `functions`.
NODE_TYPES = REFABLE | {"analysis", "test", "operation", "function"}

Version = str | int | float | None


class Ref(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """The arguments of one `ref` call."""

    name: str
    package: str | None = None
    version: Version = None

    def __str__(self) -> str:
        name = f"{self.package}.{self.name}" if self.package else self.name
        return f"'{name}' version {self.version}" if self.version else f"'{name}'"


class Macro(msgspec.Struct, kw_only=True, omit_defaults=True, gc=False):
    """A macro, generic test or materialization block."""

    name: str
    package_name: str
    original_file_path: str
    macro_sql: str
    line: int = 1

    @property
    def unique_id(self) -> str:
        # Interned, since every node that calls the macro keeps it.
        return sys.intern(f"macro.{self.package_name}.{self.name}")


class GenericTest(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """A use of a test macro in a property file: `name`, from the package `namespace`, called with `kwargs`."""

    name: str
    kwargs: dict[str, Any]
    # The section and the name of the entry that lists the test, such as "models.orders".
    file_key_name: str
    namespace: str | None = None
    column_name: str | None = None


class Fixture(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    """The rows that a unit test gives or expects: a list of dictionaries, or SQL."""

    # None, until linking reads them, if they are those of the seed that `input` names.
    rows: list[dict[Any, Any]] | str | None
    format: str
    # The name of the file that the rows are from.
    fixture: str | None
    # `ref(...)`, `source(...)` or `this`. Empty for the expected rows.
    input: str = ""
    # The text of that seed's cells. manifest.json has these, as dbt's does, in place of the typed `rows`.
    seed_cells: list[dict[Any, Any]] | None = None


class UnitTest(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    """A unit test's model, its inputs and the rows that it expects."""

    model: str
    given: list[Fixture]
    expect: Fixture
    # Under "macros", "vars" and "env_vars".
    overrides: dict[str, dict[str, Any]] | None
    # Under "include" and "exclude".
    versions: dict[str, list[Version] | None] | None


# Not `kw_only`, which is pickled as a dictionary of every field, and comes from the second core more slowly.
class Node(msgspec.Struct, omit_defaults=True, gc=False):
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
    # A byte order mark and the white space after it, which dbt keeps at the start of `raw_code`.
    preamble: str = ""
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
    # The first `config(...)` of `raw_code` as it is written.
    unrendered_call: dict[str, Any] | None = None
    # Set if a property file that may describe this node does not load. The node then cannot be compiled or built.
    unread_properties: ProjectDiagnostic | None = None
    tags: tuple[str, ...] = ()
    description: str = ""
    # By name, each with only the keys that its property file gives (name, description, data_type, constraints, ...).
    columns: dict[str, dict[str, Any]] = {}
    patch_path: str | None = None
    refs: tuple[Ref, ...] = ()
    sources: tuple[tuple[str, str], ...] = ()
    # Each is (name,) or (package, name).
    metrics: tuple[tuple[str, ...], ...] = ()
    functions: tuple[tuple[str, ...], ...] = ()
    # Unique ids of the macros that the node calls directly.
    macros: tuple[str, ...] = ()
    # Unique ids of the docs blocks in the description.
    doc_blocks: tuple[str, ...] = ()

    # Models. A unit test has the version of the model that it tests.
    version: Version = None
    latest_version: Version = None
    deprecation_date: str | None = None
    constraints: tuple[dict[str, Any], ...] = ()
    time_spine: dict[str, Any] | None = None
    # Seeds: the folder of the seed's package.
    root_path: str | None = None
    # Hooks: the position in `on-run-start` or `on-run-end`.
    index: int | None = None
    # Tests. `attached_node` is the unique id of the tested node, and `attached_group` is that node's group.
    generic_test: GenericTest | None = None
    attached_node: str | None = None
    attached_group: str | None = None
    unit_test: UnitTest | None = None
    # Sources. Their freshness, `loaded_at_field` and `loaded_at_query` are in `config`.
    source_name: str = ""
    source_description: str = ""
    source_meta: dict[str, Any] | None = None
    unrendered_database: str | None = None
    unrendered_schema: str | None = None
    loader: str = ""
    quoting: dict[str, bool | None] | None = None
    external: dict[str, Any] | None = None
    # The names of the measures that a semantic model defines, or that a metric reads.
    measures: tuple[str, ...] = ()
    # The name of the semantic model that a metric aggregates, if it reads no measure.
    semantic_model: str | None = None
    # Exposures, groups and the semantic layer: their own members of manifest.json, which are passed on and never run.
    # Functions: `arguments`, `returns` and `overloads`, as manifest.json has them.
    definition: dict[str, Any] | None = None

    @property
    def materialized(self) -> str:
        return self.config.get("materialized", "")

    @property
    def enabled(self) -> bool:
        """Whether the node is enabled. A group is never disabled with the models around it."""
        return bool(self.config.get("enabled", True)) or self.resource_type == "group"

    @property
    def is_ephemeral(self) -> bool:
        return self.config.get("materialized") == "ephemeral"

    @property
    def group(self) -> str | None:
        """The node's group. A generic test is in that of the node that it tests."""
        return self.attached_group or self.config.get("group")

    @property
    def is_relational(self) -> bool:
        return self.resource_type in (*REFABLE, "function") or bool(self.config.get("store_failures"))


class RPCNode(Node, kw_only=True, gc=False):
    """The SQL of one request. It is laid over a manifest and never enters it."""

    # The text as typed, with its macros blanked out, so that errors keep their line and column.
    template: str = ""
    # Macros that the request defines, for itself alone.
    own_macros: tuple[Macro, ...] = ()
    # The model whose place the request takes, if any.
    model: Node | None = None


class Doc(msgspec.Struct, kw_only=True, gc=False):
    """A docs block."""

    name: str
    package_name: str
    path: str
    original_file_path: str
    block_contents: str

    @property
    def unique_id(self) -> str:
        return f"doc.{self.package_name}.{self.name}"
