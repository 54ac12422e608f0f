import pytest

from rpc_server.errors import CompilationError, InvalidParams
from tests.support.project import PROJECT, Loaded


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    files = {
        "dbt_project.yml": PROJECT + "vars: {sizes: [1], table: \"{{ ref('orders') }}\"}",
        "models/orders.sql": "{{ config(materialized='table', schema='mart', meta={'k': [1]}) }}\nselect 1 as id\n",
        "models/inner.sql": "{{ config(materialized='ephemeral') }}select 1 as id",
        "models/outer.sql": "{{ config(materialized='ephemeral', alias='out') }}select * from {{ ref('inner') }}",
        "macros/m.sql": "{% macro name() %}project{% endmacro %}{% macro greet() %}hi {{ name() }}{% endmacro %}",
    }
    return Loaded(tmp_path_factory.mktemp("shop"), files)


@pytest.mark.parametrize(
    ("text", "sql"),
    [
        ("{{ this }}", '"memory"."main"."request"'),
        ("{{ config(alias='x', schema='s') }}{{ this }} {{ config.get('alias') }}", '"memory"."main_s"."x" x'),
        ("{{ var('table') }}", '"memory"."main_mart"."orders"'),
        ("{{ model.depends_on.nodes if execute }}{{ ref('orders') and '' }}", "['model.shop.orders']"),
        ("{{ context['greet']() }}, {{ shop.greet() }}, {{ 'greet' in context }}", "hi project, hi project, True"),
        ("{{ run_query('select 7').rows[0][0] if execute }}", "7"),
        ("{% macro name() %}request{% endmacro %}{{ greet() }}", "hi request"),
        ("{{ later() }}{% macro later() %}1{% endmacro %}", "1"),
        ("a {%- macro m() %}{% endmacro -%} b", "ab"),
    ],
)
def test_what_a_request_compiles_to(shop, text, sql):
    assert shop.sql(text) == sql


def test_ephemeral_models_become_ctes_in_order(shop):
    assert shop.sql("select * from {{ ref('outer') }}") == (
        "with __dbt__cte__inner as (\nselect 1 as id\n),  __dbt__cte__out as (\nselect * from __dbt__cte__inner\n)"
        " select * from __dbt__cte__out"
    )


def test_a_ref_that_parsing_cannot_see_is_refused_as_in_dbt(shop):
    hidden = "{% if execute %}{{ ref('orders').identifier }}{% endif %}"
    with pytest.raises(CompilationError, match="depends_on"):
        shop.sql(hidden)
    assert shop.sql("-- depends_on: {{ ref('orders').identifier }}\n" + hidden) == "-- depends_on: orders\norders"


def test_errors_keep_their_line_below_a_requests_macros(shop):
    with pytest.raises(CompilationError) as raised:
        shop.sql("{% macro m() %}\n1\n{% endmacro %}\nselect {{ nope() }}")
    assert (raised.value.file, raised.value.line) == (None, 4)


@pytest.mark.parametrize("model", ["orders", "models/orders.sql", "./models/orders.sql", "model.shop.orders"])
def test_a_request_takes_a_models_place(shop, model):
    text = "{{ this }} {{ model.name }} {{ config.get('materialized') }}"
    assert shop.sql(text, model=model) == '"memory"."main_mart"."orders" orders table'


def test_an_edited_config_wins_over_the_saved_models(shop):
    assert shop.sql("{{ config(alias='new') }}{{ this }}", model="orders") == '"memory"."main_mart"."new"'


def test_a_models_own_text_compiles_to_the_models_sql(shop):
    text = "\n " + (shop.folder / "models/orders.sql").read_text()
    assert shop.sql(text, model="orders") == shop.written()["nodes"]["model.shop.orders"]["compiled_code"]


def test_an_unknown_model_gets_the_nearest_name(shop):
    with pytest.raises(InvalidParams, match="Did you mean 'orders'"):
        shop.sql("1", model="order")


NODE = "graph.nodes['model.shop.orders']"


@pytest.mark.parametrize(
    "held",
    [
        "var('sizes')",
        "config.get('meta').k",
        "model.config.meta.k",
        f"{NODE}.config.meta.k",
        f"dict({NODE}.config.meta).k",
        f"{NODE}.config.meta.copy().k",
        f"({NODE}.config.meta.values() | list)[0]",
        f"({NODE}.config.meta | dictsort)[0][1]",
        f"{NODE}.config.meta.setdefault('k')",
    ],
)
def test_a_change_to_a_value_lasts_for_its_request_alone(shop, held):
    text = f"{{% if execute %}}{{% do {held}.append(2) %}}{{{{ {held} }}}}{{% endif %}}"
    assert [shop.sql(text, model="orders") for _ in range(2)] == ["[1, 2]", "[1, 2]"]


def test_a_requests_macro_is_gone_afterwards(shop):
    shop.sql("{% macro name() %}request{% endmacro %}{{ greet() }}")
    assert shop.sql("{{ greet() }}") == "hi project"


def test_a_request_cannot_be_disabled_unless_it_stands_in_for_a_model(shop):
    with pytest.raises(CompilationError, match="Trying to compile a node that is disabled"):
        shop.sql("{{ config(enabled=false) }}select 1")
    assert shop.sql("{{ config(enabled=false) }}select 1", model="orders") == "select 1"


def test_a_python_request_gets_its_dbt_argument(shop):
    names = {}
    exec(shop.sql("def model(dbt, session):\n    return dbt.ref('orders')", language="python"), names)
    assert names["model"](names["dbtObj"](dbt_load_df_function=str), None) == '"memory"."main_mart"."orders"'
    assert shop.sql("not python at all", language="python").startswith("not python at all\n")


def test_packages_can_read_the_project_vars_through_ref(shop):
    assert shop.sql("{{ builtins.ref.config.vars.to_dict().sizes }}") == "[1]"


def test_a_dispatch_finds_a_requests_own_macro_for_that_request_alone(shop):
    call, own = "{{ dbt.type_int() }}", "{% macro default__type_int() %}mine{% endmacro %}"
    usual = shop.sql(call)
    assert [shop.sql(own + call), shop.sql(call)] == ["mine", usual]
    assert usual != "mine"


def test_the_longest_chain_of_ephemeral_models_compiles(tmp_path):
    files = {
        f"models/m{n}.sql": "{{ config(materialized='ephemeral') }}select {{ dbt.type_int() }}"
        + f" from {{{{ ref('m{n - 1}') }}}}" * bool(n)
        for n in range(200)
    }
    assert Loaded(tmp_path, {"dbt_project.yml": PROJECT, **files}).sql("{{ ref('m199') }}").count(" as (") == 200
