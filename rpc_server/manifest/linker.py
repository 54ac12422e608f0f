"""Joins what the files gave into one manifest: resolves refs and sources, and checks what no one file can show."""

from __future__ import annotations

import graphlib
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from rpc_server.adapters import Adapter
from rpc_server.config import ProjectConfig
from rpc_server.context.nodes import Node
from rpc_server.errors import CompilationError, Error, ProjectDiagnostic
from rpc_server.manifest.manifest import Manifest, index_keys, ref_key
from rpc_server.manifest.parsed_files import ParsedFiles
from rpc_server.manifest.parsers.base import Parsed
from rpc_server.manifest.parsers.databases import documents_in
from rpc_server.manifest.unit_tests import bind_unit_test

# Past this many problems, a missing name gets no suggestion: a thousand refs to a deleted model would take minutes.
_MAX_HINTED = 20


def link(config: ProjectConfig, adapter: Adapter, files: ParsedFiles, earlier: Manifest | None = None) -> Manifest:
    """Return the manifest of these files.

    `earlier` is a manifest under the same config. It only saves time: the result is the same without it.
    """
    manifest = Manifest(config, files)
    if documents := list(documents_in(files.in_order("definitions"))):
        from rpc_server.datasources.catalog import DatabaseCatalog
        from rpc_server.manifest.outside import OutsideSources

        manifest.outside = OutsideSources(DatabaseCatalog(documents), config, adapter)
        manifest.diagnostics += manifest.outside.catalog.problems
    parsed = files.in_order()
    unit_tests = _gather(manifest, (*parsed, files.clashes()))
    if config.flags.get("require_unique_project_resource_names"):
        _check_names(manifest)
    kept = _kept_parents(manifest, earlier) if earlier else {}
    for unique_id, node in list(manifest.resources.items()):
        if (parents := kept.get(unique_id)) is not None:
            manifest.parents[unique_id] = parents
        else:
            connect(manifest, node)
    for node in unit_tests:
        _add_unit_test(manifest, node)
    check_cycles(manifest, [unique_id for unique_id in manifest.parents if unique_id not in kept])
    manifest.links_cleanly = len(manifest.diagnostics) == sum(len(each.problems) for each in parsed)
    manifest.diagnostics = list(dict.fromkeys(manifest.diagnostics))
    return manifest


def _gather(manifest: Manifest, files: Iterable[Parsed]) -> list[Node]:
    unit_tests: list[Node] = []
    for parsed in files:
        for problem in parsed.problems:
            manifest.diagnostics.append(problem)
            if problem.unique_id:
                manifest.broken.setdefault(problem.unique_id, problem)
        for doc in parsed.docs:
            if (other := manifest.docs.setdefault(doc.unique_id, doc)) is not doc:
                message = f"The docs block '{doc.name}' is also defined in {other.original_file_path}."
                manifest.diagnostics.append(ProjectDiagnostic(message, doc.original_file_path, 1))
        for node in map(manifest.outside.placed, parsed.nodes) if manifest.outside else parsed.nodes:
            if node.resource_type == "unit_test":
                unit_tests.append(node)
            else:
                add_node(manifest, node)
    return unit_tests


def add_node(manifest: Manifest, node: Node) -> bool:
    """Return whether the node is now in the graph, which it is not if it is disabled or its id is taken."""
    if not node.enabled:
        manifest.disabled.setdefault(node.unique_id, []).append(node)
        return False
    section = manifest.groups if node.resource_type == "group" else manifest.resources
    if (other := section.setdefault(node.unique_id, node)) is not node:
        _clash(manifest, node, other, f"are named '{node.name}'")
        return False
    builds = node.relation_name and node.resource_type not in ("source", "function")
    if node.resource_type != "test":
        for key in index_keys(node):
            packages = manifest.index.setdefault(key, {})
            if (other := packages.setdefault(node.package_name, node)) is not node and key[0] == "ref":
                if node.version is not None or other.version is not None:
                    _clash(manifest, node, other, f"are named '{node.name}', and only one has versions")
                # Of a model and a seed or snapshot with one name, dbt gives the one that it parses last.
                packages[node.package_name] = node
    if builds and (rival := manifest.relations.setdefault(str(node.relation_name), node)) is not node:
        _clash(manifest, node, rival, f"would be built as {node.relation_name}")
    return True


def _check_names(manifest: Manifest) -> None:
    """Report each model, seed or snapshot that shares its name with another of its package, as a flag asks."""
    named: dict[tuple[str, str], Node] = {}
    for node in manifest.resources.values():
        counts = node.is_relational and node.version is None and node.resource_type != "function"
        if counts and (other := named.setdefault((node.package_name, node.name), node)) is not node:
            _clash(manifest, node, other, f"are named '{node.name}'")


def _add_unit_test(manifest: Manifest, test: Node) -> None:
    """Add a unit test. One that cannot be bound stays in the graph as broken, so that a run reports it."""
    try:
        for bound, model in bind_unit_test(manifest, test):
            manifest.unit_tested.add(model.unique_id)
            if add_node(manifest, bound):
                manifest.parents[bound.unique_id] = (model.unique_id,)
    except Error as error:
        if add_node(manifest, test):
            tested = manifest.find(ref_key(test.refs[0]), package=test.package_name)
            manifest.parents[test.unique_id] = (tested.unique_id,) if tested else ()
            _break(manifest, test, error.message_in(test.original_file_path))


def _clash(manifest: Manifest, node: Node, other: Node, what: str) -> None:
    message = f"Two resources {what}: in {other.original_file_path} and in {node.original_file_path}. Rename one."
    _break(manifest, node, message)
    manifest.broken.setdefault(other.unique_id, manifest.broken[node.unique_id])


def located(message: str, node: Node, near: str = "", event: str | None = None) -> ProjectDiagnostic:
    """Return a problem at the node's first quoted `near`. With dbt's name for the `event`, it is a warning."""
    found = max((node.raw_code.find(f"{quote}{near}{quote}") for quote in "'\""), default=0) if near else 0
    line = node.line + node.raw_code.count("\n", 0, max(found, 0))
    return ProjectDiagnostic(
        message, node.original_file_path, line, node.unique_id, "warning" if event else "error", event
    )


def _break(manifest: Manifest, node: Node, message: str, near: str = "") -> None:
    if node.unique_id not in manifest.broken:
        manifest.broken[node.unique_id] = problem = located(message, node, near)
        manifest.diagnostics.append(problem)


def wanted_by(node: Node) -> Iterator[tuple[tuple[str, ...], str | None]]:
    """Yield the index key, and the package if one is named, of each thing that a node depends on."""
    for source in node.sources:
        yield ("source", *source), None
    for ref in node.refs:
        yield ref_key(ref), ref.package
    for metric in node.metrics:
        yield ("metric", metric[-1]), metric[0] if len(metric) > 1 else None
    if node.semantic_model:
        yield ("semantic_model", node.semantic_model), None
    for function in node.functions:
        yield ("function", function[-1]), function[0] if len(function) > 1 else None
    if node.resource_type == "metric":
        for measure in node.measures:
            yield ("measure", measure), None


def _kept_parents(manifest: Manifest, earlier: Manifest) -> dict[str, tuple[str, ...]]:
    """Return the parents of each node that is as it was, and whose refs still mean the very same nodes."""
    if manifest.groups != earlier.groups:
        return {}
    now, moved = manifest.index, set[str]()
    for key, packages in earlier.index.items():
        # An outside table that no file declares is not in the index yet, so what reads one is connected again.
        if now.get(key) != packages:
            moved.update(node.unique_id for node in packages.values())
    before, broken = earlier.resources, earlier.broken
    return {
        unique_id: parents
        for unique_id, parents in earlier.parents.items()
        if manifest.resources.get(unique_id) is before[unique_id]
        and unique_id not in broken
        and moved.isdisjoint(parents)
    }


def connect(manifest: Manifest, node: Node) -> None:
    """Find the node's parents."""
    parents: dict[str, None] = {}
    is_test = node.resource_type == "test"
    if node.attached_node:
        node = _attach(manifest, node, node.attached_node)
    for key, package in wanted_by(node):
        try:
            if target := manifest.find(key, node.package_name, package):
                parents[target.unique_id] = None
                # An outside table joins the graph when something first depends on it.
                if target.unique_id not in manifest.resources and add_node(manifest, target):
                    manifest.parents[target.unique_id] = ()
                if target.resource_type == "model" and target.config["access"] != "public":
                    _check_access(manifest.config, node, target)
                continue
            manifest.missing.add(key)
            if is_test:
                # dbt switches such a test off, yet leaves it among the nodes.
                manifest.resources[node.unique_id] = node = replace(node, config={**node.config, "enabled": False})
            elif node.unique_id not in manifest.broken:
                why = manifest.not_found(key, package, hints=len(manifest.diagnostics) < _MAX_HINTED)
                raise CompilationError(f"'{node.unique_id}' depends on {why}")
        except Error as error:
            message = error.message_in(node.original_file_path)
            _break(manifest, node, message, near=key[-1] if key[0] == "source" else key[1])
    if (group := node.config.get("group")) and ("group", str(group)) not in manifest.index:
        _break(manifest, node, f"There is no group named '{group}'.", near=str(group))
    manifest.parents[node.unique_id] = tuple(parents)


def _attach(manifest: Manifest, test: Node, tested_id: str) -> Node:
    """Return a test with the node that it tests and that node's group, which the test's file cannot know."""
    tested = manifest.resources.get(tested_id)
    if tested is not None and not tested.config.get("group"):
        return test
    tested = tested or next(iter(manifest.disabled.get(tested_id, ())), None)
    test = replace(test, attached_node=tested and tested.unique_id, attached_group=tested and tested.group)
    manifest.resources[test.unique_id] = test
    return test


def _check_access(config: ProjectConfig, node: Node, target: Node) -> None:
    if node.package_name != target.package_name and config.packages[target.package_name].restrict_access:
        raise CompilationError(f"'{target.unique_id}' is {target.config['access']}: only its own package may ref it.")
    if target.config["access"] == "private" and (not node.group or node.group != target.group):
        raise CompilationError(f"'{target.unique_id}' is private to the group '{target.group}', which this is not in.")


def check_cycles(manifest: Manifest, connected: list[str], *, in_order: bool = True) -> None:
    """Check for a cycle.

    A new one passes through a node that was just connected, so only those and their ancestors are looked at.
    """
    reached, pending = set[str](), [unique_id for unique_id in connected if not unique_id.startswith("test.")]
    while pending:
        if (unique_id := pending.pop()) not in reached:
            reached.add(unique_id)
            pending += manifest.parents[unique_id]
    # In the manifest's order, a cycle is told the same way however it came about.
    graph = {key: manifest.parents[key] for key in (manifest.parents if in_order else reached) if key in reached}
    while True:
        try:
            graphlib.TopologicalSorter(graph).prepare()
            return
        except graphlib.CycleError as error:
            cycle = error.args[1]
        for unique_id in cycle[1:]:
            _break(manifest, manifest.resources[unique_id], f"Found a cycle: {' --> '.join(cycle)}.")
            # Whatever walks the graph may then count on it having no cycle.
            graph[unique_id] = tuple(parent for parent in graph[unique_id] if parent not in cycle)
            manifest.parents[unique_id] = graph[unique_id]
