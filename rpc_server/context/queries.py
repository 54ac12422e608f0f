"""`statement`, `run_query` and their stored results, for one rendering."""

from __future__ import annotations

import logging
from collections.abc import Callable
from typing import Any, Protocol

from rpc_server.adapters import Adapter, Session
from rpc_server.adapters.sqltext import excerpt
from rpc_server.context.invocation import Invocation
from rpc_server.context.tables import AgateTable, Output
from rpc_server.errors import CompilationError


class Rendering(Protocol):
    """What queries need of the context that they are sent from."""

    adapter: Adapter
    execute: bool
    invocation: Invocation

    @property
    def session(self) -> Session | None: ...


class Response:
    """What the database said about a statement."""

    def __init__(self, message: str | None = None, code: str | None = None, rows_affected: int | None = None) -> None:
        self.message, self.code, self.rows_affected = message, code, rows_affected
        self.query_id = None

    def to_dict(self, omit_none: bool = False) -> dict[str, Any]:
        fields = {"_message": self.message, "code": self.code, "rows_affected": self.rows_affected}
        return {key: value for key, value in fields.items() if value is not None or not omit_none}

    def __str__(self) -> str:
        return self.message or ""


def _no_result(statement: str) -> CompilationError:
    return CompilationError(
        f"The template needs the result of a statement that was left out, because it writes: {excerpt(statement)}\n"
        "Only a build, `run-operation` and scratch SQL may write. Move the statement to a hook, or run it under "
        "`{% if flags.WHICH in ('run', 'build') %}`."
    )


class LeftOutResponse(Response):
    """The response to a statement that was not run."""

    def __init__(self, statement: str) -> None:
        self.message, self.code, self.query_id, self._statement = "Left out", None, None, statement

    def __getattr__(self, name: str) -> Any:
        raise _no_result(self._statement) if name == "rows_affected" else AttributeError(name)


class LeftOutTable(AgateTable):
    """The result of a statement that was not run. A template may pass it around, but cannot read it."""

    def __init__(self, statement: str) -> None:
        self.column_names, self.row_names, self._statement = (), None, statement

    def __getattr__(self, name: str) -> Any:
        raise _no_result(self._statement) if name in ("rows", "_output") else AttributeError(name)

    @property
    def columns(self) -> Any:
        raise _no_result(self._statement)

    def rename(self, *args: Any, **kwargs: Any) -> AgateTable:
        """Return this table unchanged. Packages wrap `run_query` to put every result's column names in lower case."""
        return self


class Queries:
    """Sends a template's statements, and keeps their results by name."""

    def __init__(self, host: Rendering) -> None:
        self._host = host
        # None marks a result that was loaded already.
        self._results: dict[str, dict[str, Any] | None] = {}

    @property
    def session(self) -> Session:
        if (session := self._host.session) is None:
            raise CompilationError("The warehouse cannot be queried from here.")
        return session

    def execute(
        self, sql: object, auto_begin: bool = False, fetch: bool = False, limit: int | None = None
    ) -> tuple[Response, AgateTable]:
        """Run SQL and return its response and table. While parsing, both are empty."""
        if not self._host.execute:
            return Response(), AgateTable()
        if self._host.invocation.args.get("introspect") is False:
            raise CompilationError("The template queries the warehouse, which --no-introspect forbids.")
        session = self.session
        if auto_begin:
            session.begin()
        result = session.execute_for_template(
            self._host.invocation.with_parents(str(sql)), limit=limit if limit and limit > 0 else None, fetch=fetch
        )
        if result.left_out:
            return LeftOutResponse(result.left_out), LeftOutTable(result.left_out) if fetch else AgateTable()
        code = " ".join(word for word in result.message.split() if not word.isdigit())
        response = Response(result.message, None if code == "OK" else code, result.rows_affected)
        return response, AgateTable.from_result(result, self._output()) if fetch else AgateTable()

    def statement(
        self,
        name: str | None = None,
        fetch_result: bool = False,
        auto_begin: bool = True,
        language: str = "sql",
        *,
        caller: Callable[[], str],
    ) -> str:
        """Run the block's SQL and store its result.

        While parsing, the body is not rendered, so its refs do not count.
        """
        if not self._host.execute:
            return ""
        if language != "sql":
            raise CompilationError(f"`statement` with language='{language}' is not supported. Use a Python model.")
        response, table = self.execute(caller(), auto_begin, fetch_result)
        return "" if name is None else self.store_result(name, response, table)

    def run_query(self, sql: object) -> AgateTable | None:
        return self.execute(sql, fetch=True)[1] if self._host.execute else None

    def load_result(self, name: str) -> dict[str, Any] | None:
        if name not in self._results:
            return None
        if (result := self._results[name]) is None:
            raise CompilationError(f"The 'statement' result named '{name}' has already been loaded into a variable.")
        if name != "main":
            self._results[name] = None
        return result

    def store_result(self, name: str, response: Any, agate_table: AgateTable | None = None) -> str:
        table = AgateTable() if agate_table is None else agate_table
        data = table if isinstance(table, LeftOutTable) else [row.values() for row in table.rows]
        self._results[name] = {"response": response, "data": data, "table": table}
        return ""

    def store_raw_result(
        self,
        name: str,
        message: str | None = None,
        code: str | None = None,
        rows_affected: int | None = None,
        agate_table: AgateTable | None = None,
    ) -> str:
        return self.store_result(name, Response(message, code, rows_affected), agate_table)

    def _output(self) -> Output:
        log = self._host.invocation.log
        writes = self._host.session is not None and self._host.session.sends_writes
        return Output(lambda text: log(logging.INFO, text), self._host.adapter.project_dir if writes else None)
