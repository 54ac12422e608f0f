"""There are no transactions, and still a build that fails or is killed at any statement loses nothing."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from rpc_server.cancellation import Scope
from rpc_server.errors import Cancelled, CompilationError, DatabaseError
from tests.support.databricks.lake import rows_sql

OLD, NEW = [(1, "a")], [(1, "b"), (2, "c")]
TABLE, VIEW = "create table m as", "create view m as"
EXTERNAL = "create table m using {} location 's3://b/failing/m' as"
CONTRACT = """models: [{name: m, config: {contract: {enforced: true}}, columns: [
  {name: id, data_type: int, constraints: [{type: not_null}]}, {name: name, data_type: string}]}]"""


def model(**config):
    config |= {"databricks_tags": {"t": "1"}, "post_hook": "select 1"}
    return {"models/m.sql": f"{{{{ config({config}) }}}}{rows_sql(*NEW)}"}


FLOWS = {
    "seed": (TABLE, {"seeds/m.csv": "id,name\n1,b\n2,c\n"}),
    "table": (TABLE, model(materialized="table")),
    "table with constraints": (TABLE, model(materialized="table") | {"models/m.yml": CONTRACT}),
    "table over a view": (VIEW, model(materialized="table")),
    "external table over a view": (VIEW, model(materialized="table", location_root="s3://b/failing")),
    "external parquet": (
        EXTERNAL.format("parquet"),
        model(materialized="table", file_format="parquet", location_root="s3://b/failing"),
    ),
    "view over a table": (TABLE, model(materialized="view")),
    "altered view": (VIEW, model(materialized="view", update_via_alter=True)),
    "merge": (TABLE, model(materialized="incremental", unique_key="id")),
    "full refresh": (TABLE, model(materialized="incremental", full_refresh=True)),
    "external full refresh": (
        EXTERNAL.format("delta"),
        model(materialized="incremental", full_refresh=True, location_root="s3://b/failing"),
    ),
}


@pytest.mark.parametrize("flow", FLOWS)
def test_a_failure_at_each_statement_leaves_the_old_rows_or_all_the_new(bed, lake, flow, monkeypatch):
    monkeypatch.setattr("rpc_server.adapters.databricks.inserts.CHUNK_ROWS", 1)
    create, files = FLOWS[flow]
    lake.write(files)
    states = []
    while not states or len(bed.operations) >= len(states):
        if not states or states[-1] != OLD:
            bed.execute(f"drop schema {lake.schema}")
            bed.execute(f"create schema {lake.schema}")
            bed.execute(f"{create.replace(' m ', f' {lake.schema}.m ')} {rows_sql(*OLD)}")
        bed.reset()
        bed.fail_at(len(states))
        try:
            lake.build("m")
        except DatabaseError as error:
            assert "INJECTED" in error.message
            assert {key[2] for key in bed.warehouse.catalog.entries if key[1] == lake.schema} == {"m"}
        states.append(sorted(tuple(row.values()) for row in bed.execute(f"select * from {lake.schema}.m").to_pylist()))
    published = states.index(NEW)
    assert published > 1
    assert states == [OLD] * published + [NEW] * (len(states) - published)


PROTECT = "alter table m alter column name set mask hide; alter table m set row filter main.s.mine on (id)"
OWN_CREATE = """{% macro databricks__create_table_as(temporary, relation, sql) %}
create or replace table {{ relation }} as {{ sql }}{% endmacro %}"""
MICROBATCH = {"incremental_strategy": "microbatch", "event_time": "id", "batch_size": "year", "begin": "2999-01-01"}
REBUILDS = {
    **{name: FLOWS[name][1] for name in ("seed", "table", "table with constraints", "full refresh")},
    "safer": model(materialized="table", use_safer_relation_operations=True),
    "own macro": model(materialized="table") | {"macros/create.sql": OWN_CREATE},
    "microbatch": model(materialized="incremental", full_refresh=True, **MICROBATCH),
}


@pytest.mark.parametrize("flow", REBUILDS)
def test_a_rebuild_keeps_masks_row_filter_grants_and_history(bed, lake, flow):
    lake.query(f"create table m as {rows_sql(*OLD)}; {PROTECT}; grant select on m to readers")
    lake.write(REBUILDS[flow])
    lake.build("m", args={"event_time_end": "2999-06-01"})
    entry = bed.entry(lake.schema, "m")
    assert (entry.column_masks, entry.row_filter) == ({"name": "hide"}, ("main.s.mine", "id"))
    assert (entry.grants, entry.version, lake.rows()) == ({("readers", "SELECT")}, 1, NEW)


def test_a_protected_table_that_cannot_be_replaced_in_place_is_left_alone(lake):
    lake.query(f"create table m as {rows_sql(*OLD)}; {PROTECT}")
    with pytest.raises(CompilationError, match="has a row filter or a column mask"):
        lake.model(rows_sql(*NEW), materialized="view")
    assert lake.rows() == OLD


def test_a_query_that_fails_at_run_time_costs_no_column(lake):
    lake.query(f"create table m as {rows_sql(*OLD)}")
    with pytest.raises(DatabaseError):
        lake.model(
            "select cast(name as int) as id from values ('x') as t(name)",
            materialized="incremental",
            on_schema_change="sync_all_columns",
        )
    assert lake.rows() == OLD


def test_a_kill_in_the_middle_of_a_swap_puts_the_old_table_back(bed, lake):
    lake.query(f"create table m using parquet as {rows_sql(*OLD)}")
    bed.stall(r"__dbt_stg` rename")
    scope = Scope()
    with ThreadPoolExecutor() as threads:
        build = threads.submit(lake.model, rows_sql(*NEW), materialized="incremental", full_refresh=True, scope=scope)
        bed.stalled.wait()
        scope.cancel()
        assert type(build.exception()) is Cancelled
    assert (lake.rows(), lake.relations()) == (OLD, {"m": "table"})


def test_the_next_run_recovers_from_a_crash_in_the_middle_of_a_swap(lake):
    lake.query(f"create table m__dbt_backup as {rows_sql(*OLD)}; create table m__dbt_stg (id int)")
    lake.model(rows_sql((2, "c")), materialized="incremental")
    assert (lake.rows(), lake.relations()) == ([*OLD, (2, "c")], {"m": "table"})
