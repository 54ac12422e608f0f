"""ISO 8601 for the values that Python's own types cannot hold, from the text that PostgreSQL and DuckDB print."""

from __future__ import annotations

import re

_MOMENT = re.compile(r"(\d+)(-\d\d-\d\d)(?: (\d\S*))?")
_BEFORE_CHRIST = re.compile(r" \(?BC\)?")
_WHOLE_HOURS = re.compile(r"[+-]\d\d$")
_INTERVAL = re.compile(
    r"(?:([+-]?\d+) years? ?)?(?:([+-]?\d+) mon\w* ?)?(?:([+-]?\d+) days? ?)?(?:([+-]?)(\d+):(\d\d):(\d\d)(\.\d+)?)?"
)
_POSITIVE_PART = re.compile(r"[A-Z]\d")
_INFINITIES = {"infinity": "Infinity", "-infinity": "-Infinity"}


def moment(text: str) -> str:
    """Return a date or timestamp in ISO 8601.

    ISO 8601 has a year zero, so 44 BC is -0043; years past 9999 take a plus sign.
    """
    text, before_christ = _BEFORE_CHRIST.subn("", text)
    if not (match := _MOMENT.fullmatch(text)):
        return _INFINITIES.get(text, text)
    year = 1 - int(match[1]) if before_christ else int(match[1])
    date = f"{year:04d}{match[2]}" if 0 <= year <= 9999 else f"{year:+05d}{match[2]}"
    return f"{date}T{time_of_day(match[3])}" if match[3] else date


def time_of_day(text: str) -> str:
    return f"{text}:00" if _WHOLE_HOURS.search(text) else text


def duration(text: str) -> str:
    """Return an interval in ISO 8601.

    Months, days and time stay apart, and may differ in sign, since none converts to another.
    """
    if not (match := _INTERVAL.fullmatch(text)):
        return _INFINITIES.get(text, text)
    years, months, days, sign, hours, minutes, seconds, fraction = match.groups("")
    sign = sign.strip("+")
    date = "".join(f"{int(n)}{unit}" for n, unit in ((years, "Y"), (months, "M"), (days, "D")) if int(n or 0))
    time = "".join(f"{sign}{int(n)}{unit}" for n, unit in ((hours, "H"), (minutes, "M")) if int(n or 0))
    if int(seconds or 0) or fraction:
        time += f"{sign}{int(seconds)}{fraction}S"
    text = f"P{date}T{time}" if time else f"P{date}" if date else "PT0S"
    # More parsers know one leading minus than a sign on each part.
    return text if _POSITIVE_PART.search(text) else f"-{text.replace('-', '')}"
