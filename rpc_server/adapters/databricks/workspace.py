"""A Databricks workspace: signing in, and a pool of connections for each of its compute resources."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from rpc_server import __version__
from rpc_server.adapters.databricks.connection import (
    NO_CONNECTOR_RETRIES,
    DatabricksConnection,
    Retries,
    explain,
    is_not_retry_notice,
)
from rpc_server.adapters.databricks.profile import DatabricksProfile
from rpc_server.adapters.pool import MAX_CONNECTIONS, Pool
from rpc_server.adapters.waiting import connected, pause
from rpc_server.errors import ConfigError, DatabaseError, Error

if TYPE_CHECKING:
    from rpc_server.cancellation import Scope
    from rpc_server.redaction import Secrets

#: How long one HTTP request may go unanswered. A statement may take any time, since it is polled.
SOCKET_TIMEOUT_SECONDS = 120
#: How long databricks-sdk tries one REST request again.
REST_RETRY_SECONDS = 60


class DatabricksWorkspace:
    """One workspace's credentials and connections, shared by all tasks."""

    def __init__(self, profile: DatabricksProfile, threads: int, secrets: Secrets) -> None:
        self.profile = profile
        #: The runtime version of each cluster that has been asked, by `http_path`.
        self.runtimes: dict[str, tuple[int, int]] = {}
        self.retries = Retries.of(profile.connection_parameters)
        self._secrets = secrets
        self._config: Any = None
        self._signing_in = threading.Lock()
        paths = {profile.http_path, *(each.http_path for each in profile.compute.values())}
        size = max(MAX_CONNECTIONS, 2 * threads)
        self.pools = {
            path: Pool(partial(self._connect, path), DatabricksConnection.close, self._usable, size) for path in paths
        }

    def close(self) -> None:
        for pool in self.pools.values():
            pool.close()

    def sdk_config(self) -> Any:
        """Return databricks-sdk's `Config`, which signs in once and then renews its own tokens."""
        from databricks.sdk.core import Config

        with self._signing_in:
            if self._config is None:
                self._config = Config(
                    host=self.profile.host,
                    product="rpc-server",
                    product_version=__version__,
                    retry_timeout_seconds=REST_RETRY_SECONDS,
                    **self.profile.sign_in(),
                )
        return self._config

    @property
    def signs_in_unseen(self) -> bool:
        """Whether `sdk_config` would open no browser."""
        return self._config is not None or not self.profile.needs_browser

    def _usable(self, link: DatabricksConnection, idle_seconds: float) -> bool:
        return idle_seconds < self.profile.connect_max_idle

    def _connect(self, path: str, scope: Scope) -> DatabricksConnection:
        for _ in range(self.profile.connect_retries if self.profile.retry_all else 0):
            try:
                return self._connect_once(path, scope)
            except DatabaseError:
                pause(scope, self.profile.connect_timeout)
        return self._connect_once(path, scope)

    def _connect_once(self, path: str, scope: Scope) -> DatabricksConnection:
        try:
            return connected(lambda: self._open(path, scope), DatabricksConnection.close, scope)
        except Error:
            raise
        except ImportError as error:
            raise ConfigError(f"Databricks needs rpc-server's `databricks` extra: {error}.") from None
        except Exception as error:
            reason = self._secrets.mask(explain(error).message)
            raise DatabaseError(f"Could not connect to {self.profile.host}. {reason}") from None

    def _open(self, path: str, scope: Scope) -> DatabricksConnection:
        import pyarrow  # noqa: F401 - without it the connector falls back to rows that lose types
        from databricks import sql

        logging.getLogger("databricks.sql.backend.thrift_backend").addFilter(is_not_retry_notice)
        retries, arguments = self.retries, self._arguments(path)
        return DatabricksConnection(retries.send(lambda: sql.connect(**arguments), scope, repeatable=True), retries)

    def _arguments(self, path: str) -> dict[str, Any]:
        profile = self.profile
        token = profile.sign_in().get("token")
        return {
            "_socket_timeout": SOCKET_TIMEOUT_SECONDS,
            "enable_telemetry": False,
            **profile.connection_parameters,
            **NO_CONNECTOR_RETRIES,
            **({"access_token": token} if token else {"credentials_provider": self._oauth_headers()}),
            "server_hostname": profile.host,
            "http_path": path,
            "http_headers": list(dict(profile.connection_parameters.get("http_headers") or {}).items()),
            "catalog": profile.database,
            "schema": profile.schema,
            "session_configuration": profile.session_configuration(),
            "user_agent_entry": f"rpc-server/{__version__}",
        }

    def _oauth_headers(self) -> Callable[[], Callable[[], dict[str, str]]]:
        authenticate = self.sdk_config().authenticate
        return lambda: authenticate
