"""The hook by which a session stages the tables of outside data sources."""

from typing import Protocol


class Outside(Protocol):
    """What a session asks before it uses a name that may stand for an outside table."""

    def prepare(self, sql: str, limit: int | None = None) -> str:
        """Make the outside tables in `sql` readable, and give the SQL to run."""

    def reveal(self, identifier: str) -> bool:
        """Whether this names an outside table that exists. If so, the session can describe it afterwards."""

    def close(self) -> None: ...
