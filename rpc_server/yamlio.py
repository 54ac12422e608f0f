"""YAML 1.1, with the values that PyYAML's safe loader gives dbt.

ryaml does the reading, about twelve times as fast as PyYAML's C loader. PyYAML reads the few texts with merge keys,
where the two disagree on a repeated `<<`. It also explains errors, finds lines and vets texts that could be costly.
"""

from __future__ import annotations

import re
from functools import cached_property
from typing import Any

from rpc_server.errors import CompilationError, LimitExceeded

MAX_DEPTH = 100
# Values that aliases may add to a document once each is written out. Code that walks the document pays for them.
MAX_ALIASED_VALUES = 2_000_000

# The scanner takes quadratic time in the depth of brackets, so a text with more than this is vetted before loading.
_MANY_BRACKETS = 5_000
_COLLECTIONS = frozenset({dict, list, tuple})
_MERGE_KEY = re.compile(r"<<\s*[:#]|[!:]merge[\s>]")


def load_yaml(text: str, file: str | None) -> Any:
    """Return the one document in `text`. Aliases give shared objects, so copy before changing anything."""
    import ryaml
    import yaml

    merges = ("<<" in text or "merge" in text) and _MERGE_KEY.search(text)
    # Merges are expanded while loading, so they cannot wait for the check on the result.
    vetted = merges or text.count("[") + text.count("{") > _MANY_BRACKETS
    if vetted:
        _check_events(text, file)
    try:
        value = yaml.load(text, safe_loader()) if merges else ryaml.loads(text)
    except Exception as error:
        raise _explain(error, text, file) from None
    if not vetted and not _is_small(value, len(text)):
        _check_events(text, file)
    return value


class YamlLines:
    """Finds the lines of a document's values, for errors. The text is read once, at the first question."""

    def __init__(self, text: str) -> None:
        self._text = text

    def of(self, *path: str | int) -> int | None:
        """Return the line of the deepest part of `path` (keys and list indexes) that the document has."""
        import yaml

        node, line = self._root, None
        for step in path:
            if isinstance(node, yaml.MappingNode):
                found = [pair for pair in node.value if pair[0].value == str(step)]
            elif isinstance(node, yaml.SequenceNode) and isinstance(step, int):
                found = [(item, item) for item in node.value[step : step + 1]]
            else:
                found = []
            if not found:
                break
            key, node = found[-1]
            line = key.start_mark.line + 1
        return line

    @cached_property
    def _root(self) -> Any:
        import yaml

        try:
            return yaml.compose(self._text, safe_loader())
        except yaml.YAMLError:
            return None


def safe_loader() -> Any:
    """Return PyYAML's safe loader: the one in C, where that is installed."""
    import yaml

    return getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def _is_small(value: Any, length: int) -> bool:
    """Return whether the value is plainly within the limits. A level at a time is the quickest walk in Python."""
    level: list[Any] = [[value]]
    budget = length + MAX_ALIASED_VALUES
    for _ in range(MAX_DEPTH + 1):
        budget -= sum(map(len, level))
        if budget < 0:
            return False
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) in _COLLECTIONS
        ]
        if not level:
            return True
    return False


def _check_events(text: str, file: str | None) -> None:
    """Enforce the limits on the stream of parser events, which stops at the first line past one."""
    import yaml

    anchors: dict[str | None, tuple[int, int]] = {}
    # For each open collection: its anchor, the count of values at its start, and the depth reached inside it.
    stack: list[list[Any]] = [[None, 0, 0]]
    count = aliased = 0
    try:
        for event in yaml.parse(text, safe_loader()):
            if isinstance(event, yaml.ScalarEvent):
                count += 1
                continue
            if isinstance(event, yaml.CollectionStartEvent):
                stack.append([event.anchor, count, len(stack)])
                # Until it closes, an alias of it is a cycle, which is endlessly deep.
                anchors[event.anchor] = (1, MAX_DEPTH + 1)
                count += 1
            elif isinstance(event, yaml.CollectionEndEvent):
                anchor, start, deepest = stack.pop()
                anchors[anchor] = (count - start, deepest - len(stack) + 1)
                stack[-1][2] = max(stack[-1][2], deepest)
            elif isinstance(event, yaml.AliasEvent):
                size, height = anchors.get(event.anchor, (1, 0))
                count, aliased = count + size, aliased + size
                stack[-1][2] = max(stack[-1][2], len(stack) - 1 + height)
            if stack[-1][2] > MAX_DEPTH:
                message = f"This YAML is nested more than {MAX_DEPTH} levels deep, or contains itself."
            elif aliased > MAX_ALIASED_VALUES:
                message = f"The aliases in this YAML expand to more than {MAX_ALIASED_VALUES:,} values."
            else:
                continue
            raise LimitExceeded(message, file=file, line=event.start_mark.line + 1 if event.start_mark else None)
    except (yaml.YAMLError, UnicodeError) as error:
        raise _invalid(error, text, file) from None


def _explain(error: Exception, text: str, file: str | None) -> CompilationError:
    """Return the error with its place. ryaml's errors carry no marks, so PyYAML is made to meet the same fault."""
    import yaml

    _check_events(text, file)
    loader = safe_loader()(text)
    try:
        loader.get_single_data()
    except yaml.YAMLError as marked:
        error = marked
    except Exception:
        # A scalar that matches a type but is no value of it, such as 2024-02-30. It is the node left half built.
        node = next(reversed(loader.recursive_objects), None)
        if node is not None:
            error = yaml.MarkedYAMLError(
                problem=f"{error}; put it in quotes if it is text", problem_mark=node.start_mark
            )
    return _invalid(error, text, file)


def _invalid(error: Exception, text: str, file: str | None) -> CompilationError:
    import yaml

    if isinstance(error, yaml.MarkedYAMLError) and (mark := error.problem_mark):
        context = error.context or ""
        if context and error.context_mark and error.context_mark.line != mark.line:
            context += f" that starts on line {error.context_mark.line + 1}"
        problem = ", ".join(filter(None, [context, error.problem]))
        return CompilationError(f"Invalid YAML: {problem}.", file=file, line=mark.line + 1, column=mark.column + 1)
    if isinstance(error, yaml.reader.ReaderError):
        line = text.encode().count(b"\n", 0, error.position) + 1
        return CompilationError(f"Invalid YAML: {error.reason}.", file=file, line=line)
    return CompilationError(f"Invalid YAML: {error}.", file=file)
