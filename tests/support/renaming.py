"""Renames in this process, and builds a project to see whether its rows are still the same."""

from pathlib import Path

from rpc_server import Workspace
from rpc_server.cancellation import Scope
from rpc_server.editor.document import TextDocument
from rpc_server.editor.navigation.files import ProjectFiles
from rpc_server.editor.navigation.navigator import Navigator
from rpc_server.editor.renaming.draft import edited
from rpc_server.editor.renaming.rename import rename
from rpc_server.tasks.editor import editor_for


def navigator_of(workspace):
    project = workspace.project()
    editor = editor_for(workspace.services, project)
    return Navigator(editor.inference(project, Scope(), patient=True), ProjectFiles(project, {}))


def renamed_files(workspace, path, offset, new):
    """Return the new text of each file that a rename changes: None for one that is gone."""
    navigator = navigator_of(workspace)
    editor = editor_for(workspace.services, navigator.project)
    found, edits = rename(editor, navigator, navigator.files.get(path), offset, new), {}
    for place, text in found.edits:
        document = TextDocument(Path(workspace.root, place.file).read_text())
        edits.setdefault(place.file, {})[document.offset(*place[1:3]), document.offset(*place[3:])] = text
    files = {name: edited(Path(workspace.root, name).read_text(), own) for name, own in edits.items()}
    if found.move:
        old, new_path = found.move
        files[new_path], files[old] = files.get(old) or Path(workspace.root, old).read_text(), None
    return files


def built(folder):
    """Build a project twice, and return how many nodes had each status, and each model's rows by its name."""
    with Workspace.open(folder, profiles_dir=folder, watch=False) as workspace:
        workspace.build(full_refresh=True)
        statuses = sorted(each["status"] for each in workspace.build()["results"])
        models = (each for each in workspace.project().manifest.nodes.values() if each.resource_type == "model")
        tables = {
            each.name: workspace.run_sql(f"select * from {{{{ ref('{each.name}') }}}}")["table"] for each in models
        }
    return statuses, {name: sorted(table["rows"], key=repr) for name, table in tables.items()}
