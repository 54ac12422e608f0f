"""The microbatch strategy: the model is compiled and merged once for each period of time."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any

from rpc_server.adapters import EventTimeFilter
from rpc_server.errors import CompilationError, Error, LimitExceeded
from rpc_server.materializations.lifecycles.replace import Query, Rows

if TYPE_CHECKING:
    from rpc_server.adapters import Relation
    from rpc_server.manifest.nodes import Node
    from rpc_server.materializations.lifecycles.job import Job
    from rpc_server.materializations.lifecycles.merging import Merger

# Ten years of hourly batches fit.
MAX_BATCHES = 100_000
_BATCH_IDS = {"hour": "%Y%m%dT%H", "day": "%Y%m%d", "month": "%Y%m", "year": "%Y"}

Window = tuple[datetime, datetime]


class Batches(Rows):
    """All batches share one transaction, or one staging table, so a failure in any leaves the earlier data."""

    atomic = False

    def __init__(self, job: Job, merger: Merger, is_new: bool) -> None:
        for name in ("event_time", "batch_size", "begin"):
            if not job.config.get(name):
                raise CompilationError(f"A microbatch model needs the config `{name}`.")
        if job.node.language != "sql":
            raise CompilationError("The microbatch strategy is not supported for Python models.")
        self._job = job
        self._merger = merger
        invocation = job.compiler.invocation
        start, end = invocation.args.get("event_time_start"), invocation.args.get("event_time_end")
        lookback = job.config.get("lookback")
        self.windows = windows(
            job.config["batch_size"],
            _moment(start or job.config["begin"]) if start or is_new else None,
            _moment(end or invocation.started_at),
            1 if lookback is None else lookback,
        )
        self._first = self._compile(self.windows[0], None)
        self.replaces = self._first.replaces

    def create(self, relation: Relation, *, replace: bool = False) -> None:
        self._first.create(relation, replace=replace)
        self._merge(relation, self.windows[1:])

    def merge_into(self, table: Relation) -> None:
        self._merger.merge(self._first, table, self.windows[0])
        self._merge(table, self.windows[1:])

    def _merge(self, table: Relation, batches: Sequence[Window]) -> None:
        for window in batches:
            try:
                self._merger.merge(self._compile(window, table), table, window)
            except Error as error:
                error.message = f"{error.message}\nIn the batch from {window[0]} to {window[1]}."
                raise

    def _compile(self, window: Window, table: Relation | None) -> Query:
        """`table` holds the earlier batches of this run, if there are any."""
        job, (start, end) = self._job, window

        def within_window(parent: Node, relation: Relation) -> Relation:
            if not (column := parent.config.get("event_time")):
                return relation
            name = job.statements.column_name(parent.columns.get(column) or {"name": column})
            return relation.incorporate(event_time_filter=EventTimeFilter(name, start, end))

        model = job.compiler.project.manifest.to_dict(job.node)
        batch_id = start.strftime(_BATCH_IDS[job.config["batch_size"]])
        model["batch"] = {"id": batch_id, "event_time_start": start, "event_time_end": end}
        model["config"]["__dbt_internal_microbatch_event_time_start"] = start
        model["config"]["__dbt_internal_microbatch_event_time_end"] = end
        names: dict[str, Any] = {"model": model}
        later = {"this": table, "is_incremental": lambda: True, "should_full_refresh": lambda: False} if table else {}
        sql = job.compile(names=names | later, relations=within_window)
        job.context.names["this"] = job.target  # Post-hooks run once the table has its own name.
        return Query(job, sql)


def windows(size: str, start: datetime | None, end: datetime, lookback: int) -> list[Window]:
    """The periods from `start` to `end`. With no start, the last one and `lookback` before it."""
    if size not in _BATCH_IDS:
        raise CompilationError(f"`batch_size` is hour, day, month or year, not '{size}'.")
    last = _shifted(end, size, 0)
    stop = last if last == end else _shifted(end, size, 1)
    first = _shifted(start, size, 0) if start else _shifted(stop, size, -1 - lookback)
    if first > stop:
        raise CompilationError(f"The first batch would start at {first}, after the end at {stop}.")
    periods: list[Window] = []
    while first < stop or not periods:
        following = _shifted(first, size, 1)
        periods.append((first, min(following, stop)))
        first = following
        if len(periods) > MAX_BATCHES:
            raise LimitExceeded(f"This is more than {MAX_BATCHES:,} batches. Use a later `begin` or a larger size.")
    return periods


def _shifted(moment: datetime, size: str, count: int) -> datetime:
    """The start of the period that is `count` periods after the one of `moment`."""
    hour = moment.replace(minute=0, second=0, microsecond=0)
    if size == "hour":
        return hour + timedelta(hours=count)
    if size == "day":
        return hour.replace(hour=0) + timedelta(days=count)
    if size == "year":
        return datetime(moment.year + count, 1, 1, tzinfo=UTC)
    year, month = divmod(moment.year * 12 + moment.month - 1 + count, 12)
    return datetime(year, month + 1, 1, tzinfo=UTC)


def _moment(value: object) -> datetime:
    """As in dbt, the time is taken to be UTC, whatever offset it has."""
    try:
        return datetime.fromisoformat(str(value)).replace(tzinfo=UTC)
    except ValueError:
        raise CompilationError(f"'{value}' is not a date or a time in ISO form, such as 2024-01-31.") from None
