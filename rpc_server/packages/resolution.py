"""Works out which packages a list needs, at which versions, and fetches them into a scratch folder."""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rpc_server.cancellation import Scope
from rpc_server.config.dependencies import find_package_list
from rpc_server.config.document import ConfigReader
from rpc_server.config.options import PROJECT_FILE
from rpc_server.config.package import ProjectYaml
from rpc_server.errors import DependencyError, LimitExceeded
from rpc_server.packages import git, private
from rpc_server.packages.archive import drop_outward_links, unpack
from rpc_server.packages.download import download
from rpc_server.packages.hub import Hub
from rpc_server.packages.requirements import Requirement, parse_requirement, read_requirements
from rpc_server.redaction import Secrets

MAX_PACKAGES = 500


@dataclass(frozen=True)
class Fetched:
    """A package that is ready to install, with its entry for the lock file."""

    # The name in its dbt_project.yml.
    name: str
    folder: Path
    # Its entry in the lock file.
    pin: dict[str, Any]
    requires: list[Requirement]


@dataclass
class VersionResolver:
    """Chooses and fetches a version of each package."""

    project: ProjectYaml
    hub: Hub
    scratch: Path
    secrets: Secrets
    environ: Mapping[str, str]
    scope: Scope
    log: Callable[[int, str], object]

    def __post_init__(self) -> None:
        self._fetched: dict[tuple[str, ...], Fetched] = {}

    def resolve(self, requirements: list[Requirement]) -> list[Fetched]:
        """Return every package that is needed.

        As in dbt, this goes a level at a time, and each package must suit everything that has asked for it so far.
        """
        asked: dict[tuple[str, ...], list[Requirement]] = {}
        while requirements:
            for requirement in requirements:
                asked.setdefault(requirement.key, []).append(requirement)
            level = [self.fetch(asked[key]) for key in dict.fromkeys(requirement.key for requirement in requirements)]
            required = [each for package in level for each in package.requires]
            requirements = [each for each in required if each not in asked.get(each.key, ())]
        return [self.fetch(group) for group in asked.values()]

    def fetch(self, group: list[Requirement]) -> Fetched:
        """Return the package that satisfies these requirements, which all name the same one."""
        self.scope.check()
        first = group[0]
        version = self.hub.choose(group)[0] if first.kind == "package" else _revision(group)
        if (key := (*first.key, version)) not in self._fetched:
            if len(self._fetched) >= MAX_PACKAGES:
                raise LimitExceeded(f"A project may need at most {MAX_PACKAGES} packages.")
            self.log(logging.INFO, f"Installing {first.key[1]}")
            self._fetched[key] = self._fetch(group, version, self.scratch / str(len(self._fetched)))
        return self._fetched[key]

    def _fetch(self, group: list[Requirement], version: str, folder: Path) -> Fetched:
        first = group[0]
        # The location as typed, so that a token from the environment stays out of the lock file.
        pin = {first.kind: first.unrendered[first.kind]}
        requires = None
        if first.kind == "local":
            folder = (self.project.root / Path(first.location).expanduser()).resolve()
        elif first.kind in ("git", "private"):
            folder = self._checkout(first, version, folder, pin)
        elif first.kind == "tarball":
            folder = unpack(download(first.location, self.environ, self.scope), folder, first.entry["name"], self.scope)
        else:
            pin["version"], release = self.hub.choose(group)
            folder = unpack(
                download(release.downloads.tarball, self.environ, self.scope), folder, first.location, self.scope
            )
            requires = [_from_hub(entry, first.location) for entry in release.packages]
        if first.kind != "local":
            drop_outward_links(folder)
        if not (folder / PROJECT_FILE).is_file():
            raise DependencyError(f"There is no {PROJECT_FILE} in the package {first.key[1]}.")
        reader, renderer = ConfigReader(folder), self.project.renderer
        name = ProjectYaml(reader, folder, renderer).name()
        if requires is None:
            requires = read_requirements(find_package_list(reader, folder), renderer, self.secrets)
        return Fetched(name, folder, pin | {"name": name}, requires)

    def _checkout(self, requirement: Requirement, revision: str, folder: Path, pin: dict[str, Any]) -> Path:
        if revision in ("HEAD", "main", "master") and requirement.entry.get("warn-unpinned") is not False:
            self.log(logging.WARNING, f"The git package {requirement.location} is not pinned to a tag or a commit.")
        address = requirement.location
        if requirement.kind == "private":
            address = private.git_address(
                address, provider := requirement.entry.get("provider"), self.environ, self.secrets
            )
            pin |= {"private": requirement.location} | ({"provider": provider} if provider else {})
        pin["revision"] = git.checkout(address, revision, folder, self.project.root, self.environ, self.scope)
        if not (subdirectory := requirement.entry.get("subdirectory")):
            return folder
        pin["subdirectory"] = subdirectory
        inner = (folder / subdirectory).resolve()
        if not inner.is_relative_to(folder.resolve()):
            raise DependencyError(f"The subdirectory '{subdirectory}' is outside {requirement.location}.")
        return inner


def _revision(group: list[Requirement]) -> str:
    revisions = sorted({str(item.entry["revision"]) for item in group if item.entry.get("revision") is not None})
    if len(revisions) > 1:
        raise DependencyError(f"{group[0].location} is needed at more than one revision: {', '.join(revisions)}.")
    return revisions[0] if revisions else "HEAD"


def _from_hub(entry: Any, parent: str) -> Requirement:
    try:
        return parse_requirement(entry, entry)
    except ValueError as error:
        raise DependencyError(f"The hub lists a dependency of {parent} that is not valid. {error}") from None
