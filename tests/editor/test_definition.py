import pytest

ORDERS = ("models/orders.sql", 1, "One row for each order.")
EVENTS = ("models/schema.yml", 11, "What visitors did.")
CENTS = ("macros/money.sql", 2, "Turns cents into whole units.")
NOTHING = (None, None, None)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("select * from {{ ref('ord▸ers') }}", ORDERS),
        ("select *\r\nfrom {{ ▸ref('orders') }}", ORDERS),
        ("select * from ▸{{ ref('orders') }}", ORDERS),
        ("select * from {{ ref('ord▸ers'", ORDERS),
        ("{{ cents(ref('or▸ders')) }}", ORDERS),
        ("{{ ref('raw_▸orders') }}", ("seeds/raw_orders.csv", 1, "")),
        ("{{ ref('tools', 'da▸ys') }}", ("dbt_packages/tools/models/days.sql", 1, "")),
        ("{{ source('w▸eb', 'events') }}", EVENTS),
        ("{% set s = source('web',\n 'eve▸nts') %}", EVENTS),
        ("{{ ce▸nts(ref('orders')) }}", CENTS),
        ("{{ tools.p▸ad('a') }}", ("dbt_packages/tools/macros/pad.sql", 1, "")),
        ("\n{% macro mine() %}{% endmacro %}{{ mi▸ne() }}", (None, 2, "")),
        ("sel▸ect * from {{ ref('orders') }}", NOTHING),
        ("{{ cents(ref('no▸pe')) }}", NOTHING),
        ("{# {{ ref('ord▸ers') }} #}", NOTHING),
        ("{% raw %}{{ ref('ord▸ers') }}{% endraw %}", NOTHING),
    ],
)
def test_definition(shop, text, expected):
    found = shop.definition(text)
    assert (found.file, found.line, found.description) == expected


def test_a_version_has_its_own_file(desk):
    files = {f"models/m_v{version}.sql": "select 1" for version in (1, 2)}
    shop = desk(files | {"models/m.yml": "models: [{name: m, versions: [{v: 1}, {v: 2}]}]"})
    assert shop.definition("{{ ref('▸m', v=1) }}").file == "models/m_v1.sql"
    assert shop.definition("{{ ref('▸m') }}").file == "models/m_v2.sql"
