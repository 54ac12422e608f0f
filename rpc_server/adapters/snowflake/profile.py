"""dbt-snowflake's profile, and each of its ways to sign in."""

from __future__ import annotations

import base64
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from msgspec import Struct, structs

from rpc_server.adapters.settings import read_settings
from rpc_server.errors import ConfigError, DatabaseError

if TYPE_CHECKING:
    from rpc_server.redaction import Secrets

TOKEN_URL = "https://{account}.snowflakecomputing.com/oauth/token-request"
_TOKEN_SECONDS = 60
_CREDENTIALS = ("password", "private_key", "private_key_path", "private_key_passphrase", "token", "oauth_client_secret")
#: The keys that the connector takes under the same name.
_PASSED_ON = (
    *("account", "user", "password", "database", "schema", "warehouse", "role", "host", "port", "protocol"),
    *("proxy_host", "proxy_port", "client_session_keep_alive", "workload_identity_provider"),
    "workload_identity_entra_resource",
)
_TEXT_FIELDS = ("account", "user", "password", "database", "schema", "private_key_passphrase", "query_tag")


class SnowflakeProfile(Struct, frozen=True):
    """The settings of a Snowflake target."""

    account: str
    database: str
    schema: str
    user: str | None = None
    warehouse: str | None = None
    role: str | None = None
    password: str | None = None
    authenticator: str | None = None
    private_key: str | None = None
    private_key_path: str | None = None
    private_key_passphrase: str | None = None
    token: str | None = None
    oauth_client_id: str | None = None
    oauth_client_secret: str | None = None
    workload_identity_provider: str | None = None
    workload_identity_entra_resource: str | None = None
    query_tag: str | None = None
    client_session_keep_alive: bool = False
    host: str | None = None
    port: int | None = None
    proxy_host: str | None = None
    proxy_port: int | None = None
    protocol: str | None = None
    connect_retries: int = 1
    connect_timeout: int | None = None
    retry_on_database_errors: bool = False
    retry_all: bool = False
    insecure_mode: bool = False
    reuse_connections: bool | None = None
    s3_stage_vpce_dns_name: str | None = None
    platform_detection_timeout_seconds: float = 0.0

    @classmethod
    def read(cls, settings: Mapping[str, Any]) -> Self:
        profile = read_settings(settings, cls, "Snowflake", _TEXT_FIELDS)
        if profile.private_key and profile.private_key_path:
            raise ConfigError("Give either `private_key` or `private_key_path`, not both.", file="profiles.yml")
        reuse = profile.reuse_connections
        return structs.replace(
            profile,
            account=profile.account.replace("_", "-"),  # It becomes part of a host's name.
            reuse_connections=True if reuse is None and not profile.client_session_keep_alive else reuse,
        )

    def target_fields(self) -> dict[str, Any]:
        return {key: value for key, value in structs.asdict(self).items() if key not in _CREDENTIALS}

    def connection_parameters(self, secrets: Secrets) -> dict[str, Any]:
        """Return the arguments of `snowflake.connector.connect`.

        Making them may read a key, or fetch an access token.
        """
        parameters = {name: value for name in _PASSED_ON if (value := getattr(self, name))}
        session = {"QUERY_TAG": self.query_tag, "S3_STAGE_VPCE_DNS_NAME": self.s3_stage_vpce_dns_name}
        parameters |= {
            "application": "rpc_server",
            "autocommit": True,
            "arrow_number_to_decimal": True,
            "disable_ocsp_checks": self.insecure_mode,
            "log_imported_packages_in_telemetry": False,
            "platform_detection_timeout_seconds": self.platform_detection_timeout_seconds,
            "session_parameters": {name: value for name, value in session.items() if value},
        }
        if self.private_key or self.private_key_path:
            parameters["private_key"] = self._private_key()
        if self.authenticator:
            # With these, a browser or an MFA prompt is needed once and not for each connection.
            parameters |= {"client_store_temporary_credential": True, "client_request_mfa_token": True}
            parameters["authenticator"] = "oauth" if self.authenticator == "jwt" else self.authenticator
            refreshes = self.authenticator == "oauth" and self.oauth_client_id and self.oauth_client_secret
            if token := self._access_token() if refreshes else self.token:
                secrets.add(token)
                parameters["token"] = token
        return parameters

    @property
    def prompts(self) -> bool:
        """Whether signing in may open a browser or ring a phone."""
        return str(self.authenticator).lower() in (
            "externalbrowser",
            "username_password_mfa",
            "oauth_authorization_code",
        )

    def _private_key(self) -> Any:
        """Return the key, from PEM text, base64 of DER, or a PEM file."""
        from cryptography.hazmat.primitives.serialization import load_der_private_key, load_pem_private_key

        passphrase = self.private_key_passphrase.encode() if self.private_key_passphrase else None
        try:
            if not self.private_key:
                return load_pem_private_key(Path(str(self.private_key_path)).expanduser().read_bytes(), passphrase)
            if self.private_key.lstrip().startswith("-"):
                return load_pem_private_key(self.private_key.encode(), passphrase)
            return load_der_private_key(base64.b64decode(self.private_key), passphrase)
        except (OSError, ValueError, TypeError) as error:
            raise ConfigError(f"The Snowflake private key cannot be read: {error}", file="profiles.yml") from None

    def _access_token(self) -> str:
        """Return an access token in exchange for `token`, which is a refresh token beside a client's id and secret."""
        import requests

        form = {"grant_type": "refresh_token", "refresh_token": self.token, "redirect_uri": "http://localhost:9999"}
        client = (str(self.oauth_client_id), str(self.oauth_client_secret))
        try:
            answer = requests.post(TOKEN_URL.format(account=self.account), form, auth=client, timeout=_TOKEN_SECONDS)
            return answer.json()["access_token"]
        except KeyError:
            raise DatabaseError("Snowflake refused the profile's refresh token. Sign in again for a new one.") from None
        except requests.RequestException as error:
            raise DatabaseError(f"Could not get an access token from Snowflake: {error}") from None
