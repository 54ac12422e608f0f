"""Makes outside tables readable in one session, just before the statements that name them.

SQL names a temporary relation, so it compiles the same whatever is staged, and no session sees another's rows.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cached_property
from itertools import islice
from typing import Any

from rpc_server.adapters import Dialect, Session
from rpc_server.adapters.recording import RecordingSession
from rpc_server.adapters.transfer import Feed, Field, Transfer
from rpc_server.datasources.access import NoSuchTable, Opened, SourceAccess
from rpc_server.datasources.aliases import with_aliases
from rpc_server.datasources.catalog import PREFIX, OutsideTable
from rpc_server.datasources.scan_request import ScanRequest
from rpc_server.errors import CompilationError

_LASTING_VIEW = re.compile(r"\s*(?:create\s+(?:or\s+replace\s+)?(?:recursive\s+|materialized\s+)?|alter\s+)view\b")


class Staging:
    """One session's staged outside tables."""

    def __init__(self, session: Session, access: Callable[[], SourceAccess]) -> None:
        self._session = session
        self._new_access = access
        # By name: the table's fields, and what is staged of it, which is None if it is read in place.
        self._staged: dict[str, tuple[list[Field], ScanRequest | None]] = {}
        self._busy = False

    @classmethod
    def attach(cls, session: Session, access: Callable[[], SourceAccess]) -> Staging:
        """Return the session's staging, made at first use.

        A dry run stages only for the queries that it really sends.
        """
        session = session.real if isinstance(session, RecordingSession) else session
        if not isinstance(session.outside, Staging):
            session.outside = cls(session, access)
        return session.outside

    @cached_property
    def access(self) -> SourceAccess:
        return self._new_access()

    @cached_property
    def _transfer(self) -> Transfer:
        return Transfer.of(self._session)

    def prepare(self, sql: str, limit: int | None = None) -> str:
        if self._busy or PREFIX not in sql:
            return sql
        with self._working():
            sql = self._rewritten(sql)
            for name, table in self._tables_in(sql):
                sql = self._stage(name, table, sql, limit)
        return sql

    def reveal(self, identifier: str) -> bool:
        if identifier not in dict(self.access.catalog.named_in(identifier)):
            return False
        try:
            self.prepare(f"select * from {identifier} limit 0")
        except NoSuchTable:
            return False
        return True

    def stage_for_python(self, table: OutsideTable) -> None:
        if not self._transfer.reaches_python:
            raise CompilationError(
                f"A Python model on {self._session.adapter.type} cannot read the outside table '{table}'. "
                "Copy it with a SQL model, and ref that."
            )
        self.prepare(f"select * from {self.access.catalog.name_of(table)}")

    def query_in_place(self, table: OutsideTable) -> str | None:
        """Return a query by which a view can read the table, or None."""
        if not self._transfer.runs_duckdb_queries():
            return None
        with self.access.open(table) as opened:
            return opened.in_place()

    def preview(self, sql: str) -> tuple[str, list[dict[str, Any]]]:
        """Return what `prepare` would give, and how it would read each table. No rows are read."""
        with self._working():
            sql = self._rewritten(sql)
            return sql, [self._described(name, table, sql) for name, table in self._tables_in(sql)]

    def close(self) -> None:
        if "_transfer" in vars(self):
            self._transfer.close()

    @contextmanager
    def _working(self) -> Iterator[None]:
        """Turn staging off for the block, since our own statements name the tables too."""
        self._busy = True
        try:
            yield
        finally:
            self._busy = False

    def _tables_in(self, sql: str) -> list[tuple[str, OutsideTable]]:
        return [
            (name, table)
            for name, table in self.access.catalog.named_in(sql)
            if _is_used(name, sql, self._session.adapter.dialect)
        ]

    def _stage(self, name: str, table: OutsideTable, given: str, limit: int | None) -> str:
        """Make the table readable for the `given` SQL, and return the SQL to run."""
        fields, held = self._staged.get(name, ([], None))
        sql = self._compared(given, name, fields)
        suffices = held is None or held.covers(self._scan_request(sql, name, fields, None))
        if name in self._staged and suffices and self._transfer.is_staged(name):
            return sql
        with self.access.open(table) as opened:
            if query := self._in_place(opened):
                self._session.execute(f"create or replace temporary view {name} as {query}")
                self._staged[name] = [], None
                return given
            sql = self._compared(given, name, opened.fields)
            if held is None or held.limit is not None:
                request = self._scan_request(sql, name, opened.fields, limit)
            else:  # Never less than before, since a temporary view may stand on those rows.
                request = held if suffices and fields == opened.fields else ScanRequest(tuple(opened.fields))
            feed = Feed(()) if request.limit == 0 else opened.feed(request.fields, sorted(request.filters, key=repr))
            with closing(feed):
                first_rows = request.limit and Feed(feed.fields, islice(feed.rows, request.limit))
                self._transfer.stage(name, opened.fields, first_rows or feed)
            self._staged[name] = opened.fields, request
        return sql

    def _compared(self, sql: str, name: str, fields: Sequence[Field]) -> str:
        if not any(field.compares_as for field in fields):
            return sql
        from rpc_server.datasources.comparisons import with_source_comparisons

        return with_source_comparisons(sql, name, fields, self._session.adapter.dialect)

    def _scan_request(self, sql: str, name: str, fields: Sequence[Field], limit: int | None) -> ScanRequest:
        # Not before it is needed: every request of the project passes through this module, and sqlglot is slow to load.
        from rpc_server.datasources.conditions import PushdownRules
        from rpc_server.datasources.pushdown import scan_request_for

        adapter = self._session.adapter
        rules = PushdownRules(
            adapter.dialect.name, adapter.dialect.case_sensitive_columns, self._transfer.compares_text_exactly()
        )
        return scan_request_for(sql, name, fields, rules, limit)

    def _in_place(self, opened: Opened) -> str | None:
        return opened.in_place() if self._transfer.runs_duckdb_queries() else None

    def _described(self, name: str, table: OutsideTable, sql: str) -> dict[str, Any]:
        with self.access.open(table) as opened:
            step = self.access.step(table, opened.table.connector)
            if query := self._in_place(opened):
                return {"kind": "read", **step, "query": query}
            sql = self._compared(sql, name, opened.fields)
            request, adapter = self._scan_request(sql, name, opened.fields, None), self._session.adapter
            filters = sorted(each.sql(adapter.quote(each.column), adapter.literal) for each in request.filters)
            columns = [field.name for field in request.fields]
            return {"kind": "stage", **step, "columns": columns, "filters": filters}

    def _rewritten(self, sql: str) -> str:
        for name, table in self._tables_in(sql):
            sql = with_aliases(sql, name, table.name.rpartition(".")[2], self._session.adapter.dialect.name)
        return self._with_lasting_views(sql)

    def _with_lasting_views(self, sql: str) -> str:
        """Return the SQL with each view reading its outside tables in place, since a view outlasts the session."""
        dialect = self._session.adapter.dialect
        for statement in reversed(dialect.split(sql)):
            if _LASTING_VIEW.match(dialect.code_only(text := statement.text)):
                for name, table in self._tables_in(text):
                    text = f"({self._lasting_query(table)})".join(re.split(rf'"{name}"|\b{name}\b', text))
                sql = sql[: statement.offset] + text + sql[statement.offset + len(statement.text) :]
        return sql

    def _lasting_query(self, table: OutsideTable) -> str:
        if query := self.query_in_place(table):
            return query
        raise CompilationError(
            f"A view cannot read the outside table '{table}': {self._session.adapter.type} reaches it only through "
            "rows staged for one request. Give the model `materialized='table'`, or 'incremental' or 'ephemeral'."
        )


def _is_used(name: str, sql: str, dialect: Dialect) -> bool:
    """Return whether the name stands outside comments and strings."""
    return name in dialect.code_only(sql.replace(dialect.quote(name), name))
