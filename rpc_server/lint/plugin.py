"""The hook by which sqlfluff finds the templater."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sqlfluff.core.plugin import hookimpl

if TYPE_CHECKING:
    from sqlfluff.core.templaters import RawTemplater


@hookimpl
def get_templaters() -> list[type[RawTemplater]]:
    # sqlfluff may load this module while it is still importing its own.
    from rpc_server.lint.templater import ProjectTemplater

    return [ProjectTemplater]
