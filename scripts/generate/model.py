"""The schemas as named types, which each output spells in its own way."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import product

from rpc_server import schema
from rpc_server.schema import Schema
from rpc_server.tasks.methods import METHODS, schema_name

NOTICE = "Generated from schemas/ by `python -m scripts.generate`. Do not edit."
# Where a shared definition's own name would be a poor one for a type.
_NAMES = {"logs": "LogRecord", "error": "ErrorObject", "results": "NodeResult", "catalog_entries": "CatalogEntry"}
# Where the name that is made from a member's place would be a poor one.
_RENAMED = {"SearchMatche": "SearchMatch", "ChecksCheck": "DebugCheck"}


@dataclass(frozen=True)
class Type:
    """`kind` is a JSON type, `any`, `literal`, `record` or `union`. `parts` are a container's items or the choices."""

    kind: str
    name: str = ""
    parts: tuple[Type, ...] = ()


@dataclass(frozen=True)
class Field:
    name: str
    type: Type
    required: bool
    description: str


@dataclass(frozen=True)
class Method:
    name: str
    # The method that this one is another name for, or its own name.
    original: str
    description: str
    # Without `wait`, which the clients set.
    params: tuple[Field, ...]
    # The envelope's `data`, or the bare result.
    answer: Type
    enveloped: bool
    can_start: bool
    error_codes: tuple[int, ...]

    @property
    def words(self) -> list[str]:
        return re.split(r"[._-]", self.name.removeprefix("rpc."))

    @property
    def params_name(self) -> str:
        return f"{pascal(self.original)}Params"


@dataclass(frozen=True)
class Spelling:
    """How a language writes types. Containers are formats, with `{}` for the item."""

    names: Mapping[str, str]
    literals: Callable[[list[str]], str]
    either: str = " | "

    def __call__(self, type_: Type) -> str:
        if type_.kind == "union":
            literals = [part.name for part in type_.parts if part.kind == "literal"]
            others = [self(part) for part in type_.parts if part.kind != "literal"]
            return self.either.join([self.literals(literals), *others] if literals else others)
        if type_.kind == "literal":
            return self.literals([type_.name])
        return self.names[type_.kind].format(*map(self, type_.parts), name=type_.name)


class Api:
    def __init__(self) -> None:
        # A record comes after those that it uses.
        self.records: dict[str, tuple[Field, ...]] = {}
        self._names = _shared_names()
        self.methods = [self._method(name) for name in METHODS]

    def _method(self, name: str) -> Method:
        original = schema_name(name)
        document, stem = schema.method_schema(original), pascal(original)
        answers = _choices(document["result"])
        started = [each for each in answers if "request_token" in each.get("properties", {})]
        data = [each["properties"]["data"] for each in answers if "data" in each.get("properties", {})]
        return Method(
            name,
            original,
            document["description"],
            tuple(field for field in self._fields(document["params"], stem) if field.name != "wait"),
            self._type({"anyOf": data or answers}, stem, "Result"),
            enveloped=bool(data),
            can_start=bool(started),
            error_codes=tuple(error["code"] for error in document["errors"]),
        )

    def _type(self, value: Schema, stem: str, suffix: str = "") -> Type:
        return _union(part for choice in _choices(value) for part in self._parts(choice, stem, suffix))

    def _parts(self, value: Schema, stem: str, suffix: str) -> list[Type]:
        if "enum" in value or "const" in value:
            allowed = value.get("enum", [value.get("const")])
            return [Type("null") if each is None else Type("literal", json.dumps(each)) for each in allowed]
        kinds = value.get("type", "object" if "properties" in value else "any")
        return [self._of_kind(kind, value, stem, suffix) for kind in ([kinds] if isinstance(kinds, str) else kinds)]

    def _of_kind(self, kind: str, value: Schema, stem: str, suffix: str) -> Type:
        if kind == "array":
            return Type(kind, parts=(self._type(value.get("items", {}), stem.removesuffix("s")),))
        if kind != "object":
            return Type(kind)
        if "properties" in value:
            return Type("record", self._record(value, stem, suffix))
        members = value.get("additionalProperties")
        return Type(kind, parts=(self._type(members if isinstance(members, dict) else {}, stem),))

    def _record(self, value: Schema, stem: str, suffix: str) -> str:
        """Objects of one shape share a name."""
        name = self._names.get(shape := _shape(value))
        if name is None:
            name = _RENAMED.get(stem + suffix, stem + suffix)
            while name in self._names.values():
                name += "Other"
            self._names[shape] = name
        if name not in self.records:
            self.records[name] = self._fields(value, name.removesuffix(suffix))
        return name

    def _fields(self, value: Schema, stem: str) -> tuple[Field, ...]:
        required = value.get("required", ())
        return tuple(
            Field(key, self._type(member, stem + pascal(key)), key in required, member.get("description", ""))
            for key, member in value["properties"].items()
        )


def pascal(name: str) -> str:
    return "".join(word.title() for word in re.split(r"[._-]", name.removeprefix("rpc.")))


def _shared_names() -> dict[str, str]:
    """Type names by shape, for the shared objects and for the results of the tasks that add them to a poll."""
    poll = schema.load("parts/common.json#/definitions/poll")
    names: dict[str, str] = {}
    for path in sorted((schema.ROOT / "parts").glob("*.json")):
        for key, value in schema.load(f"parts/{path.name}#/definitions").items():
            items = value.get("items") or value.get("additionalProperties")
            inner = _choices(items if isinstance(items, dict) else value)[0]
            if "properties" in inner:
                name = names.setdefault(_shape(inner), _NAMES.get(key, pascal(key)))
                names.setdefault(_shape(_merge((poll, inner))), f"{name}Result")
    return names


def _shape(value: Schema) -> str:
    return json.dumps([value["properties"], sorted(value.get("required", ()))], sort_keys=True)


def _choices(value: Schema) -> list[Schema]:
    """The schema as alternatives, none of which has `anyOf`, `oneOf` or `allOf` at its top."""
    if options := value.get("anyOf") or value.get("oneOf"):
        return [choice for option in options for choice in _choices(option)]
    if "allOf" in value:
        return [_merge(parts) for parts in product(*map(_choices, value["allOf"]))]
    return [value]


def _merge(parts: Iterable[Schema]) -> Schema:
    """A later part's member narrows an earlier one's, so it takes its place."""
    merged: Schema = {"type": "object", "properties": {}, "required": []}
    for part in parts:
        merged["properties"] |= part.get("properties", {})
        merged["required"] += part.get("required", [])
    return merged


def _union(types: Iterable[Type]) -> Type:
    parts = tuple(dict.fromkeys(types))
    return parts[0] if len(parts) == 1 else Type("union", parts=parts)
