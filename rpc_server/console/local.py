"""Answers requests with no server: the same task classes, on a project that this process loads."""

from __future__ import annotations

import contextlib
import gc
import queue
import threading
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self, cast

from rpc_server.client import codec, errors
from rpc_server.errors import Error, ProjectLoadError
from rpc_server.manifest.loader import Loader
from rpc_server.materializations.locks import WriteLocks
from rpc_server.redaction import Secrets
from rpc_server.tasks import store, wire
from rpc_server.tasks.methods import task_class
from rpc_server.tasks.services import Call, Projects, Services

if TYPE_CHECKING:
    from rpc_server.cancellation import Scope
    from rpc_server.config import Options
    from rpc_server.manifest.project import Project

# For an interrupted query to be cancelled and rolled back.
_GRACE_SECONDS = 5
# A wait with no end can sleep through a signal, as it does once DuckDB is loaded.
_TICK = 0.1


class LocalProject:
    """Parses from the saved state where it can, and never compiles the whole project."""

    def __init__(self, options: Options) -> None:
        secrets = Secrets()
        self._loader = Loader(options, secrets)
        # The SQL tasks ask of the holder only `current` and `with_vars`.
        self._services = Services(
            cast("Projects", self), store.TaskStore(), WriteLocks(), options, secrets, report=lambda _: None
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # The state only makes the next start quicker, so a read-only project is no failure.
        with contextlib.suppress(OSError):
            self._loader.save_state()
        self._loader.close()

    def call(self, method: str, /, **params: Any) -> Any:
        """The task's `data`, as `Client.call` gives it."""
        answer = self._handle(Call(method, codec.encode_sql(params)))
        if isinstance(answer, wire.Failure):
            raise errors.from_answer({"code": answer.code, "data": answer.data})
        return codec.decode(answer)["data"]

    def current(self, scope: Scope) -> Project:
        # A parse makes millions of objects that all stay, so looking for cycles among them is wasted work.
        gc.disable()
        try:
            return self._loader.load()
        except Error as error:
            raise ProjectLoadError(f"The project does not load: {error.message}", **error.place) from None
        finally:
            gc.freeze()
            gc.enable()

    def with_vars(self, project: Project, vars: Mapping[str, Any], scope: Scope) -> Project:
        return self._loader.with_vars(project, vars, scope)

    def _handle(self, call: Call) -> bytes | wire.Failure:
        """On another thread, so that this one is free to turn Ctrl+C into a cancellation in the warehouse."""
        task = task_class(call.method)(self._services, call)
        answers: queue.SimpleQueue[bytes | wire.Failure] = queue.SimpleQueue()
        try:
            threading.Thread(target=lambda: answers.put(task.handle()), daemon=True).start()
            while True:
                with contextlib.suppress(queue.Empty):
                    return answers.get(timeout=_TICK)
        except KeyboardInterrupt:
            store.stop(self._services.tasks.active(), "Interrupted.", _GRACE_SECONDS)
            raise
