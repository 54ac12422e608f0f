"""The client checks each answer against its schema."""

import pytest

from tests.support.editor import SHOP
from tests.support.server import b64, write_project


@pytest.fixture(scope="module")
def server(module_serve, tmp_path_factory):
    return module_serve(write_project(tmp_path_factory.mktemp("shop"), SHOP))


def data(server, method, text=None, **params):
    return server.call(method, **({} if text is None else {"sql": b64(text)}), **params)["data"]


def test_check_sql(server):
    text = "select {{ var('column') }} from {{ ref('orders') }}"
    assert data(server, "check_sql", text, vars={"column": "amount"}) == {"diagnostics": []}
    [problem] = data(server, "check_sql", text, vars={"column": "nope"})["diagnostics"]
    assert (problem["severity"], problem["line"], problem["column"]) == ("error", 1, 8)


def test_complete(server):
    answer = data(server, "complete", "select o.ord from {{ ref('orders') }} o", line=1, column=13, model="customers")
    assert answer["items"] == [{"label": "order_id", "kind": "column", "detail": "integer"}]


def test_definition(server):
    assert data(server, "definition", "{{ ref('orders') }}", line=1, column=10)["file"] == "models/orders.sql"
    assert set(data(server, "definition", "select", line=1, column=1).values()) == {None}


def test_lineage(server):
    answer = data(server, "lineage", model="orders", column="amount", direction="downstream")
    assert answer["edges"] == [{"source": "model.shop.orders.amount", "target": "model.shop.customers.total"}]
    assert server.error("lineage", model="orders", direction="sideways").code == -32602


def test_cte(server):
    text = "with a as (select 1 union all select 2 order by 1), b as (select 3) select * from b"
    assert server.rows(text, cte="a", limit=1) == [[1]]
    assert server.error("run_sql", sql=b64(text), cte="c").data["ctes"] == ["a", "b"]
