"""What the last full compile gave, saved so that a restart on unchanged files need not do it again."""

from __future__ import annotations

from collections.abc import Mapping

import msgspec

from rpc_server.artifacts.manifest_file import manifest_path, stamp_of
from rpc_server.compiler import Compiled
from rpc_server.errors import ProjectDiagnostic
from rpc_server.manifest import state
from rpc_server.manifest.checksums import checksum
from rpc_server.manifest.project import Project

FILE_NAME = "rpc_server_compiled.msgpack"


class _Entry(msgspec.Struct, array_like=True, gc=False):
    sql: str
    ctes: list[tuple[str, str]]
    used: list[str]
    # An index into the cache's `reads`: thousands of nodes share a few.
    reads: int
    macros: tuple[str, ...]


class _Cache(msgspec.Struct):
    check: str
    inputs: dict[str, str]
    reads: list[frozenset[str]]
    entries: dict[str, _Entry]
    macro_problems: dict[str, ProjectDiagnostic | None]


def written_stamp(project: Project) -> tuple[int, int] | None:
    """Return a stamp that differs once anything else, such as dbt, has compiled into the target folder or cleaned
    it.
    """
    return stamp_of(manifest_path(project)) if (project.config.target_path / "compiled").is_dir() else None


def save(
    project: Project, compiled: Mapping[str, Compiled], macro_problems: dict[str, ProjectDiagnostic | None]
) -> None:
    """Write a full compile's results to the cache, with hashes of all that it read."""
    reads: dict[frozenset[str], int] = {}
    entries = {
        key: _Entry(
            each.sql,
            each.ctes,
            [node.unique_id for node in each.used],
            reads.setdefault(each.reads, len(reads)),
            each.macros,
        )
        for key, each in compiled.items()
    }
    inputs = state.input_hashes(project.config, frozenset().union(*reads, *project.files.reads.values()))
    state.write_checked(
        project.config, FILE_NAME, _Cache(_check(project), inputs, list(reads), entries, macro_problems)
    )


def restore(project: Project) -> tuple[dict[str, Compiled], dict[str, ProjectDiagnostic | None]] | None:
    """Return the saved compile and its macros' problems, or None if anything that it read has changed."""
    cache, nodes = state.read_checked(project.config, FILE_NAME, _Cache), project.manifest.resources
    if (
        cache is None
        or cache.check != _check(project)
        or cache.inputs != state.input_hashes(project.config, cache.inputs)
    ):
        return None
    compiled = {
        key: Compiled(
            nodes[key],
            each.sql,
            each.ctes,
            "",
            tuple(nodes[used] for used in each.used),
            cache.reads[each.reads],
            macros=each.macros,
        )
        for key, each in cache.entries.items()
        if key in nodes and all(used in nodes for used in each.used)
    }
    return compiled, cache.macro_problems


def _check(project: Project) -> str:
    files = "".join([f"{path}{parsed.checksum}" for path, parsed in sorted(project.files.parsed.items())])
    return checksum(f"{state.state_check(project.config)}{written_stamp(project)}{files}")
