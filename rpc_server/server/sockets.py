"""Opens the port. This imports no HTTP library, so that an early caller can wait for those instead of being refused."""

from __future__ import annotations

import socket

from rpc_server.errors import Error


def listen(host: str, port: int) -> socket.socket:
    """Return a listening socket, or raise an Error that says what to change."""
    try:
        return socket.create_server((host, port), family=family_of(host))
    except (OSError, OverflowError) as error:
        raise Error(f"Cannot listen on {host} port {port}: {error}. Choose another with --host or --port.") from None


def url_of(sock: socket.socket) -> str:
    """Return the address at which this machine reaches the socket."""
    host, port = sock.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def family_of(host: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in host else socket.AF_INET
