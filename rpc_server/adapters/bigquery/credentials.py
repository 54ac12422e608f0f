"""Each of dbt-bigquery's ways to sign in, as google-auth's credentials. They fetch and renew their own tokens."""

from __future__ import annotations

import base64
import json
from pathlib import Path
from typing import Any

import google.auth
from google.auth import exceptions, identity_pool, impersonated_credentials
from google.oauth2 import credentials, service_account

from rpc_server.adapters.bigquery.profile import BigQueryProfile, TokenEndpoint, invalid

_TOKEN_EXCHANGE = "https://sts.googleapis.com/v1/token"


def credentials_for(profile: BigQueryProfile) -> Any:
    own = _own_credentials(profile)
    if account := profile.impersonate_service_account:
        return impersonated_credentials.Credentials(own, account, list(profile.scopes))
    return own


def _own_credentials(profile: BigQueryProfile) -> Any:
    def required(key: str) -> Any:
        if not (value := getattr(profile, key)):
            raise invalid(f"needs `{key}` with `method: {profile.method}`")
        return value

    accounts, scopes = service_account.Credentials, profile.scopes
    match profile.method:
        case "oauth":
            return google.auth.default(scopes=scopes)[0]
        case "service-account":
            return accounts.from_service_account_file(Path(required("keyfile")).expanduser(), scopes=scopes)
        case "service-account-json":
            return accounts.from_service_account_info(_key(required("keyfile_json")), scopes=scopes)
        case "oauth-secrets":
            keys = ("refresh_token", "client_id", "client_secret", "token_uri")
            renewal = {key: getattr(profile, key) if profile.token else required(key) for key in keys}
            return credentials.Credentials(profile.token, scopes=scopes, **renewal)
        case "external-oauth-wif":
            return identity_pool.Credentials(
                audience=required("workload_pool_provider_path"),
                subject_token_type="urn:ietf:params:oauth:token-type:jwt",
                token_url=_TOKEN_EXCHANGE,
                subject_token_supplier=_EntraTokens(required("token_endpoint")),
                service_account_impersonation_url=profile.service_account_impersonation_url,
                scopes=scopes,
            )


def _key(given: dict[str, Any] | str) -> dict[str, Any]:
    r"""Return a service account's key.

    A key that came through an environment variable may be base64, or have `\n` for its line breaks.
    """
    key = given if isinstance(given, dict) else json.loads(base64.b64decode(given))
    return {**key, "private_key": str(key.get("private_key", "")).replace("\\n", "\n")}


class _EntraTokens:
    """Gets a token from Microsoft Entra whenever google-auth needs a new one to exchange."""

    def __init__(self, endpoint: TokenEndpoint) -> None:
        self._endpoint = endpoint

    def get_subject_token(self, context: object, request: Any) -> str:
        headers = {"accept": "application/json", "content-type": "application/x-www-form-urlencoded"}
        reply = request(self._endpoint.request_url, "POST", self._endpoint.request_data, headers)
        if reply.status != 200 or not (token := json.loads(reply.data).get("access_token")):
            raise exceptions.RefreshError(f"`token_endpoint` gave no access token (HTTP {reply.status}).")
        return token
