"""`rpc-server mcp` as a real process, called through the SDK's own client."""

import json
import subprocess
import sys
from contextlib import contextmanager

import duckdb
import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from rpc_server import Workspace
from rpc_server.cli.main import main
from rpc_server.mcp.answers import MAX_ANSWER_CHARACTERS
from tests.support.server import until, write_files, write_project

SECRET = "hunter2-very-secret"
COMMAND = ["-m", "rpc_server", "mcp"]
ORDERS = "{{ config(materialized='table') }}\nselect id as order_id, amount from {{ ref('raw_orders') }}"
BUILT = {
    "profiles.yml": f"""\
shop:
  target: dev
  outputs:
    dev: {{type: duckdb, path: shop.duckdb}}
    prod: {{type: duckdb, path: shop.duckdb, schema: prod}}
    other: {{type: postgres, password: {SECRET}}}
""",
    ".env": f"API_TOKEN={SECRET}\nPLAIN={SECRET}\n",
    "seeds/raw_orders.csv": "id,amount\n1,10\n2,20\n3,30\n",
    "models/orders.sql": ORDERS,
    "models/revenue.sql": "select sum(amount) as total from {{ ref('orders') }} where order_id > 0",
    "models/schema.yml": """\
models:
  - name: orders
    description: One row for each purchase.
    columns:
      - {name: order_id, description: The key., data_tests: [unique]}
""",
}
UNBUILT = {
    "models/wide.sql": "select {% for n in range(1500) %}{{ n }} as column_{{ n }},\n{% endfor %} 0 as last",
    "models/draft.sql": "select order_id from {{ ref('orders') }}",
}
SLOW = "select count(*) from range(1000000000000) where random() < 0"


class Agent:
    def __init__(self, portal, client, folder):
        self.portal, self.client, self.folder = portal, client, folder

    def _call(self, tool, params, failed):
        result = self.portal.call(self.client.call_tool, tool, params)
        [content] = result.content
        assert result.is_error == failed, content.text
        assert len(content.text) <= MAX_ANSWER_CHARACTERS
        assert SECRET not in content.text
        return content.text

    def __call__(self, tool, **params):
        return json.loads(self._call(tool, params, False))

    def error(self, tool, **params):
        return self._call(tool, params, True)

    @contextmanager
    def edited(self, files):
        write_files(self.folder, files)
        try:
            yield
        finally:
            write_files(self.folder, {name: BUILT.get(name) for name in files})


@contextmanager
def connected(folder, *flags):
    server = StdioServerParameters(command=sys.executable, args=[*COMMAND, "--project-dir", str(folder), *flags])
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as client:
        yield Agent(portal, client, folder)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = write_project(tmp_path_factory.mktemp("shop"), BUILT)
    with Workspace.open(folder, watch=False) as workspace:
        workspace.build()
    write_files(folder, UNBUILT)
    return folder


@pytest.fixture(scope="module")
def agent(folder):
    with connected(folder) as agent:
        yield agent


def test_every_tool_is_listed_as_read_only(agent):
    tools = agent.portal.call(agent.client.list_tools).tools
    assert " ".join(tool.name for tool in tools) == "search describe lineage impact compile check query diff"
    assert all(tool.annotations.read_only_hint for tool in tools)
    assert "base64" not in json.dumps([tool.input_schema for tool in tools])


def test_finding_the_way(agent):
    [match] = agent("search", query="Purchases")["matches"]
    assert (match["name"], match["file"]) == ("orders", "models/orders.sql")
    assert agent("describe", model="orders")["columns"] == [
        {"name": "order_id", "type": "INTEGER", "description": "The key.", "tests": ["unique"]},
        {"name": "amount", "type": "INTEGER"},
    ]
    nodes = agent("lineage", model="revenue", column="total", direction="upstream")["nodes"]
    assert [(node["id"], node.get("parents")) for node in nodes] == [
        ("model.shop.revenue.total", ["model.shop.orders.amount"]),
        ("model.shop.orders.amount", ["seed.shop.raw_orders.amount"]),
        ("seed.shop.raw_orders.amount", None),
    ]
    uses = {node["unique_id"]: node["uses"] for node in agent("impact", model="orders", column="order_id")["nodes"]}
    assert uses["model.shop.revenue"] == ["filter"]


def test_compile_and_query_take_text_or_a_saved_model(agent):
    assert agent("compile", sql="from {{ ref('orders') }}") == {"compiled_sql": 'from "shop"."main"."orders"'}
    assert agent("compile", model="draft") == {"compiled_sql": 'select order_id from "shop"."main"."orders"'}
    assert agent("query", model="revenue")["rows"] == [[60]]
    assert agent("query", sql="select '' as a, null as b, {{ var('c') }}", vars={"c": 3})["rows"] == [["", None, 3]]


def test_an_edit_is_seen_by_check_and_diff(agent):
    assert agent("check")["diagnostics"] == []
    with agent.edited({"models/orders.sql": ORDERS.replace("amount", "amount as price")}):
        [found] = agent("check")["diagnostics"]
        assert (found["file"], found["line"], found["code"]) == ("models/revenue.sql", 1, "unknown_column")
        assert agent("check", model="draft")["errors"] == 0
        assert agent("diff", model="orders")["columns"]["removed"] == ["amount"]
    assert agent("check", sql="select nope from {{ ref('orders') }}")["errors"] == 1
    answer = agent("diff", model="orders", sql=f"{ORDERS} where id < 3")
    assert answer["rows"] == {"added": 0, "removed": 1, "changed": 0, "same": 2}
    assert answer["samples"] == [{"removed": {"order_id": 3, "amount": 30}}]


def test_a_project_that_stops_loading_is_reported_and_recovers(agent):
    with agent.edited({"profiles.yml": "shop: ["}):
        assert "Fix that file" in agent.error("search")
    assert agent("search", query="revenue")["total"] == 1


def test_rows_are_limited_and_the_answer_says_so(agent):
    answer = agent("query", sql="from range(100000)")
    assert len(answer["rows"]) == 50
    assert "rows 1 to 50 and there are more" in answer["cut"]
    assert len(agent("query", sql="from range(100000)", limit=10**9)["rows"]) == 1000
    assert "cut" not in agent("query", sql="from range(3)", limit=3)
    answer = agent("query", sql="select repeat('x', 100000) from range(40)")
    assert answer["rows"][0][0].endswith("more characters]")
    assert "of 40" in answer["cut"] and "shortened" in answer["cut"]


def test_the_pages_of_a_long_answer_make_up_the_whole(agent):
    def whole(tool, body, found):
        while "cut" in (answer := agent(tool, model="wide", offset=len(found))):
            found += answer[body]
            assert f"offset={len(found)} " in answer["cut"]
        return found + answer[body]

    names = [f"column_{n}" for n in range(1500)]
    assert [column["name"] for column in whole("describe", "columns", [])] == [*names, "last"]
    lines = "".join(f"{n} as {name},\n" for n, name in enumerate(names))
    assert whole("compile", "compiled_sql", "") == f"select {lines} 0 as last"


@pytest.mark.parametrize(
    ("tool", "params", "advice"),
    [
        ("run", {}, "The tools are search,"),
        ("describe", {}, "'model' is required"),
        ("describe", {"model": "order"}, "Did you mean 'orders'?"),
        ("query", {}, "Give `sql`"),
        ("query", {"model": "raw_orders"}, "is a seed"),
        ("query", {"sql": "select 1", "read_only": False}, "Unknown param 'read_only'"),
        ("query", {"sql": "from {{ ref('draft') }}"}, "pass `inline_upstream`"),
        ("query", {"sql": SLOW, "timeout_seconds": 0.2}, "raise `timeout_seconds`"),
        ("compile", {"sql": "\n{{ ref('order') }}"}, "line 2"),
        ("check", {"select": "nothing_here"}, "matches nothing"),
    ],
)
def test_errors_say_what_to_do(agent, tool, params, advice):
    assert advice in agent.error(tool, **params)


def test_an_unbuilt_parent_can_be_inlined(agent):
    assert agent("query", sql="select count(*) from {{ ref('draft') }}", inline_upstream=True)["rows"] == [[3]]


def test_nothing_is_written(agent):
    for sql in (
        "delete from orders",
        "begin; drop table orders cascade; commit",
        "select 1; create table made as select 1",
        f"copy orders to '{agent.folder}/seeds/out.csv'",
        f"attach '{agent.folder}/out.duckdb' as out",
    ):
        agent.error("query", sql=sql)
    template = "{% do run_query('delete from orders') %}{% do adapter.commit() %}" + ORDERS
    for tool in ("compile", "query", "diff"):
        assert agent(tool, sql=template, model="orders")["left_out"] == ["delete from orders"]
    assert agent("query", sql=template)["left_out"] == ["delete from orders"]
    agent("check", sql=template)
    counts = "select count(*), (select count(*) from duckdb_tables() where table_name = 'made') from orders"
    assert agent("query", sql=counts)["rows"] == [[3, 0]]
    assert not list(agent.folder.rglob("out.*"))


@pytest.mark.parametrize("name", ["profiles.yml", ".env"])
def test_credentials_cannot_be_read(agent, name):
    for path in (name, agent.folder / name, agent.folder / "seeds" / ".." / name):
        for read in (f"select content from read_text('{path}')", f"from read_csv('{path}', header=false)"):
            assert "Permission" in agent.error("query", sql=read)
            assert "Permission" in agent.error("compile", sql=f'{{{{ run_query("{read}").rows[0] }}}}')
            assert "Permission" in agent.error("diff", model="orders", sql=read)
            agent("check", sql=read)
    agent.error("describe", model=name)
    assert agent("search", query=SECRET.split("-")[0])["total"] == 0
    assert len(agent("query", sql=f"from '{agent.folder}/seeds/raw_orders.csv'")["rows"]) == 3


@pytest.mark.parametrize("name", ["API_TOKEN", "PLAIN"])
def test_the_variables_of_dotenv_cannot_be_read(agent, name):
    sql = f"select {{{{ env_var('{name}') }}}}"
    assert name in agent.error("compile", sql=sql)
    assert agent("check", unsaved={"models/draft.sql": sql})["errors"]


def test_a_cancelled_query_stops_and_dbt_can_open_the_file(agent):
    call = agent.portal.start_task_soon(agent.client.call_tool, "query", {"sql": SLOW, "timeout_seconds": 600})
    until(lambda: not _opens(agent.folder), "the query to start")
    assert agent("query", sql="select 1")["rows"] == [[1]]
    call.cancel()
    until(lambda: _opens(agent.folder), "the file to be free")


def _opens(folder):
    try:
        duckdb.connect(folder / "shop.duckdb").close()
    except duckdb.IOException:
        return False
    return True


def test_flags_apply_and_only_the_protocol_reaches_stdout(tmp_path):
    folder = write_project(
        tmp_path, BUILT | {"models/noisy.sql": "{{ print('noise') }}{{ log('noise', true) }} from t"}
    )
    with Workspace.open(folder, target="prod", target_path="prod", watch=False) as workspace:
        workspace.build(select="+orders")
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    sql = "{{ print('noise') }} select {{ var('n') }}, count(*) from {{ ref('orders') }}"
    command = [sys.executable, *COMMAND, "--defer", "--state", "prod", "--vars", "{n: 7}"]
    with subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def send(method, params, **id):
            print(
                json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **id}), file=process.stdin, flush=True
            )
            return json.loads(process.stdout.readline())["result"] if id else None

        assert send("initialize", hello, id=1)["serverInfo"]["name"] == "rpc-server"
        send("notifications/initialized", {})
        answer = json.loads(
            send("tools/call", {"name": "query", "arguments": {"sql": sql}}, id=2)["content"][0]["text"]
        )
        assert (answer["rows"], answer["deferred"]) == ([[7, 3]], ["model.shop.orders"])
        assert process.communicate(timeout=60)[0] == ""
    assert process.returncode == 0


def test_a_missing_extra_or_project_is_named(monkeypatch, capsys, tmp_path):
    monkeypatch.setattr("rpc_server.cli.main.tune_collector", lambda: None)
    assert main(["mcp", "--project-dir", str(tmp_path)]) == 1
    assert "There is no dbt_project.yml" in capsys.readouterr().err
    monkeypatch.setitem(sys.modules, "mcp", None)
    assert main(["mcp"]) == 1
    printed = capsys.readouterr()
    assert (printed.out, "pip install 'rpc-server[mcp]'" in printed.err) == ("", True)
