"""`read_arrow` and `read_pandas` give what `run_sql` does, under the same rules."""

import http.client
import json

import pyarrow
import pytest
from pandas.testing import assert_frame_equal

from rpc_server import Workspace
from rpc_server import client as sdk
from rpc_server.client.codec import ARROW
from tests.support.server import b64, write_project

COMMON = """1::int2, 9007199254740993, 0.1::float4, 'nan'::float8, 19.99, 12345678901234567890.12, true, 'é',
    null::text, null::int, date '2024-02-29', timestamp '2024-01-01 01:02:03.5',
    timestamptz '2024-01-01 01:00:00+01', time '01:02:03', 'ab'::bytea, 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid"""
SERIES = "from generate_series(1, 5000) t(n) order by 1"
QUERIES = [
    f"select {COMMON}",
    f"select {COMMON} where false",
    f"select n, case when n > 3000 then n / 100.0 end, (n * 0.07)::decimal(12, 2), sum(n) over () {SERIES}",
    f"select n, case when n = 4000 then date 'infinity' else date '2024-01-01' end {SERIES}",
    "select 1, array[1.5], interval '1 day', '{\"a\": 1}'::json",
]
OWN_TYPES = {
    "duckdb": "select 1::hugeint << 126, 18446744073709551615::ubigint, 'a'::enum('a'), '-infinity'::timestamp",
    "postgres": f"select n, case when n = 4000 then 'NaN' else n::numeric end, '{{}}'::text {SERIES}",
}


@pytest.mark.parametrize("kind", ["duckdb", "postgres"])
def test_arrow_and_json_give_the_same_frames(kind, request, tmp_path):
    output = request.getfixturevalue("postgres_output") if kind == "postgres" else None
    with Workspace.open(write_project(tmp_path, output=output), profiles_dir=tmp_path, watch=False) as workspace:
        for sql in (*QUERIES, OWN_TYPES[kind]):
            result = workspace.run_sql(sql)
            assert_frame_equal(workspace.read_pandas(sql), sdk.to_pandas(result), check_exact=True, check_dtype=False)
            assert str(workspace.read_arrow(sql).to_pylist()) == str(sdk.to_arrow(result).to_pylist()), sql
        types = workspace.read_pandas(QUERIES[0]).dtypes
        assert list(map(str, types[:5])) == ["Int64", "Int64", "float64", "float64", "float64"]


def test_rows_travel_as_a_plain_arrow_stream(demo):
    connection = http.client.HTTPConnection("127.0.0.1", demo.port)
    body = json.dumps(
        {"jsonrpc": "2.0", "id": 7, "method": "run_sql", "params": {"sql": b64("from range(9)"), "limit": 2}}
    )
    connection.request("POST", "/jsonrpc", body, {"Accept": ARROW, "Authorization": f"Bearer {demo.token}"})
    table = pyarrow.ipc.open_stream(connection.getresponse().read()).read_all()
    connection.close()
    assert table.to_pydict() == {"range": [0, 1]}
    assert json.loads(table.schema.metadata[b"jsonrpc"])["result"]["data"]["table"]["truncated"] is True


def test_the_rules_of_run_sql_hold(demo):
    with sdk.Client(demo.url, demo.token) as client:
        assert len(client.read_arrow("from range(100000)")) == 100_000
        with pytest.raises(sdk.Error, match="read-only"):
            client.read_arrow("create table no as select 1", read_only=True)
        with pytest.raises(sdk.TimedOut):
            client.read_arrow("select sum(hash(i)) from range(1000000000000) t(i)", timeout_seconds=0.1)
        with pytest.raises(sdk.DatabaseError, match="late"):
            client.read_arrow("select if(i = 900000, error('late'), i) from range(1000000) t(i)")
        for sql in ("from range(1000001)", "select repeat('x', 10000) from range(20000)"):
            with pytest.raises(sdk.LimitExceeded):
                client.read_arrow(sql)
    with sdk.Client(demo.url) as stranger, pytest.raises(sdk.Unauthorized):
        stranger.read_arrow("select 1")
