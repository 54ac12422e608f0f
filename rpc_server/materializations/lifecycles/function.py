"""The lifecycle of a user-defined function. It and its overloads are replaced together."""

from __future__ import annotations

from msgspec.structs import replace

from rpc_server.adapters.statements import FunctionOverload
from rpc_server.errors import CompilationError
from rpc_server.materializations.lifecycles import steps
from rpc_server.materializations.lifecycles.job import Job


def build(job: Job) -> None:
    """Create or replace a function, with its overloads."""
    node, definition = job.node, job.node.definition or {}
    kind = (job.config["type"], node.language)
    own_macro = "scalar_function_sql" in job.overridden and kind == ("scalar", "sql")
    if kind not in job.statements.function_kinds and not own_macro:
        raise CompilationError(f"A {kind[0]} function in {kind[1]} is not supported on {job.adapter.type}.")
    if node.patch_path is None:
        raise CompilationError(f"The function '{node.name}' needs `returns`, under `functions` in a property file.")
    job.begin()
    signatures = [
        FunctionOverload(definition["arguments"], definition["returns"]["data_type"], _trimmed(job.compile()))
    ]
    for overload in definition["overloads"]:
        body = job.compiler.compile(replace(node, raw_code=overload["raw_body"]), job.session).sql
        returns = overload["returns"] or definition["returns"]
        signatures.append(FunctionOverload(overload["arguments"], returns["data_type"], _trimmed(body)))
    steps.begin(job)
    if own_macro:
        job.write_main([_own_sql(job, signature) for signature in signatures])
    else:
        job.write_main(job.statements.create_function(job.target, signatures))
    steps.apply_grants(job)
    steps.persist_docs(job)
    steps.end(job)


def _own_sql(job: Job, signature: FunctionOverload) -> str:
    model = job.context.resolve("model")
    model |= {"arguments": signature.arguments, "compiled_code": signature.body}
    model["returns"] = {"data_type": signature.returns}
    return str(job.context.call_macro("scalar_function_sql", job.target))


def _trimmed(body: str) -> str:
    return body.strip().removesuffix(";")
