"""Renames a macro: its definition, its calls in SQL and YAML, and its entry in a property file."""

from __future__ import annotations

import re
from collections.abc import Iterator

from rpc_server.compiler.request import new_request
from rpc_server.context.namespace import BUILT_IN
from rpc_server.context.nodes import Macro
from rpc_server.editor.document import Extent
from rpc_server.editor.locations import Location
from rpc_server.editor.navigation.files import ProjectFile
from rpc_server.editor.navigation.jinja_names import jinja_names, lookups, strings, tag_extents
from rpc_server.editor.renaming.draft import Draft
from rpc_server.editor.renaming.evidence import difference
from rpc_server.editor.rendering import ignoring_errors
from rpc_server.errors import Cancelled, Error

# dbt finds these by their names, with no call in the project.
_CALLED_BY_DBT = re.compile(
    r"test_.*|materialization_.*|.+__.+|get_incremental_.*_sql|snapshot_.*_strategy|generate_\w+_name"
    r"|ref|source|config|var|env_var"
)
_DISPATCH = re.compile(r"dispatch\(\s*(?:macro_name\s*=\s*)?['\"]\Z")
_JINJA_WORDS = frozenset(
    {"and", "else", "false", "for", "if", "in", "is", "none", "not", "or", "true"}
    | {"loop", "caller", "varargs", "kwargs", "self"}
)


def rename_macro(draft: Draft, macro: Macro, place: Location) -> None:
    """Draft the edits that rename a macro, or refuse with the reason."""
    navigator, macros = draft.before, draft.before.project.macros
    if macro.package_name != macros.root or not macro.original_file_path:
        draft.refuse(place, f"it is in the package '{macro.package_name}', and packages are not edited.")
    file = navigator.files.of(macro)
    place = navigator.definition(macro, file)[0]
    if _CALLED_BY_DBT.fullmatch(macro.name) or macro.name in macros.packages[BUILT_IN]:
        draft.refuse(place, "dbt calls it by this name.")
    if other := macros.find(draft.new):
        draft.refuse(next(iter(navigator.definition(other, file)), place), "a macro already has that name.")
    if _CALLED_BY_DBT.fullmatch(draft.new) or draft.new.lower() in _JINJA_WORDS or _is_given(draft, draft.new):
        draft.refuse(place, "the new name means something to dbt or to Jinja.")
    uses = list(navigator.uses(macro, file))
    for each, extent in uses:
        draft.edit(each, extent)
    for each in navigator.files.containing(macro.name):
        for extent, reason in _other_uses(draft, each, macro):
            draft.refuse(each.location(extent), reason)
    nodes = [
        node
        for node in navigator.project.manifest.enabled.values()
        if macro.unique_id in node.macros or navigator.files.of(node) in draft.edits
    ]
    for node in nodes:
        if not node.raw_code or node.language != "sql" or node.resource_type == "operation":
            continue
        try:
            sql = navigator.inference.render(node, built=True).sql
        except Cancelled:
            raise
        except Error:
            continue
        if difference(draft, sql, draft.after.inference.render(draft.successor(node), built=True).sql) is not None:
            draft.refuse(node, f"the SQL of '{node.name}' would change.")
    # dbt_project.yml is not read again, so the hooks that it gives would seem to call a macro that is gone.
    if all(each.path != "dbt_project.yml" for each in draft.edits):
        draft.require_no_new_mistakes(nodes)


def _other_uses(draft: Draft, file: ProjectFile, macro: Macro) -> Iterator[tuple[Extent, str]]:
    """Yield the places where the old or the new name may be the macro, although that cannot be shown."""
    text, edits, is_own = file.text, draft.edits.get(file, {}), file.package == macro.package_name
    for name in jinja_names(text):
        if edits and name.text.partition(".")[0] == draft.new:
            yield name.extent, "this file already uses the new name."
        is_named = is_own and not name.called and name.text in (macro.name, f"{macro.package_name}.{macro.name}")
        if is_named and (edits or not _binds(text, macro.name)):
            yield name.extent, "this may be the macro, or a variable with its name."
        if not is_own and name.called and name.text == macro.name and not name.defines:
            yield name.extent, f"the package '{file.package}' calls a macro of this name, and may be given yours."
    named = [each.extent for each in lookups(file)]
    for start, end in (each for tag in tag_extents(text) for each in strings(text, tag)):
        is_lookup = any(first < start < last for first, last in named) or _DISPATCH.search(
            text, max(start - 60, 0), start
        )
        if text[start:end] == macro.name and not is_lookup and re.search(r"\bcontext\b|\battr\b", text):
            yield (start, end), "this string may be the macro's name."


def _binds(text: str, name: str) -> bool:
    """Return whether a template sets a variable, or has a parameter, of this name."""
    return (
        re.search(rf"\{{%[-+]?\s*(?:set|for|macro|test)\b[^%]*?\b{re.escape(name)}\b\s*(?:[=,)]|in\b|-?%)", text)
        is not None
    )


def _is_given(draft: Draft, name: str) -> bool:
    """Return whether every template has this name, as it has `ref` and `range`."""
    request = new_request(draft.before.project, f"{{{{ {name} is defined }}}}", None, None, None)
    with ignoring_errors():
        return draft.before.inference.render(request).sql == "True"
    return True
