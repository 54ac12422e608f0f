"""The ways in which a CSV file may spell a value, and the plain form of it that every engine reads."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import cached_property, partial

#: What stands for a cell of `""`, where that is told from a cell with nothing in it.
QUOTED_EMPTY = '\0""'
CURRENCY_SIGNS = "؋$ƒ៛¥₡₱£€¢﷼₪₩₭₮₦฿₤₫"
_NULLS = ("", "null", QUOTED_EMPTY)
# Past this, an exponent is left for the engine to refuse rather than written out.
_MAX_EXPONENT = 1000


class Spelling:
    """One way to write a kind of value. `parse` returns a value's plain form, or raises ValueError.

    `forms` has, for each kind of value, the pattern of those that an engine loads as they are written. `plain` is the
    pattern of those that `parse` would not change, if that is narrower.
    """

    def __init__(self, parse: Callable[[str], str], forms: Mapping[str, str], plain: str = "") -> None:
        self.parse = parse
        self.forms = forms
        self._plain = plain or "|".join(forms.values())

    @cached_property
    def _all_plain(self) -> re.Pattern[str]:
        return re.compile(rf"(?:(?:{self._plain})?\n)*+", re.ASCII)

    def read(self, values: Sequence[str]) -> Sequence[str | None]:
        """Return the plain form of each value, or None for a null. One match over all of them spares most calls."""
        if self._all_plain.fullmatch(text := "\n".join(values) + "\n") and text.count("\n") == len(values):
            return [value or None for value in values] if "" in values else values
        read = {raw: None if (value := raw.strip()).lower() in _NULLS else self.parse(value) for raw in set(values)}
        return list(map(read.__getitem__, values))

    def rejects(self, value: str) -> bool:
        try:
            self.read([value])
        except ValueError:
            return True
        return False


_GROUPED = {
    ".": re.compile(r"\+?[1-9]\d{0,2}(?:,\d{2,3})*,\d{3}(?:\.\d*)?"),
    ",": re.compile(r"\+?[1-9]\d{0,2}(?:\.\d{3})+(?:,\d*)?"),
}
_SPACES = re.compile(r"(?<=\d)[ '’\u00a0\u202f](?=\d{3})")


def _number(value: str, point: str) -> str:
    """Read a number as dbt does, with `%` and currency signs dropped, but with groups only where groups can be."""
    body = value.strip("%")
    sign = "-" if body.startswith("-") else ""
    body = body.removeprefix("-").strip(CURRENCY_SIGNS).strip()
    group = "," if point == "." else "."
    if group in body and not _GROUPED[point].fullmatch(body):
        raise ValueError(value)
    try:
        number = Decimal(sign + body.replace(group, "").replace(point, "."))
    except ArithmeticError:
        raise ValueError(value) from None
    return "NaN" if number.is_nan() else format(number, "f" if abs(number.adjusted()) < _MAX_EXPONENT else "e")


def _ledger_number(value: str, point: str) -> str:
    """Read `1 234`, `(5)` and `5-` too."""
    body = _SPACES.sub("", value).replace("\u2212", "-")
    if negative := re.fullmatch(r"\((.+)\)|(.+)-", body):
        body = f"-{negative[1] or negative[2]}"
    return _number(body, point)


def _boolean(value: str) -> str:
    if value.lower() not in ("true", "false"):
        raise ValueError(value)
    return value.lower()


def _iso_timestamp(value: str) -> str:
    """Return a timestamp's plain form. One with an offset is given in UTC, since a seed's column has no zone."""
    if "T" not in value or " " in value:
        raise ValueError(value)
    moment = datetime.fromisoformat(value)
    try:
        return str(moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment)
    except OverflowError:
        raise ValueError(value) from None


# These match only days and times that exist.
_DAY = (
    r"(?:(?!0000)\d{4}-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)"
    r"|(?:[1-9]\d(?:0[48]|[2468][048]|[13579][26])|2000)-02-29)"
)
_CLOCK, _MICROSECONDS = r"(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d", r"(?:\.\d{1,6})?"
_TIME = rf"[ T]{_CLOCK}{_MICROSECONDS}"
_ZONE = r"(?:Z|[-+]\d\d(?::?\d\d)?)"
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_PART = r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?"
_LOCAL_DATE = re.compile(
    rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?{_PART}[-/., ]+{_PART}[-/., ]+(\d{{1,4}})"
    r"(?:,?[ T]+(\d{1,2})(:[\d:.]+)(?: ?([ap]m))?(.*))?",
    re.IGNORECASE,
)


def _local_date(value: str, day_first: bool, declared: bool) -> str:
    """Return a date's plain form.

    In a column that is `declared` to hold dates, forms that only an engine knows, such as `infinity`, are its.
    """
    if not (match := _LOCAL_DATE.fullmatch(value)):
        # A bare number is a spreadsheet's count of days, from a first day that depends on the program.
        if not declared or re.fullmatch(r"\d{1,5}(?:\.\d+)?", value):
            raise ValueError(value)
        return value
    first, second, third, hour, rest, half, zone = match.groups()
    if first.isdigit() and len(first) == 4:
        year, month, day = first, second, third
    elif first.isdigit() and (day_first or not second.isdigit()):
        day, month, year = first, second, third
    else:
        month, day, year = first, second, third
    number = int(month) if month.isdigit() else [name.startswith(month.lower()) for name in _MONTHS].index(True) + 1
    time = ""
    if hour is not None:
        hours = int(hour) % 12 + 12 * (half.lower() == "pm") if half else int(hour)
        time = f" {hours:02}{rest}{':00' if rest.count(':') == 1 else ''}{zone}"
    if len(year) != 4 or not (declared or re.fullmatch(f"(?:{_TIME}{_ZONE}?)?", time)):
        raise ValueError(value)
    return f"{date(int(year), number, int(day))}{time}"


def _numbers(parse: Callable[[str, str], str]) -> tuple[Spelling, Spelling]:
    point = Spelling(lambda value: parse(value, "."), {"number": r"-?\d{1,38}+(?:\.\d++)?"})
    return point, Spelling(lambda value: parse(value, ","), {"number": r"-?\d{1,38}+"})


def _dates(declared: bool) -> list[Spelling]:
    forms = {"date": _DAY, "timestamp": _DAY + _TIME, "timestamptz": _DAY + _TIME + _ZONE}
    return [Spelling(partial(_local_date, day_first=order, declared=declared), forms) for order in (False, True)]


_DBT_NUMBERS = _numbers(_number)
_BOOLEAN = Spelling(_boolean, {"boolean": "(?i:true|false)"}, "true|false")
_ISO_MOMENT = f"{_DAY}T{_CLOCK}{_MICROSECONDS}"

#: With a decimal point, and with a decimal comma.
NUMBERS = _numbers(_ledger_number)
POINTS, COMMAS = zip(_DBT_NUMBERS, NUMBERS, strict=True)
#: With the month first, and with the day first.
DATES, DECLARED_DATES = _dates(declared=False), _dates(declared=True)
#: What a column with no declared type may hold, in order of preference: as dbt has it for a seed, and otherwise.
DBT_SPELLINGS = (
    *_DBT_NUMBERS,
    Spelling(lambda value: str(datetime.strptime(value, "%Y-%m-%d").date()), {"date": _DAY}),
    Spelling(lambda value: str(datetime.strptime(value, "%Y-%m-%d %H:%M:%S")), {"timestamp": f"{_DAY} {_CLOCK}"}),
    Spelling(_iso_timestamp, {"timestamp": f"{_ISO_MOMENT}Z?"}, _ISO_MOMENT),
    _BOOLEAN,
)
SPELLINGS = (*NUMBERS, *DATES, _BOOLEAN)
