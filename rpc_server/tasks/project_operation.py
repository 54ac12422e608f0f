"""`run-operation`: call one macro."""

from __future__ import annotations

import logging
import time
from typing import Any

from rpc_server.compiler import Compiler
from rpc_server.errors import Cancelled, Error
from rpc_server.materializations.operation import find_operation, run_operation
from rpc_server.tasks import dbt_rpc, wire
from rpc_server.tasks.base import Lane, RemoteCallableTask
from rpc_server.tasks.project_request import ProjectRequest


class RunOperationTask(RemoteCallableTask):
    """A macro that raises, or does not exist, makes the task `failed`, as in dbt-rpc. `message` says why."""

    METHOD_NAME = "run-operation"
    supports_async = True
    lane = Lane.PROJECT
    writes = True

    def run(self) -> dict[str, Any]:
        started = time.perf_counter()
        request = ProjectRequest(self)
        project = request.project
        compiler = Compiler(project, request.invocation(self.METHOD_NAME))
        message = None
        try:
            macro = find_operation(project, request.params["macro"])
            with project.adapter.session(self.scope) as session:
                run_operation(macro, request.params.get("args", {}), compiler, session)
        except Cancelled:
            raise
        except Error as error:
            self.failed = True
            message = wire.sendable(project.secrets.mask(f"{error.title}: {error}"))
            self.log(logging.ERROR, message)
        return {**dbt_rpc.run_fields([], time.perf_counter() - started), "message": message}
