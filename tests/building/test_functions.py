"""User-defined functions: parsing, selection, building, calling and deferring."""

import json
import shutil

import pytest

from rpc_server import Workspace
from tests.support.runs import only, statuses
from tests.support.server import write_files, write_project

PROPERTIES = """
functions:
  - name: times
    arguments: [{name: x, data_type: integer}, {name: n, data_type: integer, default_value: 2}]
    returns: {data_type: bigint}
    overloads: [{defined_in: times_text, returns: {data_type: text}}]
  - {name: in_python, returns: {data_type: integer}}
unit_tests:
  - {name: doubles, model: doubled, given: [{input: ref('base'), rows: [{id: 4}]}], expect: {rows: [{n: 8}]}}
"""
FILES = {
    "macros/schema.sql": "{% macro generate_schema_name(name, node) %}{{ var('env', 'dev') }}{% endmacro %}",
    "functions/properties.yml": PROPERTIES,
    "functions/times.sql": "{{ config(volatility='stable') }}\nselect x * {{ var('factor', 'n') }};\n",
    "functions/times_text.sql": "select '$body0$' || max(id) from {{ ref('base') }}",
    "functions/in_python.py": "def main():\n    return 1\n",
    "models/base.sql": "{{ config(materialized='table') }} select 3 as id",
    "models/doubled.sql": "select {{ function('times') }}(id) as n from {{ ref('base') }}",
}


@pytest.fixture(scope="module")
def root(tmp_path_factory, output):
    return write_project(tmp_path_factory.mktemp("functions"), FILES, output)


@pytest.fixture(scope="module")
def workspace(root):
    with Workspace.open(root, watch=False) as workspace:
        yield workspace


def rows(workspace, sql):
    return workspace.run_sql(sql)["table"]["rows"]


def test_a_function_is_built_between_what_it_reads_and_what_calls_it(workspace):
    for _ in range(2):
        data = workspace.build(select="+doubled")
        assert list(statuses(data).items()) == [
            *[("base", "success"), ("times", "success"), ("doubles", "pass"), ("doubled", "success")]
        ]
    assert rows(workspace, "select * from {{ ref('doubled') }}") == [[6]]
    calls = "select {{ function('shop', 'times') }}(2, 5), {{ function('times') }}()"
    assert rows(workspace, calls) == [[10, "$body0$3"]]


def test_what_cannot_be_built_says_why(workspace):
    assert "function in python is not supported" in only(workspace.build(select="in_python"))["message"]


def test_functions_are_in_the_manifest_and_are_selected(workspace, root):
    manifest = workspace.call("get-manifest")["manifest"]
    assert sorted(manifest["functions"]) == ["function.shop.in_python", "function.shop.times"]
    times = manifest["functions"]["function.shop.times"]
    assert (times["depends_on"]["nodes"], times["arguments"][1]["default_value"]) == (["model.shop.base"], 2)
    assert manifest["nodes"]["model.shop.doubled"]["functions"] == [["times"]]
    write_files(root, {"before/manifest.json": json.dumps(manifest)})

    def listed(select):
        return [each["name"] for each in workspace.list(select=select, state="before")["output"]]

    assert listed("resource_type:function") == ["in_python", "times"]
    assert listed("state:modified") == []
    write_files(root, {"functions/times_text.sql": FILES["functions/times_text.sql"] + " -- changed"})
    workspace.reload()
    assert listed("state:modified") == ["times"]


def test_a_function_that_is_not_built_here_is_deferred(workspace, root):
    workspace.build(select="+times")
    workspace.call("get-manifest")
    shutil.copytree(root / "target", root / "dev")
    elsewhere = {"vars": {"env": "branch", "factor": 10}, "defer": True, "state": "dev"}
    workspace.run(select="doubled", **elsewhere)
    assert rows(workspace, "select * from branch.doubled") == [[6]]
    workspace.build(select="times", indirect_selection="empty", **elsewhere)
    workspace.run(select="doubled", **elsewhere)
    assert rows(workspace, "select * from branch.doubled") == [[30]]
