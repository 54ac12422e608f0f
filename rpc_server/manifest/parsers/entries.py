"""Reads the entries of a property file: checks their shape, and renders the Jinja that dbt renders on loading."""

from __future__ import annotations

import re
import sys
from collections.abc import Mapping
from datetime import date
from typing import Any

import msgspec

from rpc_server.context.isolation import copied
from rpc_server.context.names import env_key
from rpc_server.context.settings import HOOK_SPELLINGS, missing_var, var_key
from rpc_server.errors import CompilationError
from rpc_server.manifest.parsers.base import Parser
from rpc_server.manifest.parsers.blocks import doc_key
from rpc_server.manifest.parsers.shapes import SHAPES, AnyEntry, Entry
from rpc_server.manifest.scan import SourceFile
from rpc_server.templating import BASE_NAMES, MISSING, Context, has_jinja
from rpc_server.yamlio import YamlLines

KeyPath = tuple[str | int, ...]


# Rendered later, with more names than a property file has.
_LATER = frozenset({"tests", "data_tests", "loaded_at_query"})
_LATER_IN: Mapping[str, str] = {"metrics": "filter", "saved_queries": "where"}


class PropertyFile:
    """One YAML file while it is parsed. `at` is the path to the entry in hand, for errors."""

    def __init__(self, parser: Parser, source: SourceFile, text: str) -> None:
        self.parser = parser
        self.source = source
        self.id = f"{source.package}://{source.original_file_path}"
        self.at: KeyPath = ()
        self.text = text
        # The entry in hand, before its Jinja is rendered.
        self.raw: Entry = {}
        self._lines = YamlLines(text)
        self._doc_blocks: list[str] = []
        self._context = Context(self._resolve, parser.invocation.scope)

    def line(self, *below: str | int) -> int:
        return self._lines.of(*self.at, *below) or 1

    def read(self, raw: Any) -> Entry:
        """Return an entry with its Jinja rendered, or raise if its shape is wrong."""
        if not isinstance(raw, dict):
            raise CompilationError(f"Each item of `{self.at[0]}` must be a dictionary with a name, but one is {raw!r}.")
        self.raw = raw
        entry = self._render_tree(raw, ())
        try:
            msgspec.convert(entry, SHAPES.get(str(self.at[0]), AnyEntry))
        except msgspec.ValidationError as error:
            message, _, where = str(error).partition(" - at ")
            path = [int(part) if part.isdigit() else part for part in re.findall(r"\w+", where)]
            place = ".".join(map(str, (self.at[0], raw.get("name", self.at[1]), *path)))
            raise self._error(f"{message}, in {place}.", *path) from None
        return entry

    def render(self, text: str) -> Any:
        return self.parser.environment.engine.render_native(text, self._context)

    def render_description(self, text: str) -> tuple[str, list[str]]:
        """Return the text, and the ids of the docs blocks that went into it."""
        self._doc_blocks = []
        return self.parser.environment.engine.render(text, self._context), self._doc_blocks

    def _render_tree(self, value: Any, path: KeyPath) -> Any:
        if type(value) is list:
            return [self._render_item(item, path, index) for index, item in enumerate(value)]
        rendered, later = {}, _LATER_IN.get(str(path[0] if path[:1] == ("metrics",) else self.at[0]))
        for key, item in value.items():
            if key == "description" and type(item) is str and "meta" not in path:
                if has_jinja(item):
                    item, blocks = self._located(self.render_description, item, (*path, key))
                    if blocks and (not path or path[-2:-1] in (("columns",), ("tables",))):
                        rendered["doc_blocks"] = blocks
            elif not (key in _LATER or key == later or (key in HOOK_SPELLINGS and "config" in path)):
                item = self._render_item(item, path, key)
            # The YAML reader makes a new string for every `name` and `description`.
            rendered[sys.intern(key) if type(key) is str else key] = item
        return rendered

    def _render_item(self, item: Any, path: KeyPath, key: str | int) -> Any:
        kind = type(item)
        if kind is str:
            return self._located(self.render, item, (*path, key)) if "{" in item or "\n" in item else item
        if kind is dict or kind is list:
            return self._render_tree(item, (*path, key))
        return item.isoformat() if isinstance(item, date) else item

    def _located(self, render: Any, text: str, path: KeyPath) -> Any:
        try:
            return render(text)
        except CompilationError as error:
            raise self._error(error.message, *path) from None

    def _error(self, message: str, *below: str | int) -> CompilationError:
        return CompilationError(message, file=self.source.original_file_path, line=self.line(*below))

    def _resolve(self, name: str) -> Any:
        config = self.parser.config
        match name:
            case "var":
                return self._var
            case "env_var":
                return self._env_var
            case "doc":
                return self._doc
            case "target":
                return copied(config.target)
            case "project_name":
                return config.root.name
            case "run_started_at":
                return self.parser.invocation.started_at
            case "invocation_id":
                return self.parser.invocation.id
        return BASE_NAMES.get(name, MISSING)

    def _var(self, var_name: str, default: Any = MISSING) -> Any:
        self.parser.reads.add(var_key(var_name))
        values = self.parser.config.vars_for(self.source.package)
        if (value := values.get(var_name, default)) is MISSING:
            raise missing_var(var_name, values)
        return copied(value)

    def _env_var(self, var: str, default: Any = None) -> Any:
        self.parser.reads.add(env_key(var))
        return self.parser.config.env_var(var, default)

    def _doc(self, *args: str) -> str:
        if len(args) not in (1, 2):
            raise CompilationError("doc() takes a name, or a package and a name.")
        config = self.parser.config
        for package in args[:-1] or (config.root.name, self.source.package, *config.packages):
            if (contents := self.parser.look_up(doc_key(package, args[-1]))) is not None:
                self._doc_blocks.append(f"doc.{package}.{args[-1]}")
                return contents
        raise CompilationError(f"There is no docs block named '{'.'.join(args)}'.")
