"""dbt-databricks' profile."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from functools import partial
from typing import Any, Self

from msgspec import Struct

from rpc_server.adapters.settings import invalid_profile, read_settings
from rpc_server.errors import ConfigError, suggest

_invalid = partial(invalid_profile, "Databricks")
HIVE_METASTORE = "hive_metastore"
_CATALOG_PROPERTY = "databricks.catalog"
_RESERVED_PARAMETERS = frozenset(
    {"server_hostname", "http_path", "access_token", "client_id", "client_secret", "session_configuration"}
    | {"catalog", "schema", "user_agent_entry", "_user_agent_entry"}
)


class Compute(Struct, frozen=True):
    """A named compute resource of the profile."""

    http_path: str = ""


class DatabricksProfile(Struct, frozen=True):
    """The settings of a Databricks target.

    What is needed only to connect is checked only then, so that a project compiles without credentials.
    """

    schema: str
    database: str = HIVE_METASTORE
    host: str = ""
    http_path: str = ""
    token: str = ""
    auth_type: str = ""
    client_id: str = ""
    client_secret: str = ""
    azure_client_id: str = ""
    azure_client_secret: str = ""
    oidc_token_filepath: str = ""
    oauth_scopes: list[str] = []
    session_properties: dict[str, Any] = {}
    connection_parameters: dict[str, Any] = {}
    compute: dict[str, Compute] = {}
    query_tags: str | dict[str, Any] = ""
    connect_retries: int = 1
    connect_timeout: float = 1
    connect_max_idle: float = 60
    retry_all: bool = False

    @classmethod
    def read(cls, settings: Mapping[str, Any]) -> Self:
        profile = read_settings(_with_one_catalog(settings), cls, "Databricks")
        if "." in profile.schema:
            raise _invalid("has a dot in its `schema`. Name the catalog with `catalog`")
        if not profile.database.strip():
            raise _invalid("has an empty `catalog`")
        if reserved := sorted(_RESERVED_PARAMETERS & profile.connection_parameters.keys()):
            raise _invalid(f"may not have `{reserved[0]}` in its `connection_parameters`")
        read_query_tags(profile.query_tags)
        return profile

    def target_fields(self) -> dict[str, Any]:
        fields: dict[str, Any] = {"host": self.host, "http_path": self.http_path, "schema": self.schema}
        fields |= {"database": self.database, "catalog": self.database}
        return fields | ({"session_properties": self.session_properties} if self.session_properties else {})

    def path_of(self, compute: str | None) -> str:
        """Return the `http_path` of a named compute resource, or for None the profile's own."""
        if compute and compute not in self.compute:
            raise ConfigError(f"The profile has no compute named '{compute}'.{suggest(compute, self.compute)}")
        if not (path := self.compute[compute].http_path if compute else self.http_path):
            raise _invalid(f"needs an `http_path` for the compute '{compute}'" if compute else "needs an `http_path`")
        return path

    @property
    def needs_browser(self) -> bool:
        return self.auth_type == "oauth" and not (self.token or self.client_secret or self.azure_client_secret)

    def session_configuration(self) -> dict[str, Any]:
        """Return the settings that each connection starts with."""
        tags = read_query_tags(self.query_tags).items()
        listed = ",".join(":".join(re.sub(r"[\\:,]", r"\\\g<0>", part) for part in tag) for tag in tags)
        return {**self.session_properties, **({"QUERY_TAGS": listed} if listed else {})}

    def sign_in(self) -> dict[str, Any]:
        """Return the arguments of databricks-sdk's `Config`.

        The kind of sign-in is always named, so that it guesses none.
        """
        if not self.host:
            raise _invalid("needs a `host`")
        if self.token:
            return {"auth_type": "pat", "token": self.token}
        if self.auth_type in ("env-oidc", "file-oidc"):
            if not self.client_id:
                raise _invalid(f"needs a `client_id` with `auth_type: {self.auth_type}`")
            source = {"oidc_token_filepath": self.oidc_token_filepath or None}
            return {"auth_type": self.auth_type, "client_id": self.client_id, **source}
        if self.auth_type != "oauth":
            raise _invalid("needs a `token`, or `auth_type: oauth`, `env-oidc` or `file-oidc`")
        if bool(self.azure_client_id) != bool(self.azure_client_secret):
            raise _invalid("needs both `azure_client_id` and `azure_client_secret`, or neither")
        if self.azure_client_id:
            return _azure_principal(self.azure_client_id, self.azure_client_secret)
        if not self.client_secret:
            browser = {"client_id": self.client_id or "dbt-databricks", "scopes": self.oauth_scopes or None}
            return {"auth_type": "external-browser", **browser}
        if not self.client_id:
            raise _invalid("needs a `client_id` beside its `client_secret`")
        # Older profiles give an Azure service principal under these keys. Databricks' own secrets start with "dose".
        if ".azure" in self.host.lower() and not self.client_secret.startswith("dose"):
            return _azure_principal(self.client_id, self.client_secret)
        return {"auth_type": "oauth-m2m", "client_id": self.client_id, "client_secret": self.client_secret}


def _azure_principal(client_id: str, secret: str) -> dict[str, Any]:
    return {"auth_type": "azure-client-secret", "azure_client_id": client_id, "azure_client_secret": secret}


def read_query_tags(tags: object) -> dict[str, str]:
    """Return `query_tags` of a profile or a model, which dbt-databricks takes as JSON text."""
    try:
        found = json.loads(tags) if tags and isinstance(tags, str) else tags or {}
    except ValueError:
        found = None
    if not isinstance(found, Mapping):
        raise ConfigError('`query_tags` must be a JSON object, such as {"team": "finance"}.')
    return {str(key): str(value) for key, value in found.items()}


def _with_one_catalog(settings: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return the settings with the catalog, which has three spellings, under `database`."""
    properties = settings.get("session_properties") or {}
    if not isinstance(properties, Mapping):
        return settings
    spellings = (settings.get("catalog"), settings.get("database"), properties.get(_CATALOG_PROPERTY))
    given = [name for name in spellings if name is not None]
    if len(given) > 1:
        raise _invalid(f"names its catalog twice. Keep one of `catalog`, `database` and `{_CATALOG_PROPERTY}`")
    others = {key: value for key, value in properties.items() if key != _CATALOG_PROPERTY}
    return {**settings, "database": given[0] if given else None, "session_properties": others}
