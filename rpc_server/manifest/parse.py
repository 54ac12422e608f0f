"""Parses a project's files in the order that they depend on each other, reusing all that still stands."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

from msgspec.structs import replace

from rpc_server.adapters import Adapter
from rpc_server.cancellation import Scope
from rpc_server.config import ProjectConfig
from rpc_server.context.invocation import Invocation
from rpc_server.context.namespace import BUILT_IN, MacroIndex
from rpc_server.context.resolver import Environment
from rpc_server.errors import CompilationError, Diagnostic, Error, LimitExceeded, TimedOut
from rpc_server.files import decode
from rpc_server.manifest.nodes import Node
from rpc_server.manifest.parsers.base import Parsed, Parser, checksum
from rpc_server.manifest.parsers.blocks import parse_docs, parse_fixture, parse_macros
from rpc_server.manifest.parsers.code import parse_code, parse_hooks, unreadable
from rpc_server.manifest.parsers.databases import parse_databases
from rpc_server.manifest.parsers.patches import CLAIM
from rpc_server.manifest.parsers.properties import parse_properties
from rpc_server.manifest.scan import SourceFile
from rpc_server.templating import Engine

# Time for the Jinja of one file, so that an endless loop in a model costs a diagnostic and not the server.
MAX_SECONDS_A_FILE = 30
MAX_FILE_BYTES = 64 * 2**20

# dbt hashes no seed above this size, and nothing that is parsed depends on a seed's rows.
_MAX_HASHED_SEED = 2**20
_NODE_KINDS = ("model", "snapshot", "analysis", "test", "seed")


@dataclass
class ParsedFiles:
    found: Mapping[str, list[SourceFile]] = field(default_factory=dict)
    # By absolute path.
    parsed: dict[str, Parsed] = field(default_factory=dict)
    offers: dict[str, Any] = field(default_factory=dict)
    macros: MacroIndex | None = None
    # What only shows between files, such as a macro that is defined twice.
    clashes: Parsed = field(default_factory=Parsed)

    @cached_property
    def reads(self) -> dict[str, frozenset[str]]:
        """All that the files of each kind read."""
        return {
            kind: frozenset().union(*{self.parsed[file.absolute].reads for file in files})
            for kind, files in self.found.items()
        }

    @cached_property
    def by_name(self) -> dict[tuple[str, str], SourceFile]:
        return {(file.package, file.original_file_path): file for files in self.found.values() for file in files}


class Pass:
    """One walk over the files. `changed` starts as the vars and variables that differ, and grows as files are read."""

    def __init__(
        self,
        config: ProjectConfig,
        adapter: Adapter,
        engine: Engine,
        earlier: ParsedFiles,
        changed: Iterable[str] = (),
        scope: Scope | None = None,
    ) -> None:
        """`scope` is that of the request, if it is a request's vars that are parsed for."""
        self._config, self._adapter, self._engine = config, adapter, engine
        self._scope = scope or Scope()
        self._earlier = earlier
        self._changed = set(changed)
        self._invocation = Invocation(Scope(), which="compile")
        self._shared_reads: dict[frozenset[str], frozenset[str]] = {}
        self._from_disk = True
        self.differs = False

    def run(self, found: Mapping[str, list[SourceFile]], *, from_disk: bool = True) -> ParsedFiles:
        """Without `from_disk`, every file is taken to be as it was."""
        self._from_disk = from_disk
        files = self._read_definitions(found)
        for kind in (*_NODE_KINDS, "function"):
            self._stage(files, kind, self._parse_code)
        self._settle_claims(files)
        self._stage(files, "hooks", self._parse_hooks)
        self.differs |= files.parsed.keys() != self._earlier.parsed.keys()
        return files

    def run_for(self, node: Node) -> Parsed | None:
        """Parse one node's file again if the vars reach it, given that they reach no property file."""
        earlier = self._earlier
        file = earlier.by_name.get((node.package_name, node.original_file_path))
        if file is None or self._changed.isdisjoint((old := earlier.parsed[file.absolute]).reads):
            return None
        self._start_parser(earlier)
        parse = self._parse_hooks if file.kind == "hooks" else self._parse_code
        return self._parse(file, parse, old, known=True, stands=False)

    def _settle_claims(self, files: ParsedFiles) -> None:
        """Which of two namesakes a package's properties are for shows only once both have been parsed."""
        others = {key: value for key, value in files.offers.items() if not key.startswith(CLAIM)}
        if pending := self._note_offers(files, dict(files.offers), others | self._offers(files, _NODE_KINDS)):
            for file in (file for kind in _NODE_KINDS for file in files.found.get(kind, ())):
                if not pending.isdisjoint((old := files.parsed[file.absolute]).reads):
                    files.parsed[file.absolute] = self._parse(file, self._parse_code, old, known=True, stands=False)

    def _start_parser(self, files: ParsedFiles) -> None:
        assert files.macros is not None
        environment = Environment(self._config, self._adapter, self._engine, files.macros)
        self._parser = Parser(environment, self._invocation, files.offers)

    def _read_definitions(self, found: Mapping[str, list[SourceFile]]) -> ParsedFiles:
        """All that nodes with code may depend on: macros first, then docs blocks, fixtures and properties."""
        files = ParsedFiles(found)
        self._stage(files, "macro", parse_macros)
        files.macros = self._index_macros(files)
        self._start_parser(files)
        self._stage(files, "database", partial(self._recorded, parse_databases))
        self._stage(files, "docs", lambda file, text: parse_docs(self._engine, self._invocation.scope, file, text))
        self._stage(files, "fixture", parse_fixture)

        # A property file may read what another offers (a source's overrides), so go on until nothing more changes.
        offers, clashes = self._earlier.offers, list(files.clashes.problems)
        later = {key: value for key, value in offers.items() if not key.startswith(("docs block ", "fixture "))}
        self._note_offers(files, offers, {**later, **self._offers(files, ("docs", "fixture"))})
        pending, earlier = set(self._changed), self._earlier.parsed
        claims = {key: value for key, value in later.items() if key.startswith(CLAIM)}
        while True:
            self._stage(files, "properties", self._parse_properties, earlier, pending)
            files.clashes.problems = list(clashes)
            pending = self._note_offers(
                files, dict(files.offers), claims | self._offers(files, ("docs", "fixture", "properties"))
            )
            earlier = files.parsed
            if all(pending.isdisjoint(files.parsed[file.absolute].reads) for file in found.get("properties", ())):
                return files

    def _parse_properties(self, file: SourceFile, text: str) -> Parsed:
        return self._recorded(parse_properties, file, text)

    def _parse_code(self, file: SourceFile, text: str) -> Parsed:
        return self._recorded(parse_code, file, text)

    def _parse_hooks(self, file: SourceFile, text: str) -> Parsed:
        return self._recorded(
            lambda parser, *_: parse_hooks(parser, file, self._config.packages[file.package]), file, ""
        )

    def _recorded(self, parse: Callable[[Parser, SourceFile, str], Parsed], file: SourceFile, text: str) -> Parsed:
        self._parser.reads = set()
        try:
            parsed = parse(self._parser, file, text)
        except Error as error:
            parsed = self._failed(file, error)
        reads = frozenset(self._parser.reads)
        parsed.reads, parsed.text = self._shared_reads.setdefault(reads, reads), text
        return parsed

    def _stage(
        self,
        files: ParsedFiles,
        kind: str,
        parse: Callable[[SourceFile, str], Parsed],
        earlier: Mapping[str, Parsed] | None = None,
        changed: set[str] | None = None,
    ) -> None:
        earlier = self._earlier.parsed if earlier is None else earlier
        changed = self._changed if changed is None else changed
        for file in files.found.get(kind, ()):
            old = earlier.get(file.absolute)
            unedited = old is not None and (not self._from_disk or (file.stamp and old.stamp == file.stamp))
            stands = old is not None and changed.isdisjoint(old.reads)
            if old is None or not (unedited and stands):
                old = self._parse(file, parse, old, known=bool(unedited), stands=stands)
            files.parsed[file.absolute] = old

    def _parse(
        self,
        file: SourceFile,
        parse: Callable[[SourceFile, str], Parsed],
        old: Parsed | None,
        known: bool,
        stands: bool,
    ) -> Parsed:
        self._scope.check()
        self._invocation.scope = Scope(min(self._scope.remaining() or MAX_SECONDS_A_FILE, MAX_SECONDS_A_FILE))
        stamp, digest = file.stamp, ""
        try:
            if old and known and old.checksum:
                text, digest = old.text, old.checksum
            else:
                text = _read(file)
                digest = checksum(text)
            if old and stands and old.checksum == digest:
                return replace(old, stamp=stamp)
            parsed = parse(file, text)
        except Error as error:
            parsed = self._failed(file, error)
            if old and stands and old.problems == parsed.problems:
                return replace(old, stamp=stamp)
        self.differs = True
        parsed.stamp, parsed.checksum = stamp, digest
        return parsed

    def _failed(self, file: SourceFile, error: Error) -> Parsed:
        self._scope.check()
        if isinstance(error, TimedOut):
            error = LimitExceeded(f"Parsing this file took more than the limit of {MAX_SECONDS_A_FILE} seconds.")
        if file.kind in _NODE_KINDS:
            return unreadable(self._parser, file, error)
        return Parsed(problems=[error.at(file.original_file_path, 1).diagnostic()])

    def _index_macros(self, files: ParsedFiles) -> MacroIndex:
        macros = [macro for parsed in files.parsed.values() for macro in parsed.macros]
        index = MacroIndex(self._config.root.name, macros)
        for macro in macros:
            other = index.packages[macro.package_name][macro.name]
            if other is not macro and macro.package_name != BUILT_IN:
                message = f"The macro '{macro.name}' is also defined in {other.original_file_path}, line {other.line}."
                files.clashes.problems.append(
                    Diagnostic(message, macro.original_file_path, macro.line, macro.unique_id)
                )
        before = self._earlier.macros
        if before is not None and not (differences := index.differences(before)):
            return before
        self._changed |= differences if before is not None else set()
        return index

    def _offers(self, files: ParsedFiles, kinds: Iterable[str]) -> dict[str, Any]:
        offers: dict[str, Any] = {}
        for file in (file for kind in kinds for file in files.found.get(kind, ())):
            own = files.parsed[file.absolute].offers
            if file.kind == "properties" and not offers.keys().isdisjoint(own):
                for key in sorted(offers.keys() & own.keys()):
                    if isinstance(first := offers[key], dict):
                        message = f"The {key} are also given in {first['patch_path'].partition('://')[2]}."
                        files.clashes.problems.append(Diagnostic(message, file.original_file_path, 1))
            offers.update(own)
        return offers

    def _note_offers(self, files: ParsedFiles, before: Mapping[str, Any], now: dict[str, Any]) -> set[str]:
        changed = before.keys() - now.keys()
        for key, value in now.items():
            # By `repr`, since `==` sees no difference between 1 and true, or in the order of columns.
            if (old := before.get(key)) is not value and (old is None or repr(old) != repr(value)):
                changed.add(key)
        files.offers.clear()
        files.offers.update(now)
        self._changed |= changed
        return changed


def _read(file: SourceFile) -> str:
    """The file's text; for a seed, its checksum."""
    if file.kind == "hooks":
        return ""
    try:
        with open(file.absolute, "rb", buffering=0) as stream:
            size = os.fstat(stream.fileno()).st_size
            if file.kind == "seed":
                content = file.original_file_path.encode() if size > _MAX_HASHED_SEED else stream.read().strip()
                return hashlib.sha256(content).hexdigest()
            if size > MAX_FILE_BYTES:
                raise LimitExceeded(f"This file is larger than the limit of {MAX_FILE_BYTES // 2**20} MiB.")
            return decode(stream.read(), file.original_file_path)
    except OSError as error:
        raise CompilationError(f"This file cannot be read: {error.strerror}.") from None
