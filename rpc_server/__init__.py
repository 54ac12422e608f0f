"""A JSON-RPC server that compiles and runs Jinja SQL against a dbt project."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rpc_server.workspace import Workspace

__all__ = ["Workspace"]
__version__ = "0.1.0"

# The dbt-core release whose behaviour is reproduced: what `dbt_version` gives and `require-dbt-version` is held to.
DBT_VERSION = "1.12.8"
# A project or package that is pinned to the release before loads too.
OLDER_DBT_VERSION = "1.11.17"


def __getattr__(name: str) -> Any:
    """Import `Workspace` on first use, since the client and `--help` have no need of the engine."""
    if name != "Workspace":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from rpc_server.workspace import Workspace

    return Workspace
