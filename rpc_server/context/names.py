"""The names, other than macros, that a node's template sees. Each is made when it is first asked for."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Mapping
from functools import partial
from types import MethodType
from typing import Any

from rpc_server.config.credentials import embedded_credentials, is_credential
from rpc_server.context.adapter import TemplateAdapter, template_api
from rpc_server.context.exceptions import exceptions, one_of
from rpc_server.context.flags import arguments, flags
from rpc_server.context.invocation import LOGGED, PRINTED
from rpc_server.context.isolation import copied, without_nulls
from rpc_server.context.node import NodeContext
from rpc_server.context.nodes import RPCNode
from rpc_server.context.settings import Var
from rpc_server.errors import Cancelled, CompilationError
from rpc_server.templating import MISSING, to_text


def env_key(name: str) -> str:
    """Return the key under which a context's `reads` notes this environment variable."""
    return f"env {name}"


def _target_of(function: str, args: tuple[Any, ...]) -> tuple[str, str | None]:
    """Return the name and the package in `ref('name')` or `ref('package', 'name')`."""
    if len(args) not in (1, 2):
        raise CompilationError(f"{function}() takes a name, or a package and a name, but got {len(args)} arguments.")
    *package, name = args
    if not isinstance(name, str) or not all(isinstance(each, str | None) for each in package):
        raise CompilationError(f"The arguments of {function}() must be strings, but are {list(args)}.")
    return str(name), package[0] if package else None


class _Ref:
    def __init__(self, context: NodeContext) -> None:
        self._context = context

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        version = kwargs.get("version") or kwargs.get("v")
        if not isinstance(version, str | int | float | None):
            raise CompilationError(f"The version in ref() must be a string or a number, but is {version!r}.")
        return self._context.resolver.ref(*_target_of("ref", args), version)

    @property
    def config(self) -> dict[str, Any]:
        """The part of dbt's runtime config that holds no credential. Packages reach it through `ref`."""
        config = self._context.project_config
        return {
            **self._context.builtin("adapter").config,
            "dependencies": {name: {"version": each.version} for name, each in config.packages.items()},
            "project_root": str(config.root.root),
            "target_path": str(config.target_path),
            "args": self._context.builtin("invocation_args_dict"),
            "cli_vars": copied(dict(config.cli_vars)),
            "vars": _ProjectVars(copied(config.root.vars)),
        }


class _ProjectVars(dict[str, Any]):
    def to_dict(self) -> dict[str, Any]:
        return dict(self)


def _source(context: NodeContext, /, *args: Any) -> Any:
    if len(args) != 2 or not all(isinstance(each, str) for each in args):
        raise CompilationError(f"source() takes two strings, a source and a table, but got {list(args)}.")
    return context.resolver.source(str(args[0]), str(args[1]))


def _metric(context: NodeContext, /, *args: Any) -> Any:
    return context.resolver.metric(*_target_of("metric", args))


def _function(context: NodeContext, /, *args: Any) -> Any:
    return context.resolver.function(*_target_of("function", args))


def _env_var(context: NodeContext, /, var: str, default: Any = None) -> Any:
    context.reads.add(env_key(var))
    config = context.project_config
    guarded = config.readable_variables is not None and _is_credential(str(var), config.environ.get(var, ""))
    # The project's own hooks may need it. A request, or a macro that a caller chose, does not get it.
    if guarded and isinstance(context.node, RPCNode | None):
        raise CompilationError(f"On a shared server, a request cannot read '{var}', which holds a credential.")
    return config.env_var(var, default)


def _is_credential(name: str, value: str) -> bool:
    return is_credential((name,)) or bool(embedded_credentials(value))


def _thread_id() -> str:
    """Return the name of a run's worker. What runs elsewhere, such as a project hook, runs on dbt's main thread."""
    name = threading.current_thread().name
    return name if name.endswith("(worker)") else "MainThread"


def _print(context: NodeContext, msg: Any) -> str:
    context.invocation.log(logging.INFO, to_text(msg), PRINTED)
    return ""


def _log(context: NodeContext, /, msg: object, info: bool = False) -> str:
    context.invocation.log(logging.INFO if info else logging.DEBUG, to_text(msg), LOGGED)
    return ""


def _try(message_if_exception: str, func: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    try:
        return func(*args, **kwargs)
    except Cancelled:
        raise
    except Exception:
        raise CompilationError(message_if_exception) from None


def _execute(context: NodeContext) -> bool:
    # A template that asks may act differently while parsing, so a request that is parsed on demand is parsed now.
    _ = context.node
    return context.execute


def _this(context: NodeContext) -> Any:
    if (node := context.node) is None:
        return MISSING
    return None if node.resource_type == "operation" else context.environment.relation(node)


def _hooks(key: str) -> Callable[[NodeContext], Any]:
    return lambda context: context.node and [without_nulls(hook) for hook in context.node.config.get(key, [])]


def _statements(context: NodeContext) -> Any:
    from rpc_server.context.materializing import TemplateStatements

    return TemplateStatements(context)


def _snapshot_statements(context: NodeContext) -> Any:
    from rpc_server.context.snapshotting import TemplateSnapshots

    return TemplateSnapshots(context)


def _run_started_at(context: NodeContext) -> Any:
    import pytz

    return context.invocation.started_at.replace(tzinfo=pytz.utc)


# What a template can reach keeps the context under a private name: through it lie the profile's credentials.
_NAMES: Mapping[str, Callable[[NodeContext], Any]] = {
    "ref": _Ref,
    "source": lambda context: MethodType(_source, context),
    "metric": lambda context: MethodType(_metric, context),
    "function": lambda context: MethodType(_function, context),
    "var": lambda context: Var(context, context.vars),
    "env_var": lambda context: MethodType(_env_var, context),
    "config": lambda context: context.resolver.config(),
    "this": _this,
    "model": lambda context: context.resolver.model(),
    "graph": lambda context: context.resolver.graph(),
    "execute": _execute,
    "target": lambda context: copied(context.project_config.target),
    "env": lambda context: copied(context.project_config.target),
    "project_name": lambda context: context.project_config.root.name,
    "database": lambda context: (context.node or context.adapter).database,
    "schema": lambda context: (context.node or context.adapter).schema,
    "pre_hooks": _hooks("pre-hook"),
    "post_hooks": _hooks("post-hook"),
    "sql": lambda context: None,
    "compiled_code": lambda context: None,
    "defer_relation": lambda context: context.node and context.invocation.deferred.get(context.node.unique_id),
    # The warehouse
    "adapter": TemplateAdapter,
    "api": lambda context: template_api(context.adapter, context.project_config.root.quoting),
    "column": lambda context: context.builtin("api")["Column"],
    "statement": lambda context: context.queries.statement,
    "run_query": lambda context: context.queries.run_query,
    "load_result": lambda context: context.queries.load_result,
    "store_result": lambda context: context.queries.store_result,
    "store_raw_result": lambda context: context.queries.store_raw_result,
    "statements": _statements,
    "snapshot_statements": _snapshot_statements,
    "sql_now": lambda context: "now()",
    # The task
    "flags": flags,
    "invocation_args_dict": arguments,
    "invocation_id": lambda context: context.invocation.id,
    "run_started_at": _run_started_at,
    "selected_resources": lambda context: list(context.invocation.selected),
    "thread_id": lambda context: _thread_id(),
    # What dbt gives while OpenTelemetry is off.
    "otel_trace_id": lambda context: lambda: "0" * 32,
    "otel_span_id": lambda context: lambda: "0" * 16,
    "dbt_metadata_envs": lambda context: context.project_config.metadata_envs(),
    "log": lambda context: MethodType(_log, context),
    "print": lambda context: lambda msg: _print(context, msg),
    "exceptions": lambda context: exceptions(context.invocation, context.project_config.flags),
    # Templates themselves
    "render": lambda context: lambda string: context.render(string),
    "try_or_compiler_error": lambda context: _try,
    "validation": lambda context: {"any": one_of},
    # Materializations pass their SQL through `write` to leave a copy in target/run; nothing reads that copy.
    "write": lambda context: lambda payload: "",
}

new_context = partial(NodeContext, _NAMES)
