"""The examples in the README and the guides, run as they are written against `rpc-server demo`."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.server import check_response

ROOT = Path(__file__).parents[2]


def examples(page, language, containing=""):
    blocks = re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)
    found = [block for block in blocks if containing in block]
    assert found, f"{page} has no such example."
    return [pytest.param(block, id=f"{language}-{number}") for number, block in enumerate(found, 1)]


@pytest.fixture(scope="module")
def on_demo(module_serve):
    """Points an example at this test's server."""
    server = module_serve(None)
    server.wait_until_ready()
    return lambda example: example.replace("127.0.0.1:8580", f"127.0.0.1:{server.port}")


def shell(script, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "no_proxy": "127.0.0.1"}
    command = ["bash", "-e", "-o", "pipefail", "-c", script]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("example", examples("README.md", "sh", "curl "))
def test_curl(example, on_demo, tmp_path):
    output = shell(on_demo(example), tmp_path).strip()
    methods = re.findall(r'"method": *"(.*?)"', example)
    assert methods
    for method in methods:
        response, end = json.JSONDecoder().raw_decode(output)
        output = output[end:].strip()
        check_response(method, response)
        assert "error" not in response
        assert response["result"].get("result", "Success.") == "Success."
    assert not output


@pytest.mark.parametrize("example", examples("docs/guides/terminal.md", "sh", "--url"))
def test_commands(example, on_demo, tmp_path):
    assert shell(on_demo(example), tmp_path)


def test_python(on_demo, capsys):
    """The page's examples build on one another, and each `print` with a comment shows what it prints."""
    code = "".join(example.values[0] for example in examples("docs/guides/clients.md", "python"))
    exec(on_demo(code), names := {})
    names["client"].close()
    promised = re.findall(r"print\(.*\)  # (.*)", code)
    assert promised
    assert set(promised) <= set(capsys.readouterr().out.splitlines())


def test_the_walkthrough(serve, tmp_path):
    """Its first block starts the demo, and the others run in the demo's folder beside it."""
    serve(None, "--dir", tmp_path / "shop").wait_until_ready()
    printed = "".join(shell(each.values[0], tmp_path / "shop") for each in examples("docs/walkthrough.md", "sh")[1:])
    assert re.search(r"0 added, [1-9]\d* removed, 0 changed", printed)
    assert "Completed successfully" in printed
    assert (tmp_path / "shop/target/static_index.html").exists()
