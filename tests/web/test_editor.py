"""Typing, tabs, and what the browser keeps."""

import json

from playwright.sync_api import expect

from tests.web.scratch_tab import ScratchTab


def test_everyday_editing(tab):
    tab.write("-- ")
    tab.type("alpha beta gamma")
    tab.press("Control+z")
    tab.expect_text("-- alpha beta")

    tab.write("select 1\nfrom {{ this }}")
    tab.press("Control+a", "Tab")
    tab.expect_text("    select 1\n    from {{ this }}")
    tab.press("Shift+Tab", "Control+/")
    tab.expect_text("-- select 1\n-- from {{ this }}")
    tab.press("Control+/", "Control+End", "Tab", "Control+Home", "Tab", "End", "Enter", "2")
    tab.expect_text("    select 1\n    2\nfrom {{ this }} ")

    tab.press("Control+f")
    tab.type("this")
    tab.press("Enter", "Escape", "3")
    tab.expect_text("    select 1\n    2\nfrom {{ 3 }} ")
    # The first Escape may only close the completions.
    tab.press("Escape", "Escape", "Tab")
    expect(tab.editor).not_to_be_focused()


def test_completion(tab):
    tab.write("{% set x = ")
    tab.type("is_incr")
    expect(tab.completions).to_have_text(["is_incremental"])
    tab.press("Enter")
    tab.expect_text("{% set x = is_incremental")

    tab.write("{% macro true_north() %}{% endmacro %}{% set x = ")
    with tab.page.expect_response(lambda response: '"column":54' in response.request.post_data):
        tab.type("true")
    tab.press("Enter", "%")
    tab.expect_text("{% macro true_north() %}{% endmacro %}{% set x = true\n%")

    tab.write("{{ ")
    tab.press("Control+Space")
    expect(tab.completions.first).to_be_visible()
    tab.type("current_time")
    expect(tab.completions.first).to_have_text("current_timestamp")
    expect(tab.completions.filter(has_text="__")).to_have_count(0)

    tab.write("from {{ ref('stg_cuXYZ') }}")
    tab.press(*["ArrowLeft"] * 8, "Control+Space")
    expect(tab.completions).to_have_text(["stg_customers"])
    tab.press("Tab")
    tab.expect_text("from {{ ref('stg_customers') }}")


def test_marks_and_definitions(tab):
    tab.write("select '🫖', nope from ")
    tab.type("{{ ref('stg_cu")
    expect(tab.completions).to_have_text(["stg_customers"])
    tab.press("Enter")
    tab.type("') }}")
    expect(tab.page.locator(".cm-lintRange-error")).to_have_text("nope")
    expect(tab.page.locator("#hint")).to_contain_text("Unknown column 'nope'")
    tab.press(*["ArrowLeft"] * 8)
    expect(tab.page.locator("#hint")).to_contain_text("models/staging/stg_customers.sql")
    tab.press("F12")
    expect(tab.page.locator("#file")).to_have_text("models/staging/stg_customers.sql")


def test_the_compiled_pane_follows_the_newest_text(tab):
    held = []

    def hold_the_first_compile(route):
        if route.request.post_data_json["method"] == "compile_sql" and not held:
            held.append(route)
        else:
            route.continue_()

    tab.page.route("**/jsonrpc", hold_the_first_compile)
    with tab.page.expect_request(lambda request: "compile_sql" in request.post_data):
        tab.write("{{ 'old' }}")
    tab.write("{{ 'new' }}")
    expect(tab.compiled).to_have_text("new")
    held[0].continue_()
    tab.type("{{")
    expect(tab.page.locator("#compiled")).to_contain_text("Not compiled")
    expect(tab.compiled).to_have_text("new")
    tab.type(" 1 + 1 }}")
    expect(tab.compiled).to_have_text("new2")
    expect(tab.page.locator("#compiled")).not_to_contain_text("Not compiled")


def test_each_tab_has_its_own_undo_and_several_close_at_once(tab):
    tab.write("-- one")
    tab.type(" more")
    for text in ("-- two", "-- three"):
        tab.click("New tab")
        tab.type(text)
    tab.tabs.first.click()
    tab.press("Control+z")
    tab.expect_text("-- one")

    tab.choose("Tab actions", "Close other tabs")
    expect(tab.tabs).to_have_count(1)
    tab.page.reload()
    tab.choose("Tab actions", "Reopen closed tab")
    tab.expect_text("-- three")
    tab.current.press("Delete")
    tab.expect_text("-- one")
    tab.choose("Tab actions", "Close all tabs")
    expect(tab.tabs).to_have_text(["Query 1×"])
    expect(tab.editor).to_contain_text("Type Jinja SQL")


def test_two_windows_keep_both_texts(tab, visit, demo):
    other = ScratchTab(visit(demo.url))
    tab.write("select 'first'")
    other.expect_text("select 'first'")
    other.write("select 'second'")
    for window, text in ((tab, "select 'first'"), (other, "select 'second'")):
        expect(window.tabs).to_have_count(2)
        window.type(" -- on")
        window.page.reload()
        window.expect_text(f"{text} -- on")
        expect(window.tabs).to_have_count(2)


def test_what_the_first_release_stored_still_opens(context, visit, demo):
    node = {
        "unique_id": "model.shop.orders",
        "resource_type": "model",
        "package_name": "shop",
        "name": "orders",
        "version": None,
        "language": "sql",
        "fqn": ["shop", "marts", "orders"],
        "original_file_path": "models/marts/orders.sql",
        "config.materialized": "table",
        "label": "orders",
    }
    edited = {"title": "orders", "text": "select '{{ this.name }}'", "caret": 3, "node": node, "original": "select 1\n"}
    stored = {
        "tab:1798837200000.25": {
            "title": "Query 1",
            "text": "select 'é'\n\t-- 🫖",
            "caret": 99,
            "id": 1798837200000.25,
        },
        "tab:1798837260000.5": {**edited, "id": 1798837260000.5},
        "current": 1798837260000.5,
        "theme": "dark",
        "limit": "1000",
        "split": 40.5,
    }
    page = visit(f"{demo.url}/")
    page.goto(f"{demo.url}/static/icon.svg")
    entries = [(f"rpc-server:{key}", json.dumps(value)) for key, value in stored.items()]
    page.evaluate("entries => { localStorage.clear(); entries.forEach(e => localStorage.setItem(...e)) }", entries)

    tab = ScratchTab(visit(demo.url))
    expect(tab.tabs).to_have_text(["Query 1×", "orders •×"])
    expect(tab.compiled).to_have_text("select 'orders'")
    expect(tab.page.get_by_label("Row limit")).to_have_value("1000")
    expect(tab.page.get_by_role("separator")).to_have_attribute("aria-valuenow", "40.5")
    expect(tab.page.locator("body")).to_have_css("background-color", "rgb(20, 23, 28)")
    tab.click("Revert")
    expect(tab.compiled).to_contain_text("stg_orders")
    tab.tabs.first.click()
    tab.expect_text("select 'é'\n\t-- 🫖")


def test_a_small_window_has_room_for_everything(tab):
    page = tab.page
    page.set_viewport_size({"width": 800, "height": 600})
    tab.open("orders")
    tab.type("\n")
    tab.press("Control+Enter")
    expect(tab.cells.first).to_be_in_viewport(ratio=1)
    for control in page.locator("button, select, input").all():
        expect(control).to_be_in_viewport(ratio=0.99)
    for area in (page.locator("#editor"), page.get_by_role("grid")):
        assert area.bounding_box()["width"] > 600
        assert area.bounding_box()["height"] > 160
    tab.show("Compiled")
    expect(tab.compiled).to_contain_text("__dbt__cte__priced_items")

    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 23, 28)")
    page.get_by_label("Theme").select_option("Light")
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
