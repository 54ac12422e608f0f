"""The files that are written to the target folder."""
