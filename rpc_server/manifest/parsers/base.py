"""What every parser is given, and what it gives back."""

from __future__ import annotations

import re
import sys
from collections.abc import Mapping
from typing import Any

import msgspec

from rpc_server.context.invocation import Invocation
from rpc_server.context.names import new_context
from rpc_server.context.node import NodeContext
from rpc_server.context.nodes import Doc, Macro, Node
from rpc_server.context.resolver import Environment
from rpc_server.errors import ProjectDiagnostic
from rpc_server.manifest.config_keys import HOOKS, Config
from rpc_server.manifest.configs import Configurer, deep_merge
from rpc_server.manifest.naming import PLACE, Namer
from rpc_server.manifest.recorder import Recorder
from rpc_server.manifest.scan import SourceFile, without_jinja_ending
from rpc_server.manifest.validation import validate

_LITERAL_ARGUMENTS = r"""(?:'[^']*+'|"[^"]*+"|True|False|(?!\w+_hook)\w+\s*=|[\s,:\[\]{}])*+"""
_ONLY_PLAIN_CALLS = re.compile(
    rf"(?:[^{{]++|\{{#.*?#\}}|\{{\{{\s*(?:ref|source|config)\s*\({_LITERAL_ARGUMENTS}\)\s*\}}\}}|\{{(?![{{%#]))*+", re.S
)


class Parsed(msgspec.Struct, omit_defaults=True, gc=False):
    """All that came of one file. It stands until the file, or something named in `reads`, changes."""

    stage: str = ""
    stamp: int = 0
    checksum: str = ""
    text: str = ""
    reads: tuple[str, ...] = ()
    macros: tuple[Macro, ...] = ()
    docs: list[Doc] = []
    nodes: list[Node] = []
    # Data that other files look up by key: properties for a node, a source's overrides, a fixture's text.
    offers: dict[str, Any] = {}
    # A problem with a `unique_id` makes that node broken.
    problems: list[ProjectDiagnostic] = []
    warnings: list[ProjectDiagnostic] = []
    # False if it holds values, such as dates, that the saved state would not bring back as they were.
    portable: bool = True


class Parser:
    """The services that the parsers of one load share. Not for several threads at once."""

    def __init__(self, environment: Environment, invocation: Invocation, offers: Mapping[str, Any]) -> None:
        self.environment = environment
        self.config = environment.config
        self.invocation = invocation
        self.configurer = Configurer(environment.config, environment.adapter.Relation.unaliased)
        # What the file being parsed has depended on so far.
        self.reads: set[str] = set()
        self._namer = Namer(environment, invocation)
        self._offers = offers
        self._as_written = self.config.flags["state_modified_compare_more_unrendered_values"]

    def look_up(self, key: str) -> Any:
        """Return what another file offers under this key, or None."""
        self.reads.add(key)
        return self._offers.get(key)

    def new_node(self, kind: str, name: str, file: SourceFile, **fields: Any) -> Node:
        """Return a node as its template sees it while it is parsed: in the default schema, with its merged config."""
        adapter = self.environment.adapter
        unique_id = fields.pop("unique_id", None) or f"{kind}.{file.package}.{name}"
        path = fields.pop("path", file.path)
        fqn = fields.pop("fqn", None) or [*fqn_prefix(file.package, file.path), name]
        node = Node(unique_id, kind, name, file.package, path, file.original_file_path, fqn, **fields)
        node.database, node.schema, node.alias = adapter.database, adapter.schema, name
        self.merge_config(node)
        return node

    def context(self, node: Node) -> tuple[NodeContext, Config]:
        """Return a context that records into the node, and the config calls that it will collect."""
        recorder = Recorder(self.environment, node.package_name, node)
        context = new_context(self.environment, self.invocation, recorder)
        context.reads = self.reads
        return context, recorder.calls

    def merge_config(self, node: Node) -> None:
        node.config, node.unrendered_config = self.configurer.merge(
            node.resource_type, node.fqn, node.config_patch, node.config_call, configuring_package(node)
        )

    def finish(self, node: Node, context: NodeContext | None, unrendered_patch: Config | None = None) -> Node:
        """Settle the config, tags and place of a node whose code has been rendered in `context`, and return it."""
        if node.config_call or node.config_patch:
            self.merge_config(node)
        # Unlike in its config, a node's own `none` does undo the place that the project file gives it.
        unset = [part for part in PLACE if node.unrendered_config.get(part, "") is None]
        if self._as_written:
            self._unrender(node, context, unrendered_patch)
        installed = node.package_name != self.config.root.name
        if installed and node.config_call and not node.config_patch and self._is_read_without_jinja(node):
            node.unrendered_config = {**node.unrendered_config, **node.config_call}
        hooks = [hook["sql"] for key in HOOKS for hook in node.config[key]] if node.resource_type != "test" else []
        if hooks and context and not self._is_read_without_jinja(node):
            # dbt renders the hooks in the context of the code, whose `this` is from before the node has its place.
            context.resolve("this")
        if (tags := node.config["tags"]) or node.config_patch:
            # dbt reads a node's properties last, so their tags come last.
            unpatched = self.configurer.merge(node.resource_type, node.fqn, {}, node.config_call)[0]["tags"]
            node.tags = tuple(dict.fromkeys([*node.tags, *unpatched, *tags]))
        self._namer.name(node, unset, self.reads)
        for hook in hooks:
            context = context or self.context(node)[0]
            context.render(hook, lenient=True)
        if context:
            node.macros = tuple(dict.fromkeys([*node.macros, *context.called]))
            context.close()
        if node.enabled:
            validate(node, self.config)
        return node

    def _is_read_without_jinja(self, node: Node) -> bool:
        """Whether dbt's static parser takes the node, which then differs in some details from one that is rendered."""
        overridden = any(self.environment.macros.find(name, node.package_name) for name in ("ref", "source", "config"))
        return node.resource_type == "model" and not overridden and bool(_ONLY_PLAIN_CALLS.fullmatch(node.raw_code))

    def _unrender(self, node: Node, context: NodeContext | None, patch: Config | None) -> None:
        """Put the configs as they are written, Jinja and all, into `unrendered_config`."""
        if context and node.config_call and node.language == "sql":
            node.unrendered_call = self.environment.engine.config_call(node.raw_code) or None
        call = node.unrendered_call or node.config_call
        if len(call) < len(node.config_call) and self._is_read_without_jinja(node):
            call = node.config_call
        if patch or call is not node.config_call:
            patch = deep_merge(node.config_patch, patch) if patch else node.config_patch
            kind, package = node.resource_type, configuring_package(node)
            node.unrendered_config = self.configurer.unrendered(kind, node.fqn, patch, call, package)


def configuring_package(node: Node) -> str | None:
    """Return the package whose YAML configures a node, or None.

    Where another package's YAML configures a node, dbt reads that package's project file in place of its own.
    """
    return node.patch_path.partition("://")[0] if node.patch_path and node.config_patch else None


def fqn_prefix(package: str, path: str) -> list[str]:
    return [package, *map(sys.intern, path.split("/")[:-1])]


def stem(path: str) -> str:
    name = without_jinja_ending(path).rpartition("/")[2]
    return name.rpartition(".")[0] or name
