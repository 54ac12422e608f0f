import shutil
import threading
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

import pytest

from rpc_server.cancellation import Scope
from rpc_server.errors import CompilationError, DatabaseError, Error, LimitExceeded, TimedOut
from rpc_server.materializations.periods import windows
from tests.support.server import until

PROJECT = Path(__file__).parents[1] / "projects" / "warehouse"
TABLE = "{{ config(materialized='table') }}"
CHECK = "strategy='check', unique_key='id', check_cols='all'"
WINDOW = {"event_time_start": "2024-01-01", "event_time_end": "2024-01-05"}


def incremental(config, sql):
    return f"{{{{ config(materialized='incremental', {config}) }}}} {sql}"


def contract(columns, name="m"):
    entry = f"{{name: {name}, config: {{contract: {{enforced: true}}}}, columns: {columns}}}"
    return {f"models/{name}.yml": f"models: [{entry}]"}


def test_a_dry_run_changes_nothing_and_lists_what_a_run_sends(warehouse):
    shutil.copytree(PROJECT, warehouse.root, dirs_exist_ok=True)
    assert len(warehouse.build(dry_run=True, args=WINDOW)) == 21
    assert warehouse.contents() == {}

    warehouse.build(args=WINDOW)
    warehouse.build("orders", vars={"day": 2})
    before = warehouse.contents()
    planned = warehouse.build(dry_run=True, vars={"day": 2}, args=WINDOW)
    assert warehouse.contents() == before

    sent = []

    def listen(session):
        execute = session.execute
        session.execute = lambda sql, **options: (sent.append(sql.strip()), execute(sql, **options))[1]

    for name in ("hooked", "contracted", "columns_synced", "by_check_recorded", "open_orders"):
        sent.clear()
        warehouse.build(name, vars={"day": 2}, tamper=listen)
        assert planned[name].statements == [sql for sql in sent if not sql.startswith(("select", "with"))]


def test_macros_do_not_write_in_a_dry_run(warehouse):
    warehouse.rows("create table t as select 1 as n")
    sql = "{% if execute %}{% do run_query('delete from t') %}"
    sql += "select {{ run_query(\"select n from t where 'update' > ''\")[0][0] }} as n{% endif %}"
    statements = warehouse.model(sql, dry_run=True).statements
    assert statements[0] == "delete from t"
    assert "select 1 as n" in statements[1]
    assert list(warehouse.contents()) == ["t"]


def test_a_post_hook_can_tell_a_first_build(warehouse):
    hook = "insert into {{ this }} values ({{ is_incremental() }})"
    for _ in range(2):
        warehouse.model(incremental(f"post_hook='{hook}'", "select true as later where false"))
    assert warehouse.rows("select later from m order by 1") == [(False,), (True,)]


def test_a_materialization_may_store_text_as_its_result(warehouse):
    macro = "{% materialization own, default %}{% do store_result('main', 'DONE') %}{% endmaterialization %}"
    warehouse.write({"macros/own.sql": macro})
    assert warehouse.model("{{ config(materialized='own') }}").message == "DONE"


def test_a_deleted_row_that_returns_gets_a_new_version(warehouse):
    shutil.copytree(PROJECT, warehouse.root, dirs_exist_ok=True)
    for day in (1, 2, 2, 3):
        warehouse.build("orders", "by_check_recorded", vars={"day": day}, full_refresh=True)
    history = warehouse.rows(
        "select extract(day from dbt_valid_from), extract(day from dbt_valid_to), dbt_is_deleted "
        "from by_check_recorded where id = 2 order by 1"
    )
    assert history == [(1, 2, "False"), (2, 3, "True"), (3, None, "False")]


def test_a_snapshot_refuses_a_table_that_is_not_one(warehouse):
    config = "{{ config(strategy='check', unique_key='id', check_cols='all') }}"
    warehouse.write({"snapshots/s.sql": "{% snapshot s %}" + config + " select 1 as id {% endsnapshot %}"})
    warehouse.rows("create table s as select 1 as id")
    with pytest.raises(CompilationError, match="lacks the columns dbt_scd_id"):
        warehouse.build()


def test_a_table_can_read_its_old_rows_and_a_header_comes_first(warehouse):
    warehouse.model(TABLE + "select 1 as n")
    header = "{% call set_sql_header(config) %}create temp table step as select 10 as k;{% endcall %}"
    warehouse.model(TABLE + header + "select n + k as n from {{ this }}, step -- a last comment")
    assert warehouse.rows("select * from m") == [(11,)]
    assert "select n + k" in (warehouse.root / "target/run/warehouse/models/m.sql").read_text()


def test_on_schema_change_fail_names_the_columns(warehouse):
    warehouse.model(incremental("on_schema_change='fail'", "select 1 as a, 1 as b"))
    with pytest.raises(CompilationError, match=r"(?i)new: c \(integer\); missing: b"):
        warehouse.model(incremental("on_schema_change='fail'", "select 1 as a, 1 as c"))


def test_columns_are_synced_around_an_index(warehouse):
    config = "on_schema_change='sync_all_columns', indexes=[{'columns': ['a'], 'unique': true}]"
    warehouse.model(incremental(config, "select 1 as a, 1 as b"))
    warehouse.model(incremental(config, "select 2 as a, 5 as c"))
    assert warehouse.rows("select * from m order by 1") == [(1, None), (2, 5)]
    with pytest.raises(DatabaseError, match=r"(?i)duplicate"):
        warehouse.rows("insert into m values (1, 1)")


def test_duckdbs_own_merge_options(on_duckdb):
    config = (
        "incremental_strategy='merge', unique_key='id', merge_update_condition='DBT_INTERNAL_DEST.id = 1', "
        "merge_insert_condition='DBT_INTERNAL_SOURCE.id < 4', "
        "merge_update_set_expressions={'n': 'DBT_INTERNAL_DEST.n + DBT_INTERNAL_SOURCE.n'}"
    )
    on_duckdb.model(incremental(config, "select range as id, 1 as n from range(1, 3)"))
    on_duckdb.model(incremental(config, "select range as id, 10 as n from range(1, 5)"))
    assert on_duckdb.rows("from m order by 1") == [(1, 11), (2, 1), (3, 10)]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("materialized='table_function'", "materialization 'table_function' is not supported"),
        ("materialized='external', plugin='glue'", "`plugin` needs a dbt-duckdb plugin"),
        ("materialized='external', format='xml'", "Invalid format: xml"),
        ("materialized='materialized_view'", "materialization 'materialized_view' is not supported"),
        ("materialized='incremental', incremental_strategy='insert_overwrite'", "strategy 'insert_overwrite'"),
        ("materialized='incremental', merge_clauses={'a': 1}", "`merge_clauses` is not supported"),
        ("materialized='incremental', merge_update_columns=['a'], merge_exclude_columns=['b']", "not both"),
        ("materialized='table', indexes=['a']", "needs `columns`"),
    ],
)
def test_what_is_lacking_is_refused_by_name(on_duckdb, config, message):
    with pytest.raises(CompilationError, match=message):
        on_duckdb.model(f"{{{{ config({config}) }}}} select 1 as a")
    assert on_duckdb.contents() == {}


def test_overridden_macros_are_called_or_refused(warehouse):
    macros = """
        {% macro default__create_table_as(temporary, relation, sql) %}
          create {{ 'temp' if temporary }} table {{ relation }} as select *, 'own' as made from ({{ sql }}) as q
        {% endmacro %}
        {% macro persist_docs(relation, model) %}
          {% do run_query('comment on table ' ~ relation ~ " is '" ~ model.name ~ "'") %}
        {% endmacro %}
        {% macro get_insert_into_sql(target, source, columns) %}
          insert into {{ target }} select -n, made from {{ source }}
        {% endmacro %}"""
    warehouse.write({"macros/own.sql": macros})
    for full_refresh in (False, True, False):
        warehouse.model(incremental("incremental_strategy='append'", "select 1 as n"), full_refresh=full_refresh)
    table = warehouse.contents()["m"]
    assert (table["rows"], table["comment"]) == ([(-1, "own"), (1, "own")], "m")

    warehouse.write({"macros/more.sql": "\n{% macro get_dbt_valid_to_current(a, b) %}{% endmacro %}"})
    warehouse.write({"snapshots/s.sql": "{% snapshot s %}{{ config(" + CHECK + ") }} select 1 as id {% endsnapshot %}"})
    with pytest.raises(CompilationError, match="get_dbt_valid_to_current") as caught:
        warehouse.build()
    assert (caught.value.file, caught.value.line) == ("macros/more.sql", 2)


def test_a_projects_own_drop_is_used_and_its_unrelated_optimize_is_not(on_postgres):
    macros = """
        {% macro postgres__drop_relation(relation) %}{% do run_query('drop table ' ~ relation) %}{% endmacro %}
        {% macro optimize() %}{{ exceptions.raise_compiler_error('Not for building.') }}{% endmacro %}"""
    on_postgres.write({"macros/own.sql": macros})
    on_postgres.model(TABLE + "select 1 as n")
    assert on_postgres.model(TABLE + "select 2 as n", dry_run=True).statements[-1].endswith('."m__dbt_backup"')
    on_postgres.model(TABLE + "select 2 as n")
    assert list(on_postgres.contents()) == ["m"]


def test_a_materialization_can_wrap_a_built_in_one(warehouse):
    macro = """{% materialization table, default %}
        {% set built = dbt.materialization_table_default() %}
        {% do run_query('insert into ' ~ built.relations[0] ~ ' values (2)') %}{% do adapter.commit() %}
        {{ return(built) }}
    {% endmaterialization %}"""
    warehouse.write({"macros/table.sql": macro})
    warehouse.model(TABLE + "select 1 as n")
    assert warehouse.rows("select * from m order by 1") == [(1,), (2,)]


def test_a_materialization_can_use_the_incremental_macros(warehouse):
    macro = """{% materialization upsert, default %}
        {% set exists, target = get_or_create_relation(database, schema, this.identifier, 'table') %}
        {% if exists %}
          {% set new = make_temp_relation(target) %}
          {% do run_query(create_table_as(true, new, sql)) %}
          {% set columns = process_schema_changes('append_new_columns', new, target) %}
        {% endif %}
        {% call statement('main') %}
          {{ get_merge_sql(target, new, 'id', columns) if exists else create_table_as(target, sql) }}
        {% endcall %}
        {% do apply_grants(target, config.get('grants'), should_revoke(exists)) %}
        {% do optimize(target) %}{% do adapter.commit() %}
        {{ return({'relations': [target]}) }}
    {% endmaterialization %}"""
    warehouse.write({"macros/upsert.sql": macro})
    warehouse.model("{{ config(materialized='upsert') }} select 1 as id")
    warehouse.model("{{ config(materialized='upsert') }} select 1 as id, 5 as n")
    assert warehouse.rows("select * from m") == [(1, 5)]
    updated = "get_merge_update_columns(none, ['ID'], adapter.get_columns_in_relation(ref('m')))"
    warehouse.model(f"select {{{{ {updated} | join }}}} from {{{{ ref('m') }}}}", name="v")
    assert warehouse.rows("select * from v") == [(5,)]


def test_a_contract_names_each_difference_and_its_constraints_hold(warehouse):
    warehouse.write(contract("[{name: a, data_type: int, constraints: [{type: not_null}]}, {name: b, data_type: int}]"))
    warehouse.model(TABLE + "select 2 as b, 1 as a")
    with pytest.raises(
        CompilationError, match=r"'a' has a data type mismatch.*'c' is missing in contract.*'b' is missing in def"
    ):
        warehouse.model(TABLE + "select true as a, 1 as c")
    with pytest.raises(DatabaseError, match=r"(?i)not.null"):
        warehouse.model(TABLE + "select cast(null as int) as a, 1 as b")
    assert warehouse.rows("select * from m") == [(1, 2)]


def test_tables_with_a_foreign_key_are_built_again(warehouse):
    key = "{type: foreign_key, to: \"ref('parent')\", to_columns: [id]}"
    warehouse.write(contract("[{name: id, data_type: int, constraints: [{type: primary_key}]}]", "parent"))
    warehouse.write(contract(f"[{{name: id, data_type: int, constraints: [{key}]}}]", "child"))
    warehouse.write({f"models/{name}.sql": TABLE + "select 1 as id" for name in ("parent", "child")})
    for names in ([], ["child"], ["parent"], []):
        warehouse.build(*names)
        assert warehouse.rows("select * from parent, child") == [(1, 1)]
    with pytest.raises(DatabaseError, match="foreign key"):
        warehouse.rows("insert into child values (2)")


def test_a_view_is_altered_in_place_or_replaced(on_postgres):
    def identity(sql):
        on_postgres.model("{{ config(view_update_via_alter=true) }}" + sql)
        return on_postgres.rows("select 'm'::regclass::oid")

    assert identity("select 1 as a") == identity("select 2 as a, 3 as b") != identity("select 'x'::text as a")
    assert on_postgres.rows("select * from m") == [("x",)]


def test_dependent_views_follow_a_rebuilt_table_while_they_fit(on_postgres):
    on_postgres.model(TABLE + "select 1 as a, 1 as b", name="order")
    on_postgres.rows('create view fits with (security_barrier) as select a from "order"')
    on_postgres.rows('create view breaks as select b from "order"')
    on_postgres.model(TABLE + "select 2 as a", name="order")
    assert sorted(on_postgres.contents()) == ["fits", "order"]
    assert on_postgres.rows("select a, reloptions from fits, pg_class where relname = 'fits'") == [
        (2, ["security_barrier=true"])
    ]


def test_a_dependent_view_changes_in_nothing_but_its_table(on_postgres):
    odd = "{{ config(materialized='table', alias='Odd (a.b)+') }} select "
    on_postgres.write({"models/m.sql": TABLE + "select 1 as a", "models/odd.sql": odd + "1 as b"})
    on_postgres.build()
    on_postgres.rows("""create view v as select 'm__dbt_backup' as text, a, b from m, "Odd (a.b)+" """)
    on_postgres.model(TABLE + "select 2 as a")
    on_postgres.model(odd + "3 as b", name="odd")
    assert on_postgres.rows("select * from v") == [("m__dbt_backup", 2, 3)]


def test_grants_follow_the_config(on_postgres):
    on_postgres.rows("create role lifecycle_reader; create role lifecycle_writer")
    held = "select grantee, privilege_type from information_schema.table_privileges "
    held += "where table_name = 'm' and grantee <> user"
    on_postgres.model(incremental("grants={'select': ['lifecycle_reader', 'public']}", "select 1 as a"))
    assert sorted(on_postgres.rows(held)) == [("PUBLIC", "SELECT"), ("lifecycle_reader", "SELECT")]
    on_postgres.model(incremental("grants={'select': [], 'insert': ['lifecycle_writer']}", "select 1 as a"))
    assert on_postgres.rows(held) == [("lifecycle_writer", "INSERT")]
    on_postgres.rows("alter default privileges grant select on tables to lifecycle_reader")
    on_postgres.build(full_refresh=True)
    assert sorted(on_postgres.rows(held)) == [("lifecycle_reader", "SELECT"), ("lifecycle_writer", "INSERT")]


def test_unlogged_tables_and_materialized_views(on_postgres):
    on_postgres.model("{{ config(materialized='table', unlogged=true) }} select 1 as a, 1 as b", name="t")
    assert on_postgres.rows("select relpersistence::text from pg_class where relname = 't'") == [("u",)]
    view = "{{ config(materialized='materialized_view', indexes=[{'columns': ['%s']}], on_configuration_change='%s') }}"
    view += "select * from {{ ref('t') }}"
    on_postgres.model(view % ("a", "fail"))
    on_postgres.rows("update t set a = 2")
    on_postgres.model(view % ("a", "fail"))
    assert on_postgres.rows("select a from m") == [(2,)]
    with pytest.raises(CompilationError, match="on_configuration_change"):
        on_postgres.model(view % ("b", "fail"))
    on_postgres.model(view % ("b", "apply"))
    assert on_postgres.rows("select right(indexdef, 3) from pg_indexes where tablename = 'm'") == [("(b)",)]


def test_a_python_model_has_its_dbt_object(on_duckdb):
    code = """def model(dbt, session):
    dbt.config(materialized="incremental", step=10)
    frame = dbt.ref("e").df()
    if dbt.is_incremental:
        frame["n"] += session.sql(f"select max(n) from {dbt.this}").fetchall()[0][0] * dbt.config.get("step")
    frame["name"] = dbt.this.identifier
    return session.sql("select * from frame")
"""
    on_duckdb.write({"models/p.py": code, "models/e.sql": "{{ config(materialized='ephemeral') }} select 1 as n"})
    on_duckdb.build()
    on_duckdb.build()
    assert on_duckdb.rows("from p order by 1") == [(1, "p"), (11, "p")]


def test_a_python_model_that_fails_or_never_ends(on_duckdb):
    on_duckdb.write({"models/p.py": "def model(dbt, session):\n    n = 0\n    return 1 / n\n"})
    with pytest.raises(Error, match="ZeroDivisionError") as caught:
        on_duckdb.build()
    assert (caught.value.file, caught.value.line) == ("models/p.py", 3)
    on_duckdb.write({"models/p.py": "def model(dbt, session):\n    while True:\n        pass\n    return None\n"})
    with pytest.raises(TimedOut):
        on_duckdb.build(scope=Scope(0.3))
    until(lambda: "python-model" not in [thread.name for thread in threading.enumerate()])
    on_duckdb.write({"models/p.py": "import time\ndef model(dbt, session):\n    time.sleep(3600)\n    return None\n"})
    with pytest.raises(TimedOut):
        on_duckdb.build(scope=Scope(0.1))


def at(*parts):
    return datetime(*parts, tzinfo=UTC)


@pytest.mark.parametrize(
    ("size", "start", "end", "bounds"),
    [
        ("day", None, at(2024, 3, 1, 5), [at(2024, 2, 29), at(2024, 3, 1), at(2024, 3, 2)]),
        ("day", None, at(2024, 3, 1), [at(2024, 2, 28), at(2024, 2, 29), at(2024, 3, 1)]),
        ("month", at(2023, 12, 9), at(2024, 1, 2), [at(2023, 12, 1), at(2024, 1, 1), at(2024, 2, 1)]),
        ("year", at(2023, 5, 1), at(2024, 1, 1), [at(2023, 1, 1), at(2024, 1, 1)]),
        ("hour", at(2024, 1, 1, 23, 30), at(2024, 1, 2), [at(2024, 1, 1, 23), at(2024, 1, 2)]),
    ],
)
def test_batches_cover_whole_periods(size, start, end, bounds):
    assert windows(size, start, end, lookback=1) == list(pairwise(bounds))


def test_too_many_batches_are_refused():
    with pytest.raises(LimitExceeded):
        windows("hour", at(1900, 1, 1), at(2024, 1, 1), 1)


def test_a_materialized_view_follows_its_query_as_far_as_it_may(on_postgres):
    def build(policy, n):
        config = f"materialized='materialized_view', on_configuration_change='{policy}'"
        on_postgres.model(f"{{{{ config({config}) }}}} select {n} as n")
        return on_postgres.rows("select n, 'm'::regclass::oid from m")[0]

    first = build("apply", 1)
    assert build("fail", " 1 /* the same query */") == build("continue", 2) == first
    with pytest.raises(CompilationError, match="`on_configuration_change` is `fail`"):
        build("fail", 2)
    assert build("apply", 2)[0] == 2
