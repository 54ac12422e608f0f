"""The commands that compile, preview and build a file, and the code lenses and actions that offer them."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from lsprotocol import types

from rpc_server.client import codec
from rpc_server.editor.document import Extent
from rpc_server.editor.navigation.files import ProjectFile, ProjectFiles
from rpc_server.editor.navigation.symbols import ctes_in
from rpc_server.errors import InvalidParams
from rpc_server.lsp.projects import View

COMPILE, PREVIEW, BUILD = "rpc-server.compile", "rpc-server.preview", "rpc-server.build"
Json = dict[str, Any]

# Past this, JavaScript's and Lua's numbers lose digits.
_MAX_EXACT = 2**53


def code_lenses(view: View, file: ProjectFile, _: Any) -> list[types.CodeLens]:
    return [types.CodeLens(view.range(file.location((start, start))), each) for (start, _), each in _offers(view, file)]


def code_actions(view: View, file: ProjectFile, params: types.CodeActionParams) -> list[types.Command]:
    """Return the same commands, for editors that show no code lenses."""
    offset = view.offset(file, params.range.start)
    return [] if params.context.only else [each for (start, end), each in _offers(view, file) if start <= offset <= end]


def _offers(view: View, file: ProjectFile) -> Iterator[tuple[Extent, types.Command]]:
    if not file.is_query:
        return
    uri, whole = view.uri(file.path), (0, len(file.text))
    yield whole, types.Command(title="Show compiled SQL", command=COMPILE, arguments=[uri])
    yield whole, types.Command(title="Preview", command=PREVIEW, arguments=[uri])
    if file.nodes and file.nodes[0].resource_type != "analysis":
        yield whole, types.Command(title="Build", command=BUILD, arguments=[uri])
    for (start, end), extent in ctes_in(file, view.navigator.inference.grammar):
        name = file.text[start:end]
        yield extent, types.Command(title=f"Preview CTE {name}", command=PREVIEW, arguments=[uri, name])


def compile_file(view: View, file: ProjectFile, _: str | None) -> Json:
    data = view.owner.workspace.compile_sql(file.text, **_params(view, file))
    return {"title": f"Compiled {_name(file)}", "compiled_sql": data["compiled_sql"]}


def preview(view: View, file: ProjectFile, cte: str | None) -> Json:
    """Run a file's query, or one of its CTEs, read-only, and return the first rows."""
    settings = view.owner.settings
    params: Json = _params(view, file) | {
        "cte": cte,
        "limit": settings.preview_limit,
        "inline_upstream": settings.inline_upstream,
    }
    data = view.owner.workspace.run_sql(file.text, read_only=True, **params)
    table = {**data["table"], "rows": [list(map(_exact, row)) for row in data["table"]["rows"]]}
    title = f"Preview of {cte} in {_name(file)}" if cte else f"Preview of {_name(file)}"
    return {"title": title, "compiled_sql": data["compiled_sql"], "table": table}


def build(view: View, file: ProjectFile, _: str | None) -> Json:
    """Build the file's nodes, and run their tests."""
    saved = ProjectFiles(view.owner.workspace.project(view.scope), {}).get(file.path)
    if not saved.nodes or saved.text.strip() != file.text.strip():
        raise InvalidParams(f"Save {file.path} first: a build reads the files as they are saved.")
    run = view.owner.workspace.build(select=[f"package:{file.package},file:{_name(file)}"])
    results = [
        {"unique_id": each["unique_id"], "status": each["status"], "message": each["message"]}
        for each in run["results"]
    ]
    failed = [each for each in results if each["status"] in ("error", "fail", "runtime error")]
    title = f"Built {_name(file)}" if results else f"Nothing was built for {_name(file)}"
    return {
        "title": f"The build of {_name(file)} failed" if failed else title,
        "success": bool(results) and not failed,
        "results": [*failed, *(each for each in results if each not in failed)],
    }


def _params(view: View, file: ProjectFile) -> Json:
    """Return the `model` param of a file's query. The workspace knows only the nodes that are saved."""
    if not file.is_query:
        raise InvalidParams(f"{file.path} holds no query.")
    saved = view.owner.workspace.project(view.scope)
    return {"model": ProjectFiles(saved, {}).get(file.path).model(saved)}


def _name(file: ProjectFile) -> str:
    return posixpath.basename(file.path)


def _exact(value: Any) -> Any:
    """Return a value that every client reads as it is: a simple one unchanged, and any other as text."""
    if isinstance(value, Decimal):
        return f"{value:f}"
    is_inexact = isinstance(value, list | dict) or (isinstance(value, int) and abs(value) > _MAX_EXACT)
    return codec.encode(value).decode() if is_inexact else value
