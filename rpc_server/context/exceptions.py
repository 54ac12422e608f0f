"""The `exceptions` and `validation` names of templates."""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

from rpc_server.config import severity_of
from rpc_server.context.invocation import LOGGED, Invocation
from rpc_server.errors import CompilationError, DatabaseError, DependencyError, Error
from rpc_server.templating import to_text


def _raises(kind: type[Error], message: str) -> Callable[..., NoReturn]:
    def fail(*args: Any, **kwargs: Any) -> NoReturn:
        raise kind(message.format(*map(to_text, (*args, *kwargs.values())), None, None, None))

    return fail


_RAISERS = {
    "raise_compiler_error": _raises(CompilationError, "{}"),
    "raise_database_error": _raises(DatabaseError, "{}"),
    "raise_dependency_error": _raises(DependencyError, "{}"),
    "raise_fail_fast_error": _raises(Error, "{}"),
    "raise_not_implemented": _raises(CompilationError, "Not implemented: {}"),
    "raise_cache_inconsistent": _raises(Error, "The cache of relations is inconsistent: {}"),
    "raise_contract_error": _raises(CompilationError, "The contract lists the columns {}, but the query gives {}."),
    "raise_ambiguous_alias": _raises(CompilationError, "Two resources would be built as {2}."),
    "raise_dep_not_found": _raises(CompilationError, "{1} needs the package {2}, which is not installed."),
    "raise_duplicate_resource_name": _raises(CompilationError, "Two resources have the same name."),
    "column_type_missing": _raises(CompilationError, "A contract needs a data_type for these columns: {}."),
    "missing_config": _raises(CompilationError, "The config '{1}' is required."),
    "missing_materialization": _raises(CompilationError, "This materialization does not exist for {1}."),
    "missing_relation": _raises(CompilationError, "The relation {} does not exist."),
    "relation_wrong_type": _raises(CompilationError, "{} exists, but is not a {}. Drop it, or run a full refresh."),
}


def exceptions(invocation: Invocation, flags: Mapping[str, Any]) -> dict[str, Any]:
    """Return the members of `exceptions`."""

    def warn(msg: object, node: object = None) -> str:
        if (severity := severity_of("JinjaLogWarning", flags, invocation.args)) == "error":
            raise CompilationError(to_text(msg))
        if severity:
            invocation.log(logging.WARNING, to_text(msg), LOGGED)
        return ""

    def warn_of_types(ours: object, theirs: object) -> str:
        return warn(f"The snapshot's timestamps are of type {to_text(ours)}, but updated_at is {to_text(theirs)}.")

    return {**_RAISERS, "warn": warn, "warn_snapshot_timestamp_data_types": warn_of_types}


def one_of(*allowed: Any) -> Callable[[Any], None]:
    def validate(value: Any) -> None:
        if not any(isinstance(value, kind) if isinstance(kind, type) else value == kind for kind in allowed):
            raise CompilationError(f"'{value}' is not one of {', '.join(map(str, allowed))}.")

    return validate
