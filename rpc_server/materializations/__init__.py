"""Builds and tests nodes: one lifecycle a file, and the runner that takes them through the graph."""
