"""`Workspace`: one open dbt project, and every method that can be called on it."""

from __future__ import annotations

import os
import queue
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from rpc_server.cancellation import Scope
from rpc_server.client import codec, errors
from rpc_server.client.methods import Methods
from rpc_server.config import Options
from rpc_server.errors import MethodNotFound, suggest
from rpc_server.manifest.loader import Loader
from rpc_server.materializations.locks import WriteLocks
from rpc_server.redaction import Secrets
from rpc_server.tasks import store, wire
from rpc_server.tasks.methods import METHODS, task_class
from rpc_server.tasks.record import Call
from rpc_server.tasks.services import Services, WorkspacePolicy
from rpc_server.workspace.reloader import Reloader
from rpc_server.workspace.watching import Watcher

if TYPE_CHECKING:
    from rpc_server.manifest.project import Project

# For cancelled work to roll back.
GRACE_SECONDS = 5
# A wait with no end can sleep through a signal, as it does once DuckDB is loaded.
_TICK = 0.1


class Workspace(Methods):
    """Holds the current project, keeps it in step with its files, and runs tasks on it. Any thread may call it.

    It has the methods of `rpc_server.client.Client`, with the same params, answers and exceptions.
    """

    def __init__(
        self,
        options: Options,
        policy: WorkspacePolicy | None = None,
        *,
        watch: bool = False,
        precompile: bool = False,
        saves_parse: bool = True,
        environ: Mapping[str, str] | None = None,
        secrets: Secrets | None = None,
    ) -> None:
        """Open a project. With `precompile`, each load is followed by a compile of the whole project into `target/`.

        Without `saves_parse`, closing leaves nothing in `target/` for the next start.

        The project is first read when it is first needed.
        """
        environ = os.environ if environ is None else environ
        self.root = options.find_project_dir(environ)
        options, policy, secrets = (
            replace(options, project_dir=self.root),
            policy or WorkspacePolicy(),
            secrets or Secrets(),
        )
        self._saves_parse = saves_parse
        self.tasks = tasks = store.TaskStore()
        self._reloader = Reloader(
            Loader(options, secrets, environ, policy.listener),
            Watcher(self.root, options.profile_files(environ, self.root)) if watch else None,
            secrets,
            (lambda: tasks.last_admitted) if precompile else None,
            # dbt-rpc's clients know nothing of diagnostics, and would run on without a broken file's tests.
            whole_files=policy.dbt_rpc,
        )
        self.services = Services(self._reloader, tasks, WriteLocks(), options, environ, secrets, policy)

    @classmethod
    def open(
        cls,
        project_dir: Path | str | None = None,
        *,
        profiles_dir: Path | str | None = None,
        profile: str | None = None,
        target: str | None = None,
        vars: Mapping[str, Any] | None = None,
        threads: int | None = None,
        target_path: Path | str | None = None,
        read_only: bool = False,
        watch: bool = True,
    ) -> Self:
        """Open the project in this folder, or the one that dbt would find. The options are those of `serve`."""
        options = Options(
            project_dir, profiles_dir, profile, target, vars or {}, threads, target_path, confined=read_only
        )
        options.require_project()
        return cls(options, WorkspacePolicy(read_only=read_only), watch=watch)

    def project(self, scope: Scope | None = None) -> Project:
        """Return the parsed project as its files are now. Raises ProjectLoadError."""
        return self._reloader.current(scope or Scope())

    def state(self) -> str:
        """Return the `state` of `status`."""
        return self._reloader.state()

    def handle(self, call: Call) -> bytes | wire.Failure:
        """Run one call on this thread, and return its result as JSON text, or its error. Never raises."""
        if call.method not in METHODS:
            hint = suggest(call.method, METHODS) or " `rpc.discover` lists them."
            error = MethodNotFound(f"There is no method '{call.method[:100]}'.{hint}")
            return wire.failure(error, self.services.secrets)
        return task_class(call.method)(self.services, call).handle()

    def close(self) -> None:
        """Cancel the unfinished tasks, save the parse for the next start, and let go of the warehouse."""
        self.tasks.close()
        store.stop(self.tasks.active(), "The project was closed.", GRACE_SECONDS)
        self._reloader.close(GRACE_SECONDS, saves_parse=self._saves_parse)

    def _request(self, method: str, params: dict[str, Any], arrow: list[Any] | None = None) -> Any:
        return self.send(Call(method, codec.plain_params(params), arrow=arrow))

    def send(self, call: Call) -> Any:
        """Run a call whose params are as they go on the wire, and return its JSON-RPC `result` or raise its error."""
        on_main_thread = threading.current_thread() is threading.main_thread()
        answer = self._interruptibly(call) if on_main_thread else self.handle(call)
        if isinstance(answer, wire.Failure):
            raise errors.from_answer({"code": answer.code, "data": answer.data})
        return codec.decode(answer)

    def cancel(self, call: Call, reason: str) -> None:
        """Stop a call that another thread is running, and give it a few seconds to end."""
        store.stop([record for record in self.tasks.active() if record.id == call.task_id], reason, GRACE_SECONDS)

    def _interruptibly(self, call: Call) -> bytes | wire.Failure:
        """Handle the call on another thread, so that this one is free to turn Ctrl+C into a cancellation."""
        answers: queue.SimpleQueue[bytes | wire.Failure] = queue.SimpleQueue()
        try:
            threading.Thread(target=lambda: answers.put(self.handle(call)), name="call", daemon=True).start()
            while True:
                with suppress(queue.Empty):
                    return answers.get(timeout=_TICK)
        except KeyboardInterrupt:
            self.cancel(call, "Interrupted.")
            raise
