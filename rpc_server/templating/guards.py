"""Operators, methods and filters whose result can dwarf their input, refused before they allocate it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from typing import Any

from jinja2.filters import FILTERS, make_attrgetter

from rpc_server.errors import LimitExceeded
from rpc_server.templating.limits import (
    MAX_RANGE,
    SEQUENCES,
    TEXTS,
    Counted,
    check_bits,
    check_items,
    check_text,
    checked,
    current_scope,
    printed_size,
    to_text,
)

Function = Callable[..., Any]

_PERCENT_FIELD = re.compile(r"%(\([^%]*?\))?[-+ #0]*+(\*|\d*+)(?:\.(\*|\d*+))?+.", re.DOTALL)


def add(left: Any, right: Any) -> Any:
    return checked(left + right)


def multiply(left: Any, right: Any) -> Any:
    if isinstance(left, int) and isinstance(right, int):
        check_bits(left.bit_length() + right.bit_length())
        return left * right
    for sequence, times in (left, right), (right, left):
        if isinstance(sequence, SEQUENCES) and isinstance(times, int):
            (check_text if isinstance(sequence, TEXTS) else check_items)(len(sequence) * times)
    return checked(left * right)


def power(base: Any, exponent: Any) -> Any:
    if isinstance(base, int) and isinstance(exponent, int) and base:
        check_bits((base.bit_length() - 1) * exponent)
    return base**exponent


def modulo(left: Any, right: Any) -> Any:
    if isinstance(left, TEXTS):
        _check_percent(left if isinstance(left, str) else left.decode("latin-1"), right)
    return checked(left % right)


def _check_percent(template: str, values: Any) -> None:
    size = printed_size(values)
    for key, *numbers in _PERCENT_FIELD.findall(template):
        if key and isinstance(values, Mapping):
            size += printed_size(values.get(key[1:-1]))
        size += sum(int(number[:20]) for number in numbers if number.isdecimal())
        if "*" in numbers and isinstance(values, tuple):
            size += sum(abs(value) for value in values if isinstance(value, int))
        check_text(size)


def concatenate(parts: list[Any]) -> str:
    texts = [part if type(part) is str else to_text(part) for part in parts]
    check_text(sum(map(len, texts)))
    return checked("".join(texts))


def bounded_range(*args: int) -> range:
    numbers = range(*args)
    if numbers[MAX_RANGE:]:
        raise LimitExceeded(f"Range too big: the limit is {MAX_RANGE:,} items.")
    current_scope().check()
    return numbers


# Each check below takes the arguments of what it guards, the subject first.


def _padding(subject: Any, width: Any = 0, *_: Any, length: Any = 0, **__: Any) -> None:
    check_text(max(_whole(width), _whole(length)))


def _expandtabs(text: Any, tabsize: Any = 8) -> None:
    check_text(text.count("\t" if isinstance(text, str) else b"\t") * _whole(tabsize))


def _replace(text: Any, old: Any, new: Any, count: Any = None) -> None:
    if not isinstance(text, bytes):
        text, old, new = to_text(text), to_text(old), to_text(new)
    if len(new) > len(old):
        times = text.count(old) if count is None or count < 0 else min(count, text.count(old))
        check_text(len(text) + times * (len(new) - len(old)))


def _translate(text: Any, table: Any, *_: Any, **__: Any) -> None:
    if isinstance(table, dict):
        check_text(len(text) * max(map(printed_size, table.values()), default=1))


def _indent(s: Any, width: Any = 4, *_: Any, **__: Any) -> None:
    check_text((to_text(s).count("\n") + 1) * (len(width) if isinstance(width, str) else _whole(width)))


def _wordwrap(
    s: Any, width: Any = 79, break_long_words: Any = True, wrapstring: Any = None, *_: Any, **__: Any
) -> None:
    text = to_text(s)
    check_text((2 * len(text) // max(_whole(width), 1) + text.count("\n")) * len(wrapstring or "\n"))


def _batch(value: Any, linecount: Any, fill_with: Any = None) -> None:
    if fill_with is not None:
        check_items(_whole(linecount))


def _slice(value: Any, slices: Any, fill_with: Any = None) -> None:
    check_items(_whole(slices))


def _round(value: Any, precision: Any = 0, method: Any = None) -> None:
    check_bits(3 * abs(_whole(precision)))


def _format(value: Any, /, *args: Any, **kwargs: Any) -> None:
    _check_percent(to_text(value), kwargs or args)


def _tojson(value: Any, indent: Any = None) -> None:
    check_text(printed_size(value) * (len(indent) if isinstance(indent, str) else _whole(indent)) // 4)


def _printing(*args: Any, **kwargs: Any) -> None:
    if args and type(args[0]) is not str:
        printed_size(args[0])


def _whole(number: Any) -> int:
    return number if isinstance(number, int) else 0


_METHOD_CHECKS: dict[str, Function] = {
    **dict.fromkeys(("center", "ljust", "rjust", "zfill", "to_bytes"), _padding),
    "expandtabs": _expandtabs,
    "replace": _replace,
    "translate": _translate,
}
_PRINTING_FILTERS = (
    "capitalize e escape forceescape lower pprint safe string striptags title trim upper urlencode urlize wordcount "
    "xmlattr"
)
_FILTER_CHECKS: dict[str, Function] = {
    **dict.fromkeys(_PRINTING_FILTERS.split(), _printing),
    "batch": _batch,
    "center": _padding,
    "format": _format,
    "indent": _indent,
    "replace": _replace,
    "round": _round,
    "slice": _slice,
    "tojson": _tojson,
    "wordwrap": _wordwrap,
}
GUARDED_METHODS = frozenset({*_METHOD_CHECKS, "join", "append", "extend", "insert"})


def guard_method(name: str, method: Function, subject: Any) -> Function | None:
    """Return a stand-in for one of `GUARDED_METHODS`, or None if on this subject it needs none."""
    if isinstance(subject, list):
        check_items(len(subject))
        return None
    if not isinstance(subject, (str, bytes, int)):
        return None

    def guarded(*args: Any, **kwargs: Any) -> Any:
        if name != "join":
            _METHOD_CHECKS[name](subject, *args, **kwargs)
        elif len(args) == 1:
            args = (_joinable(args[0], subject),)
        return checked(method(*args, **kwargs))

    return guarded


def _joinable(items: Iterable[Any], separator: Any) -> list[Any]:
    kept, size, gap = [], 0, printed_size(separator)
    for item in items:
        kept.append(item)
        size += gap + (len(item) if type(item) is str else printed_size(item))
        check_text(size)
    return kept


def _guard_filter(function: Function, check: Function) -> Function:
    passed = int(hasattr(function, "jinja_pass_arg"))

    @wraps(function)
    def guarded(*args: Any, **kwargs: Any) -> Any:
        check(*args[passed:], **kwargs)
        return function(*args, **kwargs)

    return guarded


@wraps(FILTERS["join"])
def _join(context: Any, value: Any, d: Any = "", attribute: Any = None) -> Any:
    if attribute is not None:
        value = map(make_attrgetter(context.environment, attribute), value)
    return str(d).join(map(str, _joinable(value, d)))


@wraps(FILTERS["sum"])
def _sum(context: Any, iterable: Any, attribute: Any = None, start: Any = 0) -> Any:
    """Return Jinja's `sum`. Adding up lists takes quadratic time, so the deadline is watched."""
    return FILTERS["sum"](context, Counted(iterable), attribute, start)


GUARDED_FILTERS: Mapping[str, Function] = {
    **{name: _guard_filter(FILTERS[name], check) for name, check in _FILTER_CHECKS.items()},
    "join": _join,
    "sum": _sum,
}
