"""What the emulator cannot run. The expected text follows dbt-snowflake's statements and Snowflake's reference."""

import pytest

from rpc_server.cancellation import Scope

UNRUNNABLE = {r"^(create|alter|grant|revoke|use|drop)\b(?! schema)": []}
QUERY = "as ( select 1 as id )"
DYNAMIC = "materialized='dynamic_table', snowflake_warehouse='big'"


def model(config, query="select 1 as id"):
    return {"models/m.sql": f"{{{{ config({config}) }}}}{query}"}


def existing(project, kind="TABLE", **flags):
    row = {"name": "M", "database_name": "SHOP", "schema_name": project.output["schema"].upper(), "kind": kind}
    return {"^show objects": [row | flags]}


@pytest.mark.parametrize(
    ("config", "statements"),
    [
        ("materialized='table', transient=false", [f"create or replace table m {QUERY}"]),
        (
            "materialized='table', copy_grants=true, row_access_policy='p on (id)', table_tag=\"t = 'a'\"",
            [
                f"create or replace transient table m copy grants "
                f"with row access policy p on (id) with tag (t = 'a') {QUERY}"
            ],
        ),
        (
            "materialized='table', cluster_by=['id'], automatic_clustering=true",
            [
                "create or replace transient table m as ( select * from ( select 1 as id ) order by id )",
                "alter table m cluster by (id)",
                "alter table m resume recluster",
            ],
        ),
        (
            "materialized='table', table_format='iceberg', external_volume='v', base_location_subpath='x'",
            [
                "create iceberg table m__dbt_tmp external_volume = 'v' catalog = 'SNOWFLAKE' "
                f"base_location = '_dbt/dev/m/x' {QUERY}",
                "alter table m rename to m__dbt_backup",
                "create iceberg table m external_volume = 'v' catalog = 'SNOWFLAKE' "
                "base_location = '_dbt/dev/m/x' as ( select * from m__dbt_tmp )",
                "drop table if exists m__dbt_tmp",
                "drop table if exists m__dbt_backup",
            ],
        ),
        (
            "secure=true",
            [
                f"create secure view m__dbt_tmp {QUERY}",
                "alter table m rename to m__dbt_backup",
                "alter view m__dbt_tmp rename to m",
                "drop table if exists m__dbt_backup",
            ],
        ),
    ],
)
def test_configs(flake, config, statements):
    project = flake(model(config), schema="dev")
    project.emulator.reset(existing(project) | UNRUNNABLE)
    assert project.task() == []
    assert project.sent("create", "alter", "drop") == statements


@pytest.mark.parametrize("config", ["catalog_name='c'", "table_format='hudi'", "tmp_relation_type='file'"])
def test_what_is_not_supported_is_refused_by_name(flake, config):
    (message,) = flake(model(f"materialized='incremental', {config}")).task()
    assert config.partition("=")[0] in message


def test_a_nodes_warehouse_and_tag_do_not_reach_the_next(flake):
    project = flake(model("snowflake_warehouse='big', query_tag=\"it's\""), query_tag="dbt")
    project.emulator.reset({"^(use|alter)": []})
    assert project.task() == []
    with project.workspace.project().adapter.session(Scope()) as one, one.adapter.session(Scope()) as other:
        for session in (one, other):
            session.execute("select 1")
    assert project.sent("use", "alter") == [
        *("use warehouse big", "alter session set query_tag = 'it''s'"),
        *("use warehouse small", "alter session set query_tag = 'dbt'"),
    ]


def test_a_projects_own_query_tag_macro_runs_for_each_node(flake):
    macro = """{% macro set_query_tag() %}{% do run_query("alter session set query_tag = '" ~ model.name ~ "'") %}
        {% endmacro %}"""
    project = flake(
        model("enabled=true") | {"macros/tag.sql": macro, "tests/t.sql": "select * from {{ ref('m') }} where false"}
    )
    project.emulator.reset({"^alter": []})
    assert project.task() == []
    assert project.sent("alter session set") == [f"alter session set query_tag = '{name}'" for name in "mt"]


def test_grants_and_column_comments(flake):
    files = model("materialized='table', grants={'select': ['a', 'b']}, persist_docs={'columns': true}")
    project = flake(files | {"models/m.yml": "models: [{name: m, columns: [{name: id, description: It's $$}]}]"})
    project.rows("create table m (id int)")
    held = [("SELECT", "ROLE", "A"), ("SELECT", "ROLE", "OLD"), ("OWNERSHIP", "ROLE", "ME"), ("SELECT", "SHARE", "S")]
    rows = [dict(zip(("privilege", "granted_to", "grantee_name"), row, strict=True)) for row in held]
    project.emulator.reset({"^show grants": rows} | UNRUNNABLE)
    assert project.task() == []
    assert project.sent("grant", "revoke", "alter") == [
        'revoke select on m from "OLD"',
        "grant select on m to b",
        "alter table m alter column \"ID\" comment 'It''s $$'",
    ]


@pytest.mark.parametrize(
    ("config", "statements"),
    [
        ("target_lag='60 seconds', cluster_by='id'", []),
        (
            "target_lag='downstream', refresh_warehouse='tiny'",
            ["set target_lag = 'downstream' warehouse = tiny", "drop clustering key"],
        ),
        (
            "cluster_by='id', immutable_where='id < 5'",
            ["set scheduler = 'DISABLE'", "set immutable where (id < 5)", "refresh"],
        ),
        (
            "target_lag='1 minute', refresh_mode='full'",
            [
                "create or replace dynamic table m target_lag = '1 minute' warehouse = big scheduler = 'ENABLE' "
                f"refresh_mode = FULL initialize = ON_CREATE {QUERY}"
            ],
        ),
    ],
)
def test_a_dynamic_table_is_altered_where_it_can_be(flake, config, statements):
    project = flake(model(f"{DYNAMIC}, {config}"))
    shown = {"name": "M", "target_lag": "1 minute", "warehouse": "BIG", "refresh_mode": "INCREMENTAL"}
    shown |= {"cluster_by": "LINEAR(id)", "text": "create dynamic table m as (\n  select 1 as id\n)"}
    project.emulator.reset(existing(project, is_dynamic="Y") | {"^show dynamic": [shown]} | UNRUNNABLE)
    assert project.task() == []
    assert [sql.removeprefix("alter dynamic table m ") for sql in project.sent("create", "alter")] == statements
    project.edit(model(f"{DYNAMIC}, {config}, on_configuration_change='fail'", "select 2 as id"))
    assert "on_configuration_change" in project.task()[0]


def test_a_clone_copies_no_rows(flake):
    project = flake(model("materialized='table'"))
    assert project.task() == []
    (project.folder / "target").rename(project.folder / "state")
    project.edit(model("materialized='table', alias='copy'"))
    assert project.task("clone", state="state") == []
    assert project.sent("create or replace") == ["create or replace transient table copy clone m"]


def test_freshness_comes_from_one_look_at_the_schema(flake):
    freshness = "{freshness: {error_after: {count: 1, period: day}}}"
    project = flake(
        {"models/s.yml": f"sources: [{{name: raw, config: {freshness}, tables: [{{name: a}}, {{name: b}}]}}]"}
    )
    project.rows("create schema if not exists raw; create table raw.a (id int); create table raw.b (id int)")
    results = project.workspace.call("source-freshness")["results"]
    assert [result["max_loaded_at"] is not None for result in results] == [True, True]
    assert len(project.sent("select table_name, last_altered")) == 1


def test_a_function_takes_its_body_as_text(flake):
    described = """functions: [{name: twice, config: {volatility: deterministic}, returns: {data_type: int},
        arguments: [{name: n, data_type: int, default_value: '1'}]}]"""
    project = flake({"functions/twice.sql": "n * length('$$')", "functions/f.yml": described})
    project.emulator.reset(UNRUNNABLE)
    assert project.task() == []
    assert project.sent("create or replace") == [
        "create or replace function twice (n int default 1) returns int language sql immutable as 'n * length(''$$'')'"
    ]
