"""Running a Python model in this process, on the connection and in the transaction of its build."""

from __future__ import annotations

import ast
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any

from rpc_server.adapters.duckdb.session import DuckDBSession
from rpc_server.errors import CompilationError, Error

if TYPE_CHECKING:
    from rpc_server.adapters.session import Session
    from rpc_server.adapters.statements import PythonProgram
    from rpc_server.cancellation import Scope

_FRAME = "__dbt_python_model"
_CHECK = "__dbt_check_cancelled__"
#: How long a stopped model is waited for. One that is still inside a library then is left to end by itself.
_STOP_SECONDS = 0.25


def run_model(session: Session, program: PythonProgram, create: Callable[[str], str]) -> None:
    """Run a Python model and store its rows.

    `create` gives the statement that makes the table from the name of the model's data frame.
    """
    assert isinstance(session, DuckDBSession)
    with session.driver() as connection:
        # Models query their own data frames by name. Elsewhere, SQL must not reach this process's variables.
        connection.execute("set session python_enable_replacements = true")

        def run() -> Any:
            names: dict[str, Any] = {"__name__": "dbt_model", _CHECK: session.scope.check}
            exec(compile(_with_checks(program), program.file, "exec"), names)
            return names["model"](names["dbtObj"](lambda name: connection.sql(f"from {name}")), connection)

        try:
            frame = _stoppable(run, session.scope)
        except (Exception, SystemExit) as error:
            session.scope.check()
            raise _failure(error, program, session) from None
        if frame is None:
            raise CompilationError("A Python model must return a data frame, and this one returned None.")
        connection.register(_FRAME, frame)
        connection.execute(create(_FRAME))
        connection.unregister(_FRAME)
        connection.execute("set session python_enable_replacements = false")


def _with_checks(program: PythonProgram) -> ast.Module:
    """Return the model's code with a look at the task's kill switch at the top of each loop."""
    tree = ast.parse(program.code, program.file)
    for node in ast.walk(tree):
        if isinstance(node, ast.For | ast.While):
            node.body.insert(0, ast.Expr(ast.Call(ast.Name(_CHECK, ast.Load()), [], [])))
    return ast.fix_missing_locations(tree)


def _stoppable(function: Callable[[], Any], scope: Scope) -> Any:
    """Call it on a thread of its own, so that not even a long `sleep` or download holds up the end of the task."""
    outcome: Future[Any] = Future()
    over = threading.Event()

    def run() -> None:
        try:
            outcome.set_result(function())
        except BaseException as error:
            outcome.set_exception(error)
        over.set()

    thread = threading.Thread(target=run, name="python-model", daemon=True)
    with scope.on_cancel(over.set):
        thread.start()
        over.wait()
    thread.join(_STOP_SECONDS)
    scope.check()
    return outcome.result()


def _failure(error: BaseException, program: PythonProgram, session: Session) -> Error:
    """Return a model's exception as our error, placed at the last line of its own functions that ran."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame.lineno for frame in frames if frame.filename == program.file and (frame.lineno or 0) <= program.lines]
    message = session.adapter.mask(f"The Python model failed with {type(error).__name__}: {error}")
    return Error(message, file=program.file, line=own[-1] if own else None)
