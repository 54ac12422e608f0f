"""The ways in which a value may be spelled in a seed, and the plain form that every engine reads."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Sequence
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import partial

NULLS = frozenset({"", "null"})
#: The label of a row of totals.
TOTAL = re.compile(r"\s*(?:grand |sub)?(?:totals?|sum):?\s*", re.IGNORECASE)
_CURRENCY_SIGNS = "؋$ƒ៛¥₡₱£€¢﷼₪₩₭₮₦฿₤₫"
# Past this, an exponent is left for the engine to refuse rather than written out.
_MAX_EXPONENT = 1000


class Spelling:
    """`parse` gives a value's plain form, or raises ValueError.

    `plain` is the pattern of values that need no change. One match over a whole chunk then takes the place of a call
    for each value. `loadable` is that of values which engines' CSV readers take as `parse` does, if there are more.
    """

    def __init__(self, parse: Callable[[str], str], plain: str, loadable: str = "") -> None:
        self.parse = parse
        self.loadable = loadable or plain
        self._plain = re.compile(rf"(?:(?:{plain})?\n)*+", re.ASCII)

    def read(self, values: Sequence[str]) -> Sequence[str | None]:
        """The plain form of each value, or None for a null."""
        if self._all_plain(values):
            return [value or None for value in values] if "" in values else values
        read = {raw: None if (value := raw.strip()).lower() in NULLS else self.parse(value) for raw in set(values)}
        return list(map(read.__getitem__, values))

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


INTEGER = r"-?\d{1,38}+"
_DECIMAL = rf"{INTEGER}(?:\.\d++)?"
POINT_NUMBER = Spelling(_number, _DECIMAL, rf"{_DECIMAL}(?:[eE]-\d\d?)?")
COMMA_NUMBER = Spelling(partial(_number, point=","), INTEGER)
TYPED_POINT_NUMBER = Spelling(partial(_typed_number, point="."), _DECIMAL)
TYPED_COMMA_NUMBER = Spelling(partial(_typed_number, point=","), INTEGER)
# The same spellings, for a column in which every fraction is zero.
WHOLE = {
    POINT_NUMBER: Spelling(partial(_whole, point="."), INTEGER),
    COMMA_NUMBER: Spelling(partial(_whole, point=","), INTEGER),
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


# These match only days and times that exist.
_DAY = (
    r"[1-9]\d{3}-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)"
    r"|(?:[1-9]\d(?:0[48]|[2468][048]|[13579][26])|2000)-02-29"
)
_CLOCK = r"(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d"
_MOMENT = rf"(?:{_DAY})T{_CLOCK}(?:\.\d{{1,6}})?"
BOOLEAN = Spelling(_boolean, "true|false", "(?i:true|false)")
DATE = Spelling(lambda value: str(datetime.strptime(value, "%Y-%m-%d").date()), _DAY)
TIMESTAMP = Spelling(lambda value: str(datetime.strptime(value, "%Y-%m-%d %H:%M:%S")), f"(?:{_DAY}) {_CLOCK}")
ISO_TIMESTAMP = Spelling(_iso_timestamp, _MOMENT, f"{_MOMENT}Z?")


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


_ISO = rf"(?:{_DAY})(?:[ T]{_CLOCK}(?:\.\d+)?(?:Z|[-+][\d:]+)?)?"
DAY_FIRST, MONTH_FIRST = (Spelling(partial(_local_date, day_first=day_first), _ISO) for day_first in (True, False))


def looks_like_number(value: str) -> bool:
    """Whether it is a number only in a spelling that dbt does not know."""
    return POINT_NUMBER.rejects(value) and not (TYPED_POINT_NUMBER.rejects(value) and TYPED_COMMA_NUMBER.rejects(value))


def looks_like_date(value: str) -> bool:
    return _LOCAL_DATE.fullmatch(value) is not None and not (DAY_FIRST.rejects(value) and MONTH_FIRST.rejects(value))
