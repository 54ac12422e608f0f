import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from rpc_server import client as sdk
from tests.support.server import until, write_project

ENDLESS = "select sum(hash(i)) from range(1000000000000) t(i)"


@pytest.fixture
def client(demo):
    with sdk.Client(demo.url, token=demo.token) as client:
        yield client


def test_sql_and_macros_are_plain_text(client):
    answer = client.compile_sql("{{ tea() }} {{ ref('orders') }}", macros="{% macro tea() %}🫖{% endmacro %}")
    assert answer["compiled_sql"] == '🫖 "shop"."main"."orders"'


def test_numbers_keep_every_digit_in_both_directions(client):
    sql = "select {{ var('n') }}, 12345678901234567890.10, 0.1::double, 'nan'::double, [1.10], '007', null"
    (row,) = client.run_sql(sql, vars={"n": 2**100})["table"]["rows"]
    assert repr(row) == repr([2**100, Decimal("12345678901234567890.10"), 0.1, "NaN", [Decimal("1.10")], "007", None])


def test_a_polled_table_is_exact_too(client):
    poll = client.run_sql("select 1.10", wait=False).result()
    assert (type(poll["elapsed"]), repr(poll["results"][0]["table"]["rows"])) == (float, "[[Decimal('1.10')]]")


def test_each_shape_of_answer(client, demo):
    assert client.wait_until_ready()["project"]["name"] == "shop"
    assert client.reload() == demo.pid
    assert client.list(select="stg_orders", resource_types="model", output="name")["output"] == ["stg_orders"]
    assert client.lineage("orders", depth=0)["nodes"][0]["name"] == "orders"
    assert client.run(select="stg_orders")["results"][0]["status"] == "success"
    assert client.snapshot_freshness(select="nothing")["results"] == []


def test_errors_are_typed_and_placed(client, demo):
    with pytest.raises(sdk.CompilationError) as raised:
        client.compile_sql("select\n  {{ ref('nope') }}")
    assert (raised.value.code, raised.value.line, raised.value.column) == (10004, 2, 6)
    with pytest.raises(sdk.DatabaseError) as raised:
        client.run_sql("select {{ 'nope' }}")
    assert raised.value.data["compiled_code"] == "select nope"
    with pytest.raises(sdk.TimedOut):
        client.run_sql(ENDLESS, timeout_seconds=0.05)
    with pytest.raises(sdk.MethodNotFound, match="Did you mean 'run_sql'"):
        client.call("runsql")
    with sdk.Client(demo.url, token="wrong") as stranger, pytest.raises(sdk.Unauthorized):
        stranger.status()


def test_following_gives_each_record_once(client):
    task = client.build(select="+customers", exclude="resource_type:seed", wait=False)
    followed, result = list(task.follow()), task.result()
    assert followed == result["logs"] == client.poll(task.token)["logs"]
    assert result["state"] == task.poll()["state"] == "success"


def test_following_ends_in_the_error_of_the_task(client):
    messages = []
    with pytest.raises(sdk.DatabaseError):
        for record in client.run_sql("{{ log('first', true) }} select nope", wait=False).follow():
            messages.append(record["message"])
    assert messages[0] == "first" and "nope" in messages[-1]
    task = client.run_sql(ENDLESS, wait=False)
    assert task.kill()["state"] == "killed"
    with pytest.raises(sdk.Cancelled):
        task.result()


def test_giving_up_cancels_the_query(client, demo):
    with sdk.Client(demo.url, demo.token, timeout=0.2) as hasty, pytest.raises(sdk.ConnectionFailed):
        hasty.run_sql(ENDLESS, task_tags={"hasty": True})
    until(lambda: [row["state"] for row in client.ps(completed=True)["rows"] if row["tags"]] == ["killed"])


def test_threads_share_a_client(client):
    with ThreadPoolExecutor(8) as pool:
        answers = pool.map(lambda n: client.compile_sql(f"{{{{ {n} }}}}")["compiled_sql"], range(100))
        assert list(answers) == [str(n) for n in range(100)]


def test_it_waits_on_a_server_that_does_not_by_default(serve, tmp_path):
    server = serve(write_project(tmp_path, {"models/bad.sql": "select nope"}), "--dbt-rpc")
    with sdk.Client(f"{server.url}/jsonrpc") as client:
        assert client.run_sql("select 1")["table"]["rows"] == [[1]]
        assert client.run()["state"] == "failed"


FRAME = """
select * from (values
    (9007199254740993, 1::hugeint << 100, 1.10, 'inf'::double, date '2024-02-29', timestamptz '2024-01-01 01:00+01',
     'ab'::blob, '007', true, ['a'], date 'infinity'),
    (null, null, null, null, null, null, null, null, null, null, null)
) t(big, huge, money, ratio, day, instant, bytes, text, flag, items, never)
"""
FIRST_ROW = [
    *(2**53 + 1, Decimal(2**100), Decimal("1.10"), float("inf"), date(2024, 2, 29), datetime(2024, 1, 1, tzinfo=UTC)),
    *(b"ab", "007", True, ["a"]),
]


def test_to_arrow(client):
    table = sdk.to_arrow(client.run_sql(FRAME))
    first, second = (list(row.values()) for row in table.to_pylist())
    assert (first[:-1], second) == (FIRST_ROW, [None] * 11)
    assert first[-1].lower() == "infinity"
    assert [str(table[name].type) for name in ("big", "day", "instant")] == [
        "int64",
        "date32[day]",
        "timestamp[us, tz=UTC]",
    ]


def test_to_pandas(client):
    frame = sdk.to_pandas(client.run_sql(FRAME)["table"], exact=True)
    assert [frame[name][0] for name in frame.columns[:-1]] == FIRST_ROW
    assert frame.iloc[1].isna().all()
    assert [str(frame[name].dtype) for name in ("big", "ratio", "flag")] == ["Int64", "float64", "boolean"]


def test_decimals_are_floats_in_pandas_unless_that_would_change_one(client):
    sql = "from (values (1.10, 12345678901234567890.12, [0.5]), (null, 1, null)) t(money, long, items)"
    frame = sdk.to_pandas(client.run_sql(sql))
    assert (str(frame.money.dtype), frame.money.mean() * 2.0, frame["items"][0]) == ("float64", 2.2, [0.5])
    assert str(frame.long.dtype).startswith("decimal") and frame.long.sum() == Decimal("12345678901234567891.12")


def test_frames_know_the_types_of_postgres(serve, tmp_path, postgres_output):
    sql = """select 9007199254740993::int8, 2::numeric, 1.10::numeric(3, 2), 1::float8, '2024-01-01Z'::timestamptz(3),
        'ab'::bytea, array['a']::varchar(3)[]"""
    with sdk.Client(serve(write_project(tmp_path, output=postgres_output)).url) as client:
        table = sdk.to_arrow(client.run_sql(sql))
    expected = [2**53 + 1, Decimal(2), Decimal("1.10"), 1.0, datetime(2024, 1, 1, tzinfo=UTC), b"ab", ["a"]]
    values = [column[0].as_py() for column in table.columns]
    assert (values, list(map(type, values))) == (expected, list(map(type, expected)))


def test_frames_keep_repeated_names_and_no_rows():
    table = {"column_names": ["a", "a"], "column_types": ["int4", "json"], "rows": [[1, {"k": 1}], [2, "x"]]}
    assert sdk.to_arrow(table).column(1).to_pylist() == ['{"k":1}', "x"]
    assert list(sdk.to_pandas(table | {"rows": []}).columns) == ["a", "a"]


def test_importing_it_imports_no_server():
    code = "import sys, rpc_server.client; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    ours = {name.split(".")[1] for name in modules if name.startswith("rpc_server.")}
    assert ours == {"client", "errors", "schema"}
    assert not {"jinja2", "duckdb", "pandas", "pyarrow", "jsonschema"} & set(modules)
