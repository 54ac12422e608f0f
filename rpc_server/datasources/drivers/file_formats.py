"""The DuckDB queries that read files with every digit, and with no guess at an ambiguous date or number."""

from __future__ import annotations

import csv
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from rpc_server.adapters import Relation
from rpc_server.adapters.duckdb.profile import literal
from rpc_server.adapters.transfer import MAX_DECIMAL_DIGITS, decimal_type
from rpc_server.datasources import Table
from rpc_server.datasources.drivers.engine import EngineDriver
from rpc_server.errors import DatabaseError
from rpc_server.sheets.reader import Sheet
from rpc_server.sheets.spellings import looks_like_date
from rpc_server.sheets.table import SeedTable

FORMATS = {".csv": "csv", ".tsv": "csv", ".json": "json", ".jsonl": "json", ".ndjson": "json", ".parquet": "parquet"}

_DAY, _CLOCK = r"\d{4}-\d\d-\d\d", r"[ T]\d\d:\d\d(:\d\d(\.\d{1,6})?)?"
#: A CSV column has the first of these types that all of its values are plainly written in. `007` is text.
_PLAIN = {
    "DECIMAL": r"-?(0|[1-9]\d*)(\.\d+)?",
    "DOUBLE": r"(?i)-?((0|[1-9]\d*)(\.\d+)?(e[-+]?\d+)?|inf(inity)?|nan)",
    "BOOLEAN": "(?i)true|false",
    "DATE": _DAY,
    "TIMESTAMP": f"{_DAY}({_CLOCK})?",
    "TIMESTAMPTZ": rf"{_DAY}{_CLOCK}(Z|[-+]\d\d(:?\d\d)?)",
    # Numbers and dates as people write them, which the reader of seeds either puts right or refuses.
    "SPELLED": r"(?i)\s*(null|true|false|-?[$€£]?(0([.,]\d+)?|[1-9]\d*([.,]\d+)*)(e[-+]?\d+)?|\d{1,4}[-/.]\w{1,9}[-/.]\d{1,4}([ T].*)?)?\s*",
}
_quote = Relation.quoted


class Reading(NamedTuple):
    query: str
    #: False if the query reads a copy, which goes when the driver closes.
    lasts: bool = True


@dataclass
class Reader:
    driver: EngineDriver
    table: Table
    #: The file or the folder, and the files that it stands for.
    path: Path
    files: Sequence[Path]

    def ask(self, sql: str) -> list[Any]:
        return self.driver.session.execute(sql).rows


def read(reader: Reader, format: str, delimiter: str) -> Reading:
    if format == "parquet":
        return Reading(f"select * from read_parquet({_listed(reader)}, union_by_name = true)")
    return _remembered(reader, lambda: _json(reader) if format == "json" else _csv(reader, delimiter))


def _remembered(reader: Reader, survey: Callable[[], Reading]) -> Reading:
    """Choosing types takes a pass over the files, so it is done again only when they change."""
    stats = [(file, file.stat()) for file in reader.files]
    stamp = [(file, each.st_size, each.st_mtime_ns, each.st_ctime_ns) for file, each in stats], reader.table.connector
    cache = reader.driver.source.cache
    known_stamp, reading = cache.get(reader.path, (None, None))
    if known_stamp != stamp and (reading := survey()).lasts:
        cache[reader.path] = stamp, reading
    return reading


def _pattern(path: Path) -> str:
    """DuckDB takes every path for a pattern."""
    return re.sub(r"[*?\[]", r"[\g<0>]", str(path))


def _listed(reader: Reader) -> str:
    """A folder is given as a pattern where that finds the same files, so that a view of it sees later ones."""
    if reader.path.is_dir():
        wildcard = f"**/*{reader.files[0].suffix}"
        if sorted(reader.path.glob(wildcard)) == reader.files:
            return literal(f"{_pattern(reader.path)}/{wildcard}") + ", hive_partitioning = " + _partitioned(reader)
    files = ", ".join(literal(_pattern(file)) for file in reader.files)
    return f"[{files}], hive_partitioning = {_partitioned(reader)}"


def _partitioned(reader: Reader) -> str:
    """Only `key=value` folders inside the table's own count."""
    return str(reader.path.is_dir() and "=" in str(reader.files[0].parent.relative_to(reader.path)))


# JSON


def _json(reader: Reader) -> Reading:
    detecting = f"read_json({_listed(reader)}, union_by_name = true, sample_size = -1, dateformat = 'iso')"
    types = {name: type_ for name, type_, *_ in reader.ask(f"describe from {detecting}")}
    exact = {name: _exact_number(reader, name) for name, type_ in types.items() if type_ == "DOUBLE"}
    if all(type_ == "DOUBLE" for type_ in exact.values()):
        return Reading(f"select * from {detecting}")
    return Reading(f"select * from {_json_as(reader, types | exact)}")


def _json_as(reader: Reader, types: Mapping[str, str]) -> str:
    columns = ", ".join(f"{literal(name)}: {literal(type_)}" for name, type_ in types.items())
    return f"read_json({_listed(reader)}, records = true, columns = {{{columns}}})"


def _exact_number(reader: Reader, name: str) -> str:
    """A decimal type for a column of which a double would lose digits."""
    column = _quote(name)
    with suppress(DatabaseError):  # Numbers past any decimal's range are doubles indeed.
        ((largest,),) = reader.ask(f"select max(abs({column})) from {_json_as(reader, {name: 'DOUBLE'})}")
        if (room := MAX_DECIMAL_DIGITS - len(f"{largest:.0f}") - 1) >= 0:
            wide = decimal_type(0, room)
            lost = f"bool_or({column} <> {column}::VARCHAR::DOUBLE::VARCHAR::{wide})"
            scale = f"max(length(rtrim(split_part({column}::VARCHAR, '.', 2), '0')))"
            ((loses, digits),) = reader.ask(f"select {lost}, {scale} from {_json_as(reader, {name: wide})}")
            return decimal_type(0, digits) if loses else "DOUBLE"
    return "DOUBLE"


# CSV


def _csv(reader: Reader, delimiter: str) -> Reading:
    """A plain file is read where it is. Any other goes through the reader of seeds, into a plain copy."""
    sheets = [Sheet(file, delimiter, _shown(reader, file)) for file in reader.files]
    names = sheets[0].layout.names
    if odd := next((sheet for sheet in sheets if sheet.layout.names != names), None):
        raise DatabaseError(f"its columns are not those of {sheets[0].file}.", file=odd.file, line=odd.layout.skip)
    spelled: dict[str, str] | None = None
    if all(sheet.layout.skip == 1 and len(sheet.layout.header) == len(names) for sheet in sheets):
        with suppress(DatabaseError):  # Rows of other lengths, for one.
            text = _csv_text(_listed(reader), names, sheets[0].layout.separator)
            query, spelled, irregular = _typed(reader, text, names)
            if not spelled and not irregular:
                return Reading(query)
    if spelled is None:
        copy = _plain_copy(reader, sheets, _text_rows)
        query, spelled, _ = _typed(reader, copy, names)
        if not spelled:
            return Reading(query, lasts=False)
    declared = {name: "text" for name in names if name not in spelled}
    declared |= {name: "timestamp" for name, example in spelled.items() if looks_like_date(example)}
    declared |= {name: type_ for name in names if (type_ := reader.table.connector.get(f"column_types.{name}"))}
    copy = _plain_copy(reader, sheets, lambda sheet: SeedTable(sheet, declared, reader.driver.source.scope).rows())
    return Reading(_typed(reader, copy, names)[0], lasts=False)


def _shown(reader: Reader, file: Path) -> str:
    folder = reader.driver.source.folder
    return str(file.relative_to(folder) if file.is_relative_to(folder) else file)


def _text_rows(sheet: Sheet) -> Iterator[Sequence[str]]:
    for chunk in sheet.chunks():
        yield from zip(*chunk, strict=True)


def _plain_copy(reader: Reader, sheets: Sequence[Sheet], rows: Callable[[Sheet], Iterator[Sequence[Any]]]) -> str:
    path = Path(reader.driver.resources.enter_context(tempfile.TemporaryDirectory(prefix="rpc-server-")), "plain.csv")
    with open(path, "w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(names := sheets[0].layout.names)
        for sheet in sheets:
            reader.driver.source.scope.check()
            writer.writerows(rows(sheet))
    return _csv_text(f"{literal(_pattern(path))}, hive_partitioning = false", names, ",")


def _csv_text(files: str, names: Sequence[str], separator: str) -> str:
    columns = ", ".join(f"{literal(name)}: 'VARCHAR'" for name in names)
    dialect = f"delim = {literal(separator)}, quote = '\"', escape = '\"', header = true, auto_detect = false"
    return f"read_csv({files}, columns = {{{columns}}}, {dialect})"


def _typed(reader: Reader, text: str, names: Sequence[str]) -> tuple[str, dict[str, str], bool]:
    """The query with types, a value of each column that is not plainly spelled, and whether any row is no data."""
    columns = list(map(_quote, names))
    empty = f"trim(concat({', '.join(columns)})) = ''"
    header = " and ".join(f"{column} = {literal(name)}" for column, name in zip(columns, names, strict=True))
    irregular = f"bool_or({empty} or {header})" if len(names) > 1 else "false"
    *surveys, found = reader.ask(f"select {', '.join(map(_survey, columns))}, {irregular} from {text}")[0]
    types = [reader.table.connector.get(f"column_types.{n}") or _type(s) for n, s in zip(names, surveys, strict=True)]
    spelled = {
        name: survey["example"].strip()
        for name, survey, type_ in zip(names, surveys, types, strict=True)
        if _type(survey) == "SPELLED" and type_.lower() not in ("text", "varchar")
    }
    casts = (f"cast({column} as {_checked(type_)}) as {column}" for column, type_ in zip(columns, types, strict=True))
    return f"select * replace ({', '.join(casts)}) from {text}", spelled, bool(found)


def _survey(column: str) -> str:
    """Once a column is known to be of none of the types, the remaining tests cost little, so that one comes first."""
    fits = {type_: f"bool_and(regexp_full_match({column}, {literal(pattern)}))" for type_, pattern in _PLAIN.items()}
    fits["valid"] = f"bool_and({column} is null or {column}[5] <> '-' or try_cast({column}[:10] as DATE) is not null)"
    fits["whole"] = f"max(length(ltrim(split_part({column}, '.', 1), '-')))"
    fits["scale"] = f"max(length(split_part({column}, '.', 2)))"
    fits["example"] = f"max({column}[:60])"
    return "{" + ", ".join(f"'{key}': {aggregate}" for key, aggregate in fits.items()) + "}"


def _type(survey: Mapping[str, Any]) -> str:
    type_ = next((type_ for type_ in _PLAIN if survey[type_]), "VARCHAR")
    if type_ == "DECIMAL":
        fits_64_bits = not survey["scale"] and survey["whole"] <= 18
        return "BIGINT" if fits_64_bits else decimal_type(survey["whole"], survey["scale"])
    return type_ if survey["valid"] or type_ in ("DOUBLE", "SPELLED") else "VARCHAR"


def _checked(type_: str) -> str:
    if not re.fullmatch(r"[A-Za-z_ ]+(\(\d+(, ?\d+)?\))?", type_):
        raise DatabaseError(f"'{type_}' in `column_types` is not a type.")
    return "VARCHAR" if type_ == "SPELLED" else type_
