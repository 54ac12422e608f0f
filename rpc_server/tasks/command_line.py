"""Reads a dbt command line as the method and params that do the same."""

from __future__ import annotations

import argparse
import base64
import shlex
from dataclasses import dataclass
from typing import Any, NoReturn

from rpc_server.errors import Error, InvalidParams, suggest
from rpc_server.yamlio import load_yaml

COMMANDS = {
    "build": "build",
    "clone": "clone",
    "compile": "compile",
    "deps": "deps",
    "docs generate": "docs.generate",
    "list": "list",
    "ls": "list",
    "run": "run",
    "run-operation": "run-operation",
    "seed": "seed",
    "snapshot": "snapshot",
    "source freshness": "source-freshness",
    "source snapshot-freshness": "source-freshness",
    "test": "test",
}
# What does the work of commands and flags that are not taken.
_INSTEAD = {
    "show": "Call `run_sql` with a `limit`.",
    "--inline": "Call `compile_sql` or `run_sql`.",
    "retry": "Repeat the command with `--state target --select result:error result:fail result:skipped`.",
    "parse": "Call `reload`.",
}

# Each flag sets the param that its first spelling names.
_LISTS = (
    ("--select", "-s"),
    ("--models", "--model", "-m"),
    ("--exclude",),
    ("--resource-types", "--resource-type"),
    ("--exclude-resource-types", "--exclude-resource-type"),
    ("--output-keys",),
)
_VALUES = (
    ("--selector",),
    ("--state",),
    ("--defer-state",),
    ("--indirect-selection",),
    ("--event-time-start",),
    ("--event-time-end",),
    ("--output",),
    ("--sample",),
)
_SWITCHES = (
    ("--full-refresh", "-f"),
    ("--fail-fast", "-x"),
    ("--defer",),
    ("--favor-state",),
    ("--empty",),
    ("--store-failures",),
    ("--warn-error",),
    ("--show",),
    ("--compile",),
    ("--empty-catalog",),
    ("--data",),
    ("--schema",),
)
# What a server settles when it starts. A command line may repeat these, but not change them.
_SETTINGS = (("--target", "-t"), ("--profile",), ("--project-dir",), ("--profiles-dir",), ("--target-path",))
# These tune dbt's own terminal output, caches and parser. No result depends on them.
_IDLE_SWITCHES = (
    ("--debug", "-d"),
    ("--quiet", "-q"),
    ("--use-colors",),
    ("--use-colors-file",),
    ("--partial-parse",),
    ("--static-parser",),
    ("--use-experimental-parser",),
    ("--use-fast-test-edges",),
    ("--populate-cache",),
    ("--cache-selected-only",),
    ("--log-cache-events",),
    ("--version-check",),
    ("--send-anonymous-usage-stats",),
    ("--anonymous-usage-stats",),
    ("--show-all-deprecations",),
)
_IDLE_VALUES = ("--log-format", "--log-format-file", "--log-level", "--log-level-file", "--printer-width")


@dataclass(frozen=True)
class Command:
    method: str
    params: dict[str, Any]
    # The server's settings that the line names, such as `target`.
    settings: dict[str, str]


def flag(param: str) -> str:
    return "--" + param.replace("_", "-")


def parse_command(line: str) -> Command:
    try:
        arguments = shlex.split(line)
    except ValueError as error:
        refuse(f"{error}.")
    parser = _Parser()
    found, unknown = parser.parse_known_intermixed_args(arguments)
    params = vars(found)
    params.pop("idle", None)
    words = params.pop("words", [])
    # argparse takes an unknown `--flag=a b` for a word, because of the space.
    if unknown := [word for word in words if word.startswith("-")] + unknown:
        name = unknown[0].partition("=")[0]
        hint = f" {_INSTEAD[name]}" if name in _INSTEAD else suggest(name, parser.flags)
        refuse(f"{name} is not supported.{hint}")
    method = _method(words[1:] if words[:1] == ["dbt"] else words, params)
    settings = {name: params.pop(name) for name in list(params) if any(flag(name) in flags for flags in _SETTINGS)}
    return Command(method, params, settings)


def _method(words: list[str], params: dict[str, Any]) -> str:
    if words[:1] == ["run-operation"]:
        if len(words) != (1 if "sql" in params else 2):
            refuse("run-operation takes the name of one macro, or --sql.")
        if len(words) == 2:
            params["macro"] = words.pop()
    command = " ".join(words)
    if command not in COMMANDS:
        hint = _INSTEAD.get(command) or f"The commands are: {', '.join(COMMANDS)}."
        refuse(f"the command '{command}' is not supported. {hint}")
    return COMMANDS[command]


def _mapping(text: str) -> dict[str, Any]:
    try:
        value = load_yaml(text, None)
    except Error as error:
        raise argparse.ArgumentTypeError(error.message) from None
    if not isinstance(value, dict) or not all(isinstance(key, str) for key in value):
        raise argparse.ArgumentTypeError("expected a YAML dictionary, such as '{key: value}'")
    return value


def refuse(reason: str) -> NoReturn:
    raise InvalidParams(f"Invalid param 'cli': {reason}", param="cli")


class _Parser(argparse.ArgumentParser):
    """One parser for every command, since dbt takes most flags before the command as well as after it."""

    def __init__(self) -> None:
        super().__init__(prog="dbt", add_help=False, allow_abbrev=False, argument_default=argparse.SUPPRESS)
        self.flags: list[str] = []
        self.add_argument("words", nargs="*")
        self._add("--threads", type=int)
        self._add("--vars", type=_mapping)
        self._add("--args", type=_mapping)
        self._add("--sql", type=lambda text: base64.b64encode(text.encode(errors="replace")).decode())
        self._add("--single-threaded", action="store_const", const=1, dest="threads")
        for flags in _LISTS:
            self._add(*flags, nargs="+", action="extend")
        for flags in (*_VALUES, *_SETTINGS):
            self._add(*flags)
        for flags in _SWITCHES:
            self._add(*flags, action=argparse.BooleanOptionalAction)
        for flags in _IDLE_SWITCHES:
            self._add(*flags, action=argparse.BooleanOptionalAction, dest="idle")
        self._add(*_IDLE_VALUES, dest="idle")

    def _add(self, *flags: str, **how: Any) -> None:
        self.flags += self.add_argument(*flags, **how).option_strings

    def error(self, message: str) -> NoReturn:
        refuse(f"{message}.")
