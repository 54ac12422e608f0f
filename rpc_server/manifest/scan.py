"""Finds the files of a project and its packages, and what kind each is."""

from __future__ import annotations

import os
import time
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

import msgspec

from rpc_server.config import Package, ProjectConfig
from rpc_server.context.namespace import BUILT_IN

# A file changed this recently could change again within one tick of the file system's clock, and keep its stamp.
_SETTLE_NS = 2_000_000_000

_JINJA_ENDINGS = tuple(f".{kind}.{ending}" for kind in ("sql", "md") for ending in ("j2", "jinja", "jinja2"))
_SHARED_MACROS = Path(__file__).parent.parent / "context" / "macros"


class SourceFile(msgspec.Struct, frozen=True, gc=False):
    """One file of a package, with its kind and its stamp."""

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


class Listing(dict[str, list[SourceFile]]):
    """The files of each kind, in a fixed order."""

    # Whether any is a symbolic link, whose target can change under another path.
    has_links = False


def scan(config: ProjectConfig, adapter_macros: Iterable[Path]) -> Listing:
    """Return the files of the built-in macros and of every package."""
    found = Listing()
    settled = time.time_ns() - _SETTLE_NS
    for built_in in (_SHARED_MACROS, *adapter_macros):
        label = f"{built_in.parent.name}/{built_in.name}/"
        for path, entry in _walk(str(built_in)):
            if path.endswith(".sql") and (stamp := _stamp(entry, settled)) is not None:
                found.setdefault("macro", []).append(
                    SourceFile("macro", BUILT_IN, label + path, path, entry.path, stamp)
                )
    for package in config.packages.values():
        # Hooks change only with the project's config, and then everything is parsed again.
        hooks = SourceFile("hooks", package.name, "./dbt_project.yml", "", f"{package.root}/dbt_project.yml", 1)
        found.setdefault("hooks", []).append(hooks)
    for folder in _source_folders(config):
        for path, entry in _walk(folder.absolute):
            if kind := folder.kind_of(path):
                found.has_links |= entry.is_symlink()
                if (stamp := _stamp(entry, settled)) is not None:
                    found.setdefault(kind, []).append(folder.file(kind, path, stamp))
    return found


def rescan(
    config: ProjectConfig, before: Listing, paths: Iterable[str]
) -> tuple[Listing, dict[str, SourceFile | None]] | None:
    """Return what `scan` would give if no file but these has changed, and each such file, or None for one that is gone.

    Return None if that takes a whole scan.
    """
    found, touched = Listing(before), dict[str, SourceFile | None]()
    folders, settled = list(_source_folders(config)), time.time_ns() - _SETTLE_NS
    real_folders = [os.path.join(os.path.realpath(folder.absolute), "") for folder in folders]
    ranks = {(folder.package.name, folder.prefix): rank for rank, folder in enumerate(folders)}

    def order(file: SourceFile) -> tuple[int, list[str]]:
        return ranks.get((file.package, file.original_file_path.removesuffix(file.path)), -1), file.path.split("/")

    for edited in paths:
        if before.has_links or os.path.isdir(edited) or os.path.islink(edited):
            return None
        real, stamp = os.path.realpath(edited), _stamp(Path(edited), settled)
        for folder, start in zip(folders, real_folders, strict=True):
            path = real.removeprefix(start).replace(os.sep, "/")
            if real.startswith(start) and (kind := folder.kind_of(path)):
                file, files = folder.file(kind, path, stamp or 0), list(found.get(kind, ()))
                at = bisect_left(files, order(file), key=order)
                listed = at < len(files) and files[at].absolute == file.absolute
                files[at : at + listed] = [] if stamp is None else [file]
                found[kind], touched[file.absolute] = files, None if stamp is None else file
    return found, touched


class _Folder(NamedTuple):
    """One of a package's configured folders, such as `models`."""

    package: Package
    absolute: str
    prefix: str
    # By the ending of a file's name.
    kinds: dict[str, str]
    allows_jinja_endings: bool

    def kind_of(self, path: str) -> str | None:
        """Return the kind of the file at this path in the folder, or None if it is not read."""
        name = without_jinja_ending(path) if self.allows_jinja_endings else path
        kind = self.kinds.get(name[name.rfind(".") :].lower())
        if kind in ("test", "test data"):
            kind = _kind_under_tests(kind, path)
        # Editors keep their swap and lock files under such names.
        hidden = path[path.rfind("/") + 1] in ".#~"
        return None if not kind or hidden or self.package.ignores(self.prefix + path) else kind

    def file(self, kind: str, path: str, stamp: int) -> SourceFile:
        return SourceFile(kind, self.package.name, self.prefix + path, path, f"{self.absolute}/{path}", stamp)


def _source_folders(config: ProjectConfig) -> Iterator[_Folder]:
    jinja_endings = bool(config.flags.get("allow_jinja_file_extensions"))
    for package in config.packages.values():
        for name, kinds in _folders(package, package is config.root).items():
            yield _Folder(
                package, os.path.join(package.root, name), "" if name == "." else f"{name}/", kinds, jinja_endings
            )


def without_jinja_ending(path: str) -> str:
    """Return `orders.sql` for `orders.sql.j2`, and any other path as it is."""
    return path.rpartition(".")[0] if path.lower().endswith(_JINJA_ENDINGS) else path


def _folders(package: Package, is_root: bool) -> dict[str, dict[str, str]]:
    """Return for each folder of the package, the kind of file that each ending means there."""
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
        else:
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
