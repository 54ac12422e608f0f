"""Running a query, and what can be done with its rows."""

from pathlib import Path

from playwright.sync_api import expect

from tests.support import csv_cases
from tests.support.server import until
from tests.web.scratch_tab import ENDLESS

# Each case selects what is between the arrows, and expects this one value.
SELECTIONS = {
    "{% set s = 'returned' %}\nnope;\n→select count(*) from {{ ref('orders') }} where status != '{{ s }}'←": "94",
    "{% set a = 2 %}{% set b %}{{ a }} + 1{% endset %}\n→select {{ b }} + {{ ten() }}←"
    "\n{% macro ten() %}10{% endmacro %}{% set a = 0 %}": "13",
    "{% set xs = [] %}{% for i in [1, 2, 3] if i > 1 %}text {{ i }}{% do xs.append(i) %}{% endfor %}"
    "{{ xs.append('%} ' | length) }}\n→select {{ xs | sum }}←": "8",
    "{% if false %}{% set n = 1 %}{% else %}{% set n = 2 %}{% endif %}{# {% set n = 3 %} #}→select {{ n }}←": "2",
    "{% for i in [7, 8] %}{% if i > 7 %}{% set j = i * 2 %}\n→select {{ j }}← union all {% endif %}{% endfor %}": "14",
    "{% set ns = namespace(n=0) %}{% for i in range(4) %}{% set ns.n = ns.n + i %}{% endfor %}→select {{ ns.n }}←": "6",
    "{% set xs = [] %}{% for i in [1, 2, 3] %}{% if i > 2 %}{% break %}{% endif %}{% set _ = xs.append(i) %}"
    "{% endfor %}→select {{ xs | sum }}←": "3",
    "{% do run_query('select nope') %}{% set unused = run_query('select nope') %}{% set k = 5 %}→select {{ k }}←": "5",
}


def download(tab, button):
    with tab.page.expect_download() as started:
        tab.click(button)
    return Path(started.value.path()).read_bytes().decode("utf-8-sig")


def test_a_first_visit_runs_and_values_stay_exact_text(tab):
    tab.press("Control+Enter")
    expect(tab.summary).to_contain_text("rows · ")
    tab.run("""select 12345678901234567890.10, null, 'NULL', '<img src=x>' as "<i>", {'rows': [1.10]}""")
    expect(tab.cells).to_have_text(["12345678901234567890.10", "NULL", "NULL", "<img src=x>", '{"rows":[1.10]}'])
    expect(tab.panel.locator(".null")).to_have_count(1)
    expect(tab.panel.locator("img, i")).to_have_count(0)


def test_json_null_and_rows_affected(tab):
    tab.run("""select v::json from (values ('null'), (null), ('"null"')) t(v)""")
    expect(tab.cells).to_have_text(["null", "NULL", '"null"'])
    tab.run("create temp table t as select * from range(5) r(i); update t set i = 0 where i > 1")
    expect(tab.summary).to_contain_text("3 rows affected")
    tab.write("{% do run_query('create table made (a int)') %}select 1")
    expect(tab.page.locator("#compiled")).to_contain_text("Not run: 1 statement")


def test_csv_is_safe_for_a_spreadsheet_and_says_so(tab):
    tab.run(csv_cases.SQL)
    expect(tab.page.get_by_role("columnheader").first).to_contain_text("=0")
    assert download(tab, "Download CSV") == "\r\n".join(csv_cases.LINES) + "\r\n"
    expect(tab.panel.get_by_role("alert")).to_contain_text("would run as a formula got an apostrophe")
    assert ",=1+1," in download(tab, "Download unchanged")


def test_a_range_of_cells_is_copied(tab):
    tab.run("select i, 'r' || i, i * 1.50, if(i = 3, '=A1', null) from range(5) t(i)")
    expect(tab.cells).to_have_count(20)
    tab.cells.nth(5).drag_to(tab.cells.nth(10))
    tab.press("Control+c")
    assert tab.clipboard() == "r1\t1.50\nr2\t3.00"
    tab.press("Shift+ArrowDown", "Shift+ArrowRight", "Control+c")
    assert tab.clipboard() == "r1\t1.50\t\nr2\t3.00\t\nr3\t4.50\t'=A1"
    expect(tab.panel).to_contain_text("Copied 9 cells. 1 value that a spreadsheet")
    tab.cells.nth(15).click()
    tab.press("Control+c")
    assert tab.clipboard() == "=A1"
    tab.cells.nth(10).click(modifiers=["Shift"])
    expect(tab.page.get_by_role("gridcell", selected=True)).to_have_text(["3.00", "NULL", "4.50", "=A1"])
    tab.page.get_by_role("columnheader").first.click(force=True)
    tab.press("Control+c")
    assert tab.clipboard() == "0\n1\n2\n3\n4"


def test_the_grid_holds_only_the_rows_in_view(tab):
    tab.run("select i, i::hugeint * 100000000000000000001 from range(100001) t(i)")
    expect(tab.summary).to_contain_text("First 100,000 rows")
    tab.page.get_by_role("grid").press("Control+End")
    last = tab.cells.last
    expect(last).to_have_text("9999900000000000000099999")
    expect(last).to_be_in_viewport()
    assert last.evaluate("cell => cell.scrollWidth <= cell.clientWidth")
    assert tab.page.get_by_role("row").count() < 40
    tab.cells.nth(tab.cells.count() - 4).click()
    tab.press("Control+c")
    assert tab.clipboard() == "99998"


def test_a_selection_gets_the_definitions_that_it_uses(tab):
    for marked, value in SELECTIONS.items():
        before, selected, after = marked.replace("←", "→").split("→")
        tab.write(before + selected + after)
        tab.press("Control+f")
        tab.page.get_by_role("textbox", name="Find").fill(selected)
        tab.press("End", "Enter", "Control+Enter")
        expect(tab.cells).to_have_text([value])

    tab.write("{% set x = 1 %}select 5;\nselect nope()")
    tab.press("Shift+Home", "Control+Enter")
    expect(tab.page.locator("#run-error")).to_contain_text("At line 2, column 8")


def test_the_chosen_cte_holds(tab):
    query = "with {% for n in [1, 2] %}c{{ n }} as (select {{ n * FACTOR }}), {% endfor %}z as (select 0) -- , y as (\n"
    choice = tab.page.get_by_label("What to run")
    tab.write(query.replace("FACTOR", "10") + "select * from z")
    expect(choice.locator("option")).to_have_text(["Whole query", "CTE c1", "CTE c2", "CTE z"])
    choice.select_option("c2")
    tab.page.click("#run")
    expect(tab.cells).to_have_text(["20"])
    tab.write("{{ broken")
    expect(tab.page.locator("#compiled")).to_contain_text("Not compiled")
    tab.click("New tab")
    tab.tabs.first.click()
    tab.run(query.replace("FACTOR", "100") + "select * from z")
    expect(tab.cells).to_have_text(["200"])
    expect(tab.summary).to_contain_text("1 row of c2")


def test_run_during_a_run_says_why_not_and_escape_cancels(tab, demo):
    def running():
        return [row for row in demo.call("ps")["rows"] if row["method"] == "run_sql"]

    tab.run(ENDLESS)
    until(running)
    tab.run("select 42")
    expect(tab.panel.get_by_role("alert")).to_contain_text("still running a query")
    tab.click("Stop it and run again")
    expect(tab.cells).to_have_text(["42"])
    until(lambda: not running())

    tab.write(ENDLESS)
    tab.press("Control+a", "Control+Enter")
    until(running)
    tab.press("Escape")
    expect(tab.summary).to_contain_text("Cancelled")
    until(lambda: not running())


def test_column_summary_and_chart(tab):
    tab.run("from (values ('b', 10), ('a', -2), ('b', 9), ('c', null)) t(name, n)")
    tab.click("Summary", "tab")
    rows = tab.panel.locator("tbody tr")
    expect(rows.nth(0).locator("th, td")).to_have_text(["name", "VARCHAR", "0", "3", "a", "c", "", "b (2)"])
    expect(rows.nth(1).locator("th, td")).to_have_text(["n", "INTEGER", "1", "3", "-2", "10", "5.66667", ""])
    tab.click("Chart", "tab")
    expect(tab.panel.locator("rect title")).to_have_text(["b: 19", "a: -2"])
    tab.panel.get_by_label("Value").select_option("Number of rows")
    tab.panel.get_by_label("Kind of chart").select_option("Line")
    expect(tab.panel.locator("circle title")).to_have_text(["b: 2", "a: 1", "c: 1"])
