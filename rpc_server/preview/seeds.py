"""A seed's rows as a query, for a preview that comes before the seed is loaded."""

from __future__ import annotations

from itertools import islice

from sqlglot import exp

from rpc_server.cancellation import Scope
from rpc_server.context.nodes import Node
from rpc_server.errors import LimitExceeded
from rpc_server.manifest.project import Project
from rpc_server.materializations.lifecycles.seed import castable, column_type
from rpc_server.tabular.table import seed_table

MAX_INLINED_SEED_ROWS = 10_000


def seed_query(project: Project, seed: Node, scope: Scope) -> str:
    """Return a select that gives the rows of the seed's file, with the types that loading it would give."""
    adapter, path = project.adapter, project.config.packages[seed.package_name].root / seed.original_file_path
    table = seed_table(path, seed.original_file_path, seed.config, scope)
    rows = list(islice(table.rows(), MAX_INLINED_SEED_ROWS + 1))
    if len(rows) > MAX_INLINED_SEED_ROWS:
        message = (
            f"The seed '{seed.name}' is past the limit of {MAX_INLINED_SEED_ROWS:,} rows for inlining. Load it first."
        )
        raise LimitExceeded(message, file=seed.original_file_path)
    declared, quoted = seed.config.get("column_types") or {}, seed.config.get("quote_columns") is not False
    casts = [
        f"cast(c{at} as {castable(column_type(column, declared, adapter))}) as "
        + (adapter.quote(column.name) if quoted else column.name)
        for at, column in enumerate(table.columns)
    ]
    # A column of NULLs has to be text too, since some warehouses would make it a number that casts to little else.
    null = exp.cast(exp.null(), "text")
    cells = [tuple(null.copy() if value is None else value for value in row) for row in rows or [(None,) * len(casts)]]
    values = exp.values(cells, "seed_rows", [f"c{at}" for at in range(len(casts))])
    source = exp.select("*").from_(values, copy=False).sql(adapter.dialect.name, copy=False)
    return f"select {', '.join(casts)} from ({source}) as seed_text{'' if rows else ' where 1 = 0'}"
