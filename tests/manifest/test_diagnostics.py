import difflib
import os
from unittest.mock import Mock

import pytest
import yaml

from rpc_server.errors import CompilationError
from rpc_server.manifest import parse
from tests.support.project import PROJECT, Loaded

GOOD = {"models/good.sql": "select 1 as id"}
COLUMNS = "models:\n  - name: good\n    columns:\n      - name: id\n"

CASES = {
    "syntax": ({"models/a.sql": "\n\nselect\n{% if %}"}, "models/a.sql", 4, "expression"),
    "unknown ref": ({"models/a.sql": "select *\nfrom {{ ref('goood') }}"}, "models/a.sql", 2, "Did you mean 'good'?"),
    "unknown source": ({"models/a.sql": "{{ source('x', 'y') }}"}, "models/a.sql", 1, "source named 'x.y'"),
    "unknown macro": ({"models/a.sql": "select\n{{ nope() }}"}, "models/a.sql", 2, "nope"),
    "missing var": ({"models/a.sql": "select\n\n{{ var('v') }}"}, "models/a.sql", 3, "Required var 'v'"),
    "hidden ref": ({"models/a.sql": "{% if execute %}{{ ref('good') }}{% endif %}"}, "models/a.sql", 1, "depends_on"),
    "disabled ref": (
        {"models/a.sql": "{{ ref('b') }}", "models/b.sql": "{{ config(enabled=false) }}"},
        *("models/a.sql", 1, "is disabled"),
    ),
    "self": ({"models/a.sql": "{{ ref('a') }}"}, "models/a.sql", 1, "Found a cycle"),
    "same name": ({"models/x/a.sql": "", "models/y/a.sql": ""}, "models/y/a.sql", 1, "models/x/a.sql"),
    "same alias": (
        {"models/a.sql": "{{config(alias='t')}}", "models/b.sql": "{{config(alias='t')}}"},
        "models/b.sql",
        1,
        '"t"',
    ),
    "config type": ({"models/a.sql": "{{ config(enabled='yes') }}"}, "models/a.sql", 1, "true or false"),
    "grants": ({"models/a.sql": "{{ config(grants={1: 'x'}) }}"}, "models/a.sql", 1, "privileges"),
    "freshness": ({"models/a.sql": "{{ config(freshness={'build_after': 1}) }}"}, "models/a.sql", 1, "build_after"),
    "project config": (
        {
            "dbt_project.yml": PROJECT + "models:\n  shop:\n    x:\n      +tags: a\n      +enabled: 'no'",
            "models/x/a.sql": "",
            "models/x/b.sql": "",
        },
        *("dbt_project.yml", 7, "true or false"),
    ),
    "project config with no plus": (
        {"dbt_project.yml": PROJECT + "tests:\n  severity: warn\n  tags: [1]", "tests/t.sql": "select 1"},
        *("dbt_project.yml", 5, "must be strings"),
    ),
    "project config of a source": (
        {
            "dbt_project.yml": PROJECT + "sources:\n  +enabled: x",
            "models/s.yml": "sources: [{name: s, tables: [{name: t}]}]",
        },
        *("models/s.yml", 1, "(dbt_project.yml, line 4)"),
    ),
    "package config": (
        {
            "dbt_packages/kit/dbt_project.yml": "name: kit\nmodels:\n  +post-hook: 1",
            "dbt_packages/kit/models/a.sql": "",
        },
        *("dbt_packages/kit/dbt_project.yml", 3, "A hook must be SQL"),
    ),
    "group": ({"models/a.sql": "{{ config(group='g') }}"}, "models/a.sql", 1, "no group named 'g'"),
    "not UTF-8": ({"models/a.sql": b"select\n'\xe9'"}, "models/a.sql", 2, "UTF-8"),
    "python": ({"models/a.py": "def model(dbt, session):\n  return dbt.ref(x)"}, "models/a.py", 2, "literal"),
    "snapshot": ({"snapshots/s.sql": "{% snapshot s %}select 1{% endsnapshot %}"}, "snapshots/s.sql", 1, "strategy"),
    "osi": ({"osi/d.json": "{}"}, "osi/d.json", 1, "OSI"),
    "on_error": ({"models/a.sql": "{{ config(on_error='go') }}"}, "models/a.sql", 1, "skip_children or continue"),
    "catalog": (
        {"catalogs.yml": "catalogs: [{name: c}]", "models/a.sql": "{{ config(catalog_name='c') }}"},
        *("models/a.sql", 1, "catalogs.yml is not supported"),
    ),
    "function": ({"functions/f.sql": "{{ function('g') }}()"}, "functions/f.sql", 1, "function named 'g'"),
    "unused macro": ({"macros/m.sql": "\n{% macro m() %}\n{{ 1 + }}{% endmacro %}"}, "macros/m.sql", 3, "unexpected"),
    "open macro": ({"macros/m.sql": "\n{% macro m() %}"}, "macros/m.sql", 2, "macro"),
    "macro twice": ({"macros/m.sql": "{% macro m() %}{% endmacro %}\n" * 2}, "macros/m.sql", 1, "also defined"),
    "yaml syntax": ({"models/p.yml": "models:\n  - name: x\n   bad: 1"}, "models/p.yml", 3, ""),
    "yaml shape": ({"models/p.yml": COLUMNS + "        tests: unique"}, "models/p.yml", 5, "columns.0.tests"),
    "no name": ({"models/p.yml": "models:\n  - name: x\n  - description: y"}, "models/p.yml", 3, "name"),
    "no doc": ({"models/p.yml": COLUMNS + "        description: '{{ doc(\"d\") }}'"}, "models/p.yml", 5, "docs block"),
    "unknown test": ({"models/p.yml": "\n" + COLUMNS + "        tests: [nope]"}, "models/p.yml", 3, "test_nope"),
    "exposure": ({"models/p.yml": "\nexposures: [{name: e, type: ml}]"}, "models/p.yml", 2, "owner"),
    "exposure's ref": (
        {"models/p.yml": "exposures:\n\n  - {name: e, type: ml, owner: {name: t}, depends_on: [\"ref('x')\"]}"},
        *("models/p.yml", 3, "not found"),
    ),
}


@pytest.mark.parametrize(("files", "file", "line", "words"), CASES.values(), ids=CASES)
def test_a_broken_file_is_named_with_its_line_and_the_rest_works(tmp_path, files, file, line, words):
    loaded = Loaded(tmp_path, GOOD | files)
    [problem] = loaded.diagnostics()
    assert (problem.file, problem.line) == (file, line)
    assert words in problem.message
    assert loaded.sql("{{ ref('good') }}") == '"memory"."main"."good"'


def test_a_ref_to_a_broken_model_names_the_cause_once(tmp_path):
    loaded = Loaded(tmp_path, {"models/a.sql": "\n{% if %}", "models/b.sql": "{{ ref('a') }}"})
    assert [problem.file for problem in loaded.diagnostics()] == ["models/a.sql"]
    with pytest.raises(CompilationError, match="'a' is broken") as raised:
        loaded.sql("{{ ref('a') }}")
    assert (raised.value.file, raised.value.line) == ("models/a.sql", 2)


def test_a_model_whose_config_is_in_a_broken_file_is_not_given_a_wrong_name(tmp_path):
    loaded = Loaded(tmp_path, {**GOOD, "models/p.yml": "models:\n  - name: good\n    config: {alias: better}\n  - ["})
    with pytest.raises(CompilationError, match=r"models/p\.yml"):
        loaded.sql("{{ ref('good') }}")


KEYED = "models:\n  - name: m\n    config: {unique_key: id}\n"


@pytest.mark.parametrize("folder", ["models", "dbt_packages/kit/models"])
@pytest.mark.parametrize(
    "text",
    [
        KEYED + "  - [",
        KEYED + "    columns: 1",
        KEYED + "    description: '{{ doc(\"absent\") }}'",
        KEYED.encode() + b"# caf\xe9",
        KEYED.encode("utf-16"),
        "models:\n  m:\n    config: {unique_key: id}",
        "- name: m\n  config: {unique_key: id}",
        "{models: [{config: {unique_key: id}, 'name': 'm'}",
    ],
)
def test_a_node_whose_properties_cannot_be_read_fails_until_they_are_mended(tmp_path, folder, text):
    package = {"dbt_packages/kit/dbt_project.yml": "name: kit", "dbt_packages/kit/models/m.sql": "select 1"}
    loaded = Loaded(tmp_path, {**GOOD, **package, f"{folder}/p.yml": text})
    compiled = {key for key, node in loaded.written()["nodes"].items() if node.get("compiled")}
    assert compiled == {"model.shop.good"}
    assert loaded.manifest.nodes["model.kit.m"].unread_properties.file == "models/p.yml"
    assert loaded.sql("{{ ref('m') }}") == '"memory"."main"."m"'
    loaded.edit({f"{folder}/p.yml": KEYED})
    assert loaded.written()["nodes"]["model.kit.m"]["compiled"]


def test_an_endless_model_costs_a_diagnostic(tmp_path, monkeypatch):
    monkeypatch.setattr(parse, "MAX_SECONDS_A_FILE", 0.2)
    loop = "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}"
    [problem] = Loaded(tmp_path, {"models/a.sql": loop}).diagnostics()
    assert (problem.file, problem.unique_id) == ("models/a.sql", "model.shop.a")
    assert "limit" in problem.message


def test_many_problems_cost_no_more_each_than_a_few(tmp_path, monkeypatch):
    monkeypatch.setattr(yaml, "compose", compose := Mock(wraps=yaml.compose))
    monkeypatch.setattr(difflib, "get_close_matches", search := Mock(wraps=difflib.get_close_matches))
    models = {f"models/m{n}.sql": "{{ ref('gone') }}" for n in range(50)}
    assert len(Loaded(tmp_path / "refs", models).manifest.diagnostics) == 50
    assert search.call_count < 50
    entries = "".join(f"  - {{name: m{n}, columns: 1}}\n" for n in range(50))
    problems = Loaded(tmp_path / "entries", {"models/p.yml": "models:\n" + entries}).manifest.diagnostics
    assert [problem.line for problem in problems] == list(range(2, 52))
    assert compose.call_count == 1


def test_a_python_model_may_chain_hundreds_of_calls(tmp_path):
    code = "def model(dbt, session):\n  return dbt.ref('good')" + ".filter('x')" * 300
    manifest = Loaded(tmp_path, {**GOOD, "models/a.py": code}).manifest
    assert (manifest.parents["model.shop.a"], manifest.diagnostics) == (("model.shop.good",), [])


def test_a_folder_that_may_not_be_listed_is_passed_over(tmp_path, monkeypatch):
    def scandir(folder, real=os.scandir):
        if str(folder).endswith("locked"):
            raise PermissionError(folder)
        return real(folder)

    monkeypatch.setattr(os, "scandir", scandir)
    assert list(Loaded(tmp_path, {**GOOD, "models/locked/a.sql": ""}).manifest.nodes) == ["model.shop.good"]


def test_unknown_keys_are_no_errors(tmp_path):
    properties = "owner: me\n" + COLUMNS + "        colour: red\n        meta: {on: 1}\n    descripton: x\n"
    loaded = Loaded(tmp_path, {**GOOD, "models/p.yml": properties})
    assert loaded.diagnostics() == []
    assert loaded.written()["nodes"]["model.shop.good"]["columns"]["id"]["meta"] == {"True": 1}


def test_files_saved_on_windows_give_the_same_sql_and_tests(tmp_path):
    files = {
        "models/good.sql": "select\n  {{ m() }} as id\n",
        "macros/m.sql": "{% macro m() %}\n1\n{% endmacro %}\n",
        "models/d.md": "{% docs d %}\nOne.\nTwo.\n{% enddocs %}\n",
        "models/p.yml": COLUMNS + "        description: '{{ doc(\"d\") }}'\n        tests: [unique]\n",
    }
    windows = {name: "\ufeff" + text.replace("\n", "\r\n") for name, text in files.items()}
    sql = [
        {key: node["compiled_code"] for key, node in Loaded(tmp_path / system, texts).written()["nodes"].items()}
        for system, texts in {"windows": windows, "unix": files}.items()
    ]
    assert sql[0] == sql[1]


def test_a_tests_name_cannot_lead_out_of_the_target_folder(tmp_path):
    tests = "        tests: [{unique: {name: ../../../../../out}}]"
    Loaded(tmp_path, {**GOOD, "models/p.yml": COLUMNS + tests}).diagnostics()
    assert list(tmp_path.rglob("out.sql")) == [tmp_path / "target/compiled/shop/models/p.yml/out.sql"]
