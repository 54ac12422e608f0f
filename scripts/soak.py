"""Send a server mixed requests from many clients, check every answer, and see that it does not grow.

python -m scripts.soak --requests 200000 --clients 16 [--postgres]
"""

from __future__ import annotations

import argparse
import random
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from tests.support.postgres import Cluster
from tests.support.server import Server, b64, write_project

ROUNDS = 10
# Caches and the list of finished tasks fill during these.
WARM_UP_ROUNDS = 4
FOREVER = "{% for i in range(100000) %}{% for j in range(100000) %}{% endfor %}{% endfor %}"
FILES = {
    "macros/tag.sql": "{% macro tag(n) %}'{{ var('prefix', 'n') }}{{ n }}'{% endmacro %}",
    "models/base.sql": "{{ config(materialized='ephemeral') }} select 1 as n union all select 2",
    **{f"models/m{n}.sql": f"select n + {n} as n from {{{{ ref('base') }}}}" for n in range(20)},
}


class Usage(NamedTuple):
    megabytes: float
    threads: int
    files: int
    connections: int


# What may come and go between two samples without being growth.
SLACK = Usage(megabytes=5, threads=4, files=6, connections=4)


class Visitor:
    """One client. Every request holds a number that no other does, so a crossed answer is a wrong one."""

    def __init__(self, server: Server, index: int) -> None:
        self.server = server
        self.index = index
        self.random = random.Random(index)
        self.sent = 0
        self.mix: dict[Callable[[int], None], float] = {
            self.compile: 40,
            self.query: 25,
            self.own_macro: 6,
            self.with_vars: 4,
            self.errors: 6,
            self.batch: 4,
            self.poll: 4,
            self.manage: 4,
            self.kill: 0.5,
            self.time_out: 0.5,
            self.edit: 0.2,
            self.build: 0.1,
        }

    def visit(self, requests: int) -> None:
        for action in self.random.choices(list(self.mix), list(self.mix.values()), k=requests):
            self.sent += 1
            action(self.sent * 1000 + self.index)

    def compile(self, n: int) -> None:
        assert self.server.compiled(f"{{{{ tag({n}) }}}} {{{{ ref('m{n % 20}').name }}}}") == f"'n{n}' m{n % 20}"

    def query(self, n: int) -> None:
        assert self.server.rows(f"select n + {n} from {{{{ ref('base') }}}} order by 1") == [[n + 1], [n + 2]]

    def own_macro(self, n: int) -> None:
        assert self.server.compiled(f"{{% macro tag(n) %}}{n}{{% endmacro %}}{{{{ tag(0) }}}}") == str(n)

    def with_vars(self, n: int) -> None:
        assert self.server.compiled("{{ tag(0) }}", vars={"prefix": n}) == f"'{n}0'"

    def errors(self, n: int) -> None:
        text, code = self.random.choice([(f"{{{{ ref('x{n}') }}}}", 10004), (f"select x{n}", 10003)])
        error = self.server.error("run_sql", sql=b64(text))
        assert error.code == code and f"x{n}" in error.message, error

    def batch(self, n: int) -> None:
        member = {"jsonrpc": "2.0", "method": "compile_sql"}
        answers = self.server.send([member | {"id": k, "params": {"sql": b64(str(k))}} for k in (n, -n)])
        assert [answer["result"]["data"]["compiled_sql"] for answer in answers] == [str(n), str(-n)]

    def poll(self, n: int) -> None:
        poll = self.server.finish(self.server.call("run_sql", sql=b64(f"select {n}"), wait=False, task_tags={"n": n}))
        assert (poll["tags"], poll["results"][0]["table"]["rows"]) == ({"n": n}, [[n]])

    def manage(self, n: int) -> None:
        assert self.server.call("status")["error"] is None
        assert all(row["end"] is None or row["state"] != "running" for row in self.server.call("ps")["rows"])

    def kill(self, n: int) -> None:
        token = self.server.call("compile_sql", sql=b64(FOREVER), wait=False)["request_token"]
        assert self.server.call("kill", task_id=token)["state"] == self.server.finish(token)["state"] == "killed"

    def time_out(self, n: int) -> None:
        assert self.server.error("compile_sql", sql=b64(FOREVER), timeout_seconds=0.005).code == 10008

    def edit(self, n: int) -> None:
        name = f"edited_{self.index}"
        self.server.write({f"models/{name}.sql": f"{{{{ config(alias='a{n}') }}}} select 1 as n"})
        if self.random.random() < 0.5:
            self.server.call("reload")
        assert self.server.compiled(f"{{{{ ref('{name}').identifier }}}}") == f"a{n}"

    def build(self, n: int) -> None:
        assert self.server.call("run", select=f"m{n % 20}", wait=True)["result"] == "Success."


def measure(server: Server) -> Usage:
    """Taken at rest, so that work under way does not count."""
    server.wait_until_ready()
    process = psutil.Process(server.pid)
    megabytes = round(process.memory_info().rss / 2**20, 1)
    return Usage(megabytes, process.num_threads(), process.num_fds(), len(process.net_connections()))


def soak(folder: Path, requests: int, clients: int, output: dict[str, Any] | None = None) -> list[Usage]:
    """The server's usage after each round. A wrong answer raises."""
    with Server(write_project(folder, FILES, output)) as server:
        visitors = [Visitor(server, index) for index in range(clients)]
        # What a kind of request imports or opens at its first use is not growth.
        for action in visitors[0].mix:
            action(1)
        samples = []
        with ThreadPoolExecutor(clients) as pool:
            for _ in range(ROUNDS):
                list(pool.map(lambda visitor: visitor.visit(requests // ROUNDS // clients), visitors))
                samples.append(measure(server))
        assert "Traceback" not in server.log, server.log.partition("Traceback")[2][:5000]
        return samples


def growth(samples: list[Usage], slack: Usage = SLACK) -> list[str]:
    """The resources of which the last rounds all held more than any round of the warm-up."""
    early, late = samples[:WARM_UP_ROUNDS], samples[-2:]
    return [
        name
        for column, name in enumerate(Usage._fields)
        if min(usage[column] for usage in late) > max(usage[column] for usage in early) + slack[column]
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--requests", type=int, default=200_000)
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--postgres", action="store_true", help="use a throw-away PostgreSQL cluster, not DuckDB")
    args = parser.parse_args()
    started = time.monotonic()
    with ExitStack() as stack:
        output = stack.enter_context(closing(Cluster())).create_database() if args.postgres else None
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        samples = soak(folder, args.requests, args.clients, output)
    for number, usage in enumerate(samples, 1):
        print(f"round {number:2}: {usage}")
    grown = growth(samples)
    print(f"Every answer was right, in {time.monotonic() - started:.0f} s. Grown: {', '.join(grown) or 'nothing'}.")
    return bool(grown)


if __name__ == "__main__":
    sys.exit(main())
