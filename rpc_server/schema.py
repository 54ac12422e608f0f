"""Reads `schemas/`, the one statement of every method's params, result and errors, and checks values against it."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from rpc_server.errors import suggest

if TYPE_CHECKING:
    from jsonschema import ValidationError

Schema = dict[str, Any]

# A wheel carries the folder inside the package. A checkout has it beside the package.
_PACKAGED = Path(__file__).with_name("schemas")
ROOT = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parent.with_name("schemas")


def method_names() -> list[str]:
    return sorted(path.stem for path in (ROOT / "methods").glob("*.json"))


def method_schema(method: str, part: str = "") -> Any:
    """Return one method's document, or its `params`, `result` or `errors`, with every reference written out."""
    return load(f"methods/{method}.json#/{part}")


@cache
def load(reference: str, base: Path = ROOT) -> Any:
    """Return what `file#/pointer` names, with every `$ref` in it written out. The value is shared: do not change it."""
    file, _, pointer = reference.partition("#")
    path = (base / file).resolve()
    value = msgspec.json.decode(path.read_bytes())
    for key in filter(None, pointer.split("/")):
        value = value[key]
    return _inline(value, path)


def _inline(value: Any, path: Path) -> Any:
    if isinstance(value, list):
        return [_inline(item, path) for item in value]
    if not isinstance(value, dict):
        return value
    members = {key: _inline(item, path) for key, item in value.items() if key != "$ref"}
    if (reference := value.get("$ref")) is None:
        return members
    return {**load(path.name + reference if reference.startswith("#") else reference, path.parent), **members}


class Validator:
    """Checks values against one schema.

    Generated code accepts a value in microseconds. `jsonschema`, slower but wordier, explains a refusal.
    """

    def __init__(self, schema: Schema, noun: str = "param") -> None:
        import fastjsonschema

        self._schema = schema
        self._noun = noun
        self._refusal = fastjsonschema.JsonSchemaValueException
        self._check: Callable[[Any], object] = fastjsonschema.compile(schema, use_default=False, use_formats=False)

    def problem(self, value: Any) -> tuple[str, str] | None:
        """Return the name of the member at fault and a sentence about it, or None if the value is valid."""
        try:
            self._check(value)
        except self._refusal as refusal:
            from jsonschema import Draft7Validator

            error = next(Draft7Validator(self._schema).iter_errors(value), None)
            return ("", refusal.message) if error is None else self._explain(error)
        return None

    def _explain(self, error: ValidationError) -> tuple[str, str]:
        path = [str(step) for step in error.absolute_path]
        schema: Any = error.schema
        instance: Any = error.instance
        if error.validator == "additionalProperties":
            known = schema.get("properties", {})
            key = next(key for key in instance if key not in known)
            name = ".".join([*path, key[:100]])
            hint = suggest(key, known) or f" Known: {', '.join(known) or 'none'}."
            return name, f"Unknown {self._noun} '{name}'.{hint}"
        if error.validator == "required":
            name = ".".join([*path, next(key for key in schema["required"] if key not in instance)])
            return name, f"The {self._noun} '{name}' is required."
        name = ".".join(path)
        # The message opens with the value, which may be huge.
        message = error.message if len(error.message) <= 300 else f"{error.message[:100]} ... {error.message[-150:]}"
        return name, f"Invalid {self._noun} '{name}': {message}." if name else f"{message}."


@cache
def validator(method: str, part: str) -> Validator:
    """Return the validator of a method's `params` or `result`."""
    return Validator(method_schema(method, part), "param" if part == "params" else "member")
