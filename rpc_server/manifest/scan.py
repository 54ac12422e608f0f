"""Finds the files of a project and its packages, and what kind each is."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Iterator
from operator import attrgetter
from pathlib import Path

import msgspec

from rpc_server.config import Package, ProjectConfig
from rpc_server.context.namespace import BUILT_IN

# A file changed this recently could change again within one tick of the file system's clock, and keep its stamp.
_SETTLE_NS = 2_000_000_000

_JINJA_ENDINGS = tuple(f".{kind}.{ending}" for kind in ("sql", "md") for ending in ("j2", "jinja", "jinja2"))
_SHARED_MACROS = Path(__file__).parent.parent / "context" / "macros"


class SourceFile(msgspec.Struct, frozen=True, gc=False):
    kind: str
    package: str
    # From the package's folder, and from the configured folder (such as `models`) that holds the file.
    original_file_path: str
    path: str
    absolute: str
    # Differs once the file has changed. Zero if the file must be read to tell.
    stamp: int
    # An editor's text, which is read in place of the file's.
    unsaved: str | None = None


def scan(config: ProjectConfig, adapter_macros: Iterable[Path]) -> dict[str, list[SourceFile]]:
    """The files of each kind, in a fixed order."""
    found: dict[str, list[SourceFile]] = {}
    settled = time.time_ns() - _SETTLE_NS
    for folder in (_SHARED_MACROS, *adapter_macros):
        label = f"{folder.parent.name}/{folder.name}/"
        for path, entry in _walk(str(folder)):
            if path.endswith(".sql") and (stamp := _stamp(entry, settled)) is not None:
                found.setdefault("macro", []).append(
                    SourceFile("macro", BUILT_IN, label + path, path, entry.path, stamp)
                )
    jinja_endings = bool(config.flags.get("allow_jinja_file_extensions"))
    for package in config.packages.values():
        # Hooks change only with the project's config, and then everything is parsed again.
        hooks = SourceFile("hooks", package.name, "./dbt_project.yml", "", f"{package.root}/dbt_project.yml", 1)
        found.setdefault("hooks", []).append(hooks)
        for folder_name, kinds in _folders(package, package is config.root).items():
            prefix = "" if folder_name == "." else f"{folder_name}/"
            for path, entry in _walk(os.path.join(package.root, folder_name)):
                kind = kinds.get(_ending(path, jinja_endings))
                if kind in ("test", "test data"):
                    kind = _kind_under_tests(kind, path)
                if kind and not package.ignores(prefix + path) and (stamp := _stamp(entry, settled)) is not None:
                    file = SourceFile(kind, package.name, prefix + path, path, entry.path, stamp)
                    found.setdefault(kind, []).append(file)
    return found


def without_jinja_ending(path: str) -> str:
    """Return `orders.sql` for `orders.sql.j2`, and any other path as it is."""
    return path.rpartition(".")[0] if path.lower().endswith(_JINJA_ENDINGS) else path


def _ending(path: str, jinja_endings: bool) -> str:
    name = without_jinja_ending(path) if jinja_endings else path
    return name[name.rfind(".") :].lower()


def _folders(package: Package, is_root: bool) -> dict[str, dict[str, str]]:
    """For each folder of the package, the kind of file that each ending means there."""
    properties = {".yml": "properties", ".yaml": "properties"}
    folders: dict[str, dict[str, str]] = {}
    for paths, kinds in (
        (package.docs_paths, {".md": "docs"}),
        (package.macro_paths, {".sql": "macro", **properties}),
        (package.analysis_paths, {".sql": "analysis", **properties}),
        (package.test_paths, {".sql": "test", ".csv": "test data", **properties}),
        (package.snapshot_paths, {".sql": "snapshot", **properties}),
        (package.seed_paths, {".csv": "seed", **properties}),
        (package.model_paths, {".sql": "model", ".py": "model", **properties}),
        (package.function_paths, {".sql": "function", ".py": "function", ".js": "function", **properties}),
        (package.osi_paths if is_root else (), {".json": "osi"}),
    ):
        for path in paths:
            folders.setdefault(os.path.normpath(path).replace(os.sep, "/"), {}).update(kinds)
    # A project may have a use of its own for a folder of this name.
    folders.setdefault("databases", {".yml": "database", ".yaml": "database"})
    return folders


def _kind_under_tests(kind: str, path: str) -> str | None:
    if path.startswith("fixtures/"):
        return "fixture"
    if kind == "test data":
        return None
    return "macro" if path.startswith("generic/") else kind


def _walk(folder: str, prefix: str = "") -> Iterator[tuple[str, os.DirEntry[str]]]:
    try:
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=attrgetter("name"))
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        # dbt, too, passes over a folder that it may not list.
        return
    for entry in entries:
        if entry.is_dir(follow_symlinks=False):
            yield from _walk(entry.path, f"{prefix}{entry.name}/")
        # Editors keep their swap and lock files under such names.
        elif entry.name[0] not in ".#~":
            yield prefix + entry.name, entry


def stamps_of(paths: Iterable[Path]) -> list[int | None]:
    settled = time.time_ns() - _SETTLE_NS
    return [_stamp(path, settled) for path in paths]


def _stamp(entry: os.DirEntry[str] | Path, settled: int) -> int | None:
    try:
        stat = entry.stat()
    except OSError:
        return None
    if stat.st_ctime_ns > settled or stat.st_mtime_ns > settled:
        return 0
    return hash((stat.st_mtime_ns, stat.st_ctime_ns, stat.st_size, stat.st_ino))
