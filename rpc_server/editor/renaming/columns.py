"""Renames a column where it gets its name, and in every model, test and property file that has it from there."""

from __future__ import annotations

from collections.abc import Iterator

from rpc_server.context.nodes import NODE_TYPES, Macro, Node
from rpc_server.editor.document import words
from rpc_server.editor.locations import Location, shown_name
from rpc_server.editor.navigation.columns import ColumnFamily
from rpc_server.editor.navigation.files import ProjectFile
from rpc_server.editor.navigation.jinja_names import lookups
from rpc_server.editor.navigation.navigator import ColumnTarget
from rpc_server.editor.navigation.query import is_ours
from rpc_server.editor.navigation.yaml_names import HOOK_CONFIGS, OTHER_CONFIGS, TYPE_KEYS, YamlColumn
from rpc_server.editor.renaming.column_sql import NodeRename
from rpc_server.editor.renaming.draft import Draft
from rpc_server.editor.renaming.evidence import first_use, require_only_refs
from rpc_server.editor.tags import named_nodes, target_of


def rename_column(draft: Draft, target: ColumnTarget, place: Location) -> None:
    """Draft the edits that rename a column, or refuse with the reason."""
    grammar, resources = draft.before.inference.grammar, draft.before.project.manifest.resources
    stored = grammar.dialect.fold(draft.new)
    if grammar.typed(stored) != stored:
        draft.refuse(place, "the new name is a keyword of SQL.")
    family = draft.before.family(target)
    for naming in family.namings:
        node = resources.get(naming.unique_id)
        if node is None:
            draft.refuse(place, "the column does not get its name in a saved model, as far as can be told.")
        if naming.offset is None:
            advice = "Select it by name in a model, and rename it there."
            draft.refuse(place, f"the column gets its name in the {node.resource_type} '{shown_name(node)}'. {advice}")
    reached = [node for node in family.reached.values() if node.unique_id in resources]
    for node in reached:
        if node.unique_id in family.owners:
            _require_renamable(draft, node)
    renames = [each for node in reached if (each := _in_node(draft, family, node))]
    _require_no_other_readers(draft, family)
    _in_yaml(draft, family)
    for each in renames:
        each.verify()
    unit_tests = list(draft.before.project.manifest.unit_tests.values())
    for node in (*reached, *unit_tests):
        _require_nothing_left(draft, family, node)
    draft.require_no_new_mistakes([*reached, *(each for each in unit_tests if each.unique_id not in family.reached)])


def _require_renamable(draft: Draft, owner: Node) -> None:
    """Refuse unless the column can be renamed in this owner, which is a node whose table has it."""
    name, config = owner.name, owner.config
    if owner.resource_type == "snapshot":
        advice = "Select the column there under an alias with its old name first."
        draft.refuse(owner, f"the snapshot '{name}' keeps history under the old name. {advice}")
    if not is_ours(owner, draft.before.files.root_package):
        draft.refuse(owner, f"'{name}' passes the column on, and is in the package '{owner.package_name}'.")
    if owner.version is not None:
        draft.refuse(owner, f"'{name}' has versions. Give the column its new name in a new version.")
    if owner.materialized == "incremental":
        if config.get("full_refresh") is False or config.get("on_schema_change") in (
            "append_new_columns",
            "sync_all_columns",
        ):
            draft.refuse(
                owner, f"the rows that the incremental model '{name}' has stored would have NULL in the new column."
            )
        draft.notes.append(f"Build the incremental model '{name}' with --full-refresh.")
    require_only_refs(draft, owner, draft.old)


def _in_node(draft: Draft, family: ColumnFamily, node: Node) -> NodeRename | None:
    if node.resource_type == "exposure":
        draft.notes.append(f"The exposure '{node.name}' may use the column outside this project.")
    if node.resource_type not in NODE_TYPES:
        return None
    if node.language != "sql":
        draft.refuse(node, f"'{node.name}' reads the column's model, and is not SQL.")
    for macro in _own_macros(draft, node):
        if found := first_use(draft, macro.macro_sql, family.name):
            place = Location(macro.original_file_path, macro.line + macro.macro_sql.count("\n", 0, found[0]))
            draft.refuse(place, f"'{node.name}' calls the macro '{macro.name}', which has this name in it.")
    queries = family.queries(node)
    if queries and all(query.parses for query in queries):
        return NodeRename(draft, family, node)
    # A hook is no query, and a test that needs the warehouse cannot be rendered. Its `column_name` is still a column.
    arguments = node.generic_test.kwargs if node.generic_test else {"sql": node.raw_code}
    others = _texts([value for name, value in arguments.items() if name not in ("model", "column_name")])
    if not (node.generic_test or node.resource_type == "operation") or any(words(each, family.name) for each in others):
        failure = family.failures.get(node.unique_id)
        draft.refuse(
            node, f"'{node.name}' may use it, and its SQL cannot be read. {failure.message if failure else ''}".strip()
        )
    return None


def _own_macros(draft: Draft, node: Node) -> Iterator[Macro]:
    """Yield the root project's macros that a node may call, directly or not."""
    macros = draft.before.project.macros
    own = {each.unique_id: each for each in macros.packages.get(macros.root, {}).values()}
    pending = [own.pop(each) for each in node.macros if each in own]
    while pending:
        yield (macro := pending.pop())
        called = macros.calls(macro, lambda name, _: None)
        called += [unique_id for unique_id in own if unique_id.endswith(f"__{macro.name}")]
        pending += [own.pop(each) for each in dict.fromkeys(called) if each in own]


def _require_no_other_readers(draft: Draft, family: ColumnFamily) -> None:
    """Refuse if a macro, a disabled model or a branch for another target has a `ref` that the graph does not show."""
    manifest = draft.before.project.manifest
    for file in draft.before.files.containing(family.name):
        if file.is_yaml or any(node.unique_id in family.reached and node.enabled for node in file.nodes):
            continue
        read = (target_of(manifest, each.call, file.package) for each in lookups(file))
        owner = next((each for each in read if each and each.unique_id in family.owners), None)
        if owner and (found := first_use(draft, file.text, family.name)):
            draft.refuse(
                file.location(found), f"this may read the column of '{owner.name}', and is not built for this target."
            )


def _in_yaml(draft: Draft, family: ColumnFamily) -> None:
    verdicts: dict[Location, bool] = {}
    for file, column in family.in_yaml():
        place, is_renamed = file.location(column.extent), column.owner.unique_id in family.owners
        if verdicts.setdefault(place, is_renamed) != is_renamed:
            draft.refuse(place, "through a YAML anchor, this names both the column and another model's.")
        if not is_renamed:
            continue
        if column.scalar.keys[-2:] == ("columns", "name") and any(
            column.scalar.beside(-1, key) is not None for key in ("dimension", "entity")
        ):
            draft.refuse(place, "the column's name is also that of a dimension or an entity, which metrics use.")
        if column.implied:
            _add_expr(draft, file, column)
        else:
            draft.edit(file, column.extent)


def _add_expr(draft: Draft, file: ProjectFile, column: YamlColumn) -> None:
    """Give a dimension, an entity or a measure an `expr`. It keeps its name, by which metrics and users know it."""
    entry, end = column.scalar.mappings[-1], column.scalar.extent[1]
    if entry.flow_style:
        draft.edit(file, (end, end), f", expr: {draft.new}")
    else:
        end += len(file.text[end:].partition("\n")[0])
        draft.edit(file, (end, end), f"\n{' ' * entry.value[0][0].start_mark.column}expr: {draft.new}")


def _require_nothing_left(draft: Draft, family: ColumnFamily, node: Node) -> None:
    """Refuse if the old name is still in a hook, in a config that names columns, or in a unit test's rows."""
    later, locator, is_owner = draft.successor(node), draft.before.files.locator, node.unique_id in family.owners
    for key, value in later.config.items():
        texts = [hook["sql"] for hook in value] if key in ("pre-hook", "post-hook") else list(_texts(value))
        matters = key in HOOK_CONFIGS or (is_owner and key not in OTHER_CONFIGS and key != "on_configuration_change")
        if matters and any(words(text, family.name) for text in texts):
            draft.refuse(
                locator.config(node, key),
                f"the config `{key}` of '{node.name}' has the name, and cannot be edited for it.",
            )
    manifest = draft.after.project.manifest
    for fixture in (*later.unit_test.given, later.unit_test.expect) if later.unit_test else ():
        owners = {each.unique_id for each in named_nodes(manifest, f"{{{{ {fixture.input} }}}}", node.package_name)}
        names = (
            [fixture.rows]
            if isinstance(fixture.rows, str)
            else [str(name) for row in fixture.rows or () for name in row]
        )
        if family.owners & (owners or set(manifest.parents[later.unique_id])) and any(
            words(each, family.name) for each in names
        ):
            draft.refuse(
                node, f"the fixture '{fixture.fixture or fixture.input}' of the unit test '{node.name}' has the column."
            )


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from () if key in TYPE_KEYS else _texts(each)
