"""Lineage, builds, problems, and a server that stops."""

import re
import signal

import pytest
from playwright.sync_api import expect

from tests.support.server import write_project
from tests.web.scratch_tab import ENDLESS, ScratchTab

FILES = {
    "dbt_project.yml": "name: shop\nprofile: shop\nmodels: {+materialized: table}",
    "models/a.sql": "select 1 as id",
    "models/a/my folder/slow.sql": ENDLESS,
    "models/appended.sql": "{{ config(materialized='incremental') }} select {{ is_incremental() }} as again",
    "models/broken.sql": "\n\nselect\n{{ ( }}",
    "models/misspelt.sql": "\nselect\n  idd\nfrom {{ ref('a') }}",
    "models/misconfigured.sql": "select 1 as id\n{{ config(materialized='tabel') }}",
    "models/twice.sql": "select 'dup{{ '{{' }}' as code from range(2)",
    "models/properties.yml": "models: [{name: twice, columns: [{name: code, data_tests: [unique, not_null]}]}]",
}


@pytest.fixture(scope="module")
def server(module_serve, tmp_path_factory):
    server = module_serve(write_project(tmp_path_factory.mktemp("shop"), FILES))
    server.wait_until_ready()
    return server


@pytest.fixture
def own(visit, server):
    """The scratch tab of this module's project."""
    tab = ScratchTab(visit(server.url))
    expect(tab.compiled).to_contain_text('"shop"."main"')
    return tab


def test_lineage_follows_the_text_and_says_where_it_is_cut_off(tab):
    boxes = tab.panel.get_by_role("link")
    tab.show("Lineage")
    tab.panel.get_by_label("Steps to show").select_option("1 step")
    tab.write("select * from {{ ref('stg_orders') }}, {{ ref('raw_products') }}")
    expect(boxes.filter(has_text=re.compile("stg_orders|raw_products"))).to_have_count(2)
    expect(tab.panel).to_contain_text("The graph is cut off at stg_orders.")
    expect(tab.panel.locator(".cut-off")).to_have_count(1)

    boxes.filter(has_text="stg_orders").press("Enter")
    expect(tab.tabs).to_have_text(["Query 1×", "stg_orders×"])
    expect(tab.panel.locator(".origin")).to_contain_text("stg_orders")
    tab.write("select price as order_id from {{ ref('stg_products') }}")
    expect(boxes.filter(has_text="stg_products")).to_be_visible()
    tab.panel.get_by_label("Column to trace").fill("order_id")
    expect(tab.panel.get_by_role("link", name="stg_products.price")).to_be_visible()
    tab.tabs.first.click()
    tab.expect_text("select * from {{ ref('stg_orders') }}, {{ ref('raw_products') }}")


def test_building_a_model_nothing_and_in_full(own, server):
    note = own.page.locator("#build-note")
    own.open("a")
    own.choose("Build the saved file", "Build a")
    expect(note).to_contain_text("Built a: 1 node")
    expect(own.page.get_by_role("log")).to_contain_text("main.a")

    own.build("tag:nothing")
    expect(note).to_have_text("Nothing was built: tag:nothing matches no node.")
    expect(note).to_have_class(re.compile("warning"))

    for _ in range(2):
        server.task("run", select="appended")
    own.open("appended")
    own.choose("Build the saved file", "Build with full refresh")
    expect(note).to_contain_text("Built appended (full refresh)")
    assert server.rows("select * from {{ ref('appended') }}") == [[False]]


def test_a_build_outlives_a_reload(own):
    own.open("slow")
    own.choose("Build the saved file", "Build with upstream")
    expect(own.page.get_by_role("log")).to_contain_text("slow")
    own.page.reload()
    expect(own.page.locator("#build-note")).to_contain_text("Building +slow")
    expect(own.page.get_by_role("log")).to_contain_text("slow")
    own.click("Stop")
    expect(own.page.locator("#build-note")).to_contain_text("Stopped")


def test_a_failure_comes_first_with_its_sql_and_rows(own):
    first = own.panel.locator("details").first
    own.build("twice")
    expect(first.locator("summary")).to_contain_text("fail unique_twice_code")
    expect(first.locator("summary")).to_be_in_viewport()
    expect(first.get_by_role("gridcell")).to_have_text(["dup{{", "2"])
    expect(first.locator(".code")).to_contain_text("having count(*) > 1")

    own.build("+misspelt")
    expect(first.locator("summary")).to_contain_text("error misspelt")
    expect(first).to_contain_text('"idd"')
    expect(first.locator(".code")).to_contain_text('from "shop"."main"."a"')


def test_problems_open_at_their_lines(own):
    own.show("Problems")
    for place, line in (("broken.sql:4", "{{ ( }}"), ("misspelt.sql:3", "idd"), ("misconfigured.sql:2", "tabel")):
        own.panel.get_by_role("button", name=f"models/{place}").click()
        expect(own.editor.locator(".cm-activeLine")).to_contain_text(line)


def test_token_and_a_server_that_stops_and_comes_back(visit, serve, tmp_path):
    project = write_project(tmp_path, {"models/a.sql": "select 1"})
    server = serve(project, "--dbt-rpc", token="s3cret")
    tab = ScratchTab(page := visit(server.url))
    page.get_by_label("Token", exact=True).fill("wrong")
    tab.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("did not accept")
    page.get_by_label("Token", exact=True).fill("s3cret")
    tab.press("Enter")
    expect(page.locator("#state")).to_have_text("Ready")
    tab.open("a")

    server.stop(signal.SIGKILL)
    tab.press("Control+Enter")
    expect(page.locator("#banner")).to_contain_text("The server does not answer")
    tab.click("New tab")
    tab.type("select {{ 1 + 2 }}")
    for panel in ("Lineage", "Problems", "Results"):
        tab.show(panel)
        expect(page.locator("main .bad:not(:empty), main .error-text")).to_have_count(0)

    server.write({"models/a.sql": "select 2"})
    serve(project, "--dbt-rpc", "--port", server.port, token="s3cret")
    expect(tab.compiled).to_have_text("select 3")
    expect(page.locator("#banner")).to_be_hidden()
    tab.tabs.nth(1).click()
    tab.expect_text("select 2\n")
    tab.press("Control+Enter")
    expect(tab.cells).to_have_text(["2"])
