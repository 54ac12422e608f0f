"""The three servers, each started as its users start it and called over HTTP in its own protocol."""

from __future__ import annotations

import http.client
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlencode

import msgspec
import psutil
from inotify_simple import INotify, flags

from benchmarks.peers import QUIET, peer_program
from benchmarks.report import seconds as seconds_of
from rpc_server.client.codec import encode_sql
from rpc_server.manifest import state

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
        # Of the pauses between polls, only the last can outlast the work, so `timed` leaves that one out.
        self._last_pause = 0.0
        self.connection = self.connect()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in self._processes():
            process.kill()
        self.process.wait()

    def timed(self, action: Callable[[], object], since: float | None = None) -> float:
        """Return the seconds that the action takes, less any pause before the poll that found it done."""
        self._last_pause, started = 0.0, since or time.perf_counter()
        action()
        return time.perf_counter() - started - self._last_pause

    def pause(self, seconds: float) -> None:
        """Leave a server in peace between two polls."""
        self._last_pause = seconds_of(lambda: time.sleep(seconds))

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
                time.sleep(0.001)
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
        while (now := msgspec.json.decode(self.call("status"), type=_Polled).result.state) != "ready":
            if now == "error":
                raise RuntimeError(f"{self.name}: {self.call('status')!r}")
            self.pause(0.02)


class Ours(JsonRpcServer):
    name = "rpc-server"

    def command(self) -> list[Any]:
        return [OUR_COMMAND, "serve", "--port", self.port]

    def sql(self, method: str, text: str, **params: Any) -> bytes:
        return self.call(method, sql=text, **params)

    def reload(self) -> None:
        """Nothing: it watches the files."""

    def wait_until_on_disk(self) -> None:
        """Block until the compiled SQL, the manifest and the saved parse are all written."""
        log, target = self.project / "server.log", self.project / "target"
        with INotify() as changes:
            changes.add_watch(log, flags.MODIFY)
            while b" Ready." not in log.read_bytes():
                if b"does not load" in log.read_bytes() or not changes.read(PATIENCE_SECONDS * 1000):
                    raise RuntimeError(log.read_text())
            changes.add_watch(target, flags.MOVED_TO)
            while not (target / state.FILE_NAME).exists():
                changes.read(PATIENCE_SECONDS * 1000)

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
            if (now := msgspec.json.decode(answer, type=_Polled).result.state) == "success":
                break
            if now == "failed":
                raise RuntimeError(f"{self.name}: {method} failed: {answer[-2000:]!r}")
            self.pause(0.005)
        return answer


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
