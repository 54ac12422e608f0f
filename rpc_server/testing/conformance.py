"""The tests that every adapter passes, for pytest.

Subclass `Conformance` under a name that starts with `Test`, and give it an `adapter` fixture on an empty schema.
"""

from __future__ import annotations

import json
import threading
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

import pytest

from rpc_server.adapters import Adapter, Relation, create_adapter, encoding, results
from rpc_server.cancellation import Scope
from rpc_server.config import Profile
from rpc_server.errors import Cancelled, DatabaseError, LimitExceeded, TimedOut, WriteRefused
from rpc_server.redaction import Secrets


class DecodedTable(NamedTuple):
    """An answer's table, with its rows as Python values."""

    names: list[str]
    types: list[str]
    rows: list[list[Any]]
    truncated: bool


def adapter_for(output: Mapping[str, Any], project_dir: Path, secrets: Secrets | None = None) -> closing[Adapter]:
    """Return the adapter for one output of a profile, as a context manager."""
    profile = Profile("conformance", "dev", output["type"], output.get("threads", 1), dict(output))
    return closing(create_adapter(profile, project_dir, secrets or Secrets()))


def run(adapter: Adapter, sql: str, scope: Scope | None = None, **options: Any) -> DecodedTable:
    """Run one request as `run_sql` does, and return its table. The rows are strict JSON, read without rounding."""
    with adapter.session(scope or Scope(), writes=True) as session:
        session.begin()
        table = session.run(sql, **options)
    rows = json.loads(bytes(table.rows), parse_float=Decimal, parse_constant=lambda text: pytest.fail(text))
    return DecodedTable(table.column_names, table.column_types, rows, table.truncated)


def value(adapter: Adapter, expression: str) -> Any:
    ((only,),) = run(adapter, f"select {expression}").rows
    return only


def lower(names: Iterable[str]) -> list[str]:
    return [name.lower() for name in names]


class Conformance:
    """What every adapter must do. The attributes are SQL that a warehouse may spell differently."""

    text = "text"
    #: The numbers from 1 to {count}, in a column `n`.
    numbers = "select generate_series(1, {count}) as n"
    endless = "select count(*) from (select generate_series(1, 100000000000) as n) t where n % 7 = 9"
    #: Expressions, each with the value that `run_sql` must give for it.
    values: Sequence[tuple[str, Any]] = (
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
    def table(self, adapter: Adapter) -> Relation:
        relation = adapter.Relation.create(adapter.database, adapter.schema, "things")
        run(adapter, f"create table {relation} (id int, name {self.text})")
        return relation

    def test_values(self, adapter: Adapter) -> None:
        expressions, expected = zip(*self.values, strict=True)
        columns = ", ".join(f"{expression} as c{index}" for index, expression in enumerate(expressions))
        assert run(adapter, f"select {columns}").rows == [list(expected)]

    def test_a_zoned_timestamp_keeps_its_instant(self, adapter: Adapter) -> None:
        assert datetime.fromisoformat(value(adapter, self.zoned)) == datetime(2024, 1, 1, 21, 34, 5, 500000, UTC)

    def test_repeated_names_keep_their_values(self, adapter: Adapter) -> None:
        table = run(adapter, "select 1 as a, 2 as a, 3 as b")
        assert (lower(table.names), table.rows) == (["a", "a_2", "b"], [[1, 2, 3]])

    def test_no_rows_still_have_columns(self, adapter: Adapter) -> None:
        table = run(adapter, "select 1 as a where false")
        assert (lower(table.names), len(table.types), table.rows, table.truncated) == (["a"], 1, [], False)

    def test_ddl_gives_empty_lists(self, adapter: Adapter, table: Relation) -> None:
        answer = run(adapter, f"drop table {table}")
        assert (answer.names, answer.types, answer.rows) == ([], [], [])

    def test_a_script_gives_its_last_table(self, adapter: Adapter, table: Relation) -> None:
        script = f"insert into {table} values (1, 'a;b'); -- one; two\nselect name from {table}; /* end; */"
        assert run(adapter, script).rows == [["a;b"]]

    @pytest.mark.parametrize(("limit", "truncated"), [(0, True), (4, True), (5, False), (6, False)])
    def test_limit_keeps_the_order(self, adapter: Adapter, limit: int, truncated: bool) -> None:
        query = f"select n from ({self.numbers.format(count=9)}) t order by n desc limit 5"
        table = run(adapter, query, limit=limit)
        assert (table.rows, table.truncated) == ([[9], [8], [7], [6], [5]][:limit], truncated)

    def test_many_rows_arrive_whole(self, adapter: Adapter) -> None:
        rows = run(adapter, f"select n from ({self.numbers.format(count=5000)}) t order by n").rows
        assert rows == [[n] for n in range(1, 5001)]

    @pytest.mark.parametrize(("module", "cap"), [(results, "MAX_RESULT_ROWS"), (encoding, "MAX_RESULT_BYTES")])
    def test_caps_say_to_pass_limit(
        self, adapter: Adapter, monkeypatch: pytest.MonkeyPatch, module: object, cap: str
    ) -> None:
        monkeypatch.setattr(module, cap, 100)
        with pytest.raises(LimitExceeded, match="`limit`"):
            run(adapter, self.numbers.format(count=5000))
        with adapter.session(Scope(), writes=True) as session, pytest.raises(LimitExceeded, match="`limit`"):
            session.execute(self.numbers.format(count=5000))
        assert len(run(adapter, self.numbers.format(count=5000), limit=10).rows) == 10

    def test_errors_carry_the_engines_message(self, adapter: Adapter) -> None:
        with pytest.raises(DatabaseError, match=r"(?i)no_such_column"):
            run(adapter, "select no_such_column")
        assert value(adapter, "1") == 1

    @pytest.mark.parametrize("timeout", [0.0005, 0.003, 0.2])
    def test_a_timeout_stops_the_query(self, adapter: Adapter, timeout: float) -> None:
        assert value(adapter, "1") == 1
        with pytest.raises(TimedOut):
            run(adapter, self.endless, Scope(timeout))
        assert value(adapter, "2") == 2

    def test_a_kill_stops_only_its_own_query(self, adapter: Adapter) -> None:
        scope = Scope()
        with ThreadPoolExecutor() as threads:
            slow = threads.submit(run, adapter, self.endless, scope)
            assert list(threads.map(lambda n: value(adapter, n), range(4))) == [0, 1, 2, 3]
            threading.Timer(0.1, scope.cancel).start()
            assert type(slow.exception()) is Cancelled

    def test_python_values(self, adapter: Adapter) -> None:
        with adapter.session(Scope(), writes=True) as session:
            result = session.execute("select 1 as a, cast(1.5 as decimal(3,1)) as b, date '2024-01-02' as c, 'x' as d")
        assert [tuple(row) for row in result.rows] == [(1, Decimal("1.5"), date(2024, 1, 2), "x")]

    def test_bulk_load_and_streaming_read(self, adapter: Adapter, table: Relation) -> None:
        awkward = [None, "", "null", "a\tb\nc", 'it\'s \\N "é"']
        names = [adapter.dialect.fold(name) for name in ("id", "name")]
        rows = [(index, awkward[index % 5]) for index in range(300)]
        with adapter.session(Scope(), writes=True) as session:
            assert session.load_rows(table, names, ((str(n), name) for n, name in rows)) == 300
            with session.stream(f"select id, name from {table} order by id") as stream:
                assert [tuple(row) for batch in stream.batches for row in batch] == rows

    def test_catalog(self, adapter: Adapter, table: Relation) -> None:
        view = table.replace_path(identifier="seen")
        run(adapter, f"create view {view} as select id from {table}")
        with adapter.session(Scope(), writes=True) as session:
            assert adapter.schema.lower() in lower(session.list_schemas(adapter.database))
            listed = session.list_relations(adapter.database, adapter.schema)
            assert {str(each.identifier).lower(): each.type for each in listed} == {"things": "table", "seen": "view"}
            found = session.find_relations(adapter.database, adapter.schema, ["SEEN", 'it\'s "absent"', "things"])
            assert {str(each.identifier).lower(): each.type for each in found} == {"things": "table", "seen": "view"}
            assert session.find_relations(adapter.database, "absent", ["things"]) == []
            assert [(c.name.lower(), c.is_number()) for c in session.get_columns(table)] == [
                ("id", True),
                ("name", False),
            ]
            assert session.get_columns(table.replace_path(identifier="absent")) == []
            assert [column.name.lower() for column in session.describe(f"select name, id from {table};")] == [
                "name",
                "id",
            ]
            tables = session.catalog(adapter.database, adapter.schema)
            assert {str(each.relation.identifier).lower(): len(each.columns) for each in tables} == {
                "things": 2,
                "seen": 1,
            }

    def test_a_task_lists_a_schema_once_and_sees_its_own_writes(
        self, adapter: Adapter, table: Relation, monkeypatch: pytest.MonkeyPatch
    ) -> None:
        scope = Scope()
        queries: list[Any] = []
        kind = type(adapter.session(scope, writes=True))
        find = kind._find_relations

        def counted(*args: Any) -> list[Relation]:
            queries.append(args)
            return find(*args)

        monkeypatch.setattr(kind, "_find_relations", counted)

        def exists(name: str, scope: Scope) -> bool:
            with adapter.session(scope, writes=True) as session:
                return session.get_relation(adapter.database, adapter.schema, name) is not None

        assert [exists(f"model_{n}", scope) for n in range(200)] == [False] * 200
        assert exists("things", scope)
        assert len(queries) < 5
        run(adapter, f"drop table {table}", scope)
        assert not exists("things", scope)
        run(adapter, f"create table {table} (id int)")
        assert exists("things", Scope())

    def test_temporary_objects_do_not_pass_on(self, adapter: Adapter) -> None:
        assert run(adapter, "create temporary view scratch as select 1 as a; select a from scratch").rows == [[1]]
        with pytest.raises(DatabaseError, match=r"(?i)scratch"):
            run(adapter, "select a from scratch")

    def test_a_session_that_may_not_write_changes_nothing(self, adapter: Adapter, table: Relation) -> None:
        run(adapter, f"insert into {table} (id) values (1)")
        writes = [f"delete from {table} where true", f"insert into {table} (id) values (2)", f"drop table {table}"]
        with adapter.session(Scope()) as session:
            for write in writes:
                with pytest.raises(WriteRefused):
                    session.execute(f"select 1; {write}")
                assert session.execute_for_template(f"{write}; select count(*) from {table}").rows[0][0] == 1
                session.commit()
            assert session.left_out == writes
        assert value(adapter, f"count(*) from {table}") == 1

    def test_text_stays_text(self, adapter: Adapter) -> None:
        text = "it's \\' \"a\" `b` $$ ${c} %s; -- /* \n é"
        with adapter.session(Scope()) as session:
            result = session.execute(f"select {adapter.literal(text)} as {adapter.quote('a_b')}")
        assert (result.column_names, result.rows[0][0]) == (["a_b"], text)


class Transactions:
    """The tests for a `Conformance` whose warehouse has transactions that cover DDL, and a `returning` clause."""

    numbers: str
    upkeep = "vacuum"

    def ids(self, adapter: Adapter, table: Relation) -> list[int]:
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
    def test_commit(self, adapter: Adapter, table: Relation, script: str, commit: bool, kept: list[int]) -> None:
        run(adapter, script.format(add=f"insert into {table} (id) values ", upkeep=self.upkeep), commit=commit)
        assert self.ids(adapter, table) == kept

    def test_a_transaction_that_is_left_open_is_rolled_back(self, adapter: Adapter, table: Relation) -> None:
        with pytest.raises(DatabaseError, match="did not end it"):
            run(adapter, f"begin; insert into {table} (id) values (1)")
        assert self.ids(adapter, table) == []

    def test_a_failure_rolls_back(self, adapter: Adapter, table: Relation) -> None:
        with pytest.raises(DatabaseError):
            run(adapter, f"insert into {table} (id) values (1); select no_such_column")
        assert self.ids(adapter, table) == []

    def test_work_before_run_shares_its_fate(self, adapter: Adapter, table: Relation) -> None:
        for number, commit in enumerate([False, True]):
            with adapter.session(Scope(), writes=True) as session:
                session.begin()
                assert session.execute(f"insert into {table} (id) values ({number})").rows_affected == 1
                session.run("select 1", commit=commit)
        assert self.ids(adapter, table) == [1]

    def test_a_commit_in_discarded_work_covers_only_what_came_before(self, adapter: Adapter, table: Relation) -> None:
        with adapter.session(Scope(), writes=True) as session:
            session.begin(discard=True)
            session.execute(f"insert into {table} (id) values (1)")
            session.commit()
            session.execute(f"insert into {table} (id) values (2)")
        assert self.ids(adapter, table) == [1]

    def test_a_transaction_goes_on_after_a_limited_read(self, adapter: Adapter, table: Relation) -> None:
        with adapter.session(Scope(), writes=True) as session:
            session.begin()
            for _ in range(2):
                assert session.execute(self.numbers.format(count=10**12), limit=1).truncated
            session.execute(f"insert into {table} (id) {self.numbers.format(count=5000)} returning id", limit=1)
            session.commit()
        assert len(self.ids(adapter, table)) == 5000

    def test_an_open_transaction_ends_with_its_session(self, adapter: Adapter, table: Relation) -> None:
        with adapter.session(Scope(), writes=True) as session:
            session.execute(f"insert into {table} (id) values (1); begin; insert into {table} (id) values (2)")
            session.load_rows(table, ["id"], [(3,)])
        assert self.ids(adapter, table) == [1]

    @pytest.mark.parametrize("shape", ["{}", "with added as ({}) select * from added"])
    def test_limit_never_cuts_a_write_short(self, adapter: Adapter, table: Relation, shape: str) -> None:
        write = f"insert into {table} (id) {self.numbers.format(count=30000)} returning id"
        answer = run(adapter, shape.format(write), limit=2)
        assert (len(answer.rows), answer.truncated) == (2, True)
        assert value(adapter, f"count(*) from {table}") == 30000

    def test_a_write_past_the_cap_is_rolled_back(
        self, adapter: Adapter, table: Relation, monkeypatch: pytest.MonkeyPatch
    ) -> None:
        monkeypatch.setattr(results, "MAX_RESULT_ROWS", 100)
        with pytest.raises(LimitExceeded):
            run(adapter, f"insert into {table} (id) {self.numbers.format(count=500)} returning id")
        assert self.ids(adapter, table) == []

    def test_limit_does_not_compute_the_rest(self, adapter: Adapter) -> None:
        table = run(adapter, self.numbers.format(count=10**12) + " -- insert into", Scope(60), limit=2)
        assert (table.rows, table.truncated) == ([[1], [2]], True)

    def test_a_missing_relation_leaves_the_transaction_alive(self, adapter: Adapter, table: Relation) -> None:
        with adapter.session(Scope(), writes=True) as session:
            session.begin()
            session.execute("create temporary table scratch (a int)")
            assert session.get_columns(table.replace_path(identifier="absent")) == []
            assert [column.name for column in session.get_columns(adapter.Relation.create(identifier="scratch"))] == [
                "a"
            ]
            session.commit()

    def test_uncommitted_relations_are_the_sessions_own(self, adapter: Adapter, table: Relation) -> None:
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
    def test_errors_say_where(self, adapter: Adapter, limit: int | None) -> None:
        with pytest.raises(DatabaseError, match="LINE 3") as caught:
            run(adapter, "select 'é';\nselect 1 +\n   nope", limit=limit)
        assert caught.value.data["position"] == {"line": 3, "column": 4}

    def test_a_nul_character_is_refused(self, adapter: Adapter, table: Relation) -> None:
        with pytest.raises(DatabaseError, match="NUL"):
            run(adapter, f"delete from {table} \0 where false")

    def test_comments_are_in_the_catalog(self, adapter: Adapter, table: Relation) -> None:
        run(adapter, f"comment on table {table} is 'All'; comment on column {table}.name is 'Its name'")
        with adapter.session(Scope(), writes=True) as session:
            (found,) = session.catalog(None, adapter.schema, "things")
        assert (found.kind, found.comment) == ("BASE TABLE", "All")
        assert [column.comment for column in found.columns] == [None, "Its name"]
