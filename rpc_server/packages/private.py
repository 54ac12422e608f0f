"""Finds the git address of a `private` package, as dbt 1.12 does."""

from __future__ import annotations

import re
from collections.abc import Mapping
from urllib.parse import urlsplit

import msgspec

from rpc_server.errors import DependencyError
from rpc_server.redaction import PROVIDERS_VARIABLE, Secrets

_AZURE = "git@ssh.dev.azure.com:v3/{}"
#: Each provider's address over ssh, which is used unless the environment lists repositories.
PROVIDERS = {
    "github": "git@github.com:{}.git",
    "gitlab": "git@gitlab.com:{}.git",
    **dict.fromkeys(("ado", "azure_devops", "azure_active_directory"), _AZURE),
}


class _Repositories(msgspec.Struct):
    """One entry of the variable. Its `url` may hold {token}, {group} or {project}, and {repo}."""

    org: str
    url: str
    token: str
    provider: str


def git_address(name: str, provider: str | None, environ: Mapping[str, str], secrets: Secrets) -> str:
    """Return the address of the repository `org/repo` or `org/group/repo`. It may hold a token."""
    try:
        listed = msgspec.json.decode(environ.get(PROVIDERS_VARIABLE) or "[]", type=list[_Repositories])
    except msgspec.DecodeError as error:
        raise DependencyError(f"{PROVIDERS_VARIABLE} is not a list of git providers: {error}.") from None
    for entry in listed:
        secrets.add(entry.token)
    if not listed:
        if PROVIDERS[provider or "github"] == _AZURE and name.count("/") < 2:
            raise DependencyError(f"On Azure DevOps a private package is named org/project/repo, and not '{name}'.")
        return PROVIDERS[provider or "github"].format(name)
    for entry in listed:
        same_provider = provider is None or PROVIDERS[provider] == PROVIDERS.get(entry.provider)
        if same_provider and (address := _filled(entry, name)):
            return address
    raise DependencyError(f"No repository in {PROVIDERS_VARIABLE} matches the private package '{name}'.")


def _filled(entry: _Repositories, name: str) -> str | None:
    """Return the entry's address with the package's name in it, or None if it is another repository's."""
    org, *groups, repo = name.split("/")
    values = {"token": entry.token, "repo": repo, "group": "/".join(groups), "project": "/".join(groups)}
    address = re.sub(r"\{(\w+)\}", lambda match: values.get(match[1], match[0]), entry.url)
    path = urlsplit(address).path.removesuffix(".git").replace("/_git/", "/").removeprefix("/").split("/")
    # Under Azure's older provider names, a package's name may leave the project out.
    if entry.provider.startswith("azure") and not groups:
        del path[1:-1]
    return address if entry.org == org and "/".join(path) == name else None
