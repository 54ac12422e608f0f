import json
import subprocess

import jsonschema
import pytest
from dbt_artifacts_parser.parser import parse_manifest_v12

from rpc_server.artifacts.target import TargetWriter
from rpc_server.cancellation import Scope
from rpc_server.compiler import Compiler
from rpc_server.context.invocation import Invocation
from rpc_server.manifest.manifest import Manifest
from tests.support.behaviours import copy_behaviours
from tests.support.dbt import DBT
from tests.support.project import Loaded

PRINT_SCHEMA = """
import json
from dbt.artifacts.schemas.manifest import WritableManifest
print(json.dumps(WritableManifest.json_schema()))
"""


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    return Loaded(copy_behaviours(tmp_path_factory.mktemp("manifest")))


@pytest.fixture(scope="module")
def manifest(loaded):
    loaded.diagnostics()
    return json.loads((loaded.folder / "target" / "manifest.json").read_bytes())


def test_it_is_valid_by_dbts_own_schema(manifest):
    schema = subprocess.run([DBT.with_name("python"), "-c", PRINT_SCHEMA], capture_output=True, check=True).stdout
    errors = jsonschema.Draft202012Validator(json.loads(schema)).iter_errors(manifest)
    assert [(error.json_path, jsonschema.exceptions.best_match([error]).message[:200]) for error in errors] == []


def test_it_loads_in_dbt_artifacts_parser_with_every_section_filled(manifest):
    parsed = parse_manifest_v12(manifest)
    for section in ("nodes", "sources", "macros", "docs", "exposures", "metrics", "groups", "disabled", "unit_tests"):
        assert getattr(parsed, section).keys() == manifest[section].keys() != set()


def test_the_two_maps_mirror_each_other(manifest):
    up = {(parent, child) for child, parents in manifest["parent_map"].items() for parent in parents}
    assert up == {(parent, child) for parent, children in manifest["child_map"].items() for child in children} != set()


def test_compiled_sql_is_where_the_manifest_says(loaded, manifest):
    written = [node for node in manifest["nodes"].values() if node.get("compiled_path") and node["compiled_code"]]
    assert {node["resource_type"] for node in written} >= {"model", "test", "analysis"}
    for node in written:
        assert (loaded.folder / node["compiled_path"]).read_bytes().decode() == node["compiled_code"]


def test_the_last_value_of_a_file_and_the_order_of_tags_are_as_in_dbt(tmp_path):
    properties = "models:\n  - name: a\n    config: {tags: described}\n    description: |\n      Text.\n"
    files = {"models/a.sql": "{{ config(tags='called') }}", "models/p.yml": properties}
    node = Loaded(tmp_path, files).written()["nodes"]["model.shop.a"]
    assert (node["description"], node["tags"]) == ("Text.", ["called", "described"])
    assert node["config"]["tags"] == ["described", "called"]


def test_a_new_process_copies_only_the_nodes_that_still_stand(tmp_path, monkeypatch):
    described, describe = [], Manifest.describe
    monkeypatch.setattr(Manifest, "describe", lambda self, node: described.append(node.name) or describe(self, node))

    def write(files=None, compiled=(), **options):
        """Write the manifest as a new process does. Return the nodes that were encoded."""
        loaded, invocation = Loaded(tmp_path, files, **options), Invocation(Scope())
        project = loaded.loader.load()
        sql = [Compiler(project, invocation).compile(project.manifest.find_model(name), None) for name in compiled]
        whole = json.loads(TargetWriter().manifest_json(project, sql))
        described.clear()
        TargetWriter().write(project, sql, invocation)
        loaded.loader.save_state()
        written = json.loads((tmp_path / "target" / "manifest.json").read_bytes())
        assert {**written, "metadata": None} == {**whole, "metadata": None}
        return sorted(described)

    assert write({"models/a.sql": "select 1", "models/b.sql": "{{ config(alias=var('to', 'b')) }}"}) == ["a", "b"]
    assert write() == []
    assert write(compiled=["a"]) == ["a"]
    assert write() == ["a"]
    assert write({"models/a.sql": "select 2"}) == ["a", "b"]
    assert write(vars={"to": "c"}) == ["a", "b"]
    (tmp_path / "target" / "manifest.json").write_text("{}")
    assert write(vars={"to": "c"}) == ["a", "b"]
