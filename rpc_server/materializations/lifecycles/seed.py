"""The seed lifecycle."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from datetime import date, datetime
from decimal import Decimal
from functools import partial
from typing import TYPE_CHECKING

from rpc_server.adapters.statements import ColumnDefinition
from rpc_server.adapters.statements.columns import SchemaChange, fields_of
from rpc_server.context.tables import AgateTable
from rpc_server.errors import CompilationError
from rpc_server.materializations.lifecycles import steps
from rpc_server.materializations.lifecycles.replace import Rows, replace_with_table
from rpc_server.tabular.table import CsvColumn, seed_table

if TYPE_CHECKING:
    from rpc_server.adapters import Adapter, Relation
    from rpc_server.materializations.lifecycles.job import Job

# An engine's own CSV reader is ten times quicker than sending rows, but costs more to start.
DIRECT_LOAD_ROWS = 1000
# For a kind of column, the other kinds that hold each of its values exactly. Text holds every kind.
_WIDER_KINDS = {"integer": ("bigint", "float"), "date": ("timestamp",)}
# `column_types` is pasted into `create table`, so some projects put constraints there.
_CLAUSE = re.compile(r"(?is)\s+(?:not|null|primary|unique|default|check|references|collate|constraint|generated)\b.*")
_SERIAL_TYPES = {"smallserial": "int2", "serial": "int4", "bigserial": "int8"}
_SERIAL_TYPES |= {f"serial{size}": f"int{size}" for size in (2, 4, 8)}
# How a value's plain form becomes what agate holds, for the kinds of column that are not numbers.
_READERS: Mapping[str, Callable[[str], object]] = {
    "text": str,
    "boolean": lambda text: text.lower() == "true",
    "date": date.fromisoformat,
    "timestamp": datetime.fromisoformat,
    "timestamptz": datetime.fromisoformat,
}


def build(job: Job) -> None:
    """Load a seed's file into its table, refilling the table where the engine prefers that."""
    steps.refuse_unless_table(job, "seed")
    rows = SeedRows(job)
    steps.begin(job)
    if "load_csv_rows" in job.overridden:
        _load_by_macros(job, rows)
    elif (changes := _refill_changes(job, rows)) is not None:
        if "truncate_relation" in job.overridden:
            job.context.call_macro("truncate_relation", job.target)
        else:
            job.write_main(job.statements.truncate(job.target))
        job.write_main(changes)
        rows.load(job.target)
    elif job.existing is None and not job.transactional:
        # There are no earlier rows to keep, and the next run loads it whole, so it needs no staging table.
        rows.declare(job.target)
        job.unfinished = True
        rows.load(job.target)
        job.unfinished = False
    elif overwrite := _overwrite(job, rows):
        rows.create(job.staging)
        job.write([*overwrite, job.statements.drop(job.staging)])
    else:
        replace_with_table(job, rows)
        if rows.has_views:
            steps.refuse_broken_views(job)
        steps.create_indexes(job)
    steps.apply_grants(job)
    steps.apply_metadata(job)
    steps.persist_docs(job)
    steps.end(job)


def _load_by_macros(job: Job, rows: SeedRows) -> None:
    """Take dbt's steps, one of which the project overrides."""
    call, model, table = job.context.call_macro, job.context.resolve("model"), rows.agate_table()
    job.replaced = job.existing is None or job.full_refresh
    if job.existing:
        call("reset_csv_table", model, job.full_refresh, job.existing, table)
    else:
        call("create_csv_table", model, table)
    if len(table):
        call("load_csv_rows", model, table)
    if job.replaced:
        steps.create_indexes(job)
    _report(job, len(table))


def _report(job: Job, count: int) -> None:
    code = "CREATE" if job.full_refresh else "INSERT"
    job.outcome.message, job.outcome.code, job.outcome.rows_affected = f"{code} {count}", code, count


def _overwrite(job: Job, rows: SeedRows) -> list[str]:
    """Return what gives the existing table the staged rows, so that it keeps its grants and policies as in dbt."""
    if job.existing is None or job.full_refresh or rows.has_clauses:
        return []
    statements = job.statements.overwrite(job.target, job.staging)
    return statements if statements and fields_of(job.session, job.existing) == rows.fields() else []


def _refill_changes(job: Job, rows: SeedRows) -> list[str] | None:
    """Return what the existing table needs to take the rows, or None if a new table is to replace it.

    While views read the table, its columns keep each type that still holds the file's values, as in dbt.
    """
    statements, table = job.statements, job.existing
    if table is None or job.full_refresh or not job.transactional:
        return None
    stored = fields_of(job.session, table)
    if stored == rows.fields() and not rows.has_clauses:
        return [] if statements.refills_seeds else None
    if not statements.has_views(job.session, table):
        return None
    rows.has_views = True
    rows.keep_types(dict(stored))
    if not statements.refills_seeds:
        return None
    return SchemaChange(statements, stored, rows.fields()).apply(job.session, table, "sync_all_columns")


class SeedRows(Rows):
    """A seed file's rows. The whole file is read and checked when this is made."""

    atomic = False
    # Set once the columns are known to change under views that read them.
    has_views = False

    def __init__(self, job: Job) -> None:
        self._job = job
        node, config = job.node, job.config
        path = job.compiler.project.config.packages[node.package_name].root / node.original_file_path
        path = job.compiler.invocation.seed_copies.get(path, path)
        self._read = partial(seed_table, path, node.original_file_path, scope=job.session.scope)
        self._declared = config.get("column_types") or {}
        self._table = self._read(config)
        self._types = [column_type(column, self._declared, job.adapter) for column in self._table.columns]
        quoted = config.get("quote_columns")
        if not isinstance(quoted, bool | None):
            raise CompilationError(f"`quote_columns` is true or false, not {quoted!r}.")
        self._quoted = job.adapter.quotes_seed_columns if quoted is None else quoted
        self._names = [job.adapter.quote(c.name) if self._quoted else c.name for c in self._table.columns]
        for note in self._table.notes:
            job.warn(note)

    @property
    def has_clauses(self) -> bool:
        return any(castable(type_) != type_ for type_ in self._types)

    def fields(self) -> list[ColumnDefinition]:
        """Return the columns that a new table would have, as the warehouse spells them."""
        return self._described(dict(zip(self._names, self._types, strict=True)))

    def keep_types(self, stored: Mapping[str, str]) -> None:
        """Give each column whose type was guessed its `stored` type, if that holds all of its values."""
        job, as_text = self._job, {}
        kinds = job.statements.seed_types
        spelled = dict(zip(kinds, (field.type for field in self._described(kinds, "as_")), strict=True))
        for index, (column, (name, guessed)) in enumerate(zip(self._table.columns, self.fields(), strict=True)):
            if column.name in self._declared or (type_ := stored.get(name, guessed)) == guessed:
                continue
            holders = [spelled[kind] for kind in (*_WIDER_KINDS.get(column.kind, ()), "text")]
            if type_ in holders or all(row[index] is None for row in self._table.rows()):
                self._types[index] = type_
                job.warn(f"Column '{name}' stays {type_}, since views read it. A full refresh makes it {guessed}.")
                if type_ == spelled["text"]:
                    as_text[column.name] = "text"
        if as_text:
            self._table = self._read({**job.config, "column_types": {**self._declared, **as_text}})

    def _described(self, types: Mapping[str, str], prefix: str = "") -> list[ColumnDefinition]:
        nulls = ", ".join(f"cast(null as {castable(type_)}) as {prefix}{name}" for name, type_ in types.items())
        return fields_of(self._job.session, f"select {nulls}")

    def create(self, relation: Relation, *, replace: bool = False) -> None:
        self.declare(relation, replace=replace)
        self.load(relation)

    def declare(self, relation: Relation, *, replace: bool = False) -> None:
        definitions = [f"{name} {type_}" for name, type_ in zip(self._names, self._types, strict=True)]
        self._job.write_main(self._job.statements.create_table(relation, definitions, replace=replace))

    def load(self, relation: Relation) -> None:
        job, table = self._job, self._table
        count = 0 if job.compiler.invocation.empty else table.row_count
        if count:
            unquoted = not self._quoted and not job.dry_run
            names = [each.name for each in (fields_of(job.session, relation) if unquoted else table.columns)]
            if count < DIRECT_LOAD_ROWS or not job.session.load_csv(relation, names, table.csv_text(), table.separator):
                job.session.load_rows(relation, names, table.rows())
            job.write(job.statements.analyze(relation))
        _report(job, count)

    def agate_table(self) -> AgateTable:
        """Return the whole file in memory, as dbt hands it to macros. A column with a declared type is text."""
        columns = self._table.columns
        readers = [str if each.name in self._declared else _READERS.get(each.kind, Decimal) for each in columns]
        rows = () if self._job.compiler.invocation.empty else self._table.rows()
        typed = (
            [None if text is None else read(text) for read, text in zip(readers, row, strict=True)] for row in rows
        )
        return AgateTable((column.name for column in columns), typed)


def column_type(column: CsvColumn, declared: Mapping[str, str], adapter: Adapter) -> str:
    """Return the type that a seed's column gets: the one in `column_types`, or else the one that its values need."""
    statements = adapter.statements
    if column.name in declared:
        return declared[column.name]
    if column.kind != "decimal":
        return statements.seed_types[column.kind]
    if column.digits > statements.max_decimal_digits:
        raise CompilationError(
            f"Column '{column.name}' has a number of {column.digits} digits, and {adapter.type} keeps "
            f"{statements.max_decimal_digits} exactly. Give it a text or floating-point type in `column_types`."
        )
    return statements.wide_integer_type.format(max(column.digits, 38))


def castable(declared: str) -> str:
    """Return the type of a column's definition, in a form that `cast` takes."""
    type_ = _CLAUSE.sub("", declared)
    return _SERIAL_TYPES.get(type_.lower(), type_)
