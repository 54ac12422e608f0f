"""The open project, with no transport in it. The server, the commands and the editor's doors all call it."""

from rpc_server.workspace.workspace import Workspace

__all__ = ["Workspace"]
