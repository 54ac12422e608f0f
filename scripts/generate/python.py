"""The Python client's types and methods."""

from __future__ import annotations

import subprocess
import sys
import textwrap
from collections.abc import Iterable
from dataclasses import replace

from scripts.generate.model import NOTICE, Api, Field, Method, Spelling

_SPELL = Spelling(
    {
        "string": "str",
        "integer": "int",
        "number": "float",
        "boolean": "bool",
        "null": "None",
        "any": "Any",
        "array": "list[{}]",
        "object": "dict[str, {}]",
        "record": "{name}",
    },
    lambda values: f"Literal[{', '.join(values)}]",
)
_SPELL_IMPORTED = replace(
    _SPELL, names={**_SPELL.names, "record": "types.{name}"}
)  # These methods take one of two params. The usual one may be given by position, as a required one may.
_USUAL = {"lineage": "model", "run-operation": "macro"}

_TYPES_HEAD = f'''"""Params and results, as typed dictionaries.

{NOTICE}
"""

from typing import Any, Literal, NotRequired, TypedDict
'''
_METHODS_HEAD = f'''"""A method for each RPC.

{NOTICE}
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, Unpack, overload

from rpc_server.client.caller import Caller
from rpc_server.client.task import Task

if TYPE_CHECKING:
    from rpc_server.client import types


class Methods(Caller):
    """Has each method by name. A call waits for its task and gives the `data`, or with `wait=False` a `Task`."""
'''


def types(api: Api) -> str:
    records = [_record(name, fields) for name, fields in api.records.items()]
    options = {method.params_name: _optional(method) for method in api.methods}
    records += [_record(name, fields) for name, fields in options.items() if fields]
    return _formatted("\n".join([_TYPES_HEAD, *records]))


def methods(api: Api) -> str:
    bodies = (textwrap.indent(_method(method, api), "    ") for method in api.methods)
    return _formatted("\n".join([_METHODS_HEAD, *bodies]))


def _optional(method: Method) -> list[Field]:
    return [field for field in method.params if field not in _positional(method)]


def _positional(method: Method) -> list[Field]:
    return [field for field in method.params if field.required or _USUAL.get(method.name) == field.name]


def _record(name: str, fields: Iterable[Field]) -> str:
    fields = list(fields)
    total = any(field.required for field in fields)
    lines = [f"class {name}(TypedDict{'' if total else ', total=False'}):"]
    for field in fields:
        spelled = _SPELL(field.type)
        lines.append(f"    {field.name}: {f'NotRequired[{spelled}]' if total and not field.required else spelled}")
    return "\n".join(lines)


def _method(method: Method, api: Api) -> str:
    name, answer = "_".join(method.words), _SPELL_IMPORTED(method.answer)
    required = _positional(method)
    first = ["self", *map(_parameter, required)]
    rest = [f"**params: Unpack[types.{method.params_name}]"] if _optional(method) else []
    passed = [
        f'"{method.name}"',
        *(f"{field.name}={field.name}" for field in required),
        *(["**params"] if rest else []),
    ]
    arguments = ", ".join(passed)
    docstring = "\n".join(textwrap.wrap(f'"""{method.description}"""', 112))
    docstring = textwrap.indent(docstring[:-3] + '\n"""' if "\n" in docstring else docstring, "    ")

    def signature(returns: str, *wait: str) -> str:
        return f"def {name}({', '.join([*first, *wait, *rest])}) -> {returns}:"

    if not method.can_start:
        return f"{signature(answer)}\n{docstring}\n    return self.call({arguments})\n"
    # A poll of the SQL methods has dbt-rpc's shape, which the schemas leave open.
    polled = method.answer.kind == "union" or any(field.name == "state" for field in api.records[method.answer.name])
    task = f"Task[{answer if polled else 'dict[str, Any]'}]"
    return (
        f"@overload\n{signature(answer, '*', 'wait: Literal[True] = True')} ...\n"
        f"@overload\n{signature(task, '*', 'wait: Literal[False]')} ...\n"
        f"{signature('Any', '*', 'wait: bool = True')}\n{docstring}\n"
        f"    return (self.call if wait else self.start)({arguments})\n"
    )


def _parameter(field: Field) -> str:
    return f"{field.name}: {_SPELL_IMPORTED(field.type)}{'' if field.required else ' = None'}"


def _formatted(source: str) -> str:
    command = [sys.executable, "-m", "ruff", "format", "--isolated", "--line-length", "120", "-"]
    return subprocess.run(command, input=source, capture_output=True, text=True, check=True).stdout
