"""The command line, the log, the metrics and the demo."""

import json
import re
import shlex
import socket
import subprocess
import sys

import pytest
from prometheus_client.parser import text_string_to_metric_families

from rpc_server import __version__
from rpc_server.cli.main import main
from tests.support.server import b64, until


def run(*args):
    return subprocess.run([sys.executable, "-m", "rpc_server", *map(str, args)], capture_output=True, text=True)


def test_version():
    assert run("--version").stdout == f"rpc-server {__version__}\n"


@pytest.mark.parametrize(
    "argv",
    [
        ["--warn-error", "serve"],
        ["--no-write-json", "serve"],
        ["--single-threaded", "serve"],
        ["serve", "--record-timing-info", "file"],
        ["serve", "--vars", "a:b"],
        ["serve", "--threads", "0"],
    ],
)
def test_a_flag_that_cannot_be_honoured_is_refused_by_name(argv, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(argv)
    assert next(word for word in argv if word.startswith("--")) in capsys.readouterr().err.splitlines()[-1]


@pytest.mark.parametrize("argv", [["--target", "demo", "serve"], ["--debug", "serve", "--target", "demo"]])
def test_a_value_that_is_named_like_a_command_is_not_the_command(argv, tmp_path):
    assert "no dbt_project.yml" in run(*argv, "--project-dir", tmp_path).stderr


def test_no_project_and_a_taken_port_are_plain_messages(project, tmp_path):
    missing = run("serve", "--project-dir", tmp_path)
    assert (missing.returncode, "no dbt_project.yml" in missing.stderr) == (1, True)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        busy = run("--no-use-colors", "serve", "--project-dir", project, "--port", taken.getsockname()[1])
    assert (busy.returncode, "Cannot listen" in busy.stderr, "Traceback" in busy.stderr) == (1, True, False)


def test_dbt_rpcs_flags_and_a_json_log(serve, project):
    flags = ["--log-cache-events", "--no-version-check", "--printer-width", 80, "--partial-parse", "-t", "dev", "-x"]
    server = serve(project, *flags, "--vars", "{which: refunds}", "--threads", 3, "--log-format", "json")
    result = server.call("run_sql", sql=b64("select '{{ var('which') }} {{ target.threads }}'"))
    assert result["data"]["table"]["rows"] == [["refunds 3"]]
    server.error("run_sql", sql=b64("select 'refunds'::int"))

    lines = [json.loads(line) for line in server.log.splitlines()]
    requests = [line for line in lines if line["message"] == "request"]
    assert [(line["method"], line["code"]) for line in requests] == [("run_sql", "ok"), ("run_sql", 10003)]
    assert requests[0]["task"] == result["id"]
    assert "refunds" not in server.log


def test_a_request_is_one_line_of_text_whatever_its_id(server):
    before = server.log
    server.send({"jsonrpc": "2.0", "id": "a\nb", "method": "ps"})
    line = r"\S+Z INFO request method=ps code=ok ms=[\d.]+ id='a\\nb' source=127.0.0.1\n"
    assert re.fullmatch(line, server.log.removeprefix(before))


def test_metrics_count_requests_by_method_and_code(server):
    def scrape():
        families = text_string_to_metric_families(server.http("GET", "/metrics").body.decode())
        return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}

    before = scrape()
    server.compiled("1")
    server.error("compile_sql", sql=b64("{{"))
    server.error("made-up")
    grown = {key: value - before.get(key, 0) for key, value in scrape().items()}
    assert grown["rpc_server_requests_total", "ok", "compile_sql"] == 1
    assert grown["rpc_server_requests_total", "10004", "compile_sql"] == 1
    assert grown["rpc_server_request_seconds_count", "compile_sql"] == 2
    assert before["rpc_server_project_state", "ready"] == 1
    assert "made-up" not in str(grown)


def test_the_demo_prints_a_curl_line_that_returns_rows(serve, tmp_path):
    server = serve(None, "--dir", tmp_path / "demo", env={"DBT_TARGET": "production"})
    curl = server.wait_for_log(r"curl .*'\n")[0]
    assert f"{server.url}/\n" in server.log
    table = json.loads(subprocess.check_output([*shlex.split(curl), "--noproxy", "*"]))["result"]["data"]["table"]
    assert (table["column_names"][-1], len(table["rows"])) == ("revenue", 5)
    assert server.wait_until_ready()["diagnostics"] == []
    assert server.call("build", wait=True)["result"] == "Success."

    server.rows("delete from {{ ref('orders') }} where order_id > 1")
    server.stop()
    assert serve(None, "--dir", tmp_path / "demo").rows("select count(*) from {{ ref('orders') }}") == [[1]]


def test_the_threads_of_a_burst_end_with_it(server):
    def threads():
        return int(re.search(rb"^rpc_server_threads (\d+)", server.http("GET", "/metrics").body, re.MULTILINE)[1])

    before = threads()
    endless = {"sql": b64("select sum(hash(i)) from range(1000000000000) t(i)")}
    holders = [server.connect() for _ in range(60)]
    for holder in holders:
        holder.request(
            "POST", "/jsonrpc", json.dumps({"jsonrpc": "2.0", "id": 1, "method": "run_sql", "params": endless})
        )
    until(lambda: threads() > before + 20, "the burst")
    for holder in holders:
        holder.close()
    until(lambda: not server.call("ps")["rows"] and threads() <= before + 2, "the threads to end")
