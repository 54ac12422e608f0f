"""What a project's hooks and macros may do to the warehouse, going by their text."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property

from rpc_server.context.namespace import BUILT_IN
from rpc_server.context.nodes import Node
from rpc_server.manifest.project import Project

# A project that overrides one of these is taken to keep its meaning.
_PLAIN_MATERIALIZATIONS = frozenset({"", "table", "view", "incremental", "ephemeral", "snapshot", "seed", "test"})
_CALLED = re.compile(r"\b(\w+)\s*\(")
_ALTERS_COLUMNS = re.compile(r"\balter\s+(?:table|view)\b[^;]*?\b(?:add|drop|rename|type)\b", re.IGNORECASE)
_CREATES = re.compile(
    r"\bcreate\s+(?:\w+\s+){0,4}?(?:function|macro|aggregate|type|domain|table|view)\s[^;]{0,200}", re.IGNORECASE
)
_LOADS_EXTENSION = re.compile(
    r"""\bcreate\s+extension\b|(?:^|[;'"])\s*(?:load|attach)\s+[\w'"]+\s*(?:[;'"]|$|as\b|\()""",
    re.IGNORECASE | re.MULTILINE,
)


class Hooks:
    """Tells what the hooks of one load of a project may create or alter."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._altering: dict[str, bool] = {}

    def may_alter(self, node: Node) -> bool:
        """Whether a node's post-hooks, or a materialization of the project's own, may change its table's columns."""
        if node.materialized not in _PLAIN_MATERIALIZATIONS:
            names = (f"materialization_{node.materialized}_{each}" for each in self._project.adapter.dispatch_prefixes)
            if any(name in self._macros for name in names):
                return True
        hooks = [hook["sql"] for hook in node.config.get("post-hook") or ()]
        for hook in hooks:
            if hook not in self._altering:
                self._altering[hook] = any(map(_ALTERS_COLUMNS.search, self._with_macros(hook)))
        return any(self._altering[hook] for hook in hooks)

    def may_create(self, name: str) -> bool:
        """Return whether a function, type or table of this name may be made by the time that a model runs."""
        creations, loads_extension = self._creations
        return loads_extension or re.search(rf"\b{re.escape(name.lower())}\b", creations) is not None

    @cached_property
    def _creations(self) -> tuple[str, bool]:
        """The start of each CREATE statement in a hook or a macro, and whether a hook loads an extension."""
        hooks: set[str] = set()
        for node in self._project.manifest.nodes.values():
            texts = [hook["sql"] for key in ("pre-hook", "post-hook") for hook in node.config.get(key) or ()]
            texts += [node.raw_code] if node.resource_type == "operation" else []
            hooks.update(str(text) for text in (*texts, node.config.get("sql_header")) if text)
        run = [text for hook in hooks for text in self._with_macros(hook)]
        # Any macro may be called by `run-operation` before a build.
        own = [text for texts in self._macros.values() for text in texts]
        creations = "\n".join(found for text in {*run, *own} for found in _CREATES.findall(text))
        return creations.lower(), any(map(_LOADS_EXTENSION.search, run))

    def _with_macros(self, hook: str) -> Iterator[str]:
        """Yield a hook's text, and that of each macro that it may call, in any package or by dispatch."""
        pending, seen = [hook], set[str]()
        while pending:
            yield (text := pending.pop())
            for name in set(_CALLED.findall(text)) - seen:
                seen.add(name)
                pending += self._macros.get(name, ())

    @cached_property
    def _macros(self) -> dict[str, list[str]]:
        """The texts of the project's and the packages' macros, by name, with and without a dispatch prefix."""
        texts: dict[str, list[str]] = {}
        for macro in self._project.macros:
            for name in {macro.name, macro.name.rpartition("__")[2]} if macro.package_name != BUILT_IN else ():
                texts.setdefault(name, []).append(macro.macro_sql)
        return texts
