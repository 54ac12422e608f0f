"""The one reader of CSV files: for seeds, for outside sources and for the fixtures of unit tests."""
