"""JSON-RPC framing, validation and the limits on a request."""

import json
import random

import pytest
from jsonschema import Draft7Validator

from rpc_server import schema
from rpc_server.server.app import MAX_BODY_BYTES
from rpc_server.server.protocol import MAX_BATCH_LENGTH, MAX_JSON_DEPTH
from rpc_server.tasks.methods import METHODS, schema_name, task_class
from tests.support.server import b64, check_response


def request(method, id=1, **params):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}


def notification(method, **params):
    return {"jsonrpc": "2.0", "method": method, "params": params}


@pytest.mark.parametrize("id", [0, -3, 1.5, 'a\n"é', None, 2**70])
def test_the_id_comes_back(server, id):
    assert server.send(request("ps", id))["id"] == id


@pytest.mark.parametrize("body", [b"", b"{", b"select 1", b'{"a": NaN}', b'"\xff"', b'"\\ud800"'])
def test_a_body_that_is_not_json(server, body):
    response = server.send(body)
    assert (response["id"], response["error"]["code"]) == (None, -32700)


@pytest.mark.parametrize(
    "message",
    [
        [],
        1,
        None,
        {"method": "status", "id": 1},
        {"jsonrpc": "1.0", "method": "status", "id": 1},
        {"jsonrpc": "2.0", "method": 1},
        {"jsonrpc": "2.0", "method": "status", "id": True},
        {"jsonrpc": "2.0", "method": "status", "id": 1, "params": "x"},
    ],
)
def test_json_that_is_not_a_request(server, message):
    assert server.send(message)["error"]["code"] == -32600


@pytest.mark.parametrize("content_type", ["application/x-www-form-urlencoded", "text/plain", "multipart/form-data"])
def test_the_content_type_is_not_checked(server, content_type):
    assert "result" in server.send(request("status"), {"Content-Type": content_type})


def test_a_byte_order_mark_and_a_chunked_body_are_fine(server):
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "status"}).encode("utf-8-sig")
    assert b'"result"' in server.http("POST", "/jsonrpc", iter([body[:9], body[9:]])).body


def test_an_unknown_method_gets_the_nearest_name(server):
    error = server.error("compile-sql")
    assert error.code == -32601
    assert "Did you mean 'compile_sql'?" in error.message


@pytest.mark.parametrize(
    ("params", "name"),
    [({}, "sql"), ({"sql": 1}, "sql"), ({"sql": "", "limt": 1}, "limt"), ({"sql": "", "limit": True}, "limit")],
)
def test_a_bad_param_is_named(server, params, name):
    error = server.error("run_sql", **params)
    assert (error.code, error.data["param"]) == (-32602, name)
    assert f"'{name}'" in error.message


def test_positional_params_are_refused(server):
    assert server.send(request("run_sql") | {"params": [b64("select 1")]})["error"]["code"] == -32602


def test_each_member_of_a_batch_stands_alone(server):
    answers = server.send(
        [
            request("compile_sql", "good", sql=b64("{{ 1 + 1 }}")),
            7,
            notification("status"),
            request("nothing", "unknown"),
            notification("nothing"),
            request("compile_sql", "broken", sql=b64("{{")),
            request("run_sql", "last", sql=b64("select 12345678901234567890::hugeint")),
        ]
    )
    outcomes = [(answer["id"], answer.get("error", {}).get("code")) for answer in answers]
    assert outcomes == [("good", None), (None, -32600), ("unknown", -32601), ("broken", 10004), ("last", None)]
    assert answers[-1]["result"]["data"]["table"]["rows"] == [[12345678901234567890]]


def test_notifications_run_and_get_no_answer(server):
    assert server.send(notification("run_sql", sql=b64("create table notified as select 1 as n"))) is None
    assert server.send([notification("run_sql", sql=b64("insert into notified values (2)"))]) is None
    assert server.rows("select sum(n) from notified") == [[3]]


def test_the_connection_is_kept_alive(server):
    assert not server.http("POST", "/jsonrpc", json.dumps(request("status"))).will_close


@pytest.mark.parametrize(
    ("body", "limit"),
    [
        (lambda: b" " * (MAX_BODY_BYTES + 1), MAX_BODY_BYTES),
        (lambda: json.dumps([request("status")] * (MAX_BATCH_LENGTH + 1)).encode(), MAX_BATCH_LENGTH),
        (lambda: b"[" * (MAX_JSON_DEPTH + 1) + b"]" * (MAX_JSON_DEPTH + 1), MAX_JSON_DEPTH),
        (lambda: b'{"a":' * 1_000_000, MAX_JSON_DEPTH),
    ],
)
def test_past_a_limit_the_refusal_names_it(server, body, limit):
    error = server.send(body())["error"]
    assert error["code"] == 10020
    assert f"{limit:,}" in error["data"]["message"]
    assert server.call("status")["state"] == "ready"


def test_every_method_has_one_class_and_one_valid_schema():
    assert sorted({schema_name(method) for method in METHODS}) == schema.method_names()
    for method in METHODS:
        assert schema_name(method) == task_class(method).METHOD_NAME
        for part in ("params", "result"):
            Draft7Validator.check_schema(schema.method_schema(schema_name(method), part))


def test_discover_describes_every_method(server):
    document = server.call("rpc.discover")
    methods = {method["name"]: method for method in document["methods"]}
    assert list(methods) == list(METHODS)
    assert "$ref" not in json.dumps(document)
    assert [param["name"] for param in methods["run_sql"]["params"] if param["required"]] == ["sql"]
    assert {"code": 10003, "message": "Database Error"} in methods["run_sql"]["errors"]


TEXTS = [
    "",
    " ",
    "orders",
    "a b",
    "+",
    "é\0",
    "../x",
    "{{",
    "x" * 5000,
    "2020-01-01",
    b64("select 1"),
    b64("{{ x.y }}"),
]
NUMBERS = [0, 1, -1, 2.0, 0.5, 1e300, 10**30]


def arbitrary(rng, kind=None, depth=0):
    match kind or rng.choice(["string", "number", "boolean", "null", "array", "object"][: 6 if depth < 2 else 4]):
        case "string":
            return rng.choice(TEXTS)
        case "number" | "integer":
            return rng.choice(NUMBERS)
        case "boolean":
            return rng.random() < 0.5
        case "array":
            return [arbitrary(rng, depth=depth + 1) for _ in range(rng.randrange(3))]
        case "object":
            return {rng.choice(TEXTS): arbitrary(rng, depth=depth + 1) for _ in range(rng.randrange(3))}


def arbitrary_params(rng, shape):
    """Mostly of the declared types, so that they get past validation and into the method."""
    params = {}
    for name, member in shape["properties"].items():
        if name in shape.get("required", ()) or rng.random() < 0.25:
            kinds = member.get("type", [None])
            kind = kinds if isinstance(kinds, str) else rng.choice(kinds)
            params[name] = arbitrary(rng, kind if rng.random() < 0.93 else None)
    if "sql" in params and rng.random() < 0.7:
        params["sql"] = b64(rng.choice([*TEXTS, "select id from {{ ref('orders') }}"]))
    return params | ({"wait": True} if "wait" in shape["properties"] else {})


def test_arbitrary_json_never_causes_an_internal_error(serve, project):
    server = serve(project)
    rng = random.Random(1)
    for method in METHODS:
        shape = schema.method_schema(schema_name(method), "params")
        for _ in range(25):
            params = arbitrary_params(rng, shape) if rng.random() < 0.9 else arbitrary(rng)
            body = json.dumps(request(method) | {"params": params})
            response = json.loads(server.http("POST", "/jsonrpc", body).body)
            assert response.get("error", {}).get("code") != -32603, body[:500]
            check_response(method, response)
    for _ in range(100):
        server.send(arbitrary(rng))
    assert "Traceback" not in server.log
