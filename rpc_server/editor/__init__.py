"""What an editor asks about Jinja SQL: mistakes, completions, definitions, lineage, and one CTE's rows.

Nothing here is imported at start-up.
"""

from rpc_server.editor.sql.ctes import select_cte

__all__ = ["select_cte"]
