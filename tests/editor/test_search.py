"""`search` and `describe`."""

from uuid import uuid4

import pytest

from rpc_server import Workspace, errors, schema
from tests.support.editor import SHOP
from tests.support.server import write_project


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    files = SHOP | {"models/broken.sql": "select * from {{ ref('nothing') }}"}
    with Workspace.open(write_project(tmp_path_factory.mktemp("shop"), files), watch=False) as workspace:
        yield workspace


def ask(workspace, method, **params):
    data = workspace.call(method, **params)
    assert schema.validator(method, "result").problem({"id": str(uuid4()), "result": "Success.", "data": data}) is None
    return data


@pytest.mark.parametrize(
    ("query", "first", "matched"),
    [
        ("orders", "orders", ["name"]),
        ("ORDER", "orders", ["name"]),
        ("raw customers", "raw_customers", ["name"]),
        ("event_id", "web.events", ["columns"]),
        ("visitors zebra", "web.events", ["description"]),
        ("whole units", "cents", ["description"]),
        ("day_number", "days", ["sql"]),
    ],
)
def test_the_best_match_comes_first(workspace, query, first, matched):
    best = ask(workspace, "search", query=query)["matches"][0]
    assert (best["name"], best["matched"]) == (first, matched)


def test_search_narrows_and_pages(workspace):
    assert ask(workspace, "search", query="zebra") == ask(workspace, "search", query="?") == {"matches": [], "total": 0}
    assert ask(workspace, "search", query="unique")["total"] == 0
    assert ask(workspace, "search", query="unique", resource_types=["test"])["total"] == 1
    found = ask(workspace, "search", resource_types=["seed", "macro"], limit=2, offset=1)
    assert ([each["name"] for each in found["matches"]], found["total"]) == (["raw_customers", "raw_orders"], 4)


def test_an_unbuilt_model_is_described(workspace):
    item = ask(workspace, "describe", model="models/orders.sql")
    assert [(each["name"], each["type"].lower(), each["tests"]) for each in item["columns"]] == [
        ("order_id", "integer", ["unique"]),
        ("customer_id", "integer", []),
        ("amount", "double", []),
    ]
    assert (item["parents"], item["children"]) == (["model.shop.stg_orders"], ["model.shop.customers"])
    assert (item["properties_file"], item["config"]["materialized"]) == ("models/schema.yml", "view")
    assert item["columns_complete"] and item["relation"].endswith('"main"."orders"')
    assert ask(workspace, "describe", model="orders", columns=False)["columns"] == []


def test_sources_macros_and_broken_models_are_described(workspace):
    source = ask(workspace, "describe", model="web.events")
    assert ([each["name"] for each in source["columns"]], source["columns_complete"]) == (["event_id"], False)
    for name in ("pad", "tools.pad", "macro.tools.pad"):
        assert ask(workspace, "describe", model=name)["signature"] == "pad(text, width=2)"
    assert "'nothing'" in ask(workspace, "describe", model="broken")["problem"]
    with pytest.raises(errors.InvalidParams, match="Did you mean 'orders'"):
        workspace.describe("order")
