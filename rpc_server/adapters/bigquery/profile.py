"""dbt-bigquery's profile."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any, Literal, Self

from msgspec import Struct, structs

from rpc_server.adapters.settings import invalid_profile, read_settings

invalid = partial(invalid_profile, "BigQuery")
_ALIASES = {
    "project": "database",
    "dataset": "schema",
    "retries": "job_retries",
    "timeout_seconds": "job_execution_timeout_seconds",
    "dataproc_region": "compute_region",
}
_SCOPES = ("bigquery", "cloud-platform", "drive", "userinfo.email")
_IN_TARGET = (
    "method database execution_project schema location priority maximum_bytes_billed impersonate_service_account "
    "job_retry_deadline_seconds job_retries job_creation_timeout_seconds job_execution_timeout_seconds client_id "
    "token_uri compute_region dataproc_cluster_name gcs_bucket dataproc_batch"
)


class TokenEndpoint(Struct, frozen=True):
    """Where workload identity gets the token that it exchanges."""

    type: Literal["entra"]
    request_url: str
    request_data: str


class BigQueryProfile(Struct, frozen=True):
    """The settings of a BigQuery target."""

    method: Literal["oauth", "oauth-secrets", "service-account", "service-account-json", "external-oauth-wif"]
    schema: str
    database: str = ""
    execution_project: str = ""
    quota_project: str | None = None
    location: str | None = None
    api_endpoint: str | None = None
    priority: Literal["interactive", "batch"] | None = None
    maximum_bytes_billed: int | None = None

    job_retries: int = 1
    job_retry_deadline_seconds: int | None = None
    job_creation_timeout_seconds: int | None = None
    job_execution_timeout_seconds: int | None = None

    keyfile: str | None = None
    keyfile_json: dict[str, Any] | str | None = None
    token: str | None = None
    refresh_token: str | None = None
    client_id: str | None = None
    client_secret: str | None = None
    token_uri: str | None = None
    workload_pool_provider_path: str | None = None
    service_account_impersonation_url: str | None = None
    token_endpoint: TokenEndpoint | None = None
    impersonate_service_account: str | None = None
    scopes: tuple[str, ...] = tuple(f"https://www.googleapis.com/auth/{name}" for name in _SCOPES)

    # Only for `target`, since Python models are not built.
    compute_region: str | None = None
    dataproc_cluster_name: str | None = None
    gcs_bucket: str | None = None
    dataproc_batch: Any = None

    @classmethod
    def read(cls, settings: Mapping[str, Any]) -> Self:
        for alias, name in _ALIASES.items():
            if alias in settings and name in settings:
                raise invalid(f"has both `{alias}` and `{name}`, which mean the same. Keep one")
        profile = read_settings({_ALIASES.get(key, key): value for key, value in settings.items()}, cls, "BigQuery")
        database = profile.database or _default_project()
        return structs.replace(profile, database=database, execution_project=profile.execution_project or database)

    def target_fields(self) -> dict[str, Any]:
        fields = {name: getattr(self, name) for name in _IN_TARGET.split()}
        return fields | {alias: fields[name] for alias, name in _ALIASES.items() if name in fields}


def _default_project() -> str:
    """Return the default project.

    As in dbt, a profile with no project takes that of the machine's default credentials.
    """
    try:
        import google.auth

        project = google.auth.default()[1]
    except Exception as error:
        raise invalid(f"has no `project`, and none was found among the default credentials: {error}") from None
    if not project:
        raise invalid("has no `project`, and the default credentials name none")
    return project
