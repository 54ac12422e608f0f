"""Reads rendered SQL: its columns, where they come from, and its mistakes. Nothing here knows of Jinja or projects."""
