"""The adapter: what a warehouse can do, and the source of its sessions."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar
from weakref import WeakKeyDictionary

from rpc_server.adapters import column, relation
from rpc_server.adapters.memory import TaskMemory

if TYPE_CHECKING:
    from rpc_server.adapters.dialect import Dialect
    from rpc_server.adapters.external import ExternalFile
    from rpc_server.adapters.locations import Locations
    from rpc_server.adapters.session import Session
    from rpc_server.adapters.statements import Statements
    from rpc_server.cancellation import Scope
    from rpc_server.config import Profile
    from rpc_server.redaction import Secrets


class Adapter(ABC):
    """One for each profile, shared by all threads. A subclass states its differences as class constants."""

    type: ClassVar[str]
    #: The prefixes that `adapter.dispatch` tries, in order.
    dispatch_prefixes: ClassVar[tuple[str, ...]]
    dialect: ClassVar[Dialect]
    #: Folders of this adapter's own built-in macros.
    macro_paths: ClassVar[tuple[Path, ...]] = ()
    #: "module:Class" of the statements that build models. It is imported only when something is built.
    statements_class: ClassVar[str] = "rpc_server.adapters.statements:Statements"
    #: "module:Class" of what moves whole tables in and out, for outside data sources.
    transfer_class: ClassVar[str] = "rpc_server.adapters.transfer:Transfer"
    Relation: ClassVar[Any] = relation.Relation
    Column: ClassVar[Any] = column.Column

    default_quoting: ClassVar[dict[str, bool]] = {"database": True, "schema": True, "identifier": True}
    supports_transactions: ClassVar[bool] = True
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
        self._secrets = secrets
        self._memories: WeakKeyDictionary[Scope, TaskMemory] = WeakKeyDictionary()

    @abstractmethod
    def target_fields(self) -> dict[str, Any]:
        """This warehouse's members of `target`, with their defaults. Never a credential."""

    @abstractmethod
    def session(self, scope: Scope, *, writes: bool = False) -> Session:
        """A new session, which changes nothing in the warehouse unless `writes`. It connects on first use."""

    @abstractmethod
    def close(self) -> None:
        """Let go of idle connections now, and of busy ones when their sessions end."""

    @cached_property
    def statements(self) -> Statements:
        return resolve_name(self.statements_class)(self)

    @property
    def max_identifier_length(self) -> int | None:
        return self.dialect.max_identifier_length

    def browsing_session(self, scope: Scope) -> Session:
        """A session for an editor's questions about the catalog. It keeps no other program from the database."""
        return self.session(scope)

    def confine(self, locations: Locations) -> None:  # noqa: B027
        """Take note of where the project's files lie. It is called after each load, if the profile is `confined`."""

    def files_behind(self, relation: relation.Relation) -> list[str]:
        """The files, patterns or URLs that a relation from `source_relation` reads."""
        return []

    def external_file(self, name: str, config: Mapping[str, Any], render: Callable[[str], str]) -> ExternalFile | None:
        """The files of an `external` model, for a warehouse that has that materialization."""
        return None

    def exists(self) -> bool:
        """False if connecting would create the database, which a mere look at the catalog should not do."""
        return True

    def quote(self, name: object) -> str:
        return self.dialect.quote(name)

    def literal(self, text: str) -> str:
        """`text` as a string constant."""
        return self.dialect.literal(text)

    def source_relation(self, relation: relation.Relation, properties: Mapping[str, Any]) -> relation.Relation:
        """What `source()` gives, for warehouses where a source's `meta` and config can redirect it."""
        return relation

    def template_members(self, session: Callable[[], Session | None]) -> Mapping[str, Any]:
        """Members of the templates' `adapter` that only this warehouse has. `session` gives None while parsing."""
        return {}

    def mask(self, message: str) -> str:
        return self._secrets.mask(message)

    def memory(self, scope: Scope) -> TaskMemory:
        """What the sessions of one task share. It goes when the task's scope does."""
        return self._memories.get(scope) or self._memories.setdefault(scope, TaskMemory())
