"""The open project, with no transport in it. The server, the commands and the editor's doors all call it."""

import logging

from rpc_server.workspace.workspace import Workspace

__all__ = ["Workspace"]

# Without a handler, `logging` would print warnings and errors that the caller also gets as exceptions.
logging.getLogger("rpc_server").addHandler(logging.NullHandler())
