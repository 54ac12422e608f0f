"""Every bundled driver, read and written through a real server, on each kind of warehouse."""

import os
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import duckdb
import pytest

from tests.support.outside import OutsidePostgres, database, sqlite_file, target_output
from tests.support.server import Client, write_files, write_project

POSTGRES = r"""
create type mood as enum ('glad', 'sad');
create domain price as numeric(12, 2);
create table kinds (
    id bigint, wide numeric(38, 10), free numeric, cost price, ratio float8, note text, raw bytea, yes boolean,
    day date, moment timestamp, instant timestamptz, mood mood
);
insert into kinds values
    (9223372036854775807, 1234567890123456789012345678.0123456789, 12345678901234567890.123456789, 0.10,
     0.30000000000000004, E'a,"b"\n\\.\r\né', '\x00ff5c', true, '2024-02-29', '2024-02-29 01:02:03.000004',
     '2024-02-29 01:02:03+05:30', 'glad'),
    (1, null, 0.5, null, null, '', '', false, null, null, null, null),
    (2, null, null, null, null, null, null, null, null, null, null, null);
create table people (id int, name text);
insert into people values (1, 'Ada'), (2, 'Bo'), (3, null);
create table many as select n, 'row ' || n as label from generate_series(1, 10500) n;
"""
SQLITE = """
create table loose (id integer, mixed integer, amount decimal(10, 2), big, day date, flag boolean, raw blob);
insert into loose values (1, 7, 19.99, 9007199254740993, '2024-02-29', 1, x'00ff'), (2, 'n/a', 5, 1, null, 0, null);
"""
MODELS = {
    "models/totals.sql": "{{ config(materialized='table') }} select 1 as id, cast(2.50 as decimal(9, 2)) as total",
    "models/named.sql": "{{ config(materialized='ephemeral') }} select id, name from {{ source('crm', 'people') }}",
    "models/report.sql": """{{ config(materialized='table', sink='crm-db') }}
        select id, name, total from {{ ref('named') }} join {{ ref('totals') }} using (id)""",
    "models/growing.sql": """{{ config(materialized='incremental', unique_key='id', sink='lake') }}
        select id, name from {{ source('crm', 'people') }} {% if is_incremental() %} where id > 1 {% endif %}""",
    "models/sources.yml": """
sources:
  - name: crm
    tables:
      - name: people
        columns: [{name: id, data_tests: [unique]}, {name: name, data_tests: [not_null]}]
      - name: kinds
        config: {loaded_at_field: instant, freshness: {warn_after: {count: 1, period: day}}}
""",
}


@pytest.fixture(params=["duckdb", "postgres", "databricks"])
def kind(request):
    return request.param


@pytest.fixture
def crm(postgres):
    return OutsidePostgres(postgres, POSTGRES)


@pytest.fixture
def server(request, kind, crm, serve, tmp_path):
    documents = database("crm-db", "{{ env_var('CRM_URL') }}", schema="crm") + database("lake", "file:lake")
    documents += database("app", "jdbc:sqlite:app.db") + database("old", "duckdb:old.duckdb")
    documents += database("ads", "jdbc:demodb://names=ads", schema="ADS")
    write_project(tmp_path, {"databases/all.yml": documents, **MODELS}, target_output(request, kind))
    write_files(tmp_path, {"lake/rates.csv": "code,rate\n007,0.12345678901234567890\n", "spool/.keep": ""})
    sqlite_file(tmp_path / "app.db", SQLITE)
    with duckdb.connect(tmp_path / "old.duckdb") as old:
        old.execute("create table sums as select 12345678901234567890123456789::hugeint as n, 'ab'::blob as raw")
        old.execute(f"copy (select 1 as id, 1.5::decimal(20, 4) as x) to '{tmp_path}/lake/parts.parquet'")
    return serve(tmp_path, env={"CRM_URL": crm.url, "TMPDIR": str(tmp_path / "spool")})


def relations(server):
    schemas = [each["name"] for each in server.call("schemas")["data"]["schemas"] if each["kind"] == "warehouse"]
    own = [name for name in schemas if name in ("main", "public") or name.startswith("rpc_test")]
    return {table["name"] for name in own for table in server.call("tables", schema=name)["data"]["tables"]}


def test_reading(server, crm, tmp_path):
    assert server.exact_rows("select * from {{ source('crm', 'kinds') }} order by id desc") == [
        [
            *(9223372036854775807, Decimal("1234567890123456789012345678.0123456789")),
            *(Decimal("12345678901234567890.123456789"), Decimal("0.10"), Decimal("0.30000000000000004")),
            *('a,"b"\n\\.\r\né', "AP9c", True, "2024-02-29", "2024-02-29T01:02:03.000004"),
            *("2024-02-28T19:32:03Z", "glad"),
        ],
        [2, *[None] * 11],
        [1, None, Decimal("0.5"), None, None, "", "", False, *[None] * 4],
    ]
    assert server.exact_rows("select * from {{ source('app', 'loose') }} order by id") == [
        [1, "7", Decimal("19.99"), 9007199254740993, "2024-02-29", True, "AP8="],
        [2, "n/a", Decimal("5.00"), 1, None, False, None],
    ]
    assert server.rows("select * from {{ source('old', 'sums') }}") == [[12345678901234567890123456789, "YWI="]]
    files = "select * from {{ source('lake', 'rates') }} cross join {{ source('lake', 'parts') }}"
    assert server.exact_rows(files) == [["007", Decimal("0.12345678901234567890"), 1, Decimal("1.5")]]
    assert server.rows("select count(*) from {{ source('ads', 'page_views') }}") == [[3]]
    assert server.rows("select count(*), max(n) from {{ source('crm', 'many') }}", commit=False) == [[10500, 10500]]
    assert server.rows("select people.name from {{ source('crm', 'people') }} where people.id = 2") == [["Bo"]]
    first = server.sql("run_sql", "select * from {{ source('crm', 'many') }}", limit=2)["table"]
    assert (len(first["rows"]), first["truncated"]) == (2, True)

    # Templates can look at an outside table, and each request sees it as it is now.
    crm.run("update people set name = 'Cy' where id = 3")
    looking = """{% set people = source('crm', 'people') %}
        {{- adapter.get_columns_in_relation(people) | map(attribute='name') | join(',') }}
        {{- ' ' ~ (load_relation(people) is none) }}
        {{- ' ' ~ run_query('select name from ' ~ people ~ ' where id = 3')[0][0] }}
        {{- ' ' ~ run_query('select min(name) from ' ~ people)[0][0] }}
        {{- ' ' ~ (load_relation(source('crm', 'no')) is none) }}"""
    assert server.compiled(looking) == "id,name False Cy Ada True"

    def name_of(number):
        with_client = Client(server.port, server.token)
        return with_client.rows(f"select name from {{{{ source('crm', 'people') }}}} where id = {number}")[0][0]

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(name_of, [1, 2, 3] * 2)) == ["Ada", "Bo", "Cy"] * 2
    assert relations(server) == set()
    assert os.listdir(tmp_path / "spool") == [".keep"]


def test_building(server, crm, tmp_path):
    steps = server.call("specify", select="+report")["data"]["steps"]
    assert [step["kind"] for step in steps if step["kind"] != "execute"] == ["stage", "export"]
    assert relations(server) == set()
    assert crm.run("select to_regclass('report')") == [(None,)]

    assert {result["status"] for result in server.task("run")["results"]} == {"success"}
    assert crm.run("select * from report") == [(1, "Ada", Decimal("2.50"))]
    crm.run("update people set name = upper(name)")
    assert {result["status"] for result in server.task("run")["results"]} == {"success"}
    assert crm.run("select * from report") == [(1, "ADA", Decimal("2.50"))]
    assert server.rows("select * from {{ source('lake', 'growing') }} order by 1") == [[1, "Ada"], [2, "BO"], [3, None]]
    assert relations(server) == {"totals", "report", "growing"}

    assert sorted(result["status"] for result in server.task("test")["results"]) == ["fail", "pass"]
    assert [result["status"] for result in server.task("source-freshness")["results"]] == ["warn"]

    plain = "select * from {{ ref('named') }}"
    write_files(tmp_path, {"models/plain.sql": plain, "models/live.sql": "{{ config(materialized='view') }}" + plain})
    server.call("reload")
    ran = server.task("run", select="live plain")
    assert "A view cannot read the outside table 'crm.people'" in str(ran["results"])
    assert "plain: It is built as a table" in str(ran["logs"])
    assert "live" not in relations(server)
    assert server.rows("select count(*) from {{ ref('plain') }}") == [[3]]
