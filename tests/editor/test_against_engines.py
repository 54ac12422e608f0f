"""Each case runs on a real engine too, which must refuse exactly those that have a mark."""

from pathlib import Path

import pytest

from rpc_server.adapters.postgres.dialect import POSTGRES
from rpc_server.cancellation import Scope
from rpc_server.editor.sql.grammar import Grammar
from rpc_server.editor.sql.syntax_errors import first_syntax_error
from rpc_server.editor.sql.tokens import statements
from rpc_server.errors import DatabaseError
from tests.support.editor import MARK, Desk, unmark

TABLES = "create table t (a int, b int, d date); create table u (a int, c int);"


def cases(*names):
    files = [Path(__file__).with_name("cases") / f"{name}.sql" for name in names]
    return [line for file in files for line in file.read_text(encoding="utf-8").splitlines()[1:]]


@pytest.fixture(scope="module")
def duckdb(tmp_path_factory):
    with Desk(tmp_path_factory.mktemp("duckdb"), {}) as desk:
        desk.execute(f"{TABLES} create table n (s struct(x int, y int), l int[], j json)")
        yield desk


@pytest.fixture(scope="module")
def postgresql(tmp_path_factory, postgres):
    with Desk(tmp_path_factory.mktemp("postgres"), {}, postgres.create_database()) as desk:
        desk.execute(f'{TABLES} create table n ("Mixed" int, l int[], j jsonb)')
        yield desk


def runs(desk, sql):
    with desk.project.adapter.session(Scope(), writes=True) as session:
        try:
            session.run(sql, commit=False)
        except DatabaseError:
            return False
    return True


@pytest.mark.parametrize("case", cases("shared", "duckdb"))
def test_duckdb(duckdb, case):
    assert runs(duckdb, unmark(case)[0]) == (MARK not in case)
    duckdb.expect(case)


@pytest.mark.parametrize("case", cases("shared", "postgres"))
def test_postgres(postgresql, case):
    assert runs(postgresql, unmark(case)[0]) == (MARK not in case)
    postgresql.expect(case)


@pytest.mark.parametrize("case", [case for case in cases("shared", "postgres") if MARK not in case])
def test_valid_postgres_raises_no_alarm_when_the_server_cannot_be_asked(case):
    grammar = Grammar(POSTGRES)
    for tokens in statements(grammar.tokenize(case)):
        assert first_syntax_error(tokens, grammar, parsed=grammar.parse(case, tokens) is not None) is None
