"""dbt's parse warnings, and what `warn_error` makes of them."""

import pytest

from rpc_server import Workspace
from rpc_server.errors import CompilationError
from tests.support.project import PROJECT, Loaded

GOOD = {"models/good.sql": "select 1 as id"}
MACRO = {"macros/m.sql": "{% macro m(a) %}{% endmacro %}"}
KIT = {"dbt_packages/kit/dbt_project.yml": "name: kit"}
MICROBATCH = "materialized='incremental', incremental_strategy='microbatch', event_time='e', batch_size='day'"
STRAY = {"models/p.yml": "models:\n  - name: good\n  - name: goood"}

CASES = [
    ("NoNodeForYamlKey", STRAY, "models/p.yml", 3),
    ("WrongResourceSchemaFile", {"models/p.yml": "seeds:\n  - name: good"}, "models/p.yml", 2),
    ("NodeNotFoundOrDisabled", {"tests/t.sql": "select *\nfrom {{ ref('gone') }}"}, "tests/t.sql", 2),
    (
        "UnusedResourceConfigPath",
        {"dbt_project.yml": PROJECT + "models:\n  shop:\n    +tags: a\n    gone:\n      +tags: b"},
        *("dbt_project.yml", 6),
    ),
    ("MacroNotFoundForPatch", {"macros/p.yml": "macros:\n  - name: gone"}, "macros/p.yml", 2),
    (
        "InvalidMacroAnnotation",
        {**MACRO, "macros/p.yml": "macros: [{name: m, arguments: [{name: b}]}]"},
        "macros/p.yml",
        1,
    ),
    (
        "InvalidMacroAnnotation",
        {**MACRO, "macros/p.yml": "macros: [{name: m, arguments: [{name: a, type: 'list[text]'}]}]"},
        *("macros/p.yml", 1),
    ),
    ("UnusedTables", {**KIT, "models/p.yml": "sources:\n  - {name: s, overrides: kit}"}, "models/p.yml", 2),
    ("DeprecatedModel", {"models/p.yml": "models: [{name: good, deprecation_date: 2020-01-01}]"}, "models/good.sql", 1),
    (
        "PackageNodeDependsOnRootProjectNode",
        {**KIT, "dbt_packages/kit/models/k.sql": "\n{{ ref('good') }}"},
        *("models/k.sql", 2),
    ),
    (
        "MicrobatchModelNoEventTimeInputs",
        {"models/b.sql": f"{{{{ config({MICROBATCH}, begin='2020-01-02') }}}}"},
        *("models/b.sql", 1),
    ),
    ("JinjaLogWarning", {"models/w.sql": "{{ exceptions.warn('Careful.') }}"}, "models/w.sql", 1),
]


@pytest.mark.parametrize(("event", "files", "file", "line"), CASES)
def test_a_warning_has_dbts_name_and_a_place_and_outlives_a_restart(tmp_path, event, files, file, line):
    loaded = Loaded(tmp_path, GOOD | files)
    [warning] = loaded.project.warnings()
    assert (warning.event, warning.severity, warning.file, warning.line) == (event, "warning", file, line)
    assert loaded.manifest.diagnostics == []
    loaded.loader.save_state()
    assert Loaded(tmp_path).project.warnings() == [warning]


def test_a_sound_project_has_none(tmp_path):
    files = {
        "dbt_project.yml": PROJECT
        + "models: {shop: {off_by_config: {+enabled: false}}}\ndata_tests: {+severity: warn}",
        "models/off_by_config.sql": "",
        "models/p.yml": "models: [{name: off_by_config, columns: [{name: a, data_tests: [unique]}]}]",
        "macros/p.yml": "macros: [{name: m, arguments: [{name: a, type: 'optional[dict[str, list[int]]]'}]}]",
    }
    assert Loaded(tmp_path, GOOD | MACRO | files).project.warnings() == []


@pytest.mark.parametrize(
    ("flags", "environ", "severities"),
    [
        ("{warn_error: true}", {}, ["error"]),
        ("{warn_error: true}", {"DBT_WARN_ERROR": "false"}, ["warning"]),
        ("{}", {"DBT_WARN_ERROR_OPTIONS": '{"error": ["NoNodeForYamlKey"]}'}, ["error"]),
        ("{}", {"DBT_ENGINE_WARN_ERROR_OPTIONS": "{include: all, exclude: [NoNodeForYamlKey]}"}, ["warning"]),
        ("{warn_error_options: {error: all, silence: [NoNodeForYamlKey]}}", {}, []),
    ],
)
def test_flags_and_variables_set_the_severity(tmp_path, flags, environ, severities):
    loaded = Loaded(tmp_path, {**GOOD, **STRAY, "dbt_project.yml": f"{PROJECT}flags: {flags}"}, environ)
    assert [warning.severity for warning in loaded.project.warnings()] == severities


def test_status_lists_a_warning_and_warn_error_stops_a_task(tmp_path):
    Loaded(tmp_path, GOOD | STRAY)
    with Workspace.open(tmp_path, profiles_dir=tmp_path) as workspace:
        assert workspace.call("compile")
        [warning] = workspace.status()["diagnostics"]
        assert (warning["severity"], warning["event"]) == ("warning", "NoNodeForYamlKey")
        with pytest.raises(CompilationError, match="Did you mean 'good'"):
            workspace.call("compile", warn_error=True)
