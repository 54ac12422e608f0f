"""`run-operation`: call one macro, or run one piece of SQL."""

from __future__ import annotations

import logging
import time
from typing import Any

from rpc_server.artifacts.results import write_operation_result
from rpc_server.compiler import Compiler
from rpc_server.errors import Cancelled, Error, InvalidParams
from rpc_server.materializations.operation import find_operation, run_inline, run_operation
from rpc_server.tasks import dbt_rpc
from rpc_server.tasks.base import Lane, RemoteCallableTask
from rpc_server.tasks.project_request import ProjectRequest
from rpc_server.tasks.sql import decode_sql


class RunOperationTask(RemoteCallableTask):
    """Calls a macro. One that raises, or does not exist, makes the task `failed`, as in dbt-rpc. `message` says why."""

    METHOD_NAME = "run-operation"
    supports_async = True
    lane = Lane.PROJECT
    writes = True

    def prepare(self) -> None:
        macro, sql = self.params.get("macro"), self.params.get("sql")
        if (macro is None) == (sql is None):
            raise InvalidParams("Give one of the params 'macro' and 'sql'.", param="macro")
        if sql is not None and self.params.get("args"):
            raise InvalidParams("The param 'args' is for a macro. With 'sql', put the values in the SQL.", param="args")
        self._sql = None if sql is None else decode_sql(sql)
        super().prepare()

    def run(self) -> dict[str, Any]:
        started = time.perf_counter()
        request = ProjectRequest(self)
        project = request.project
        compiler = Compiler(project, request.invocation(self.METHOD_NAME))
        message, unique_id = None, f"macro.{project.config.root.name}.{request.params.get('macro', 'inline_query')}"
        try:
            with project.adapter.session(self.scope, writes=True) as session:
                if self._sql is None:
                    macro = find_operation(project, request.params["macro"])
                    unique_id = macro.unique_id
                    run_operation(macro, request.params.get("args", {}), compiler, session)
                else:
                    self.log(logging.INFO, f"OK executed inline_query: {run_inline(self._sql, compiler, session)}")
        except Cancelled:
            raise
        except Error as error:
            self.failed = True
            message = project.secrets.shown(f"{error.title}: {error}")
            self.log(logging.ERROR, message)
        if self.services.policy.write_json:
            with self.writing_artifacts():
                write_operation_result(project, compiler.invocation, unique_id, message)
        return {**dbt_rpc.run_fields([], time.perf_counter() - started), "message": message}
