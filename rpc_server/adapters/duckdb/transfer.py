"""Tables into and out of DuckDB. Bulk rows stay in a spool file behind a view, so they take no memory."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Generator, Iterable, Sequence
from contextlib import ExitStack, suppress

from rpc_server.adapters.duckdb.session import DuckDBSession
from rpc_server.adapters.session import Session
from rpc_server.adapters.sqltext import literal
from rpc_server.adapters.transfer import Feed, Field, Filter, Transfer
from rpc_server.errors import DatabaseError

#: The dialect is given in full. Detection is on all the same, as only then does DuckDB estimate the number of rows,
#: without which a join would hold all of them in memory.
CSV_DIALECT = "quote = '\"', escape = '\"', comment = '', skip = 0, auto_detect = true, sample_size = 1"

_PIECE_BYTES = 2**20
_SPOOLED = "header = false, delim = ',', new_line = '\\n', allow_quoted_nulls = false, compression = 'none'"
#: Text is the only form of these that other engines can take.
_OWN_KINDS = frozenset({"ENUM", "BIT", "BIGNUM", "VARIANT", "GEOMETRY"})


class DuckDBTransfer(Transfer):
    """Stages rows as a temporary view over a spool file or a table."""

    reaches_python = True

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        assert isinstance(session, DuckDBSession)
        self._files = session
        self._spools = ExitStack()

    def stage(self, name: str, fields: Sequence[Field], feed: Feed) -> None:
        source = None
        if feed.csv is not None and self.runs_duckdb_queries():
            source = self._spooled(feed.fields, feed.csv)
        elif feed.fields:
            source = self._loaded(f"{name}__rows", feed)
        places = {field.name: f"c{index}" for index, field in enumerate(feed.fields if source else ())}
        source = source or "(select 1) where false"
        columns = ", ".join(
            f"{self._typed(field, places.get(field.name))} as {self.quote(field.name)}" for field in fields
        )
        self.session.execute(f"create or replace temporary view {self.quote(name)} as select {columns} from {source}")
        self.session.execute(f"comment on view {self.quote(name)} is {self._new_mark(name)}")

    def is_staged(self, name: str) -> bool:
        found = f"select comment from duckdb_views() where temporary and view_name = {literal(name)}"
        return any(mark == self._marks.get(name) for (mark,) in self.session.execute(found).rows)

    def runs_duckdb_queries(self) -> bool:
        return self._files.reads_files()

    def compares_text_exactly(self) -> bool:
        return not self._setting("default_collation")

    def type_of(self, field: Field) -> str:
        return field.native or field.type

    def close(self) -> None:
        with suppress(OSError):
            self._spools.close()

    def _setting(self, name: str) -> bool:
        return bool(self.session.execute(f"select current_setting('{name}')").rows[0][0])

    def _spool(self) -> str:
        return os.path.join(self._spools.enter_context(self._files.spool_folder()), "rows.csv")

    def _spooled(self, fields: Sequence[Field], pieces: Iterable[bytes]) -> str | None:
        try:
            with open(path := self._spool(), "wb") as file:
                longest = max(map(file.write, pieces), default=0)
        except OSError as error:
            raise DatabaseError(f"Rows could not be spooled in {tempfile.gettempdir()}: {error.strerror}.") from None
        if not longest:
            return None
        # No row is longer than its piece. DuckDB holds several buffers for each thread, so they should be small.
        sizes = f"max_line_size = {longest + _PIECE_BYTES}, buffer_size = {2 * (longest + _PIECE_BYTES)}"
        columns = ", ".join(f"c{index}: {literal(self._carried_as(field))}" for index, field in enumerate(fields))
        return f"(select * from read_csv({literal(path)}, columns = {{{columns}}}, {CSV_DIALECT}, {_SPOOLED}, {sizes}))"

    def _loaded(self, name: str, feed: Feed) -> str:
        types = ["BLOB" if field.kind == "BLOB" else self._carried_as(field) for field in feed.fields]
        names = [f"c{index}" for index in range(len(types))]
        columns = ", ".join(map("{} {}".format, names, types))
        self.session.execute(f"create or replace temporary table {self.quote(name)} ({columns})")
        self.session.load_rows(self.session.adapter.Relation.create(identifier=name), names, feed.rows)
        # As a spool file has them.
        values = (f"'\\x' || hex({n}) as {n}" if type_ == "BLOB" else n for n, type_ in zip(names, types, strict=True))
        return f"(select {', '.join(values)} from {self.quote(name)})"

    def _carried_as(self, field: Field) -> str:
        return "VARCHAR" if field.native or field.kind in ("BLOB", "NESTED", "JSON") else field.type

    def _typed(self, field: Field, column: str | None) -> str:
        if column is not None and field.kind == "BLOB":
            return f"unhex({column}[3:])"
        if column is not None and field.kind == "NESTED" and not field.native:
            column = f"cast({column} as JSON)"
        return f"cast({column or 'null'} as {self.type_of(field)})"

    def fields(self, relation: str, native: bool = False) -> list[Field]:
        described = [Field(*row[:2]) for row in self.session.execute(f"describe select * from {relation}").rows]
        return [_portable(field, native) for field in described]

    def feed(self, relation: str, fields: Sequence[Field], filters: Iterable[Filter] = ()) -> Feed:
        feed = super().feed(relation, fields, filters)
        if self.runs_duckdb_queries():
            feed.csv = self._csv(self._select(relation, fields, filters, self._text))
        return feed

    def _value(self, field: Field) -> str:
        return self.quote(field.name) if field.kind == "BLOB" else self._text(field)

    def _text(self, field: Field) -> str:
        column = self.quote(field.name)
        if field.kind == "BLOB":
            return f"'\\x' || hex({column})"
        return f"cast({f'to_json({column})' if field.kind == 'NESTED' and not field.native else column} as VARCHAR)"

    def _csv(self, query: str) -> Generator[bytes]:
        path = self._spool()
        self.session.execute(f"copy ({query}) to {literal(path)} (format csv, header false, force_quote *)")
        with open(path, "rb") as file:
            while start := file.read(_PIECE_BYTES):
                lines = [start + file.readline()]
                quotes = lines[0].count(b'"')
                while quotes % 2:  # That line break was inside a value.
                    lines.append(file.readline())
                    quotes += lines[-1].count(b'"')
                yield b"".join(lines)


def _portable(field: Field, native: bool) -> Field:
    if native and (field.kind == "NESTED" or field.kind in _OWN_KINDS):
        return Field(field.name, field.type, field.type)
    return Field(field.name, "VARCHAR") if field.kind in _OWN_KINDS else field
