"""The seed lifecycle."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rpc_server.adapters.statements.columns import fields_of
from rpc_server.errors import CompilationError
from rpc_server.materializations.lifecycles import steps
from rpc_server.materializations.lifecycles.replace import Rows, replace_with_table
from rpc_server.tabular.reader import Sheet
from rpc_server.tabular.table import SeedTable

if TYPE_CHECKING:
    from rpc_server.adapters import Relation
    from rpc_server.materializations.lifecycles.job import Job
    from rpc_server.tabular.columns import CsvColumn

# An engine's own CSV reader is ten times quicker than sending rows, but costs more to start.
DIRECT_LOAD_ROWS = 1000


def build(job: Job) -> None:
    steps.refuse_unless_table(job, "seed")
    rows = SeedRows(job)
    steps.begin(job)
    if job.existing and job.statements.refills_seeds and not job.full_refresh and rows.fit(job.existing):
        job.write_main(job.statements.truncate(job.target))
        rows.load(job.target)
    elif job.existing is None and not job.transactional:
        # There are no earlier rows to keep, and the next run loads it whole, so it needs no staging table.
        rows.declare(job.target)
        job.unfinished = True
        rows.load(job.target)
        job.unfinished = False
    else:
        replace_with_table(job, rows)
        steps.create_indexes(job)
    steps.apply_grants(job)
    steps.apply_metadata(job)
    steps.persist_docs(job)
    steps.end(job)


class SeedRows(Rows):
    """The whole file is read and checked when this is made."""

    atomic = False

    def __init__(self, job: Job) -> None:
        self._job = job
        node, config = job.node, job.config
        path = job.compiler.project.config.packages[node.package_name].root / node.original_file_path
        sheet = Sheet(path, config.get("delimiter") or ",", node.original_file_path)
        self._declared = config.get("column_types") or {}
        self._table = SeedTable(sheet, self._declared, job.session.scope)
        self._types = [self._type(column) for column in self._table.columns]
        quoted = config.get("quote_columns")
        if not isinstance(quoted, bool | None):
            raise CompilationError(f"`quote_columns` is true or false, not {quoted!r}.")
        self._names = [job.adapter.quote(c.name) if quoted is not False else c.name for c in self._table.columns]
        for note in self._table.notes():
            job.warn(note)

    def fit(self, table: Relation) -> bool:
        nulls = ", ".join(f"cast(null as {t}) as {name}" for name, t in zip(self._names, self._types, strict=True))
        castable = not any("serial" in type_.lower() or _has_clause(type_) for type_ in self._types)
        return castable and fields_of(self._job.session, table) == fields_of(self._job.session, f"select {nulls}")

    def create(self, relation: Relation, *, replace: bool = False) -> None:
        self.declare(relation, replace=replace)
        self.load(relation)

    def declare(self, relation: Relation, *, replace: bool = False) -> None:
        definitions = [f"{name} {type_}" for name, type_ in zip(self._names, self._types, strict=True)]
        self._job.write_main(self._job.statements.create_table(relation, definitions, replace=replace))

    def load(self, relation: Relation) -> None:
        job, table, count = self._job, self._table, self._table.row_count
        if count:
            unquoted = job.config.get("quote_columns") is False and not job.dry_run
            names = [each.name for each in (fields_of(job.session, relation) if unquoted else table.columns)]
            if count < DIRECT_LOAD_ROWS or not job.session.load_csv(relation, names, table.csv_text(), table.separator):
                job.session.load_rows(relation, names, table.rows())
        code = "CREATE" if job.full_refresh else "INSERT"
        job.outcome.message, job.outcome.code, job.outcome.rows_affected = f"{code} {count}", code, count

    def _type(self, column: CsvColumn) -> str:
        statements = self._job.statements
        if column.kind == "declared":
            return self._declared[column.name]
        if column.kind != "decimal":
            return statements.seed_types[column.kind]
        if column.digits > statements.max_decimal_digits:
            raise CompilationError(
                f"Column '{column.name}' has a number of {column.digits} digits, and {self._job.adapter.type} keeps "
                f"{statements.max_decimal_digits} exactly. Give it a text or floating-point type in `column_types`."
            )
        return f"decimal({max(column.digits, 38)},0)"


def _has_clause(type_: str) -> bool:
    """`column_types` is pasted into `create table`, so some projects put constraints there."""
    return not {"null", "key", "unique", "default", "check", "references", "collate"}.isdisjoint(type_.lower().split())
