"""The commands. Each reads its flags, calls a `Workspace` or a server, and prints the answer."""
