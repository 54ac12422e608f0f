"""Finds the mistakes in one text, or in a whole project, without building anything."""
