"""Renders one node, checks its SQL, and says where each mistake was typed."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from rpc_server.adapters import Dialect
from rpc_server.compiler.request import new_request
from rpc_server.context.nodes import Node, RPCNode
from rpc_server.editor.document import TextDocument
from rpc_server.editor.jinja_errors import explain
from rpc_server.editor.problems import Finding, Problem
from rpc_server.editor.rendering import Rendered, Renderer, Unrenderable, template_of
from rpc_server.editor.sql.check import MAX_DIAGNOSTICS, SqlCheckResult
from rpc_server.editor.sql.shapes import UNKNOWN, Shape
from rpc_server.errors import Cancelled, Error
from rpc_server.manifest.project import Project

_JOIN = re.compile(r"\bjoin\b", re.IGNORECASE)
_TOKEN = re.compile(r"[\w?]+|\S")


@dataclass(slots=True)
class Analysis:
    """What a node's code gives."""

    # The columns of its query, before properties and hooks.
    shape: Shape = UNKNOWN
    # With lines and columns that count from the start of its code.
    problems: list[Problem] = field(default_factory=list)
    # False if something could not be checked, for want of a table's columns or of a query's result.
    thorough: bool = False
    # The nodes that its template asked for. None if it failed, or if it read `graph` and so depends on them all.
    used: list[Node] | None = None
    # The macros and the other names that its template looked up.
    reads: frozenset[str] = frozenset()
    # Its SQL on a first build and, if that differs, on a later one. Empty if it does not render.
    renderings: list[Rendered] = field(default_factory=list)

    def add(self, rendered: Rendered, result: SqlCheckResult, problems: list[Problem]) -> None:
        places = {(each.line, each.column) for each in self.problems}
        self.problems = sorted({*self.problems, *(each for each in problems if (each.line, each.column) not in places)})
        del self.problems[MAX_DIAGNOSTICS:]
        self.renderings.append(rendered)
        self.thorough &= result.thorough


def analyse(
    project: Project, node: Node, analysis: Analysis, renderer: Renderer, check: Callable[[Rendered], SqlCheckResult]
) -> None:
    """Fill in `analysis`. An incremental model is checked twice: as on its first build, and as on a later one."""
    analysis.thorough, used, guessed = True, [], False
    try:
        for built in (False, True):
            rendered = renderer.render(node, built=built)
            if all(rendered.sql != each.sql for each in analysis.renderings):
                result = check(rendered)
                analysis.add(rendered, result, _placed(project, rendered, result.findings, renderer))
                if not built:
                    analysis.shape = result.shape
            analysis.reads |= rendered.reads
            used += rendered.nodes()
            guessed |= rendered.guessed
            if not rendered.asked_if_built:
                break
        analysis.used = None if "graph" in analysis.reads else used
    except Unrenderable:
        analysis.thorough, analysis.renderings, guessed = False, [], True
    except Cancelled:
        raise
    except Error as error:
        analysis.renderings = []
        analysis.problems += _jinja_problems(project, node, error, renderer)
        return
    # Rendering as the parser does passes over what is undefined, and then the SQL's mistakes only follow from that.
    if guessed and not node.generic_test:
        analysis.problems = _jinja_problems(project, node, None, renderer) or analysis.problems


def _jinja_problems(project: Project, node: Node, error: Error | None, renderer: Renderer) -> list[Problem]:
    def render(tag: str) -> str | None:
        # A generic test's tag needs arguments that only its node has.
        if node.generic_test:
            return None
        try:
            model = node.model if isinstance(node, RPCNode) else node
            return renderer.render(new_request(project, tag, None, model, None)).sql
        except Unrenderable:
            return None

    return explain(TextDocument(template_of(node)), error, project.engine, render)


def _placed(project: Project, rendered: Rendered, findings: list[Finding], renderer: Renderer) -> list[Problem]:
    if not findings:
        return []
    rendered = renderer.render(rendered.node, built=rendered.built, mapped=True)
    document, problems = TextDocument(template_of(rendered.node)), []
    for finding in findings if rendered.spans else ():
        if not rendered.guessed or _survives_guessing(finding, rendered, document, project.adapter.dialect):
            span = document.typed_range(rendered.sql, rendered.span_at(finding.start), finding.start, finding.end)
            problems.append(Problem.at(document, span, finding.message, finding.code, finding.severity))
    return problems


def _survives_guessing(finding: Finding, rendered: Rendered, document: TextDocument, dialect: Dialect) -> bool:
    """Return whether a finding in SQL that was rendered without the warehouse would also be one with it."""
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
