"""Where a preview reads each parent from: its own relation, another environment's, or its SQL as a CTE."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cached_property

from rpc_server.adapters import Relation, Session
from rpc_server.artifacts.build_record import BuildRecord
from rpc_server.compiler import Compiler
from rpc_server.compiler.compiler import WHOLE
from rpc_server.compiler.ctes import cte, splice
from rpc_server.context.nodes import REFABLE, Node
from rpc_server.manifest.selection import State
from rpc_server.manifest.selection.changes import Changes
from rpc_server.materializations.deferral import state_relation

_CTE_NAME = re.compile(r"__dbt__cte__\w+")
# What can follow a table that has no alias.
_NO_ALIAS = re.compile(
    r"\s*(?:[),;]|$|(?:where|join|inner|left|right|full|cross|natural|asof|semi|anti|positional|on|using|group|order"
    r"|having|window|qualify|limit|offset|fetch|union|except|intersect|minus|pivot|unpivot|select)\b)"
)


class Upstream:
    """Decides where a parent is read from when `ref` first asks, so a request pays only for those that it reaches."""

    def __init__(
        self, compiler: Compiler, session: Session, state: State | None, *, favor_state: bool, inline: bool
    ) -> None:
        """Start with no parent decided. With a `state`, a parent that is not built here is deferred to it."""
        self._compiler, self._project, self._session = compiler, compiler.project, session
        self._state, self._favor_state, self._inline = state, favor_state, inline
        # The relations that were read from the other environment, by unique id.
        self.deferred: dict[str, Relation] = {}
        # The nodes that stand as CTEs, and the SQL of those compiled so far, by the CTE's name.
        self.inlined: dict[str, Node] = {}
        self._queries: dict[str, str] = {}
        self._outdated: dict[str, bool] = {}

    def relation(self, node: Node) -> Relation | None:
        """Return what `ref` gives for this node, or None for the node's own relation."""
        deferred = self._deferred(node)
        if self._inline and _can_be_inlined(node) and not (self._is_readable(node) and not self._is_outdated(node)):
            return self._as_cte(node)
        if deferred:
            self.deferred[node.unique_id] = deferred
        return deferred

    def inlined_relation(self, identifier: object) -> Relation | None:
        """Return the relation of the CTE with this name, for a template that looks it up in the warehouse."""
        return self._as_cte(node) if (node := self.inlined.get(str(identifier))) else None

    def expand(self, sql: str) -> str:
        """Return the SQL with a CTE for each inlined parent that it names, and for theirs."""
        ctes: dict[str, str] = {}

        def gather(text: str) -> str:
            for name in dict.fromkeys(_CTE_NAME.findall(text)):
                if name in self.inlined and name not in ctes:
                    query = gather(self._query(name))
                    ctes[name] = cte(name, query)
            return self._with_aliases(text)

        return splice(gather(sql), list(ctes.values()), self._project.adapter.dialect) if self.inlined else sql

    def _as_cte(self, node: Node) -> Relation:
        """Return a parent's CTE.

        It keeps its database and schema, unprinted, since macros look a relation up by those.
        """
        own = self._project.relation(node)
        name = own.add_ephemeral_prefix(re.sub(r"\W", "_", node.unique_id.split(".", 2)[2]))
        while self.inlined.setdefault(name, node) is not node:
            name += "_"
        unprinted = own.include(database=False, schema=False).quote(identifier=False)
        return unprinted.replace_path(identifier=name).incorporate(type="table")

    def _query(self, name: str) -> str:
        if name not in self._queries:
            node = self.inlined[name]
            if node.resource_type == "seed":
                from rpc_server.preview.seeds import seed_query

                self._queries[name] = seed_query(self._project, node, self._session.scope)
            else:
                sql = self._compiler.compile(node, self._session, names=WHOLE).sql
                self._queries[name] = self._project.adapter.dialect.as_subquery(sql)
        return self._queries[name]

    def _with_aliases(self, sql: str) -> str:
        """Give a CTE its table's name where the SQL uses that, as in `select orders.id from {{ ref('orders') }}`."""
        dialect = self._project.adapter.dialect
        code = dialect.code_only(sql)

        def aliased(found: re.Match[str]) -> str:
            node = self.inlined.get(found[0])
            if node is None or code[found.start()] != "_" or not _NO_ALIAS.match(code, found.end()):
                return found[0]
            if not re.search(rf"(?<!\w){re.escape(node.alias)}[\"`]?\s*\.", sql, re.IGNORECASE):
                return found[0]
            return f"{found[0]} as {self._project.relation(node).include(database=False, schema=False)}"

        return _CTE_NAME.sub(aliased, sql)

    def _deferred(self, node: Node) -> Relation | None:
        """Return the other environment's relation, if that is the one to read."""
        if self._state is None or (not self._favor_state and self._is_built(node)):
            return None
        return state_relation(self._project, self._state, node)

    def _is_built(self, node: Node) -> bool:
        # Connecting would create a DuckDB file that is not there yet.
        if not self._project.adapter.exists():
            return False
        return self._session.get_relation(node.database, node.schema, node.alias) is not None

    def _is_readable(self, node: Node) -> bool:
        return self._deferred(node) is not None or self._is_built(node)

    def _is_outdated(self, node: Node) -> bool:
        """Return whether the relation that would be read was made from other code, its own or an ancestor's."""
        if node.unique_id not in self._outdated:
            manifest = self._project.manifest
            parents = [manifest.resources[each] for each in manifest.parents.get(node.unique_id, ())]
            parents = [parent for parent in parents if _can_be_inlined(parent)]
            if self._state and (node.is_ephemeral or self._deferred(node)):
                changed = self._is_modified(node)
            else:
                changed = not node.is_ephemeral and self._is_built(node) and self._builds.has_changed(node)
            self._outdated[node.unique_id] = changed or any(map(self._is_outdated, parents))
        return self._outdated[node.unique_id]

    @cached_property
    def _builds(self) -> BuildRecord:
        return BuildRecord(self._project)

    @cached_property
    def _is_modified(self) -> Callable[[Node], bool]:
        assert self._state is not None
        changes = Changes(self._project, self._state, lambda *_: None)
        tests = [changes.matcher(f"modified.{aspect}") for aspect in ("body", "configs", "macros")]
        return lambda node: any(test(node) for test in tests)


def _can_be_inlined(node: Node) -> bool:
    """Return whether a node can stand as a CTE. A snapshot holds history, and a Python model is no query."""
    return node.resource_type in REFABLE and node.resource_type != "snapshot" and node.language != "python"
