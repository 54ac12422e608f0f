import duckdb
import pytest

from rpc_server.editor import select_cte
from rpc_server.errors import CompilationError, InvalidParams


@pytest.mark.parametrize(
    ("sql", "name", "rows"),
    [
        ("with a as (select 1), b as (select * from missing) select nonsense from", "a", [(1,)]),
        ("with a as (select 1 x), B as materialized (select x + 1 from a) -- )\nselect 0;", "b", [(2,)]),
        ("with \"my cte\" (x) as not materialized (select ')' /* ( */) select 0", "my cte", [(")",)]),
        ("with recursive r (n) as (select 1 union all select n + 1 from r where n < 2) select 0", "r", [(1,), (2,)]),
        ("with a as (select 1 x), b as (with c as (select x + 1 from a) select 0) select 0", "c", [(2,)]),
        ("with b as (with a as (select 1) select 0), a as (select 2) select 0", "a", [(2,)]),
        (
            "with a as (select 1), b as (with a as (select 2) select 0), c as (with d as (from a) from d) from c",
            "d",
            [(1,)],
        ),
        ("with a as (select 1) select * from (with b as (from a) select 0)", "b", [(1,)]),
        ("set variable v = 3; with a as (select getvariable('v')) select 0; select 9", "a", [(3,)]),
        (
            "create table made as with a as (select timestamp with time zone '2020-01-01' is null) from a",
            "a",
            [(False,)],
        ),
        ("with __dbt__cte__stg as (select 1) select 0", "stg", [(1,)]),
    ],
)
def test_rows(sql, name, rows):
    with duckdb.connect() as connection:
        assert connection.execute(select_cte(sql, name, "duckdb")).fetchall() == rows
        assert connection.execute("show tables").fetchall() == []


@pytest.mark.parametrize(
    ("dialect", "kept", "name"),
    [
        ("duckdb", "WITH a AS (\n  SELECT 5!, x::INT -- why\n)", "a"),
        ("postgres", "with recursive a (k) as (select $$)$$) search depth first by k set o cycle k set c using p", "a"),
        ("databricks", "with `a b` (select 'it\\'s )')", "`a b`"),
    ],
)
def test_the_text_is_kept(dialect, kept, name):
    assert select_cte(f"{kept} select 0", name, dialect) == f"{kept}\nselect * from {name}"


def test_an_unknown_name_gets_those_that_exist():
    with pytest.raises(InvalidParams, match=r"Its CTEs are: orders, final\. Did you mean 'orders'"):
        select_cte("with orders as (select 1), final as (select 2) select 3", "order", "duckdb")
    with pytest.raises(InvalidParams, match="It has no CTEs"):
        select_cte("select 'with a as (select 1)'", "a", "duckdb")
    with pytest.raises(CompilationError, match="never closed"):
        select_cte("with a as (select ')", "a", "duckdb")
