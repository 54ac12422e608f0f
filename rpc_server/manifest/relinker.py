"""Links an everyday edit in the time that its own nodes take, however large the project is."""

from __future__ import annotations

from collections.abc import Sequence

from rpc_server.context.nodes import REFABLE, Node
from rpc_server.manifest.linker import add_node, check_cycles, connect
from rpc_server.manifest.manifest import Manifest, index_keys
from rpc_server.manifest.parsed_files import ParsedFiles
from rpc_server.manifest.parsers.base import Parsed
from rpc_server.manifest.parsers.databases import documents_in

_PLAIN_KINDS = REFABLE | {"analysis", "test", "operation", "source", "exposure"}


def relink(earlier: Manifest, files: ParsedFiles, old: Sequence[Parsed], new: Sequence[Parsed]) -> Manifest | None:
    """Return what `link` would give, where `new` has taken the place of `old` in the files of `earlier`.

    Return None if the edit may reach other nodes than its own, or if linking finds any problem before or after it.
    """
    gone = {node.unique_id: node for parsed in old for node in parsed.nodes}
    come = [node for parsed in new for node in parsed.nodes]
    old_problems, new_problems = ([problem for parsed in side for problem in parsed.problems] for side in (old, new))
    if not earlier.links_cleanly or earlier.outside or any(parsed.docs for parsed in (*old, *new)):
        return None
    if any(True for _ in documents_in(new)):  # The project gains its first outside system.
        return None
    if any(parsed.macros or parsed.offers for parsed in (*old, *new)) and files.clashes().problems:
        return None
    deleted = gone.keys() - {node.unique_id for node in come}
    if any(gone[unique_id].resource_type != "test" for unique_id in deleted):
        return None
    if not all(_is_plain(earlier, node) for node in (*gone.values(), *come)):
        return None
    if not all(_is_contained(earlier, gone.get(node.unique_id), node) for node in come):
        return None
    # One problem, such as a bad value in dbt_project.yml, may come from several files.
    if any(problem.unique_id is None for problem in old_problems):
        return None

    manifest = earlier.copy(files)
    for node in gone.values():
        _remove(manifest, node)
    manifest.diagnostics = [*(each for each in earlier.diagnostics if each not in old_problems), *new_problems]
    for problem in new_problems:
        if problem.unique_id:
            manifest.broken.setdefault(problem.unique_id, problem)
    count = len(manifest.diagnostics)
    for node in come:
        add_node(manifest, node)
    for node in come if len(manifest.diagnostics) == count else ():
        connect(manifest, node)
    if len(manifest.diagnostics) == count:
        rewired = [
            node.unique_id for node in come if manifest.parents[node.unique_id] != earlier.parents.get(node.unique_id)
        ]
        check_cycles(manifest, rewired, in_order=False)
    if len(manifest.diagnostics) > count:
        return None
    manifest.diagnostics = list(dict.fromkeys(manifest.diagnostics))
    return manifest


def _is_plain(earlier: Manifest, node: Node) -> bool:
    """Whether the node is one that linking treats by itself. A unit test copies from its model and from seeds."""
    kind = node.resource_type
    if kind not in _PLAIN_KINDS or not node.enabled or node.unique_id in earlier.disabled:
        return False
    return node.unique_id not in earlier.unit_tested and not (kind == "seed" and earlier.unit_tested)


def _is_contained(earlier: Manifest, before: Node | None, now: Node) -> bool:
    """Whether every ref of the other nodes still means what it meant, and is still allowed."""
    if before is None:
        keys = index_keys(now)
        names = (*keys, *(key[:2] for key in keys))
        return not any(key in earlier.index or key in earlier.missing or key in earlier.disabled_index for key in names)
    # Of a model and a seed with one name, the order of their files says which a ref means.
    if any(earlier.index[key][before.package_name] is not before for key in index_keys(before)):
        return False
    same_rules = (before.group, before.config.get("access")) == (now.group, now.config.get("access"))
    return same_rules and index_keys(before) == index_keys(now)


def _remove(manifest: Manifest, node: Node) -> None:
    del manifest.resources[node.unique_id], manifest.parents[node.unique_id]
    manifest.broken.pop(node.unique_id, None)
    if manifest.relations.get(node.relation_name or "") is node:
        del manifest.relations[node.relation_name or ""]
    for key in index_keys(node):
        manifest.index[key] = {name: each for name, each in manifest.index[key].items() if each is not node}
