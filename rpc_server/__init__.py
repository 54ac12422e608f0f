"""A JSON-RPC server that compiles and runs Jinja SQL against a dbt project."""

__version__ = "0.1.0"

# The dbt-core release whose behaviour is reproduced: what `dbt_version` gives and `require-dbt-version` is held to.
DBT_VERSION = "1.11.17"
