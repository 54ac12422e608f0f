"""Data tests. Their SQL comes from the `test` materialization, which is Jinja so that packages can wrap it."""

from __future__ import annotations

from typing import Any

from rpc_server.adapters import Relation, Session
from rpc_server.artifacts.results import NodeOutcome, Status
from rpc_server.compiler import Compiled, Compiler
from rpc_server.config import severity_of
from rpc_server.context.invocation import Invocation
from rpc_server.context.nodes import Node
from rpc_server.context.queries import Response
from rpc_server.errors import CompilationError
from rpc_server.materializations.build import replace_table

_COLUMNS = ("failures", "should_warn", "should_error")
_TRUE_WORDS = frozenset({"true", "t", "yes", "y", "on", "1"})


def stores_failures(node: Node, invocation: Invocation) -> bool:
    """Return whether a test stores its failing rows. Its own config decides, and else the run's setting."""
    configured = node.config.get("store_failures")
    return bool(invocation.store_failures if configured is None else configured)


def run_data_test(compiled: Compiled, compiler: Compiler, session: Session) -> NodeOutcome:
    """Run a compiled data test, and return its status and its count of failures."""
    node = compiled.node

    def store_failing_rows(sql: str) -> Relation | str:
        if not session.writes:  # The test still runs, on a server that is read-only.
            session.left_out.append(f"create table {compiler.project.relation(node)} as {sql.strip()}")
            return f"(\n{sql}\n) as failing_rows"
        return _store(node, sql, compiler, session)

    context = compiler.context(node, session, names={"store_failing_rows": store_failing_rows}, compiled=compiled)
    if session_macro := compiler.project.adapter.statements.session_macro:
        context.call_macro(session_macro)
    name = node.materialized or "test"
    if own := compiler.materialization(name):
        context.bind(own)()
    elif name == "test":
        context.call_macro("materialization_test_default")
    else:
        raise CompilationError(f"There is no materialization named '{name}' for tests.")
    main = context.resolve("load_result")("main")
    failures, should_warn, should_error = _counts(main)
    # A project's materialization may have stored plain text as the response.
    said = main["response"]
    response = said.to_dict(omit_none=True) if isinstance(said, Response) else {"_message": str(said)}
    if _true(should_error) and str(node.config.get("severity", "error")).lower() == "error":
        return _failed(Status.FAIL, failures, node.config["error_if"], response)
    if _true(should_warn):
        escalated = severity_of("LogTestResult", compiler.project.config.flags, compiler.invocation.args) == "error"
        status = Status.FAIL if escalated else Status.WARN
        return _failed(status, failures, node.config["warn_if"], response)
    return NodeOutcome(Status.PASS, failures=0, adapter_response=response)


def _store(node: Node, sql: str, compiler: Compiler, session: Session) -> Relation:
    kind = node.config.get("store_failures_as") or "table"
    if kind not in ("table", "view"):
        raise CompilationError(f"`store_failures_as` is '{kind}'. It can be 'ephemeral', 'table' or 'view'.")
    relation = compiler.project.relation(node).incorporate(type=kind)
    replace_table(node, relation, sql, compiler, session, kind=kind)
    return relation


def _counts(main: Any) -> tuple[int, Any, Any]:
    table = main and main["table"]
    names = [name.lower() for name in table.column_names] if table is not None else []
    if sorted(names) != sorted(_COLUMNS) or len(table.rows) != 1:
        raise CompilationError(
            f"A test's `main` statement must give one row of {', '.join(_COLUMNS)}. Is `fail_calc` an aggregate?"
        )
    failures, should_warn, should_error = (table.rows[0][names.index(name)] for name in _COLUMNS)
    try:
        return int(failures), should_warn, should_error
    except (TypeError, ValueError, ArithmeticError):
        found = "null" if failures is None else repr(failures)
        raise CompilationError(f"`fail_calc` gave {found}, not a number. Try `coalesce(..., 0)`.") from None


def _true(value: object) -> bool:
    return value.lower() in _TRUE_WORDS if isinstance(value, str) else bool(value)


def _failed(status: Status, failures: int, condition: str, response: dict[str, Any]) -> NodeOutcome:
    message = f"Got {failures} result{'' if failures == 1 else 's'}, configured to {status} if {condition}"
    return NodeOutcome(status, message, failures, response)
