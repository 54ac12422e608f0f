"""JSON's null and SQL's NULL are both null in `rows`. `json_nulls` tells them apart."""

import json

import pytest

from rpc_server.cancellation import Scope
from tests.adapters.bed import adapter_for

SQL = """
    select n, cast(v as json) as j, v
    from (values (0, '1'), (1, 'null'), (2, null), (3, ' null\t'), (4, '[null\t]')) t(n, v)
    order by n"""


@pytest.mark.parametrize("warehouse", ["duckdb", "postgres"])
def test_json_nulls_are_listed(warehouse, request, tmp_path):
    output = (
        {"type": "duckdb", "path": ":memory:"} if warehouse == "duckdb" else request.getfixturevalue("postgres_output")
    )
    with adapter_for(output, tmp_path) as adapter, adapter.session(Scope()) as session:
        table = session.run(SQL)
    assert [row[1] for row in json.loads(bytes(table.rows))] == [1, None, None, None, [None]]
    assert table.json_nulls == [(1, 1), (3, 1)]
