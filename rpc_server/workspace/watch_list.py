"""Which files and folders can change what a project's load gives."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rpc_server.config import ProjectConfig

_SUFFIXES = (".sql", ".yml", ".yaml", ".csv", ".md", ".py", ".js", ".jinja", ".jinja2", ".j2", ".dbtignore", ".env")
_NEVER = frozenset({".git", "__pycache__"})
_FOLDER_KINDS = ("model", "seed", "snapshot", "analysis", "macro", "test", "docs", "function")
# As many as Linux follows in one path.
_MAX_LINKS = 40


class WatchList:
    """Holds the project's folder, the source folders of the project and its packages, and single config files."""

    def __init__(self, root: Path, files: Iterable[Path]) -> None:
        self.root = str(root)
        self.files = self._first_files = frozenset(map(str, files))
        self._packages: frozenset[str] = frozenset()
        self._sources: frozenset[str] = frozenset()
        self._output = self._usual_output = frozenset({str(root / "target"), str(root / "logs")})

    def update(self, config: ProjectConfig) -> bool:
        """Take the folders and files that this config reads, and return whether they are others than before."""
        before = self.files, self._packages, self._sources, self._output
        packages = config.packages.values()
        self.files = self._first_files | set(map(str, config.files))
        self._packages = frozenset(map(os.path.normpath, (config.packages_path, *(each.root for each in packages))))
        self._sources = frozenset(
            os.path.normpath(package.root / path)
            for package in packages
            for kind in _FOLDER_KINDS
            for path in getattr(package, f"{kind}_paths")
        )
        self._output = self._usual_output | {str(config.target_path)}
        return before != (self.files, self._packages, self._sources, self._output)

    def paths(self) -> set[str]:
        """Return every path that is named outright, whether or not it exists."""
        return {self.root, *self.files, *self._packages, *self._sources}

    def walk(self) -> Iterator[str | os.DirEntry[str]]:
        """Yield each folder's path and then its entries.

        The path comes before the folder is listed, so a watch that is set on it misses no new file.
        """
        seen = set()
        # Source folders are taken first, so that one with two paths is judged by the path that the project reads.
        folders = [self.root, *self._packages, *self._sources]
        while folders:
            folder = folders.pop()
            try:
                stat = os.stat(folder)
                if (identity := (stat.st_dev, stat.st_ino)) in seen:
                    continue
                seen.add(identity)
                yield folder
                entries = list(os.scandir(folder))
            except OSError:
                continue
            is_environment = any(entry.name == "pyvenv.cfg" for entry in entries)
            for entry in entries:
                yield entry
                if not is_environment and _is_folder(entry) and not self.skips(entry.path):
                    folders.append(entry.path)

    def skips(self, folder: str) -> bool:
        """Return whether no load reads this folder. A hidden one is read only inside a source folder."""
        name = os.path.basename(folder)
        if name in _NEVER or folder in self._output:
            return True
        return (name.startswith(".") or name == "node_modules") and not self._in_sources(folder)

    def counts(self, file: str) -> bool:
        """Return whether a load may read this file. A CSV file outside the source folders is a query's."""
        name = file.lower()
        return name.endswith(_SUFFIXES) and (not name.endswith(".csv") or not self._sources or self._in_sources(file))

    def _in_sources(self, path: str) -> bool:
        return not self._sources.isdisjoint(map(str, Path(path).parents))


def steps_to(path: str) -> Iterator[str]:
    """Yield the real path of each name that opening `path` goes through, those in its symbolic links included."""
    here, names, links = "", list(reversed(Path(path).parts)), 0
    while names and links <= _MAX_LINKS:
        step = os.path.normpath(os.path.join(here, names.pop()))
        yield step
        try:
            names += reversed(Path(os.readlink(step)).parts)
            links += 1
        except OSError:
            here = step


def _is_folder(entry: os.DirEntry[str]) -> bool:
    """Return whether an entry is a folder. `is_dir` alone would raise for a link that leads to itself."""
    return os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()
