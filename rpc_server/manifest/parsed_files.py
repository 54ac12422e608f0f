"""What all of a project's files gave, as one load leaves it for the next."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any

from rpc_server.context.namespace import BUILT_IN, MacroIndex
from rpc_server.errors import ProjectDiagnostic
from rpc_server.manifest.parsers.base import Parsed
from rpc_server.manifest.scan import SourceFile

NODE_KINDS = ("model", "snapshot", "analysis", "test", "seed", "function")
# The kinds of file in each stage of parsing. A stage reads only from those before it and from itself.
STAGES = {
    "macros": ("macro",),
    "definitions": ("database", "docs", "fixture"),
    "properties": ("properties",),
    "nodes": (*NODE_KINDS, "osi", "hooks"),
}


@dataclass
class ParsedFiles:
    """The result of each file, and what the files offer each other."""

    found: Mapping[str, list[SourceFile]] = field(default_factory=dict)
    # By absolute path.
    parsed: dict[str, Parsed] = field(default_factory=dict)
    macros: MacroIndex | None = None
    # What files offer each other: all of it, and by the stage of parsing that it came from.
    offers: dict[str, Any] = field(default_factory=dict)
    offers_by_stage: dict[str, dict[str, Any]] = field(default_factory=dict)
    # New whenever any file is parsed again. It is saved, so it also tells that a later process has the same results.
    parse_id: str = ""

    @cached_property
    def reads(self) -> dict[str, frozenset[str]]:
        """All that the files of each kind read."""
        return {
            kind: frozenset(chain.from_iterable(self.parsed[file.absolute].reads for file in files))
            for kind, files in self.found.items()
        }

    @cached_property
    def by_name(self) -> dict[tuple[str, str], SourceFile]:
        return {(file.package, file.original_file_path): file for files in self.found.values() for file in files}

    def members(self, stage: str) -> list[SourceFile]:
        return list(chain.from_iterable(self.found.get(kind, ()) for kind in STAGES[stage]))

    def in_order(self, *stages: str) -> list[Parsed]:
        """Return what the files of these stages, or of all, gave, in the order of a cold parse."""
        return [self.parsed[file.absolute] for stage in stages or STAGES for file in self.members(stage)]

    def publish(self, stage: str) -> set[str]:
        """Put what these files offer in place of what the stage offered before. Gives the keys that differ."""
        before, now = self.offers_by_stage.get(stage, {}), {}
        for parsed in self.in_order(stage):
            now.update(parsed.offers)
        changed = before.keys() - now.keys()
        for key in changed:
            del self.offers[key]
        for key, value in now.items():
            # By `repr`, since `==` sees no difference between 1 and true, or in the order of columns.
            if (old := before.get(key)) is not value and (old is None or repr(old) != repr(value)):
                changed.add(key)
        self.offers.update(now)
        self.offers_by_stage[stage] = now
        return changed

    def clashes(self) -> Parsed:
        """Return the problems that show only between files: a macro defined twice, or a node described twice."""
        assert self.macros is not None
        clashes = Parsed()
        for macro in (macro for file in self.found.get("macro", ()) for macro in self.parsed[file.absolute].macros):
            other = self.macros.packages[macro.package_name][macro.name]
            if macro.package_name != BUILT_IN and other != macro:
                message = f"The macro '{macro.name}' is also defined in {other.original_file_path}, line {other.line}."
                clashes.problems.append(
                    ProjectDiagnostic(message, macro.original_file_path, macro.line, macro.unique_id)
                )
        for file in self.found.get("properties", ()):
            for key, own in self.parsed[file.absolute].offers.items():
                if (used := self.offers[key]) is not own and isinstance(used, dict):
                    message = f"The {key} are also given in {used['patch_path'].partition('://')[2]}."
                    clashes.problems.append(ProjectDiagnostic(message, file.original_file_path, 1))
        return clashes
