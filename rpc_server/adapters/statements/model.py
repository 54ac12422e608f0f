"""The values that lifecycles hand to an engine's statements."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, auto
from typing import TYPE_CHECKING, Any, NamedTuple

from rpc_server.errors import CompilationError

if TYPE_CHECKING:
    from rpc_server.adapters.relation import Relation


# The materializations whose relation holds its query and is refreshed by the warehouse. Each is a relation type too.
SELF_REFRESHING = ("materialized_view", "dynamic_table", "streaming_table")


class Replace(Enum):
    """How a new relation takes the place of the old one, if there is an old one."""

    # Built under its own name. Safe only inside a transaction, or where that is one atomic statement.
    IN_PLACE = auto()
    # Built under a staging name. Then the old one is renamed to a backup, and the new one to the target.
    SWAP = auto()
    # Built under a staging name, then copied to the target: for tables that cannot be renamed into place.
    COPY = auto()


class ViewChange(Enum):
    """What an existing view needs under `update_via_alter`."""

    NONE = auto()
    ALTER = auto()
    REPLACE = auto()


class Reconfiguration(NamedTuple):
    """What brings a relation that refreshes itself in line with its model. With neither part, it is in line."""

    statements: Sequence[str] = ()
    # True if a difference cannot be altered, so that the relation has to be made anew.
    rebuilds: bool = False


class FunctionOverload(NamedTuple):
    """One overload of a user-defined function. An argument has `name` and `data_type`, and may have `default_value`."""

    arguments: Sequence[Mapping[str, Any]]
    returns: str
    body: str

    def argument_list(self) -> str:
        """Return the arguments as standard SQL declares them."""
        return ", ".join(
            f"{each['name']} {each['data_type']}"
            + ("" if each.get("default_value") is None else f" default {each['default_value']}")
            for each in self.arguments
        )


class ColumnDefinition(NamedTuple):
    """A column's name, unquoted, and its type as DDL spells it."""

    name: str
    type: str


class ColumnChange(NamedTuple):
    """The columns to add to a table, to drop from it, and to give another type."""

    add: Sequence[ColumnDefinition] = ()
    drop: Sequence[ColumnDefinition] = ()
    retype: Sequence[ColumnDefinition] = ()


@dataclass(frozen=True, slots=True)
class Model:
    """The model, seed or snapshot that is being built, as far as statements depend on it."""

    relation: Relation | None = None
    config: Mapping[str, Any] = field(default_factory=dict)
    language: str = "sql"
    description: str = ""
    # As in manifest.json. A foreign key's `to` is the rendered name of a relation.
    columns: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    constraints: Sequence[Mapping[str, Any]] = ()
    # The `flags` of dbt_project.yml.
    flags: Mapping[str, Any] = field(default_factory=dict)
    var: Callable[[str, Any], Any] = lambda name, default: default
    warn: Callable[[str], None] = lambda message: None
    # The steps of dbt's materializations that the project overrides, by their macros' names.
    overridden: frozenset[str] = frozenset()
    # Calls the macro of such a step, given its name and arguments. Gives None if the step is not overridden.
    own_macro: Callable[..., Any] = lambda name, *args: None

    @property
    def materialized(self) -> str:
        return self.config.get("materialized") or ""

    @property
    def has_contract(self) -> bool:
        return bool((self.config.get("contract") or {}).get("enforced"))

    @property
    def required_columns(self) -> set[str]:
        """The columns that a `not_null` constraint of the whole model names."""
        return {name for each in self.constraints if each["type"] == "not_null" for name in each.get("columns") or ()}

    @property
    def comment(self) -> str:
        """The description, if `persist_docs` asks for it on the relation."""
        return self.description if self.persists("relation") else ""

    def persists(self, part: str) -> bool:
        """Return whether `persist_docs` is on for "relation" or for "columns"."""
        return bool((self.config.get("persist_docs") or {}).get(part))


@dataclass(frozen=True, slots=True)
class Increment:
    """New rows, waiting in `source`, and how they are to meet those of `target`."""

    target: Relation
    source: Relation
    # The unquoted names of the columns to write: the target's under `on_schema_change: ignore`, else the source's.
    columns: Sequence[str]
    source_columns: Sequence[str]
    unique_key: Sequence[str] = ()
    predicates: Sequence[str] = ()
    # A microbatch's start and end, in UTC. The end is not part of it.
    batch: tuple[datetime, datetime] | None = None
    # All of the target's columns, in its order, after any schema change.
    target_columns: Sequence[str] = ()
    # The parts of a composite key that may be null in the new rows. None if any may.
    nullable_keys: Sequence[str] | None = None


class JoinSide(NamedTuple):
    """A table or a CTE, and the name that it goes by in a join."""

    table: object
    alias: object


@dataclass(frozen=True, slots=True)
class PythonProgram:
    """A Python model. `code` defines `model(dbt, session)` and `dbtObj(load)`, which makes its first argument.

    `load` takes the rendered name of a relation and gives a data frame. The model's own lines come first.
    """

    code: str
    file: str
    # How many of its lines are the model's.
    lines: int = 0


class Index(NamedTuple):
    """One entry of the config `indexes`."""

    columns: tuple[str, ...]
    unique: bool
    method: str | None

    @classmethod
    def all_of(cls, config: Mapping[str, Any]) -> list[Index]:
        entries = as_list(config.get("indexes"))
        if not all(isinstance(entry, Mapping) and isinstance(entry.get("columns"), list) for entry in entries):
            raise CompilationError("Each entry of `indexes` needs `columns`, a list of column names.")
        return [cls(tuple(entry["columns"]), bool(entry.get("unique")), entry.get("type")) for entry in entries]


def as_list(value: Any) -> list[Any]:
    """Return a config that may be absent, one value, or a list."""
    if not value:
        return []
    return list(value) if isinstance(value, list | tuple) else [value]
