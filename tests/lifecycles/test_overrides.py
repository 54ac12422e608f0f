"""A project's versions of the steps inside dbt's materializations are called, and can call the built-in ones."""

import shutil
from pathlib import Path

import pytest

from tests.support.warehouse import Warehouse

PROJECT = Path(__file__).parents[1] / "projects" / "warehouse"
WINDOW = {"event_time_start": "2024-01-01", "event_time_end": "2024-01-03"}


def names(text):
    return set(text.split())


DISPATCHED = names("""
    create_table_as create_view_as make_intermediate_relation make_backup_relation make_temp_relation
    alter_relation_comment alter_column_comment get_assert_columns_equivalent get_table_columns_and_constraints
    get_select_subquery get_column_names get_merge_sql get_delete_insert_merge_sql get_merge_update_columns
    get_merge_unique_key_match process_schema_changes check_for_schema_changes diff_column_data_types
    sync_column_schemas alter_relation_add_remove_columns alter_column_type create_csv_table reset_csv_table
    load_csv_rows truncate_relation build_snapshot_table snapshot_staging_table snapshot_merge_sql create_columns
    post_snapshot drop_relation rename_relation""")
PLAIN = names("""
    assert_columns_equivalent table_columns_and_constraints build_snapshot_staging_table strategy_dispatch
    snapshot_check_all_get_existing_columns unique_key_fields unique_key_join_on unique_key_is_null diff_columns""")
ON_POSTGRES = names("get_grant_sql get_dcl_statement_list call_dcl_statements copy_grants get_drop_sql drop_table")


def wrapper(name, own, built_in):
    call = f"{{{{ return(dbt.{built_in}(*varargs, **kwargs)) }}}}"
    return f"{{% macro {own}() %}}{{% do log('called {name}') %}}{call}{{% endmacro %}}\n"


def wrappers(engine, dispatched, plain=()):
    texts = [wrapper(name, f"{engine}__{name}", f"{engine}__{name}") for name in dispatched]
    return {"macros/wrappers.sql": "".join(texts + [wrapper(name, name, name) for name in plain])}


def called(warehouse):
    return {line.removeprefix("called ") for line in warehouse.logs if line.startswith("called ")}


def two_days(warehouse):
    shutil.copytree(PROJECT, warehouse.root, dirs_exist_ok=True)
    warehouse.write({"models/granted.sql": "{{ config(grants={'select': ['public']}) }} select 1 as n"})
    for day in (1, 2):
        warehouse.build(vars={"day": day}, args=WINDOW)
    return warehouse.contents()


def test_every_step_can_be_wrapped(warehouse, tmp_path, request):
    on_postgres = warehouse.type == "postgres"
    dispatched = DISPATCHED | (ON_POSTGRES if on_postgres else set())
    warehouse.write(wrappers(warehouse.type, dispatched, PLAIN))
    output = {"type": "duckdb", "path": "warehouse.duckdb"}
    if on_postgres:
        output = request.getfixturevalue("postgres").create_database()
    with Warehouse(tmp_path / "plain", output) as plain:
        assert two_days(warehouse) == two_days(plain)
    assert called(warehouse) == dispatched | PLAIN


def test_the_steps_of_a_materialized_view_can_be_wrapped(on_postgres):
    steps = names("""
        get_create_materialized_view_as_sql get_materialized_view_configuration_changes refresh_materialized_view
        get_alter_materialized_view_as_sql get_replace_sql get_create_backup_sql""")
    on_postgres.write(wrappers("postgres", steps))
    for n, index in ((1, "a"), (1, "b"), (2, "b")):
        config = f"materialized='materialized_view', indexes=[{{'columns': ['{index}']}}]"
        on_postgres.model(f"{{{{ config({config}) }}}} select {n} as a, 0 as b")
        assert on_postgres.rows("select a, right(indexdef, 3) from m, pg_indexes where tablename = 'm'") == [
            (n, f"({index})")
        ]
    assert called(on_postgres) == steps


@pytest.mark.parametrize("mark", ["{{ get_binding_char() }}", "?"])
def test_a_projects_own_loading_of_seeds_can_bind_values(warehouse, mark):
    macro = """{% macro default__load_csv_rows(model, agate_table) %}{% for row in agate_table.rows %}
        {% set text %}insert into {{ this }} values (1-MARK, MARK || '?%s', MARK, MARK){% endset %}
        {% do adapter.add_query(text, bindings=row.values()) %}
    {% endfor %}{% endmacro %}"""
    rows = "n,text,day,flag\n-1.5,it's,2024-01-31,true\n,,,\n2,,,\n"
    warehouse.write({"macros/load.sql": macro.replace("MARK", mark), "seeds/s.csv": rows})
    warehouse.build()
    query = "select n, text, cast(day as text), flag from s where n is not null order by 1"
    assert warehouse.rows(query) == [(-1, None, None, None), (2.5, "it's?%s", "2024-01-31", True)]
