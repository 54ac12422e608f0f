"""Rows as `values` lists. They are literals, since the warehouse takes only a few hundred parameters."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from rpc_server.adapters.databricks.dialect import literal
from rpc_server.adapters.sqltext import value_lists

#: The most rows in one insert.
CHUNK_ROWS = 10_000
#: An insert is also cut at this many characters, to stay under the warehouse's 16 MiB in any script.
CHUNK_CHARACTERS = 3 * 2**20

_WHOLE = re.compile(r"-?[0-9]{1,18}")
_INTEGER_TYPES = frozenset({"tinyint", "smallint", "int", "bigint"})


def chunks(rows: Iterable[Sequence[Any]], types: Sequence[str]) -> Iterator[list[str]]:
    """Return lists of bracketed rows, each as many as one statement takes."""
    writers = [_writer(type_) for type_ in types]
    constants = (
        ("null" if value is None else write(value) for write, value in zip(writers, row, strict=True)) for row in rows
    )
    return value_lists(constants, CHUNK_ROWS, CHUNK_CHARACTERS)


def _writer(type_: str) -> Callable[[Any], str]:
    """Return what writes a value as a literal of the column's own type.

    Left to find a common type for a list, the warehouse may round.
    """

    def text(value: Any) -> str:
        return literal(str(value))

    def cast(value: Any) -> str:
        return f"X'{value.hex()}'" if isinstance(value, bytes) else f"cast({text(value)} as {type_})"

    def whole(value: Any) -> str:
        return str(value) if _WHOLE.fullmatch(str(value)) else cast(value)

    # A cast to varchar(n) could cut a value short, where the insert refuses it.
    if type_.startswith(("string", "varchar", "char")):
        return text
    return whole if type_ in _INTEGER_TYPES else cast
