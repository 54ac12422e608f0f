"""The protocol's life cycle: which projects and files are open, and which function answers each request."""

from __future__ import annotations

import logging
import os
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from rpc_server import __version__
from rpc_server.config.options import setting
from rpc_server.editor.navigation.files import ProjectFile
from rpc_server.errors import Error, InvalidParams, ProjectLoadError
from rpc_server.lsp import commands, features, renaming
from rpc_server.lsp.diagnostics import Publisher
from rpc_server.lsp.positions import Lines
from rpc_server.lsp.projects import Buffer, OpenProject, View
from rpc_server.lsp.results import ResultViewer, TableLines
from rpc_server.lsp.settings import Settings, project_above, project_near

T = TypeVar("T")
Feature = Callable[[View, ProjectFile, Any], Any]

# Asked as the user types or points. They read the file's own text, and give no error while the project does not load.
_QUICK: list[tuple[str, Feature, Any]] = [
    (types.TEXT_DOCUMENT_COMPLETION, features.completion, types.CompletionOptions(list(".'\"("))),
    (types.TEXT_DOCUMENT_HOVER, features.hover, None),
    (types.TEXT_DOCUMENT_SIGNATURE_HELP, features.signature_help, types.SignatureHelpOptions(list("(,"))),
    (types.TEXT_DOCUMENT_DEFINITION, features.definition, None),
    (types.TEXT_DOCUMENT_DOCUMENT_SYMBOL, features.document_symbols, None),
    (types.TEXT_DOCUMENT_CODE_LENS, commands.code_lenses, None),
    (types.TEXT_DOCUMENT_CODE_ACTION, commands.code_actions, None),
]
_COMMANDS = {
    commands.COMPILE: commands.compile_file,
    commands.PREVIEW: commands.preview,
    commands.BUILD: commands.build,
}

logger = logging.getLogger(__name__)


class DbtLanguageServer(LanguageServer):
    """Opens the project near the editor's root at once, and any other when one of its files is opened."""

    def __init__(self, settings: Settings, table_lines: TableLines) -> None:
        # To apply a partial change, pygls would first clamp its range to lines of its own. See positions.py.
        super().__init__("rpc-server", __version__, types.TextDocumentSyncKind.Full)
        self._settings = settings
        self._viewer = ResultViewer(self, table_lines)
        self._roots: list[Path] = []
        # By the real path of the project's folder.
        self._projects: dict[str, OpenProject] = {}
        self._publishers: dict[OpenProject, Publisher] = {}
        # The project and the path of each open file, by its address.
        self._open: dict[str, tuple[OpenProject, str]] = {}
        for method, handler in (
            (types.INITIALIZE, self._initialize),
            (types.INITIALIZED, self._initialized),
            (types.TEXT_DOCUMENT_DID_OPEN, self._did_open),
            (types.TEXT_DOCUMENT_DID_CHANGE, self._did_change),
            (types.TEXT_DOCUMENT_DID_CLOSE, self._did_close),
            (types.TEXT_DOCUMENT_DID_SAVE, self._did_save),
            (types.WORKSPACE_DID_CHANGE_WATCHED_FILES, self._did_save),
            (types.WORKSPACE_SYMBOL, self._workspace_symbols),
            (types.TEXT_DOCUMENT_REFERENCES, partial(self._answer, features.references)),
            (types.TEXT_DOCUMENT_PREPARE_RENAME, partial(self._answer, renaming.prepare_rename)),
            (types.TEXT_DOCUMENT_RENAME, self._rename),
            (types.SHUTDOWN, self._stop_checking),
        ):
            # pygls sets attributes on a handler, which a bound method cannot take.
            self.feature(method)(partial(handler))
        for method, feature, options in _QUICK:
            self.feature(method, options)(partial(self._answer_quickly, feature))
        for name, command in _COMMANDS.items():
            self.command(name)(self._handler_of(command))

    def close(self) -> None:
        for project in self._publishers:
            project.workspace.close()

    def _initialize(self, params: types.InitializeParams) -> None:
        uris = [*(folder.uri for folder in params.workspace_folders or ()), params.root_uri]
        paths = [*(to_fs_path(uri) for uri in uris if uri), params.root_path]
        self._roots = list(dict.fromkeys(Path(path) for path in paths if path)) or [Path.cwd()]
        try:
            self._settings = self._settings.with_options(params.initialization_options, self._roots[0])
        except Error as error:
            # To go on without them could mean building in the wrong target.
            raise JsonRpcException(error.message, types.ErrorCodes.InvalidParams, {"retry": False}) from None

    def _initialized(self, _: Any) -> None:
        named = self._settings.project_dir or setting(os.environ, "PROJECT_DIR")
        found = [self._roots[0] / named] if named else [each for each in map(project_near, self._roots) if each]
        for folder in found:
            self._project_in(folder)
        if not found:
            advice = "Open a file of a dbt project, or set `projectDir`."
            message = f"There is no dbt_project.yml in or near {self._roots[0]}. {advice}"
            self.window_show_message(types.ShowMessageParams(types.MessageType.Warning, message))

    def _stop_checking(self, _: Any) -> None:
        for publisher in self._publishers.values():
            publisher.close()

    def _project_in(self, folder: Path) -> OpenProject:
        if (key := os.path.realpath(folder)) not in self._projects:
            project = self._projects[key] = OpenProject(
                folder, self._settings, self.workspace.position_encoding or "utf-16"
            )
            self._publishers[project] = Publisher(self, project)
        return self._projects[key]

    def _locate(self, uri: str) -> tuple[OpenProject, str] | None:
        """Return the project that a file is in, and its path from that project's folder."""
        if uri in self._open:
            return self._open[uri]
        if not (path := to_fs_path(uri)) or (folder := project_above(Path(path).parent)) is None:
            return None
        key = os.path.realpath(folder)
        project = self._projects.get(key) or next((each for each in self._publishers if each.has_package(folder)), None)
        if project is None and self._settings.project_dir:
            return None
        project = project or self._project_in(folder)
        inside = os.path.join(key, os.path.relpath(path, folder))
        return project, Path(os.path.relpath(inside, os.path.realpath(project.root))).as_posix()

    def _did_open(self, params: types.DidOpenTextDocumentParams) -> None:
        document = params.text_document
        if found := self._locate(document.uri):
            self._open[document.uri] = found
            self._edited(Buffer(document.uri, document.version, document.text))

    def _did_change(self, params: types.DidChangeTextDocumentParams) -> None:
        if found := self._open.get(params.text_document.uri):
            project, path = found
            text = project.buffers[path].text
            for change in params.content_changes:
                text = (
                    Lines(text, project.encoding).replaced(change.range, change.text)
                    if isinstance(change, types.TextDocumentContentChangePartial)
                    else change.text
                )
            self._edited(Buffer(params.text_document.uri, params.text_document.version, text))

    def _edited(self, buffer: Buffer) -> None:
        project, path = self._open[buffer.uri]
        project.buffers[path] = buffer
        self._publishers[project].changed(path)

    def _did_close(self, params: types.DidCloseTextDocumentParams) -> None:
        if found := self._open.pop(params.text_document.uri, None):
            found[0].buffers.pop(found[1], None)
            self._publishers[found[0]].changed()

    def _did_save(self, _: Any) -> None:
        for publisher in self._publishers.values():
            publisher.changed()

    async def _answer(self, feature: Feature, params: Any) -> Any:
        if (found := self._locate(params.text_document.uri)) is None:
            return None
        project, path = found
        return await _reported(project, project.run(lambda view: feature(view, view.files.get(path), params)))

    async def _answer_quickly(self, feature: Feature, params: Any) -> Any:
        if (found := self._locate(params.text_document.uri)) is None:
            return None
        project, path = found
        # What is said about a property file rests on its parse, but the names that fit in it come from other files.
        typing = path if feature is features.completion or path.endswith(".sql") else None
        work = project.run(lambda view: feature(view, view.files.get(path), params), typing=typing)
        return await _reported(project, work, quiet=Error)

    async def _rename(self, params: types.RenameParams) -> types.WorkspaceEdit | None:
        workspace = self.client_capabilities.workspace
        feature = partial(renaming.workspace_edit, client=workspace.workspace_edit if workspace else None)
        edit, notes = await self._answer(feature, params) or (None, [])
        if notes:
            self.window_show_message(types.ShowMessageParams(types.MessageType.Info, " ".join(notes)))
        return edit

    async def _workspace_symbols(self, params: types.WorkspaceSymbolParams) -> list[types.SymbolInformation]:
        found, search = [], partial(features.workspace_symbols, query=params.query)
        for project in list(self._publishers):
            found += await _reported(project, project.run(search), quiet=ProjectLoadError) or []
        return found

    def _handler_of(self, command: Feature) -> Callable[..., Awaitable[Any]]:
        async def handler(*arguments: Any) -> Any:
            uri, cte, *_ = *arguments, None, None
            if not isinstance(uri, str) or not (found := self._locate(uri)):
                message = "The command's first argument must be the URI of a file in a dbt project."
                raise JsonRpcException(message, InvalidParams.code)
            project, path = found
            result = await _reported(project, project.run(lambda view: command(view, view.files.get(path), cte)))
            if result and self._settings.show_results:
                self._viewer.show(result)
            if command is commands.build:
                self._publishers[project].changed()
            return result

        return handler


async def _reported(project: OpenProject, work: Awaitable[T], quiet: type[Error] | None = None) -> T | None:
    """Return the work's result, or None for a `quiet` error. Any other failure reaches the client with no traceback."""
    try:
        return await work
    except Error as error:
        if quiet and isinstance(error, quiet):
            return None
        raise JsonRpcException(project.masked(str(error)), types.LSPErrorCodes.RequestFailed) from None
    except Exception:
        logger.exception("A request failed unexpectedly.")
        message = "The request failed unexpectedly. The server's log has the details."
        raise JsonRpcException(message, types.ErrorCodes.InternalError) from None
