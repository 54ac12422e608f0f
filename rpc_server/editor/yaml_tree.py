"""The scalars of a YAML file, each with its place and the keys that lead to it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import yaml

from rpc_server.editor.document import Extent, TextDocument
from rpc_server.yamlio import safe_loader

# Aliases let a short file stand for a huge tree.
MAX_SCALARS = 500_000


class Scalar(NamedTuple):
    """One scalar, with its place and the keys that lead to it."""

    value: str
    # With its quotes.
    extent: Extent
    # The keys above it, and the mapping that each is in. A key is not among its own.
    keys: tuple[str, ...]
    mappings: tuple[Any, ...]
    is_key: bool

    def beside(self, depth: int, key: str) -> str | None:
        """Return a key's value in the mapping at this depth: empty if it is no scalar, None if the key is absent."""
        for name, value in self.mappings[depth].value:
            if name.value == key:
                return value.value if isinstance(value, yaml.ScalarNode) else ""
        return None


def is_yaml(path: str) -> bool:
    return path.lower().endswith((".yml", ".yaml"))


def composed(text: str) -> Any:
    """Return the tree of a YAML text, whose marks count lines as an editor does. None if it cannot be read."""
    try:
        # YAML takes these for line breaks, and editors do not.
        return yaml.compose(re.sub("[\x85\u2028\u2029]", "?", text), safe_loader())
    except (yaml.YAMLError, RecursionError, UnicodeError):
        return None


def scalars(document: TextDocument) -> list[Scalar]:
    """Return a file's scalars in order, or none if it cannot be read. One that has aliases comes once for each."""
    lines = document.text.count("\n") + 1

    def offset(mark: Any) -> int:
        return document.offset(mark.line + 1, mark.column + 1) if mark.line < lines else len(document.text)

    def walk(node: Any, keys: tuple[str, ...], mappings: tuple[Any, ...], is_key: bool = False) -> Iterator[Scalar]:
        if isinstance(node, yaml.ScalarNode):
            yield Scalar(node.value, (offset(node.start_mark), offset(node.end_mark)), keys, mappings, is_key)
        elif isinstance(node, yaml.SequenceNode):
            for item in node.value:
                yield from walk(item, keys, mappings)
        elif isinstance(node, yaml.MappingNode) and not any(node is each for each in mappings):
            for key, value in node.value:
                if key.value == "<<":
                    yield from walk(value, keys, mappings)
                else:
                    yield from walk(key, keys, mappings, is_key=True)
                    yield from walk(value, (*keys, str(key.value)), (*mappings, node))

    try:
        found = list(islice(walk(composed(document.text), (), ()), MAX_SCALARS + 1))
    except RecursionError:
        return []
    return [each for each in found if each.value] if len(found) <= MAX_SCALARS else []
