"""Checks rendered SQL and works out its columns. The engine has the last word wherever it can be asked."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from sqlglot import exp
from sqlglot.errors import TokenError
from sqlglot.tokenizer_core import Token

from rpc_server.adapters.describing import Describer, Description, Fault, Refusal
from rpc_server.editor.problems import Finding
from rpc_server.editor.sql.binder import Binder
from rpc_server.editor.sql.grammar import Grammar
from rpc_server.editor.sql.name_errors import name_errors
from rpc_server.editor.sql.scopes import QueryScope
from rpc_server.editor.sql.shapes import UNKNOWN, InferredColumn, Shape, TableName, shape_of
from rpc_server.editor.sql.stand_ins import Rewritten
from rpc_server.editor.sql.syntax_errors import first_syntax_error, unclosed_quote
from rpc_server.editor.sql.tokens import QUERY_WORDS, statements, word_at

MAX_DIAGNOSTICS = 100
# Past this many characters of rendered SQL, only the Jinja is checked.
MAX_CHECKED_CHARACTERS = 1_000_000
NAME_FAULTS = (Fault.FUNCTION, Fault.TYPE_NAME)

_WORD = re.compile(r"""[\w$]+|"[^"\n]*"|'[^'\n]*'|\S""")
_CODES = {
    Fault.SYNTAX: "syntax",
    Fault.COLUMN: "unknown_column",
    Fault.TABLE: "unknown_table",
    Fault.FUNCTION: "unknown_function",
    Fault.TYPE_NAME: "unknown_type",
    Fault.TYPES: "type_mismatch",
    Fault.GROUPING: "grouping",
    Fault.STRUCTURE: "invalid_query",
}


@dataclass(slots=True)
class SqlCheckResult:
    """The columns and the mistakes of one piece of SQL."""

    shape: Shape = UNKNOWN
    findings: list[Finding] = field(default_factory=list)
    # Whether nothing that this warehouse allows us to check was left out for want of a table's columns or an answer.
    thorough: bool = False
    # Whether asking again may give another result although no table's columns have changed.
    provisional: bool = False
    # The unknown function or type, if the result stands for as long as the warehouse and the hooks lack just that.
    unknown_name: str = ""


@dataclass(slots=True)
class SqlCheck:
    """The surroundings of one piece of SQL, and the check of it."""

    grammar: Grammar
    # None if no engine can bind this warehouse's SQL.
    describer: Describer | None
    describe: Callable[[str], Description | Refusal | None]
    table: Callable[[TableName], Shape]
    # Whether a name is that of a node which the template asked for.
    is_node: Callable[[TableName], bool]
    # Whether the project's hooks or macros may create a function, type or table of this name.
    may_be_created: Callable[[str], bool]
    # False for a database file that has yet to be made.
    warehouse_exists: bool = True
    # Whether the template needed the warehouse, so that the real SQL may differ.
    guessed: bool = False
    # Whether a table has a primary key that its stand-in lacks. Grouping by one lets a query select any column.
    has_keys: bool = False

    def run(self, sql: str) -> SqlCheckResult:
        """Return the mistakes in a script and, if it is one query, its columns."""
        if len(sql) > MAX_CHECKED_CHARACTERS:
            return SqlCheckResult()
        try:
            script = statements(self.grammar.tokenize(sql))
        except TokenError:
            answer = self.describe(sql)
            if isinstance(answer, Refusal) and answer.fault is Fault.SYNTAX:
                return SqlCheckResult(findings=[_finding(sql, answer, answer.offset or 0)], thorough=True)
            unclosed = None if isinstance(answer, Description) else unclosed_quote(sql, self.grammar)
            return SqlCheckResult(findings=[unclosed] if unclosed else [])
        results, tables_stand = [], True
        for tokens in script:
            is_query = word_at(tokens, 0) in (*QUERY_WORDS, "(", "values", "pivot", "unpivot")
            is_query = is_query and not self.grammar.dialect.mentions_write(sql[tokens[0].start : tokens[-1].end + 1])
            results.append(self._statement(sql, tokens, bind=is_query and tables_stand))
            # Any other statement may have changed the tables that later ones read.
            tables_stand &= is_query
        if len(results) == 1:
            return results[0]
        return SqlCheckResult(findings=[each for result in results for each in result.findings][:MAX_DIAGNOSTICS])

    def _statement(self, sql: str, tokens: list[Token], bind: bool) -> SqlCheckResult:
        if (engine := self.describer) is None:
            return self._without_engine(sql, tokens, bind, check_syntax=True)
        start, text = tokens[0].start, sql[tokens[0].start : tokens[-1].end + 1]
        query = None
        if bind:
            query = Rewritten(sql, tokens, self.grammar, self.table, self.is_node, self._stays, engine.stand_in)
        answer = self.describe(query.sql if query else text)
        if isinstance(answer, Refusal) and answer.fault is Fault.SYNTAX:
            # A stand-in is not allowed in every place where a table is.
            plain = self.describe(text) if query and query.sql != text else answer
            if isinstance(plain, Refusal) and plain.fault is Fault.SYNTAX:
                return SqlCheckResult(
                    findings=[_finding(sql[: start + len(text)], plain, start + (plain.offset or 0))], thorough=True
                )
            answer = Refusal(Fault.OTHER, "")
        if query is None or answer is None:
            result = self._without_engine(sql, tokens, bind, check_syntax=answer is None)
            result.thorough, result.provisional = False, answer is None
            return result
        shapes = query.replaced.values()
        named = not self.guessed and all(shape.complete for shape in shapes)
        typed = named and all(shape.is_typed for shape in shapes)
        if isinstance(answer, Description) and typed and not _has_unread_cte(query, self.grammar):
            return SqlCheckResult(
                shape_of((InferredColumn(*each) for each in answer.columns), self.grammar), thorough=True
            )
        result = self._without_engine(sql, tokens, bind, check_syntax=False)
        result.thorough = typed and (isinstance(answer, Description) or answer.fault is not Fault.OTHER)
        if isinstance(answer, Description):
            self._accept(result, answer, named, typed)
        elif finding := self._believed(sql, query, answer, named, typed):
            # Ours says it better, and an engine may blame an unknown column on something else.
            if not result.findings or answer.fault not in (Fault.COLUMN, Fault.GROUPING):
                result.findings += [finding] if all(each.start != finding.start for each in result.findings) else []
        else:
            result.thorough = False
        if isinstance(answer, Refusal):
            result.provisional = answer.fault in (Fault.TABLE, *NAME_FAULTS)
            if answer.fault in NAME_FAULTS and not (engine.sees_tables or self.may_be_created(answer.name)):
                result.unknown_name = answer.name
        result.findings += self._missing_sources(query, tokens)
        return result

    def _stays(self, name: TableName) -> bool:
        """Return whether a table keeps its name: the engine sees it, or is to say that there is none."""
        found = self.table(name).in_warehouse
        if found:
            return bool(self.describer and self.describer.sees_tables)
        return found is False and not self.is_node(name)

    def _missing_sources(self, query: Rewritten, tokens: list[Token]) -> list[Finding]:
        """Return a warning for each source that is not loaded. With no database at all, as in CI, that is no news."""
        found = [each for each in query.read if query.replaced.get(each.name, UNKNOWN).in_warehouse is False]
        message = "The table {} is not in the warehouse, so its columns are not checked."
        return [
            Finding(
                "unknown_table", message.format(".".join(name)), tokens[first].start, tokens[last].end + 1, "warning"
            )
            for name, first, last, _ in (found if self.warehouse_exists else ())
        ]

    def _accept(self, result: SqlCheckResult, answer: Description, named: bool, typed: bool) -> None:
        """Take the columns of a query that the engine accepted. What we found is then in a CTE that nothing reads."""
        if named:
            known = result.shape.column
            columns = (
                InferredColumn(name, type_ if typed else known(self.grammar.key(name)).type)
                for name, type_ in answer.columns
            )
            result.shape = shape_of(columns, self.grammar)
            result.findings = [each._replace(severity="warning") for each in result.findings if typed]

    def _without_engine(self, sql: str, tokens: list[Token], bind: bool, check_syntax: bool) -> SqlCheckResult:
        tree = self.grammar.parse(sql, tokens)
        if check_syntax and (error := first_syntax_error(tokens, self.grammar, parsed=tree is not None)):
            return SqlCheckResult(findings=[error], thorough=True)
        result, read = SqlCheckResult(), []

        def table(name: TableName) -> Shape:
            read.append(self.table(name))
            return read[-1]

        if bind and isinstance(tree, exp.Query):
            binder = Binder(self.grammar, table, guessed=self.guessed)
            with suppress(RecursionError):
                result.shape = binder.shape(tree, QueryScope()).detached()
                result.findings = list(
                    {each.start: each for each in islice(name_errors(tree, binder), MAX_DIAGNOSTICS)}.values()
                )
                result.thorough = not self.guessed and all(shape.complete for shape in read)
        return result

    def _believed(self, sql: str, query: Rewritten, refusal: Refusal, named: bool, typed: bool) -> Finding | None:
        """Return the engine's refusal as a finding, unless it may come of what we do not know about the tables."""
        if refusal.offset is None:
            offset = query.original_offset(0)
            found = refusal.name and re.compile(rf"\b{re.escape(refusal.name)}\b").search(
                self.grammar.dialect.code_only(sql), offset or 0
            )
            offset = found.start() if found else offset
        else:
            offset = query.original_offset(refusal.offset)
        if offset is None:
            return None
        name = query.name_at(offset) or ()
        match refusal.fault:
            case Fault.TABLE:
                sure = bool(name) and self.table(name).in_warehouse is False and not self.may_be_created(name[-1])
                sure &= self.warehouse_exists or len(name) == 1
            case Fault.FUNCTION | Fault.TYPE_NAME:
                sure = not self.may_be_created(refusal.name)
            case Fault.COLUMN:
                # A stand-in has no hidden columns, such as `rowid`, and is in no schema.
                sure = typed and len(name) < 3 and not any(map(self.grammar.is_implicit, (*name, refusal.name)))
            case Fault.TYPES:
                sure = typed
            case Fault.GROUPING:
                sure = named and not self.has_keys
            case _:
                sure = named and refusal.fault is Fault.STRUCTURE
        return _finding(sql, refusal, offset) if sure else None


def _has_unread_cte(query: Rewritten, grammar: Grammar) -> bool:
    """Return whether the query defines a CTE that it never reads. DuckDB does not look inside one."""
    return not query.ctes.keys() <= {grammar.key(each.name[0]) for each in query.names if each.in_from}


def _finding(sql: str, refusal: Refusal, offset: int) -> Finding:
    """Return a refusal as a finding.

    An error at the end of the input is put on its last character, where an editor can mark it.
    """
    start = max(min(offset, len(sql.rstrip()) - 1), 0)
    word = _WORD.match(sql, start)
    message = refusal.message[:400].rstrip(".!")
    code = "ambiguous_column" if refusal.fault is Fault.COLUMN and "mbiguous" in message else _CODES[refusal.fault]
    text = f"{message[:1].upper()}{message[1:]}{'' if message.endswith('?') else '.'}"
    return Finding(code, text, start, word.end() if word else start + 1)
