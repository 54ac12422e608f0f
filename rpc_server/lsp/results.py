"""Shows a command's result in an editor that has no panel for it."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls.lsp.server import LanguageServer

TableLines = Callable[[Any], Iterable[str]]

MAX_MESSAGE_CHARACTERS = 4000


class ResultViewer:
    """Opens a result as a temporary file or, if the editor cannot be asked to open one, shows it as a message."""

    def __init__(self, server: LanguageServer, table_lines: TableLines) -> None:
        self._server, self._table_lines = server, table_lines
        self._shown = 0

    @cached_property
    def _folder(self) -> tempfile.TemporaryDirectory[str]:
        """The folder of the results. Only this user can read it, and it is removed when the process ends."""
        return tempfile.TemporaryDirectory(prefix="rpc-server-")

    def show(self, result: dict[str, Any]) -> None:
        window, text = self._server.client_capabilities.window, self._text(result)
        if "results" in result or not (window and window.show_document and window.show_document.support):
            kind = types.MessageType.Info if result.get("success", True) else types.MessageType.Error
            message = f"{result['title']}\n{text}"
            ending = "\n(cut short)" * (len(message) > MAX_MESSAGE_CHARACTERS)
            self._server.window_show_message(types.ShowMessageParams(kind, message[:MAX_MESSAGE_CHARACTERS] + ending))
            return
        # Each result has a file of its own, as an editor may not read an open file again.
        self._shown += 1
        name = re.sub(r"\W+", "_", result["title"].removesuffix(".sql"))[:100]
        file = Path(self._folder.name, f"{name}_{self._shown}.{'txt' if 'table' in result else 'sql'}")
        file.write_text(text, encoding="utf-8")
        self._server.window_show_document(types.ShowDocumentParams(file.as_uri(), take_focus=True))

    def _text(self, result: dict[str, Any]) -> str:
        if table := result.get("table"):
            return "".join(self._table_lines(table)) + "There are more rows.\n" * table["truncated"]
        if "results" in result:
            return "\n".join(
                f"{each['status']}: {each['unique_id']} {each['message'] or ''}" for each in result["results"]
            )
        return result["compiled_sql"]
