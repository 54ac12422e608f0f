"""Periods of event time: the batches of a microbatch model, and the window of a sample."""

from __future__ import annotations

import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

from rpc_server.errors import CompilationError, Error, InvalidParams, LimitExceeded
from rpc_server.yamlio import load_yaml

# Ten years of hourly batches fit.
MAX_BATCHES = 100_000
BATCH_IDS = {"hour": "%Y%m%dT%H", "day": "%Y%m%d", "month": "%Y%m", "year": "%Y"}

Window = tuple[datetime, datetime]


def sample_window(sample: str | Mapping[str, object], now: datetime) -> Window:
    """Return the period that dbt's `--sample` means: "3 days" up to now, or a `start` and an `end`."""
    try:
        if isinstance(sample, str) and (
            match := re.fullmatch(r"(\d+) +(hour|day|month|year)s?", sample.strip().lower())
        ):
            return shifted(now, match[2], -int(match[1])), now
        bounds = load_yaml(sample, None) if isinstance(sample, str) else sample
        if isinstance(bounds, Mapping) and set(bounds) == {"start", "end"}:
            start, end = utc_moment(bounds["start"]), utc_moment(bounds["end"])
            if start < end:
                return start, end
    except (Error, ValueError, OverflowError):
        pass
    raise InvalidParams(
        "Invalid param 'sample': give a number of hours, days, months or years, such as '3 days', or a start and a "
        "later end, such as {start: 2024-01-01, end: 2024-01-31}.",
        param="sample",
    )


def windows(size: str, start: datetime | None, end: datetime, lookback: int) -> list[Window]:
    """Return the periods from `start` to `end`. With no start, the last one and `lookback` before it."""
    if size not in BATCH_IDS:
        raise CompilationError(f"`batch_size` is hour, day, month or year, not '{size}'.")
    last = shifted(end, size, 0)
    stop = last if last == end else shifted(end, size, 1)
    first = shifted(start, size, 0) if start else shifted(stop, size, -1 - lookback)
    if first > stop:
        raise CompilationError(f"The first batch would start at {first}, after the end at {stop}.")
    periods: list[Window] = []
    while first < stop or not periods:
        following = shifted(first, size, 1)
        periods.append((first, min(following, stop)))
        first = following
        if len(periods) > MAX_BATCHES:
            raise LimitExceeded(f"This is more than {MAX_BATCHES:,} batches. Use a later `begin` or a larger size.")
    return periods


def shifted(moment: datetime, size: str, count: int) -> datetime:
    """Return the start of the period that is `count` periods after the one of `moment`."""
    hour = moment.replace(minute=0, second=0, microsecond=0)
    if size == "hour":
        return hour + timedelta(hours=count)
    if size == "day":
        return hour.replace(hour=0) + timedelta(days=count)
    if size == "year":
        return datetime(moment.year + count, 1, 1, tzinfo=UTC)
    year, month = divmod(moment.year * 12 + moment.month - 1 + count, 12)
    return datetime(year, month + 1, 1, tzinfo=UTC)


def utc_moment(value: object) -> datetime:
    """Return a date or a time as UTC. As in dbt, any offset that it has is ignored."""
    try:
        return datetime.fromisoformat(str(value)).replace(tzinfo=UTC)
    except ValueError:
        raise CompilationError(f"'{value}' is not a date or a time in ISO form, such as 2024-01-31.") from None
