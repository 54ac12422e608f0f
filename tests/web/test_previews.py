"""The defer switch, the preview options and the Diff panel."""

import shutil

import pytest
from playwright.sync_api import expect

from rpc_server import Workspace
from tests.support.server import DUCKDB, write_project
from tests.web.scratch_tab import ScratchTab

FILES = {
    "dbt_project.yml": "name: shop\nprofile: shop\nmodels: {+materialized: table}",
    "models/parent.sql": "select i as id, '{{ target.schema }}' as place from range(3) t(i)",
    "models/child.sql": "{{ config(unique_key='id') }}\n"
    "select id, 12345678901234567890.10 as n from {{ ref('parent') }}",
}


@pytest.fixture(scope="module")
def server(module_serve, tmp_path_factory):
    """A developer's server, with nothing built, beside a production that is. Its `--state` is wrong."""
    project = write_project(tmp_path_factory.mktemp("shop"), FILES, DUCKDB | {"schema": "prod"})
    with Workspace.open(project) as workspace:
        workspace.build()
    shutil.move(project / "target", project / "prod-state")
    return module_serve(write_project(project, FILES, DUCKDB | {"schema": "dev"}), "--defer", "--state", "missing")


def test_deferring_and_inlining(visit, server):
    tab = ScratchTab(page := visit(server.url))
    expect(page.get_by_role("switch", name="Defer")).to_be_checked()
    page.get_by_role("switch", name="Defer").uncheck()
    tab.run("select distinct place from {{ ref('parent') }}")
    expect(page.locator("#run-error")).to_contain_text("does not exist")

    page.get_by_role("switch", name="Defer").check()
    page.get_by_label("Folder of the manifest").fill("prod-state")
    tab.click("Use it")
    expect(tab.compiled).to_contain_text('"prod"."parent"')
    tab.press("Control+Enter")
    expect(tab.cells).to_have_text(["prod"])
    expect(tab.panel).to_contain_text("From production: parent.")

    page.get_by_role("switch", name="Defer").uncheck()
    tab.click("Preview options")
    page.get_by_label("as CTEs").check()
    tab.press("Control+Enter")
    expect(tab.cells).to_have_text(["dev"])
    expect(tab.panel).to_contain_text("Read as CTEs: parent.")


def test_an_incremental_model_in_full(tab):
    tab.open("daily_revenue")
    expect(tab.compiled).to_contain_text("max(order_date)")
    tab.click("Preview options")
    tab.page.get_by_label("in full").check()
    expect(tab.compiled).not_to_contain_text("max(order_date)")


def test_a_diff_of_edited_text_against_production(visit, server):
    tab = ScratchTab(page := visit(server.url))
    tab.open("child")
    tab.write(
        "{{ config(unique_key='id') }} select id + 1 as id, 12345678901234567890.10 + 0.01 * (id % 2) as n, 1 as extra"
        " from {{ ref('parent') }}"
    )
    tab.show("Diff")
    page.get_by_label("What to compare with").select_option("With production")
    tab.click("Compare")
    tab.panel.get_by_label("Folder of the manifest").fill("prod-state")
    tab.press("Enter")
    tab.click("Compare")
    expect(tab.panel.get_by_role("status").locator("b")).to_have_text(["1 added", "1 removed", "1 changed", "1 same"])
    expect(tab.panel).to_contain_text("Columns added: extra")
    changed = page.get_by_role("table", name="First changed rows").locator("td")
    expect(changed).to_have_text(["2", "n", "12345678901234567890.10", "12345678901234567890.11"])
    tab.write("select 1")
    expect(tab.panel).to_contain_text("The text has changed since this comparison.")
