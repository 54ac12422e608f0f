"""The TypeScript client's types, methods and copy of the schemas."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from typing import Any

from rpc_server import schema
from scripts.generate.model import NOTICE, Api, Field, Method, Spelling

_SPELL = Spelling(
    {
        "string": "string",
        "integer": "number",
        "number": "number",
        "boolean": "boolean",
        "null": "null",
        "any": "unknown",
        "array": "Array<{}>",
        "object": "Record<string, {}>",
        "record": "{name}",
    },
    " | ".join,
)
_PARTS = ("params", "result")
_METHODS_HEAD = """import { Caller, type CallOptions } from "../caller.js";
import type { Params, Result } from "./types.js";

/** Calls one server. A task is waited for and gives its `data`; `start` gives a `Task` at once. */
export class Client extends Caller {"""


def types(api: Api) -> str:
    records = api.records | {method.params_name: method.params for method in api.methods}
    entries = [
        f'  "{method.name}": {{ params: {method.params_name}; result: {_SPELL(method.answer)} }};'
        for method in api.methods
    ]
    startable = "".join(f'\n  | "{method.name}"' for method in api.methods if method.can_start)
    return _file(
        *(_interface(name, fields) for name, fields in records.items()),
        "\n".join(["export interface Methods {", *entries, "}"]),
        "export type Method = keyof Methods;\n"
        'export type Params<M extends Method> = Methods[M]["params"];\n'
        'export type Result<M extends Method> = Methods[M]["result"];',
        f"/** The methods that can answer with a token. */\nexport type StartableMethod ={startable};",
    )


def methods(api: Api) -> str:
    return _file(_METHODS_HEAD + "\n" + "\n\n".join(map(_method, api.methods)) + "\n}")


def schemas(api: Api) -> str:
    """With references written out, so that the package needs no files beside its code."""
    entries = [
        f'  "{method.name}": {{\n'
        + "".join(f"    {part}: {_compact(schema.method_schema(method.original, part))},\n" for part in _PARTS)
        + "  },"
        for method in api.methods
    ]
    return _file(
        'import type { Method } from "./types.js";',
        "type Schema = Record<string, any>;",
        f"export const response: Schema = {_compact(schema.load('parts/jsonrpc.json#/definitions/response'))};",
        "\n".join(["export const methods: Record<Method, { params: Schema; result: Schema }> = {", *entries, "};"]),
    )


def _file(*blocks: str) -> str:
    return "\n\n".join([f"// {NOTICE}", *blocks]) + "\n"


def _interface(name: str, fields: Iterable[Field]) -> str:
    lines = []
    for field in fields:
        # The client does the encoding that the schemas speak of.
        if description := re.sub(r",? as base64 of UTF-8.*", ", as plain text.", field.description):
            lines.append(f"  /** {description} */")
        lines.append(f"  {field.name}{'' if field.required else '?'}: {_SPELL(field.type)};")
    if not lines:
        return f"export type {name} = Record<string, never>;"
    return "\n".join([f"export interface {name} {{", *lines, "}"])


def _method(method: Method) -> str:
    first, *rest = method.words
    name = first + "".join(map(str.title, rest))
    default = "" if any(field.required for field in method.params) else " = {}"
    quoted = f'"{method.name}"'
    return (
        f"  /** {method.description} */\n"
        f"  {name}(params: Params<{quoted}>{default}, options?: CallOptions): Promise<Result<{quoted}>> {{\n"
        f"    return this.call({quoted}, params, options);\n"
        "  }"
    )


def _compact(value: Any) -> str:
    def without_descriptions(members: dict[str, Any]) -> dict[str, Any]:
        return {key: member for key, member in members.items() if key != "description" or not isinstance(member, str)}

    return json.dumps(json.loads(json.dumps(value), object_hook=without_descriptions), separators=(",", ":"))
