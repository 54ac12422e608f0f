"""The conformance suite on DuckDB and PostgreSQL, with the values that only they have."""

from decimal import Decimal

import pytest

from rpc_server.testing.conformance import Conformance, Transactions, adapter_for, run

SHARED_VALUES = (
    *Conformance.values,
    ("interval '14 months 3 days' - interval '5.5 seconds'", "P1Y2M3DT-5.5S"),
    ("-interval '1 day 90 minutes'", "-P1DT1H30M"),
    ("interval '0 days'", "PT0S"),
    ("interval '100 hours'", "PT100H"),
    ("'infinity'::date", "Infinity"),
    ("'-infinity'::timestamptz", "-Infinity"),
    ("'12345-01-02 03:04:05'::timestamp", "+12345-01-02T03:04:05"),
    ("'2024-01-02 03:04:05'::timestamp", "2024-01-02T03:04:05"),
    ("'24:00:00'::time", "24:00:00"),
    ("'01:02:03+02'::timetz", "01:02:03+02:00"),
    ("'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"),
    ("'hi'::bytea", "aGk="),
    ("0.1::float4", Decimal("0.1")),
    ("array['NaN'::float8, 1.5, null]", ["NaN", Decimal("1.5"), None]),
    ("array[array['a', null], array['\"', '']]", [["a", None], ['"', ""]]),
    ("array[interval '1 month']", ["P1M"]),
    ("""'{"n": 12345678901234567890.123456789}'::json""", {"n": Decimal("12345678901234567890.123456789")}),
    ("chr(1) || 'd' || chr(2)", "\x01d\x02"),
)


class TestDuckDB(Conformance, Transactions):
    numbers = "select n from generate_series(1, {count}) s(n)"
    endless = "select sum(hash(n)) from range(1000000000000) s(n)"
    upkeep = "checkpoint"
    values = (
        *SHARED_VALUES,
        ("170141183460469231731687303715884105727::hugeint", 2**127 - 1),
        ("'0044-03-15 (BC)'::date", "-0043-03-15"),
        ("'2024-01-02 03:04:05.123456789'::timestamp_ns", "2024-01-02T03:04:05.123456789"),
        ("{'a''\"': [{'b': 'hi'::blob}], 'c': null}", {"a'\"": [{"b": "aGk="}], "c": None}),
        ("map {1: 'a', 2: null}", {"1": "a", "2": None}),
        ("map {[interval 1 month]: 1.10}", {'["P1M"]': Decimal("1.10")}),
        ("map {date '2024-01-02': []::int[]}", {"2024-01-02": []}),
        ("'b'::enum('a', 'b')", "b"),
        ("'101'::bit", "101"),
        ("union_value(n := 2)", 2),
        ("""'[NaN, "nan,]", -inf,]'::json""", ["NaN", "nan,]", "-Infinity"]),
    )

    @pytest.fixture
    def adapter(self, tmp_path):
        with adapter_for({"type": "duckdb", "path": "bed.duckdb"}, tmp_path) as adapter:
            yield adapter


@pytest.fixture(scope="module")
def shared_output(postgres):
    return postgres.create_database()


class TestPostgres(Conformance, Transactions):
    values = (
        *SHARED_VALUES,
        ("'101'::varbit", "101"),
        ("'NaN'::numeric", "NaN"),
        ("10::numeric ^ 400", 10**400),
        ("'0044-03-15 BC'::date", "-0043-03-15"),
        ("int4range(1, 3)", "[1,3)"),
        ("array['[1e400]'::json]", [[Decimal("1e400")]]),
        ("'[123456789012345678901234567890]'::jsonb", [123456789012345678901234567890]),
        ("'10.0.0.1'::inet", "10.0.0.1"),
    )

    @pytest.fixture
    def adapter(self, shared_output, tmp_path):
        with adapter_for(shared_output, tmp_path) as adapter:
            run(adapter, "drop schema public cascade; create schema public")
            yield adapter
