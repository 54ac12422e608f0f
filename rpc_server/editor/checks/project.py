"""`check`: the mistakes in a project's files, and what each of them breaks further down."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator

from msgspec import Struct

from rpc_server.context.nodes import Node
from rpc_server.editor.checks.configs import config_mistakes
from rpc_server.editor.checks.properties import column_mistakes
from rpc_server.editor.document import TextDocument, words
from rpc_server.editor.impact import ImpactSearch
from rpc_server.editor.inference import Inference, InferredNode
from rpc_server.editor.jinja_errors import syntax_problems
from rpc_server.editor.locations import Location, Locator, shown_name, shown_path
from rpc_server.editor.problems import FileProblem, Problem
from rpc_server.editor.rendering import template_of
from rpc_server.editor.sql.name_errors import unknown_column_message
from rpc_server.editor.tracing import trace
from rpc_server.editor.walking import distances
from rpc_server.editor.yaml_tree import is_yaml
from rpc_server.editor.yaml_uses import NamedColumn, configured_columns, fixture_columns, plain_test_column
from rpc_server.errors import Cancelled, Error, ProjectDiagnostic

CHECKED_TYPES = ("model", "seed", "snapshot", "analysis", "test", "unit_test", "source", "exposure")


class Report(Struct):
    """The answer of `check`."""

    # By file and line.
    diagnostics: list[FileProblem]
    # How many nodes were looked at.
    checked: int
    # The unique ids of the models in which some mistakes could not be looked for.
    partly_checked: list[str]
    # Why the warehouse did not answer, if it did not.
    warehouse_error: str | None = None


class ProjectCheck:
    """Checks some of a project's nodes, for one request."""

    def __init__(self, inference: Inference, selected: Collection[str] | None) -> None:
        """Prepare to check the nodes with these unique ids or, for None, all."""
        self._inference, self._project, self._manifest = inference, inference.project, inference.project.manifest
        self._locator = Locator(self._project)
        self._selected = selected
        nodes = (node for node in self._manifest.enabled.values() if node.resource_type in CHECKED_TYPES)
        self._nodes = [node for node in nodes if selected is None or node.unique_id in selected]

    def run(self) -> Report:
        """Check every selected node, and return each problem once."""
        self._inference.infer_all(node for node in self._nodes if self._is_bound(node))
        problems, partly = list(self._in_macros()), []
        for node in self._nodes:
            self._inference.scope.check()
            problems += self._in_node(node)
            if node.resource_type in ("model", "snapshot") and not self._inference.inferred(node).analysis.thorough:
                partly.append(node.unique_id)
        problems += self._from_parsing(problems)
        problems += self._consequences(problems)
        # A config in dbt_project.yml is one mistake, however many nodes it reaches.
        distinct = {(each.file, each.line, each.column, each.message): each for each in reversed(problems)}
        return Report([distinct[key] for key in sorted(distinct)], len(self._nodes), partly)

    def _is_bound(self, node: Node) -> bool:
        """Return whether checking a node takes rendering and binding its SQL."""
        is_sound = node.raw_code and node.unique_id not in self._manifest.broken
        return bool(is_sound) and not plain_test_column(self._manifest, node)

    def _in_node(self, node: Node) -> Iterable[FileProblem]:
        if node.resource_type == "unit_test":
            return self._missing(node, fixture_columns(self._manifest, node), any_case=True)
        if node.generic_test and node.unique_id in self._manifest.broken:
            return ()
        if tested := plain_test_column(self._manifest, node):
            return self._missing(node, [tested])
        # Some projects declare thousands of sources, and each costs a question.
        if node.resource_type == "exposure" or (node.resource_type == "source" and not node.columns):
            return ()
        inferred = self._inference.inferred(node)
        if node.generic_test:
            return self._in_generic_test(inferred)
        # Edits move the lines of other files, so only the absence of problems is kept.
        if inferred.derived.get("sound") is self._project.macros:
            return ()
        problems = [*self._in_code(inferred), *self._in_properties(inferred)]
        if not problems:
            inferred.derived["sound"] = self._project.macros
        return problems

    def _in_code(self, inferred: InferredNode) -> Iterator[FileProblem]:
        node, analysis = inferred.node, inferred.analysis
        if analysis.problems:
            start = self._locator.code(node)
            for problem in analysis.problems:
                if is_yaml(start.file):
                    yield _at(start, node, problem.message, problem.code, problem.severity)
                else:
                    yield problem.moved(start.line, start.column).in_file(start.file, node.unique_id)
        if node.is_relational and not self._project.adapter.dialect.renames_repeated_columns:
            for name in analysis.shape.repeated:
                message = f"The column '{name}' is selected more than once. Give each another name."
                yield _at(self._last_mention(node, name), node, message, "repeated_column")

    def _in_properties(self, inferred: InferredNode) -> Iterator[FileProblem]:
        node = inferred.node
        if node.resource_type in ("model", "seed", "snapshot"):
            for key, value, message, severity in config_mistakes(self._project, node):
                yield _at(self._locator.config(node, key, value), node, message, "config", severity)
            yield from self._missing(node, configured_columns(node), any_case=True)
        for column, message, code, severity in column_mistakes(self._inference, inferred):
            yield _at(
                self._locator.entry(node, *(("columns", column) if column else ())), node, message, code, severity
            )

    def _in_generic_test(self, inferred: InferredNode) -> Iterator[FileProblem]:
        """Yield a generic test's mistakes.

        Its SQL is a macro's, so each mistake is put on its entry in the property file.
        """
        node = inferred.node
        for problem in inferred.analysis.problems:
            if problem.severity == "error":
                yield _at(
                    self._locator.entry(node), node, f"The test {node.name} cannot run. {problem.message}", problem.code
                )

    def _missing(self, node: Node, named: Iterable[NamedColumn], any_case: bool = False) -> Iterator[FileProblem]:
        """Yield a problem for each column that a test or a config names, and that surely does not exist."""
        grammar = self._inference.grammar
        for owner, name, key in named:
            shape, wanted = self._inference.shape(owner), grammar.key_of_text(name)
            if (
                shape.may_have(wanted)
                or grammar.is_implicit(wanted)
                or (any_case and wanted.lower() in map(str.lower, shape.columns))
            ):
                continue
            message = unknown_column_message(name, shown_name(owner), [each.name for each in shape.columns.values()])
            if node is owner:
                yield _at(self._locator.config(node, key, name), node, f"`{key}`: {message}", "unknown_column")
            else:
                place = self._locator.entry(node, key, name) if node.unit_test else self._locator.entry(node)
                yield _at(place, node, f"The test {node.name} cannot run. {message}", "unknown_column")

    def _in_macros(self) -> Iterator[FileProblem]:
        """Yield the syntax errors of the root project's macros.

        A macro is compiled only when it is called, so a broken one may go unnoticed for long.
        """
        engine = self._project.engine
        for macro in self._project.macros.packages.get(self._project.config.root.name, {}).values():
            try:
                engine.macro(macro.macro_sql, file=macro.original_file_path, line=macro.line).check()
            except Cancelled:
                raise
            except Error as error:
                yield from self._in_template(macro.original_file_path, macro.unique_id) or [
                    self._from_diagnostic(error.diagnostic(macro.unique_id))
                ]

    def _in_template(self, file: str, unique_id: str | None) -> list[FileProblem]:
        document = TextDocument(self._locator.text(self._project.config.root.name, file))
        return [each.in_file(file, unique_id) for each in syntax_problems(document, self._project.engine)]

    def _from_parsing(self, found: list[FileProblem]) -> list[FileProblem]:
        """Return what loading the project reported, unless the same mistake has been found at a more exact place."""
        explained = {each.unique_id for each in found if each.code == "jinja"}
        problems = []
        for diagnostic in (*self._manifest.diagnostics, *self._project.warnings()):
            node = self._manifest.resources.get(diagnostic.unique_id or "")
            if node is None:
                is_template = (diagnostic.file or "").endswith(".sql")
                problems += (is_template and self._in_template(diagnostic.file or "", None)) or [
                    self._from_diagnostic(diagnostic)
                ]
            elif node.unique_id not in explained and (self._selected is None or node.unique_id in self._selected):
                problems.append(self._from_diagnostic(diagnostic, node))
        return problems

    def _from_diagnostic(self, diagnostic: ProjectDiagnostic, node: Node | None = None) -> FileProblem:
        line = diagnostic.line or 1
        place = Location(diagnostic.file or "dbt_project.yml", line, 1, line, 1)
        if node and diagnostic.file == node.original_file_path:
            if line == 1 and is_yaml(place.file):
                place = self._locator.code(node)
            else:
                place = place._replace(file=shown_path(self._project, node) or place.file)
        problem = Problem(*place[1:], diagnostic.message, "project", diagnostic.severity)
        return problem.in_file(place.file, diagnostic.unique_id)

    def _consequences(self, found: list[FileProblem]) -> list[FileProblem]:
        """Return a warning for each node that has no mistake of its own, but that another node's mistake breaks."""
        resources, mine = self._manifest.resources, {node.unique_id for node in self._nodes}
        failing = {each.unique_id for each in found if each.severity == "error" and each.unique_id in resources}
        warnings: dict[str, FileProblem] = {}
        for cause in sorted(filter(None, failing)):
            node, lost = resources[cause], self._lost_columns(resources[cause])
            for affected in ImpactSearch(self._inference).of_columns(node, lost).nodes if lost else ():
                if affected.reads and affected.unique_id not in failing:
                    user, column = resources[affected.unique_id], affected.reads[0].rpartition(".")[2]
                    message = f"'{user.name}' uses the column '{column}', which is broken in '{node.name}'."
                    in_yaml = user.generic_test or user.unit_test
                    place = self._locator.entry(user) if in_yaml else self._last_mention(user, column)
                    warnings.setdefault(user.unique_id, _at(place, user, message, "broken_dependency", "warning"))
        # A documented column that is gone may be one that an exposure shows.
        changed = {each.unique_id for each in found if each.code == "undefined_column"}
        for exposure in self._manifest.exposures.values():
            if broken := self._first_among(exposure, failing):
                message = f"The exposure '{exposure.name}' depends on '{broken.name}', which is broken."
            elif parents := [each for each in self._manifest.parents[exposure.unique_id] if each in changed]:
                parent = resources[parents[0]].name
                message = f"The exposure '{exposure.name}' depends on '{parent}', which lacks a documented column."
            else:
                continue
            warnings[exposure.unique_id] = _at(
                self._locator.entry(exposure), exposure, message, "broken_dependency", "warning"
            )
        return [problem for unique_id, problem in warnings.items() if unique_id in mine]

    def _lost_columns(self, node: Node) -> list[str]:
        """Return a model's columns that are made from a column which does not exist."""
        if node.resource_type not in ("model", "snapshot"):
            return []
        inferred = self._inference.inferred(node)
        key = self._inference.grammar.key_of_text
        unknown = {
            key(found[1])
            for each in inferred.analysis.problems
            if each.code == "unknown_column" and (found := re.search(r"'(.+?)'", each.message))
        }
        columns = trace(self._inference, inferred).columns.values() if unknown else ()
        return [column.name for column in columns if column.name and not unknown.isdisjoint(column.untraced)]

    def _first_among(self, start: Node, unique_ids: Collection[str | None]) -> Node | None:
        """Return the nearest of a node's ancestors that is one of these."""
        parents = self._manifest.parents
        ancestors = distances({start.unique_id: 0}, lambda each, _: parents[each]) if unique_ids else {}
        return next((self._manifest.resources[each] for each in [*ancestors][1:] if each in unique_ids), None)

    def _last_mention(self, node: Node, name: str) -> Location:
        """Return the last place where a node's code has this word, or else where the code starts."""
        start, document = self._locator.code(node), TextDocument(template_of(node))
        spans = words(document.text, name)
        if not spans or is_yaml(start.file):
            return start
        found = Problem.at(document, spans[-1], "", "").moved(start.line, start.column)
        return Location(start.file, found.line, found.column, found.end_line, found.end_column)


def _at(place: Location, node: Node, message: str, code: str, severity: str = "error") -> FileProblem:
    return FileProblem(*place[1:], message, code, severity, file=place.file, unique_id=node.unique_id)
