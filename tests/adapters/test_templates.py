"""The `adapter` and query results of templates, where comparing compiled SQL with dbt's does not reach."""

import pytest

from rpc_server.cancellation import Scope
from rpc_server.compiler import Compiler
from rpc_server.context.invocation import Invocation
from rpc_server.errors import CompilationError
from tests.support.warehouse import Warehouse

NUMBERS = "{% set table = run_query(\"select 'a' as k, 1234.5 as v union all select 'bb', 2 order by 1\") %}"


@pytest.fixture(params=["duckdb", "postgres"])
def warehouse(request, tmp_path):
    output = {"type": "duckdb", "path": "shop.duckdb"}
    if request.param == "postgres":
        output = request.getfixturevalue("postgres_output")
    with Warehouse(tmp_path, output) as warehouse:
        yield warehouse


on_one_engine = pytest.mark.parametrize("warehouse", ["duckdb"], indirect=True)


def render(warehouse, text):
    project, scope = warehouse.load(), Scope()
    compiler = Compiler(project, Invocation(scope, log=lambda _, message, *event: warehouse.logs.append(message)))
    with project.adapter.session(scope, writes=True) as session:
        return " ".join(compiler.context(None, session).render(text).split())


def test_changing_the_catalog(warehouse):
    text = """
        {% set a = api.Relation.create(target.database, 'made', 'a', 'table') %}
        {% set b = a.replace_path(identifier='b') %}
        {% do adapter.create_schema(a) %}
        {% do run_query('create table ' ~ a ~ ' as select 1 as x') %}
        {% do adapter.rename_relation(a, b) %}{% do adapter.truncate_relation(b) %}
        {% do alter_relation_add_remove_columns(b, [api.Column('y', 'int')], [api.Column('x', 'int')]) %}
        {% do alter_column_type(b, 'y', 'bigint') %}{% do adapter.commit() %}
        {{ load_relation(a) }} {{ adapter.get_columns_in_relation(b)[0].dtype | lower }}
        {{ adapter.get_missing_columns(b, a)[0].name }} {{ list_relations_without_caching(b)[0].name }}
        {{ check_schema_exists(b.information_schema(), 'made')[0][0] }}
        {{ 'made' in list_schemas(b.database).columns[0] }}
        {% do adapter.drop_relation(b) %}{{ adapter.list_relations(b.database, 'made') }}
        {% do adapter.drop_schema(b) %}"""
    assert render(warehouse, text) == "None bigint y b 1 True []"
    assert render(warehouse, "{{ adapter.check_schema_exists(target.database, 'made') }}") == "False"


@on_one_engine
def test_a_projects_override_does_the_adapters_work(warehouse):
    warehouse.write({"macros/m.sql": "{% macro create_schema(relation) %}{{ print(relation.schema) }}{% endmacro %}"})
    text = "{% do adapter.create_schema(api.Relation.create(schema='s')) %}{{ adapter.check_schema_exists(none, 's') }}"
    assert (render(warehouse, text), warehouse.logs) == ("False", ["s"])


@on_one_engine
def test_parsing_never_reaches_the_warehouse(warehouse):
    model = (
        "{% do adapter.create_schema(this) %}{% do run_query('nonsense') %}{{ adapter.get_columns_in_relation(this) }}"
    )
    warehouse.write({"models/m.sql": model + "{% call statement() %}{{ ref('absent') }}{% endcall %}"})
    assert len(warehouse.load().manifest.nodes) == 1


def test_no_path_leads_to_credentials(warehouse):
    paths = ("adapter._adapter", "adapter['_host']", "adapter.config.credentials", "api.Relation._class")
    for path in (*paths, "adapter.get_relation.__wrapped__", "run_query('select 1')._output", "adapter.connections"):
        with pytest.raises(CompilationError):
            render(warehouse, "{{ " + path + ".anything }}")


@on_one_engine
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{{ adapter.get_partitions_metadata('t') }}", "get_partitions_metadata"),
        ("{{ adapter.made_up() }}", "made_up"),
        ("{{ adapter.add_query('select ?', bindings=[1, 2]) }}", "bindings"),
        ("{{ adapter.get_columns_in_relation('orders') }}", "Expected a relation"),
        ("{{ adapter.drop_relation(api.Relation.create(identifier='t')) }}", "type is not known"),
        (NUMBERS + "{{ table.from_csv('profiles.yml') }}", "Table.from_csv"),
        (NUMBERS + "{{ table.limit(1).from_csv('profiles.yml') }}", "Table.from_csv"),
        (NUMBERS + "{{ table.pivot('absent') }}", "pivot.*absent"),
        (NUMBERS + "{{ table.to_csv('../out.csv') }}", "inside the project"),
        (NUMBERS + "{{ table.to_csv('models/m.sql') }}", "only .csv"),
        ("{% call statement('a') %}select 1{% endcall %}{{ [load_result('a'), load_result('a')] }}", "already"),
    ],
)
def test_refusals_name_the_cause(warehouse, text, message):
    with pytest.raises(CompilationError, match=message):
        render(warehouse, text)


@on_one_engine
def test_tables_print_to_the_log_and_save(warehouse):
    render(
        warehouse, NUMBERS + "{% do table.print_table() %}{% do table.print_csv() %}{% do table.to_csv('o/t.csv') %}"
    )
    grid = "| k  |       v |\n| -- | ------- |\n| a  | 1,234.5 |\n| bb |     2.0 |"
    assert warehouse.logs == [grid, "k,v\na,1234.5\nbb,2.0"]
    assert (warehouse.root / "o" / "t.csv").read_text() == "k,v\na,1234.5\nbb,2.0\n"


@on_one_engine
def test_types_of_result_columns(warehouse):
    text = "{% set t = run_query(\"select 1, 1.0, 1.5, 'a', true, current_date\") %}"
    text += "{% for c in t.columns %}{{ adapter.convert_type(t, loop.index0) }} {% endfor %}"
    assert render(warehouse, text) == "integer integer float8 text boolean date"
