"""Clients that stay silent or stop reading hold up nobody else."""

import json
import resource
import socket
from contextlib import ExitStack

import psutil

from rpc_server.server import outbox
from tests.support.server import b64, until


def post(sql, times=1):
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "compile_sql", "params": {"sql": b64(sql)}})
    return f"POST /jsonrpc HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode() * times


def connections(stack, server, count):
    return [stack.enter_context(socket.create_connection(("127.0.0.1", server.port))) for _ in range(count)]


def test_idle_connections_block_no_probe(serve, project):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 2048), hard))
    server = serve(project, ulimit="-Sn 1024")
    with ExitStack() as stack:
        connections(stack, server, 1200)
        assert server.http("GET", "/health").status == 200
        assert server.compiled("{{ 1 }}") == "1"


def test_clients_that_stop_reading_hold_bounded_memory_and_no_thread_that_others_need(serve, project):
    # glibc keeps tens of freed MB at the top of each thread's heap. Mapping large blocks shows what the server holds.
    server = serve(project, env={"MALLOC_MMAP_THRESHOLD_": str(2**20)})
    server.wait_until_ready()
    memory = psutil.Process(server.pid).memory_info
    before, size = memory().rss, 15_000_000
    clients = 3 * outbox.MAX_UNSENT_BYTES // size
    with ExitStack() as stack:
        for connection in connections(stack, server, clients):
            connection.sendall(post(f"{{{{ 'x' * {size} }}}}", times=2))
        until(lambda: server.log.count("method=compile_sql code=ok") >= clients, "the answers")
        assert server.compiled("{{ 1 }}") == "1"
        until(lambda: memory().rss - before < 2 * outbox.MAX_UNSENT_BYTES, "the memory to be freed")


def test_a_client_that_is_reading_keeps_its_answer(monkeypatch):
    monkeypatch.setattr(outbox, "MAX_UNSENT_BYTES", 10)
    box = outbox.Outbox()
    reading, stalled, newest = (box.add(b"0123456789") for _ in range(3))
    stalled.last_read -= 60
    box.trim()
    assert box.held_bytes == 20
    assert (reading.dropped, stalled.dropped, newest.dropped) == (False, True, False)
