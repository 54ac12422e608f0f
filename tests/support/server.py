"""A real server process, and a client that checks every response against schemas/."""

import base64
import http.client
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from decimal import Decimal
from functools import cache
from pathlib import Path

from jsonschema import Draft7Validator

from rpc_server import schema
from rpc_server.tasks.methods import METHODS, schema_name

PATIENCE = 60
DUCKDB = {"type": "duckdb", "path": "shop.duckdb", "threads": 4}


class RPCError(Exception):
    def __init__(self, error):
        super().__init__(f"{error['code']}: {error['data']}")
        self.code = error["code"]
        self.title = error["message"]
        self.data = error["data"]
        self.message = self.data["message"]


def b64(text):
    return base64.b64encode(text.encode()).decode()


def until(condition, what="the condition"):
    """The first true value that `condition` gives."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}."
        time.sleep(0.01)
    return value


def write_files(folder, files):
    """Each file's content is text or bytes. None deletes the file."""
    for name, content in files.items():
        path = Path(folder, name)
        if content is None:
            path.unlink()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())


def write_project(folder, files=None, output=None):
    """A project named `shop` with these files. Its profile has this output, or a DuckDB file."""
    profiles = {"shop": {"target": "dev", "outputs": {"dev": output or DUCKDB}}}
    defaults = {"dbt_project.yml": "name: shop\nversion: '1.0'\nprofile: shop\n", "profiles.yml": json.dumps(profiles)}
    write_files(folder, defaults | (files or {}))
    return Path(folder)


@cache
def _validator(reference):
    return Draft7Validator(schema.load(reference))


def check_response(method, response):
    """Fail unless this is a well-formed answer of this method, and no internal error."""
    _validator("parts/jsonrpc.json#/definitions/response").validate(response)
    known = isinstance(method, str) and method in METHODS
    if "result" in response:
        _validator(f"methods/{schema_name(method)}.json#/result").validate(response["result"])
        return
    errors = schema.method_schema(schema_name(method), "errors") if known else ()
    allowed = {error["code"] for error in errors} | {-32700, -32600, -32601, 10020}
    assert response["error"]["code"] in allowed, f"{method} does not list this error: {response['error']}"


class Client:
    """Each thread has a connection of its own, which is kept alive."""

    def __init__(self, port, token=None):
        self.port = port
        self.token = token
        self.url = f"http://127.0.0.1:{port}"
        self._local = threading.local()
        self._connections = []

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)

    def close(self):
        for connection in self._connections:
            connection.close()

    def http(self, method, path, body=None, headers=None):
        """The response, with its bytes under `body`."""
        # The server closes a connection that has long been idle, as that of a shared server may be.
        if time.monotonic() > getattr(self._local, "good_until", 0):
            self._local.connection = self.connect()
            self._connections.append(self._local.connection)
        self._local.good_until = time.monotonic() + 2 * PATIENCE
        authorization = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        self._local.connection.request(method, path, body, authorization | (headers or {}))
        response = self._local.connection.getresponse()
        response.body = response.read()
        return response

    def send(self, message, headers=None, parse_float=float):
        """Post a request, a batch or raw bytes, and return the checked response, or None if there is none."""
        body = message if isinstance(message, bytes) else json.dumps(message).encode()
        if not (text := self.http("POST", "/jsonrpc", body, headers).body):
            return None
        answer = json.loads(text, parse_float=parse_float, parse_constant=_not_json)
        requests = [each for each in (message if isinstance(message, list) else [message]) if isinstance(each, dict)]
        for response in answer if isinstance(answer, list) else [answer]:
            methods = (each.get("method") for each in requests if "id" in each and each["id"] == response["id"])
            check_response(next(methods, None), response)
        return answer

    def call(self, method, /, **params):
        return self._call(method, params)

    def error(self, method, /, **params):
        try:
            result = self.call(method, **params)
        except RPCError as error:
            return error
        raise AssertionError(f"{method} succeeded: {result}")

    def task(self, method, /, **params):
        """The `data` of a task that is waited for."""
        return self.call(method, wait=True, **params)["data"]

    def sql(self, method, text, /, **params):
        return self.call(method, sql=b64(text), **params)["data"]

    def compiled(self, text, /, **params):
        return self.sql("compile_sql", text, wait=True, **params)["compiled_sql"]

    def rows(self, text, /, **params):
        return self.sql("run_sql", text, wait=True, **params)["table"]["rows"]

    def exact_rows(self, text, /, **params):
        """The rows, with every number that has a fraction as a Decimal."""
        return self._call("run_sql", {"sql": b64(text), "wait": True, **params}, Decimal)["data"]["table"]["rows"]

    def finish(self, token):
        """Poll until the task ends, and return the last poll."""
        token = token["request_token"] if isinstance(token, dict) else token
        until(lambda: self.call("poll", request_token=token, logs=False)["state"] != "running", "the task to end")
        return self.call("poll", request_token=token)

    def wait_until_loaded(self):
        """The status, once it is `ready` or `error`."""
        return until(lambda: (status := self.call("status"))["state"] != "compiling" and status, "the project")

    def wait_until_ready(self):
        status = self.wait_until_loaded()
        assert status["state"] == "ready", status
        return status

    def _call(self, method, params, parse_float=float):
        response = self.send({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}, None, parse_float)
        if "error" in response:
            raise RPCError(response["error"])
        return response["result"]


class Server(Client):
    """`rpc-server serve` on a free port of loopback. With no project, `rpc-server demo`."""

    def __init__(self, project_dir, *flags, env=None, token=None, ulimit=None):
        self.project_dir = project_dir and Path(project_dir)
        self._output = tempfile.NamedTemporaryFile("ab", prefix="rpc-server-", suffix=".log")  # noqa: SIM115
        command = ["serve", "--project-dir", project_dir, "--profiles-dir", project_dir] if project_dir else ["demo"]
        command += ["--port", 0, *(["--token", token] if token else []), *flags]
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("DBT_", "RPC_SERVER_"))}
        # Not by `preexec_fn`: a fork of this process, with its libraries' threads, may not live to start the server.
        limited = ["bash", "-c", f'ulimit {ulimit} && exec "$@"', "bash"] if ulimit else []
        self.process = subprocess.Popen(
            [*limited, sys.executable, "-m", "rpc_server", *map(str, command)],
            cwd=project_dir,
            env=inherited | (env or {}),
            stdout=self._output,
            stderr=subprocess.STDOUT,
        )
        self.pid = self.process.pid
        super().__init__(int(self.wait_for_log(r"Listening on http://[\d.]+:(\d+)")[1]), token)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        self._output.close()

    @property
    def log(self):
        """All that the process has printed."""
        return Path(self._output.name).read_text()

    def wait_for_log(self, pattern):
        def found():
            running = self.process.poll() is None
            match = re.search(pattern, self.log)
            assert match or running, f"The server has ended:\n{self.log}"
            return match

        return until(found, f"{pattern!r} in the log")

    def write(self, files):
        write_files(self.project_dir, files)

    def stop(self, number=signal.SIGINT):
        """Send the signal, and return the exit status."""
        self.close()
        self.process.send_signal(number)
        try:
            return self.process.wait(PATIENCE)
        finally:
            self.process.kill()


def _not_json(constant):
    raise AssertionError(f"The response holds a bare {constant}, which is not JSON.")
