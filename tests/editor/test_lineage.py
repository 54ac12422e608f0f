import pytest

from rpc_server.editor import lineage
from rpc_server.errors import InvalidParams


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
