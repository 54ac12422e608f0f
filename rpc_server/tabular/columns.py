"""What one column of a CSV file holds, worked out from all of its values."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from itertools import islice

from rpc_server.tabular import spellings as s

#: The label of a row of totals.
TOTAL = r"(?i:(?:grand |sub)?(?:totals?|sum):?)"
#: A column with more kinds of odd values than this holds codes, of which most happen to be digits.
_FEW_STRAYS = 3
# A declared type is pasted into `create table`, so constraints may follow it.
_INTEGER_TYPE = re.compile(r"(u?(tiny|small|big|huge)?int(eger)?\d*|long|short|signed)(\s*\(.*\)|\s+(?!array)[a-z].*)?")
_FRACTIONAL_TYPE = re.compile(r"(numeric|decimal|number|float\d*|double( precision)?|real)\s*(\(.*\))?")
_TEMPORAL_TYPE = re.compile(r"(date|datetime|timestamp)[^\[]*")
_NOT_WHOLE = re.compile(r"\.\d*[1-9]|[NIe]")
_OCTET = r"(?:25[0-5]|2[0-4]\d|1?\d?\d)"
#: What a number's spelling tells beyond its value. A `code` could be a phone number, a part number or an address.
_MARKS = {
    name: re.compile(rf"^ *(?:{pattern}) *$", re.MULTILINE | re.IGNORECASE)
    for name, pattern in {
        "padded": r"[-+]?0\d.*",
        "code": rf"[+(].*|.*\d(?:-|[ _]\d.*)|\d+e\d+|{_OCTET}(?:\.{_OCTET}){{3}}",
        "negative": r"[-−].*",
        "comma": r".*,.*",
        "inexact": r".*\de[-+]?\d+|-?(?:nan|inf|infinity)",
    }.items()
}
_UNIT = re.compile(f"[%{s.CURRENCY_SIGNS}]")
#: No program prints a double with 18 digits, and a double holds every integer of 15.
_LONG = r"\d{16}|[1-9][\d.]{18}|0\.0*+\d{18}"


class Reading:
    """What one spelling makes of a column's values so far."""

    def __init__(self, spelling: s.Spelling) -> None:
        self.spelling = spelling
        #: The values that it cannot read. It is given up once they are more than a few strays.
        self.odd: Counter[str] = Counter()
        self.is_live = True
        self.kinds = set() if len(spelling.forms) > 1 else set(spelling.forms)
        # Of numbers: the first with a fraction, the first that a double would change, and their sizes.
        self.fraction: str | None = None
        self.long: str | None = None
        self.digits = self.scale = self.bits = 0

    def add(self, values: Sequence[str], filled: int) -> Sequence[str | None]:
        """Take more values, after which the column has `filled` that are not empty. Return their plain forms."""
        try:
            plain = self.spelling.read(values)
        except ValueError:
            counts = Counter(values)
            self.odd.update(
                {odd: counts[odd] for odd in islice(filter(self.spelling.rejects, counts), _FEW_STRAYS + 1)}
            )
            self.is_live = len(self.odd) <= _FEW_STRAYS and 2 * self.odd.total() < filled
            return self.add([value for value in values if value not in self.odd], filled) if self.is_live else ()
        text = "\n".join(filter(None, plain))
        if "number" in self.kinds:
            self._measure(values, plain, text)
        for kind, form in self.spelling.forms.items():
            if kind not in self.kinds and re.search(f"^{form}$", text, re.MULTILINE):
                self.kinds.add(kind)
        return plain

    def _measure(self, values: Sequence[str], plain: Sequence[str | None], text: str) -> None:
        pairs = {raw: number for raw, number in zip(values, plain, strict=True) if number}
        if not self.fraction and _NOT_WHOLE.search(text):
            self.fraction = next(raw for raw, number in pairs.items() if _NOT_WHOLE.search(number))
        self.digits = max([self.digits, *map(len, re.findall(r"(?m)^-?(\d+)", text))])
        self.scale = max([self.scale, *map(len, re.findall(r"\.(\d+)", text))])
        if self.digits > 9 and not self.fraction:
            wholes = (int(Decimal(number)) for number in pairs.values())
            self.bits = max([self.bits, *((~whole if whole < 0 else whole).bit_length() for whole in wholes)])
        if not self.long and self.digits + self.scale > 15:
            self.long = next((raw for raw, number in pairs.items() if _is_long(raw, number)), None)

    @property
    def whole_kind(self) -> str:
        """The type for the whole numbers seen. dbt calls each an integer, and then fails to load the large ones."""
        return "integer" if self.bits < 32 else "bigint" if self.bits < 64 else "decimal"


class Survey:
    """Narrows down the spellings that fit a column as its values go by."""

    def __init__(self, name: str, declared: str | None, like_dbt: bool) -> None:
        self.name = name
        self.declared = declared
        type_ = (declared or "").strip().lower()
        self.must_be_whole = _INTEGER_TYPE.fullmatch(type_) is not None
        spellings: Sequence[s.Spelling] = () if declared else s.DBT_SPELLINGS if like_dbt else s.SPELLINGS
        if self.must_be_whole or _FRACTIONAL_TYPE.fullmatch(type_):
            spellings = s.NUMBERS
        elif _TEMPORAL_TYPE.fullmatch(type_):
            spellings = s.DECLARED_DATES
        self.readings = list(map(Reading, spellings))
        self._like_dbt = like_dbt
        self.filled = 0
        self.has_gaps = False
        self.example = ""
        #: The first value that two fitting spellings read differently, and the first that could label a total.
        self.ambiguous: str | None = None
        self.total: str | None = None
        self.null_words: set[str] = set()
        #: The first value with each of `_MARKS`, and with each currency or percent sign.
        self.marks: dict[str, str] = {}
        self.units: dict[str, str] = {}

    @property
    def live(self) -> list[Reading]:
        return [reading for reading in self.readings if reading.is_live]

    @property
    def fitting(self) -> list[Reading]:
        return [reading for reading in self.readings if not reading.odd]

    def add(self, values: Sequence[str]) -> None:
        """Try each remaining spelling on more of the column's values."""
        text = "\n".join(values)
        if "null" in text.lower():
            self.null_words.update(value for value in set(values) if value.strip().lower() == "null")
        filled = [value for value in values if value.strip() and value not in self.null_words]
        self.filled += len(filled)
        self.has_gaps = self.has_gaps or "" in values
        self.example = self.example or next(iter(filled), "")
        plain = {reading: list(reading.add(filled, self.filled)) for reading in self.live}
        if not self.ambiguous and filled and len(fitting := self.fitting) > 1:
            both = zip(filled, plain[fitting[0]], plain[fitting[1]], strict=True)
            self.ambiguous = next((value for value, one, other in both if one != other), None)
        if any("number" in reading.kinds for reading in self.live):
            self.marks = {name: m[0] for name, mark in _MARKS.items() if (m := mark.search(text))} | self.marks
            for unit in set(_UNIT.findall(text)) - self.units.keys():
                self.units[unit] = next(value for value in filled if unit in value)
        elif not self.total and (found := re.search(rf"(?m)^ *{TOTAL} *$", text)):
            self.total = found[0]
        self.total = self.total or next((v for each in self.live for v in each.odd if re.fullmatch(TOTAL, v)), None)

    def code(self, reading: Reading) -> str | None:
        """Return a value that is more likely a code than a number, unless a fraction or a minus shows a quantity."""
        is_quantity = reading.scale or "negative" in self.marks
        return self.marks.get("padded") or (None if is_quantity else self.marks.get("code"))

    def proven(self) -> s.Spelling | None:
        """Return the only spelling that fits, unless the values may be codes or versions, such as 1.200.300."""
        if len(fitting := self.fitting) != 1 or self.code(fitting[0]):
            return None
        return None if fitting[0].spelling in s.COMMAS and "comma" not in self.marks else fitting[0].spelling

    def familiar(self, separator: str) -> str:
        """Return the pattern of cells that would change nothing here, and that an engine loads as they are written."""
        if not self.example:
            forms = []
        elif not (live := self.live):
            start = rf'(?!(?:(?i:null)|{TOTAL})\s*["\n{separator}])[^\s"\\%s]'
            forms = [rf'{start % separator}[^"\n{separator}]*+', rf'"{start % ""}(?:[^"\n]++|"")*+"']
        else:
            # Of two spellings, the second loads only what both read alike.
            known = (live[-1].spelling.forms[kind] for kind in sorted(live[-1].kinds))
            value = self._number(live[-1]) if "number" in live[-1].kinds else "|".join(known) or "(?!)"
            forms = [f"(?a:{value})", f'"(?a:{value})"']
        return f"""(?:{"|".join([*forms, '""', ""] if self.has_gaps else forms or ["(?!)"])})"""

    def _number(self, reading: Reading) -> str:
        is_whole = not reading.fraction and (self._like_dbt or self.must_be_whole or not reading.scale)
        digits = (9 if reading.bits < 32 else 18) if not reading.fraction else max(reading.digits, 9)
        scale = 0 if is_whole or reading.spelling in s.COMMAS else reading.scale
        return "".join(
            (
                "-?" if "negative" in self.marks else "",
                "" if "padded" in self.marks else r"(?!0\d)",
                "" if reading.long or digits + scale <= 15 else f"(?!{_LONG})",
                rf"\d{{1,{digits}}}+",
                rf"(?:\.\d{{1,{scale}}}+)?" if scale else "",
                r"(?:[eE][-+]\d\d?)?" if scale and "inexact" in self.marks and not self.declared else "",
            )
        )


def _is_long(raw: str, number: str) -> bool:
    """Return whether a double would lose digits of a number that no program printed from a double."""
    if len(number) <= 15 or "e" in raw.lower():
        return False
    if "." in number:
        return len(number.replace(".", "").strip("-0")) > 17
    return Decimal(float(number)) != Decimal(number)
