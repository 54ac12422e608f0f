"""HTTP itself: how a body is framed, and what a connection does afterwards."""

import http.client
import json
import socket

import pytest

from rpc_server.server.app import MAX_BODY_BYTES
from rpc_server.server.listener import MAX_HEADER_BYTES

STATUS = b'{"jsonrpc": "2.0", "id": 1, "method": "status"}'
CHUNKED = b"Transfer-Encoding: chunked"


def post(header, body=b"", version=b"1.1"):
    return b"POST /jsonrpc HTTP/%b\r\nHost: localhost\r\n%b\r\n\r\n%b" % (version, header, body)


def length(number):
    return b"Content-Length: %d" % number


def chunks(*pieces):
    return b"".join(b"%x\r\n%b\r\n" % (len(piece), piece) for piece in (*pieces, b""))


@pytest.fixture
def connection(server):
    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as connection:
        yield connection


def answer(connection):
    response = http.client.HTTPResponse(connection)
    response.begin()
    return response.status, response.read()


@pytest.mark.parametrize(
    "sent",
    [
        post(length(-1), STATUS),
        post(b"Content-Length: many", STATUS),
        post(length(len(STATUS) + 1), STATUS),
        post(CHUNKED, b"zz\r\n" + STATUS),
        post(CHUNKED, chunks(STATUS)[:-20]),
        b"hello\r\n\r\n",
    ],
)
def test_a_request_that_is_framed_wrongly_is_refused_and_not_run(connection, sent):
    connection.sendall(sent)
    connection.shutdown(socket.SHUT_WR)
    status, body = answer(connection)
    assert status == 400
    assert b"result" not in body


def test_chunks_are_joined_up_to_the_limit_on_one_connection(connection):
    too_much = b" " * (MAX_BODY_BYTES + 1)
    for sent, expected in [
        (post(CHUNKED, chunks(STATUS[:5], STATUS[5:])), 200),
        (post(CHUNKED, chunks(too_much)), 413),
    ]:
        connection.sendall(sent)
        status, body = answer(connection)
        assert (status, json.loads(body)["jsonrpc"]) == (expected, "2.0")


def test_a_client_that_expects_100_is_told_to_go_on(connection):
    connection.sendall(post(length(len(STATUS)) + b"\r\nExpect: 100-continue"))
    assert connection.recv(100).startswith(b"HTTP/1.1 100 ")
    connection.sendall(STATUS)
    assert answer(connection)[0] == 200


def test_http_1_0_is_answered_and_closed(connection):
    connection.sendall(post(length(len(STATUS)), STATUS, b"1.0"))
    assert answer(connection)[0] == 200
    assert connection.recv(1) == b""


def test_headers_have_a_limit(connection):
    connection.sendall(post(b"X-Long: " + b"x" * MAX_HEADER_BYTES))
    assert answer(connection)[0] == 413
