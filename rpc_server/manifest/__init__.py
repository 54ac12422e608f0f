"""The project as parsed: the parsers that make its nodes, the graph and selection."""
