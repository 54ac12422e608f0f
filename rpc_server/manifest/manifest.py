"""The manifest: every resource of a project, and how they depend on each other. It never changes once linked."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from rpc_server.config import ProjectConfig
from rpc_server.context.isolation import copied
from rpc_server.context.nodes import NODE_TYPES, REFABLE, Doc, Node, Ref
from rpc_server.errors import CompilationError, InvalidParams, ProjectDiagnostic, suggest
from rpc_server.manifest.derived import Derived
from rpc_server.manifest.parse_order import in_parse_order
from rpc_server.manifest.parsed_files import ParsedFiles
from rpc_server.manifest.serialize import describe

if TYPE_CHECKING:
    from rpc_server.manifest.outside import OutsideSources

SECTIONS = (
    "exposures",
    "functions",
    "groups",
    "metrics",
    "nodes",
    "sources",
    "semantic_models",
    "saved_queries",
    "unit_tests",
)

# By what a template asks for, then by package.
Index = dict[tuple[str, ...], dict[str, Node]]


def _section(*kinds: str) -> cached_property[dict[str, Node]]:
    def of_kinds(manifest: Manifest) -> dict[str, Node]:
        return {key: node for key, node in manifest.resources.items() if node.resource_type in kinds}

    return cached_property(of_kinds)


def index_keys(node: Node) -> tuple[tuple[str, ...], ...]:
    """Return the ways in which a node can be asked for."""
    kind = node.resource_type
    if kind in REFABLE:
        if (version := node.version) is None:
            return (("ref", node.name),)
        pinned = ("ref", node.name, str(version))
        return (pinned, ("ref", node.name)) if str(version) == str(node.latest_version) else (pinned,)
    if kind == "source":
        return (("source", node.source_name, node.name),)
    if kind == "semantic_model":
        return ((kind, node.name), *(("measure", measure) for measure in node.measures))
    return ((kind, node.name),) if kind in ("metric", "group", "function") else ()


def ref_key(ref: Ref) -> tuple[str, ...]:
    return ("ref", ref.name, str(ref.version)) if ref.version else ("ref", ref.name)


class Manifest:
    """A project's resources and their dependencies, with look-ups by name."""

    def __init__(self, config: ProjectConfig, files: ParsedFiles) -> None:
        """Make an empty manifest of these files, for `link` to fill."""
        assert files.macros is not None
        self.config = config
        self.macros = files.macros
        self.parse_id = files.parse_id
        self.resources: dict[str, Node] = {}
        self.groups: dict[str, Node] = {}
        self.disabled: dict[str, list[Node]] = {}
        self.docs: dict[str, Doc] = {}
        self.parents: dict[str, tuple[str, ...]] = {}
        self.diagnostics: list[ProjectDiagnostic] = []
        # These stay in `resources`. Compiling one, or a `ref` to one, raises.
        self.broken: dict[str, ProjectDiagnostic] = {}
        # What files offer each other by key, such as the properties of macros.
        self.offers: Mapping[str, Any] = files.offers
        self.index: Index = {}
        # Set if the project registers outside systems.
        self.outside: OutsideSources | None = None
        # What `relink` needs to know: the node that builds each relation, the keys that were asked for and not found,
        # the models that have unit tests, and whether every problem is of one file alone.
        self.relations: dict[str, Node] = {}
        self.missing: set[tuple[str, ...]] = set()
        self.unit_tested: set[str] = set()
        self.links_cleanly = False

    def copy(self, files: ParsedFiles) -> Manifest:
        """Return a manifest of these files that starts with this one's nodes, for `relink` to change."""
        other = Manifest(self.config, files)
        for name in ("groups", "disabled", "docs", "unit_tested", "links_cleanly"):
            setattr(other, name, getattr(self, name))
        for name in ("resources", "parents", "broken", "index", "relations", "missing"):
            setattr(other, name, getattr(self, name).copy())
        return other

    nodes = _section(*NODE_TYPES - {"function"})
    functions = _section("function")
    sources = _section("source")
    exposures = _section("exposure")
    metrics = _section("metric")
    semantic_models = _section("semantic_model")
    saved_queries = _section("saved_query")
    unit_tests = _section("unit_test")

    @cached_property
    def children(self) -> dict[str, list[str]]:
        children: dict[str, list[str]] = {unique_id: [] for unique_id in self.resources}
        for unique_id, parents in self.parents.items():
            for parent in parents:
                children[parent].append(unique_id)
        return children

    @cached_property
    def enabled(self) -> dict[str, Node]:
        return {unique_id: node for unique_id, node in self.resources.items() if node.enabled}

    @cached_property
    def by_fqn_part(self) -> dict[str, list[Node]]:
        """The nodes by each part of their fqn, and by its last two together, which is how `orders_v2` finds one."""
        index: dict[str, list[Node]] = {}
        for node in self.enabled.values():
            for key in {*".".join(node.fqn).split("."), "_".join(node.fqn[-2:])}:
                index.setdefault(key, []).append(node)
        return index

    def find(self, key: tuple[str, ...], from_package: str | None = None, package: str | None = None) -> Node | None:
        """Return the node that a key means, or None.

        A package's own node is second to the root project's of the same name, unless a flag says otherwise.
        """
        if not (candidates := self.candidates_for(key)):
            return self._outside_table(*key[1:]) if key[0] == "source" else None
        if package:
            return candidates.get(package)
        if len(candidates) == 1:
            return next(iter(candidates.values()))
        root = self.config.root.name
        own_first = self.config.flags.get("require_ref_searches_node_package_before_root")
        for name in (from_package, root) if own_first else (root, from_package):
            if name and name in candidates:
                return candidates[name]
        raise CompilationError(
            f"'{key[1]}' is in several packages ({', '.join(candidates)}). Name the one that you mean."
        )

    def candidates_for(self, key: tuple[str, ...]) -> Mapping[str, Node] | None:
        return self.index.get(key)

    def _outside_table(self, schema: str, table: str) -> Node | None:
        if self.outside is None or (node := self.outside.undeclared(str(schema), str(table))) is None:
            return None
        if not node.enabled or any(self.is_disabled(("source", name, table)) for name in (schema, node.schema)):
            return None
        # It may be known under the schema's own letter case.
        return next(iter((self.candidates_for(index_keys(node)[0]) or {}).values()), node)

    def is_disabled(self, key: tuple[str, ...]) -> bool:
        return key in self.disabled_index

    def find_ref(self, ref: Ref, from_package: str | None = None) -> Node | None:
        return self.find(ref_key(ref), from_package, ref.package)

    def find_source(self, source: str, table: str, from_package: str | None = None) -> Node | None:
        return self.find(("source", source, table), from_package)

    def find_model(self, name: str) -> Node:
        """Return a node with code, by its name, its unique id, or the path of its file."""
        path = posixpath.normpath(name.replace("\\", "/"))
        node = self.find_ref(Ref(name)) or self._at(path) or self.resources.get(name)
        node = node or next(iter(self.disabled_index.get(("ref", name), {}).values()), None)
        if node is None or node.resource_type not in NODE_TYPES:
            known = self._by_path if "/" in path else (key[1] for key in self.index if key[0] == "ref")
            raise InvalidParams(f"`model`: there is no model named '{name}'.{suggest(path, known)}", param="model")
        return node

    def _at(self, path: str) -> Node | None:
        """Return the node of a file. Most files are named after their model, which saves indexing every path."""
        root = self.config.root
        node = (self.candidates_for(("ref", posixpath.splitext(posixpath.basename(path))[0])) or {}).get(root.name)
        is_there = node and node.original_file_path == path.removeprefix(f"{root.root.as_posix()}/")
        return node if is_there else self._by_path.get(path)

    def not_found(self, key: tuple[str, ...], package: str | None = None, *, hints: bool = True) -> str:
        """Return why `find` gave nothing, as the end of a sentence. `hints` cost a comparison with every name."""
        kind, *parts = key
        name = ".".join(parts) if kind == "source" else parts[0]
        what = f"a {'node' if kind == 'ref' else kind} named '{name}'"
        what += f" with version '{parts[1]}'" if kind == "ref" and parts[1:] else ""
        what += f" in package '{package}'" if package else ""
        if (off := self.disabled_index.get(key)) and (not package or package in off):
            return f"{what} which is disabled."
        if not hints:
            return f"{what} which was not found."
        known = {".".join(other[1:]) if kind == "source" else other[1] for other in self.index if other[0] == kind}
        hint = suggest(name, known - {name})
        if files := [each.file for each in self.diagnostics if each.file and each.unique_id is None]:
            hint += f" It may be in a file that does not load: {', '.join(list(dict.fromkeys(files))[:3])}."
        return f"{what} which was not found.{hint}"

    def problem_with(self, node: Node) -> ProjectDiagnostic | None:
        return self.broken.get(node.unique_id) or (self.outside.problem_with(node) if self.outside else None)

    def describe(self, node: Node, *, for_templates: bool = False) -> dict[str, Any]:
        """Return the node as manifest.json has it. The result shares values with the manifest: see `to_dict`."""
        return self.derived.add_to(
            describe(node, self.parents.get(node.unique_id, ()), for_templates=for_templates), node
        )

    def to_dict(self, node: Node) -> dict[str, Any]:
        return copied(self.describe(node))

    @cached_property
    def flat_graph(self) -> dict[str, Any]:
        """The `graph` of templates."""
        return {
            section: {
                node.unique_id: self.describe(node, for_templates=True)
                for node in in_parse_order(getattr(self, section, {}).values(), self.config)
            }
            for section in SECTIONS
        }

    @cached_property
    def disabled_index(self) -> Index:
        index: Index = {}
        for node in self.disabled_nodes():
            for key in index_keys(node):
                index.setdefault(key, {})[node.package_name] = node
        return index

    def disabled_nodes(self) -> Iterable[Node]:
        return (node for nodes in self.disabled.values() for node in nodes)

    @cached_property
    def derived(self) -> Derived:
        return Derived(self.resources, self.parents, self.disabled_nodes())

    @cached_property
    def _by_path(self) -> dict[str, Node]:
        paths: dict[str, Node] = {}
        root, packages = self.config.root, self.config.packages
        # The root project's come last, so that they win.
        for node in sorted((*self.disabled_nodes(), *self.nodes.values()), key=lambda n: n.package_name == root.name):
            if node.resource_type in NODE_TYPES and not node.original_file_path.lower().endswith((".yml", ".yaml")):
                absolute = f"{packages[node.package_name].root.as_posix()}/{node.original_file_path}"
                relative = absolute.removeprefix(f"{root.root.as_posix()}/")
                paths.update(dict.fromkeys((node.path, node.original_file_path, absolute, relative), node))
        return paths
