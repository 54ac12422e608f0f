"""The catalog methods, deployments and a driver from another package, through a real server."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.outside import OutsidePostgres, database, sqlite_file, template
from tests.support.server import b64, write_files, write_project

PASSWORD = "never-shown-pw"
DOCUMENTS = (
    database("app-db", "sqlite:app.db", schema="app")
    + database("lake", "file:lake")
    + database("down", f"postgresql://reader:{PASSWORD}@127.0.0.1:1/x")
    + template("reads", databases=["app-db"], connector="connector = lite\ntopic = {{table}}\npassword = {{pw:x9}}")
    + template("guarded", methods=["Scan"], connector="{{stage==prod}}\nregion = {{region}}")
    + template("writes", methods=["Modify"], connector="path = {{stage}}/{{table}}.csv", yaml="name: {{name}}\n")
)
FILES = {
    "dbt_project.yml": "{name: shop, profile: shop, vars: {stage: dev, region: eu}, "
    "on-run-end: ['create table if not exists log as select {{ schemas | length }} as n']}",
    "databases/all.yml": DOCUMENTS,
    "models/base.sql": "select 1 as id",
    "models/out.sql": """{{ config(materialized='table', schema='x', sink='lake') }}
        select id, name from {{ source('app', 'users') }} join {{ ref('base') }} using (id) where age > 30""",
}


@pytest.fixture
def server(serve, tmp_path):
    write_project(tmp_path, FILES)
    sqlite_file(
        tmp_path / "app.db",
        "create table users (id int, name text, age int, bio text); insert into users values (1, 'Ada', 36, '')",
    )
    return serve(tmp_path)


def test_looking_at_the_catalog(server):
    assert server.wait_until_ready()["diagnostics"] == []
    server.task("run", select="base")
    schemas = {each["name"]: each for each in server.call("schemas")["data"]["schemas"]}
    assert (schemas["main"]["kind"], schemas["app"]["database"]) == ("warehouse", "app-db")
    assert schemas["down"]["url"] == "postgresql://reader:*****@127.0.0.1:1/x"
    assert server.call("tables", schema="APP")["data"]["tables"] == [{"name": "users", "type": "table"}]
    assert {"name": "base", "type": "view"} in server.call("tables", schema="main")["data"]["tables"]
    assert server.call("resolve", schema="main", table="base")["data"]["columns"] == [{"name": "id", "type": "INTEGER"}]

    users = server.call("resolve", schema="app", table="users")["data"]
    assert (users["columns"][1], users["access"]) == ({"name": "name", "type": "VARCHAR"}, "staged")
    assert users["connector"] == {"connector": "lite", "topic": "users", "password": "*****"}
    assert [each["reason"] for each in users["skipped"]] == ["The guard {{stage==prod}} is false."]
    hinted = server.call("resolve", schema="app", table="users", hints={"stage": "prod", "lite.source.n": 5})["data"]
    assert hinted["connector"] == users["connector"] | {"region": "eu", "n": "5"}

    assert "Did you mean 'app'?" in server.error("tables", schema="ap").data["message"]
    assert "Did you mean 'users'?" in server.error("resolve", schema="app", table="user").data["message"]
    assert server.error("resolve", schema="main", table="no").code == -32602
    down = server.error("tables", schema="down")
    assert (down.code, PASSWORD in str(down.data) + server.log) == (10003, False)

    typed = "select u. from {{ source('app', 'users') }} u"
    items = server.call("complete", sql=b64(typed), line=1, column=10)["data"]["items"]
    assert {item["label"] for item in items} == {"id", "name", "age", "bio"}


def test_specify_shows_what_a_run_then_does(server, tmp_path):
    steps = server.call("specify", hints={"stage": "test"})["data"]["steps"]
    assert not any((tmp_path / name).exists() for name in ("lake", "target/deploy", "target/run_results.json"))
    assert server.call("tables", schema="main")["data"]["tables"] == []
    assert "create schema" in steps[0]["sql"]
    assert steps[-1]["sql"] == "create table if not exists log as select 2 as n"
    assert list(dict.fromkeys(step["unique_id"] for step in steps))[1:3] == ["model.shop.base", "model.shop.out"]
    stage, skipped, export, deploy = (step for step in steps if step["kind"] != "execute")
    assert (stage["columns"], stage["filters"]) == (["id", "name", "age"], ['"age" > (30)'])
    assert (skipped["template"], export["connector"]) == ("guarded", {"path": "test/out.csv"})

    server.task("run", hints={"stage": "test"})
    assert (tmp_path / "lake/test/out.csv").read_text() == "id,name\n1,Ada\n"
    assert Path(deploy["file"]).read_text() == deploy["yaml"] == "name: lake-out\n"
    assert Path(deploy["file"]).parent == tmp_path / "target/deploy"

    write_files(tmp_path, {"models/base.sql": "{{ config(sink='lak') }} select 1 as id"})
    server.call("reload")
    answer = server.call("specify")
    error, skip = answer["data"]["steps"][-2:]
    assert (answer["result"], skip["kind"]) == ("Failed.", "skip")
    assert "Did you mean 'lake'?" in error["message"]


def test_a_failed_deployment_restores_the_file_that_was_exported(server, tmp_path):
    write_files(tmp_path, {"lake/dev/out.csv": "id\n0\n", "target/deploy": "a file, where a folder has to go"})
    assert server.task("run")["results"][-1]["status"] == "error"
    assert {path.name: path.read_text() for path in (tmp_path / "lake/dev").iterdir()} == {"out.csv": "id\n0\n"}


def test_a_postgres_sink_keeps_its_table_through_success_and_failure(serve, postgres, tmp_path):
    remote = OutsidePostgres(postgres, "create table m (n int check (n > 0)); insert into m values (7)")
    model = "{{ config(sink='pg') }} select {{ var('n', 1) }} as n, [1, 2] as list, 1e20::hugeint as big"
    files = {"databases/d.yml": database("pg", remote.url) + database("ads", "demodb://"), "models/m.sql": model}
    files["models/stuck.sql"] = "{{ config(sink='ads') }} select 1"
    server = serve(write_project(tmp_path, files))
    (result,) = server.task("run", select="m", vars={"n": -1})["results"]
    assert "Could not write the outside table 'pg.m'" in result["message"]
    assert remote.run("select * from m") == [(7,)]
    server.task("run", select="m")
    assert remote.run("select * from m") == [(1, [1, 2], 10**20)]
    assert "the demodb driver only reads" in server.task("run", select="stuck")["results"][0]["message"]


def test_python_models_hooks_and_unit_tests_read_outside_tables(server, tmp_path):
    files = {
        "models/py.py": "def model(dbt, session):\n    return dbt.source('app', 'users').project('bio, name')\n",
        "models/hooked.sql": """{{ config(materialized='table',
            post_hook="insert into {{ this }} select age from {{ source('app', 'users') }}") }} select 0 as n""",
        "models/unit.yml": """unit_tests: [{name: u, model: out, expect: {rows: [{name: Bo}]}, given: [
            {input: "ref('base')", rows: [{id: 2}]},
            {input: "source('app', 'users')", rows: [{id: 2, name: Bo, age: 40}]}]}]""",
    }
    write_files(tmp_path, files)
    server.call("reload")
    assert {result["status"] for result in server.task("build")["results"]} == {"success", "pass"}
    assert server.rows("select name, sum(n) from {{ ref('py') }}, {{ ref('hooked') }} group by 1") == [["Ada", 36]]


def test_a_driver_written_from_the_docs_alone(serve, tmp_path):
    page = (Path(__file__).parents[2] / "docs/guides/drivers.md").read_text()
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL))
    write_files(tmp_path / "package", {"pyproject.toml": blocks["toml"], "squares/__init__.py": blocks["python"]})
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel"], cwd=tmp_path / "package", check=True)
    (wheel,) = (tmp_path / "package/dist").iterdir()
    # Unpacking a pure wheel is all that installing it does.
    subprocess.run([sys.executable, "-m", "zipfile", "-e", wheel, tmp_path / "site"], check=True)

    files = {"databases/maths.yml": blocks["yaml"], "models/wanted.sql": "select unnest([3, 11]) as n"}
    server = serve(write_project(tmp_path / "project", files), env={"PYTHONPATH": str(tmp_path / "site")})
    server.task("run")
    joined = "select square, half from {{ source('maths', 'squares') }} join {{ ref('wanted') }} using (n)"
    assert server.rows(joined) == [[9, 1.5]]
