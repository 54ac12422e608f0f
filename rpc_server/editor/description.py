"""`describe`: what a node or a macro is, with its columns, tests and neighbours."""

from __future__ import annotations

from typing import Any

from msgspec import Struct

from rpc_server.context.nodes import REFABLE, Macro, Node
from rpc_server.editor.inference import Inference
from rpc_server.editor.lineage import WITH_SQL, find_node
from rpc_server.editor.locations import Locator, shown_name, shown_path
from rpc_server.editor.macros import signature
from rpc_server.errors import InvalidParams
from rpc_server.manifest.parsers.patches import patch_key
from rpc_server.manifest.project import Project

_WITH_COLUMNS = REFABLE | WITH_SQL | {"source"}
_TESTS = ("test", "unit_test")
# The configs that say what a node's rows are. Hooks and the like may hold credentials, so they are not shown.
_SHOWN_CONFIGS = ("materialized", "unique_key", "incremental_strategy", "strategy", "event_time", "access", "group")


class DescribedColumn(Struct, gc=False):
    """One column in the answer of `describe`."""

    name: str
    type: str | None
    description: str
    tests: list[str]


class DescribedItem(Struct, kw_only=True):
    """The answer of `describe`."""

    unique_id: str
    name: str
    resource_type: str
    file: str | None
    properties_file: str | None = None
    description: str
    relation: str | None = None
    signature: str | None = None
    config: dict[str, Any] = {}
    tags: tuple[str, ...] = ()
    columns: list[DescribedColumn] = []
    columns_complete: bool = True
    tests: list[str] = []
    parents: list[str] = []
    children: list[str] = []
    problem: str | None = None
    raw_sql: str


def describe(inference: Inference, name: str, *, with_columns: bool = True) -> DescribedItem:
    """Return the description of the node with this name, path or unique id, or else of the macro."""
    project = inference.project
    try:
        node = find_node(project.manifest, name)
    except InvalidParams:
        if (macro := _find_macro(project, name)) is None:
            raise
        return DescribedItem(
            unique_id=macro.unique_id,
            name=macro.name,
            resource_type="macro",
            file=shown_path(project, macro),
            description=macro_description(project, macro),
            signature=signature(macro),
            raw_sql=macro.macro_sql.strip(),
        )
    return _of_node(inference, node, with_columns)


def macro_description(project: Project, macro: Macro) -> str:
    """Return what a property file says of a macro."""
    properties = project.manifest.offers.get(patch_key("macro", macro.package_name, macro.name)) or {}
    return properties.get("description") or ""


def _find_macro(project: Project, name: str) -> Macro | None:
    name = name.removeprefix("macro.")
    return project.macros.find(name) or project.macros.find_anywhere(name, project.config.root.name)


def _of_node(inference: Inference, node: Node, with_columns: bool) -> DescribedItem:
    project, manifest = inference.project, inference.project.manifest
    children = [child for each in manifest.children[node.unique_id] if (child := manifest.resources[each]).enabled]
    # By the column's name in lower case. The tests of the whole node are under "".
    tests: dict[str, list[str]] = {}
    for test in children:
        if test.resource_type in _TESTS and test.attached_node in (None, node.unique_id):
            column = test.generic_test and test.generic_test.column_name
            tests.setdefault(str(column or "").strip('"`').lower(), []).append(_test_label(test))
    has_columns = node.resource_type in _WITH_COLUMNS
    columns, complete = _columns(inference, node, tests) if has_columns and with_columns else ([], not has_columns)
    has_relation = node.resource_type == "source" or (node.resource_type in REFABLE and not node.is_ephemeral)
    problem = manifest.problem_with(node)
    return DescribedItem(
        unique_id=node.unique_id,
        name=shown_name(node),
        resource_type=node.resource_type,
        file=shown_path(project, node),
        properties_file=Locator(project).entry(node).file if node.patch_path else None,
        description=node.description or node.source_description,
        relation=str(project.relation(node)) if has_relation else None,
        config={key: node.config[key] for key in _SHOWN_CONFIGS if node.config.get(key)},
        tags=node.tags,
        columns=columns,
        columns_complete=complete,
        tests=[label for labels in tests.values() for label in labels],
        parents=sorted(manifest.parents[node.unique_id]),
        children=sorted(child.unique_id for child in children if child.resource_type not in _TESTS),
        problem=str(problem) if problem else None,
        raw_sql=node.raw_code,
    )


def _columns(inference: Inference, node: Node, tests: dict[str, list[str]]) -> tuple[list[DescribedColumn], bool]:
    """Return a node's columns, and whether those are all. Each takes its own tests out of `tests`."""
    shape = inference.shape(node)
    known = shape.columns
    if not shape.complete and node.resource_type in REFABLE and not node.is_ephemeral:
        known = known | inference.tables.listed(inference.project.relation(node)).columns
    descriptions = {name.lower(): str(entry.get("description") or "") for name, entry in node.columns.items()}
    columns = [
        DescribedColumn(each.name, each.shown_type or None, descriptions.get(key, ""), tests.pop(key, []))
        for each in known.values()
        if (key := each.name.lower())
    ]
    return columns, shape.complete and len(columns) == len(known)


def _test_label(test: Node) -> str:
    """Return a generic test as a call, such as `accepted_values(values=['a'])`, and any other by its name."""
    if (generic := test.generic_test) is None:
        return test.name
    given = ", ".join(f"{key}={value}" for key, value in generic.kwargs.items() if key not in ("model", "column_name"))
    return f"{generic.name}({given})" if given else generic.name
