"""What one task tells the templates that it renders about itself."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

from rpc_server.cancellation import Scope

# The event of a line that a template gave to `print`, which a terminal shows even when it is quiet.
PRINTED = "printed"
# The event of a line that a template gave to `log` or `exceptions.warn`.
LOGGED = "logged"


def _discard(level: int, message: str, event: object = None) -> None:
    pass


class Parents(Protocol):
    """Says where a preview reads its parents from. Some may be CTEs, which the warehouse does not know."""

    def relation(self, node: Any) -> Any: ...

    def inlined_relation(self, identifier: object) -> Any: ...

    def expand(self, sql: str) -> str: ...


@dataclass
class Invocation:
    """One task's flags, selection, log and scope, as templates see them."""

    scope: Scope
    # The dbt command that templates see in `flags.WHICH`.
    which: str = "rpc"
    full_refresh: bool = False
    empty: bool = False
    # The start and end of the event time to which models' inputs are cut down.
    sample: tuple[datetime, datetime] | None = None
    store_failures: bool = False
    log: Callable[..., None] = _discard
    selected: Collection[str] = ()
    # Relations that `ref` gives in place of these nodes' own, by unique id.
    deferred: Mapping[str, Any] = field(default_factory=dict)
    parents: Parents | None = None
    # Copies of the files that a build reads late, taken as it began, by the path of the original.
    seed_copies: Mapping[Path, Path] = field(default_factory=dict)
    args: Mapping[str, Any] = field(default_factory=dict)
    started_at: datetime = field(default_factory=lambda: datetime.now(UTC))

    def with_parents(self, sql: str) -> str:
        """Return a template's own query, with the CTEs of any parents that a preview has inlined."""
        return self.parents.expand(sql) if self.parents else sql

    @cached_property
    def id(self) -> str:
        return str(uuid.uuid4())
