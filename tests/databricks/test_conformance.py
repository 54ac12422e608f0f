"""The suite that every adapter passes, and the values that only Databricks has."""

from decimal import Decimal

import pyarrow
import pytest

from rpc_server.adapters.databricks import arrow
from rpc_server.cancellation import Scope
from rpc_server.errors import DatabaseError
from rpc_server.testing.conformance import Conformance, run
from tests.support.databricks.fixtures import ENDLESS


class TestDatabricks(Conformance):
    text = "string"
    numbers = "select id as n from range(1, {count} + 1)"
    endless = ENDLESS
    zoned = "timestamp '2024-01-02 03:04:05.5+05:30'"
    values = (
        *Conformance.values,
        ("cast(0.1 as float)", Decimal("0.1")),
        ("timestamp_ntz '2024-01-02 03:04:05'", "2024-01-02T03:04:05"),
        ("X'6869'", "aGk="),
        ("array(cast('NaN' as double), 1.5d, null)", ["NaN", Decimal("1.5"), None]),
        ("array(cast(0.1 as float))", [Decimal("0.1")]),
        ("map(1, 'a', 2, null)", {"1": "a", "2": None}),
        ("named_struct('a', array(map('k', 1.10)), 'b', X'6869')", {"a": [{"k": Decimal("1.10")}], "b": "aGk="}),
        (r"'it\'s; \\'", "it's; \\"),
    )

    @pytest.fixture
    def table(self, adapter):
        """As in dbt, `is_integer()` is false for a column of type `int`."""
        relation = adapter.Relation.create(adapter.database, adapter.schema, "things")
        run(adapter, f"create table {relation} (id bigint, name string)")
        return relation

    def test_types_have_their_databricks_names(self, adapter):
        query = "select 1L as a, 1.50 as b, array('x') as c, named_struct('myField', 1, 'a b', current_date()) as d"
        nested = "STRUCT<myField:INT,`a b`:DATE>"
        assert run(adapter, query).types == ["BIGINT", "DECIMAL(3,2)", "ARRAY<STRING>", nested]
        with adapter.session(Scope(), writes=True) as session:
            assert session.describe(query)[-1].dtype == "struct<myField:int,`a b`:date>"

    def test_a_value_that_python_cannot_hold_is_a_database_error(self, adapter):
        with pytest.raises(DatabaseError, match="Cast it to string"):
            run(adapter, "select date_add(date '9999-12-31', 1)")

    def test_a_result_of_several_pages_arrives_whole(self, adapter, monkeypatch):
        monkeypatch.setattr("rpc_server.adapters.databricks.connection.PAGE_ROWS", 10)
        for count in (20, 25):
            assert run(adapter, f"select id from range({count}) order by id").rows == [[n] for n in range(count)]


def described(name, precision=None, scale=None):
    return ("a", name, None, None, precision, scale, None)


@pytest.mark.parametrize(
    ("declared", "description", "expected"),
    [
        ("VARCHAR(10)", described("string"), "varchar(10)"),
        ("INTERVAL DAY", described("interval_day_time"), "interval day"),
        (
            "STRUCT<myField: VARIANT NOT NULL COMMENT 'a, \\'b', `A: b`: MAP<STRING, DECIMAL(9,2)>>",
            described("struct"),
            "struct<myField:variant,`A: b`:map<string,decimal(9,2)>>",
        ),
        ("", described("decimal", 9, 2), "decimal(9,2)"),
        ("", described("null"), "void"),
    ],
)
def test_a_type_is_the_one_that_the_warehouse_names(declared, description, expected):
    field = pyarrow.field("a", pyarrow.string(), metadata={"Spark:DataType:SqlName": declared})
    assert arrow.column_types([field], [description]) == [expected]


def test_intervals_that_arrive_as_text_become_iso_8601():
    table = pyarrow.table({"a": ["1 02:03:04.500000000", "-0 00:00:01.000000000"], "b": ["1-2", "-0-3"]})
    types = arrow.column_types(table.schema, [described("interval_day_time"), described("interval_year_month")])
    assert arrow.rows(table, types, for_json=True) == [("P1DT2H3M4.5S", "P1Y2M"), ("-PT1S", "-P3M")]
