"""The state of one node's build, and the one way by which it writes."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from rpc_server.adapters.recording import RecordingSession
from rpc_server.adapters.statements.model import SELF_REFRESHING
from rpc_server.context.materializing import statements_for
from rpc_server.errors import DatabaseError
from rpc_server.files import write_if_different

if TYPE_CHECKING:
    from rpc_server.adapters import QueryResult, Relation, Session
    from rpc_server.compiler import Compiled, Compiler
    from rpc_server.context.node import NodeContext
    from rpc_server.context.nodes import Node

BACKUP_SUFFIX = "__dbt_backup"


@dataclass
class BuildOutcome:
    """What a build did: its response, its SQL and its statements."""

    message: str = "OK"
    code: str | None = None
    rows_affected: int | None = None
    compiled: Compiled | None = None
    # What a dry run would have sent, in order.
    statements: list[str] = field(default_factory=list)
    batch_results: dict[str, list[tuple[datetime, datetime]]] | None = None

    def take(self, result: QueryResult) -> None:
        self.message, self.rows_affected = result.message, result.rows_affected
        self.code = None if result.message == "OK" else result.message.rstrip("0123456789 ")


class Job:
    """One node's build: its target, session and statements, and what has happened so far."""

    def __init__(
        self, node: Node, compiler: Compiler, session: Session, relation: Relation | None = None, kind: str = ""
    ) -> None:
        self.node = node
        self.config = node.config
        self.compiler = compiler
        self.session = session
        self.adapter = compiler.project.adapter
        self.dry_run = isinstance(session, RecordingSession)
        kind = kind or (node.materialized if node.materialized in ("view", "function", *SELF_REFRESHING) else "table")
        self.target: Relation = (relation or compiler.project.relation(node)).incorporate(type=kind)
        # What has the target's name when the build starts.
        self.existing: Relation | None = None
        self.replaced = False
        # The old relation, from when it is moved aside until the transaction is committed.
        self.backup: Relation | None = None
        # True while a table that is new stands under the target's name without all of its rows.
        self.unfinished = False
        # What a new table still lacks, which depends on how it was staged.
        self.owes_constraints = self.owes_metadata = True
        self.outcome = BuildOutcome()
        self.on_compiled: Callable[[Compiled], object] | None = None
        self.context: NodeContext = compiler.context(node, session)
        self.statements = statements_for(self.context, self.target)
        self.overridden = self.statements.model.overridden
        self._main: list[str] = []
        self._has_guard = False

    @property
    def transactional(self) -> bool:
        return self.adapter.supports_transactions

    @cached_property
    def full_refresh(self) -> bool:
        return bool(self.context.call_macro("should_full_refresh"))

    def begin(self) -> None:
        """Open the build's transaction, once no other server is building the relation."""
        self.session.begin()
        if not self.dry_run and not self._has_guard:
            self.write(self.statements.lock(self.target))

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Keep other servers from the relation for the whole block, even if a hook or a macro commits.

        A second session's transaction holds the lock. A lock of the connection's own would leak through a pooler.
        """
        if self.dry_run or self._has_guard or not (lock := self.statements.lock(self.target)):
            yield
            return
        with self.adapter.session(self.session.scope, writes=True) as guard:
            guard.begin()
            for sql in lock:
                guard.execute(sql, fetch=False)
            self._has_guard = True
            try:
                yield
            finally:
                self._has_guard = False

    def compile(self, **options: Any) -> str:
        """Compile the node and return its SQL. From here on, hooks and macros see the compiled code."""
        self.session.goes_ahead = partial(self.statements.goes_ahead_of_build, self.session)
        try:
            compiled = self.outcome.compiled = self.compiler.compile(self.node, self.session, **options)
        finally:
            self.session.goes_ahead = None
        self.context = self.compiler.context(self.node, self.session, names=options.get("names"), compiled=compiled)
        if self.on_compiled:
            self.on_compiled(compiled)
        return compiled.sql

    def write(self, statements: str | Iterable[str]) -> None:
        for sql in [statements] if isinstance(statements, str) else statements:
            self.session.execute(sql, fetch=False)

    def write_main(self, statements: str | Iterable[str]) -> None:
        """Write the model's own rows. The last of these statements gives the result's message."""
        for sql in [statements] if isinstance(statements, str) else statements:
            self._main.append(sql)
            self.outcome.take(self.session.execute(sql, fetch=False))

    # Steps that a project's macro can take over.

    @property
    def staging(self) -> Relation:
        """Where a new relation is built before it takes the target's place."""
        own = self.own_macro("make_intermediate_relation", self.target)
        return own or self.statements.suffixed(self.target, self.statements.staging_suffix)

    @cached_property
    def intermediate(self) -> Relation:
        """Where new rows wait before they are merged."""
        return self.own_macro("make_temp_relation", self.target) or self.statements.intermediate(self.target)

    def backup_of(self, relation: Relation) -> Relation:
        own = self.own_macro("make_backup_relation", relation, relation.type)
        return own or self.statements.suffixed(relation, BACKUP_SUFFIX)

    def own_macro(self, name: str, *args: Any) -> Any:
        """Call a step's macro if the project overrides that step. Return None if it does not."""
        return self.context.call_macro(name, *args) if name in self.overridden else None

    def rename(self, relation: Relation, to: Relation) -> None:
        if "rename_relation" in self.overridden:
            self.context.call_macro("rename_relation", relation, to)
        else:
            self.write(self.statements.rename(relation, to))

    def drop(self, relation: Relation, statement: str | None = None) -> None:
        if "drop_relation" in self.overridden:
            self.context.call_macro("drop_relation", relation)
        else:
            self.write(statement or self.statements.drop(relation))

    def commit(self) -> None:
        """Commit, and then drop the backup, so that its locks are not held together with the swap's."""
        self.session.commit()
        if (backup := self.backup) is not None:
            self.backup = None
            try:
                self.begin()
                self.drop(backup, self.statements.drop_backup(backup, self.target))
                self.session.commit()
            except DatabaseError as error:
                self.session.rollback()
                self.warn(f"{backup} was not dropped, which the next run will do: {error.message}")

    def warn(self, message: str) -> None:
        self.compiler.invocation.log(logging.WARNING, f"{self.node.name}: {message}")

    def save_run_file(self) -> None:
        """Leave the main statements in target/run, as dbt does, for whoever looks into a failure."""
        if self._main and not self.dry_run:
            project = self.compiler.project
            path = project.config.target_path / "run" / self.node.package_name / self.node.original_file_path
            if not self.node.original_file_path.endswith(self.node.path):
                path /= self.node.path
            text = project.secrets.mask(";\n\n".join(self._main) + ";\n").encode(errors="replace")
            with suppress(OSError):
                write_if_different(path, text)
