"""The part of an outside table that has to be staged."""

from __future__ import annotations

from dataclasses import dataclass

from rpc_server.adapters.transfer import Field, Filter


@dataclass(frozen=True)
class ScanRequest:
    """The columns, filters and row limit of one read."""

    fields: tuple[Field, ...]
    filters: frozenset[Filter] = frozenset()
    #: Any rows will do, and this many are enough.
    limit: int | None = None

    def covers(self, other: ScanRequest) -> bool:
        if other.limit == 0:
            return True
        return self.limit is None and set(self.fields) >= set(other.fields) and self.filters <= other.filters
