import io
import json
import signal
import subprocess
import sys
from decimal import Decimal

import pytest

from rpc_server.cli.main import main
from tests.support import csv_cases
from tests.support.server import until, write_project

ENDLESS = "select sum(hash(i)) from range(1000000000000) t(i)"


@pytest.fixture
def remote(demo, capsys, monkeypatch):
    """Runs a command against the demo server, and gives its status, output and errors."""
    monkeypatch.setenv("RPC_SERVER_TOKEN", demo.token)

    def run(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        return main([*map(str, arguments), "--url", demo.url]), *capsys.readouterr()

    return run


def start(project, *arguments):
    command = [sys.executable, "-m", "rpc_server", *arguments, "--profiles-dir", project]
    return subprocess.Popen(command, cwd=project, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def local(project, *arguments):
    process = start(project, *arguments)
    output, errors = process.communicate(timeout=60)
    return process.returncode, output, errors


def test_sql_comes_from_an_argument_a_file_or_standard_input(remote, tmp_path):
    sql, path = "select\n{{ ref('orders') }}\n", tmp_path / "my query.sql"
    path.write_bytes(b"\xef\xbb\xbf" + sql.replace("\n", "\r\n").encode())
    for arguments in ([sql], [path], ["--file", path], ["-"], []):
        assert remote("compile", *arguments, stdin=sql.encode()) == (0, 'select\n"shop"."main"."orders"\n', "")


def test_model_and_vars(remote):
    done = remote("compile", "{{ this.name }} {{ var('n') }}", "--model", "orders", "--vars", "{n: 3}")
    assert done == (0, "orders 3\n", "")


def test_a_table_lines_up_and_cannot_drive_the_terminal(remote):
    _, output, _ = remote("query", "select * from (values ('抹茶', 1.50), (chr(27) || '[2J', null)) t(tea, price)")
    assert output.splitlines() == ["tea      price", "-------  -----", "抹茶      1.50", r"\x1b[2J   NULL", "(2 rows)"]


def test_csv_is_safe_in_a_spreadsheet_and_says_what_it_changed(remote):
    status, output, errors = remote("query", csv_cases.SQL, "--format", "csv")
    assert (status, output) == (0, "\n".join(csv_cases.LINES) + "\n")
    assert "--verbatim" in errors
    assert remote("query", "select '=1' as a", "--format", "csv", "--verbatim") == (0, "a\n=1\n", "")


def test_json_keeps_digits_and_repeated_names(remote):
    _, output, _ = remote("query", "select 12345678901234567890.10 as a, '=1' as a, null as a_2", "--format", "json")
    assert json.loads(output, parse_float=Decimal) == [
        {"a": Decimal("12345678901234567890.10"), "a_3": "=1", "a_2": None}
    ]
    assert remote("query", "select 1 where false", "--format", "json")[1] == "[]\n"


def test_limit_and_cte(remote):
    sql = "with a as (select range as n from range(9)) select 0"
    status, output, errors = remote("query", sql, "--cte", "a", "--limit", 2, "-o", "csv")
    assert (status, output) == (0, "n\n0\n1\n")
    assert "more rows" in errors


@pytest.mark.parametrize(
    ("arguments", "stdin", "status", "start"),
    [
        (["compile"], b"select\n {{ ref('nope') }}", 1, "<stdin>:2:5: "),
        (["query", "select 1,\n nope"], b"", 1, "<argument>:2:2: "),
        (["query", ENDLESS, "--timeout", 0.05], b"", 124, "rpc-server: Timed out"),
        (["query", "missing.sql"], b"", 2, "rpc-server: Cannot read missing.sql"),
        (["query"], b" \n", 2, "rpc-server: There is no SQL"),
        (["query"], b"\n\xe9", 2, "rpc-server: Line 2 of standard input is not UTF-8"),
        (["query", "select 1", "--limit", -1], b"", 2, "rpc-server: Invalid param 'limit'"),
        (["query", "select 1", "--target", "prod"], b"", 2, "rpc-server: --target cannot go with --url"),
        (["query", "select 1", "--token", "wrong"], b"", 3, "rpc-server: This server needs its token"),
    ],
)
def test_failures(remote, arguments, stdin, status, start):
    done = remote(*arguments, stdin=stdin)
    assert (*done[:2], done[2][: len(start)]) == (status, "", start)


def test_with_no_server_it_loads_the_project_and_keeps_only_the_parse(tmp_path):
    model = "{{ config(materialized='ephemeral') }} select {{ var('n') }} as n"
    project = write_project(tmp_path, {"models/a.sql": model, "models/broken.sql": "{{ oops( }}"})
    create = "create table kept as select * from ({{ 'select 2 as n' }})"
    assert local(project, "query", create)[0] == 0
    sql = "select a.n + kept.n as n from {{ ref('a') }} a, kept"
    assert local(project, "query", sql, "--vars", "{n: 5}", "-o", "csv") == (0, "n\n7\n", "")
    assert [path.suffix for path in (project / "target").iterdir()] == [".msgpack"]
    status, _, errors = local(project, "compile", "{{ ref('broken') }}")
    assert (status, errors[:20]) == (1, "models/broken.sql:1:")


def test_a_project_that_does_not_load(tmp_path):
    status, _, errors = local(write_project(tmp_path, {"dbt_project.yml": "name: shop\n  x: y"}), "compile", "select 1")
    assert status == 3
    assert "dbt_project.yml:2" in errors


def test_a_closed_pipe_ends_it_quietly(tmp_path):
    with start(write_project(tmp_path), "query", "select * from range(100000)", "-o", "csv") as process:
        assert process.stdout.readline() == "range\n"
        process.stdout.close()
        assert (process.wait(60), process.stderr.read()) == (141, "")


def test_ctrl_c_cancels_the_query(tmp_path):
    project = write_project(tmp_path)
    process = start(project, "query", ENDLESS)
    until((project / "shop.duckdb").exists)
    process.send_signal(signal.SIGINT)
    try:
        assert (*process.communicate(timeout=60), process.returncode) == ("", "", 130)
    finally:
        process.kill()


def test_a_models_own_file_compiles_as_that_model(tmp_path):
    files = {"models/a.sql": "{{ config(alias='b') }}{{ this.name }}", "scratch/a.sql": "{{ model.resource_type }}"}
    project = write_project(tmp_path, files)
    assert local(project, "compile", "models/a.sql") == (0, "b\n", "")
    assert local(project, "compile", project / "models/a.sql", "--project-dir", ".") == (0, "b\n", "")
    assert local(project, "compile", "scratch/a.sql") == (0, "rpc\n", "")
