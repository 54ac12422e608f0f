"""What every adapter must do.

To try another adapter, subclass `Conformance` (and `Transactions`, if it has them) under a name that starts with
`Test`, give it an `adapter` fixture on an empty schema, and override the SQL that its dialect spells differently.
"""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from rpc_server.adapters import encoding, results
from rpc_server.cancellation import Scope
from rpc_server.errors import Cancelled, DatabaseError, LimitExceeded, TimedOut
from tests.adapters.bed import adapter_for, run, value


class Conformance:
    text = "text"
    #: The numbers from 1 to {count}, in a column `n`.
    numbers = "select generate_series(1, {count}) as n"
    endless = "select count(*) from (select generate_series(1, 100000000000) as n) t where n % 7 = 9"
    values = (
        ("cast('9223372036854775807' as bigint)", 9223372036854775807),
        (
            "cast('1234567890123456789012345678.0123456789' as decimal(38,10))",
            Decimal("1234567890123456789012345678.0123456789"),
        ),
        ("cast('0.5' as decimal(1,1))", Decimal("0.5")),
        ("cast('NaN' as float)", "NaN"),
        ("cast('-Infinity' as float)", "-Infinity"),
        ("cast('0.25' as float)", Decimal("0.25")),
        ("date '2024-02-29'", "2024-02-29"),
        ("''", ""),
        ("'null'", "null"),
        ("'007'", "007"),
        ("'50% ? %s $1 :a; -- é🦆'", "50% ? %s $1 :a; -- é🦆"),
        ("true", True),
        ("cast(null as int)", None),
    )
    zoned = "cast('2024-01-02 03:04:05.5+05:30' as timestamptz)"

    @pytest.fixture
    def table(self, adapter):
        relation = adapter.Relation.create(adapter.database, adapter.schema, "things")
        run(adapter, f"create table {relation} (id int, name {self.text})")
        return relation

    def test_values(self, adapter):
        expressions, expected = zip(*self.values, strict=True)
        columns = ", ".join(f"{expression} as c{index}" for index, expression in enumerate(expressions))
        assert run(adapter, f"select {columns}").rows == [list(expected)]

    def test_a_zoned_timestamp_keeps_its_instant(self, adapter):
        assert datetime.fromisoformat(value(adapter, self.zoned)) == datetime(2024, 1, 1, 21, 34, 5, 500000, UTC)

    def test_repeated_names_keep_their_values(self, adapter):
        table = run(adapter, "select 1 as a, 2 as a, 3 as b")
        assert (table.names, table.rows) == (["a", "a_2", "b"], [[1, 2, 3]])

    def test_no_rows_still_have_columns(self, adapter):
        table = run(adapter, "select 1 as a where false")
        assert (table.names, len(table.types), table.rows, table.truncated) == (["a"], 1, [], False)

    def test_ddl_gives_empty_lists(self, adapter, table):
        answer = run(adapter, f"drop table {table}")
        assert (answer.names, answer.types, answer.rows) == ([], [], [])

    def test_a_script_gives_its_last_table(self, adapter, table):
        script = f"insert into {table} values (1, 'a;b'); -- one; two\nselect name from {table}; /* end; */"
        assert run(adapter, script).rows == [["a;b"]]

    @pytest.mark.parametrize(("limit", "truncated"), [(0, True), (4, True), (5, False), (6, False)])
    def test_limit_keeps_the_order(self, adapter, limit, truncated):
        query = f"select n from ({self.numbers.format(count=9)}) t order by n desc limit 5"
        table = run(adapter, query, limit=limit)
        assert (table.rows, table.truncated) == ([[9], [8], [7], [6], [5]][:limit], truncated)

    def test_many_rows_arrive_whole(self, adapter):
        rows = run(adapter, f"select n from ({self.numbers.format(count=5000)}) t order by n").rows
        assert rows == [[n] for n in range(1, 5001)]

    @pytest.mark.parametrize(("module", "cap"), [(results, "MAX_RESULT_ROWS"), (encoding, "MAX_RESULT_BYTES")])
    def test_caps_say_to_pass_limit(self, adapter, monkeypatch, module, cap):
        monkeypatch.setattr(module, cap, 100)
        with pytest.raises(LimitExceeded, match="`limit`"):
            run(adapter, self.numbers.format(count=5000))
        with adapter.session(Scope(), writes=True) as session, pytest.raises(LimitExceeded, match="`limit`"):
            session.execute(self.numbers.format(count=5000))
        assert len(run(adapter, self.numbers.format(count=5000), limit=10).rows) == 10

    def test_errors_carry_the_engines_message(self, adapter):
        with pytest.raises(DatabaseError, match="no_such_column"):
            run(adapter, "select no_such_column")
        assert value(adapter, "1") == 1

    @pytest.mark.parametrize("timeout", [0.0005, 0.003, 0.2])
    def test_a_timeout_stops_the_query(self, adapter, timeout):
        assert value(adapter, "1") == 1
        with pytest.raises(TimedOut):
            run(adapter, self.endless, Scope(timeout))
        assert value(adapter, "2") == 2

    def test_a_kill_stops_only_its_own_query(self, adapter):
        scope = Scope()
        with ThreadPoolExecutor() as threads:
            slow = threads.submit(run, adapter, self.endless, scope)
            assert list(threads.map(lambda n: value(adapter, n), range(4))) == [0, 1, 2, 3]
            threading.Timer(0.1, scope.cancel).start()
            assert type(slow.exception()) is Cancelled

    def test_python_values(self, adapter):
        with adapter.session(Scope(), writes=True) as session:
            result = session.execute("select 1 as a, cast(1.5 as decimal(3,1)) as b, date '2024-01-02' as c, 'x' as d")
        assert [tuple(row) for row in result.rows] == [(1, Decimal("1.5"), date(2024, 1, 2), "x")]

    def test_bulk_load_and_streaming_read(self, adapter, table):
        awkward = [None, "", "null", "a\tb\nc", 'it\'s \\N "é"']
        rows = [(index, awkward[index % 5]) for index in range(300)]
        with adapter.session(Scope(), writes=True) as session:
            assert session.load_rows(table, ["id", "name"], ((str(n), name) for n, name in rows)) == 300
            with session.stream(f"select id, name from {table} order by id") as stream:
                assert [tuple(row) for batch in stream.batches for row in batch] == rows

    def test_catalog(self, adapter, table):
        view = table.replace_path(identifier="seen")
        run(adapter, f"create view {view} as select id from {table}")
        with adapter.session(Scope(), writes=True) as session:
            assert adapter.schema in session.list_schemas(adapter.database)
            listed = session.list_relations(adapter.database, adapter.schema)
            assert {each.identifier: each.type for each in listed} == {"things": "table", "seen": "view"}
            found = session.find_relations(adapter.database, adapter.schema, ["SEEN", 'it\'s "absent"', "things"])
            assert {each.identifier.lower(): each.type for each in found} == {"things": "table", "seen": "view"}
            assert session.find_relations(adapter.database, "absent", ["things"]) == []
            assert [(c.name, c.is_integer()) for c in session.get_columns(table)] == [("id", True), ("name", False)]
            assert session.get_columns(table.replace_path(identifier="absent")) == []
            assert [column.name for column in session.describe(f"select name, id from {table};")] == ["name", "id"]
            tables = session.catalog(adapter.database, adapter.schema)
            assert {each.relation.identifier: len(each.columns) for each in tables} == {"things": 2, "seen": 1}

    def test_a_task_lists_a_schema_once_and_sees_its_own_writes(self, adapter, table, monkeypatch):
        scope, queries = Scope(), []
        kind = type(adapter.session(scope, writes=True))
        find = kind._find_relations
        monkeypatch.setattr(kind, "_find_relations", lambda *args: queries.append(args) or find(*args))

        def exists(name, scope):
            with adapter.session(scope, writes=True) as session:
                return session.get_relation(adapter.database, adapter.schema, name) is not None

        assert [exists(f"model_{n}", scope) for n in range(200)] == [False] * 200
        assert exists("things", scope)
        assert len(queries) < 5
        run(adapter, f"drop table {table}", scope)
        assert not exists("things", scope)
        run(adapter, f"create table {table} (id int)")
        assert exists("things", Scope())

    def test_temporary_objects_do_not_pass_on(self, adapter):
        assert run(adapter, "create temporary view scratch as select 1 as a; select a from scratch").rows == [[1]]
        with pytest.raises(DatabaseError, match="scratch"):
            run(adapter, "select a from scratch")


class Transactions:
    """For a `Conformance` whose warehouse has transactions."""

    upkeep = "vacuum"

    def ids(self, adapter, table):
        return [id_ for (id_,) in run(adapter, f"select id from {table} order by id").rows]

    @pytest.mark.parametrize(
        ("script", "commit", "kept"),
        [
            ("{add}(1)", True, [1]),
            ("{add}(1)", False, []),
            ("begin; {add}(1); commit", True, [1]),
            ("begin; {add}(1); commit; {add}(2)", False, [1]),
            ("{add}(1); commit; commit", False, [1]),
            ("{add}(1); begin; {add}(2); rollback; {add}(3)", True, [3]),
            ("begin; {add}(1)", False, []),
            ("{upkeep}", False, []),
            ("{add}(1); {upkeep}; {add}(2)", True, [1, 2]),
        ],
    )
    def test_commit(self, adapter, table, script, commit, kept):
        run(adapter, script.format(add=f"insert into {table} (id) values ", upkeep=self.upkeep), commit=commit)
        assert self.ids(adapter, table) == kept

    def test_a_failure_rolls_back(self, adapter, table):
        with pytest.raises(DatabaseError):
            run(adapter, f"insert into {table} (id) values (1); select no_such_column")
        assert self.ids(adapter, table) == []

    def test_work_before_run_shares_its_fate(self, adapter, table):
        for number, commit in enumerate([False, True]):
            with adapter.session(Scope(), writes=True) as session:
                session.begin()
                assert session.execute(f"insert into {table} (id) values ({number})").rows_affected == 1
                session.run("select 1", commit=commit)
        assert self.ids(adapter, table) == [1]

    def test_a_commit_in_discarded_work_covers_only_what_came_before(self, adapter, table):
        with adapter.session(Scope(), writes=True) as session:
            session.begin(discard=True)
            session.execute(f"insert into {table} (id) values (1)")
            session.commit()
            session.execute(f"insert into {table} (id) values (2)")
        assert self.ids(adapter, table) == [1]

    def test_a_transaction_goes_on_after_a_limited_read(self, adapter, table):
        with adapter.session(Scope(), writes=True) as session:
            session.begin()
            for _ in range(2):
                assert session.execute(self.numbers.format(count=10**12), limit=1).truncated
            session.execute(f"insert into {table} (id) {self.numbers.format(count=5000)} returning id", limit=1)
            session.commit()
        assert len(self.ids(adapter, table)) == 5000

    def test_an_open_transaction_ends_with_its_session(self, adapter, table):
        with adapter.session(Scope(), writes=True) as session:
            session.execute(f"insert into {table} (id) values (1); begin; insert into {table} (id) values (2)")
            session.load_rows(table, ["id"], [(3,)])
        assert self.ids(adapter, table) == [1]

    @pytest.mark.parametrize("shape", ["{}", "with added as ({}) select * from added"])
    def test_limit_never_cuts_a_write_short(self, adapter, table, shape):
        write = f"insert into {table} (id) {self.numbers.format(count=30000)} returning id"
        answer = run(adapter, shape.format(write), limit=2)
        assert (len(answer.rows), answer.truncated) == (2, True)
        assert value(adapter, f"count(*) from {table}") == 30000

    def test_a_write_past_the_cap_is_rolled_back(self, adapter, table, monkeypatch):
        monkeypatch.setattr(results, "MAX_RESULT_ROWS", 100)
        with pytest.raises(LimitExceeded):
            run(adapter, f"insert into {table} (id) {self.numbers.format(count=500)} returning id")
        assert self.ids(adapter, table) == []

    def test_limit_does_not_compute_the_rest(self, adapter):
        table = run(adapter, self.numbers.format(count=10**12) + " -- insert into", Scope(60), limit=2)
        assert (table.rows, table.truncated) == ([[1], [2]], True)

    def test_a_missing_relation_leaves_the_transaction_alive(self, adapter, table):
        with adapter.session(Scope(), writes=True) as session:
            session.begin()
            session.execute("create temporary table scratch (a int)")
            assert session.get_columns(table.replace_path(identifier="absent")) == []
            assert [column.name for column in session.get_columns(adapter.Relation.create(identifier="scratch"))] == [
                "a"
            ]
            session.commit()

    def test_uncommitted_relations_are_the_sessions_own(self, adapter, table):
        scope = Scope()
        with adapter.session(scope, writes=True) as writer, adapter.session(scope, writes=True) as reader:
            writer.begin()
            writer.execute(f"create table {table.replace_path(identifier='new')} (a int)")
            for _ in range(5):
                assert writer.get_relation(adapter.database, adapter.schema, "new")
                assert not reader.get_relation(adapter.database, adapter.schema, "new")
            writer.commit()
            assert reader.get_relation(adapter.database, adapter.schema, "new")

    @pytest.mark.parametrize("limit", [None, 1])
    def test_errors_say_where(self, adapter, limit):
        with pytest.raises(DatabaseError, match="LINE 3") as caught:
            run(adapter, "select 'é';\nselect 1 +\n   nope", limit=limit)
        assert caught.value.data["position"] == {"line": 3, "column": 4}

    def test_a_nul_character_is_refused(self, adapter, table):
        with pytest.raises(DatabaseError, match="NUL"):
            run(adapter, f"delete from {table} \0 where false")

    def test_comments_are_in_the_catalog(self, adapter, table):
        run(adapter, f"comment on table {table} is 'All'; comment on column {table}.name is 'Its name'")
        with adapter.session(Scope(), writes=True) as session:
            (found,) = session.catalog(None, adapter.schema, "things")
        assert (found.kind, found.comment) == ("BASE TABLE", "All")
        assert [column.comment for column in found.columns] == [None, "Its name"]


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
