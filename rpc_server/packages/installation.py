"""Fetches every package beside the old ones, and swaps them only when all have arrived."""

from __future__ import annotations

import logging
import os
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

from rpc_server.cancellation import Scope
from rpc_server.config import Options, credentials
from rpc_server.config.dependencies import find_package_list
from rpc_server.config.document import ConfigReader
from rpc_server.config.flags import read_flags
from rpc_server.config.loading import read_project_file
from rpc_server.config.package import ProjectYaml
from rpc_server.errors import DependencyError, Error
from rpc_server.files import write_atomic
from rpc_server.packages.hub import Hub
from rpc_server.packages.lock import HASH_KEY, LOCK_FILE, list_hash, lock_text
from rpc_server.packages.requirements import read_requirements
from rpc_server.packages.resolution import Fetched, VersionResolver
from rpc_server.redaction import Secrets

# dbt, like our loader, does not take a folder that starts with two underscores for a package.
_SCRATCH_PREFIX = "__installing_"


def install(
    options: Options,
    secrets: Secrets,
    environ: Mapping[str, str],
    scope: Scope,
    log: Callable[[int, str], object],
    *,
    upgrade: bool = False,
    lock_only: bool = False,
) -> list[str]:
    """Install the packages and return their names. It needs no profile, and only a readable dbt_project.yml.

    `upgrade` resolves the versions anew, whatever the lock file says. `lock_only` only writes that file.
    """
    project = read_project_file(options, environ)
    reader, root, environ = ConfigReader(project.root), project.root, options.environment(environ)
    credentials.register_environment(environ, secrets)
    hub = Hub(environ, scope, check_version=read_flags(project, {}, reader, environ)["version_check"])

    def report(level: int, message: str) -> None:
        log(level, secrets.mask(message))

    try:
        destination = _destination(project)
        with tempfile.TemporaryDirectory(prefix=_SCRATCH_PREFIX, dir=destination) as scratch:
            resolver = VersionResolver(project, hub, Path(scratch), secrets, environ, scope, report)
            packages, new_lock = _resolve(reader, resolver, upgrade)
            _check(packages, project, destination)
            scope.check()
            if not lock_only:
                _swap(packages, destination, Path(scratch))
        if new_lock:
            write_atomic(root / LOCK_FILE, new_lock.encode())
    except OSError as error:
        raise DependencyError(f"Could not install packages: {error}") from None
    except Error as error:
        error.message = secrets.mask(error.message)
        raise
    done, place = ("Locked", LOCK_FILE) if lock_only else ("Installed", reader.shown(destination))
    report(logging.INFO, f"{done} {len(packages)} package(s) in {place}")
    return [package.name for package in packages]


def _destination(project: ProjectYaml) -> Path:
    destination = project.packages_path().resolve()
    if project.root.resolve().is_relative_to(destination):
        message = "`packages-install-path` holds the project itself, which installing would delete."
        raise project.document.error(message, "packages-install-path")
    destination.mkdir(parents=True, exist_ok=True)
    return destination


def _resolve(reader: ConfigReader, resolver: VersionResolver, upgrade: bool) -> tuple[list[Fetched], str | None]:
    """Return the packages, and the text of a new lock file if the old one does not fit the project's list."""
    project, secrets = resolver.project, resolver.secrets
    requirements = read_requirements(find_package_list(reader, project.root), project.renderer, secrets)
    if not requirements:
        return [], None
    digest = list_hash(requirements)
    lock = reader.document(project.root / LOCK_FILE)
    if lock and not upgrade and lock.data.get(HASH_KEY) == digest:
        return [resolver.fetch([pinned]) for pinned in read_requirements(lock, project.renderer, secrets)], None
    packages = resolver.resolve(requirements)
    return packages, lock_text([package.pin for package in packages], digest)


def _check(packages: list[Fetched], project: ProjectYaml, destination: Path) -> None:
    names = {project.name()}
    for package in packages:
        if package.name in names:
            raise DependencyError(
                f"Found duplicate project '{package.name}': two packages, or a package and the project, have this name."
            )
        names.add(package.name)
        if "local" in package.pin and package.folder.is_relative_to(destination):
            raise DependencyError(f"The local package {package.pin['local']} is in the folder that installing empties.")


def _swap(packages: list[Fetched], destination: Path, scratch: Path) -> None:
    """Put the new packages in place of the old.

    Entries move, and not the folder, which may be a mounted volume. A failure moves them back.
    """
    old = [path for path in destination.iterdir() if not path.name.startswith(_SCRATCH_PREFIX)]
    moves = [(path, scratch / f"old-{path.name}") for path in old]
    for package in packages:
        source = package.folder
        if "local" in package.pin:
            source = scratch / f"link-{package.name}"
            source.symlink_to(package.folder, target_is_directory=True)
        moves.append((source, destination / package.name))
    done = []
    try:
        for source, target in moves:
            os.rename(source, target)
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            os.rename(target, source)
        raise
