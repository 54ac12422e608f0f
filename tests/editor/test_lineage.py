import pytest

from rpc_server.cancellation import Scope
from rpc_server.editor import lineage
from rpc_server.errors import InvalidParams
from tests.support.editor import SHOP, Desk


def edges(answer):
    names = {node.id: ".".join(filter(None, (node.name, node.column))) for node in answer.nodes}
    return {f"{names[edge.source]} > {names[edge.target]}" for edge in answer.edges}


def test_models(shop):
    up, down = {"raw_orders > stg_orders", "stg_orders > orders"}, {"orders > customers"}
    assert edges(shop.lineage("orders", direction="upstream")) == up
    assert edges(shop.lineage("models/orders.sql", direction="downstream")) == down
    assert edges(shop.lineage("orders")) == up | down
    assert [(node.name, node.depth) for node in shop.lineage("orders", depth=1).nodes] == [
        ("orders", 0),
        ("stg_orders", -1),
        ("customers", 1),
    ]
    assert edges(shop.lineage("web.events")) == {"web.events > visits"}


def test_a_column_in_both_directions(shop):
    path = {"raw_orders.amount > stg_orders.amount", "stg_orders.amount > orders.amount"}
    path.add("orders.amount > customers.total")
    assert edges(shop.lineage("customers", "TOTAL", "upstream")) == path
    assert edges(shop.lineage("raw_orders", "amount", "downstream")) == path


def test_a_join_key_is_not_an_input(shop):
    assert edges(shop.lineage("orders", "customer_id", "downstream")) == set()


@pytest.mark.parametrize(
    ("sql", "inputs"),
    [
        ("select amount as k from @o union all select total from @c", {"orders.amount", "customers.total"}),
        ("select amount as k from @o except select total from @c", {"orders.amount"}),
        ("select amount * 2 as a, a + order_id as k from @o", {"orders.amount", "orders.order_id"}),
        ("select (select max(total) from @c) as k from @o", {"customers.total"}),
        ("select k from (select name, total from @c) x (j, k)", {"customers.total"}),
        ("select * rename (amount as k) from @o", {"orders.amount"}),
        ("select k from @c, unnest(name) u (k)", {"customers.name"}),
        (
            "select customer_id as k from @o full join @c using (customer_id)",
            {"orders.customer_id", "customers.customer_id"},
        ),
        ("select count(*) as k from @o", set()),
    ],
)
def test_what_a_column_is_made_from(desk, sql, inputs):
    shop = desk({"models/m.sql": sql.replace("@o", "{{ ref('orders') }}").replace("@c", "{{ ref('customers') }}")})
    assert edges(shop.lineage("m", "k", "upstream", depth=1)) == {f"{each} > m.k" for each in inputs}


POSTGRES_CASES = {
    "select (select max(total) from @c) as k": {"customers.total"},
    "select k from (select (select max(total) from @c)) x (k)": {"customers.total"},
    "select max as k from (select max(total) from @c) x": {"customers.total"},
    "select array(select total from @c) as k": {"customers.total"},
    "select jsonb_build_object('a', name) ->> 'a' as k from @c": {"customers.name"},
    "select e.value as k from @c, jsonb_each(name::jsonb) e": {"customers.name"},
    "select value as k from @c cross join lateral jsonb_array_elements_text(name::jsonb)": {"customers.name"},
    "select e as k from @c, jsonb_array_elements(name::jsonb) e": {"customers.name"},
    "select e ->> 'a' as k from @c left join lateral jsonb_path_query(name::jsonb, '$') e on true": {"customers.name"},
    "select r.* from @c, jsonb_to_record(name::jsonb) as r (k int)": {"customers.name"},
    "select key as k from (select e.* from @c, jsonb_each(name::jsonb) e) x": {"customers.name"},
    "select (jsonb_each(name::jsonb)).key as k from @c": {"customers.name"},
    "select g as k from @o, generate_series(1, order_id) g": {"orders.order_id"},
    "select k from @o, unnest(array[amount], array[order_id]) u (j, k)": {"orders.order_id"},
    "select k from @o, lateral (values ('a', amount), ('b', order_id)) v (j, k)": {"orders.amount", "orders.order_id"},
    "select column2 as k from (select v.* from @o, lateral (values (1, amount)) v) x": None,
    "select to_jsonb(x) as k from (select name, total from @c) x": {"customers.name", "customers.total"},
    "select row_to_json(x.*) as k from (select name, total from @c) x": {"customers.name", "customers.total"},
    "select (c).name as k from @c c": {"customers.name"},
    "select sum(amount) over w as k from @o window w as (order by order_id)": {"orders.amount", "orders.order_id"},
    "with recursive r (k, j) as (select amount, order_id from @o union all select j, k from r) select k from r": {
        "orders.amount",
        "orders.order_id",
    },
    "select to_jsonb(v) as k from {{ ref('visits') }} v": None,
    "select k from {{ ref('visits') }} a, {{ source('web', 'clicks') }} b": None,
}


@pytest.fixture(scope="module")
def postgresql(tmp_path_factory, postgres):
    models = {
        f"models/m{number}.sql": sql.replace("@o", "{{ ref('orders') }}").replace("@c", "{{ ref('customers') }}")
        for number, sql in enumerate(POSTGRES_CASES)
    }
    with Desk(tmp_path_factory.mktemp("postgres"), SHOP | models, postgres.create_database()) as desk:
        yield desk


@pytest.mark.parametrize(("number", "inputs"), enumerate(POSTGRES_CASES.values()), ids=list(POSTGRES_CASES))
def test_a_postgres_column_is_traced_or_listed_as_untraced(postgresql, number, inputs):
    answer = postgresql.lineage(f"m{number}", "k", "upstream", depth=1)
    assert answer.untraced == ([] if inputs else [f"model.shop.m{number}"])
    for each in inputs or ():
        assert f"{each} > m{number}.k" in edges(postgresql.lineage(*each.split("."), "downstream", depth=1))
    assert inputs is None or edges(answer) == {f"{each} > m{number}.k" for each in inputs}


def test_edited_text_takes_its_models_place(shop):
    text = "select total as amount from {{ ref('days') }}, (select id as total from {{ ref('raw_customers') }})"
    assert edges(shop.lineage("orders", text=text)) == {"days > orders", "raw_customers > orders", "orders > customers"}
    path = {"raw_customers.id > orders.amount", "orders.amount > customers.total"}
    assert edges(shop.lineage("orders", "amount", text=text)) == path
    assert edges(shop.lineage(None, depth=1, text="select {{ ref('orders') }} {% if")) == {"orders > request"}


def test_a_node_says_how_many_neighbours_were_cut_off(shop):
    nodes = shop.lineage("stg_orders", depth=1).nodes
    assert [(node.name, node.hidden_parents, node.hidden_children) for node in nodes] == [
        ("stg_orders", 0, 0),
        ("raw_orders", 0, 0),
        ("orders", 0, 1),
    ]


def test_the_column_graph_has_types_and_origins(shop):
    total = shop.editor.column_graph(shop.project, Scope())["model.shop.customers"][-1]
    assert (total.name, total.type, total.origins) == ("total", "DOUBLE", [("model.shop.orders", "amount")])


def test_a_star_passes_on_columns_that_nothing_lists(desk):
    shop = desk({"models/pages.sql": "with v as (select * from {{ ref('visits') }}) select lower(url) as page from v"})
    path = {"web.events.url > visits.url", "visits.url > pages.page"}
    assert edges(shop.lineage("pages", "page", "upstream")) == path
    assert edges(shop.lineage("web.events", "url", "downstream")) == path


def test_sql_that_cannot_be_followed_is_named(desk):
    shop = desk({"models/wide.sql": "pivot {{ ref('orders') }} on order_id using sum(amount)"})
    assert shop.lineage("orders", "amount", "downstream").untraced == ["model.shop.wide"]
    assert shop.lineage("wide", "1", "upstream").untraced == ["model.shop.wide"]


def test_a_lattice_is_walked_once(desk):
    sql = "select x.a + y.a as a from {{{{ ref('l{0}') }}}} x, {{{{ ref('r{0}') }}}} y"
    files = {f"models/{side}{n}.sql": sql.format(n - 1) if n else "select 1 as a" for side in "lr" for n in range(60)}
    answer = desk(files).lineage("l59", "a", "upstream")
    assert (len(answer.nodes), answer.truncated) == (119, False)


def test_the_limit_is_reported(shop, monkeypatch):
    monkeypatch.setattr(lineage, "MAX_LINEAGE_NODES", 2)
    assert shop.lineage("customers", direction="upstream").truncated


@pytest.mark.parametrize(("model", "column"), [("ordrs", None), ("orders", "amout")])
def test_unknown_names_get_a_suggestion(shop, model, column):
    with pytest.raises(InvalidParams, match="Did you mean"):
        shop.lineage(model, column)
