"""Freshness and the catalog, and every file that a run writes against dbt's own schemas."""

import json
from unittest.mock import Mock

import pytest
from dbt_artifacts_parser.parser import parse_catalog_v1, parse_run_results_v6, parse_sources_v3

from rpc_server.artifacts.catalog import Catalog
from rpc_server.cancellation import Scope
from rpc_server.errors import DatabaseError
from tests.support.project import Loaded
from tests.support.runs import by_name, statuses
from tests.support.server import write_project

SOURCES = """
sources:
  - name: app
    schema: "{{ target.schema }}"
    config:
      loaded_at_field: loaded
      freshness: {warn_after: {count: 2, period: hour}, error_after: {count: 1, period: day}}
    tables:
      - {name: fresh, identifier: loads}
      - {name: late, identifier: loads, config: {freshness: {filter: "id = 2"}}}
      - {name: stale, identifier: loads, config: {loaded_at_query: "select min(loaded) from {{ this }}"}}
      - {name: no_rows, identifier: loads, config: {freshness: {filter: "id = 0"}}}
      - {name: not_a_time, identifier: loads, config: {loaded_at_field: id}}
      - {name: missing}
      - {name: unchecked, identifier: loads, config: {freshness: null}}
models:
  - name: loads
    description: When rows came
    columns: [{name: id, description: The key, data_tests: [unique]}]
exposures:
  - {name: report, type: dashboard, owner: {name: finance}, depends_on: ["ref('loads')"]}
"""
FILES = {
    "models/schema.yml": SOURCES,
    "models/loads.sql": """{{ config(materialized='table', persist_docs={'relation': true, 'columns': true}) }}
        select id, current_timestamp - hours * interval '1 hour' as loaded
        from (values (1, 0), (2, 5), (3, 48)) as t(id, hours)""",
    "models/fails.sql": "select * from no_such_table",
    "models/skipped.sql": "select * from {{ ref('fails') }}",
}


@pytest.fixture(scope="module")
def server(module_serve, tmp_path_factory, output):
    server = module_serve(write_project(tmp_path_factory.mktemp("artifacts"), FILES, output), "--no-watch")
    server.task("run", select="loads")
    return server


def artifact(server, name):
    return json.loads((server.project_dir / "target" / name).read_text())


def test_freshness_grades_each_source(server):
    data = server.task("source-freshness")
    assert data["state"] == "failed"
    assert statuses(data) == {
        "fresh": "pass",
        "late": "warn",
        "stale": "error",
        "no_rows": "error",
        "not_a_time": "runtime error",
        "missing": "runtime error",
    }
    assert round(by_name(data)["late"]["age"] / 3600) == 5
    written = parse_sources_v3(artifact(server, "sources.json"))
    assert {result.unique_id: result.status.value for result in written.results} == {
        result["unique_id"]: result["status"] for result in data["results"]
    }
    assert server.task("snapshot-freshness", select="source:app.late")["state"] == "success"


def test_run_results_hold_every_status(server):
    server.task("build")
    written = parse_run_results_v6(artifact(server, "run_results.json"))
    assert sorted(result.status.value for result in written.results) == ["error", "no-op", "pass", "skipped", "success"]
    assert written.args["which"] == "build"


def test_the_catalog_describes_the_relations_that_exist(server):
    data = server.task("docs.generate")
    written = artifact(server, "catalog.json")
    assert parse_catalog_v1(written).errors is None
    assert (data["nodes"], data["sources"]) == (written["nodes"], written["sources"])
    assert list(data["nodes"]) == ["model.shop.loads"]
    assert len(data["sources"]) == 6
    loads = data["nodes"]["model.shop.loads"]
    assert (loads["metadata"]["type"], loads["metadata"]["comment"]) == ("BASE TABLE", "When rows came")
    key = loads["columns"]["id"]
    assert (key["type"].lower(), key["index"], key["comment"]) == ("integer", 1, "The key")
    assert server.task("docs.generate", compile=False, select="fails")["nodes"] == {}


def test_vars_with_keys_that_json_lacks_are_recorded(server):
    assert server.task("cli_args", cli="compile -s loads --vars '{countries: {NO: Norway}}'")["state"] == "success"
    assert artifact(server, "run_results.json")["args"]["vars"] == {"countries": {"False": "Norway"}}


def test_the_catalogs_errors_hold_no_credential(tmp_path, monkeypatch):
    project, catalog = Loaded(tmp_path, {"models/m.sql": "select 1"}).project, Catalog()
    project.secrets.add("s3cret")
    with project.adapter.session(Scope()) as session:
        monkeypatch.setattr(type(session), "catalog", Mock(side_effect=DatabaseError("No login with s3cret.")))
        catalog.read(project.manifest.nodes.values(), session)
    assert catalog.errors == ["The schema 'main' could not be read: No login with *****."]
