"""Adding new rows to an incremental model's table: the intermediate, schema changes and the strategy."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

from rpc_server.adapters.recording import if_readable
from rpc_server.adapters.statements import ColumnChange, ColumnDefinition, Increment, as_list
from rpc_server.adapters.statements.columns import ON_SCHEMA_CHANGE, SchemaChange, fields_of
from rpc_server.errors import CompilationError, suggest
from rpc_server.materializations.lifecycles import steps

if TYPE_CHECKING:
    from rpc_server.adapters import Relation
    from rpc_server.materializations.lifecycles.job import Job
    from rpc_server.materializations.lifecycles.python import PythonRows
    from rpc_server.materializations.lifecycles.replace import QueryRows

# dbt pastes a key such as 'a, b' between brackets, so projects use it for a composite one.
_COLUMN_LIST = re.compile(r"\s*\w+(?:\s*,\s*\w+)+\s*")


class _Columns(NamedTuple):
    written: list[ColumnDefinition]
    available: list[ColumnDefinition]
    stored: list[str]
    # Columns that go only once the rows are in, where no transaction could bring them back.
    doomed: Sequence[ColumnDefinition] = ()


class Merger:
    """Merges new rows into a table. It is made before anything is built, so that a bad config fails the first run."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._intermediate = job.intermediate
        self._columns: _Columns | None = None
        self.on_schema_change = job.config.get("on_schema_change") or "ignore"
        if self.on_schema_change not in ON_SCHEMA_CHANGE:
            job.warn(f"`on_schema_change` is one of {', '.join(ON_SCHEMA_CHANGE)}. Any other word means ignore.")
            self.on_schema_change = "ignore"
        named = job.config.get("incremental_strategy") or "default"
        self.strategy = job.statements.default_strategy if named == "default" else named
        self._macro = f"get_incremental_{named.replace('+', '_')}_sql"
        built_in = self.strategy in job.statements.strategies
        self._uses_macro = not built_in or "get_incremental_default_sql" in job.overridden
        if not built_in and ((macro := job.context.find_macro(self._macro)) is None or macro.package_name == "dbt"):
            raise CompilationError(
                f"The incremental strategy '{named}' is not supported on {job.adapter.type}, and the project has no "
                f"macro '{self._macro}'.{suggest(named, job.statements.strategies)}"
            )
        job.statements.check_strategy(self.strategy)

    def merge(
        self, rows: QueryRows | PythonRows, table: Relation, batch: tuple[datetime, datetime] | None = None
    ) -> None:
        """Stage the new rows, adapt the table's columns to them, and apply the strategy."""
        job, config = self._job, self._job.config
        if self._columns and job.transactional and rows.sql:
            # A table for each of a thousand batches would use up the locks that one transaction may hold.
            job.write(job.statements.truncate(self._intermediate))
            job.write(f"insert into {self._intermediate}\nselect * from (\n{rows.sql}\n) as batch")
        else:
            self.clean_up()
            rows.create_temporary(self._intermediate)
            self._columns = self._change_schema(table, rows.sql)
        written, available, stored, doomed = self._columns
        predicates = as_list(config.get("predicates") or config.get("incremental_predicates"))
        if self._uses_macro:
            job.write_main(self._project_sql(table, written, predicates))
        else:
            names, source_names = ([field.name for field in fields] for fields in (written, available))
            key = as_list(config.get("unique_key"))
            if len(key) == 1 and _COLUMN_LIST.fullmatch(key[0]):
                key = [column.strip() for column in key[0].split(",")]
            new = Increment(table, self._intermediate, names, source_names, key, predicates, batch, stored)
            if len(key) > 1 and not job.dry_run:
                new = replace(new, nullable_keys=job.statements.nullable_keys(job.session, new))
            job.write_main(job.statements.apply_strategy(self.strategy, new))
        if doomed:
            job.write(job.statements.alter_columns(job.session, table, ColumnChange(drop=doomed)))

    def clean_up(self) -> None:
        if self._columns is not None:
            self._columns = None
            self._job.write(self._job.statements.discard(self._intermediate))

    def _change_schema(self, table: Relation, sql: str | None) -> _Columns:
        """Bring the table in line with the new rows."""
        job = self._job
        old: list[ColumnDefinition] = []
        new: list[ColumnDefinition] = []
        with if_readable(job.session):
            new = old = fields_of(job.session, table)
        with if_readable(job.session):
            new = fields_of(job.session, sql if job.dry_run and sql else self._intermediate)
        old = old or new
        change = SchemaChange(job.statements, old, new)
        if "process_schema_changes" in job.overridden and not job.dry_run:
            return self._change_schema_by_macros(table, change, new)
        doomed: list[ColumnDefinition] = []
        if self.on_schema_change == "sync_all_columns" and not job.transactional:
            doomed, change.removed = change.removed, []
        job.write(change.apply(job.session, table, self.on_schema_change))
        if self.on_schema_change == "sync_all_columns" and (change.removed or change.retyped):
            steps.refuse_broken_views(job)
        if self.on_schema_change == "ignore":
            return _Columns(old, new, [field.name for field in old])
        gone = change.removed if self.on_schema_change == "sync_all_columns" else []
        return _Columns(new, new, [field.name for field in old + change.added if field not in gone], doomed)

    def _change_schema_by_macros(self, table: Relation, change: SchemaChange, new: list[ColumnDefinition]) -> _Columns:
        job = self._job
        steps.widen(job, table, change)
        chosen = job.context.call_macro("process_schema_changes", self.on_schema_change, self._intermediate, table)
        stored = fields_of(job.session, table)
        columns = [] if isinstance(chosen, str) else chosen or []
        written = [ColumnDefinition(column.name, column.data_type) for column in columns]
        return _Columns(written or stored, new, [field.name for field in stored])

    def _project_sql(self, table: Relation, columns: list[ColumnDefinition], predicates: list[str]) -> str:
        job = self._job
        arguments = {
            "target_relation": table,
            "temp_relation": self._intermediate,
            "unique_key": job.config.get("unique_key"),
            "dest_columns": [job.adapter.Column.from_description(*column) for column in columns],
            "incremental_predicates": predicates or None,
        }
        return str(job.context.call_macro(self._macro, arguments))
