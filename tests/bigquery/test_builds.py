"""Building on the emulator. What it cannot run is checked as text, in the form that dbt-bigquery sends."""

import json
import shutil
from decimal import Decimal

import pytest

DAYS = {"field": "day", "data_type": "date"}


def rows_sql(*rows):
    """Each row is an id, a name and a day of January."""
    day = lambda number: f"date '2024-01-0{number}'" if number else "cast(null as date)"  # noqa: E731
    return " union all ".join(f"select {id_} as id, '{name}' as name, {day(on)} as day" for id_, name, on in rows)


OLD, NEW = rows_sql((1, "a", 1), (2, "b", 2), (3, "c", None)), rows_sql((2, "B", 2), (4, "D", 3), (5, "E", None))


def names(shop):
    return "".join(sorted(name for (name,) in shop.rows(columns="name")))


def describe(shop, **properties):
    shop.write({"models/m.yml": json.dumps({"models": [{"name": "m", **properties}]})})


def test_a_table_is_one_statement_with_all_of_its_configs(shop):
    describe(shop, description="It's\nall")
    config = {"partition_by": {"field": "Day", "granularity": "month"}, "cluster_by": ["id", "name"]}
    config |= {"labels": {"team": "x"}, "hours_to_expiration": 2, "partition_expiration_days": 7, "kms_key_name": "k"}
    shop.model(OLD, materialized="table", persist_docs={"relation": True}, **config)
    assert shop.sent() == [
        "create or replace table m partition by date_trunc(day, month) cluster by id, name options("
        "expiration_timestamp=timestamp_add(current_timestamp(), interval 2 hour), description='It\\'s\\nall', "
        f"labels=[('team', 'x')], kms_key_name='k', partition_expiration_days=7) as ( {OLD} )"
    ]
    assert (names(shop), shop.table()["description"]) == ("abc", "It's\nall")


@pytest.mark.parametrize("config", [{}, {"partition_by": DAYS}, {"materialized": "view"}])
def test_a_failed_build_keeps_the_old_rows(shop, config):
    shop.model(OLD, materialized="table")
    shop.model("select nope, current_date() as day", True, "error", **{"materialized": "table", **config})
    assert (names(shop), shop.names()) == ("abc", {"m": "TABLE"})


def test_another_partitioning_is_built_before_the_old_table_goes(shop):
    shop.model(OLD, materialized="table")
    shop.sent()
    shop.model(NEW, materialized="table", partition_by=DAYS)
    assert [sql.split(" as ")[0] for sql in shop.sent()] == [
        "create or replace table m__dbt_stg partition by day",
        "drop table if exists m__dbt_backup",
    ]
    assert (names(shop), shop.names()) == ("BDE", {"m": "TABLE"})


def test_a_view_takes_the_place_of_a_table_only_in_a_full_refresh(shop):
    shop.model(OLD)
    shop.model(OLD, materialized="table")
    assert "is a table" in shop.model(NEW, status="error")
    shop.model(NEW, full_refresh=True)
    assert (names(shop), shop.names()) == ("BDE", {"m": "VIEW"})


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({}, "BDEabc"),
        ({"unique_key": "id"}, "BDEac"),
        ({"unique_key": "id", "partition_by": DAYS, "require_partition_filter": True}, "BDEac"),
        ({"incremental_strategy": "insert_overwrite", "partition_by": DAYS}, "BDEa"),
        ({"incremental_strategy": "insert_overwrite", "partition_by": DAYS, "partitions": ["'2024-01-01'"]}, "BDEbc"),
    ],
)
def test_strategies(shop, config, expected):
    for rows in (OLD, NEW):
        shop.model(rows, materialized="incremental", **config)
    assert (names(shop), shop.names()) == (expected, {"m": "TABLE"})


def test_the_header_and_the_newest_partition_go_with_the_query(shop):
    config = {"materialized": "incremental", "partition_by": DAYS, "sql_header": "declare least int64 default 1;"}
    shop.model(OLD, **config)
    shop.model(f"select * from ({NEW}) where day > _dbt_max_partition and id > least", **config)
    assert names(shop) == "Dabc"


def test_microbatch(shop):
    shop.write({"models/events.sql": "{{ config(event_time='day') }}" + rows_sql((1, "a", 1), (2, "b", 2))})
    config = {"materialized": "incremental", "incremental_strategy": "microbatch", "partition_by": DAYS}
    config |= {"event_time": "day", "batch_size": "day", "begin": "2024-01-01"}
    shop.write({"models/m.sql": f"{{{{ config({config}) }}}}select * from {{{{ ref('events') }}}}"})
    for _ in range(2):
        result = shop.task("run", event_time_start="2024-01-01", event_time_end="2024-01-03")["m"]
        assert (result["status"], names(shop)) == ("success", "ab"), result["message"]
    assert any("where cast(day as timestamp) >= '2024-01-02 00:00:00+00:00'" in sql for sql in shop.sent())


def test_a_new_column_is_appended(shop):
    shop.model("select 1 as id", materialized="incremental")
    shop.model("select 2 as id, 'b' as name", materialized="incremental", on_schema_change="append_new_columns")
    assert shop.rows() == [[1, None], [2, "b"]]


def test_a_struct_gains_fields_only_at_its_end(shop):
    config = {"materialized": "incremental", "on_schema_change": "append_new_columns"}
    shop.model("select struct('x' as a) as s", **config)
    assert "only gain fields at its end" in shop.model(
        "select struct('y' as b, 'x' as a) as s", status="error", **config
    )
    shop.emulator.accept("^merge")
    shop.model("select struct('x' as a, 'y' as b) as s", **config)
    assert [field["name"] for field in shop.table()["schema"]["fields"][0]["fields"]] == ["a", "b"]


def test_a_seed_keeps_its_values_and_a_failed_load_the_old_ones(shop):
    row = f'1,{10**25},0.1,true,2024-02-29,2024-01-02 03:04:05,"a\n""b"'
    shop.write({"seeds/s.csv": f"id,huge,ratio,ok,day,at,note\n{row}\n2,,,,,,\n"})
    expected = [[1, 10**25, Decimal("0.1"), True, "2024-02-29", "2024-01-02T03:04:05", 'a\n"b'], [2, *[None] * 6]]
    for _ in range(2):
        result = shop.task("seed")["s"]
        assert result["message"] == "INSERT 2"
        assert shop.rows("s") == expected
    shop.write({"seeds/s.csv": "id\n3\n"})
    shop.emulator.fail("create or replace table `[^ ]*`s`")
    assert shop.task("seed")["s"]["status"] == "error"
    assert (len(shop.rows("s")), shop.names()) == (2, {"s": "TABLE"})


def test_a_snapshot(shop):
    config = "unique_key='id', strategy='check', check_cols='all', hard_deletes='invalidate'"
    for rows in (OLD, NEW):
        shop.write({"snapshots/h.sql": f"{{% snapshot h %}}{{{{ config({config}) }}}}{rows}{{% endsnapshot %}}"})
        result = shop.task("snapshot")["h"]
        assert result["status"] == "success", result["message"]
    assert shop.rows("h", "name, dbt_valid_to is null") == [[name, name.isupper()] for name in "BDEabc"]


def test_data_tests_unit_tests_and_freshness(shop):
    unit = {"name": "u", "model": "m", "given": [{"input": "ref('parent')", "rows": [{"id": 7, "name": "it's"}]}]}
    source = {"name": "raw", "dataset": shop.schema, "tables": [{"name": "parent"}]}
    source["config"] = {"freshness": {"error_after": {"count": 1, "period": "hour"}}}
    column = {
        "name": "id",
        "data_tests": [
            "unique",
            {"accepted_values": {"arguments": {"values": [1], "quote": False}, "config": {"store_failures": True}}},
        ],
    }
    properties = {"models": [{"name": "m", "columns": [column]}], "sources": [source]}
    properties["unit_tests"] = [{**unit, "expect": {"rows": [{"id": 7, "name": "it's"}]}}]
    shop.write(
        {"models/parent.sql": "{{ config(materialized='table') }}" + OLD, "models/m.yml": json.dumps(properties)}
    )
    shop.write({"models/m.sql": "select * from {{ ref('parent') }}"})
    results = shop.task()
    assert sorted((each["status"], each["failures"] or 0) for each in results.values()) == [
        ("fail", 2),
        *[("pass", 0)] * 2,
        *[("success", 0)] * 2,
    ]
    assert results["parent"]["adapter_response"]["bytes_processed"] == 1000
    shop.sent()
    assert shop.task("source-freshness")["raw.parent"]["status"] == "pass"
    assert shop.sent() == []


def test_a_unit_test_takes_arrays_and_structs(shop):
    columns = "[1] as a, struct('x' as b) as s, [struct(1 as c)] as l"
    shop.write({"models/parent.sql": f"select {columns}", "models/m.sql": "select * from {{ ref('parent') }}"})
    shop.task()
    row = {"a": [2, 3], "s": 'struct("y" as b)', "l": ["struct(4 as c)"]}
    unit = {"name": "u", "model": "m", "given": [{"input": "ref('parent')", "rows": [row]}], "expect": {"rows": [row]}}
    shop.write({"models/m.yml": json.dumps({"unit_tests": [unit]})})
    result = shop.task("test")["m.u"]
    assert result["status"] == "pass", result["message"]


def test_empty_replaces_no_partition(shop):
    config = {"incremental_strategy": "insert_overwrite", "partition_by": DAYS, "partitions": ["'2024-01-01'"]}
    shop.model(OLD, materialized="incremental", **config)
    assert (shop.task("run", empty=True)["m"]["status"], names(shop)) == ("success", "abc")


def test_a_contract_is_part_of_the_one_statement(shop):
    columns = [
        {"name": "id", "data_type": "integer", "constraints": [{"type": "not_null"}, {"type": "primary_key"}]},
        {"name": "s.a", "data_type": "string", "constraints": [{"type": "not_null"}, {"type": "unique"}]},
    ]
    describe(shop, config={"contract": {"enforced": True}}, columns=columns)
    assert "data type mismatch" in shop.model(
        "select 1 as id, struct(2 as a) as s", status="error", materialized="table"
    )
    shop.emulator.accept("not enforced")
    shop.model(query := "select struct('x' as a) as s, 1 as id", materialized="table")
    assert shop.sent() == [
        "create or replace table m (id INT64 not null primary key not enforced, s struct<a string not null>) "
        f"as ( select id, s from ( {query} ) as model_subq )"
    ]


def test_descriptions_and_policy_tags_reach_the_fields_of_a_struct(shop):
    describe(shop, columns=[{"name": "ID", "description": "Key"}, {"name": "s.a", "policy_tags": ["pii"]}])
    shop.model("select 1 as id, struct('x' as a) as s", materialized="table", persist_docs={"columns": True})
    (patch,) = (body for method, _, body, _ in shop.emulator.requests if method == "PATCH")
    id_, struct = patch["schema"]["fields"]
    assert (id_["description"], struct["fields"][0]["policyTags"]) == ("Key", {"names": ["pii"]})


def test_grants_keep_their_letter_case(shop):
    shop.model(OLD)
    shop.emulator.accept("OBJECT_PRIVILEGES", [["roles/bigquery.dataViewer", "user:old@example.com"]])
    shop.emulator.accept("^(grant|revoke)")
    shop.model(OLD, grants={"roles/bigquery.dataViewer": ["user:new@example.com"]})
    assert shop.sent()[-2:] == [
        "revoke roles/bigquery.dataViewer on view m from 'user:old@example.com'",
        "grant roles/bigquery.dataViewer on view m to 'user:new@example.com'",
    ]


def test_a_view_is_authorized_once(shop):
    for _ in range(2):
        shop.model(OLD, grant_access_to=[{"project": "shop-project", "dataset": shop.schema}])
    access = shop.emulator.get(f"datasets/{shop.schema}")["access"]
    assert [each["view"]["tableId"] for each in access if "view" in each] == ["m"]


def test_a_materialized_view_is_refreshed_altered_or_replaced(shop):
    shop.write({"models/parent.sql": "{{ config(materialized='table') }}" + OLD})
    shop.task()
    shop.emulator.accept("^(alter|create or replace) materialized")

    def send(columns="id", status="success", **config):
        shop.sent()
        sql = f"select {columns} from {{{{ ref('parent') }}}}"
        shop.model(sql, status=status, materialized="materialized_view", **config)
        return shop.sent()

    refresh = f"call bq.refresh_materialized_view('shop-project.{shop.schema}.m')"
    assert send() == ["create materialized view m as select id from parent"]
    query = f"select id from `shop-project`.`{shop.schema}`.`parent`"
    shop.emulator.table_fields["m"] = {"materializedView": {"query": query}}
    assert send("id -- the key\n") == [refresh]
    assert send(enable_refresh=False) == ["alter materialized view m set options(enable_refresh=False)", refresh]
    assert send("name", "error", on_configuration_change="fail") == []
    assert send("name", refresh_interval_minutes=5) == [
        "create or replace materialized view m options(refresh_interval_minutes=5) as select name from parent"
    ]
    assert send("nope", "error", cluster_by="id") == []
    assert shop.names()["m"] == "MATERIALIZED_VIEW"


def test_clone(shop):
    shop.model(OLD, materialized="table", alias="prod")
    shutil.copytree(shop.folder / "target", shop.folder / "state")
    shop.model(NEW, materialized="table")
    assert shop.task("clone", state="state", full_refresh=True)["m"]["status"] == "success"
    assert (names(shop), shop.names()) == ("abc", {"prod": "TABLE", "m": "CLONE"})


def test_a_dry_run_and_a_compile_write_nothing(shop):
    header = f"delete from {shop.schema}.m where true;"
    shop.model(OLD, materialized="incremental")
    config = {"materialized": "incremental", "sql_header": header, "persist_docs": {"columns": True}}
    script = "declare a int64 default 7; select a"
    query = f"select {{{{ execute and run_query('{script}')[0][0] }}}} as id"
    shop.write({"models/m.sql": f"{{{{ config({config}) }}}}{query}"})
    describe(shop, columns=[{"name": "id", "description": "Key"}])
    shop.emulator.requests.clear()
    assert "select 7 as id" in json.dumps(shop.workspace.call("specify"))
    assert {method for method, *_ in shop.emulator.requests} <= {"GET", "POST"}
    assert set(shop.sent()) == {script}


def test_diff_with_a_header_and_a_struct(shop):
    config = {"materialized": "table", "unique_key": "id", "sql_header": "declare one int64 default 1;"}
    shop.model("select one as id, struct('a' as x) as s union all select 2, struct('b' as x)", **config)
    edited = "select one as id, struct('a' as x) as s union all select 2, struct('B' as x) union all select 3, null"
    found = shop.workspace.call("diff", model="m", sql=edited)
    assert found["rows"] == {"added": 1, "removed": 0, "changed": 1, "same": 1}


def test_a_seed_that_is_not_loaded_is_inlined(shop):
    shop.write({"seeds/s.csv": "id,note\n1,it's\n2,\n"})
    answer = shop.workspace.call("run_sql", sql="select * from {{ ref('s') }} order by id", inline_upstream=True)
    assert (answer["table"]["rows"], shop.names()) == ([[1, "it's"], [2, None]], {})


def test_copy(shop):
    shop.write({"models/parent.sql": "{{ config(materialized='table') }}" + OLD})
    shop.task()
    for mode, expected in (("table", "abc"), ("incremental", "aabbcc"), ("table", "abc")):
        shop.model("-- {{ ref('parent') }}", materialized="copy", copy_materialization=mode)
        assert names(shop) == expected


@pytest.mark.parametrize(
    ("config", "problem"),
    [
        ({"partition_by": "day"}, "is a dictionary"),
        ({"partition_by": {"field": "id", "data_type": "int64"}}, "needs a `range`"),
        ({"partition_by": DAYS | {"copy_partitions": True}}, "`copy_partitions` in `partition_by` is not supported"),
        ({"incremental_strategy": "insert_overwrite"}, "needs `partition_by`"),
        ({"incremental_strategy": "append"}, "'append' is not supported on bigquery"),
        ({"catalog_name": "lake"}, "`catalog_name` is not supported"),
    ],
)
def test_what_cannot_be_built_is_refused_by_name(shop, config, problem):
    assert problem in shop.model(OLD, status="error", materialized="incremental", **config)
    assert shop.sent() == []


def test_a_row_access_policy_is_not_removed_unless_a_post_hook_restores_it(shop):
    shop.model(OLD, materialized="table")
    shop.emulator.create_row_policy(shop.schema, "m", "only_eu")
    shop.sent()
    for config in ({"materialized": "table", "post_hook": "select 1"}, {"materialized": "view"}):
        assert "row access policy 'only_eu'" in shop.model(NEW, True, "error", **config)
    assert shop.sent() == []
    shop.emulator.accept("row access policy")
    hook = "{% do run_query('create row access policy only_eu on ' ~ this ~ ' filter using (true)') %}"
    shop.model(NEW, materialized="table", post_hook=hook)
    assert [sql.split(" on ")[0] for sql in shop.sent()[1:]] == ["create row access policy only_eu"]
