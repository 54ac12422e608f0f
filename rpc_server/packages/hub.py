"""The package hub: which release of a package fits the versions asked for."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import msgspec

from rpc_server import DBT_VERSION
from rpc_server.cancellation import Scope
from rpc_server.config.versions import Version, parse_range, parse_version
from rpc_server.errors import DependencyError
from rpc_server.packages.download import download
from rpc_server.packages.requirements import Requirement

DEFAULT_HUB = "https://hub.getdbt.com/"


class _Downloads(msgspec.Struct):
    tarball: str


class Release(msgspec.Struct):
    """One version of a package on the hub."""

    downloads: _Downloads
    packages: list[Any] = []
    require_dbt_version: list[str] | str | None = None


class _HubPackage(msgspec.Struct):
    versions: dict[str, Release]


class Hub:
    """Looks packages up on the hub."""

    def __init__(self, environ: Mapping[str, str], scope: Scope, *, check_version: bool) -> None:
        self._url = (environ.get("DBT_PACKAGE_HUB_URL") or DEFAULT_HUB).rstrip("/")
        self._environ, self._scope = environ, scope
        self._check_version = check_version
        self._listings: dict[str, dict[str, Release]] = {}

    def choose(self, requirements: list[Requirement]) -> tuple[str, Release]:
        """Return the newest release that every requirement allows. A prerelease must be asked for."""
        name = requirements[0].location
        bounds = [bound for requirement in requirements for bound in parse_range(requirement.entry["version"])]
        prereleases = requirements[0].entry.get("install_prerelease") or not all(b.version.final for b in bounds)
        releases = self._releases(name)
        usable = sorted(
            (version, text)
            for text, release in releases.items()
            if (version := self._usable_version(text, release)) and (version.final or prereleases)
        )
        for version, text in reversed(usable):
            if all(bound.allows(version) for bound in bounds):
                return text, releases[text]
        asked = " and ".join(str(requirement.entry["version"]) for requirement in requirements)
        known = ", ".join(text for _, text in usable[-20:]) or "none"
        raise DependencyError(
            f"Could not find a matching compatible version for package {name}. Asked for: {asked}. "
            f"Versions that suit dbt {DBT_VERSION}: {known}."
        )

    def _usable_version(self, text: str, release: Release) -> Version | None:
        """Return a release's version, or None if it needs another dbt or its versions cannot be read."""
        try:
            required = parse_range(release.require_dbt_version or []) if self._check_version else []
            ours = parse_version(DBT_VERSION)
            return parse_version(text) if all(bound.allows(ours) for bound in required) else None
        except ValueError:
            return None

    def _releases(self, name: str) -> dict[str, Release]:
        if name not in self._listings:
            try:
                data = download(f"{self._url}/api/v1/{name}.json", self._environ, self._scope)
                self._listings[name] = msgspec.json.decode(data, type=_HubPackage).versions
            except (DependencyError, msgspec.DecodeError) as error:
                raise DependencyError(f"Package {name} was not found in the package index. {error}") from None
        return self._listings[name]
