"""Materialized views and streaming tables: their definition, and how an existing one differs from it."""

from __future__ import annotations

import re

from rpc_server.adapters.databricks import changes
from rpc_server.adapters.databricks.dialect import DATABRICKS, is_same_query, literal, trimmed
from rpc_server.adapters.databricks.layout import TableLayout
from rpc_server.adapters.databricks.metadata import Metadata
from rpc_server.adapters.databricks.relation import fold
from rpc_server.adapters.relation import Relation, kind_of

_STREAM = re.compile(r"(?:\bfrom|\bjoin)\s+(stream)\b(?=\s*[\w?(])")


def definition(verb: str, relation: Relation, layout: TableLayout, sql: str) -> str:
    clauses = [
        *layout.row_filter_clause(),
        *layout.arrangement(),
        f"comment {literal(layout.comment)}" if layout.comment else "",
        *layout.properties_clause(),
        layout.schedule.clause(),
    ]
    return "\n".join([f"{verb} {kind_of(relation)} {relation}", *filter(None, clauses), "as", trimmed(sql)])


def as_batch(sql: str) -> str:
    """Return the query without `stream`, so that it can be described like any other."""
    for match in _STREAM.finditer(DATABRICKS.code_only(sql)):
        sql = sql[: match.start(1)] + " " * len(match[1]) + sql[match.end(1) :]
    return sql


class Difference:
    """How an existing relation differs from its model."""

    def __init__(self, relation: Relation, layout: TableLayout, metadata: Metadata, sql: str) -> None:
        details, _ = metadata.details(relation)
        properties = metadata.properties(relation)
        query = metadata.view_definition(relation) if relation.is_materialized_view else details.get("View Text", "")
        #: Whether it is partitioned by other columns, which only a new relation can be.
        self.repartitions = metadata.partition_columns(relation) != list(map(fold, layout.partition_by))
        #: Whether it differs in something that no `alter` can change.
        self.redefines = (
            not is_same_query(query, sql)
            or bool(layout.comment and layout.comment != details.get("Comment"))
            or not layout.properties.items() <= properties.items()
            or bool(changes.clustering(layout, properties, relation))
        )
        schedule = layout.schedule.change(details.get("Refresh Schedule", "MANUAL"))
        self.schedule = [f"alter {kind_of(relation)} {relation} {schedule}"] if schedule else []
        self.governance = changes.governance(layout, metadata, relation)
