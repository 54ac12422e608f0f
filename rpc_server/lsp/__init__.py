"""The language server. It turns the protocol into calls on a Workspace and on `rpc_server.editor`."""
