"""The names of dbt that templates cannot call here. They are defined, so that calling one says why it fails."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NoReturn

from rpc_server.errors import CompilationError

_INSIDE = "it is a step inside dbt's {}, which are Python here and not macros"
_REASONS = {
    "a server has no terminal to stop in": "debug",
    "use adapter.dispatch": "adapter_macro",
    "the `external` materialization is not built here": "external_location write_to_file render_write_options",
    "it works only while a seed is built": "load_agate_table",
    _INSIDE.format("Python models"): "submit_python_job py_write_table py_script_postfix resolve_model_name",
    _INSIDE.format("materialized views"): (
        "materialized_view_setup materialized_view_teardown materialized_view_get_build_sql get_show_indexes_sql "
        "materialized_view_execute_no_op materialized_view_execute_build_sql get_drop_index_sql"
    ),
    _INSIDE.format("unit tests"): "get_fixture_sql get_expected_sql get_unit_test_sql",
    "the catalog is read without macros": "get_catalog get_catalog_relations get_relation_last_modified",
}


def _refusal(name: str, reason: str) -> Callable[..., NoReturn]:
    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        raise CompilationError(f"{name}() is not supported: {reason}.")

    return refuse


UNSUPPORTED: Mapping[str, Callable[..., NoReturn]] = {
    name: _refusal(name, reason) for reason, names in _REASONS.items() for name in names.split()
}
