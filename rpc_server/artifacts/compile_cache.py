"""What the last full compile gave, saved so that a restart on unchanged files need not do it again."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import chain

import msgspec

from rpc_server.artifacts.manifest_file import manifest_path, stamp_of
from rpc_server.compiler import Compiled
from rpc_server.errors import ProjectDiagnostic
from rpc_server.manifest import state
from rpc_server.manifest.checksums import checksum
from rpc_server.manifest.project import Project

FILE_NAME = "rpc_server_compiled.msgpack"


class _Shared(msgspec.Struct):
    # What the entries read: thousands of nodes share a few sets.
    reads: list[frozenset[str]]
    macro_problems: dict[str, ProjectDiagnostic | None]


class _Entry(msgspec.Struct, array_like=True, gc=False):
    unique_id: str
    sql: str
    ctes: list[tuple[str, str]]
    used: list[str]
    # An index into the shared `reads`.
    reads: int
    macros: tuple[str, ...]


def written_stamp(project: Project) -> tuple[int, int] | None:
    """Return a stamp that differs once another program, such as dbt, has written or cleaned the target folder."""
    return stamp_of(manifest_path(project)) if (project.config.target_path / "compiled").is_dir() else None


def save(
    project: Project, compiled: Mapping[str, Compiled], macro_problems: dict[str, ProjectDiagnostic | None]
) -> None:
    """Write a full compile's results to the cache, with hashes of all that it read."""
    reads = {each: at for at, each in enumerate({each.reads for each in compiled.values()})}

    def records() -> Iterator[msgspec.Struct]:
        yield _Shared(list(reads), macro_problems)
        for key, each in compiled.items():
            used = [node.unique_id for node in each.used]
            yield _Entry(key, each.sql, each.ctes, used, reads[each.reads], each.macros)

    all_read = set(chain(*reads, *project.files.reads.values()))
    state.write_records(project.config, FILE_NAME, _check(project), all_read, map(msgspec.msgpack.encode, records()))


def restore(project: Project) -> tuple[dict[str, Compiled], dict[str, ProjectDiagnostic | None]] | None:
    """Return the saved compile and its macros' problems, or None if anything that it read has changed."""
    records, changed = state.read_records(project.config, FILE_NAME, lambda: _check(project))
    if changed or not records:
        return None
    shared, nodes, compiled = msgspec.msgpack.decode(records[0], type=_Shared), project.manifest.resources, {}
    for each in map(msgspec.msgpack.Decoder(_Entry).decode, records[1:]):
        if (node := nodes.get(each.unique_id)) and all(key in nodes for key in each.used):
            used, reads = tuple(nodes[key] for key in each.used), shared.reads[each.reads]
            compiled[node.unique_id] = Compiled(node, each.sql, each.ctes, used=used, reads=reads, macros=each.macros)
    return compiled, shared.macro_problems


def _check(project: Project) -> str:
    files = "".join([f"{path}{parsed.checksum}" for path, parsed in sorted(project.files.parsed.items())])
    return checksum(f"{state.state_check(project.config)}{written_stamp(project)}{files}")
