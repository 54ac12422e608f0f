import pytest

from rpc_server.errors import InvalidParams

MODELS = ["customers", "days", "orders", "raw_customers", "raw_orders", "stg_orders", "visits"]
ORDERS = ["order_id", "customer_id", "amount"]
CUSTOMERS = ["customer_id", "name", "total"]


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("select * from {{ ref('▸", MODELS),
        ("select * from {{ ref(▸) }}", MODELS),
        ('select * from {{ ref("ORD▸") }} where', ["orders", "raw_orders", "stg_orders"]),
        ("select 'it' from {{ ref('orders') }}\njoin {{- ref( 'vi▸\nwhere a = 'b'", ["visits"]),
        ("{% set r = tools.pad(ref('tools', '▸", ["days"]),
        ("{{ source('▸", ["web"]),
        ("{{ source('web', '▸') }}", ["clicks", "events"]),
        ("{{ source('nope', '▸", []),
        ("{{ var('▸", ["start_date", "rate", "only_read"]),
        ("{% if var('ra▸", ["rate"]),
        ("{{ var('rate', '▸", []),
        ("{{ cen▸", ["cents"]),
        ("{{ tools.▸", ["pad"]),
        ("{{ pad▸ }}", ["tools.pad"]),
        ("{% macro mine(a) %}{% endmacro %}{{ mine▸", ["mine"]),
        ("{{ config(alias='▸", []),
        ("{# {{ ref('▸", []),
    ],
)
def test_jinja(shop, text, labels):
    assert shop.labels(text) == labels


def test_a_macro_shows_its_arguments(shop):
    assert shop.complete("{{ cen▸").items[0].detail == "cents(column, scale=100)"
    assert shop.complete("{{ tools.p▸").items[0].detail == "pad(text, width=2)"
    assert shop.labels("{{ cents(▸", "argument") == ["column", "scale"]
    assert shop.labels("{{ cents('a', ▸) }}", "argument") == ["scale"]
    assert shop.labels("{{ tools.pad(width=f(1, 2), ▸", "argument") == ["text"]


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("select o.▸ from @o o", ORDERS),
        ("select O.▸\nfrom @o as o join @c c on", ORDERS),
        ("select o.am▸ount from @o o", ["amount"]),
        ('select o."am▸ from @o o', ["amount"]),
        ("select * from @o o left join @c c on c.▸", CUSTOMERS),
        ("select * from @o o join @c c on true, @o p where p.▸ and name = 'open", ORDERS),
        ("select orders.▸ from @o", ORDERS),
        ("select ▸ from @o, @c", [*ORDERS, "name", "total"]),
        ("select cu▸ from @o", ["customer_id"]),
        ("select amount as k from @o order by ▸", [*ORDERS, "k"]),
        ("from @o o select o.▸", ORDERS),
        ("select coalesce(sum(o.▸ from @o o", ORDERS),
        ("select extract(year from o.▸) from @o o", ORDERS),
        ("with x as (select count(o.▸ from @o o) select * from x", ORDERS),
        ("with x as (select o.▸ from @o o", ORDERS),
        ("with x as (select name as n, * from @c), bad as (select ,, from) select x.▸ from x", ["n", *CUSTOMERS]),
        ("with x (k) as (select name from @c) select x.▸", ["k"]),
        ("select s.▸ from (select total as t from @c) s", ["t"]),
        ("select * from @o o where exists (select 1 from @c c where name = o.▸", ORDERS),
        ("select * from @o x union all select x.▸ from @c x", CUSTOMERS),
        ("select * from @o x; select ▸ from @c x", CUSTOMERS),
        ("select e.▸ from {{ source('web', 'events') }} e", ["event_id"]),
        ("select s.▸ from {{ ref('stg_orders') }} s", ORDERS),
        ("{% set r = ref('orders') %}select o.▸ from {{ r }} o", ORDERS),
        ("select {% if false %} o.▸ {% endif %} from @o o", ORDERS),
        ("select {% for a in b %} o.▸ from @o o join {{ ref('nope') }} n on {{ cents(", ORDERS),
        ("select o.▸ from {{ ref('orders') o", ORDERS),
        ("select x.▸ from @o o", []),
        ("select 'o.▸' from @o o", []),
        ("select 1 -- o.▸\nfrom @o o", []),
    ],
)
def test_columns(shop, text, labels):
    text = text.replace("@o", "{{ ref('orders') }}").replace("@c", "{{ ref('customers') }}")
    assert shop.labels(text, "column") == labels


def test_ctes_are_offered_where_a_table_goes(shop):
    assert shop.labels("with a as (select 1), b as (select 2) select * from ▸") == ["a", "b"]
    assert shop.labels("with a as (select 1), b as (select * from a join ▸), c as (select 3) select 1") == ["a"]


def test_an_item_says_what_to_type_and_where(shop):
    answer = shop.complete("select 'é😀', r.or▸ from {{ ref('raw_orders') }} r")
    assert answer.start_column == 16
    assert [(item.label, item.insert) for item in answer.items] == [("Order Note", '"Order Note"')]
    assert shop.complete("{{ ref(vis▸").items[0].insert == "'visits'"


def test_a_line_past_the_end_is_a_bad_param(shop):
    with pytest.raises(InvalidParams, match="ends in line 1"):
        shop.editor.definition(shop.project, "select", 2, 1)


def test_internal_macros_are_hidden(desk):
    macros = "".join(
        f"{{% macro {name}() %}}{{% endmacro %}}" for name in ("_own", "unlisted", "spark__pad", "default__pad")
    )
    shop = desk(
        {
            "macros/more.sql": macros + "{% test positive(model) %}{% endtest %}",
            "macros/more.yml": "macros: [{name: unlisted, docs: {show: false}}]",
        }
    )
    labels = set(shop.labels("{{ ▸", "macro"))
    assert {"cents", "is_incremental", "dateadd", "tools.pad"} <= labels
    assert not labels & {"_own", "unlisted", "spark__pad", "test_positive", "get_true_sql", "create_table_as"}
    assert shop.labels("{% if true▸")[0] == "true"
