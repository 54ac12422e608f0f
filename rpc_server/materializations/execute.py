"""What a run does with one node. Every node of every run passes through one of the two functions here."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from rpc_server.compiler import Compiled, Compiler

from rpc_server.adapters import Session
from rpc_server.artifacts.results import NodeResult, Status, Verdict
from rpc_server.errors import CompilationError
from rpc_server.manifest.nodes import REFABLE, Node
from rpc_server.materializations.build import materialize
from rpc_server.materializations.data_test import run_data_test, stores_failures
from rpc_server.materializations.freshness import check_freshness
from rpc_server.materializations.unit_test import compile_unit_test, run_unit_test

# Records its timing and SQL in the result as it goes, and raises an `Error` if the node cannot be run.
Step = Callable[[NodeResult, Compiler, Session], Verdict]

_WITHOUT_SQL = frozenset({"seed", "source", "exposure", "saved_query"})


def execute_node(result: NodeResult, compiler: Compiler, session: Session) -> Verdict:
    """Build, test or check the node, whichever its type calls for."""
    with result.timed("compile"):
        result.compiled = _compile(result.node, compiler, session)
    with result.timed("execute"):
        return _execute(result.node, result.compiled, compiler, session)


def compile_node(result: NodeResult, compiler: Compiler, session: Session) -> Verdict:
    """Compile the node. What its macros write meanwhile is rolled back."""
    session.begin()
    with result.timed("compile"):
        result.compiled = _compile(result.node, compiler, session)
    with result.timed("execute"):
        return Verdict(Status.SUCCESS)


def writes_relation(node: Node, compiler: Compiler) -> bool:
    """Whether executing the node replaces or changes a relation of its own."""
    if node.resource_type == "test":
        return stores_failures(node, compiler.invocation)
    return node.resource_type in REFABLE and not node.is_ephemeral


def batch_results(batches: Mapping[str, Any]) -> dict[str, Any]:
    return {key: [[bound.isoformat() for bound in batch] for batch in batches[key]] for key in ("successful", "failed")}


def _compile(node: Node, compiler: Compiler, session: Session) -> Compiled | None:
    if problem := compiler.project.manifest.broken.get(node.unique_id):
        raise CompilationError(problem.message, file=problem.file, line=problem.line)
    if node.resource_type == "unit_test":
        return compile_unit_test(node, compiler, session)
    return None if node.resource_type in _WITHOUT_SQL else compiler.compile(node, session)


def _execute(node: Node, compiled: Compiled | None, compiler: Compiler, session: Session) -> Verdict:
    if node.resource_type in REFABLE:
        return _build(node, compiled, compiler, session)
    if node.resource_type == "source":
        return check_freshness(node, compiler, session)
    if compiled is None:
        return Verdict(Status.NO_OP, "NO-OP", failures=0)
    run = run_unit_test if node.resource_type == "unit_test" else run_data_test
    return run(compiled, compiler, session)


def _build(node: Node, compiled: Compiled | None, compiler: Compiler, session: Session) -> Verdict:
    outcome = materialize(node, compiler, session, compiled=compiled)
    response = {"_message": outcome.message, "code": outcome.code, "rows_affected": outcome.rows_affected}
    batches = None if outcome.batches is None else batch_results({"successful": outcome.batches, "failed": []})
    return Verdict(Status.SUCCESS, outcome.message, adapter_response=response, batch_results=batches)
