"""What a task is given: the request that it answers, and the parts of the server that it may use."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from rpc_server.artifacts.target import TargetWriter
    from rpc_server.cancellation import Scope
    from rpc_server.config import Options
    from rpc_server.manifest.project import Project
    from rpc_server.materializations.locks import WriteLocks
    from rpc_server.redaction import Secrets
    from rpc_server.tasks.store import TaskStore


@dataclass(slots=True)
class Call:
    """One JSON-RPC request."""

    method: str
    params: Any
    request_id: str | int | float | None = None
    # The caller's address.
    source: str = ""
    # Whether the caller has gone away. None if nobody waits for the answer.
    hung_up: Callable[[], bool] | None = None


@dataclass(frozen=True, slots=True)
class Served:
    """How a request ended, for the log and the metrics. It holds no params and no data."""

    method: str
    source: str
    request_id: str | int | float | None
    task_id: str | None
    seconds: float
    # The JSON-RPC error code, or None for a result.
    code: int | None


class Projects(Protocol):
    """The holder of the current project."""

    @property
    def writer(self) -> TargetWriter: ...

    def current(self, scope: Scope) -> Project:
        """The project as its files are now, after any parse that is due. Raises ProjectLoadError."""

    def with_vars(self, project: Project, vars: Mapping[str, Any], scope: Scope) -> Project: ...

    def reload(self) -> None:
        """Have the files read again. Returns at once."""

    def wait_until_ready(self, scope: Scope) -> None:
        """Wait until `status` says `ready`. Raises ProjectLoadError."""

    def state(self) -> str: ...

    def status(self) -> dict[str, Any]: ...


@dataclass(frozen=True, slots=True)
class Services:
    """One server's shared parts."""

    projects: Projects
    tasks: TaskStore
    locks: WriteLocks
    options: Options
    secrets: Secrets
    report: Callable[[Served], None]
    # Whether `wait` and `commit` default to false, as dbt-rpc's clients expect.
    dbt_rpc: bool = False
    # Whether a run stops at its first failure unless the request says otherwise.
    fail_fast: bool = False
    # What a family of methods keeps between requests, made on first use.
    caches: dict[str, Any] = field(default_factory=dict)
