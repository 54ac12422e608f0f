"""Asks the operating system whether a loopback connection was made by the user who runs the server."""

from __future__ import annotations

import os
import socket
import struct
import sys
from collections.abc import Callable
from contextlib import suppress

from rpc_server.server.sockets import family_of

# A host and a port.
Address = tuple[str, int]
# Given the client's end of a connection and then the server's.
OwnerTest = Callable[[Address, Address], bool]

# From sock_diag(7).
_NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST = 4, 20, 1
_REQUEST = struct.Struct("=IHH8x BBxxI 36s4x8s")
# The message's type, the socket's two ports, its owner and its inode.
_ANSWER = struct.Struct("=4xH10x 4x4s44x 12xII")
_ALL_STATES, _NO_COOKIE = 0xFFFFFFFF, b"\xff" * 8


def owner_test(host: str) -> OwnerTest | None:
    """Return a test that has just recognised a connection of our own, or None if this system has none."""
    family = family_of(host)
    with (
        socket.create_server((host, 0), family=family) as listener,
        socket.create_connection(listener.getsockname()[:2]) as client,
    ):
        ends = client.getsockname()[:2], listener.getsockname()[:2]
        return next((test for test in (owned_by_us, held_by_our_process) if test(*ends)), None)


def owned_by_us(client: Address, server: Address) -> bool:
    """Ask Linux who made the client's socket, which takes some 30 microseconds."""
    if sys.platform != "linux":
        return False
    family = family_of(client[0])
    ports = struct.pack("!HH", client[1], server[1])
    hosts = b"".join(socket.inet_pton(family, host).ljust(16, b"\0") for host, _ in (client, server))
    fields = (_REQUEST.size, _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST, family, socket.IPPROTO_TCP, _ALL_STATES)
    try:
        with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
            kernel.send(_REQUEST.pack(*fields, ports + hosts, _NO_COOKIE))
            kind, found_ports, user, inode = _ANSWER.unpack_from(kernel.recv(1024))
    except (OSError, struct.error):
        return False
    # With no such connection Linux may give a listener on that port, and it shows a closed socket as root's.
    return kind == _SOCK_DIAG_BY_FAMILY and found_ports == ports and inode != 0 and user == os.geteuid()


def held_by_our_process(client: Address, server: Address) -> bool:
    """Look for the client's socket among the open files of this user's processes, which works on most systems."""
    import psutil

    user = psutil.Process().username()
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.username() == user and any(
                (each.laddr, each.raddr) == (client, server) for each in process.net_connections("tcp")
            ):
                return True
    return False
