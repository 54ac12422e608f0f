"""Parses a project's files in the order that they depend on each other, reusing all that still stands."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Iterable, Mapping
from itertools import chain

from msgspec.structs import replace

from rpc_server.adapters import Adapter
from rpc_server.cancellation import Scope
from rpc_server.config import ProjectConfig
from rpc_server.context.invocation import Invocation
from rpc_server.context.namespace import MacroIndex
from rpc_server.context.nodes import Node
from rpc_server.context.resolver import Environment
from rpc_server.errors import CompilationError, Error, LimitExceeded, ProjectDiagnostic, TimedOut
from rpc_server.files import decode
from rpc_server.manifest.checksums import checksum, seed_checksum
from rpc_server.manifest.parsed_files import NODE_KINDS, STAGES, ParsedFiles
from rpc_server.manifest.parsers.base import Parsed, Parser
from rpc_server.manifest.parsers.blocks import parse_docs, parse_fixture, parse_macros
from rpc_server.manifest.parsers.code import parse_code, parse_hooks, unreadable
from rpc_server.manifest.parsers.databases import parse_databases
from rpc_server.manifest.parsers.properties import parse_properties, unreadable_properties
from rpc_server.manifest.scan import SourceFile
from rpc_server.second_core import ahead
from rpc_server.templating import Engine

# Time for the Jinja of one file, so that an endless loop in a model costs a diagnostic and not the server.
MAX_SECONDS_A_FILE = 30
MAX_FILE_BYTES = 64 * 2**20

# Read by each file that has a problem, since the message may name a line of a macro.
_MACRO_LINES = "the lines of macros"
# What files of one stage offer each other (a source's overrides, a node's claim to properties) settles in two.
_ROUNDS = 3
# Every other kind of file has nodes with code.
_PARSERS: Mapping[str, Callable[[Parser, SourceFile, str], Parsed]] = {
    "database": parse_databases,
    "docs": parse_docs,
    "fixture": parse_fixture,
    "properties": parse_properties,
    "hooks": parse_hooks,
}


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
        """Set the walk up. `scope` is that of the request, if it is a request's vars that are parsed for."""
        self._config, self._adapter, self._engine = config, adapter, engine
        self._scope = scope or Scope()
        self._earlier = earlier
        self._changed = set(changed)
        self._invocation = Invocation(Scope(), which="compile", log=self._note)
        self._logged: dict[str, None] = {}
        # What templates printed, or logged as info: the level, the message and the event.
        self.said: list[tuple[int, str, object]] = []
        # What the files that differ gave before, and what they give now, by path.
        self.old: dict[str, Parsed] = {}
        self.new: dict[str, Parsed] = {}

    @property
    def differs(self) -> bool:
        return bool(self.old or self.new)

    def run(
        self, found: Mapping[str, list[SourceFile]], touched: Mapping[str, SourceFile | None] | None = None
    ) -> ParsedFiles:
        """Parse what has changed, and return all files.

        With `touched`, only those files can have been edited, added or (None) deleted. Without, stamps tell.
        """
        earlier = self._earlier
        files = ParsedFiles(
            found, dict(earlier.parsed), earlier.macros, dict(earlier.offers), dict(earlier.offers_by_stage)
        )
        if touched is None:
            touched = dict.fromkeys(earlier.parsed)
            for file in chain.from_iterable(found.values()):
                if (parsed := earlier.parsed.get(file.absolute)) and parsed.stamp == file.stamp != 0:
                    touched.pop(file.absolute, None)
                else:
                    touched[file.absolute] = file
        for path, file_or_none in touched.items():
            if file_or_none is None and path in files.parsed:
                self.old[path] = files.parsed.pop(path)
        for stage, kinds in STAGES.items():
            self._refresh(files, stage, [file for file in touched.values() if file and file.kind in kinds])
            if stage == "macros":
                files.macros = self._index_macros(files)
                self._start_parser(files)
            elif any(parsed.offers and parsed.stage == stage for parsed in (*self.old.values(), *self.new.values())):
                self._settle(files, stage)
        files.parse_id = os.urandom(16).hex() if self.differs else earlier.parse_id
        return files

    def run_for(self, node: Node) -> Parsed | None:
        """Parse one node's file again if the vars reach it, given that they reach no property file."""
        earlier = self._earlier
        file = earlier.by_name.get((node.package_name, node.original_file_path))
        if file is None or self._changed.isdisjoint((old := earlier.parsed[file.absolute]).reads):
            return None
        self._start_parser(earlier)
        return self._parse(file, old.stage, old, unedited=True, stands=False)

    def _start_parser(self, files: ParsedFiles) -> None:
        assert files.macros is not None
        environment = Environment(self._config, self._adapter, self._engine, files.macros)
        self._parser = Parser(environment, self._invocation, files.offers)

    def _refresh(self, files: ParsedFiles, stage: str, edited: list[SourceFile]) -> None:
        """Parse the stage's edited files, and those that read something which has changed."""
        paths = {file.absolute for file in edited}
        reached = [file for file in self._readers(files, stage, self._changed) if file.absolute not in paths]

        def parse(file: SourceFile) -> Parsed:
            old = files.parsed.get(file.absolute)
            stands = old is not None and self._changed.isdisjoint(old.reads)
            return self._parse(file, stage, old, unedited=file.absolute not in paths, stands=stands)

        def parse_elsewhere(file: SourceFile) -> Parsed | None:
            self.said = []
            old, parsed = files.parsed.get(file.absolute), parse(file)
            is_new = old is None or parsed.nodes is not old.nodes
            return parsed if is_new and parsed.portable and not parsed.problems and not self.said else None

        for file, parsed in ahead([*edited, *reached], parse_elsewhere):
            self._keep(files, file, parsed or parse(file))

    def _settle(self, files: ParsedFiles, stage: str) -> None:
        """Publish what a stage offers, and parse again those of its own files that read any of it too early."""
        for _ in range(_ROUNDS):
            changed = files.publish(stage)
            self._changed |= changed
            if not (early := self._readers(files, stage, changed)):
                return
            for file in early:
                old = files.parsed[file.absolute]
                self._keep(files, file, self._parse(file, stage, old, unedited=True, stands=False))
        self._changed |= files.publish(stage)

    def _readers(self, files: ParsedFiles, stage: str, keys: set[str]) -> list[SourceFile]:
        parsed = files.parsed.get
        members = files.members(stage) if keys else ()
        return [file for file in members if (old := parsed(file.absolute)) and not keys.isdisjoint(old.reads)]

    def _keep(self, files: ParsedFiles, file: SourceFile, parsed: Parsed) -> None:
        path = file.absolute
        before = files.parsed.get(path)
        # A result that was only given a new stamp shares its lists with the old one.
        if before is None or parsed.nodes is not before.nodes:
            self.new[path] = parsed
            if path in self._earlier.parsed:
                self.old[path] = self._earlier.parsed[path]
        files.parsed[path] = parsed

    def _parse(self, file: SourceFile, stage: str, old: Parsed | None, *, unedited: bool, stands: bool) -> Parsed:
        """Parse one file.

        `stands` says that nothing which the file read has changed, so that only its own text may have.
        """
        self._scope.check()
        self._invocation.scope = Scope(min(self._scope.remaining() or MAX_SECONDS_A_FILE, MAX_SECONDS_A_FILE))
        digest = ""
        try:
            if old and unedited and old.checksum:
                text, digest = old.text, old.checksum
            else:
                text = _read(file, self._config.flags["maximum_seed_size_mib"] * 2**20)
                digest = checksum(text)
            if old and stands and old.checksum == digest:
                return replace(old, stamp=file.stamp)
            parsed = parse_macros(file, text) if file.kind == "macro" else self._recorded(file, text)
        except Error as error:
            parsed = self._failed(file, error)
            if old and stands and old.problems == parsed.problems:
                return replace(old, stamp=file.stamp)
        parsed.stage, parsed.stamp, parsed.checksum = stage, file.stamp, digest
        return parsed

    def _recorded(self, file: SourceFile, text: str) -> Parsed:
        """Parse a file, and note what that read, even if it fails: a change to any of it may be the mend."""
        self._parser.reads, self._logged = set(), {}
        try:
            parsed = _PARSERS.get(file.kind, parse_code)(self._parser, file, text)
        except Error as error:
            parsed = self._failed(file, error)
        for message in self._logged:
            parsed.warnings.append(
                ProjectDiagnostic(message, file.original_file_path, 1, None, "warning", "JinjaLogWarning")
            )
        if parsed.problems:
            self._parser.reads.add(_MACRO_LINES)
        parsed.reads, parsed.text = tuple(self._parser.reads), text
        return parsed

    def _note(self, level: int, message: str, event: object = None) -> None:
        if level >= logging.WARNING:
            self._logged[message] = None
        elif level >= logging.INFO:
            self.said.append((level, message, event))

    def _failed(self, file: SourceFile, error: Error) -> Parsed:
        self._scope.check()
        if isinstance(error, TimedOut):
            error = LimitExceeded(f"Parsing this file took more than the limit of {MAX_SECONDS_A_FILE} seconds.")
        if file.kind in NODE_KINDS:
            return unreadable(self._parser, file, error)
        if file.kind == "properties":
            return unreadable_properties(file, _salvaged(file), error)
        return Parsed(problems=[error.at(file.original_file_path, 1).diagnostic()])

    def _index_macros(self, files: ParsedFiles) -> MacroIndex:
        before = self._earlier.macros
        if before is not None and not any(parsed.macros for parsed in (*self.old.values(), *self.new.values())):
            return before
        index = MacroIndex(
            self._config.root.name, (macro for each in files.in_order("macros") for macro in each.macros)
        )
        if before is not None:
            self._changed |= index.differences(before) | {_MACRO_LINES}
        return index


def _read(file: SourceFile, max_hashed_seed: int) -> str:
    """Return the file's text. For a seed, return its checksum or, as dbt does past a size, its path."""
    if file.kind == "hooks" or file.unsaved is not None:
        return file.unsaved or ""
    try:
        with open(file.absolute, "rb", buffering=0) as stream:
            size = os.fstat(stream.fileno()).st_size
            if file.kind == "seed":
                return file.original_file_path if 0 < max_hashed_seed < size else seed_checksum(stream.read())
            if size > MAX_FILE_BYTES:
                raise LimitExceeded(f"This file is larger than the limit of {MAX_FILE_BYTES // 2**20} MiB.")
            return decode(stream.read(), file.original_file_path, verbatim=file.kind not in ("properties", "database"))
    except OSError as error:
        raise CompilationError(f"This file cannot be read: {error.strerror}.") from None


def _salvaged(file: SourceFile) -> str | None:
    """Return what can be made out of a file that is not UTF-8, or None if it cannot be read."""
    try:
        with open(file.absolute, errors="replace") as stream:
            return None if len(text := stream.read(MAX_FILE_BYTES)) == MAX_FILE_BYTES else text.replace("\0", "")
    except OSError:
        return None
