"""The project as parsed: nodes, the parsers that make them, the graph and selection."""
