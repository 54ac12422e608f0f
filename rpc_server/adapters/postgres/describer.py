"""Binds queries with the Parse and Describe messages of PostgreSQL's protocol, which plan nothing and run nothing."""

from __future__ import annotations

import re
from functools import partial
from typing import TYPE_CHECKING

from psycopg.pq import DiagnosticField, ExecStatus

from rpc_server.adapters.describing import Ask, Describer, Description, Fault, Refusal, SqlFunction
from rpc_server.adapters.postgres.dialect import POSTGRES

if TYPE_CHECKING:
    from psycopg.pq.abc import PGresult

    from rpc_server.adapters.postgres.session import PostgresSession

# By SQLSTATE, or by its class.
_FAULTS = {
    **dict.fromkeys(("42703", "42702"), Fault.COLUMN),
    **dict.fromkeys(("42601", "42712", "42P10", "42P19", "42P20"), Fault.STRUCTURE),
    **dict.fromkeys(("42501", "42P02", "42P18"), Fault.OTHER),
    **dict.fromkeys(("42", "22"), Fault.TYPES),
    "42P01": Fault.TABLE,
    "42704": Fault.TYPE_NAME,
    "42803": Fault.STRUCTURE,
}
# By the server's function that reports the error. Messages are no guide, since a server may translate them.
_REPORTERS = {
    **dict.fromkeys(("scanner_yyerror", "base_yyparse"), Fault.SYNTAX),
    **dict.fromkeys(("check_ungrouped_columns_walker", "substitute_grouped_columns_mutator"), Fault.GROUPING),
    "errorMissingRTE": Fault.COLUMN,
}
# Without those that only implement an operator or a type.
_FUNCTIONS = """
    select proname, proname || '(' || pg_get_function_arguments(p.oid) || ')', coalesce(d.description, '')
    from pg_proc p left join pg_description d on d.objoid = p.oid and d.classoid = 'pg_proc'::regclass
    where prokind != 'p' and pg_function_is_visible(p.oid)
        and 'internal'::regtype != all(proargtypes::oid[] || prorettype)
        and coalesce(d.description, '') !~ '^(implementation of|I/O|aggregate \\w+ function)'
    order by proname, pronargs"""
_CALLED = re.compile(r'(?:"?\w+"?\.)*"?(\w+)')
_QUOTED = re.compile(r'"(?:[^"]*\.)?([^"]+)"')


class PostgresDescriber(Describer):
    """Has the server describe a query as a prepared statement."""

    sees_tables = True

    def describe(self, sql: str, ask: Ask) -> Description | Refusal | None:
        return ask(partial(_describe, sql))

    def functions(self, ask: Ask) -> list[SqlFunction]:
        return ask(lambda session: [SqlFunction(*row) for row in session.execute(_FUNCTIONS).rows]) or []


def _describe(sql: str, session: PostgresSession) -> Description | Refusal:
    # Behind a pooler, only a transaction keeps the two messages on one server.
    session.begin()
    with session.driver() as connection:
        result = connection.pgconn.prepare(b"", sql.encode())
        if result.status != ExecStatus.FATAL_ERROR:
            result = connection.pgconn.describe_prepared(b"")
    if result.status == ExecStatus.FATAL_ERROR:
        session.rollback()
        return _refusal(sql, result, session)
    columns = range(result.nfields)
    types = session.type_names([(result.ftype(at), result.fmod(at)) for at in columns])
    return Description([((result.fname(at) or b"").decode(), types[at]) for at in columns])


def _refusal(sql: str, result: PGresult, session: PostgresSession) -> Refusal:
    def field(name: DiagnosticField) -> str:
        return (result.error_field(name) or b"").decode(errors="replace")

    state, reporter = field(DiagnosticField.SQLSTATE), field(DiagnosticField.SOURCE_FUNCTION)
    message, position = field(DiagnosticField.MESSAGE_PRIMARY), field(DiagnosticField.STATEMENT_POSITION)
    fault = _REPORTERS.get(reporter) or _FAULTS.get(state) or _FAULTS.get(state[:2], Fault.OTHER)
    offset, quoted = int(position) - 1 if position else None, _QUOTED.search(message)
    name = quoted[1].lower() if quoted else ""
    # One SQLSTATE stands for an unknown function and for a known one with the wrong arguments.
    if state == "42883" and reporter == "ParseFuncOrColumn" and (called := _CALLED.match(sql, offset or 0)):
        name = called[1].lower()
        if not session.execute(f"select from pg_catalog.pg_proc where lower(proname) = {POSTGRES.literal(name)}").rows:
            fault = Fault.FUNCTION
    return Refusal(fault, message.partition("\n")[0], offset, name)
