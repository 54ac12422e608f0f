"""When a materialized view or a streaming table refreshes itself."""

from __future__ import annotations

import re
from typing import Self

from msgspec import Struct, ValidationError, convert

from rpc_server.adapters.databricks.dialect import literal
from rpc_server.errors import CompilationError

_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86400, "week": 604800}
_PERIOD = re.compile(rf"\s*(\d+)\s+({'|'.join(_SECONDS)})s?\s*", re.IGNORECASE)


class Schedule(Struct, frozen=True, forbid_unknown_fields=True):
    """The config `schedule`. With nothing set, only a build refreshes."""

    cron: str | None = None
    time_zone_value: str | None = None
    every: str | None = None
    on_update: bool = False
    at_most_every: str | None = None

    @classmethod
    def of(cls, config: object) -> Self:
        try:
            schedule = convert(config or {}, cls, strict=False)
        except ValidationError as error:
            raise CompilationError(f"`schedule` is not valid: {error}.") from None
        if config and sum(map(bool, (schedule.cron, schedule.every, schedule.on_update))) != 1:
            raise CompilationError("`schedule` needs just one of `cron`, `every` and `on_update`.")
        schedule.described()
        return schedule

    @property
    def keeps_fresh(self) -> bool:
        """Whether the schedule makes a build's refresh needless. As in dbt-databricks, `cron` does not."""
        return bool(self.every or self.on_update)

    def clause(self) -> str:
        if self.cron:
            zone = f" at time zone {literal(self.time_zone_value)}" if self.time_zone_value else ""
            return f"schedule cron {literal(self.cron)}{zone}"
        if self.on_update:
            return "trigger on update" + (f" at most every interval {self.at_most_every}" if self.at_most_every else "")
        return f"schedule every {self.every}" if self.every else ""

    def change(self, held: str) -> str:
        """Return what follows `alter` to get here from the `Refresh Schedule` that `describe` shows, or nothing."""
        if _comparable(held) == _comparable(self.described()):
            return ""
        return f"{'add' if held == 'MANUAL' else 'alter'} {self.clause()}" if self.clause() else "drop schedule"

    def described(self) -> str:
        """Return this as `describe` would show it."""
        if self.cron:
            return f"CRON '{self.cron}' AT TIME ZONE '{self.time_zone_value or 'UTC'}'"
        if self.on_update and self.at_most_every:
            count, unit = _period(self.at_most_every)
            return f"TRIGGER ON UPDATE AT MOST EVERY INTERVAL {count * _SECONDS[unit]} SECONDS"
        if self.every:
            return "EVERY {} {}".format(*_period(self.every))
        return "TRIGGER ON UPDATE" if self.on_update else "MANUAL"


def _period(text: str) -> tuple[int, str]:
    if not (match := _PERIOD.fullmatch(text)):
        raise CompilationError(f"A period in `schedule` is a number and a unit, such as '2 hours', and not '{text}'.")
    return int(match[1]), match[2].lower()


def _comparable(described: str) -> str:
    return described.upper().replace("ETC/UTC", "UTC").removesuffix("S")
