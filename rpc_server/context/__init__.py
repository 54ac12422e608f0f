"""The names that templates see, and the built-in macros."""
