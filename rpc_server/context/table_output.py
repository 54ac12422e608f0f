"""Prints and saves the tables that templates hold."""

from __future__ import annotations

import csv
import io
from collections.abc import Callable
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from rpc_server.errors import CompilationError
from rpc_server.files import write_atomic

if TYPE_CHECKING:
    from rpc_server.context.tables import AgateTable, TableColumn

_MORE = "..."


class Output(NamedTuple):
    """Where a table's text goes: the task's log, since a server's standard output is nobody's console."""

    print: Callable[[str], object] = lambda text: None
    project_dir: Path | None = None

    def write_csv(self, path: str, text: str) -> None:
        """A request is not trusted with the rest of the disk, nor with the project's own SQL and YAML."""
        root = self.project_dir and self.project_dir.resolve()
        target = root and (root / path).resolve()
        if not (root and target and target.is_relative_to(root) and target.suffix.lower() == ".csv"):
            raise CompilationError(f"to_csv writes only .csv files inside the project, and '{path}' is not one.")
        target.parent.mkdir(parents=True, exist_ok=True)
        write_atomic(target, text.encode())


def as_csv(table: AgateTable, delimiter: str) -> str:
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator="\n")
    writer.writerow(table.column_names)
    writer.writerows([value.isoformat() if isinstance(value, date) else value for value in row] for row in table.rows)
    return text.getvalue()


def as_grid(table: AgateTable, rows: int | None, columns: int | None, width: int | None, precision: int | None) -> str:
    """A Markdown table, cut to the given sizes. None means no limit."""
    cells = [[_clipped(text, width) for text in _cells(column, rows, precision)] for column in table.columns[:columns]]
    to_left = [column.data_type.kind == "text" for column in table.columns[:columns]]
    if len(cells) < len(table.columns):
        cells.append([_MORE] * (1 + len(table.rows[:rows])))
        to_left.append(False)
    padded = []
    for (name, *values), left in zip(cells, to_left, strict=True):
        if rows is not None and rows < len(table):
            values.append(_MORE)
        size = max(map(len, [name, *values]))
        padded.append([text.ljust(size) if left else text.rjust(size) for text in (name, "-" * size, *values)])
    return "\n".join(f"| {' | '.join(line)} |" for line in zip(*padded, strict=True))


def _cells(column: TableColumn, rows: int | None, precision: int | None) -> list[str]:
    values = column[:rows]
    exponents = (value.normalize().as_tuple().exponent for value in values if isinstance(value, Decimal))
    places = max((-exponent for exponent in exponents if isinstance(exponent, int) and exponent < 0), default=0)
    shown = places if precision is None else min(places, precision)

    def text(value: Any) -> str:
        if isinstance(value, Decimal):
            return f"{value:,.{shown}f}{'…' if shown < places else ''}"
        return "" if value is None else str(value)

    return [column.name, *map(text, values)]


def _clipped(text: str, width: int | None) -> str:
    return text if width is None or len(text) <= width else text[: width - len(_MORE)] + _MORE
