"""The docs site, opened as a file."""

import pytest
from playwright.sync_api import expect

from rpc_server import Workspace
from tests.support.server import write_project

PROPERTIES = """
sources:
  - name: crm
    schema: main
    tables:
      - name: people
        columns:
          - name: id
            data_tests: [{relationships: {arguments: {to: "ref('payments')", field: id}}}]
models:
  - name: totals
    description: |
      **Paid** sums. </script><script>document.title = 'ran'</script> <img src=x onerror="document.title = 'ran'"> <!--

      [bad](javascript:alert(1)) [good](https://example.com/) ![chart](https://example.com/chart.png)

      | a |
      | -: |
      | 1 |
    columns:
      - {name: TOTAL, description: The `sum` in euros, data_tests: [not_null]}
  - name: secret
    config: {docs: {show: false}}
exposures:
  - {name: board, type: dashboard, owner: {name: Finance}, url: "javascript:alert(1)", depends_on: ["ref('totals')"]}
"""
FILES = {
    "seeds/payments.csv": "id,cents\n1,250\n",
    "models/staged.sql": "select id, {{ euros('cents') }} as amount from {{ ref('payments') }}",
    "models/totals.sql": "select id, sum(amount) as total from {{ ref('staged') }} group by id",
    "models/unbuilt.sql": "select total * 2 as doubled from {{ ref('totals') }}",
    "models/secret.sql": "select id from {{ ref('totals') }}",
    "models/properties.yml": PROPERTIES,
    "models/overview.md": "{% docs __overview__ %}\n# Welcome\n{% enddocs %}",
    "macros/euros.sql": "{% macro euros(column) %}{{ column }} / 100{% endmacro %}",
    "macros/variant.sql": "{% macro default__euros() %}{% endmacro %}",
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The address of the single file, in a folder that has nothing else."""
    project = write_project(tmp_path_factory.mktemp("shop"), FILES)
    target = project / "target"
    with Workspace.open(project) as workspace:
        workspace.build(select="+totals", exclude="source:*")
        workspace.docs_generate()
        assert {"index.html", "manifest.json", "catalog.json"} <= {file.name for file in target.iterdir()}
        assert not (target / "static_index.html").exists()
        workspace.docs_generate(static=True)
    return (target / "static_index.html").rename(tmp_path_factory.mktemp("alone") / "docs.html").as_uri()


def test_a_page_has_its_description_columns_tests_and_sql(visit, site):
    page = visit(f"{site}#!/model/model.shop.totals#columns")
    description = page.locator(".markdown").first
    expect(description.locator("strong")).to_have_text("Paid")
    expect(description).to_contain_text("</script><script>document.title = 'ran'</script> <img src=x")
    expect(description.locator("a")).to_have_text(["good", "chart"])
    expect(description.locator("td")).to_have_css("text-align", "right")
    expect(page).to_have_title("totals · shop docs")

    cells = page.get_by_role("region", name="Columns").locator("td")
    expect(cells).to_have_text(["id", "INTEGER", "", "", "total", "DOUBLE", "The sum in euros", "not_null"])
    tests = page.get_by_role("region", name="Tests")
    tests.locator("summary").click()
    expect(tests).to_contain_text("where TOTAL is null")
    expect(page.get_by_role("region", name="Code")).to_contain_text("ref('staged')")
    page.get_by_role("tab", name="Compiled").click()
    expect(page.get_by_role("region", name="Code")).to_contain_text('from "shop"."main"."staged"')

    page.get_by_role("region", name="Used by").get_by_role("link", name="board").click()
    expect(page.locator("dl")).to_contain_text("Finance")
    expect(page.locator("a[href^=javascript]")).to_have_count(0)


def test_search(visit, site):
    page = visit(site)
    expect(page.get_by_role("heading", name="Welcome")).to_be_visible()
    found = page.get_by_role("listbox").get_by_role("option").locator("span")
    expect(found).to_have_text(["staged", "totals", "unbuilt", "crm.people", "payments", "board", "euros"])
    for words, labels in {
        "PAID": ["totals"],
        "cents": ["payments", "staged"],
        "secret": [],
        "crm": ["crm.people"],
    }.items():
        page.get_by_label("Search").fill(words)
        expect(found).to_have_text(labels)
    page.keyboard.press("Enter")
    expect(page.get_by_role("region", name="Tests")).to_contain_text("relationships")
    page.go_back()
    expect(page.get_by_role("heading", name="Welcome")).to_be_visible()


def test_model_and_column_lineage(visit, site):
    page = visit(f"{site}#/seed.shop.payments")
    lineage = page.get_by_role("region", name="Lineage")
    boxes = lineage.get_by_role("link").locator("text:first-of-type")
    expect(boxes).to_have_text(["payments", "staged", "totals"])
    expect(lineage).to_contain_text("The graph is cut off at totals.")
    page.get_by_label("Steps to show").select_option("All steps")
    expect(boxes).to_have_count(6)

    page.get_by_role("region", name="Columns").get_by_role("link", name="cents").click()
    expect(boxes).to_have_text(["cents", "amount", "total", "doubled"])
    lineage.get_by_role("link", name="unbuilt.doubled").press("Enter")
    expect(boxes).to_have_text(["doubled", "total", "amount", "cents"])
    expect(page.locator(".traced")).to_contain_text("doubled")


def test_an_empty_catalog_leaves_the_warehouse_unasked(tmp_path):
    files = FILES | {"models/everyone.sql": "select * from {{ source('crm', 'people') }}"}
    with Workspace.open(write_project(tmp_path, files)) as workspace:
        workspace.run_sql("create table people (id int, only_in_the_warehouse int)")
        for empty in (True, False):
            workspace.docs_generate(empty_catalog=empty)
            assert ("only_in_the_warehouse" in (tmp_path / "target/index.html").read_text()) != empty
