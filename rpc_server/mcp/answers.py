"""Fits an answer into an agent's context, and says what was cut."""

from __future__ import annotations

from bisect import bisect_right
from dataclasses import dataclass
from itertools import islice
from typing import Any

from rpc_server.client import codec
from rpc_server.errors import LimitExceeded

Json = dict[str, Any]

# About 4,000 tokens.
MAX_ANSWER_CHARACTERS = 12_000
# The longest text and the longest list that an answer keeps, at each try to make it fit.
_CLIPS = ((MAX_ANSWER_CHARACTERS, MAX_ANSWER_CHARACTERS), (2000, 200), (500, 100), (100, 20), (40, 5))
# The try from which the answer may be one page of its body.
_FIRST_PAGED = 2


@dataclass(frozen=True, slots=True)
class Answer:
    """What a tool found, at its full size."""

    fields: Json
    # The member of `fields` that may be long: a list or a text. It is given a page at a time.
    body: str
    # How to get what is left out of the body. `{offset}` stands for where the next page starts.
    more: str = "Call again with offset={offset} for the next."
    # How to get the whole of a value that was shortened.
    whole: str = ""
    # Where the body starts in the whole, and the size of the whole, which is None if it is unknown but larger.
    offset: int = 0
    total: int | None = 0


def page(fields: Json, body: str, offset: int | None, **advice: str) -> Answer:
    """Return the answer whose body starts at `offset`."""
    offset, whole = int(offset or 0), fields[body]
    return Answer({**fields, body: whole[offset:]}, body, offset=offset, total=len(whole), **advice)


def fitted(answer: Answer) -> str:
    """Return the answer as JSON of at most MAX_ANSWER_CHARACTERS. Its member `cut` says what was left out."""
    size = min(len(answer.fields[answer.body]), MAX_ANSWER_CHARACTERS)
    for attempt, clip in enumerate(_CLIPS):
        if len(text := _encoded(answer, size, clip)) <= MAX_ANSWER_CHARACTERS:
            return text
        if attempt >= _FIRST_PAGED and (count := _most_that_fit(answer, size, clip)):
            return _encoded(answer, count, clip)
    raise LimitExceeded(f"The answer does not fit in {MAX_ANSWER_CHARACTERS:,} characters. {answer.whole}")


def shortened(text: str, length: int) -> str:
    """Return the start of a text, with a mark that counts the rest."""
    return text if len(text) <= length else f"{text[:length]}…[{len(text) - length:,} more characters]"


def _most_that_fit(answer: Answer, size: int, clip: tuple[int, int]) -> int:
    count = bisect_right(range(1, size), MAX_ANSWER_CHARACTERS, key=lambda each: len(_encoded(answer, each, clip)))
    body = answer.fields[answer.body]
    line_end = body.rfind("\n", 0, count) + 1 if isinstance(body, str) else 0
    return line_end if line_end > count // 2 else count


def _encoded(answer: Answer, count: int, clip: tuple[int, int]) -> str:
    clipper, body = _Clipper(*clip), answer.fields[answer.body][:count]
    fields = {name: body if name == answer.body else clipper.clip(value) for name, value in answer.fields.items()}
    if isinstance(body, list):
        fields[answer.body] = [clipper.clip(item) for item in body]
    notes, end = [], answer.offset + count
    if answer.total is None or end < answer.total:
        unit = "characters" if isinstance(body, str) else answer.body
        of = "and there are more" if answer.total is None else f"of {answer.total:,}"
        notes.append(f"These are {unit} {answer.offset + 1:,} to {end:,} {of}. {answer.more.format(offset=end)}")
    if clipper.has_clipped:
        notes.append(f"Long values were shortened, and end in …[N more]. {answer.whole}".strip())
    return codec.encode({**fields, "cut": " ".join(notes)} if notes else fields).decode()


class _Clipper:
    """Shortens the texts, lists and objects in a value."""

    def __init__(self, characters: int, items: int) -> None:
        self._characters, self._items = characters, items
        self.has_clipped = False

    def clip(self, value: Any) -> Any:
        if isinstance(value, str):
            self.has_clipped |= len(value) > self._characters
            return shortened(value, self._characters)
        if not isinstance(value, list | dict):
            return value
        marks = [f"…[{len(value) - self._items:,} more]"] if len(value) > self._items else []
        self.has_clipped |= bool(marks)
        if isinstance(value, list):
            return [*map(self.clip, value[: self._items]), *marks]
        return {key: self.clip(item) for key, item in islice(value.items(), self._items)} | dict.fromkeys(marks)
