"""Decides whether SQL has a syntax error. An engine's own parser has the last word wherever it can be asked."""

from __future__ import annotations

import re
import threading
from functools import cached_property
from typing import Any

import msgspec
from sqlglot.errors import TokenError
from sqlglot.tokenizer_core import Token

from rpc_server.adapters import Session
from rpc_server.adapters.duckdb.dialect import DUCKDB
from rpc_server.editor.columns import Finding
from rpc_server.editor.dialects import Rules
from rpc_server.editor.document import TextDocument
from rpc_server.editor.syntax_errors import first_slip
from rpc_server.editor.tokens import word_at
from rpc_server.editor.warehouse import Warehouse
from rpc_server.errors import DatabaseError

_OPENER = re.compile(r"(?:\s+|--[^\n]*|/\*.*?\*/)*+(['\"`]|/\*)", re.DOTALL)
_NEAR = re.compile(r'at or near "(.*)"', re.DOTALL)
# The commonest of the errors to which DuckDB gives no position.
_EMPTY_SELECT = re.compile(r"\bselect\s*(?:from\b|[);]|\Z)")
_PREPARABLE = frozenset({"select", "with", "values", "insert", "update", "delete", "("})
_PREPARE = "prepare rpc_server_check as\n"
_SYNTAX_ERROR = "42601"


class Syntax:
    """For an engine whose parser is out of reach: only slips that no grammar allows."""

    def __init__(self, rules: Rules, warehouse: Warehouse) -> None:
        self._rules = rules
        self._warehouse = warehouse

    def in_script(self, sql: str) -> Finding | None:
        """An error that is found without sqlglot's help."""
        return None

    def in_statement(self, sql: str, tokens: list[Token], parsed: bool) -> Finding | None:
        """An error in one statement of a script in which `in_script` found none."""
        return first_slip(tokens, self._rules, parsed)

    def unclosed(self, sql: str) -> Finding | None:
        """The quote or comment that sqlglot's tokenizer stopped at."""
        tokenizer = self._rules.dialect.tokenizer()
        try:
            tokenizer.tokenize(sql)
        except TokenError:
            if opener := _OPENER.match(sql, tokenizer.tokens[-1].end + 1 if tokenizer.tokens else 0):
                what = "comment" if opener[1] == "/*" else "quote"
                return Finding("syntax", f"Syntax error: this {what} is never closed.", *opener.span(1))
        return None


class DuckDBSyntax(Syntax):
    """DuckDB's parser is in this process, and quicker than sqlglot's. It gets an empty database of its own."""

    def __init__(self, rules: Rules, warehouse: Warehouse) -> None:
        super().__init__(rules, warehouse)
        self._lock = threading.Lock()

    @cached_property
    def _connection(self) -> Any:
        import duckdb

        connection = duckdb.connect(config={"enable_external_access": False, "threads": 1})
        return connection.execute("set errors_as_json = true")

    def in_script(self, sql: str) -> Finding | None:
        import duckdb

        try:
            with self._lock:
                self._connection.extract_statements(sql)
        except duckdb.ParserException as error:
            return self._finding(sql, str(error))
        except duckdb.Error:
            # Some pragmas are expanded while parsing, and fail in an empty database.
            return None
        return None

    def in_statement(self, sql: str, tokens: list[Token], parsed: bool) -> Finding | None:
        return None

    def unclosed(self, sql: str) -> Finding | None:
        return None

    def _finding(self, sql: str, error: str) -> Finding | None:
        _, brace, fields = error.partition("{")
        details = msgspec.json.decode(brace + fields) if brace else {}
        message = details.get("exception_message", error)
        if "max_expression_depth" in message:
            # The real database may be set to allow more.
            return None
        if "position" not in details:
            code = DUCKDB.code_only(sql)
            empty_select = _EMPTY_SELECT.search(code)
            return _engine_finding(
                sql, message, empty_select.start() if empty_select else len(code) - len(code.lstrip())
            )
        position = int(details["position"])
        # Versions differ in whether they count bytes or characters.
        in_bytes = len(sql.encode()[:position].decode(errors="ignore"))
        near = _NEAR.search(message)
        counts_characters = near and not sql.startswith(near[1], in_bytes) and sql.startswith(near[1], position)
        return _engine_finding(sql, message, position if counts_characters else in_bytes)


class PostgresSyntax(Syntax):
    """The server is asked about what sqlglot doubts. PREPARE runs nothing."""

    def in_statement(self, sql: str, tokens: list[Token], parsed: bool) -> Finding | None:
        slip = super().in_statement(sql, tokens, parsed)
        start, text = tokens[0].start, sql[tokens[0].start : tokens[-1].end + 1]
        # Without a semicolon, no reading of the quotes can make a second statement of the text.
        if (parsed and not slip) or word_at(tokens, 0) not in _PREPARABLE or ";" in text:
            return slip
        errors = self._warehouse.ask(lambda session: _prepare(session, text))
        if errors is None:
            return slip
        if not errors or errors[0].data.get("sqlstate") != _SYNTAX_ERROR:
            return None
        place = errors[0].data.get("position") or {"line": 2, "column": 1}
        offset = TextDocument(text).offset(max(place["line"] - 1, 1), place["column"])
        return _engine_finding(sql[: start + len(text)], errors[0].message.partition("\n")[0], start + offset)


def _prepare(session: Session, statement: str) -> list[DatabaseError]:
    session.begin()
    session.execute("set transaction read only")
    try:
        session.execute(_PREPARE + statement)
    except DatabaseError as error:
        return [error]
    return []


def _engine_finding(sql: str, message: str, offset: int) -> Finding:
    """An error at the end of the input is put on its last character, where an editor can mark it."""
    near = _NEAR.search(message)
    start = max(min(offset, len(sql.rstrip()) - 1), 0)
    message = message.partition("\n")[0][:200].rstrip(".")
    return Finding("syntax", f"{message[:1].upper()}{message[1:]}.", start, start + (len(near[1]) if near else 1))


def syntax_for(rules: Rules, warehouse: Warehouse) -> Syntax:
    return {"duckdb": DuckDBSyntax, "postgres": PostgresSyntax}.get(rules.name, Syntax)(rules, warehouse)
