"""Rules that are easy to miss. Each expected value is what dbt-core gives for the same files."""

import os

import pytest

from rpc_server.errors import CompilationError
from tests.support.project import PROJECT, Loaded

PACKAGE = {
    "dbt_packages/pkg/dbt_project.yml": "name: pkg\nmodels: {pkg: {+materialized: table, +schema: pkg}}",
    "dbt_packages/pkg/models/same.sql": "select 1",
}


def test_a_package_describes_a_namesake_only_when_its_own_model_is_off(tmp_path):
    properties = {"dbt_packages/pkg/models/s.yml": "models: [{name: same, config: {alias: described}}]"}
    shop = Loaded(tmp_path, {**PACKAGE, **properties, "models/same.sql": "select 2"})

    def aliases(loaded):
        return {node.package_name: node.alias for node in loaded.manifest.nodes.values()}

    assert aliases(shop) == {"shop": "same", "pkg": "described"}
    shop.edit({"dbt_packages/pkg/models/same.sql": "{{ config(enabled=false) }}"})
    assert aliases(shop) == {"shop": "described"}
    shop.edit(PACKAGE)
    assert aliases(shop) == {"shop": "same", "pkg": "described"}
    assert shop.loader.load() is shop.project
    shop.loader.save_state()
    assert aliases(Loaded(tmp_path)) == aliases(shop)


@pytest.mark.parametrize(("properties", "materialized"), [("description: d", "table"), ("config: {alias: a}", "view")])
def test_config_from_another_package_hides_the_own_project_file(tmp_path, properties, materialized):
    shop = Loaded(tmp_path, {**PACKAGE, "models/s.yml": f"models: [{{name: same, {properties}}}]"})
    assert shop.manifest.nodes["model.pkg.same"].materialized == materialized


@pytest.mark.parametrize(
    ("own", "limit"), [(None, 7), ("root", None), ("{{ pkg.test_both(model) }}", 7)], ids=["alone", "hidden", "wrapped"]
)
def test_a_package_test_configures_itself_unless_a_root_test_has_its_name(tmp_path, own, limit):
    files = {
        "dbt_packages/pkg/macros/t.sql": "{% test both(model) %}{{ config(limit=7) }}package{% endtest %}",
        "macros/t.sql": f"{{% test both(model) %}}{own}{{% endtest %}}" if own else "",
        "models/m.sql": "select 1",
        "models/s.yml": "models: [{name: m, tests: [pkg.both]}]",
    }
    [test] = (n for n in Loaded(tmp_path, {**PACKAGE, **files}).written()["nodes"].values() if "test_metadata" in n)
    assert (test["config"]["limit"], test["compiled_code"]) == (limit, "package")


def test_none_keeps_the_project_config_but_not_its_schema(tmp_path):
    files = {
        "dbt_project.yml": PROJECT + "models: {+unique_key: k, +schema: s, +custom: c}",
        "models/m.sql": "{{ config(unique_key=none, schema=none, custom=none, on_schema_change=none) }}",
    }
    node = Loaded(tmp_path, files).manifest.nodes["model.shop.m"]
    assert [node.config[key] for key in ("unique_key", "schema", "custom", "on_schema_change")] == [
        "k",
        "s",
        None,
        "ignore",
    ]
    assert node.schema == "main"


def test_added_grants_add_up_over_config_calls(tmp_path):
    calls = "{{ config(grants={'+select': 'a'}) }}{{ config(grants={'+select': ['b']}) }}"
    node = Loaded(tmp_path, {"models/m.sql": calls}).manifest.nodes["model.shop.m"]
    assert node.config["grants"] == {"select": ["a", "b"]}


def test_a_group_outlives_its_disabled_folder(tmp_path):
    files = {
        "dbt_project.yml": PROJECT + "models: {shop: {old: {+enabled: false}}}",
        "models/old/g.yml": "groups: [{name: g, owner: {name: o}}]",
        "models/m.sql": "{{ config(group='g') }}",
    }
    shop = Loaded(tmp_path, files)
    assert (list(shop.manifest.groups), shop.diagnostics()) == (["group.shop.g"], [])


def test_an_external_source_is_named_by_its_location(tmp_path):
    sources = "sources: [{name: s, meta: {external_location: 'data/{name}.csv'}, tables: [{name: t}]}]"
    shop = Loaded(tmp_path, {"models/s.yml": sources})
    assert shop.manifest.sources["source.shop.s.t"].relation_name == shop.sql("{{ source('s', 't') }}")
    assert shop.sql("{{ source('s', 't') }}") == "'data/t.csv'"


@pytest.mark.parametrize("strict", [False, True])
def test_flags_decide_which_names_are_refused(tmp_path, strict):
    flags = (
        f"flags: {{require_unique_project_resource_names: {strict}, require_resource_names_without_spaces: {strict}}}"
    )
    files = {"models/a b.sql": "", "models/twin.sql": "{{ config(alias='other') }}", "seeds/twin.csv": "a\n"}
    broken = Loaded(tmp_path, {"dbt_project.yml": PROJECT + flags, **files}).manifest.broken
    assert set(broken) == ({"model.shop.a b", "model.shop.twin", "seed.shop.twin"} if strict else set())


def test_graph_lists_nodes_as_dbt_parses_them(tmp_path):
    files = {f"models/{name}.sql": "" for name in ("a/deep", "b", "c", "d", "e")}
    files |= {"seeds/seed.csv": "a\n", "models/s.yml": "models: [{name: b, columns: [{name: x, tests: [unique]}]}]"}
    shop = Loaded(tmp_path, {**files, **PACKAGE})
    listed = [name.removesuffix(".sql") for name in os.listdir(tmp_path / "models") if name.endswith(".sql")]
    names = shop.sql("{{ graph.nodes.values() | map(attribute='name') | join(' ') if execute }}")
    assert names.split() == [*listed, "deep", "seed", "same", "unique_b_x"]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    files = {
        "dbt_project.yml": PROJECT + "flags: {printer_width: 120}",
        "macros/m.sql": "{% macro generate_schema_name(c, node) %}{{ node.resource_type.value }}{% endmacro %}",
        "models/m.sql": "select 1",
    }
    return Loaded(tmp_path_factory.mktemp("shop"), files)


MICROBATCH = "materialized='incremental', incremental_strategy='microbatch', event_time='e', batch_size='day'"


@pytest.mark.parametrize(
    ("text", "sql"),
    [
        ("{{ flags.PRINTER_WIDTH }} {{ flags.WARN_ERROR }} {{ flags.SELECT is defined }}", "120 None False"),
        ("{{ ref('m').schema }} {{ config.model.name }} {{ model.refs }}", "model request [{'name': 'm'}]"),
        ("{{ config(pre_hook='x') }}{{ pre_hooks }}", "[{'sql': 'x', 'transaction': True}]"),
        (f"{{{{ config({MICROBATCH}, begin='2020-01-02') }}}}{{{{ config.get('begin') }}}}", "2020-01-02 00:00:00"),
        ("{{ sql_convert_columns_in_relation([['a', 'text']])[0].dtype }}", "text"),
        ("{{ validate_sql('select 1').table | length }}", "0"),
        ("{{ register_upstream_external_models() }}", ""),
        ("{{ drop_view(ref('m')) }}", 'drop view if exists "memory"."model"."m" cascade'),
        ("{{ get_rename_table_sql(ref('m'), 'n') }}", 'alter table "memory"."model"."m" rename to n'),
        ("{{ snapshot_string_as_time('2020-01-01') }}", "'2020-01-01'::timestamp"),
        ("{{ diff_columns([api.Column('a', 'int'), api.Column('b', 'int')], [api.Column('a', 'int')])[0].name }}", "b"),
    ],
)
def test_names_of_the_context(shop, text, sql):
    assert shop.sql(text) == sql


@pytest.mark.parametrize("name", ["get_fixture_sql", "dbt.get_catalog", "debug"])
def test_what_we_lack_is_refused_by_name(shop, name):
    with pytest.raises(CompilationError, match=rf"{name.removeprefix('dbt.')}\(\) is not supported: "):
        shop.sql(f"{{{{ {name}() }}}}")


def test_code_is_parsed_before_its_properties_are_read(tmp_path):
    files = {
        "models/w_v1.sql": "{{ config(meta={'seen': [model.name, model.columns | length]}) }}",
        "models/s.yml": "models: [{name: w, columns: [{name: c}], config: {tags: a},"
        " versions: [{v: 1, access: public, config: {tags: [b]}}]}]",
    }
    config = Loaded(tmp_path, files).manifest.nodes["model.shop.w.v1"].config
    assert (config["meta"], config["tags"], config["access"]) == ({"seen": ["w_v1", 0]}, ["b", "a"], "protected")
