"""Renames a model: its file, its refs, and its entries in YAML."""

from __future__ import annotations

import posixpath
import re

from sqlglot import exp

from rpc_server.compiler.request import new_request
from rpc_server.config.options import PROJECT_FILE
from rpc_server.context.nodes import Node
from rpc_server.editor.document import edited
from rpc_server.editor.locations import Location
from rpc_server.editor.navigation.jinja_names import lookups, strings, tag_extents
from rpc_server.editor.navigation.navigator import Navigator
from rpc_server.editor.navigation.query import Query, queries
from rpc_server.editor.navigation.symbols import ctes_in
from rpc_server.editor.renaming.draft import Draft
from rpc_server.editor.renaming.evidence import difference, require_only_refs, sql_words, unrendered_words
from rpc_server.editor.rendering import ignoring_errors

_QUALIFIES = re.compile(r"""["`]?\s*\.""")


def rename_model(draft: Draft, model: Node) -> None:
    """Draft the edits and the move that rename a model, or refuse with the reason."""
    navigator, manifest = draft.before, draft.before.project.manifest
    file = navigator.files.of(model)
    name = posixpath.basename(file.path)
    draft.move = file, file.path.removesuffix(name) + draft.new + name.removeprefix(model.name)
    _require_renamable(draft, model, draft.move[1])
    for each, extent in navigator.uses(model, file):
        draft.edit(each, extent)
    is_configured = _in_project_file(draft, model)
    _require_no_other_names(draft, model)
    # A model with an alias keeps its table.
    keeps_table = bool(model.config.get("alias"))
    children = [manifest.resources[each] for each in manifest.children[model.unique_id]]
    expected = {
        node.unique_id: [
            (query, query.rendered.sql if keeps_table else _with_aliases(draft, query, model)) for query in own
        ]
        for node in (model, *children)
        if not node.generic_test and (own := _queries(navigator, node))
    }
    if not keeps_table:
        require_only_refs(draft, model, model.alias)
        for pairs in expected.values():
            _require_rendered_qualifiers(draft, [query for query, _ in pairs], model)
    later = draft.successor(model)
    # dbt_project.yml is not read again, so a config that it gives by the model's name is not in `later`.
    if not is_configured and later.config != model.config:
        draft.refuse(Location(PROJECT_FILE), "a model with the new name would get other configs.")
    old, new = _written(navigator, model), _written(draft.after, later)
    for unique_id, pairs in expected.items():
        node = manifest.resources[unique_id]
        after = [query.rendered.sql for query in _queries(draft.after, draft.successor(node))] or [""]
        for (_, sql), actual in zip(pairs, after, strict=False):
            if (word := difference(draft, sql.replace(old, new), actual)) is not None:
                draft.refuse(node, f"the SQL of '{node.name}' would change in another way too, at '{word}'.")
    unit_tests = (each for each in manifest.unit_tests.values() if navigator.files.of(each) in draft.edits)
    draft.require_no_new_mistakes([model, *children, *unit_tests])
    if not keeps_table and not model.is_ephemeral:
        draft.notes.append(f"The next build makes a new relation. {old} stays in the warehouse until you drop it.")


def _require_renamable(draft: Draft, model: Node, path: str) -> None:
    project = draft.before.project
    if model.package_name != draft.before.files.root_package:
        draft.refuse(model, f"it is in the package '{model.package_name}', and packages are not edited.")
    if model.version is not None:
        draft.refuse(model, "it has versions, which other projects may know it by.")
    if model.materialized == "incremental" and not model.config.get("alias"):
        if model.config.get("full_refresh") is False:
            draft.refuse(model, "its stored rows cannot be built again. Give it an `alias` with its old name first.")
        draft.notes.append("The model is incremental, and its new table starts with a full build.")
    for node in (*project.manifest.resources.values(), *project.manifest.disabled_nodes()):
        if node.is_relational and node.name.lower() == draft.new.lower() and node is not model:
            draft.refuse(node, f"a {node.resource_type} already has that name.")
    if (project.config.root.root / path).exists():
        draft.refuse(Location(path), "that file exists.")


def _in_project_file(draft: Draft, model: Node) -> bool:
    """Rename the key of dbt_project.yml that configures the model by its name. Return whether there is one."""
    file, manifest = draft.before.files.get(PROJECT_FILE), draft.before.project.manifest
    keys = {(*each.keys, each.value): each for each in file.scalars if each.is_key}
    if taken := keys.get(("models", *model.fqn[:-1], draft.new)):
        draft.refuse(file.location(taken.extent), "a model with the new name would get these configs.")
    if (key := keys.get(("models", *model.fqn))) is None:
        return False
    if any(
        each.fqn[: len(model.fqn)] == model.fqn and each is not model
        for each in manifest.nodes.values()
        if each.resource_type == "model"
    ):
        draft.refuse(file.location(key.extent), "this configures both the model and a folder.")
    start = file.text.index(model.name, key.extent[0])
    draft.edit(file, (start, start + len(model.name)))
    return True


def _require_no_other_names(draft: Draft, model: Node) -> None:
    """Refuse where the name may reach `ref` or `graph` by way of a string, or is in a selector."""
    files = draft.before.files
    selectors, named = (
        files.get("selectors.yml"),
        re.compile(rf"(?<![\w/]){re.escape(model.name)}(?![\w/])|/{re.escape(model.name)}\."),
    )
    for scalar in selectors.scalars:
        is_tag = scalar.mappings and (scalar.beside(-1, "method") == "tag" or scalar.value.startswith("tag:"))
        if not (scalar.is_key or is_tag or scalar.keys[-1:] in (("name",), ("description",))) and named.search(
            scalar.value
        ):
            draft.refuse(selectors.location(scalar.extent), "this selector may choose the model by its name.")
    for file in files.containing(model.name):
        calls = [each for each in lookups(file) if each.call.name != "var"]
        names = (
            (model.unique_id, model.name)
            if any(each.name is None for each in calls) or "graph" in file.text
            else (model.unique_id,)
        )
        for extent in (each for tag in tag_extents(file.text) for each in strings(file.text, tag)):
            if file.text[slice(*extent)] in names and not any(
                each.name and each.extent[0] < extent[0] < each.extent[1] for each in calls
            ):
                draft.refuse(file.location(extent), "this string may be the model's name.")


def _with_aliases(draft: Draft, query: Query, model: Node) -> str:
    """Give the table its old name as an alias where `orders.id` needs one, and return the SQL then."""
    changes, alias = {}, f" as {query.grammar.typed(query.grammar.dialect.fold(model.alias))}"
    qualifiers = (
        each.args["table"] for each in query.tree.find_all(exp.Column) if each.table.lower() == model.alias.lower()
    )
    for qualifier in qualifiers:
        table = query.qualified_by(qualifier)
        if (
            isinstance(table, exp.Table)
            and not table.alias
            and isinstance(named := query.table_named_by(qualifier), Node)
            and named.unique_id == model.unique_id
        ):
            written = query.output_extent(table.this)[1] + bool(table.this.args.get("quoted"))
            start = query.rendered.span_at(written - 1).source_offset + (query.shift or 0)
            end = next((tag[1] for tag in tag_extents(query.file.text, start)), start)
            changes[written, written] = alias
            draft.edit(query.file, (end, end), alias)
    return edited(query.rendered.sql, changes)


def _require_rendered_qualifiers(draft: Draft, own: list[Query], model: Node) -> None:
    file = own[0].file
    if own[0].shift is None or any(
        file.text[slice(*name)].lower() == model.alias.lower() for name, _ in ctes_in(file, own[0].grammar)
    ):
        return
    unread = unrendered_words(draft, own, model.alias) if own[0].parses else sql_words(draft, file.text, model.alias)
    for extent in unread:
        if _QUALIFIES.match(file.text, extent[1]):
            draft.refuse(
                file.location(extent), "this may call the model's table by its name. Give the table an alias first."
            )


def _queries(navigator: Navigator, node: Node) -> list[Query]:
    with ignoring_errors():
        return queries(navigator.inference, navigator.files, node)
    return []


def _written(navigator: Navigator, model: Node) -> str:
    """Return what a `ref` to the model writes."""
    text = f"{{{{ ref({model.package_name!r}, {model.name!r}) }}}}"
    return navigator.inference.render(new_request(navigator.project, text, None, None, None)).sql
