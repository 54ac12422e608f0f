"""dbt's node selection: `--select`, `--exclude`, `--selector` and `--state`."""

from rpc_server.manifest.selection.evaluation import Selection, select
from rpc_server.manifest.selection.state import State

__all__ = ["Selection", "State", "select"]
