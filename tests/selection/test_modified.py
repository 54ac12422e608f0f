"""What `state:modified` finds beyond dbt, and in the manifests of an older dbt."""

import json

import pytest

from rpc_server.errors import InvalidParams
from rpc_server.manifest.selection import Selection, State, select
from tests.support.project import PROJECT, Loaded

MACROS = {
    "macros/helper.sql": "{% macro helper() %}1{% endmacro %}",
    "macros/override.sql": "{% macro default__type_int() %}int{% endmacro %}",
    "macros/rest.sql": "{% macro apply(f) %}{{ f() }}{% endmacro %}"
    "{% macro passes() %}{{ apply(helper) }}{% endmacro %}"
    "{% macro shadows(helper) %}{{ helper }}{% endmacro %}",
}
USES = {
    "passed": "{{ apply(helper) }}",
    "passed_by_a_macro": "{{ passes() }}",
    "qualified": "{{ apply(f=shop.helper) }}",
    "looked_up": "{{ apply(context['helper']) }}",
    "only_when_run": "{{ helper() if execute }}",
    "in_a_hook": "{{ config(post_hook='{{ apply(helper) }}') }}1",
}
OTHERS = {"shadowed": "{{ shadows(1) }}", "in_text": "select 'helper' as helper", "built_in": "{{ dbt.type_int() }}"}


def modified(loaded, manifest):
    (loaded.folder / "manifest.json").write_text(json.dumps(manifest))
    selection = Selection(["state:modified"], state=State(loaded.folder))
    return {unique_id.rpartition(".")[2] for unique_id in select(loaded.project, selection)}


def test_a_changed_macro_selects_all_that_name_it(tmp_path):
    loaded = Loaded(tmp_path, MACROS | {f"models/{name}.sql": sql for name, sql in (USES | OTHERS).items()})
    before = loaded.written()
    assert modified(loaded, before) == set()
    loaded.edit({"macros/helper.sql": "{% macro helper() %}2{% endmacro %}"})
    assert modified(loaded, before) == USES.keys()
    loaded.edit({**MACROS, "macros/override.sql": ""})
    assert modified(loaded, before) == {"built_in"}


@pytest.mark.parametrize("written", ["table", "Keyword(key='materialized', value=Call(...))"])
def test_a_config_from_dbt_1_11_compares_in_either_of_its_forms(tmp_path, written):
    loaded = Loaded(tmp_path, {"models/m.sql": "{{ config(materialized=var('kind', 'table')) }}1"})
    before = {**loaded.written(), "metadata": {"dbt_version": "1.11.2"}}
    config = before["nodes"]["model.shop.m"]["unrendered_config"]
    assert config == {"materialized": "var('kind', 'table')"}
    config["materialized"] = written
    assert modified(loaded, before) == set()
    loaded.edit({"dbt_project.yml": PROJECT + "models: {+full_refresh: false}"})
    assert modified(loaded, before) == {"m"}


def test_selectors_that_name_each_other_are_refused(tmp_path):
    selectors = "selectors: [{name: a, definition: 'selector:b'}, {name: b, definition: {selector: a}}]"
    with pytest.raises(InvalidParams, match="circular"):
        select(Loaded(tmp_path, {"selectors.yml": selectors}).project, Selection(selector="a"))
