"""The suite that every adapter passes, and the values that only BigQuery has."""

from decimal import Decimal

import pytest

from rpc_server.adapters.bigquery import values
from rpc_server.adapters.bigquery.dialect import BIGQUERY
from rpc_server.adapters.bigquery.relation import BigQueryColumn
from rpc_server.adapters.effects import Effect
from rpc_server.cancellation import Scope
from rpc_server.errors import DatabaseError, WriteRefused
from rpc_server.testing.conformance import Conformance, run
from tests.support.bigquery.emulator import ENDLESS


class TestBigQuery(Conformance):
    text = "string"
    numbers = "select n from unnest(generate_array(1, {count})) as n"
    endless = ENDLESS
    zoned = "timestamp '2024-01-02 03:04:05.5+05:30'"
    values = (
        *(each for each in Conformance.values if "decimal" not in each[0] and "float" not in each[0]),
        ("numeric '12345678901234.125'", Decimal("12345678901234.125")),
        ("cast('NaN' as float64)", "NaN"),
        ("cast('-inf' as float64)", "-Infinity"),
        ("cast('0.1' as float64)", Decimal("0.1")),
        ("datetime '2024-01-02 03:04:05.000001'", "2024-01-02T03:04:05.000001"),
        ("time '01:02:03'", "01:02:03"),
        ("b'hi'", "aGk="),
        ("interval 100 hour", "PT100H"),
        ("""json '{"a": [1, null]}'""", {"a": [1, None]}),
        ("[struct(1 as a, ['x'] as b)]", [{"a": 1, "b": ["x"]}]),
    )

    def test_repeated_names_keep_their_values(self, adapter):
        """BigQuery numbers them itself."""
        table = run(adapter, "select 1 as a, 2 as a, 3 as b")
        assert (table.names, table.rows) == (["a", "a_1", "b"], [[1, 2, 3]])

    def test_temporary_objects_do_not_pass_on(self, adapter):
        """BigQuery has no temporary views, and the emulator no temporary tables. A variable stands in."""
        assert run(adapter, "declare scratch int64 default 1; select scratch").rows == [[1]]
        with pytest.raises(DatabaseError, match="scratch"):
            run(adapter, "select scratch")

    def test_a_temporary_table_of_an_earlier_script_allows_no_write(self, adapter, emulator):
        emulator.accept("create temp")
        with adapter.session(Scope()) as session:
            session.execute("create temp table t as select 1 as a; delete from t where true")
            with pytest.raises(WriteRefused):
                session.execute("set @@dataset_id = 'prod'; delete from t where true")

    def test_types_have_their_bigquery_names(self, adapter):
        query = "select 1 as a, [struct('x' as b)] as c"
        assert run(adapter, query).types == ["INT64", "ARRAY<STRUCT<`b` STRING>>"]


@pytest.mark.parametrize(
    ("type_", "sent", "expected"),
    [
        ("BIGNUMERIC", "1" * 38 + "." + "2" * 38, Decimal("1" * 38 + "." + "2" * 38)),
        ("INTERVAL", "-1-2 3 -4:5:6.500", "P-1Y-2M3DT-4H-5M-6.5S"),
        ("RANGE<TIMESTAMP>", "[0, UNBOUNDED)", "[1970-01-01T00:00:00+00:00, UNBOUNDED)"),
        ("GEOGRAPHY", "POINT(1 2)", "POINT(1 2)"),
    ],
)
def test_values_that_the_emulator_cannot_make(type_, sent, expected):
    read = values.row_reader([BigQueryColumn("a", type_)], for_json=True)
    assert read([{"f": [{"v": sent}]}]) == [(expected,)]


@pytest.mark.parametrize(
    ("script", "effects"),
    [
        ("select '''a;\n' b''', r'\\';' # ; it's\n; declare a int64", [Effect.READ, Effect.SETTING]),
        ("/* /* */ delete t where true; -- */ select 1", [Effect.WRITE]),
        ("if true then select 1; delete t where true; end if", [Effect.WRITE]),
        ("export data options(uri='x') as select 1; execute immediate 'a'; call p()", [Effect.WRITE] * 3),
    ],
)
def test_scripts_are_split_and_their_writes_told_apart(script, effects):
    assert [BIGQUERY.effect(each.text) for each in BIGQUERY.split(script)] == effects
