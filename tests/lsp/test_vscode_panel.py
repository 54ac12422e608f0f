"""The VS Code extension's results panel, and its list of settings."""

import json
import subprocess
from html.parser import HTMLParser
from pathlib import Path

import pytest

from rpc_server.lsp.settings import Settings

EXTENSION = Path(__file__).parents[2] / "clients/vscode"
MARKUP = "<img src=x onerror='a()'>&amp;</td>"
TABLE = {"column_names": [MARKUP], "column_types": [MARKUP], "rows": [[MARKUP], [None]], "truncated": True}


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(html + "<hr>")

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.append(data)


@pytest.mark.parametrize(
    ("result", "count"),
    [
        ({"compiled_sql": MARKUP, "table": TABLE}, 5),
        ({"results": [{"status": "error", "unique_id": MARKUP, "message": MARKUP}]}, 3),
        ({"error": MARKUP}, 2),
    ],
)
def test_values_stay_text(result, count):
    script = "console.log(require('./src/results').resultPage(JSON.parse(process.argv[1])))"
    page = Page(
        subprocess.check_output(
            ["node", "-e", script, json.dumps(result | {"title": MARKUP})], cwd=EXTENSION, text=True
        )
    )
    assert "img" not in page.tags
    assert page.texts.count(MARKUP) == count


def test_the_server_knows_every_setting(tmp_path):
    declared = json.loads((EXTENSION / "package.json").read_text())["contributes"]["configuration"]["properties"]
    values = {"string": "x", "boolean": True, "integer": 1, "object": {"a": 1}}
    for name, each in declared.items():
        if name != "rpc-server.path":
            assert Settings().with_options({name.partition(".")[2]: values[each["type"]]}, tmp_path) != Settings()
