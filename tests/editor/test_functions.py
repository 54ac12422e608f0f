"""The SQL functions that an editor offers."""

import pytest

from rpc_server.editor.functions import sql_functions


@pytest.mark.parametrize("engine", ["duckdb", "postgres"])
def test_the_functions_are_the_engines_own(desk, request, engine):
    functions = desk(
        output=request.getfixturevalue("postgres_output") if engine == "postgres" else None
    ).editor.functions()
    assert {"date_trunc", "sum", "row_number", "coalesce"} <= functions.keys()
    assert ("list_sort" in functions, "to_tsvector" in functions) == (engine == "duckdb", engine == "postgres")
    assert all(each.label.startswith("split_part(") and each.label.count(",") == 2 for each in functions["split_part"])


def test_without_an_engine_they_are_sqlglots(shop):
    grammar = shop.editor.inference(shop.project, None).grammar
    assert {"date_trunc", "sum", "coalesce"} <= sql_functions(grammar, []).keys()
