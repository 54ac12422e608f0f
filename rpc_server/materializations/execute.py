"""What a run does with one node. Every node of every run passes through `execute_node` or `compile_node`."""

from __future__ import annotations

from collections.abc import Callable

from rpc_server.adapters import Session
from rpc_server.artifacts.results import NodeOutcome, NodeRun, Status
from rpc_server.compiler import Compiled, Compiler
from rpc_server.context.nodes import REFABLE, Node
from rpc_server.errors import CompilationError
from rpc_server.materializations.build import BuildOutcome, materialize
from rpc_server.materializations.data_test import run_data_test, stores_failures
from rpc_server.materializations.delivery import deliver
from rpc_server.materializations.freshness import check_freshness
from rpc_server.materializations.lifecycles.clone import as_clone
from rpc_server.materializations.unit_test import compile_unit_test, run_unit_test

# Notes its phases and its SQL in the result as it goes, and raises an `Error` if the node cannot be run.
Step = Callable[[NodeRun, Compiler, Session], NodeOutcome]


def execute_node(result: NodeRun, compiler: Compiler, session: Session) -> NodeOutcome:
    """Build, test or check the node, whichever its type calls for."""
    node = result.node

    def on_compiled(compiled: Compiled) -> Compiled:
        """Note the compiled SQL, before the first statement. A microbatch model passes here once for each batch."""
        result.compiled = compiled
        result.enter("execute")
        return compiled

    _refuse_broken(node, compiler)
    session.configure(node.config)
    match node.resource_type:
        case "model" | "snapshot":
            return _built(deliver(node, compiler, session, on_compiled=on_compiled))
        case "function":
            return _built(materialize(node, compiler, session, on_compiled=on_compiled))
        case "test":
            return run_data_test(on_compiled(compiler.compile(node, session)), compiler, session)
        case "unit_test":
            return run_unit_test(on_compiled(compile_unit_test(node, compiler, session)), compiler, session)
    result.enter("execute")
    match node.resource_type:
        case "seed":
            return _built(deliver(node, compiler, session))
        case "source":
            return check_freshness(node, compiler, session)
    return NodeOutcome(Status.NO_OP, "NO-OP", failures=0)


def clone_node(result: NodeRun, compiler: Compiler, session: Session) -> NodeOutcome:
    """Give the node a clone of the relation that the state's manifest names."""
    node = result.node
    _refuse_broken(node, compiler)
    result.enter("execute")
    if (original := compiler.invocation.deferred.get(node.unique_id)) is None:
        return NodeOutcome(Status.SUCCESS, "No-op: the state's manifest has no relation for it")
    if str(original).lower() == str(compiler.project.relation(node)).lower():
        return NodeOutcome(Status.SUCCESS, "No-op: the state's manifest names the same relation")
    session.configure(node.config)
    return _built(materialize(as_clone(node, original), compiler, session))


def compile_node(result: NodeRun, compiler: Compiler, session: Session) -> NodeOutcome:
    """Compile the node, and run nothing but its templates' own queries."""
    _refuse_broken(result.node, compiler)
    if result.node.resource_type != "seed":
        result.compiled = compiler.compile(result.node, session)
    result.enter("execute")
    return NodeOutcome(Status.SUCCESS)


def writes_relation(node: Node, compiler: Compiler) -> bool:
    """Return whether executing the node replaces or changes a relation of its own."""
    if node.resource_type == "test":
        return stores_failures(node, compiler.invocation)
    return node.resource_type in (*REFABLE, "function") and not node.is_ephemeral


def _refuse_broken(node: Node, compiler: Compiler) -> None:
    if problem := compiler.project.manifest.problem_with(node) or node.unread_properties:
        raise CompilationError(problem.message, file=problem.file, line=problem.line)


def _built(outcome: BuildOutcome) -> NodeOutcome:
    response = {"_message": outcome.message, "code": outcome.code, "rows_affected": outcome.rows_affected}
    # As in dbt, what is not known is left out. OpenLineage fails on a null count.
    response = {name: value for name, value in response.items() if value is not None}
    return NodeOutcome(Status.SUCCESS, outcome.message, adapter_response=response, batch_results=outcome.batch_results)
