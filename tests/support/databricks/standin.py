"""A Databricks workspace on loopback: HTTP in front, a record of statements, and faults on demand."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from tests.support.databricks import syntax
from tests.support.databricks.fixtures import ENDLESS
from tests.support.databricks.rest import ACCESS_TOKEN, Rest
from tests.support.databricks.thrift import Service
from tests.support.databricks.tls import self_signed
from tests.support.databricks.warehouse import Warehouse

TOKEN = "dummy-personal-token"
WAREHOUSE_PATH = "/sql/1.0/warehouses/standin"


class StandIn:
    def __init__(self, folder):
        self.warehouse = Warehouse(folder)
        self.service = Service(self)
        self.rest = Rest(self)
        self._own_session = self.warehouse.open("main", "default")
        self.reset()
        self._folder = folder
        self._listeners = []
        self.url = f"http://127.0.0.1:{self._listen()}"

    def _listen(self, tls=None):
        listener = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        listener.bed = self
        if tls:
            listener.socket = tls.wrap_socket(listener.socket, server_side=True)
        self._listeners.append(listener)
        threading.Thread(target=listener.serve_forever, args=(0.2,), daemon=True).start()
        return listener.server_port

    def close(self):
        for listener in self._listeners:
            listener.shutdown()
            listener.server_close()
        self.warehouse.close()

    def reset(self):
        """Forget the record and the faults. Tables stay."""
        self.operations = []
        self.http_faults = []
        #: How many more connections are opened and then disowned, as by a warehouse that is starting.
        self.cold_sessions = 0
        #: Results are offered as downloads if this is a list: the statuses to answer with before the file.
        self.download_faults = None
        self.runtime = "17.3.x-scala2.13"
        self.stalled = threading.Event()
        self._fails = lambda sql: False
        self._stall = re.escape(ENDLESS)
        self.rest.reset()

    def settings(self, schema, **more):
        """A profile's output that leads here and nowhere else."""
        parameters = {"_connection_uri": self.url + more.get("http_path", WAREHOUSE_PATH)}
        parameters |= {"_retry_stop_after_attempts_count": 1}
        return {
            "type": "databricks",
            "host": self.url,
            "http_path": WAREHOUSE_PATH,
            "token": TOKEN,
            "catalog": "main",
            "schema": schema,
            **more,
            "connection_parameters": parameters | more.get("connection_parameters", {}),
        }

    def settings_over_tls(self, schema, **more):
        """The connector then builds its own address, as for a real workspace, and so `http_path` counts."""
        context, certificate = self_signed(self._folder)
        parameters = {"_port": self._listen(context), "_tls_trusted_ca_file": str(certificate)}
        return {**self.settings(schema, **more), "host": "127.0.0.1", "connection_parameters": parameters}

    def execute(self, sql):
        """Run a statement off the record."""
        return self.warehouse.run(self._own_session, sql)

    def entry(self, schema, name, catalog="main"):
        """What is noted about a relation (tags, properties, grants and so on), or None."""
        return self.warehouse.catalog.entries.get((catalog, schema, name))

    def fail(self, pattern):
        """Refuse every statement that matches."""
        self._fails = lambda sql: re.search(pattern, sql, re.I | re.S)

    def fail_at(self, position):
        """Refuse one statement, counting from the start of the record."""
        self._fails = lambda sql: len(self.operations) == position + 1

    def stall(self, pattern):
        """Hold every statement that matches until it is cancelled. `stalled` is set when one is held."""
        self._stall = pattern

    def break_http(self, pattern, status, *, after_running=False, retry_after=0):
        """Answer the next matching request with this status, or for None hang up."""
        self.http_faults.append((pattern.encode(), status, after_running, retry_after))

    @property
    def statements(self):
        """What was sent since the last `reset`, without comments and with single spaces."""
        return [" ".join(syntax.bare(operation.sql).split()) for operation in self.operations]

    def start(self, operation):
        self.operations.append(operation)
        if re.search(self._stall, operation.sql, re.I | re.S):
            self.stalled.set()
        elif self._fails(operation.sql):
            operation.fail("[INJECTED] The stand-in was told to refuse this statement.")
        else:
            try:
                operation.finish(self.warehouse.run(operation.session, operation.sql))
            except Exception as error:
                operation.fail(str(error))


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        bed, url = self.server.bed, urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        is_public = url.path.startswith(("/oidc/", "/.well-known/"))
        if url.path.startswith("/files/"):
            status = bed.download_faults.pop() if bed.download_faults else 200
            self._reply(status, bed.service.files[url.path] if status == 200 else b"")
        elif not is_public and self.headers["Authorization"] not in (f"Bearer {TOKEN}", f"Bearer {ACCESS_TOKEN}"):
            self._reply(401, b"{}")
        elif url.path.startswith("/sql/"):
            self._thrift(bed, url.path, body)
        else:
            sent = json.loads(body) if body.startswith(b"{") else dict(parse_qsl(url.query or body.decode()))
            reply = bed.rest.answer(url.path, sent)
            self._reply(404 if reply is None or "error_code" in reply else 200, json.dumps(reply or {}).encode())

    do_GET = do_PUT = do_PATCH = do_POST

    def _thrift(self, bed, path, body):
        fault = next((fault for fault in bed.http_faults if re.search(fault[0], body)), None)
        if fault is None:
            return self._reply(200, bed.service.answer(path, body))
        bed.http_faults.remove(fault)
        _, status, after_running, retry_after = fault
        if after_running:
            bed.service.answer(path, body)
        self.close_connection = True
        return status and self._reply(status, b"", retry_after)

    def _reply(self, status, body, retry_after=0):
        self.send_response(status)
        self.send_header("Retry-After", str(retry_after))
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
