"""The port and its connections. This imports no HTTP library, so an early caller waits for those and is not refused."""

from __future__ import annotations

import socket

from rpc_server.errors import Error

# Where a WSGI environment has the request's connection.
SOCKET_KEY = "rpc_server.socket"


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


def hung_up(connection: socket.socket) -> bool:
    """Return whether the other end has closed a connection. This reads nothing, and any thread may call it."""
    try:
        with connection.dup() as twin:
            twin.setblocking(False)
            return not twin.recv(1, socket.MSG_PEEK)
    except OSError as error:
        return isinstance(error, ConnectionError | TimeoutError)


def family_of(host: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in host else socket.AF_INET
