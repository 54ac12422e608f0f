"""The files of schemas/ mean the same to a stock validator as to the server's own loader."""

import json

from jsonschema import Draft7Validator
from referencing import Registry
from referencing.jsonschema import DRAFT7

from rpc_server import schema
from tests.support.server import b64

DOCUMENTS = {path.as_uri(): json.loads(path.read_text()) for path in schema.ROOT.glob("*/*.json")}


def objects_in(value):
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from objects_in(item)


def test_no_rule_stands_beside_a_reference_where_draft_7_ignores_it():
    references = [each for each in objects_in(DOCUMENTS) if "$ref" in each]
    assert references
    assert [each for each in references if set(each) - {"$ref", "description"}] == []


def test_a_stock_validator_accepts_real_answers(server):
    registry = Registry().with_resources((uri, DRAFT7.create_resource(each)) for uri, each in DOCUMENTS.items())

    def call(method, **params):
        result = server.call(method, **params)
        for part, value in (("params", params), ("result", result)):
            reference = f"{schema.ROOT.as_uri()}/methods/{method}.json#/{part}"
            Draft7Validator({"$ref": reference}, registry=registry).validate(value)
        return result

    token = call("run_sql", sql=b64("select sum(hash(i)) from range(1000000000000) t(i)"), wait=False)["request_token"]
    assert call("poll", request_token=token)["end"] is None
    assert None in [row["end"] for row in call("ps")["rows"]]
    call("kill", task_id=token)
    call("ps", completed=True)
    call("run_sql", sql=b64("select 1"))
    call("status")
