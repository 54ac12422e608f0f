"""Builds that run on the emulator."""

import pytest

ROWS = "select * from values {} as v (id, part, name)"
FIRST, SECOND = "(1, 'a', 'one'), (2, null, 'two')", "(2, null, 'changed'), (3, 'c', 'three')"
MERGED = [[1, "one"], [2, "changed"], [3, "three"]]


def incremental(config, rows):
    return {"models/m.sql": f"{{{{ config(materialized='incremental', {config}) }}}} {ROWS.format(rows)}"}


def test_a_project_is_built_tested_and_described(flake):
    project = flake(
        {
            "seeds/people.csv": "id,Name,born\n1,O'Neil \\,2001-02-03\n2,,\n",
            "models/named.sql": "select id, name from {{ ref('people') }} where name is not null",
            "models/kept.sql": "{{ config(materialized='table', schema='marts') }} select * from {{ ref('named') }}",
            "models/schema.yml": """
models:
  - name: kept
    description: All of them
    config: {contract: {enforced: true}, persist_docs: {relation: true}}
    columns:
      - {name: id, data_type: int, constraints: [{type: not_null}, {type: check, expression: id > 0}]}
      - {name: name, data_type: text, data_tests: [unique, {not_null: {config: {store_failures: true}}}]}
unit_tests:
  - name: drops_the_nameless
    model: named
    given: [{input: ref('people'), rows: [{id: 1, name: a}, {id: 2}]}]
    expect: {rows: [{id: 1, name: a}]}
""",
        }
    )
    assert project.task() == project.task() == []
    table = project.workspace.run_sql("select * from {{ ref('kept') }}")["table"]
    assert (table["column_names"], table["rows"]) == (["ID", "NAME"], [[1, "O'Neil \\"]])
    nodes = project.workspace.call("docs.generate")["nodes"]
    assert list(nodes["seed.shop.people"]["columns"]) == ["ID", "NAME", "BORN"]
    assert project.sent("comment")[0].endswith("_marts.kept is 'All of them'")
    assert nodes["model.shop.named"]["metadata"]["type"] == "VIEW"


def test_a_seed_keeps_its_table_while_its_columns_stay(flake):
    project = flake({"seeds/s.csv": "day,done\n2024-01-01,true\n"})
    assert project.task() == []
    project.edit({"seeds/s.csv": "day,done\n2024-01-02,false\n"})
    assert project.task() == []
    assert project.sent("insert overwrite", "create or replace") == ["insert overwrite into s select * from s__dbt_tmp"]
    assert project.rows("select * from s") == [["2024-01-02", False]]


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ("unique_key='id'", MERGED),
        ("unique_key=['id', 'part']", MERGED),
        ("unique_key='id', incremental_strategy='delete+insert'", MERGED),
        ("unique_key=['id', 'part'], incremental_strategy='delete+insert', tmp_relation_type='transient'", MERGED),
        ("incremental_strategy='append'", [[1, "one"], [2, "changed"], [2, "two"], [3, "three"]]),
        ("incremental_strategy='insert_overwrite'", MERGED[1:]),
    ],
)
def test_incremental_strategies(flake, config, expected):
    project = flake(incremental(config, FIRST))
    assert project.task() == []
    project.edit(incremental(config, SECOND))
    assert project.task() == []
    assert project.rows("select id, name from m order by 1, 2") == expected
    assert len(project.emulator.logins) == 2  # One for the run, and one that the nodes share.


def test_microbatches_replace_their_own_days(flake):
    config = "incremental_strategy='microbatch', event_time='seen', batch_size='day', begin='2024-01-01'"
    project = flake(
        {
            "models/events.sql": "{{ config(event_time='seen') }} "
            "select to_timestamp_ntz(day) as seen from values ('2024-01-01'), ('2024-01-02') as v (day)",
            "models/m.sql": f"{{{{ config(materialized='incremental', {config}) }}}} "
            "select * from {{ ref('events') }}",
        }
    )
    days = {"event_time_start": "2024-01-01", "event_time_end": "2024-01-03"}
    assert project.task("run", **days) == project.task("run", **days) == []
    assert project.rows("select count(*) from m") == [[2]]


def test_a_failed_build_keeps_the_old_rows(flake):
    config = "unique_key='id', incremental_strategy='delete+insert'"
    project = flake(incremental(config, FIRST))
    assert project.task() == []
    project.emulator.reset({"^insert into|^create or replace transient": "Out of credits"})
    assert "Out of credits" in project.task()[0]
    assert "Out of credits" in project.task(full_refresh=True)[0]
    assert project.sent("begin", "commit", "rollback") == ["begin", "rollback"]
    assert project.rows("select count(*) from m") == [[2]]


def test_a_new_column_is_added(flake):
    model = "{{ config(materialized='incremental', on_schema_change='append_new_columns') }} select 1 as id"
    project = flake({"models/m.sql": model})
    assert project.task() == []
    project.edit({"models/m.sql": model + ", 'x' as more"})
    assert project.task() == []
    assert project.rows("select more from m order by 1") == [["x"], [None]]


@pytest.mark.parametrize(
    "strategy", ["strategy='timestamp', updated_at='seen'", "strategy='check', check_cols=['name']"]
)
def test_snapshots(flake, strategy):
    def files(name, day):
        query = f"select 1 as id, '{name}' as name, to_timestamp_ntz('2024-01-0{day}') as seen"
        block = f"{{% snapshot s %}}{{{{ config(unique_key='id', {strategy}) }}}} {query} {{% endsnapshot %}}"
        return {"snapshots/s.sql": block}

    project = flake(files("old", 1))
    assert project.task() == []
    project.edit(files("new", 2))
    assert project.task() == project.task() == []
    assert project.rows("select name, dbt_valid_to is null from s order by seen") == [["old", False], ["new", True]]


def test_quoted_names_keep_their_case(flake):
    files = {"dbt_project.yml": "{name: shop, profile: shop, quoting: {identifier: true}}"}
    project = flake(files | incremental("incremental_strategy='append'", FIRST))
    assert project.task() == project.task() == []
    assert project.rows("select count(*) from {{ ref('m') }}") == [[4]]


def test_a_schema_is_listed_once_for_a_run(flake):
    project = flake({f"models/m{n}.sql": "{{ config(materialized='table') }} select 1 as a" for n in range(6)})
    assert project.task() == []
    assert len(project.sent("show objects")) == 1


def test_previews_inline_a_seed_and_diff_a_model(flake):
    model = "{{ config(materialized='table') }} select id, name from {{ ref('s') }}"
    project = flake({"seeds/s.csv": "id,name\n1,a\n2,b\n", "models/m.sql": model})
    data = project.workspace.run_sql("select name from {{ ref('m') }} order by id", inline_upstream=True)
    assert data["table"]["rows"] == [["a"], ["b"]]
    assert project.task() == []
    changed = model.replace("name from", "iff(id = 1, 'z', name) as name from")
    rows = project.workspace.call("diff", model="m", key=["id"], sql=changed)["rows"]
    assert (rows["changed"], rows["same"]) == (1, 1)


def test_a_contract_uses_the_projects_own_subquery(flake):
    project = flake(
        {
            "macros/own.sql": "{% macro get_select_subquery(sql) %}select id + 1 as id from ({{ sql }}){% endmacro %}",
            "models/m.sql": "{{ config(materialized='table', contract={'enforced': true}) }} select 1::int as id",
            "models/schema.yml": "models: [{name: m, columns: [{name: id, data_type: int}]}]",
        }
    )
    assert project.task() == []
    assert project.workspace.run_sql("select * from {{ ref('m') }}")["table"]["rows"] == [[2]]
