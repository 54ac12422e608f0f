"""A pytest kit for a dbt project's macros. pytest imports this at every start, so it imports next to nothing."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rpc_server.testing.bundle import Template

__all__ = ["MacroTestBase", "run_macro"]

_QUOTED_OR_SPACE = r"""('(?:[^'\\]|\\.)*'|"[^"]*"|`[^`]*`)|(--[^\n]*\n)\s*|\s+"""


def run_macro(template: Template, name: str, /, *args: Any, **kwargs: Any) -> Any:
    """Call a macro and give what it returns, or for one that only sends statements, those statements.

    Text comes back trimmed, with each run of white space outside quotes as one space.
    """
    sent_before = len(template.statements)
    result = template.call(name, *args, **kwargs)
    if not isinstance(result, str):
        return result
    text = result.strip() or "; ".join(template.statements[sent_before:])
    return re.sub(_QUOTED_OR_SPACE, lambda match: match[1] or match[2] or " ", text)


class MacroTestBase:
    """Gives a test class `self.run_macro`. A plain class gets it too, in tests that use `template_bundle`."""

    run_macro = staticmethod(run_macro)
