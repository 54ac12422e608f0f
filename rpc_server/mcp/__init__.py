"""The door for coding agents: a Workspace's reading methods as tools of the Model Context Protocol."""
