"""Signing in to Snowflake, and the pool of connections."""

from __future__ import annotations

import threading
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

from rpc_server.adapters.pool import MAX_CONNECTIONS, Pool
from rpc_server.adapters.snowflake.profile import SnowflakeProfile
from rpc_server.adapters.waiting import connected, pause
from rpc_server.errors import ConfigError, DatabaseError

if TYPE_CHECKING:
    from rpc_server.cancellation import Scope
    from rpc_server.redaction import Secrets

#: Snowflake ends an idle session after four hours, and a session policy can make that five minutes.
PING_AFTER_SECONDS = 240


class Account:
    """The connections to one account."""

    def __init__(self, profile: SnowflakeProfile, threads: int, secrets: Secrets) -> None:
        self.profile = profile
        self.signed_in = False
        #: The warehouse and the query tag that a connection has, by its id, where they are not the profile's.
        self.choices: dict[int, tuple[str | None, object]] = {}
        self.pool = Pool(self._connect, self._close, self._usable, MAX_CONNECTIONS + threads)
        self._secrets = secrets
        self._signing_in = threading.Lock()

    def _connect(self, scope: Scope) -> Any:
        return connected(lambda: self._sign_in(scope), self._close, scope)

    def _sign_in(self, scope: Scope) -> Any:
        try:
            from snowflake import connector
            from snowflake.connector import errors
        except ImportError:
            raise ConfigError("Snowflake needs a driver: pip install 'rpc-server[snowflake]'") from None
        profile, attempt = self.profile, 0
        final = () if profile.retry_all or profile.retry_on_database_errors else errors.DatabaseError
        while True:
            try:
                # One at a time, so that later connections find the token that the first one's prompt has left.
                with self._signing_in if profile.prompts else nullcontext():
                    connection = connector.connect(**profile.connection_parameters(self._secrets))
                connection.telemetry_enabled = False
                self.signed_in = True
                return connection
            except errors.Error as error:
                passing = isinstance(error, errors.InternalError) or not isinstance(error, final)
                if attempt >= profile.connect_retries or not passing:
                    raise DatabaseError(f"Could not connect to Snowflake: {error}") from None
            attempt += 1
            pause(scope, attempt**2 if profile.connect_timeout is None else profile.connect_timeout)

    def _usable(self, connection: Any, idle_seconds: float) -> bool:
        return not connection.is_closed() and (idle_seconds < PING_AFTER_SECONDS or connection.is_valid())

    def _close(self, connection: Any) -> None:
        self.choices.pop(id(connection), None)
        connection.close()
