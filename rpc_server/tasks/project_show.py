"""`show`: the first rows of the selected nodes, with nothing written."""

from __future__ import annotations

from dataclasses import replace
from itertools import islice
from typing import Any

from rpc_server.adapters import JsonTable, Session
from rpc_server.artifacts.results import NodeOutcome, NodeRun
from rpc_server.compiler import Compiler
from rpc_server.context.invocation import Invocation
from rpc_server.context.nodes import Node
from rpc_server.errors import CompilationError, InvalidParams
from rpc_server.materializations.execute import compile_node
from rpc_server.materializations.runner import RunSettings
from rpc_server.tabular.table import seed_table
from rpc_server.tasks.project import GraphTask

DEFAULT_ROWS = 5


class ShowTask(GraphTask):
    """Gives the first rows of each selected node."""

    METHOD_NAME = "show"
    resource_types = ("model", "test", "snapshot", "seed", "analysis")
    compiles_only = True

    def prepare(self) -> None:
        if not any(self.params.get(name) for name in ("select", "models", "selector")):
            raise InvalidParams("`show` needs a selection, or --inline on a command line.", param="select")
        # A model's tests are shown only when they are named.
        self.params = {"indirect_selection": "empty", **self.params}
        self._tables: dict[str, JsonTable | dict[str, Any]] = {}
        super().prepare()

    def wants(self, node: Node) -> bool:
        return True

    def settings(self) -> RunSettings:
        return replace(super().settings(), step=self._preview)

    def record_results(self, results: list[NodeRun], invocation: Invocation, elapsed: float) -> None:
        """Leave the artifacts as they are, so that `retry` still sees the last build."""

    def entries(self, results: list[NodeRun]) -> list[dict[str, Any]]:
        entries, tables = super().entries(results), self._tables
        return [
            each | {"table": tables[each["unique_id"]]} if each["unique_id"] in tables else each for each in entries
        ]

    def _preview(self, result: NodeRun, compiler: Compiler, session: Session) -> NodeOutcome:
        node, limit = result.node, self.params.get("limit", DEFAULT_ROWS)
        if node.language == "python":
            raise CompilationError("`show` cannot preview a Python model. Build it, and query its table.")
        outcome = compile_node(result, compiler, session)
        if result.compiled is None:
            self._tables[node.unique_id] = self._seed_rows(node, limit)
        else:
            header = node.config.get("sql_header") or ""
            self._tables[node.unique_id] = session.run(f"{header}{result.compiled.sql}", limit=limit, commit=False)
        return outcome

    def _seed_rows(self, node: Node, limit: int | None) -> dict[str, Any]:
        """Read the rows from the seed's file, which need not be loaded yet. Every value is text."""
        path = self.project.config.packages[node.package_name].root / node.original_file_path
        table = seed_table(path, node.original_file_path, node.config, self.scope)
        rows = list(islice(table.rows(), None if limit is None else limit + 1))
        names = [column.name for column in table.columns]
        truncated = limit is not None and len(rows) > limit
        return {
            "column_names": names,
            "column_types": ["text"] * len(names),
            "rows": rows[:limit],
            "truncated": truncated,
        }
