"""What a task is given: the parts of the workspace that it may use."""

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

# The event of a statement that is sent to the warehouse. Only a listener hears it: a task's log does not keep it.
STATEMENT_SENT = "statement sent"
# The event of the last line of a task that ends in an error.
TASK_FAILED = "task failed"


class Projects(Protocol):
    """The source of the current project."""

    @property
    def writer(self) -> TargetWriter: ...

    def current(self, scope: Scope) -> Project:
        """Return the project as its files are now, after any parse that is due. Raises ProjectLoadError."""

    def with_vars(self, project: Project, vars: Mapping[str, Any], scope: Scope) -> Project: ...

    def reload(self) -> bool:
        """Have the files read again, without waiting. Return False, and do nothing, if they were never read."""

    def wait_until_ready(self, scope: Scope) -> None:
        """Wait until `status` says `ready`. Raises ProjectLoadError."""

    def state(self) -> str: ...

    def status(self) -> dict[str, Any]: ...


@dataclass(frozen=True, slots=True)
class WorkspacePolicy:
    """What holds for every call to one workspace."""

    # Whether every write, and every task that builds, is refused.
    read_only: bool = False
    # Whether `wait` and `commit` default to false, as dbt-rpc's clients expect.
    dbt_rpc: bool = False
    # Whether tasks write manifest.json, run_results.json and sources.json.
    write_json: bool = True
    # Hears each line of a task's log as it is written: the level, the message, and the event behind it, if any.
    listener: Callable[[int, str, object], None] | None = None
    # Whether each result's `node` has only its name and compiled SQL, for a caller that hears the rest as events.
    brief_results: bool = False
    # Defaults of params, such as `fail_fast`, for the methods that have them.
    defaults: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Services:
    """The parts of one workspace that its tasks share."""

    projects: Projects
    tasks: TaskStore
    locks: WriteLocks
    options: Options
    environ: Mapping[str, str] = field(repr=False)
    secrets: Secrets
    policy: WorkspacePolicy
    # What a family of methods keeps between requests, made on first use.
    caches: dict[str, Any] = field(default_factory=dict)
