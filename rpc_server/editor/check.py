"""`check_sql`: the mistakes in a text, each where it was typed."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice

from msgspec import Struct
from sqlglot import exp
from sqlglot.errors import TokenError

from rpc_server.adapters import Dialect
from rpc_server.editor.binder import Binder
from rpc_server.editor.columns import ColumnCheck, Finding
from rpc_server.editor.document import TextDocument
from rpc_server.editor.inference import Inference
from rpc_server.editor.rendering import Rendered, Unrenderable, request_node
from rpc_server.editor.scopes import QueryScope
from rpc_server.editor.syntax import Syntax
from rpc_server.editor.tokens import statements
from rpc_server.errors import Cancelled, Error, InvalidParams

MAX_DIAGNOSTICS = 100
# Past this many characters of rendered SQL, only the Jinja is checked.
MAX_CHECKED_CHARACTERS = 1_000_000

_JOIN = re.compile(r"\bjoin\b", re.IGNORECASE)
_TOKEN = re.compile(r"[\w?]+|\S")


class Problem(Struct, frozen=True, order=True):
    line: int
    column: int
    end_line: int
    end_column: int
    message: str
    code: str
    severity: str = "error"


def check(document: TextDocument, model: str | None, inference: Inference, syntax: Syntax) -> list[Problem]:
    try:
        node = request_node(inference.project, document.text, model)
        if node.language != "sql" or node.resource_type == "seed":
            return []
        rendered = inference.render(node)
    except Unrenderable:
        return []
    except (Cancelled, InvalidParams):
        raise
    except Error as error:
        return [_jinja_problem(document, error)]
    problems = set()
    for finding in islice(_findings(rendered, inference, syntax), MAX_DIAGNOSTICS):
        if rendered.guessed and not _survives_guessing(finding, rendered, document, inference.project.adapter.dialect):
            continue
        start, end = document.typed_range(rendered.sql, rendered.span_at(finding.start), finding.start, finding.end)
        problems.add(Problem(*document.place(start), *document.place(end), finding.message, finding.code))
    return sorted(problems)


def _jinja_problem(document: TextDocument, error: Error) -> Problem:
    """An error in another file is put on the call that led there, and its message says where it is."""
    site = error.data.get("call_site") or ({} if error.file else {"line": error.line, "column": error.column})
    start, end = document.at(site.get("line"), site.get("column"))
    place = (*document.place(start), *document.place(end))
    if "broken" in error.data:
        return Problem(*place, str(error), "broken_dependency", "warning")
    return Problem(*place, str(error) if error.file else error.message, "jinja")


def _survives_guessing(finding: Finding, rendered: Rendered, document: TextDocument, dialect: Dialect) -> bool:
    """Whether a finding in SQL that was rendered without the warehouse would also be one with it."""
    span, sql = rendered.span_at(finding.start), rendered.sql
    if not span.verbatim:
        return False
    if finding.code != "syntax":
        # A join that a loop did not write may be the one that has the column.
        return len(_JOIN.findall(sql)) >= len(_JOIN.findall(document.text))
    # A tag that wrote too little trips the parser right beside it.
    before = _TOKEN.findall(dialect.code_only(sql[span.output_start : finding.start]))
    ends_text = span.source_offset + span.output_end - span.output_start >= len(document.text.rstrip())
    follows = dialect.code_only(sql[finding.end : span.output_end]).strip()
    return len(before) > 1 and bool(follows or ends_text)


def _findings(rendered: Rendered, inference: Inference, syntax: Syntax) -> Iterator[Finding]:
    sql, rules = rendered.sql, inference.rules
    if len(sql) > MAX_CHECKED_CHARACTERS or not sql.strip():
        return
    if error := syntax.in_script(sql):
        yield error
        return
    try:
        script = statements(rules.tokenize(sql))
    except TokenError:
        yield from filter(None, [syntax.unclosed(sql)])
        return
    columns = ColumnCheck(Binder(rules, partial(inference.table, rendered), guessed=rendered.guessed))
    tables_stand = True
    for tokens in script:
        inference.scope.check()
        tree = rules.parse(sql, tokens)
        if error := syntax.in_statement(sql, tokens, parsed=tree is not None):
            yield error
        elif tables_stand and isinstance(tree, exp.Query):
            with suppress(RecursionError):
                yield from columns.query(tree, QueryScope())
        # Any other statement may have changed the tables that later ones read.
        tables_stand &= isinstance(tree, exp.Query) and not tree.args.get("into")
