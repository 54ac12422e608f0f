"""Unpacks a package's tarball so that nothing lands, or points, outside its folder."""

from __future__ import annotations

import io
import os
import shutil
import tarfile
import zlib
from pathlib import Path, PurePosixPath

from rpc_server.cancellation import Scope
from rpc_server.config.options import PROJECT_FILE
from rpc_server.errors import DependencyError, LimitExceeded

MAX_UNPACKED_BYTES = 2**30
MAX_MEMBERS = 100_000


def unpack(data: bytes, folder: Path, name: str, scope: Scope) -> Path:
    """Unpack a tarball, and return the folder with the dbt_project.yml: its top, or the one folder there."""
    folder.mkdir()
    try:
        with tarfile.open(fileobj=io.BytesIO(data)) as archive:
            links = _write_files(archive, folder, name, scope)
        # Links come last, so that nothing is written through one.
        for path, target in links:
            path.symlink_to(target)
    except (tarfile.TarError, zlib.error, EOFError, OSError, KeyError) as error:
        reason = "it is not a tar archive, or is cut short" if isinstance(error, tarfile.ReadError) else error
        raise DependencyError(f"Could not unpack {name}: {reason}.") from None
    tops = [folder] if (folder / PROJECT_FILE).exists() else [path.parent for path in folder.glob(f"*/{PROJECT_FILE}")]
    if len(tops) != 1 or tops[0].is_symlink():
        raise DependencyError(f"The archive of {name} must hold one folder with a {PROJECT_FILE} in it.")
    return tops[0]


def drop_outward_links(folder: Path) -> None:
    """Delete the links that lead out of a package, by which it could read any file of the server's as a model."""
    root = folder.resolve()
    for parent, folders, files in os.walk(root):
        for path in (Path(parent, name) for name in folders + files):
            if path.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(root):
                path.unlink()


def _write_files(archive: tarfile.TarFile, folder: Path, name: str, scope: Scope) -> list[tuple[Path, str]]:
    links, size = [], 0
    for count, member in enumerate(archive, 1):
        scope.check()
        size += archive.getmember(member.linkname).size if member.islnk() else member.size
        if count > MAX_MEMBERS or size > MAX_UNPACKED_BYTES:
            raise LimitExceeded(f"{name} unpacks to more than {MAX_MEMBERS:,} files or {MAX_UNPACKED_BYTES >> 20} MiB.")
        inside = PurePosixPath(member.name)
        if inside.is_absolute() or ".." in inside.parts:
            raise DependencyError(f"The archive of {name} has a path that leaves its folder: {member.name}")
        path = folder / inside
        (path if member.isdir() else path.parent).mkdir(parents=True, exist_ok=True)
        if member.issym():
            links.append((path, member.linkname))
        elif source := archive.extractfile(member):
            with source, path.open("wb") as file:
                shutil.copyfileobj(source, file)
    return links
