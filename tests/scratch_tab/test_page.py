"""The page in headless Chromium, against real servers."""

import signal
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support import csv_cases
from tests.support.server import until, write_project

ENDLESS = "select sum(hash(i)) from range(1000000000000) t(i)"


@pytest.fixture(scope="module")
def demo(module_serve):
    server = module_serve(None)
    server.wait_until_ready()
    return server


@pytest.fixture
def page(visit, demo):
    page = visit(demo)
    expect(page.locator("#compiled")).to_contain_text('"shop"."main"')
    return page


def run(page, sql):
    page.fill("#sql", sql)
    page.keyboard.press("Control+Enter")


def cells(page):
    return page.get_by_role("gridcell")


def open_node(page, name):
    page.keyboard.press("Control+k")
    page.keyboard.type(name)
    page.keyboard.press("Enter")
    expect(page.locator("#tabs [aria-selected=true]")).to_contain_text(name)


def test_a_first_visit_runs_and_values_stay_exact_text(page):
    page.keyboard.press("Control+Enter")
    expect(page.locator("#summary")).to_contain_text("rows · ")
    run(page, """select 12345678901234567890.10, null, 'NULL', '<img src=x>' as "<i>", {'rows': [1.10]}""")
    expect(cells(page)).to_have_text(["12345678901234567890.10", "NULL", "NULL", "<img src=x>", '{"rows":[1.10]}'])
    expect(page.locator("#grid .null")).to_have_count(1)
    expect(page.locator("#grid img, #grid i")).to_have_count(0)

    run(page, csv_cases.SQL)
    expect(page.get_by_role("columnheader").first).to_contain_text("=0")
    with page.expect_download() as download:
        page.click("#download")
    assert Path(download.value.path()).read_bytes().decode("utf-8-sig") == "\r\n".join(csv_cases.LINES) + "\r\n"


def test_the_grid_holds_only_the_rows_in_view(page):
    run(page, "select i, i::hugeint * 100000000000000000001 from range(100001) t(i)")
    expect(page.locator("#summary")).to_contain_text("First 100,000 rows")
    page.locator("#grid").press("Control+End")
    last = cells(page).last
    expect(last).to_have_text("9999900000000000000099999")
    expect(last).to_be_in_viewport()
    assert last.evaluate("cell => cell.scrollWidth <= cell.clientWidth")
    assert page.get_by_role("row").count() < 40


def test_selection_cte_error_and_cancel(page, demo):
    run(page, "with a as (select 1 as n) -- , b as (\nselect n + 1 from a")
    expect(cells(page)).to_have_text(["2"])
    expect(page.locator("#cte option")).to_have_text(["Whole query", "CTE a"])
    page.select_option("#cte", "a")
    page.click("#run")
    expect(cells(page)).to_have_text(["1"])

    page.fill("#sql", "select 5;\nselect nope()")
    page.keyboard.press("Shift+Home")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#run-error")).to_contain_text("At line 2, column 8")

    run(page, ENDLESS)
    until(lambda: any(row["method"] == "run_sql" for row in demo.call("ps")["rows"]))
    page.keyboard.press("Escape")
    expect(page.locator("#summary")).to_contain_text("Cancelled")
    until(lambda: not demo.call("ps")["rows"])


def test_completion_marks_and_definitions(page):
    page.fill("#sql", "select '🫖', nope from ")
    page.keyboard.type("{{ ref('stg_cu")
    expect(page.locator("#completions code")).to_have_text(["stg_customers"])
    page.keyboard.press("Enter")
    page.keyboard.type("') }}")
    expect(page.locator(".marked")).to_have_text("nope")
    expect(page.locator("#hint")).to_contain_text("Unknown column 'nope'")
    for _ in range(8):
        page.keyboard.press("ArrowLeft")
    expect(page.locator("#hint")).to_contain_text("models/staging/stg_customers.sql")
    page.keyboard.press("F12")
    expect(page.locator("#file")).to_have_text("models/staging/stg_customers.sql")


def test_a_slow_old_answer_does_not_replace_a_newer_one(page):
    held = []
    page.route("**/jsonrpc", lambda route: held.append(route) if slow(route.request) else route.continue_())

    def slow(request):
        return request.post_data_json["method"] == "compile_sql" and not held

    with page.expect_request(lambda request: "compile_sql" in request.post_data):
        page.fill("#sql", "{{ 'old' }}")
    page.fill("#sql", "{{ 'new' }}")
    expect(page.locator("#compiled .lines")).to_have_text("new")
    held[0].continue_()
    page.keyboard.type("{{")
    expect(page.locator("#compiled-note")).to_contain_text("Not compiled")
    expect(page.locator("#compiled .lines")).to_have_text("new")


def test_editing_by_keyboard(page):
    page.fill("#sql", "\n".join(f"\t-- {'wide ' * 30}{number}" for number in range(40)))
    page.keyboard.press("Enter")
    page.keyboard.type("1")
    page.keyboard.press("Control+]")
    lines = page.locator("#editor .lines")
    expect(lines.locator("div").last).to_have_js_property("textContent", "    \t1")
    expect(lines.locator("div").last).to_be_in_viewport()
    assert lines.bounding_box() == page.locator("#sql").bounding_box()
    assert page.locator("#sql").evaluate("input => input.scrollTop + input.scrollLeft") == 0
    page.keyboard.press("Control+z")
    assert page.input_value("#sql").split("\n")[-1].startswith("\t")
    until(lambda: lines.locator("div").all_text_contents() == page.input_value("#sql").split("\n"))
    page.keyboard.press("Tab")
    expect(page.locator("#compiled")).to_be_focused()


def test_open_trace_and_build_a_model(page):
    open_node(page, "orders")
    expect(page.locator("#editor")).to_contain_text("ref('stg_orders')")
    page.get_by_role("tab", name="Lineage").click()
    expect(page.locator("#picture .origin")).to_contain_text("orders")
    page.fill("#lineage-column", "amount")
    expect(page.locator("#picture")).to_contain_text("price")
    page.click("#build-upstream")
    expect(page.locator("#build-note")).to_contain_text("Built +orders")
    expect(page.locator("#build-log")).to_contain_text("SUCCESS view model main.stg_orders")
    open_node(page, "webshop.orders")
    expect(page.locator("#compiled")).to_contain_text("raw_orders")


def test_tabs_and_theme_survive_a_refresh(page):
    background = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(background)
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(background) != light
    page.select_option("#theme", "light")
    page.click("#new-tab")
    page.keyboard.type("select 42")
    page.reload()
    expect(page.locator("#sql")).to_have_value("select 42")
    assert page.evaluate(background) == light
    page.locator("#tabs [aria-selected=true]").press("Delete")
    expect(page.locator("#tabs [role=tab]")).to_have_count(1)
    page.click("#reopen")
    expect(page.locator("#sql")).to_have_value("select 42")


def test_token_problems_edits_and_a_restart(visit, serve, tmp_path):
    files = {"models/a.sql": "select 1", "models/a/my folder/slow.sql": ENDLESS, "models/broken.sql": "select\n{{ ( }}"}
    project = write_project(
        tmp_path, files | {"dbt_project.yml": "name: shop\nprofile: shop\nmodels: {+materialized: table}"}
    )
    server = serve(project, "--dbt-rpc", token="s3cret")
    page = visit(server)
    for token in ("wrong", "s3cret"):
        expect(page.locator("#token-dialog")).to_be_visible()
        expect(page.locator("#token-error")).to_be_visible(visible=token == "s3cret")
        page.fill("#token", token)
        page.keyboard.press("Enter")
    expect(page.locator("#state")).to_have_text("Ready")

    page.get_by_role("tab", name="Problems").click()
    page.get_by_role("button", name="models/broken.sql:2").click()
    expect(page.locator("#sql")).to_have_value("select\n{{ ( }}\n")

    open_node(page, "slow")
    page.click("#build")
    expect(page.locator("#build-log")).to_contain_text("START")
    page.reload()
    page.get_by_role("tab", name="Build log").click()
    page.click("#build-stop")
    expect(page.locator("#build-note")).to_contain_text("Stopped")
    open_node(page, "a")
    page.click("#build")
    expect(page.locator("#build-note")).to_contain_text("Built a: 1 node")

    server.stop(signal.SIGKILL)
    page.click("#run")
    expect(page.locator("#banner")).to_contain_text("does not answer")
    server.write({"models/a.sql": "select 2"})
    serve(project, "--port", server.port, token="s3cret")
    expect(page.locator("#sql")).to_have_value("select 2\n")
    expect(page.locator("#banner")).to_be_hidden()
