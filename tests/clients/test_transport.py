"""The client against a stand-in that misbehaves."""

import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from rpc_server import client as sdk


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.connections.append(self.connection)
        body = self.server.answer(request)
        if body is None:
            self.close_connection = True
            return
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body))


def result(value):
    return lambda request: json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": value}).encode()


@pytest.fixture
def stand_in():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.connections, server.answer, server.url = [], result(7), f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        with sdk.Client(server.url) as server.client:
            yield server
        server.shutdown()


def test_a_connection_is_kept_until_the_server_closes_it(stand_in):
    assert [stand_in.client.reload(), stand_in.client.reload()] == [7, 7]
    stand_in.connections[0].shutdown(socket.SHUT_RDWR)
    assert stand_in.client.reload() == 7
    first, second, third = stand_in.connections
    assert first is second is not third


def test_a_request_that_gets_no_answer_is_not_sent_again(stand_in):
    stand_in.client.reload()
    stand_in.answer = lambda _: None
    with pytest.raises(sdk.ConnectionFailed, match="may have been carried out") as raised:
        stand_in.client.run_sql("insert into t values (1)")
    assert (raised.value.data["sent"], len(stand_in.connections)) == (True, 2)


def test_a_port_that_nothing_listens_on():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(ConnectionError, match="Cannot reach") as raised:
            sdk.Client(f"127.0.0.1:{unused.getsockname()[1]}").status()
    assert raised.value.data["sent"] is False


@pytest.mark.parametrize(
    ("params", "named"),
    [({"limt": 1}, "Did you mean 'limit'"), ({"limit": "1"}, "'limit'"), ({"vars": {1: ...}}, "JSON")],
)
def test_bad_params_are_not_sent(stand_in, params, named):
    with pytest.raises(sdk.InvalidParams, match=named):
        stand_in.client.run_sql("select 1", **params)
    assert not stand_in.connections


@pytest.mark.parametrize(
    "answer", [result("7"), lambda _: b"<html>", lambda _: b"[]", lambda _: result(7)({"id": 99}), lambda _: b"\xff"]
)
def test_bad_answers_are_refused(stand_in, answer):
    stand_in.answer = answer
    with pytest.raises(sdk.InvalidResponse):
        stand_in.client.reload()


def test_validation_can_be_switched_off(stand_in):
    stand_in.answer = result({"new": 1})
    with sdk.Client(stand_in.url, validate=False) as client:
        assert client.call("from_a_later_version", anything=1) == {"new": 1}


@pytest.mark.parametrize("arguments", [("ftp://127.0.0.1",), ("http://",), ("127.0.0.1:x",), ("127.0.0.1", "a\nb")])
def test_a_bad_url_or_token_is_named(arguments):
    with pytest.raises(sdk.InvalidParams, match=r"URL|token"):
        sdk.Client(*arguments)
