"""Who may call. The server runs any SQL that it is sent, so neither another user nor a web page may."""

from __future__ import annotations

import hmac
import ipaddress
from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit
from weakref import WeakSet

from rpc_server.errors import InvalidRequest
from rpc_server.redaction import TOKEN_VARIABLE
from rpc_server.server.peers import Address, OwnerTest
from rpc_server.server.sockets import SOCKET_KEY


class Forbidden(InvalidRequest):
    """Raised when a caller or a site may not use the server."""

    status = 403


class Unauthenticated(Forbidden):
    """Raised when the token is missing or wrong."""

    status = 401


def is_loopback(host: str) -> bool:
    address = _address(host)
    return host.lower() == "localhost" if address is None else address.is_loopback


class Access:
    """Checks each request's host, origin and caller."""

    def __init__(
        self,
        address: Address,
        token: str | None,
        hosts: Collection[str] = (),
        origins: Collection[str] = (),
        is_owner: OwnerTest | None = None,
    ) -> None:
        """Set the rule: callers need the token if there is one, or else must pass `is_owner`.

        With neither, anyone may call.
        """
        self._address = address
        self._private = is_loopback(address[0])
        self._is_owner = is_owner
        self._owners_connections: WeakSet[object] = WeakSet()
        self._token = token
        self._hosts = {_split(host)[0] for host in hosts} - {""}
        self._origins = {origin.lower().rstrip("/") for origin in origins}

    def check_site(self, environ: Mapping[str, Any]) -> None:
        """Refuse a request that a foreign page made, directly or by pointing its own name at this machine."""
        host, port, local = _split(environ.get("HTTP_HOST", "localhost"))
        known = local or host in self._hosts
        if self._private and not known:
            raise Forbidden("The Host header is not this machine's. Start with `--allow-host NAME` to accept it.")
        origin = environ.get("HTTP_ORIGIN")
        if origin is None or self.shares_with(origin):
            return
        origin_host, origin_port, origin_local = _split(origin.partition("://")[2])
        same = origin_port == port and (origin_host == host or (origin_local and local))
        # Whoever owns a name can point it here, so a name proves nothing unless the token backs it.
        if not (same and host and (known or self._token or _address(host))):
            raise Forbidden("The Origin header is foreign. Start with `--allow-origin ORIGIN` to accept it.")

    def check_caller(self, environ: Mapping[str, Any]) -> None:
        """Raise Unauthorized unless the caller may act as the server's owner."""
        if self._token is not None:
            self._check_token(environ, self._token)
        elif self._is_owner is not None:
            self._check_owner(environ, self._is_owner)

    def _check_owner(self, environ: Mapping[str, Any], is_owner: OwnerTest) -> None:
        # The socket is remembered and not its port, which could pass to another user.
        if (connection := environ[SOCKET_KEY]) in self._owners_connections:
            return
        if not is_owner((environ["REMOTE_ADDR"], int(environ["REMOTE_PORT"])), self._address):
            raise Unauthenticated(
                "This server answers only the user who started it. To let others in, start it with "
                f"{TOKEN_VARIABLE} set, and have them send the header `Authorization: Bearer TOKEN`."
            )
        self._owners_connections.add(connection)

    def _check_token(self, environ: Mapping[str, Any], token: str) -> None:
        scheme, _, given = environ.get("HTTP_AUTHORIZATION", "").partition(" ")
        # WSGI gives each byte as a character. Stripped as text, a token would lose a last byte such as 0xA0.
        if scheme.lower() != "bearer" or not hmac.compare_digest(given.encode("latin-1").strip(), token.encode()):
            raise Unauthenticated("This server needs its token, in the header `Authorization: Bearer TOKEN`.")

    def shares_with(self, origin: str) -> bool:
        """Return whether pages of this other origin may call and read the answers."""
        return origin.lower() in self._origins


@lru_cache(maxsize=16)
def _split(authority: str) -> tuple[str, int | None, bool]:
    """Return the host, the port, and whether the host is loopback. The host is empty if the text is malformed."""
    try:
        parts = urlsplit(f"//{authority}")
        host, port = parts.hostname or "", parts.port
    except ValueError:
        return "", None, False
    if parts.netloc != authority or "@" in authority:
        return "", None, False
    return host, port, is_loopback(host)


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
