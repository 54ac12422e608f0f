"""Every relative link in the manual leads to a file and a heading, and the README lists every page."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2].resolve()
MANUAL = sorted((ROOT / "docs").rglob("*.md"))
PAGES = [*MANUAL, *(ROOT / name for name in ("README.md", "CHANGELOG.md", "proofs/README.md"))]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    """The page's headings, as GitHub spells them in a link."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(page):
    """Each relative link's file, and its anchor or empty text."""
    found = re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose(page))
    return {((page.parent / path).resolve() if path else page, anchor) for path, anchor in found}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_lead_somewhere(page):
    assert [file for file, _ in links(page) if not file.exists()] == []
    assert [(file, anchor) for file, anchor in links(page) if anchor and anchor not in anchors(file)] == []


def test_the_readme_lists_every_page():
    assert set(MANUAL) - {file for file, _ in links(ROOT / "README.md")} == set()
