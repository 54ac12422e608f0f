"""What every parser is given, and what it gives back."""

from __future__ import annotations

import hashlib
import posixpath
from collections.abc import Mapping
from typing import Any

import msgspec

from rpc_server.context.invocation import Invocation
from rpc_server.context.names import new_context
from rpc_server.context.node import NodeContext
from rpc_server.context.resolver import Environment
from rpc_server.errors import Diagnostic
from rpc_server.manifest.config_keys import HOOKS, Config
from rpc_server.manifest.configs import Configurer
from rpc_server.manifest.naming import Namer
from rpc_server.manifest.nodes import Doc, Macro, Node
from rpc_server.manifest.recorder import Recorder
from rpc_server.manifest.scan import SourceFile
from rpc_server.manifest.validation import validate


class Parsed(msgspec.Struct, omit_defaults=True, gc=False):
    """All that came of one file. It stands until the file, or something named in `reads`, changes."""

    stage: str = ""
    stamp: int = 0
    checksum: str = ""
    text: str = ""
    reads: frozenset[str] = frozenset()
    macros: tuple[Macro, ...] = ()
    docs: list[Doc] = []
    nodes: list[Node] = []
    # Data that other files look up by key: properties for a node, a source's overrides, a fixture's text.
    offers: dict[str, Any] = {}
    # A problem with a `unique_id` makes that node broken.
    problems: list[Diagnostic] = []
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

    def look_up(self, key: str) -> Any:
        """What another file offers under this key, or None."""
        self.reads.add(key)
        return self._offers.get(key)

    def new_node(self, kind: str, name: str, file: SourceFile, **fields: Any) -> Node:
        """A node as its own template sees it while it is parsed: in the default schema, with the project's config."""
        adapter = self.environment.adapter
        fields.setdefault("unique_id", f"{kind}.{file.package}.{name}")
        fields.setdefault("fqn", [*fqn_prefix(file.package, file.path), name])
        node = Node(
            resource_type=kind,
            name=name,
            package_name=file.package,
            path=fields.pop("path", file.path),
            original_file_path=file.original_file_path,
            database=adapter.database,
            schema=adapter.schema,
            alias=name,
            **fields,
        )
        self.merge_config(node)
        return node

    def context(self, node: Node) -> tuple[NodeContext, Config]:
        """A context that records into the node, and the config calls that it will collect."""
        recorder = Recorder(self.environment, node.package_name, node)
        context = new_context(self.environment, self.invocation, recorder)
        context.reads = self.reads
        return context, recorder.calls

    def merge_config(self, node: Node) -> None:
        # Where another package's YAML configures a node, dbt reads that package's project file in place of its own.
        described_in = node.patch_path.partition("://")[0] if node.patch_path and node.config_patch else None
        merged = self.configurer.merge(node.resource_type, node.fqn, node.config_patch, node.config_call, described_in)
        node.config, node.unrendered_config = merged

    def finish(self, node: Node, context: NodeContext | None) -> Node:
        """Settle the config, tags and place of a node whose code has been rendered in `context`."""
        if node.config_call or node.config_patch:
            self.merge_config(node)
        if (tags := node.config["tags"]) or node.config_patch:
            # dbt reads a node's properties last, so their tags come last.
            unpatched = self.configurer.merge(node.resource_type, node.fqn, {}, node.config_call)[0]["tags"]
            node.tags = tuple(dict.fromkeys([*node.tags, *unpatched, *tags]))
        self._namer.name(node, self.reads)
        for key in HOOKS if node.resource_type != "test" else ():
            for hook in node.config[key]:
                context = context or self.context(node)[0]
                context.render(hook["sql"], lenient=True)
        if context:
            node.macros = tuple(dict.fromkeys([*node.macros, *context.called]))
        if node.enabled:
            validate(node, self.config.flags)
        return node


def fqn_prefix(package: str, path: str) -> list[str]:
    return [package, *path.split("/")[:-1]]


def stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]


def checksum(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
