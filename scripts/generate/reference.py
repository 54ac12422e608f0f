"""The method reference."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from rpc_server import schema
from scripts.generate.model import NOTICE, Api, Field, Method, Spelling, Type

_SPELL = Spelling(
    {
        **{kind: kind for kind in ("string", "integer", "number", "boolean", "null", "any")},
        "array": "list of {}",
        "object": "object of {}",
        "record": "[{name}](#{name})",
    },
    lambda values: ", ".join(f"`{value[1:-1]}`" for value in values),
    " or ",
)
# A param that this many methods have is described once.
_SHARED_BY = 4
_HEAD = f"""<!-- {NOTICE} -->
# Methods

Send JSON-RPC 2.0 by POST to `/jsonrpc`, with params by name. This request compiles `select 1`, given as base64:

```json
{{"jsonrpc": "2.0", "id": 1, "method": "compile_sql", "params": {{"sql": "c2VsZWN0IDE="}}}}
```

Most methods put their answer under `data`, inside the response's `result`. The tables below say which do.

```json
{{"id": "the task's id, for `kill`", "result": "Success.", "data": {{"compiled_sql": "select 1"}}}}
```

- The inner `result` is `Failed.` when a node or a test failed.
- An optional param may be left out, or be null.
- With `wait: false`, a method that takes `wait` answers at once with `{{"request_token": "..."}}`. Give that token to
  [`poll`](#poll). This is the default for the methods that work on the whole project, such as `build`. `compile_sql`
  and `run_sql` wait by default, unless the server runs with `--dbt-rpc`.

The [clients](../guides/clients.md) have all of these methods, and `rpc.discover` gives this reference as OpenRPC.
"""
_ERRORS = """## Errors

`error.data` always has `message`, and `file`, `line` and `column` where they are known. Any request can get -32700,
-32600, -32601, -32603 or 10020.
"""


def page(api: Api) -> str:
    originals = [method for method in api.methods if method.name == method.original]
    uses = Counter(field for method in originals for field in method.params if not field.required)
    shared = [field for field, count in uses.items() if count >= _SHARED_BY]
    errors = schema.load("parts/errors.json#/definitions").values()
    blocks = [
        _HEAD,
        _table(
            ("Method", "Purpose"), ((f"[`{m.name}`](#{m.name.replace('.', '')})", m.description) for m in originals)
        ),
        *(block for method in originals for block in _method(method, api, shared)),
        "## Shared params",
        _fields("Param", shared),
        "## Types",
        *(block for name in sorted(api.records) if name not in _inline(api) for block in _record(name, api)),
        _ERRORS,
        _table(("Code", "Message", "Meaning"), ((str(e["code"]), e["message"], e["description"]) for e in errors)),
    ]
    return "\n\n".join(block.strip() for block in blocks) + "\n"


def _inline(api: Api) -> set[str]:
    """The records that only one method answers with, which are shown under that method."""
    answers = [_choices(method.answer) for method in api.methods if method.name == method.original]
    uses = Counter(choice.name for choices in answers for choice in choices)
    return {choices[0].name for choices in answers if len(choices) == 1 and uses[choices[0].name] == 1}


def _method(method: Method, api: Api, shared: list[Field]) -> Iterator[str]:
    yield f"## `{method.name}`"
    aliases = [f" Also named `{m.name}`." for m in api.methods if m.original == method.name != m.name]
    yield method.description + "".join(aliases)
    if own := [field for field in method.params if field not in shared]:
        yield _fields("Param", own)
    names = [field.name for field in method.params if field in shared] + ["wait"] * method.can_start
    if names:
        yield f"[Shared params](#shared-params): {', '.join(f'`{name}`' for name in names)}."
    where = "`data`" if method.can_start or (method.enveloped and not _takes_wait(method)) else "`result`"
    if method.answer.name in _inline(api) and method.answer.kind == "record":
        yield _members(f"In {where}", api.records[method.answer.name], api)
    else:
        yield f"The type of {where} is {_spell(method.answer)}."
    yield f"[Errors](#errors): {', '.join(map(str, method.error_codes))}."


def _takes_wait(method: Method) -> bool:
    return "wait" in schema.method_schema(method.original, "params")["properties"]


def _record(name: str, api: Api) -> tuple[str, str]:
    return f"### {name}", _members("Member", api.records[name], api)


def _members(title: str, fields: tuple[Field, ...], api: Api) -> str:
    """Return the table of a record's members. Those that it shares with the answer of `poll` become a link."""
    polled = next(api.records[method.answer.name] for method in api.methods if method.name == "poll")
    if not set(polled) < set(fields):
        return _fields(title, fields)
    own = _fields(title, (field for field in fields if field not in polled))
    return f"The answer has the members that [`poll`](#poll) gives for any task, and these:\n\n{own}"


def _fields(title: str, fields: Iterable[Field]) -> str:
    rows = []
    for field in fields:
        if title == "Param":
            type_ = Type("union", parts=tuple(part for part in _choices(field.type) if part.kind != "null"))
            note = ", required" if field.required else ""
        else:
            type_, note = field.type, "" if field.required else ", optional"
        rows.append((f"`{field.name}`", _spell(type_) + note, field.description))
    return _table((title, "Type", "Meaning"), rows)


def _choices(type_: Type) -> tuple[Type, ...]:
    return type_.parts if type_.kind == "union" else (type_,)


def _spell(type_: Type) -> str:
    return re.sub(r"\(#\w+\)", lambda anchor: anchor[0].lower(), _SPELL(type_).replace(" of any", ""))


def _table(header: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    lines = [header, ("---",) * len(header), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)
