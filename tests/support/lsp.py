"""A real language server process, driven by pytest-lsp's client, which checks each answer against the protocol."""

import asyncio
import re
import sys
import threading
from pathlib import Path

import pytest_lsp
from lsprotocol import types
from pygls.uris import to_fs_path

from tests.support.editor import MARK
from tests.support.server import PATIENCE, until

COMMAND = [sys.executable, "-m", "rpc_server", "lsp", "--stdio"]


def units(text):
    return len(text.encode("utf-16-le")) // 2


def position_of(text, offset):
    lines = re.split(r"\r\n|\n", text[:offset])
    return types.Position(len(lines) - 1, units(lines[-1]))


def offset_of(text, position):
    lines = re.findall(r"[^\n]*\n?", text)
    before = lines[position.line].encode("utf-16-le")[: 2 * position.character].decode("utf-16-le")
    return sum(map(len, lines[: position.line])) + len(before)


class EditorSession:
    """Paths count from `folder`. The client's loop has a thread of its own, so the tests are plain functions."""

    def __init__(self, folder, *flags, client="neovim@v0.7.0", **initialize):
        self.folder, self.texts, self._version = Path(folder), {}, 0
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self.client = self.wait(pytest_lsp.ClientServerConfig([*COMMAND, *flags]).start())
        capabilities = pytest_lsp.client_capabilities(client) if isinstance(client, str) else client
        has_root = {"root_uri", "root_path", "workspace_folders"} & initialize.keys()
        initialize |= {} if has_root else {"root_uri": self.folder.as_uri()}
        try:
            self.started = self.wait(self.client.initialize_session(types.InitializeParams(capabilities, **initialize)))
        except Exception:
            self.__exit__()
            raise

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.request("shutdown", None)
        self.notify("exit", None)
        self.wait(self.client.stop())
        self._loop.call_soon_threadsafe(self._loop.stop)

    def wait(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(PATIENCE)

    def request(self, method, params):
        async def ask():
            return await self.client.protocol.send_request_async(method, params)

        return self.wait(ask())

    def notify(self, method, params):
        async def tell():
            self.client.protocol.notify(method, params)

        self.wait(tell())

    def uri(self, path):
        return (self.folder / path).as_uri()

    def path(self, uri):
        return Path(to_fs_path(uri)).relative_to(self.folder).as_posix()

    def document(self, path):
        return types.TextDocumentIdentifier(self.uri(path))

    def text(self, path):
        return self.texts[path] if path in self.texts else (self.folder / path).read_bytes().decode()

    def type(self, path, text=None):
        """Open a file, or change its text without saving it."""
        text, self._version = self.text(path) if text is None else text, self._version + 1
        if path not in self.texts:
            item = types.TextDocumentItem(self.uri(path), "sql", self._version, text)
            self.notify("textDocument/didOpen", types.DidOpenTextDocumentParams(item))
            self.texts[path] = text
        elif text != self.texts[path]:
            self.change(path, types.TextDocumentContentChangeWholeDocument(text))
            self.texts[path] = text

    def change(self, path, *changes):
        self._version += 1
        document = types.VersionedTextDocumentIdentifier(self._version, self.uri(path))
        self.notify("textDocument/didChange", types.DidChangeTextDocumentParams(document, list(changes)))

    def close_all(self):
        for path in self.texts:
            self.notify("textDocument/didClose", types.DidCloseTextDocumentParams(self.document(path)))
        self.texts = {}

    def at(self, path, marked):
        """Return the document and the mark's position. `marked` is a part of the file's text, or else replaces it."""
        plain = marked.replace(MARK, "")
        known = path in self.texts or (self.folder / path).exists()
        text = self.text(path) if known and plain in self.text(path) else plain
        self.type(path, text)
        return {
            "text_document": self.document(path),
            "position": position_of(text, text.index(plain) + marked.index(MARK)),
        }

    def covered(self, uri, range_):
        """Return `path:line:text` for a range."""
        text = self.text(path := self.path(uri))
        return f"{path}:{range_.start.line + 1}:{text[offset_of(text, range_.start) : offset_of(text, range_.end)]}"

    def diagnostics(self, path, count):
        """Wait until a file has this many."""
        uri = self.uri(path)
        until(lambda: len(self.client.diagnostics.get(uri, ())) == count, f"{count} diagnostics in {path}")
        return list(self.client.diagnostics.get(uri, ()))

    def complete(self, path, marked):
        return self.request("textDocument/completion", types.CompletionParams(**self.at(path, marked))).items

    def hover(self, path, marked):
        found = self.request("textDocument/hover", types.HoverParams(**self.at(path, marked)))
        return found and found.contents.value

    def definition(self, path, marked):
        found = self.request("textDocument/definition", types.DefinitionParams(**self.at(path, marked)))
        return [self.covered(each.uri, each.range) for each in found or ()]

    def references(self, path, marked, *, declaration=True):
        params = types.ReferenceParams(types.ReferenceContext(declaration), **self.at(path, marked))
        return [self.covered(each.uri, each.range) for each in self.request("textDocument/references", params) or ()]

    def rename(self, path, marked, new):
        """Return the files as the rename leaves them, by path: None for one that is gone."""
        edit = self.request("textDocument/rename", types.RenameParams(new_name=new, **self.at(path, marked)))
        files = {}
        for change in edit.document_changes or edit.changes.items():
            if isinstance(change, types.RenameFile):
                old = self.path(change.old_uri)
                files[self.path(change.new_uri)], files[old] = files.get(old, self.text(old)), None
                continue
            uri, edits = change if isinstance(change, tuple) else (change.text_document.uri, change.edits)
            text = original = self.text(self.path(uri))
            for each in sorted(edits, key=lambda each: each.range.start, reverse=True):
                start, end = offset_of(original, each.range.start), offset_of(original, each.range.end)
                text = text[:start] + each.new_text + text[end:]
            files[self.path(uri)] = text
        return files

    def execute(self, command, *arguments):
        return self.request("workspace/executeCommand", types.ExecuteCommandParams(command, list(arguments)))
