"""The adapter: what a warehouse can do, and the source of its sessions."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import cached_property
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar

from rpc_server.adapters.core import AdapterCore

if TYPE_CHECKING:
    from rpc_server.adapters.session import Session
    from rpc_server.adapters.statements import Statements
    from rpc_server.cancellation import Scope


class Adapter(AdapterCore, ABC):
    """A profile's warehouse, and the source of its sessions.

    All threads share one. A subclass states its differences as class constants. Most of those are declared in
    `AdapterCore`.
    """

    #: "module:Class" of the statements that build models. It is imported only when something is built.
    statements_class: ClassVar[str] = "rpc_server.adapters.statements:Statements"

    @abstractmethod
    def target_fields(self) -> dict[str, Any]:
        """Return this warehouse's members of `target`, with their defaults. Never a credential."""

    @abstractmethod
    def session(self, scope: Scope, *, writes: bool = False) -> Session:
        """Return a new session, which changes nothing in the warehouse unless `writes`. It connects on first use."""

    @abstractmethod
    def close(self) -> None:
        """Let go of idle connections now, and of busy ones when their sessions end."""

    @cached_property
    def statements(self) -> Statements:
        return resolve_name(self.statements_class)(self)

    def browsing_session(self, scope: Scope) -> Session:
        """Return a session for an editor's questions about the catalog.

        It runs up no bill, and keeps no other program from the database.
        """
        session = self.session(scope)
        session.unprompted = True
        return session

    def template_members(self, session: Callable[[], Session | None]) -> Mapping[str, Any]:
        """Return members of the templates' `adapter` that only this warehouse has.

        `session` gives None while parsing.
        """
        return {}
