"""A shared server reads the project's data, declared sources and variables, and nothing else."""

from contextlib import closing

import pytest

from rpc_server import Workspace
from rpc_server.adapters import create_adapter
from rpc_server.config import Options, Profile
from rpc_server.errors import CompilationError, DatabaseError, Error
from rpc_server.redaction import Secrets
from rpc_server.tasks.services import WorkspacePolicy
from tests.adapters.bed import run, value

PROFILE = """
shop:
  target: dev
  outputs:
    dev:
      type: duckdb
      path: "{{ var('file', 'shop') }}.duckdb"
      schema: "{{ var('schema', 'main') }}"
      settings: {http_proxy_password: hush-proxy}
      secrets: [{type: http, bearer_token: hush-bearer}]
    prod: {type: bigquery, keyfile: data/prod.json, password: hush-prod}
"""
FILES = {
    "shop/dbt_project.yml": "name: shop\nprofile: shop\nvars: {late: \"{{ env_var('IN_VAR') }}\"}",
    "shop/profiles.yml": PROFILE,
    "shop/.env": "HIDDEN=hush-env",
    "shop/data/prod.json": '{"a": "hush-key"}',
    "shop/data/notes.txt": "hush-notes",
    "shop/data/loose.csv": "a\n1\n",
    "shop/lake/day=1/part.csv": "a\n2\n",
    "shop/seeds/seeded.csv": "a\n3\n",
    "shop/models/sources.yml": """
sources:
  - name: raw
    tables:
      - {name: far, meta: {external_location: "read_csv('../declared/far_*.csv', nullstr = '/')"}}
      - {name: chosen, meta: {external_location: "{{ var('place', 'data/loose.csv') }}"}}
""",
    "shop/databases/files.yml": """
apiVersion: hoptimator.linkedin.com/v1alpha1
kind: Database
metadata: {name: drop}
spec: {url: "file:../drop"}
""",
    "shop/models/regional.sql": "select '{{ env_var('REG' ~ 'ION') }}' as a, {{ env_var('API_TOKEN') | length }} as b",
    "shop/models/dropped.sql": "select * from {{ source('drop', 'orders') }}",
    "shop/models/exported.sql": "{{ config(materialized='external') }} select 1 as a",
    "shop/models/split.sql": """{{ config(materialized='external', options={'partition_by': 'a', 'overwrite': true}) }}
        select 1 as a, 2 as b""",
    "shop/macros/read.sql": """{% macro read(name) %}{{ env_var(name) }}{% endmacro %}
        {% macro uncalled() %}{{ env_var("IN_MACRO") }}{% endmacro %}""",
    "declared/far_1.csv": "a\n4\n",
    "declared/other.csv": "a\nhush-neighbour\n",
    "drop/orders.csv": "a\n5\n",
    "outside.csv": "a\nhush-outside\n",
}
VARIABLES = {"REGION": "eu", "IN_MACRO": "m", "IN_VAR": "v", "API_TOKEN": "hush-token", "UNRELATED": "hush-other"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("confined")
    for name, text in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    (folder / "shop/data/link.csv").symlink_to("../profiles.yml")
    (folder / "shop/data/away.csv").symlink_to(folder / "outside.csv")
    (folder / "shop/data/up").symlink_to(folder)
    return folder


@pytest.fixture(scope="module")
def shared(folder):
    with pytest.MonkeyPatch.context() as patch:
        for name, text in VARIABLES.items():
            patch.setenv(name, text)
        with Workspace(Options(folder / "shop", confined=True), WorkspacePolicy(), watch=False) as workspace:
            yield workspace


def rows(workspace, sql, **params):
    return workspace.run_sql(sql, **params)["table"]["rows"]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("'data/loose.csv'", 1),
        ("'{}/shop/data/loose.csv'", 1),
        ("'lake/*/p*.csv'", 2),
        ("read_csv('seeds/*.csv')", 3),
        ("{{{{ source('raw', 'far') }}}}", 4),
        ("{{{{ source('drop', 'orders') }}}}", 5),
    ],
)
def test_data_and_declared_sources_are_read(shared, folder, source, expected):
    assert rows(shared, f"select a from {source.format(folder)}") == [[expected]]


def test_the_project_builds(shared):
    for _ in range(2):
        assert {each["message"] for each in shared.build()["results"] if each["status"] != "success"} == set()
    assert rows(shared, "from {{ ref('regional') }}, {{ ref('seeded') }}, {{ ref('dropped') }}") == [["eu", 10, 3, 5]]


@pytest.mark.parametrize(
    "path",
    [
        *("profiles.yml", ".env", "data/prod.json", "data/notes.txt", "data/link.csv", "data/away.csv", "data/*.csv"),
        *("data/*.json", "data/up/outside.csv", "lake/../profiles.yml", "lake/../*.yml", "*", "**", "../outside.csv"),
        *("../declared/other.csv", "../declared/*.csv"),
    ],
)
def test_no_other_file_is_read(shared, folder, path):
    for spelled in (path, f"{folder}/shop/{path}", f"file://{folder}/shop/{path}"):
        with pytest.raises(DatabaseError, match="Permission"):
            rows(shared, f"from read_text('{spelled}')")


@pytest.mark.parametrize(
    "sql",
    [
        "set enable_external_access = true",
        "set allowed_directories = ['{0}']",
        "set temp_directory = '{0}'",
        "set file_search_path = '{0}/declared'; from 'lake/../other.csv'",
        "copy (select 1) to '{0}/shop/seeds/properties.yml'",
        "copy (select 1) to '{0}/shop/profiles.yml'",
        "attach '{0}/new.duckdb'",
        "create persistent secret (type http, bearer_token 'x')",
        "{{% do run_query(\"from read_text('{0}/outside.csv')\") %}} select 1",
    ],
)
def test_sql_cannot_widen_its_reach(shared, folder, sql):
    with pytest.raises(Error, match=r"Permission|profile|shared server"):
        rows(shared, sql.format(folder))


def test_a_requests_vars_declare_no_source(shared, folder):
    with pytest.raises(DatabaseError, match="Permission"):
        rows(shared, "from {{ source('raw', 'chosen') }}", vars={"place": str(folder / "outside.csv")})


def test_a_profile_that_a_requests_vars_change_is_confined_alike(shared):
    assert rows(shared, "from {{ source('raw', 'far') }}", vars={"file": "other"}) == [[4]]
    with pytest.raises(DatabaseError, match="Permission"):
        rows(shared, "from 'data/prod.json'", vars={"file": "other"})


@pytest.mark.parametrize("table", ["duckdb_settings()", "duckdb_secrets()", "query('from pg_' || 'settings')"])
def test_duckdbs_own_tables_hold_no_credential(shared, table):
    found = rows(shared, f"from {table}")
    assert found and "hush" not in repr(found)


def test_the_projects_variables_are_read(shared):
    sql = "select '{{ env_var('REGION') }} {{ read('IN_MACRO') }} {{ var('late') }}'"
    assert rows(shared, sql) == [["eu m v"]]


@pytest.mark.parametrize("name", ["UNRELATED", "API_TOKEN"])
@pytest.mark.parametrize(
    "call", ["env_var('X')", "env_var('X', 'd')", "read('X')", "config(alias=env_var('X')) ~ this"]
)
def test_no_other_variable_is_read(shared, name, call):
    with pytest.raises(CompilationError, match="shared server"):
        shared.compile_sql("{{ " + call.replace("X", name) + " }}")


def test_a_requests_vars_read_no_variable(shared):
    with pytest.raises(CompilationError, match="shared server"):
        shared.compile_sql("{{ target.schema }}", vars={"schema": "{{ env_var('UNRELATED') }}"})


@pytest.mark.parametrize("lifted", ["enable_external_access: true", "settings: {enable_external_access: true}"])
def test_the_profile_can_lift_it(tmp_path, lifted):
    (tmp_path / "dbt_project.yml").write_text("name: shop\nprofile: shop")
    (tmp_path / "profiles.yml").write_text(f"shop: {{target: dev, outputs: {{dev: {{type: duckdb, {lifted}}}}}}}")
    with Workspace(Options(tmp_path, confined=True), WorkspacePolicy(), watch=False) as workspace:
        assert rows(workspace, "select count(*) from read_text('profiles.yml')") == [[1]]


def confined(output, folder):
    return closing(create_adapter(Profile("shop", "dev", output["type"], 1, output, confined=True), folder, Secrets()))


@pytest.fixture(scope="module")
def superuser(postgres, folder):
    with confined(postgres.create_database(), folder) as adapter:
        yield adapter


@pytest.mark.parametrize(
    "sql",
    [
        "select pg_read_file('PG_VERSION')",
        "select pg_catalog.\"pg_read_binary_file\" /**/ ('PG_VERSION')",
        "select U&\"pg\\005fread_file\"('PG_VERSION')",
        "select pg_ls_dir('.')",
        "set session authorization pg_monitor; do $$ begin reset session authorization; end $$",
        "select lo_import('PG_VERSION')",
        "create temp table t (a text); copy t from /* ; */ 'PG_VERSION'",
        'create temp table "a;" (a text); copy "a;" from \'PG_VERSION\'',
        "copy (select 1) to program 'true'",
        "select query_to_xml('select pg_read' || '_file(''PG_VERSION'')', true, true, '')",
        "do $$ begin execute 'select pg_read' || '_file(''PG_VERSION'')'; end $$",
    ],
)
def test_a_postgres_superuser_is_kept_from_files(superuser, sql):
    assert value(superuser, "'copy' from (select 1) as t") == "copy"
    with pytest.raises(DatabaseError, match="A shared server refuses"):
        run(superuser, sql)


def test_an_ordinary_postgres_user_is_left_to_the_database(postgres, superuser, tmp_path):
    run(superuser, "create role confined_reader login password 'reader'")
    output = postgres.create_database() | {"user": "confined_reader", "password": "reader"}
    with confined(output, tmp_path) as reader:
        run(reader, "do $$ begin end $$")
        with pytest.raises(DatabaseError, match="permission denied for function pg_read_file"):
            run(reader, "select pg_read_file('PG_VERSION')")
