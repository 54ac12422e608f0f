"""The ways in which a value may be spelled in a seed, and the plain form that every engine reads."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Callable, Collection, Sequence
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import partial

NULLS = frozenset({"", "null"})
_CURRENCY_SIGNS = "؋$ƒ៛¥₡₱£€¢﷼₪₩₭₮₦฿₤₫"
# Past this, an exponent is left for the engine to refuse rather than written out.
_MAX_EXPONENT = 1000


class Spelling:
    """`parse` gives a value's plain form, or raises ValueError.

    `plain` is the pattern of values that need no change. One match over a whole chunk then takes the place of a call
    for each value, which is most of what makes large seeds quick. `verify` raises for a plain value that is impossible.
    """

    def __init__(
        self, parse: Callable[[str], str], plain: str = "", verify: Callable[[str], object] | None = None
    ) -> None:
        self.parse = parse
        self._plain = re.compile(rf"(?:(?:{plain})?\n)*+", re.ASCII)
        self._verify = verify

    def read(self, values: Sequence[str]) -> Sequence[str | None]:
        """The plain form of each value, or None for a null."""
        if self._all_plain(values):
            if self._verify:
                deque(map(self._verify, filter(None, values)), maxlen=0)
            return [value or None for value in values] if "" in values else values
        return [None if (value := raw.strip()).lower() in NULLS else self.parse(value) for raw in values]

    def rejects(self, value: str) -> bool:
        try:
            self.read([value])
        except ValueError:
            return True
        return False

    def _all_plain(self, values: Collection[str]) -> bool:
        text = "\n".join(values) + "\n"
        return self._plain.fullmatch(text) is not None and text.count("\n") == len(values)


def read_text(values: Sequence[str]) -> Sequence[str | None]:
    if "null" not in "".join(values).lower() and all(map(str.strip, values)):
        return values
    return [None if value.strip().lower() in NULLS else value for value in values]


# Numbers

_GROUPED = {
    ".": re.compile(r"\+?[1-9]\d{0,2}(?:,\d{2,3})*,\d{3}(?:\.\d*)?"),
    ",": re.compile(r"\+?[1-9]\d{0,2}(?:\.\d{3})+(?:,\d*)?"),
}
_SPACES = re.compile(r"(?<=\d)[ '’\u00a0\u202f](?=\d{3})")


def _number(value: str, point: str = ".") -> str:
    """A number as dbt takes it, with `%` and currency signs dropped, but with groups only where groups can be."""
    body = value.strip("%")
    sign = "-" if body.startswith("-") else ""
    body = body.removeprefix("-").strip(_CURRENCY_SIGNS).strip()
    group = "," if point == "." else "."
    if group in body and not _GROUPED[point].fullmatch(body):
        raise ValueError(value)
    try:
        number = Decimal(sign + body.replace(group, "").replace(point, "."))
    except ArithmeticError:
        raise ValueError(value) from None
    if number.is_nan():
        return "NaN"
    return format(number, "f" if abs(number.adjusted()) < _MAX_EXPONENT else "e")


def _typed_number(value: str, point: str) -> str:
    """Where the column is known to hold numbers, `1 234`, `(5)` and `5-` are numbers too."""
    body = _SPACES.sub("", value).replace("\u2212", "-")
    if negative := re.fullmatch(r"\((.+)\)|(.+)-", body):
        body = f"-{negative[1] or negative[2]}"
    return _number(body, point)


def _whole(value: str, point: str) -> str:
    return _number(value, point).partition(".")[0]


_INTEGER = r"-?\d{1,38}"
_DECIMAL = rf"{_INTEGER}(?:\.\d+)?"
POINT_NUMBER = Spelling(_number, _DECIMAL)
COMMA_NUMBER = Spelling(partial(_number, point=","), _INTEGER)
TYPED_POINT_NUMBER = Spelling(partial(_typed_number, point="."), _DECIMAL)
TYPED_COMMA_NUMBER = Spelling(partial(_typed_number, point=","), _INTEGER)
# The same spellings, for a column in which every fraction is zero.
WHOLE = {
    POINT_NUMBER: Spelling(partial(_whole, point="."), _INTEGER),
    COMMA_NUMBER: Spelling(partial(_whole, point=","), _INTEGER),
}


# Booleans, dates and times, as dbt infers them


def _boolean(value: str) -> str:
    if value.lower() not in ("true", "false"):
        raise ValueError(value)
    return value.lower()


def _iso_timestamp(value: str) -> str:
    """An instant with an offset is given in UTC, since the column has no zone."""
    if "T" not in value or " " in value:
        raise ValueError(value)
    moment = datetime.fromisoformat(value)
    try:
        return str(moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment)
    except OverflowError:
        raise ValueError(value) from None


_DAY, _CLOCK = r"\d{4}-\d\d-\d\d", r"\d\d:\d\d:\d\d"
BOOLEAN = Spelling(_boolean, "true|false")
DATE = Spelling(lambda value: str(datetime.strptime(value, "%Y-%m-%d").date()), _DAY, date.fromisoformat)
TIMESTAMP = Spelling(
    lambda value: str(datetime.strptime(value, "%Y-%m-%d %H:%M:%S")), f"{_DAY} {_CLOCK}", datetime.fromisoformat
)
ISO_TIMESTAMP = Spelling(_iso_timestamp, rf"{_DAY}T{_CLOCK}(?:\.\d{{1,6}})?", datetime.fromisoformat)


# Dates in a column that `column_types` says holds them

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_PART = r"(\d{1,4}|[A-Za-z]{3,9})(?:st|nd|rd|th)?"
_LOCAL_DATE = re.compile(
    rf"(?:[A-Za-z]{{3,9}},? )??{_PART}[-/., ]+{_PART}[-/., ]+(\d{{1,4}})"
    r"(?:,?[ T]+(\d{1,2})(:[\d:.]+)(?: ?([AaPp][Mm]))?(.*))?"
)


def _local_date(value: str, day_first: bool) -> str:
    """Forms that only an engine knows, such as `infinity`, are left to it."""
    if not (match := _LOCAL_DATE.fullmatch(value)):
        if re.fullmatch(r"\d{1,5}(?:\.\d+)?", value):
            raise ValueError(value)  # A spreadsheet's count of days, from a first day that depends on the program.
        return value
    first, second, third, hour, rest, half, zone = match.groups()
    if first.isdigit() and len(first) == 4:
        year, month, day = first, second, third
    elif first.isdigit() and (day_first or not second.isdigit()):
        day, month, year = first, second, third
    else:
        month, day, year = first, second, third
    if len(year) != 4:
        raise ValueError(value)
    plain = str(date(int(year), int(month) if month.isdigit() else _MONTHS.index(month[:3].lower()) + 1, int(day)))
    if hour is None:
        return plain
    hours = int(hour) % 12 + 12 * (half.lower() == "pm") if half else int(hour)
    seconds = ":00" if rest.count(":") == 1 else ""
    return f"{plain} {hours:02}{rest}{seconds}{zone}"


_ISO = rf"{_DAY}(?:[ T]{_CLOCK}[^\n]*)?"
DAY_FIRST, MONTH_FIRST = (
    Spelling(partial(_local_date, day_first=day_first), _ISO, lambda value: date.fromisoformat(value[:10]))
    for day_first in (True, False)
)


def looks_like_date(value: str) -> bool:
    return _LOCAL_DATE.fullmatch(value) is not None and not (DAY_FIRST.rejects(value) and MONTH_FIRST.rejects(value))
