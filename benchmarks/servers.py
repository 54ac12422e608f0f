"""The three servers, each started as its users start it and called over HTTP in its own protocol."""

from __future__ import annotations

import http.client
import os
import socket
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlencode

import msgspec
import psutil

from benchmarks.peers import QUIET, peer_program
from rpc_server.client.codec import encode_sql

OUR_COMMAND = Path(sys.executable).with_name("rpc-server")
PATIENCE_SECONDS = 900


class Server:
    """A running process. `sql` gives the answer's bytes, so that no time goes on decoding in the client."""

    name: str

    def __init__(self, project: Path) -> None:
        self.project = project
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        command = list(map(str, self.command()))
        # A home of its own: dbt-core-interface remembers its projects there.
        environment = {**os.environ, **QUIET, "HOME": str(project), "DBT_PROFILES_DIR": str(project)}
        with (project / "server.log").open("w") as log:
            self.launched = time.perf_counter()
            self.process = subprocess.Popen(command, cwd=project, env=environment, stdout=log, stderr=log)
        self.connection = self.connect()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in self._processes():
            process.kill()
        self.process.wait()

    def command(self) -> list[Any]:
        raise NotImplementedError

    def sql(self, method: str, text: str) -> bytes:
        raise NotImplementedError

    def wait_until_loaded(self) -> None:
        """Return when SQL may be sent."""

    def reload(self) -> None:
        raise NotImplementedError

    def connect(self) -> http.client.HTTPConnection:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_SECONDS)
        while self.process.poll() is None:
            try:
                connection.connect()
                return connection
            except ConnectionRefusedError:
                time.sleep(0.005)
        raise RuntimeError(f"{self.name} exited:\n{(self.project / 'server.log').read_text()}")

    def send(self, verb: str, path: str, body: bytes | None = None, kind: str = "application/json") -> bytes:
        self.connection.request(verb, path, body, {"Content-Type": kind})
        response = self.connection.getresponse()
        answer = response.read()
        if response.status != 200:
            raise RuntimeError(f"{self.name}: {answer[:2000]!r}")
        return answer

    def megabytes(self) -> float:
        return sum(process.memory_info().rss for process in self._processes()) / 2**20

    def peak_megabytes(self) -> float:
        """Only Linux keeps the peak. Elsewhere this is the present size."""
        if not psutil.LINUX:
            return self.megabytes()
        return int(Path(f"/proc/{self.process.pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024

    def _processes(self) -> list[psutil.Process]:
        parent = psutil.Process(self.process.pid)
        return [*parent.children(recursive=True), parent]


class _Answer(msgspec.Struct):
    error: Any = None


class _State(msgspec.Struct):
    state: str = ""
    request_token: str = ""


class _Polled(msgspec.Struct):
    result: _State


class JsonRpcServer(Server):
    def call(self, method: str, **params: Any) -> bytes:
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": encode_sql(params)}
        answer = self.send("POST", "/jsonrpc", msgspec.json.encode(request))
        if b'"error"' in answer[:40] and (error := msgspec.json.decode(answer, type=_Answer).error):
            raise RuntimeError(f"{self.name}: {error}")
        return answer

    def wait_until_ready(self) -> None:
        while (state := msgspec.json.decode(self.call("status"), type=_Polled).result.state) != "ready":
            if state == "error":
                raise RuntimeError(f"{self.name}: {self.call('status')!r}")
            time.sleep(0.02)


class Ours(JsonRpcServer):
    name = "rpc-server"

    def command(self) -> list[Any]:
        return [OUR_COMMAND, "serve", "--port", self.port]

    def sql(self, method: str, text: str, **params: Any) -> bytes:
        return self.call(method, sql=text, **params)

    def reload(self) -> None:
        self.call("reload")

    def task(self, method: str, **params: Any) -> None:
        if msgspec.json.decode(answer := self.call(method, wait=True, **params))["result"]["result"] != "Success.":
            raise RuntimeError(f"{method} failed: {answer[-2000:]!r}")


class DbtRpc(JsonRpcServer):
    name = "dbt-rpc"

    def command(self) -> list[Any]:
        return [peer_program("dbt-rpc", "dbt-rpc"), "serve", "--host", "127.0.0.1", "--port", self.port]

    def wait_until_loaded(self) -> None:
        self.wait_until_ready()

    def sql(self, method: str, text: str) -> bytes:
        return self.task(method, sql=text, name="request")

    def task(self, method: str, **params: Any) -> bytes:
        answer = self.call(method, **params)
        # `list` answers at once, with no token.
        token = msgspec.json.decode(answer, type=_Polled).result.request_token
        while token:
            answer = self.call("poll", request_token=token, logs=False)
            if (state := msgspec.json.decode(answer, type=_Polled).result.state) == "success":
                break
            if state == "failed":
                raise RuntimeError(f"{self.name}: {method} failed: {answer[-2000:]!r}")
            time.sleep(0.005)
        return answer

    def reload(self) -> None:
        self.call("reload")
        time.sleep(0.1)
        self.wait_until_ready()


class CoreInterface(Server):
    name = "dbt-core-interface"

    def command(self) -> list[Any]:
        python = peer_program("dbt-core-interface", "python")
        return [python, "-m", "dbt_core_interface.server", "--host", "127.0.0.1", "--port", self.port]

    def wait_until_loaded(self) -> None:
        self.send("GET", "/api/v1/register?" + urlencode({"project_dir": self.project, "profiles_dir": self.project}))

    def sql(self, method: str, text: str) -> bytes:
        # It adds a limit of its own, which would collide with the query's.
        if method == "run_sql":
            return self.send("POST", "/api/v1/run?limit=100", text.removesuffix("limit 100").encode(), "text/plain")
        return self.send("POST", "/api/v1/compile", text.encode(), "text/plain")

    def reload(self) -> None:
        self.send("GET", "/api/v1/parse")
