"""The part of an adapter that its sessions and statements use: what the warehouse is like."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar
from weakref import WeakKeyDictionary

from rpc_server.adapters import column, relation
from rpc_server.adapters.listings import Listings
from rpc_server.adapters.memory import TaskMemory

if TYPE_CHECKING:
    from rpc_server.adapters.dialect import Dialect
    from rpc_server.adapters.external import ExternalFile
    from rpc_server.adapters.locations import Locations
    from rpc_server.cancellation import Scope
    from rpc_server.config import Profile
    from rpc_server.redaction import Secrets


class AdapterCore:
    """A warehouse's dialect, capabilities and names. Subclass `Adapter`, which adds the sessions."""

    type: ClassVar[str]
    #: The prefixes that `adapter.dispatch` tries, in order.
    dispatch_prefixes: ClassVar[tuple[str, ...]]
    dialect: ClassVar[Dialect]
    #: Folders of this adapter's own built-in macros.
    macro_paths: ClassVar[tuple[Path, ...]] = ()
    #: "module:Class" of what moves whole tables in and out, for outside data sources.
    transfer_class: ClassVar[str] = "rpc_server.adapters.transfer:Transfer"
    Relation: ClassVar[Any] = relation.Relation
    Column: ClassVar[Any] = column.Column

    default_quoting: ClassVar[dict[str, bool]] = {"database": True, "schema": True, "identifier": True}
    supports_transactions: ClassVar[bool] = True
    #: Whether a query costs money or wakes a warehouse. If so, none is sent while the server starts, a file is saved
    #: or a user types, but for those that `Session._is_free` allows.
    bills_queries: ClassVar[bool] = False
    #: The default of a seed's `quote_columns`.
    quotes_seed_columns: ClassVar[bool] = True
    #: The default of `append` in the project's `query-comment`.
    appends_query_comment: ClassVar[bool] = False
    #: The defaults of the flags in `adapter.behavior`, which `flags` in dbt_project.yml override.
    behavior_flags: ClassVar[Mapping[str, bool]] = {}

    database: str | None
    schema: str

    def __init__(self, profile: Profile, project_dir: Path, secrets: Secrets) -> None:
        self.project_dir = project_dir
        #: Whether SQL is to be kept from every file but the project's data.
        self.confined = profile.confined
        #: Goes up with each write through this adapter, for caches of the catalog that outlive a task.
        self.changes = 0
        #: When each compute last ran a statement that somebody asked for, where sessions note that.
        self.last_asked: dict[str, float] = {}
        self.listings = Listings()
        self._secrets = secrets
        self._memories: WeakKeyDictionary[Scope, TaskMemory] = WeakKeyDictionary()

    def confine(self, locations: Locations) -> None:
        """Take note of where the project's files lie. It is called after each load, if the profile is `confined`."""

    def files_behind(self, relation: relation.Relation) -> list[str]:
        """Return the files, patterns or URLs that a relation from `source_relation` reads."""
        return []

    def external_file(self, name: str, config: Mapping[str, Any], render: Callable[[str], str]) -> ExternalFile | None:
        """Return the files of an `external` model, for a warehouse that has that materialization."""
        return None

    def exists(self) -> bool:
        """Return False if connecting would create the database, which a mere look at the catalog should not do."""
        return True

    def quote(self, name: object) -> str:
        return self.dialect.quote(name)

    def literal(self, text: str) -> str:
        """Return `text` as a string constant."""
        return self.dialect.literal(text)

    def source_relation(self, relation: relation.Relation, properties: Mapping[str, Any]) -> relation.Relation:
        """Return what `source()` gives, for warehouses where a source's `meta` and config can redirect it."""
        return relation

    def mask(self, message: str) -> str:
        return self._secrets.mask(message)

    def memory(self, scope: Scope) -> TaskMemory:
        """Return what the sessions of one task share. It goes when the task's scope does."""
        return self._memories.get(scope) or self._memories.setdefault(scope, TaskMemory())
