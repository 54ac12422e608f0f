import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from rpc_server.bundle import NOT_BUILT, STATIC
from tests.support.server import PATIENCE, Server
from tests.web.scratch_tab import ScratchTab

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="package")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "These tests need chromium on PATH."
    assert STATIC.is_dir(), NOT_BUILT
    expect.set_options(timeout=PATIENCE * 500)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=[*QUIET, "--disable-sync", "--no-first-run"])


@pytest.fixture
def context(browser):
    """A browser profile of the test's own, so with empty storage."""
    with browser.new_context(viewport={"width": 1280, "height": 760}, permissions=["clipboard-read"]) as context:
        context.set_default_timeout(PATIENCE * 500)
        yield context


@pytest.fixture
def visit(context):
    """Opens an address in a new window. The test fails if the page throws, breaks its policy, or asks elsewhere."""
    faults = []

    def open_page(url):
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message))
        page.on("request", lambda request: url.split("#")[0] in request.url or faults.append(request))
        page.goto(url)
        return page

    yield open_page
    assert not faults


@pytest.fixture(scope="package")
def demo():
    with Server(None) as server:
        server.wait_until_ready()
        # Or the connection would sit idle until the server closed it. The next call opens another.
        server.close()
        yield server


@pytest.fixture
def tab(visit, demo):
    """The demo's scratch tab, on a first visit."""
    tab = ScratchTab(visit(demo.url))
    expect(tab.compiled).to_contain_text('"shop"."main"')
    return tab
