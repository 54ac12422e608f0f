import re

from rpc_server import client, schema
from rpc_server.client.errors import from_answer
from rpc_server.tasks.methods import METHODS
from scripts import generate


def test_no_generated_file_is_stale():
    assert not list(generate.stale_files()), "Run `python -m scripts.generate`."


def test_the_client_has_a_method_for_each_rpc():
    wanted = {re.sub(r"[.-]", "_", name.removeprefix("rpc.")) for name in METHODS}
    assert wanted == {name for name in vars(client.methods.Methods) if not name.startswith("_")}


def test_each_error_code_has_its_class():
    errors = schema.load("parts/errors.json#/definitions")
    # The client never sends what is not JSON.
    for error in (each for name, each in errors.items() if name != "parse"):
        raised = from_answer({"code": error["code"], "data": {"message": "Why."}})
        assert (raised.code, raised.title) == (error["code"], error["message"])
        assert type(raised).__name__ in client.__all__


def test_links_within_the_reference_lead_somewhere():
    page = (generate.ROOT / "docs/reference/methods.md").read_text()
    headings = re.findall(r"^#+ (.*)", page, re.MULTILINE)
    anchors = [re.sub(r"[`.]", "", heading).lower().replace(" ", "-") for heading in headings]
    assert len(anchors) == len(set(anchors))
    assert set(re.findall(r"\]\(#(.*?)\)", page)) <= set(anchors)
