"""A mistake in rendered SQL."""

from __future__ import annotations

from typing import NamedTuple


class Finding(NamedTuple):
    """A mistake, between the offsets `start` and `end` of the rendered SQL."""

    code: str
    message: str
    start: int
    end: int
    severity: str = "error"
