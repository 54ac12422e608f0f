"""Reads a dbt command line as the method and params that do the same. `rpc-dbt` and `cli_args` share it."""

from __future__ import annotations

import argparse
import base64
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from rpc_server import schema
from rpc_server.errors import Error, InvalidParams, suggest
from rpc_server.tasks.dbt_flags import ALIASES, COMMANDS, FLAGS, Flag, Role

# With --inline, a command is answered by the method that takes SQL.
_INLINE_METHODS = {"compile": "compile_sql", "show": "run_sql"}
_SHOWN_ROWS = 5
_ACTIONS: dict[str, dict[str, Any]] = {
    "switch": {"action": argparse.BooleanOptionalAction},
    "words": {"nargs": "+", "action": "extend"},
}
_BOOLEANS = dict.fromkeys(("1", "true", "t", "yes", "y", "on"), True) | dict.fromkeys(
    ("0", "false", "f", "no", "n", "off"), False
)


@dataclass(frozen=True)
class Command:
    """A dbt command line, read as a method and its params."""

    # As dbt spells it, such as "docs generate".
    name: str
    # None for a command that only a terminal can run.
    method: str | None
    params: dict[str, Any]
    # What the line says beyond the method's params, such as `target` or `log_format`.
    settings: dict[str, Any]


def parse_command(arguments: Sequence[str], variable: Callable[[str], str | None] = lambda _: None) -> Command:
    """Return what these words ask for, or raise InvalidParams. `variable` gives DBT_NAME's value for a NAME."""
    name, given = _read(arguments)
    method = COMMANDS[name].method
    if "inline" in given and name in _INLINE_METHODS:
        method = _INLINE_METHODS[name]
    known = _params_of(method)
    params: dict[str, Any] = {}
    settings = {key: given[key] for key in ("project_name",) if key in given}
    for each in FLAGS:
        if takes(name, each) and each.name not in given and each.variable and (text := variable(each.name.upper())):
            given[each.name] = _from_variable(each, text)
        if each.name not in given or each.role is Role.IDLE:
            continue
        if not takes(name, each):
            refuse(f"{flag(each.name)} is not supported by {name}.")
        (params if each.name in known else settings)[each.name] = given[each.name]
    if "macro" in given:
        params["macro"] = given["macro"]
    if settings.pop("single_threaded", False) and "threads" in known:
        params["threads"] = 1
    _adjust(name, params, settings)
    return Command(name, method, params, settings)


def takes(command: str, each: Flag) -> bool:
    """Return whether the command may be given this flag."""
    if each.commands:
        return command in each.commands
    return each.role is not Role.PARAM or each.name in _params_of(COMMANDS[command].method)


def command_named(words: Sequence[str]) -> str | None:
    """Return the command that these words start with, if any."""
    for length in (2, 1):
        spelled = " ".join(words[:length])
        if (name := ALIASES.get(spelled, spelled)) in COMMANDS:
            return name
    return None


def flag(param: str) -> str:
    return "--" + param.replace("_", "-")


def refuse(reason: str) -> NoReturn:
    raise InvalidParams(reason, param="cli")


def _params_of(method: str | None) -> Mapping[str, Any]:
    return schema.method_schema(method, "params")["properties"] if method else {}


def _read(arguments: Sequence[str]) -> tuple[str, dict[str, Any]]:
    """Return the command's name, and the flags and the argument that the line gives."""
    if arguments[:1] == ["init"]:
        arguments = ["--skip-profile-setup" if word == "-s" else word for word in arguments]
    parser = _Parser()
    found, unknown = parser.parse_known_intermixed_args(arguments)
    given = vars(found)
    words = given.pop("words", [])
    # argparse takes an unknown `--flag=a b` for a word, because of the space.
    if unknown := [word for word in words if word.startswith("-")] + unknown:
        spelled = unknown[0].partition("=")[0]
        refuse(f"{spelled} is not supported.{suggest(spelled, parser.spellings)}")
    words = words[1:] if words[:1] == ["dbt"] else words
    name = command_named(words)
    argument = name and COMMANDS[name].argument
    rest = words[len(name.split()) :] if name else words
    if name == "run-operation" and len(rest) != (0 if "sql" in given else 1):
        refuse("run-operation takes the name of one macro, or --sql.")
    if name is None or len(rest) > bool(argument):
        hint = suggest(" ".join(words), COMMANDS)
        refuse(f"The command '{' '.join(words)}' is not supported.{hint} The commands are: {', '.join(COMMANDS)}.")
    return name, given | ({argument: rest[0]} if argument and rest else {})


def _adjust(name: str, params: dict[str, Any], settings: dict[str, Any]) -> None:
    """Settle the flags whose meaning depends on the command."""
    if name in _INLINE_METHODS and settings.get("output", "text") not in ("json", "text"):
        refuse(f"--output of {name} is json or text.")
    if name == "show":
        limit = params.get("limit", _SHOWN_ROWS)
        params["limit"] = None if limit < 0 else limit
    if "inline" not in settings:
        return
    if clash := next((each.name for each in FLAGS if each.name in settings and each.kind == "words"), None):
        refuse(f"--inline cannot go with {flag(clash)}.")
    if settings.get("introspect") is False:
        refuse("--inline cannot go with --no-introspect.")
    params |= {"sql": settings["inline"], "name": "inline_query"} | ({"read_only": True} if name == "show" else {})
    if state := settings.pop("defer_state", None):
        params["state"] = state


def _from_variable(each: Flag, text: str) -> Any:
    try:
        if each.kind == "switch":
            return _BOOLEANS[text.strip().lower()]
        return text.split() if each.kind == "words" else _converter(each.kind)(text)
    except (KeyError, ValueError, argparse.ArgumentTypeError):
        refuse(f"The variable DBT_{each.name.upper()} holds '{text}', which {flag(each.name)} does not take.")


def _converter(kind: str) -> Callable[[str], Any]:
    def choice(text: str) -> str:
        if text.lower() not in kind.split("|"):
            raise argparse.ArgumentTypeError(f"expected one of {kind.replace('|', ', ')}")
        return text.lower()

    converters: dict[str, Callable[[str], Any]] = {"text": str, "number": int, "mapping": yaml_mapping, "sql": _base64}
    return converters.get(kind, choice)


def _base64(text: str) -> str:
    return base64.b64encode(text.encode(errors="replace")).decode()


def yaml_mapping(text: str) -> dict[str, Any]:
    """Read the value of a flag such as --vars."""
    from rpc_server.yamlio import load_yaml

    try:
        value = load_yaml(text, None)
    except Error as error:
        raise argparse.ArgumentTypeError(error.message) from None
    if not isinstance(value, dict | None) or not all(isinstance(key, str) for key in value or ()):
        raise argparse.ArgumentTypeError(
            "expected a YAML dictionary, such as '{key: value}', with a space after the colon"
        )
    return value or {}


class _Parser(argparse.ArgumentParser):
    """One parser for every command, since dbt takes most flags before the command as well as after it."""

    def __init__(self) -> None:
        super().__init__(prog="dbt", add_help=False, allow_abbrev=False, argument_default=argparse.SUPPRESS)
        self.spellings: list[str] = []
        self.add_argument("words", nargs="*")
        for each in FLAGS:
            how = _ACTIONS.get(each.kind) or {"type": _converter(each.kind)}
            self.spellings += self.add_argument(*each.spellings.split(), **how).option_strings

    def error(self, message: str) -> NoReturn:
        refuse(f"{message[0].upper()}{message[1:]}.")
