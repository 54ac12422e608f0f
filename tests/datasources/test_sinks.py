"""When an export is written, and when it is refused."""

import json

import duckdb
import pytest

from rpc_server import Workspace
from tests.support.outside import OutsidePostgres, database
from tests.support.server import write_files

MODEL = "{{ config(materialized='table', sink=var('sink', 'out')) }} select {{ var('columns', '1 as n') }}"


class Project:
    """Two targets, and the sink `out`, which is a PostgreSQL database or a folder of files."""

    def __init__(self, root, kind, postgres):
        self.root, self.kind = root, kind
        self.remote = OutsidePostgres(postgres) if kind == "postgres" else None
        self.url = self.remote.url if self.remote else f"file:lake?format={kind}"
        outputs = {name: {"type": "duckdb", "path": f"{name}.duckdb"} for name in ("dev", "prod")}
        profiles = json.dumps({"shop": {"target": "prod", "outputs": outputs}})
        self.write({"dbt_project.yml": "{name: shop, profile: shop}", "profiles.yml": profiles, "lake/.keep": ""})
        self.write({"databases/d.yml": database("out", self.url), "models/m.sql": MODEL})

    def write(self, files):
        write_files(self.root, files)

    def call(self, method, target="prod", **params):
        with Workspace.open(self.root, profiles_dir=self.root, target=target) as workspace:
            return workspace.call(method, **params)

    def build(self, target="prod", **params):
        """The message of the model `m`, after its status."""
        results = self.call("build", target, **params)["results"]
        return next(f"{r['status']}: {r['message']}" for r in results if r["unique_id"] == "model.shop.m")

    def fill(self, query):
        """Write the sink as another program would, or a release that left no receipts."""
        if self.remote:
            self.remote.run(f"create table m as {query}")
        else:
            duckdb.execute(f"copy ({query}) to '{self.root}/lake/m.{self.kind}'")

    def rows(self):
        return self.remote.run("table m") if self.remote else self._file_rows()

    def _file_rows(self):
        return duckdb.execute(f"from '{self.root}/lake/m.{self.kind}'").fetchall()


@pytest.fixture(params=["csv", "json", "parquet", "postgres"])
def project(request, tmp_path, postgres):
    return Project(tmp_path, request.param, postgres)


one_file_and_postgres = pytest.mark.parametrize("project", ["csv", "postgres"], indirect=True)


@one_file_and_postgres
def test_only_tested_rows_reach_a_sink_and_empty_leaves_it(project):
    test = "{{ config(severity=var('severity', 'error')) }} select * from {{ ref('m') }} where n < 0"
    project.write({"tests/positive.sql": test})
    assert project.build() == "success: OK"
    assert "was not written, because a test did not pass: positive" in project.build(vars={"columns": "-1 as n"})
    assert project.build(empty=True, vars={"columns": "2 as n where false"}) == "success: OK"
    project.call("run", empty=True, vars={"columns": "2 as n where false"})
    project.call("run", sample="3 days", vars={"columns": "2 as n"})
    assert project.rows() == [(1,)]
    project.build(vars={"columns": "-2 as n", "severity": "warn"})
    assert project.rows() == [(-2,)]
    assert "error: " in project.build("dev")


@one_file_and_postgres
def test_a_sink_belongs_to_one_target_and_one_model(project):
    project.build()
    assert "holds the export of the target 'prod'" in project.build("dev", vars={"columns": "2 as n"})
    assert "target 'prod'" in project.call("specify", "dev")["steps"][-1]["message"]
    only_prod = {"database": "out", "target": "prod"}
    assert project.build("dev", vars={"columns": "2 as n", "sink": only_prod}) == "success: OK"
    project.write({"models/twin.sql": "{{ config(sink={'database': 'out', 'table': 'm'}) }} select 3 as n"})
    assert "the export of model.shop.m" in project.call("run", select="twin")["results"][0]["message"]
    assert project.rows() == [(1,)]
    project.build("dev", select="m", vars={"columns": "4 as n", "sink": {**only_prod, "target": "dev"}})
    assert project.rows() == [(4,)]


def test_a_sink_without_a_receipt_is_adopted_and_only_its_own_columns_are_dropped(project):
    project.fill("select 7 as n, 'mine' as note")
    assert "its column 'note' is not one that an export made" in project.build()
    assert project.rows() == [(7, "mine")]
    assert project.build(vars={"columns": "1 as n, 'new' as note"}) == "success: OK"
    assert project.rows() == [(1, "new")]
    assert project.build() == "success: OK"
    assert project.rows() == [(1,)]


@pytest.mark.parametrize("project", ["postgres"], indirect=True)
def test_what_people_add_to_a_sink_table_stays(project):
    project.fill("select 7 as n")
    project.remote.run("comment on table m is 'Ask Ada.'")
    project.build()
    project.build()
    ((comment,),) = project.remote.run("select obj_description('m'::regclass)")
    assert comment.startswith("Ask Ada.\nExported by") and comment.count("\n") == 1
    project.remote.run("alter table m add note text default 'checked'")
    assert "its column 'note'" in project.build()
    assert project.rows() == [(1, "checked")]


@one_file_and_postgres
def test_a_model_does_not_overwrite_what_it_is_built_from(project):
    project.fill("select 7 as n")
    project.write(
        {
            "databases/twin.yml": database("twin", project.url.replace("lake", "./lake")),
            "models/staged.sql": "{{ config(materialized='table') }} select * from {{ source('twin', 'M') }}",
            "models/m.sql": "{{ config(sink='out') }} select n + 1 as n from {{ ref('staged') }}",
        }
    )
    assert "m is built from the source 'twin.M'" in project.build()
    assert project.rows() == [(7,)]


@pytest.mark.parametrize("project", ["csv"], indirect=True)
def test_a_sink_is_not_a_seed_or_part_of_a_source_folder(project):
    model = "{{ config(materialized='table', sink={'database': '%s', 'table': 's'}) }} select 2 as n from {{ %s }}"
    project.write({"databases/more.yml": database("seeds", "csv:seeds") + database("parts", "csv:lake/parts")})
    project.write(
        {"seeds/s.csv": "n\n1\n", "lake/parts/a.csv": "n\n1\n", "models/m.sql": model % ("seeds", "ref('s')")}
    )
    assert "built from the file seeds/s.csv" in project.build()
    project.write({"models/m.sql": model % ("parts", "source('out', 'parts')")})
    assert "built from the source 'out.parts'" in project.build()


@pytest.mark.parametrize("project", ["postgres"], indirect=True)
def test_a_sink_is_not_a_source_table_of_the_warehouse(project, postgres):
    project.fill("select 7 as n")
    output = {"type": "postgres", "host": postgres.host, "port": postgres.port, "user": postgres.user}
    output |= {"password": postgres.password, "dbname": project.remote.name, "schema": "marts"}
    project.write(
        {
            "profiles.yml": json.dumps({"shop": {"outputs": {"prod": output}}}),
            "models/sources.yml": "sources: [{name: public, tables: [{name: m}]}]",
            "models/m.sql": "{{ config(materialized='table', sink='out') }} "
            "select 0 as n from {{ source('public', 'm') }}",
        }
    )
    assert "built from source.shop.public.m" in project.build()
    assert project.rows() == [(7,)]


@pytest.mark.parametrize("project", ["postgres"], indirect=True)
def test_a_sink_is_not_under_a_view_that_the_model_reads(project):
    project.fill("select 7 as n")
    project.remote.run("create view inner_view as table m; create view outer_view as table inner_view")
    model = "{{ config(materialized='table', sink='out') }} select n + 1 as n from {{ source('out', 'outer_view') }}"
    project.write({"models/m.sql": model})
    assert "m is built from the source 'out.outer_view'" in project.build()
    assert project.rows() == [(7,)]


@pytest.mark.parametrize("project", ["postgres"], indirect=True)
def test_a_role_that_can_leave_no_receipt_has_to_name_its_target(project):
    project.fill("select 7 as n")
    role = f"guest_{project.remote.name}"
    project.remote.run(f"create role {role}; grant all on m to {role}")
    project.write({"databases/d.yml": database("out", f"{project.url}?role={role}")})
    assert "cannot record which target" in project.build("dev")
    assert project.rows() == [(7,)]
    assert project.build(vars={"sink": {"database": "out", "target": "prod"}}) == "success: OK"
    assert project.rows() == [(1,)]
