"""What a caller sees of the rule for writes, and of the console's transactions."""

import pytest

from rpc_server import Workspace
from rpc_server.cancellation import Scope
from rpc_server.errors import CompilationError, DatabaseError, LimitExceeded
from tests.support.outside import database

OUTSIDE = {"databases/raw.yml": database("raw", "file:data"), "data/rates.csv": "id\n1\n2\n3\n"}
DELETE = "{% do run_query('delete from kept where id = 1') %}"


def rows(data):
    return data["table"]["rows"]


def test_the_answer_names_what_was_left_out(shop):
    template = "{{ run_query('begin; delete from kept; commit; select count(*) from kept')[0][0] }}"
    data = shop.workspace.compile_sql(template)
    assert (data["compiled_sql"], data["left_out"]) == ("3", ["delete from kept"])
    assert "left_out" not in shop.workspace.compile_sql("{{ run_query('select 1')[0][0] }}")


def test_a_write_that_only_the_engine_can_see_is_left_out_and_the_template_goes_on(shop):
    template = """{% do run_query('create temporary table own as select 5 as n') %}
        {% do run_query('select hidden()') %}{{ run_query('select n from own')[0][0] }}"""
    data = shop.workspace.compile_sql(template)
    assert (data["compiled_sql"].strip(), data["left_out"]) == ("5", ["select hidden()"])


@pytest.mark.parametrize(
    "use",
    [
        "{{ run_query(sql).columns[0].values() }}",
        "{{ run_query(sql).rows[0][0] }}",
        "{% for row in run_query(sql) %}{% endfor %}",
        "{{ run_query(sql) | length }}",
        "{{ adapter.execute(sql)[0].rows_affected }}",
        "{% call statement('s', fetch_result=true) %}{{ sql }}{% endcall %}{{ load_result('s').data[0] }}",
    ],
)
def test_needing_the_result_of_a_left_out_statement_is_an_error(shop, use):
    with pytest.raises(CompilationError, match="left out, because it writes: delete from kept returning id"):
        shop.workspace.compile_sql("{% set sql = 'delete from kept returning id' %}" + use)


def test_an_error_that_follows_names_what_was_left_out(shop):
    with pytest.raises(DatabaseError, match=r"(?s)made.*left out:\s+create table made"):
        shop.workspace.run_sql("{% do run_query('create table made (a int)') %} select * from made", model="orders")


def test_a_template_keeps_its_own_temporary_objects(shop):
    script = """create temp table own (id, n) as select id, 0 from kept;
        create temp table if not exists own as select 9, 9; insert into own values (4, 0);
        update own set n = 1 where id > 1; delete from own where id = 2; alter table own add column more int;
        create temporary view seen as select * from own; create temp table gone (a int); drop table gone; commit"""
    template = f'{{% do run_query("{script}") %}} select id, n from seen order by id'
    data = shop.workspace.run_sql(template, model="orders")
    assert (rows(data), data.get("left_out")) == ([[1, 0], [3, 1], [4, 1]], None)


def test_a_template_can_index_its_own_table_on_postgres_and_duckdb_2(shop):
    template = "{% do run_query('create temp table own (id int); create index own_id on own (id)') %}"
    assert "left_out" not in shop.workspace.compile_sql(template)


def test_reads_that_look_like_writes_are_run(shop):
    query = "select 'delete from t; nextval(' as \"into\", 1 as update, 2 as copy /* insert into */"
    for sql in (query, f"explain {query}", "set search_path = ''; select 1"):
        assert rows(shop.workspace.run_sql(sql, read_only=True))


def test_a_typing_mistake_gets_the_engines_error(shop):
    with pytest.raises(DatabaseError, match="syntax error"):
        shop.workspace.run_sql("selct 1", model="orders")


def test_a_preview_is_read_only_unless_told_otherwise(shop):
    for params in ({"model": "orders"}, {"read_only": True}):
        with pytest.raises(DatabaseError, match=r"(?s)delete from kept.*read_only"):
            shop.workspace.run_sql("delete from kept", **params)
    data = shop.workspace.run_sql(DELETE + "with a as (select count(*) from kept) select 0", cte="a")
    assert (rows(data), len(data["left_out"])) == ([[3]], 1)
    shop.workspace.run_sql(DELETE + "delete from kept where id = 2", model="orders", read_only=False)
    assert shop.ids() == [1, 3]


def test_scratch_sql_and_its_templates_may_write(shop):
    data = shop.workspace.run_sql(DELETE + "delete from kept where id = 2")
    assert (shop.ids(), data["rows_affected"]) == ([3], 1)


def test_compiling_takes_no_lock_that_stops_a_reader(shop):
    with shop.adapter.session(Scope(), writes=True) as reader:
        reader.begin()
        reader.execute("select * from kept")
        assert shop.workspace.compile_sql("{% do run_query('truncate kept') %}", timeout_seconds=20)["left_out"]


def test_a_read_only_workspace_writes_nothing(shop):
    shop.write({"tests/stored.sql": "{{ config(store_failures=true) }}" + DELETE + "select 1 as a"})
    before = shop.state()
    with Workspace.open(shop.folder, read_only=True, watch=False) as workspace:
        with pytest.raises(DatabaseError, match="--read-only"):
            workspace.run_sql("delete from kept", read_only=False)
        assert rows(workspace.run_sql(DELETE + "select count(*) from kept")) == [[3]]
        assert [result["status"] for result in workspace.test()["results"]] == ["fail"]
    (shop.folder / "tests/stored.sql").unlink()
    assert shop.state() == before


@pytest.mark.parametrize(
    ("sql", "count"),
    [
        ("update kept set id = id + 10 where id > 1", 2),
        ("delete from kept where false", 0),
        ("insert into kept values (4), (5) returning id", 2),
        ("begin; delete from kept; commit", 3),
        ("with a as (select 1 as id) insert into kept select id from a", 1),
        ("select * from kept", None),
        ("create temporary table own (a int)", None),
    ],
)
def test_rows_affected(shop, sql, count):
    assert shop.workspace.run_sql(sql).get("rows_affected") == count


@pytest.mark.parametrize(
    "sql",
    [
        "begin",
        "BEGIN TRANSACTION; delete from kept",
        "start transaction; delete from kept; -- commit",
        "delete from kept; begin",
        "{% do run_query('begin') %} delete from kept",
    ],
)
def test_a_transaction_that_is_left_open_is_rolled_back(shop, sql):
    with pytest.raises(DatabaseError, match="did not end it, so the transaction was rolled back"):
        shop.workspace.run_sql(sql)
    assert shop.ids() == [1, 2, 3]


def test_a_rollback_by_itself_says_that_it_undoes_nothing(shop):
    with pytest.raises(DatabaseError, match="no transaction to roll back"):
        shop.workspace.run_sql("rollback;")


def test_a_preview_stages_an_outside_table_on_databricks_without_a_table(lake, bed, monkeypatch):
    monkeypatch.setattr("rpc_server.adapters.databricks.inserts.CHUNK_ROWS", 2)
    lake.edit(OUTSIDE)
    bed.reset()
    query = "select sum(id) from {{ source('raw', 'rates') }}"
    assert rows(lake.workspace.run_sql(query, read_only=True)) == [[6]]
    assert not [sql for sql in bed.statements if sql.startswith(("create table", "insert"))]
    monkeypatch.setattr("rpc_server.adapters.databricks.transfer.MAX_STAGED_VIEWS", 1)
    with pytest.raises(LimitExceeded, match="read_only: false"):
        lake.workspace.run_sql(query, read_only=True)


def test_a_preview_reads_an_outside_table(shop):
    shop.edit(OUTSIDE)
    assert rows(shop.workspace.run_sql("select sum(id) from {{ source('raw', 'rates') }}", model="orders")) == [[6]]


@pytest.mark.parametrize(("materialized", "params"), [("view", {"inline_upstream": True}), ("ephemeral", {})])
def test_scratch_sql_does_not_send_the_writes_of_the_models_that_it_reads(shop, materialized, params):
    writes = "{% do run_query('begin; delete from kept; commit') %}{% do adapter.commit() %}"
    shop.edit({"models/parent.sql": f"{{{{ config(materialized='{materialized}') }}}}{writes} select 4 as id"})
    answer = shop.workspace.call("run_sql", sql="select * from {{ ref('parent') }}", **params)
    assert (answer["table"]["rows"], answer["left_out"]) == ([[4]], ["delete from kept"])
    assert shop.ids() == [1, 2, 3]
    (shop.folder / "models/parent.sql").unlink()
