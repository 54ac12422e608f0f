"""`rename`: the edits that give the model, macro, column or CTE at a place another name."""

from __future__ import annotations

import re
from typing import NamedTuple

from sqlglot import exp

from rpc_server.context.nodes import Macro, Node
from rpc_server.editor.document import Extent
from rpc_server.editor.locations import Location
from rpc_server.editor.navigation.files import ProjectFile
from rpc_server.editor.navigation.navigator import ColumnTarget, CteTarget, Navigator
from rpc_server.editor.renaming.columns import rename_column
from rpc_server.editor.renaming.draft import Draft, RenameRefused
from rpc_server.editor.renaming.evidence import first_use, unrendered_words
from rpc_server.editor.renaming.macros import rename_macro
from rpc_server.editor.renaming.models import rename_model
from rpc_server.editor.service import Editor

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
# In a property file, these would no longer be text.
_YAML_WORDS = frozenset({"true", "false", "yes", "no", "on", "off", "null"})


class Rename(NamedTuple):
    """The edits of a rename, and any file to move."""

    # Each range with its new text. The paths are those from before the move.
    edits: list[tuple[Location, str]]
    # The old and the new path of a model's file.
    move: tuple[str, str] | None
    # What the user has to do or know afterwards.
    notes: list[str]


def renamable_at(
    navigator: Navigator, file: ProjectFile, offset: int
) -> tuple[Node | Macro | ColumnTarget | CteTarget, Extent]:
    """Return what would be renamed at an offset, and its name's place. Raises RenameRefused."""
    target, extent = navigator.target_at(file, offset) or (None, (offset, offset))
    if isinstance(target, ColumnTarget | Macro):
        return target, extent
    # A table's alias also leads to a model or a CTE, but is not its name.
    is_ours = isinstance(target, CteTarget) or (isinstance(target, Node) and target.resource_type == "model")
    if is_ours and isinstance(target, CteTarget | Node) and (file, extent) in navigator.uses(target, file):
        return target, extent
    _, line, column, *_ = file.location(extent)
    raise RenameRefused(
        "There is no model, macro, column or CTE here to rename.", file=file.path, line=line, column=column
    )


def rename(editor: Editor, navigator: Navigator, file: ProjectFile, offset: int, new: str) -> Rename:
    """Return the edits, or raise RenameRefused. The navigator's project must hold every unsaved text."""
    target, extent = renamable_at(navigator, file, offset)
    draft, place = Draft(editor, navigator, file.text[slice(*extent)], new), file.location(extent)
    if not _NAME.fullmatch(new) or new.lower() in _YAML_WORDS:
        draft.refuse(
            place, "a new name has only letters, digits and underscores, starts with no digit, and is no keyword."
        )
    if new == draft.old:
        return Rename([], None, [])
    if isinstance(target, CteTarget):
        _rename_cte(draft, target, file)
    else:
        draft.require_whole_project()
        if isinstance(target, Node):
            rename_model(draft, target)
        elif isinstance(target, Macro):
            rename_macro(draft, target, place)
        else:
            rename_column(draft, target, place)
    edits = sorted((each.location(at), text) for each, own in draft.edits.items() for at, text in own.items())
    return Rename(edits, draft.move and (draft.move[0].path, draft.move[1]), draft.notes)


def _rename_cte(draft: Draft, target: CteTarget, file: ProjectFile) -> None:
    own, grammar = draft.before.queries_in(file), target.query.grammar
    stored = grammar.dialect.fold(draft.new)
    if taken := first_use(draft, file.text, draft.new):
        draft.refuse(file.location(taken), "this query already uses the new name.")
    if grammar.typed(stored) != stored:
        draft.refuse(file.location((0, 0)), "the new name is a keyword of SQL.")
    start = target.query.extent(target.cte.args["alias"].this)
    for query in own:
        for part in query.tree.find_all(exp.Identifier):
            cte = query.table_named_by(part) if part.name.lower() == draft.old.lower() else None
            if isinstance(cte, exp.CTE) and query.extent(cte.args["alias"].this) == start:
                if not query.is_verbatim(part):
                    draft.refuse(file.location(query.extent(part)), "a tag writes this use of it.")
                draft.edit(file, query.extent(part), stored if part.args.get("quoted") else None)
    for extent in unrendered_words(draft, own, draft.old):
        draft.refuse(file.location(extent), "this SQL is not part of the query for this target, and may use it.")
    draft.require_no_new_mistakes([node for node in file.nodes if node.enabled])
