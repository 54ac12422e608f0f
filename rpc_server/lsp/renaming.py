"""Puts a rename in the terms of a workspace edit."""

from __future__ import annotations

from lsprotocol import types

from rpc_server.editor.navigation.files import ProjectFile
from rpc_server.editor.navigation.navigator import Navigator
from rpc_server.editor.renaming.draft import RenameRefused
from rpc_server.editor.renaming.rename import renamable_at, rename
from rpc_server.lsp.projects import View


def prepare_rename(view: View, file: ProjectFile, params: types.PrepareRenameParams) -> types.Range:
    return view.range(file.location(renamable_at(view.navigator, file, view.offset(file, params.position))[1]))


def workspace_edit(
    view: View, file: ProjectFile, params: types.RenameParams, client: types.WorkspaceEditClientCapabilities | None
) -> tuple[types.WorkspaceEdit, list[str]]:
    """Return the edit, and what the user has to know about it."""
    navigator = Navigator(view.editor.inference(view.project, view.scope, patient=True), view.files)
    found = rename(view.editor, navigator, file, view.offset(file, params.position), params.new_name)
    if found.move and client and types.ResourceOperationKind.Rename not in (client.resource_operations or ()):
        raise RenameRefused(
            "This editor cannot rename a file for the server, and a model's name is its file's.", file=found.move[0]
        )
    edits: dict[str, list[types.TextEdit]] = {}
    for location, text in found.edits:
        text = text.replace("\n", view.line_break(location.file)) if "\n" in text else text
        edits.setdefault(location.file, []).append(types.TextEdit(view.range(location), text))
    if not found.move and not (client and client.document_changes):
        return types.WorkspaceEdit({view.uri(path): own for path, own in edits.items()}), found.notes
    changes: list[types.TextDocumentEdit | types.RenameFile] = []
    for path, own in edits.items():
        version = view.buffers[path].version if path in view.buffers else None
        changes.append(
            types.TextDocumentEdit(types.OptionalVersionedTextDocumentIdentifier(view.uri(path), version), own)
        )
    if found.move:
        changes.append(types.RenameFile(view.uri(found.move[0]), view.uri(found.move[1])))
    return types.WorkspaceEdit(document_changes=changes), found.notes
