"""Renames a model, a macro, a column or a CTE.

Each rename drafts its edits, parses the project as it would be with them, and compares the two. What cannot be shown to
mean the same is refused, with its place.
"""
