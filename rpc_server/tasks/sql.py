"""`compile_sql` and `run_sql`: one request's Jinja SQL, laid over the manifest as a temporary node."""

from __future__ import annotations

import binascii
import logging
import time
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from rpc_server.adapters.sqltext import with_left_out
from rpc_server.compiler import Compiler
from rpc_server.compiler.compiler import WHOLE
from rpc_server.errors import Error, InvalidParams, WriteRefused
from rpc_server.tasks import dbt_rpc, wire
from rpc_server.tasks.base import Lane, RemoteCallableTask
from rpc_server.tasks.previews import follow_params, parent_fields

if TYPE_CHECKING:
    from rpc_server.adapters import JsonTable, Session
    from rpc_server.compiler import Compiled

# More rows than an answer can hold, yet small enough for any driver's C integers.
_NO_LIMIT = 2**30
_HOW_TO_ENCODE = "Encode it first: `printf %s 'select 1' | base64` gives `c2VsZWN0IDE=`."


def decode_sql(encoded: str, param: str = "sql") -> str:
    """Return the text of a base64 param. Line breaks are allowed, but not spaces: with them, plain SQL could pass."""
    try:
        data = binascii.a2b_base64(encoded.replace("\n", "").replace("\r", "").strip(), strict_mode=True)
        return data.decode().removeprefix("\ufeff")
    except ValueError as error:
        what = "base64 of UTF-8 text" if isinstance(error, UnicodeDecodeError) else "base64"
        raise InvalidParams(f"The param '{param}' is not {what}. {_HOW_TO_ENCODE}", param=param) from None


class CompileSQLTask(RemoteCallableTask):
    """Compiles a request's SQL."""

    METHOD_NAME = "compile_sql"
    supports_async = True
    lane = Lane.COMPILE

    compiled: Compiled | None = None

    def prepare(self) -> None:
        self._text = decode_sql(self.params["sql"])
        self._macros = decode_sql(self.params.get("macros") or "", "macros")
        super().prepare()

    def run(self) -> dict[str, Any]:
        """Compile the request's SQL in a session, and return what `answer` makes of it."""
        self._timing: list[dict[str, str]] = []
        self._left_out: list[str] = []
        self._step_started = wire.timestamp(time.time())
        try:
            self.project = self.project_with(self.params.get("vars"))
            with self.project.adapter.session(self.scope, writes=self.templates_write()) as session:
                self._left_out = session.left_out
                # What a template writes while compiling is committed with the query, or not at all.
                session.begin(discard=session.writes and not self.commits())
                return self.answer(self._compile(session), session)
        except Error as error:
            raise self._with_sql(error) from None

    def answer(self, compiled: Compiled, session: Session) -> dict[str, Any]:
        data = {"raw_sql": compiled.node.raw_code, "compiled_sql": compiled.sql, "timing": self._timing}
        data |= self._parent_fields
        return {**data, "left_out": self._left_out} if self._left_out else data

    def templates_write(self) -> bool:
        return False

    def commits(self) -> bool:
        return False

    def polled(self, data: dict[str, Any]) -> dict[str, Any] | None:
        if self.record.waited:
            return None
        node = self.project.manifest.describe(self._compiler.parsed(self._node))
        return dbt_rpc.sql_fields(data, node, time.time() - self.record.start)

    def end_step(self, name: str) -> None:
        now = wire.timestamp(time.time())
        self._timing.append({"type": name, "started_at": self._step_started, "finished_at": now})
        self._step_started = now
        self.log(logging.DEBUG, f"Finished the {name} step.")

    def _compile(self, session: Session) -> Compiled:
        params, hints = self.params, self.params.get("hints")
        whole = bool(params.get("full_refresh"))
        invocation = self.invocation(full_refresh=whole, args={"hints": hints} if hints else {})
        compiler = self._compiler = Compiler(self.project, invocation)
        upstream = follow_params(self, compiler, session)
        self._node = compiler.request_node(
            self._text,
            name=params.get("name"),
            model=params.get("model"),
            macros=self._macros or None,
            language=params.get("language") or "sql",
        )
        self.compiled = compiler.compile(self._node, session, names=WHOLE if whole else None)
        if upstream and self._node.language == "sql":
            self.compiled.sql = upstream.expand(self.compiled.sql)
        self._parent_fields = parent_fields(upstream)
        self.end_step("compilation")
        return self.compiled

    def _with_sql(self, error: Error) -> Error:
        """Return a copy of the error that names this request's SQL.

        The original may be shared, as a broken model's error is.
        """
        sql: dict[str, Any] = {"raw_code": self._text, "compiled_code": self.compiled and self.compiled.sql}
        if self._left_out:
            sql["left_out"] = self._left_out
        return type(error)(
            with_left_out(error.message, self._left_out),
            **{**error.place, **self._typed_place(error), **sql, **error.data},
        )

    def _typed_place(self, error: Error) -> dict[str, int]:
        """Return the error's place in the SQL as typed.

        The database's position holds there if its line is unchanged.
        """
        position = error.data.get("position")
        if not position or self.compiled is None or self.params.get("cte") is not None:
            return {}
        at_fault = self.compiled.sql.split("\n")[position["line"] - 1 : position["line"]]
        same = [number for number, line in enumerate(self._text.split("\n"), 1) if [line] == at_fault]
        return {**position, "line": same[0]} if len(same) == 1 else {}


class RunSQLTask(CompileSQLTask):
    """Compiles a request's SQL, runs it, and gives its rows."""

    METHOD_NAME = "run_sql"
    lane = Lane.INTERACTIVE

    def prepare(self) -> None:
        if self.params.get("language") == "python":
            message = "`run_sql` runs SQL only. Save the Python as a model and call `run`."
            raise InvalidParams(message, param="language")
        super().prepare()

    def answer(self, compiled: Compiled, session: Session) -> dict[str, Any]:
        if not session.writes and not self._why_read_only():
            session.close()  # The SQL may write, though its templates, or those of inlined parents, could not.
            with self.project.adapter.session(self.scope, writes=True) as writer:
                self._compiler.context(self._node, writer)
                return self.answer(compiled, writer)
        try:
            data: dict[str, Any] = {"table": self._execute(compiled, session)}
        except WriteRefused as error:
            raise WriteRefused(f"{error.message}\n{self._why_read_only()}") from None
        self.end_step("execute")
        if session.rows_affected is not None:
            data["rows_affected"] = session.rows_affected
        if session.bytes_processed is not None:
            data["bytes_processed"] = session.bytes_processed
        return super().answer(compiled, session) | data

    def templates_write(self) -> bool:
        return not (self._is_preview() or self.params.get("inline_upstream") or self._why_read_only())

    def _is_preview(self) -> bool:
        return self.params.get("model") is not None or self.params.get("cte") is not None

    def _why_read_only(self) -> str | None:
        """Return the reason that the request's SQL may not write, or None if it may."""
        asked = self.params.get("read_only")
        if self.services.policy.read_only:
            return "The server is read-only: it runs with `--read-only`."
        if asked:
            return "The request is read-only: it has `read_only: true`."
        if asked is None and self._is_preview():
            return "A request with `model` or `cte` is read-only, unless it has `read_only: false`."
        if not self.commits() and not self.project.adapter.supports_transactions:
            return "The warehouse has no transactions to undo a write with. Send it with `commit: true`."
        return None

    def commits(self) -> bool:
        commit = self.params.get("commit")
        return not self.services.policy.dbt_rpc if commit is None else commit

    def _execute(self, compiled: Compiled, session: Session) -> JsonTable:
        sql, limit = compiled.sql, self.params.get("limit")
        if (cte := self.params.get("cte")) is not None:
            from rpc_server.editor import select_cte

            sql = select_cte(sql, cte, self.project.adapter.dialect.name)
        tables = (
            self.call.arrow if self.call.arrow is not None and self.record.waited and find_spec("pyarrow") else None
        )
        table = session.run(
            sql,
            limit=None if limit is None else min(int(limit), _NO_LIMIT),
            commit=self.commits(),
            arrow=tables is not None,
        )
        if tables is not None and table.arrow is not None:
            tables.append(table.arrow)
            table.arrow = None
        return table
