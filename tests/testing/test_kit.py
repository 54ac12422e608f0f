"""The macro test kit, as a user's own suite meets it."""

import subprocess
import sys
from unittest.mock import Mock

import pytest

from rpc_server.errors import CompilationError
from rpc_server.testing import MacroTestBase
from tests.support.server import write_files

MACROS = """
{% macro my_macro(relation) %}
  {% set existing = adapter.get_relation(relation.database, relation.schema, relation.identifier) %}
  {{ 'replace' if existing else 'create' }} {{ get_columns_in_query('select 1') | join(', ') }}
{% endmacro %}
{% macro settings() %}{{ return([config.get('size', 1), var('currency'), var('days', [])]) }}{% endmacro %}
{% macro clear(relation) %}{% do run_query('delete from ' ~ relation) %}{% do dbt.run_query('vacuum') %}{% endmacro %}
{% macro spaced() %}  select   'a  b'  -- it's two
   from {{ ref('orders') }}{% endmacro %}
{% macro greet() %}{{ adapter.dispatch('greet')() }}{% endmacro %}
{% macro default__greet() %}anywhere{% endmacro %}
{% macro spark__greet() %}spark{% endmacro %}
{% macro broken() %}
{{ exceptions.raise_compiler_error('no') }}{% endmacro %}
"""
PROJECT = {
    "dbt_project.yml": "name: shop\nprofile: kit_shop\nvars: {currency: EUR}\n",
    "macros/all.sql": MACROS,
    "models/orders.sql": "select 1",
}


@pytest.fixture(scope="module")
def macro_project_dir(tmp_path_factory):
    write_files(folder := tmp_path_factory.mktemp("project"), PROJECT)
    return folder


class TestInAPlainClass:
    def test_macro_with_config(self, config, template_bundle):
        config["tblproperties"] = {"key": "value"}
        config["file_format"] = "delta"
        config["liquid_clustering"] = ["col1", "col2"]

        result = self.run_macro(template_bundle.template, "create_table_as", template_bundle.relation, "select 1")
        assert result == (
            "create or replace table `some_database`.`some_schema`.`some_table` using delta "
            "cluster by (col1, col2) tblproperties ('key' = 'value') as select 1"
        )

    def test_macro_with_variables(self, config, var, template_bundle):
        config["zorder"] = "id"
        assert self.run_macro(template_bundle.template, "optimize", template_bundle.relation).startswith("optimize")
        var["DATABRICKS_SKIP_OPTIMIZE"] = True
        assert self.run_macro(template_bundle.template, "optimize", template_bundle.relation) == ""

    def test_macro_with_context_mocks(self, template_bundle):
        template_bundle.context["get_columns_in_query"] = Mock(return_value=["a", "b"])
        template_bundle.context["adapter"].get_relation = Mock(return_value=template_bundle.relation)

        assert self.run_macro(template_bundle.template, "my_macro", template_bundle.relation) == "replace a, b"
        template_bundle.context["get_columns_in_query"].assert_called_once_with("select 1")


class TestWithTheBaseClass(MacroTestBase):
    def test_no_mock_is_left_from_another_test(self, template_bundle):
        assert self.run_macro(template_bundle.template, "my_macro", template_bundle.relation) == "create"


def test_configs_and_vars_are_read_afresh_at_each_call(config, var, template_bundle, run_macro):
    assert run_macro(template_bundle.template, "settings") == [1, "EUR", []]
    config["size"], var["currency"], var["days"] = 2, "USD", [1]
    assert run_macro(template_bundle.template, "settings") == [2, "USD", [1]]
    config["size"], var["days"] = 3, [2]
    assert run_macro(template_bundle.template, "settings") == [3, "USD", [2]]


def test_statements_are_noted_and_can_be_mocked(template_bundle, run_macro):
    assert run_macro(template_bundle.template, "clear", "t") == "delete from t; vacuum"
    template_bundle.context["run_query"] = run_query = Mock()
    assert run_macro(template_bundle.template, "clear", "t") == ""
    assert run_query.call_count == 2
    assert template_bundle.template.statements == ["delete from t", "vacuum"]


def test_white_space_is_kept_in_quotes_and_after_a_comment(template_bundle, run_macro):
    assert run_macro(template_bundle.template, "spaced") == (
        "select 'a  b' -- it's two\nfrom `some_database`.`some_schema`.`orders`"
    )


def test_a_mocked_adapter_reaches_built_in_macros(config, template_bundle):
    config["materialized"] = "incremental"
    assert template_bundle.template.render("{{ is_incremental() }}") == "False"
    template_bundle.context["adapter"].get_relation = Mock(return_value=template_bundle.relation)
    assert template_bundle.template.render("{{ is_incremental() }}") == "True"


@pytest.mark.parametrize(
    ("macro_adapter", "greeting"), [("databricks", "spark"), ("duckdb", "anywhere"), ("postgres", "anywhere")]
)
def test_the_adapter_can_be_chosen(macro_adapter, greeting, template_bundle, run_macro):
    assert run_macro(template_bundle.template, "greet") == greeting
    assert template_bundle.context["target"]["type"] == macro_adapter


def test_errors_name_their_place(template_bundle, run_macro):
    with pytest.raises(CompilationError, match=r"no \(macros/all.sql, line 1\d"):
        run_macro(template_bundle.template, "broken")
    with pytest.raises(CompilationError, match="Did you mean 'my_macro'"):
        run_macro(template_bundle.template, "my_macor")


def test_an_installed_kit_finds_the_project_and_its_profile_with_no_set_up(tmp_path):
    output = "{type: databricks, catalog: lake, schema: sales, token: \"{{ env_var('KIT_UNSET_TOKEN') }}\"}"
    suite = """
import sys

def test_nothing_is_imported_until_it_is_used():
    assert not {"jinja2", "msgspec", "rpc_server.adapters"} & set(sys.modules)

def test_relation(template_bundle, run_macro):
    assert run_macro(template_bundle.template, "spaced").endswith("`lake`.`sales`.`orders`")
    assert "databricks.sql" not in sys.modules
"""
    profiles = f"kit_shop: {{target: dev, outputs: {{dev: {output}}}}}"
    write_files(tmp_path, {**PROJECT, "profiles.yml": profiles, "checks/test_macros.py": suite})
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-p", "no:xdist"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "2 passed" in done.stdout, done.stdout
    assert not (tmp_path / "target").exists()
