"""How a table is partitioned."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Self

from msgspec import Struct, ValidationError, convert

from rpc_server.errors import CompilationError


class Partitioning(Struct, frozen=True):
    """The config `partition_by`. Templates get one from `adapter.parse_partition_by`."""

    field: str
    data_type: str = "date"
    granularity: str = "day"
    range: dict[str, int] | None = None
    time_ingestion_partitioning: bool = False
    copy_partitions: bool = False

    @classmethod
    def parse(cls, config: object) -> Self | None:
        if config is None:
            return None
        if not isinstance(config, Mapping):
            raise CompilationError(f"`partition_by` is a dictionary with `field` and `data_type`, not {config!r}.")
        try:
            return convert({k: v.lower() if isinstance(v, str) else v for k, v in config.items()}, cls, strict=False)
        except ValidationError as error:
            raise CompilationError(f"`partition_by` is not valid: {error}.") from None

    def render(self, alias: str | None = None) -> str:
        """Return the expression that gives a row's partition."""
        column = f"{alias}.{self.field}" if alias else self.field
        as_it_is = self.data_type == "int64" or (self.data_type, self.granularity) == ("date", "day")
        return column if as_it_is else f"{self.data_type}_trunc({column}, {self.granularity})"

    def render_wrapped(self, alias: str | None = None) -> str:
        is_day = (self.data_type, self.granularity) == ("date", "day")
        return f"date({self.render(alias)})" if is_day else self.render(alias)

    def clause(self) -> str:
        if self.data_type != "int64":
            return f"partition by {self.render()}"
        return "partition by range_bucket({}, generate_array({}, {}, {}))".format(self.field, *self._bounds())

    def is_that_of(self, table: Any) -> bool:
        """Return whether the client's `Table` is partitioned in this way."""
        if by_range := table.range_partitioning:
            held = by_range.range_
            same = self.data_type == "int64" and (held.start, held.end, held.interval) == self._bounds()
            return same and by_range.field.lower() == self.field
        by_time = table.time_partitioning
        return bool(by_time) and (str(by_time.field).lower(), by_time.type_.lower()) == (self.field, self.granularity)

    def _bounds(self) -> tuple[int, ...]:
        try:
            return tuple((self.range or {})[key] for key in ("start", "end", "interval"))
        except KeyError:
            raise CompilationError("An int64 `partition_by` needs a `range` of start, end and interval.") from None
