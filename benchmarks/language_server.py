"""How long the language server takes, from a client's message to the server's answer."""

from __future__ import annotations

import json
import random
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.report import Figures, p95, seconds
from benchmarks.run import SIZES, Run
from benchmarks.servers import OUR_COMMAND

FILES = 5
KEYS_A_FILE = 4

Json = dict[str, Any]


class Client:
    """As little as a client can be, so that the time is the server's."""

    def __init__(self, root: Path) -> None:
        self._process = subprocess.Popen([OUR_COMMAND, "lsp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._count = 0
        self.ask("initialize", {"rootUri": root.as_uri(), "capabilities": {}, "processId": None})
        self.tell("initialized", {})

    def close(self) -> None:
        self.ask("shutdown", None)
        self.tell("exit", None)
        self._process.wait()

    def tell(self, method: str, params: Json | None, **more: int) -> None:
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
        self._process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self._process.stdin.flush()

    def ask(self, method: str, params: Json | None) -> Any:
        self._count += 1
        self.tell(method, params, id=self._count)
        return self.receive(lambda message: message.get("id") == self._count)["result"]

    def receive(self, is_wanted: Callable[[Json], object]) -> Json:
        while True:
            length = int(self._process.stdout.readline().partition(b":")[2])
            while self._process.stdout.readline().strip():
                pass
            if is_wanted(message := json.loads(self._process.stdout.read(length))):
                return message

    def edit(self, file: Path, text: str, *, opens: bool = False) -> int:
        """Return the text's version."""
        self._count += 1
        document = {"uri": file.as_uri(), "version": self._count}
        if opens:
            self.tell("textDocument/didOpen", {"textDocument": document | {"languageId": "sql", "text": text}})
        else:
            self.tell("textDocument/didChange", {"textDocument": document, "contentChanges": [{"text": text}]})
        return self._count

    def diagnostics(self, file: Path, version: int | None) -> list[Json]:
        wanted = {"uri": file.as_uri()} | ({"version": version} if version else {})
        return self.receive(lambda each: wanted.items() <= each.get("params", {}).items())["params"]["diagnostics"]

    def at(self, method: str, file: Path, before: str) -> Any:
        position = {"line": before.count("\n"), "character": len(before.rpartition("\n")[2])}
        return self.ask(f"textDocument/{method}", {"textDocument": {"uri": file.as_uri()}, "position": position})


def report(run: Run) -> None:
    for models in SIZES:
        run.contest(f"{models:,} models", partial(_measure, run, models))


def _measure(run: Run, models: int) -> Figures:
    """Every sample is the first request after an edit. Some edits come while the whole project is being checked."""
    broken = {"models/zz_broken.sql": "select no_such_column from {{ ref('raw_events') }}"}
    project, rng = run.project(models, extra=broken), random.Random(1)
    started = time.perf_counter()
    client = Client(project)
    client.diagnostics(project / "models/zz_broken.sql", None)
    figures = {"Language server: start to every file's diagnostics": time.perf_counter() - started}
    samples: dict[str, list[float]] = {}
    for file in rng.sample(sorted(project.glob("models/*/*/*.sql")), FILES):
        for kind, (text, action) in _edits(client, file):
            time.sleep(rng.choice((0.03, 0.06, 0.15)))
            samples.setdefault(kind, []).append(seconds(lambda text=text, action=action: action(text)))
        properties = file.with_name("schema.yml")
        client.diagnostics(properties, client.edit(properties, saved := properties.read_text(), opens=True))
        text = saved.replace("name: status", "name: state", 1)
        time.sleep(0.1)
        elapsed = seconds(lambda file=properties, text=text: client.diagnostics(file, client.edit(file, text))[0])
        samples.setdefault("diagnostics of a YAML file", []).append(elapsed)
        for each in (file, properties):
            client.tell("textDocument/didClose", {"textDocument": {"uri": each.as_uri()}})
    client.close()
    return figures | {f"Language server: {kind}, 95th percentile": p95(times) for kind, times in samples.items()}


def _edits(client: Client, file: Path) -> list[tuple[str, tuple[str, Callable[[str], None]]]]:
    """Return each kind of request with a text that has never been seen, and what sends both and checks the answer."""
    saved = file.read_text()
    head, _, tail = saved.partition("a.status,")

    def opened(text: str) -> None:
        assert client.diagnostics(file, client.edit(file, text, opens=True)) == []

    def diagnostics(text: str) -> None:
        assert len(client.diagnostics(file, client.edit(file, text))) == 1

    def answer(method: str, after: str, expected: str) -> Callable[[str], None]:
        def ask(text: str) -> None:
            client.edit(file, text)
            assert expected in str(client.at(method, file, text[: text.index(after) + len(after)]))

        return ask

    edits = [("diagnostics of a file that is opened", (saved, opened))]
    for key in range(KEYS_A_FILE):
        start = f"{head}a.status, {key} as typed,"
        edits += [
            ("diagnostics", (f"{start} a.wrong_{key},{tail}", diagnostics)),
            ("completion of a column", (f"{start} b. as x,{tail}", answer("completion", "typed, b.", "amount"))),
            ("completion of a ref", (f"{start} {{{{ ref('') }}}},{tail}", answer("completion", "ref('", "int_"))),
            ("hover", (f"{start} b.amount as y,{tail}", answer("hover", "typed, b.am", ".amount: "))),
        ]
    return edits
