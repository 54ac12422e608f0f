"""Who may call. The server runs any SQL that it is sent, so a web page must not be able to reach it."""

from __future__ import annotations

import hmac
import ipaddress
from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

from rpc_server.errors import InvalidRequest


class Forbidden(InvalidRequest):
    status = "403 Forbidden"


class Unauthorized(Forbidden):
    status = "401 Unauthorized"


def is_loopback(host: str) -> bool:
    address = _address(host)
    return host.lower() == "localhost" if address is None else address.is_loopback


class Access:
    def __init__(
        self, bound_to: str, token: str | None, hosts: Collection[str] = (), origins: Collection[str] = ()
    ) -> None:
        self._private = is_loopback(bound_to)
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

    def check_token(self, environ: Mapping[str, Any]) -> None:
        if self._token is None:
            return
        scheme, _, given = environ.get("HTTP_AUTHORIZATION", "").partition(" ")
        # WSGI gives each byte as a character. Stripped as text, a token would lose a last byte such as 0xA0.
        if scheme.lower() != "bearer" or not hmac.compare_digest(given.encode("latin-1").strip(), self._token.encode()):
            raise Unauthorized("This server needs its token, in the header `Authorization: Bearer TOKEN`.")

    def shares_with(self, origin: str) -> bool:
        """Whether pages of this other origin may call and read the answers."""
        return origin.lower() in self._origins


@lru_cache(maxsize=16)
def _split(authority: str) -> tuple[str, int | None, bool]:
    """The host, the port, and whether the host is loopback. The host is empty if the text is malformed."""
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
