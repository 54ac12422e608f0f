"""Writes events to the terminal and to dbt.log, as text or as the JSON that orchestrators read."""

from __future__ import annotations

import os
import re
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TextIO

from rpc_server.tasks import wire

MAX_LOG_FILE_BYTES = 10 * 2**20

_LEVELS = {"debug": 0, "info": 1, "warn": 2, "error": 3, "none": 4}
# dbt's code for each event that is sent.
_CODES = {
    "MainReportVersion": "A001",
    "AdapterRegistered": "E034",
    "FoundStats": "W006",
    "ConcurrencyLine": "Q027",
    "NodeStart": "Q024",
    "NodeFinished": "Q025",
    "LogStartLine": "Q011",
    "SkippingDetails": "Q034",
    "LogModelResult": "Q012",
    "LogSeedResult": "Q016",
    "LogSnapshotResult": "Q015",
    "LogTestResult": "Q007",
    "LogFreshnessResult": "Q018",
    "LogFunctionResult": "Q047",
    "LogNodeNoOpResult": "Q019",
    "LogHookStartLine": "Q032",
    "LogHookEndLine": "Q033",
    "CompiledNode": "Q042",
    "ShowNode": "Q041",
    "FinishedRunningStats": "E047",
    "EndOfRunSummary": "Z030",
    "StatsLine": "Z023",
    "SQLCompiledPath": "Z026",
    "RunResultFailure": "Z022",
    "RunResultError": "Z024",
    "RunResultWarning": "Z021",
    "RunResultWarningMessage": "Z046",
    "MainEncounteredError": "Z002",
    "MainKeyboardInterrupt": "Z001",
    "JinjaLogInfo": "I062",
    "JinjaLogDebug": "I063",
    "JinjaLogWarning": "I061",
    "PrintEvent": "Z052",
    "Note": "Z050",
    "Formatting": "Z017",
    "CommandCompleted": "Q039",
    "SQLQuery": "E016",
}
# What the command was asked for. It is printed bare, even with --quiet.
_ANSWERS = frozenset({"PrintEvent", "CompiledNode", "ShowNode"})
_COLORS = {"green": 32, "yellow": 33, "red": 31}
_COLOR = re.compile(r"\x1b\[\d+m")
# With these, a row or an error message could drive the terminal. Colours are left alone, since macros print them.
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1a\x1c-\x1f\x7f-\x9f]|\x1b(?!\[[\d;]*m)")


def colored(text: str, color: str) -> str:
    return f"\x1b[{_COLORS[color]}m{text}\x1b[0m"


class EventLog:
    """The log of one command. Any thread may send it events."""

    def __init__(self, invocation_id: str) -> None:
        self._invocation_id = invocation_id
        self._lock = threading.Lock()
        self._file: TextIO | None = None
        self.configure({})

    def configure(self, settings: Mapping[str, Any], folder: Path | None = None) -> None:
        """Take dbt's settings for logs. With a folder, also append to its dbt.log, if that can be written."""
        self.quiet = bool(settings.get("quiet"))
        self.as_json = settings.get("log_format") == "json"
        self.width = settings.get("printer_width") or 80
        self._prints = settings.get("print", True)
        level = "error" if self.quiet else "debug" if settings.get("debug") else settings.get("log_level", "info")
        self._level = _LEVELS[level]
        self._colors = settings.get("use_colors", sys.stdout.isatty() and not os.environ.get("NO_COLOR"))
        self._file_level = _LEVELS[settings.get("log_level_file", settings.get("log_level", "debug"))]
        self.file_as_json = settings.get("log_format_file", settings.get("log_format")) == "json"
        if folder and self._file is None and self._file_level < _LEVELS["none"]:
            with suppress(OSError):
                self._file = _open(folder / "dbt.log", settings.get("log_file_max_bytes", MAX_LOG_FILE_BYTES))

    def send(self, name: str, level: str, text: str, /, **data: Any) -> None:
        """Write one event, given dbt's name for it."""
        if name == "PrintEvent" and not self._prints and "listed" not in data:
            return
        rank, answer = _LEVELS[level], name in _ANSWERS
        with self._lock:
            if rank >= self._level or (answer and self._level < _LEVELS["none"]):
                if self.as_json:
                    line = self._json(name, level, text, data)
                else:
                    line = text if self._colors or answer else _COLOR.sub("", text)
                    line = line if name == "CompiledNode" else _CONTROL.sub(lambda found: ascii(found[0])[1:-1], line)
                    line = line if answer else f"{_clock()}  {line}".rstrip(" ")
                _print(line)
            if self._file and rank >= self._file_level:
                plain = f"{_clock()} [{level:5}] {_COLOR.sub('', text)}"
                with suppress(OSError):
                    print(self._json(name, level, text, data) if self.file_as_json else plain, file=self._file)

    def close(self) -> None:
        with self._lock, suppress(OSError):
            file, self._file = self._file, None
            if file:
                file.close()

    def _json(self, name: str, level: str, text: str, data: dict[str, Any]) -> str:
        info = {
            "category": "",
            "code": _CODES[name],
            "extra": {},
            "invocation_id": self._invocation_id,
            "level": level,
            "msg": _COLOR.sub("", text),
            "name": name,
            "pid": os.getpid(),
            "thread": threading.current_thread().name,
            "ts": wire.timestamp(time.time()),
        }
        return wire.encode({"data": data, "info": info}).decode()


def _clock() -> str:
    return time.strftime("%H:%M:%S", time.gmtime())


def _print(line: str) -> None:
    """Print a line, or drop it if the reader has gone, as `head` does."""
    try:
        sys.stdout.write(line + "\n")
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _open(path: Path, limit: int) -> TextIO:
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists() and 0 < limit < path.stat().st_size:
        path.replace(f"{path}.1")
    return path.open("a", encoding="utf-8", errors="backslashreplace", buffering=1)
