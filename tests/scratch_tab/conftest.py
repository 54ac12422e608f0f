import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.server import PATIENCE

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "These tests need chromium on PATH."
    expect.set_options(timeout=PATIENCE * 500)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=[*QUIET, "--disable-sync", "--no-first-run"])


@pytest.fixture
def visit(browser):
    """Opens a server's page. The test fails if the page throws, breaks its policy, or asks another origin."""
    faults = []
    with browser.new_context(viewport={"width": 1280, "height": 760}) as context:

        def open_page(server):
            page = context.new_page()
            page.set_default_timeout(PATIENCE * 500)
            page.on("pageerror", faults.append)
            page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message))
            page.on("request", lambda request: server.url in request.url or faults.append(request))
            page.goto(server.url)
            return page

        yield open_page
    assert not faults
