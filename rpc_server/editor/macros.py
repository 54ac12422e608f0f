"""What the editor shows of a macro."""

from __future__ import annotations

import re

from rpc_server.context.nodes import Macro
from rpc_server.errors import Error
from rpc_server.manifest.parsers.blocks import MACRO_BLOCKS, macro_of
from rpc_server.manifest.project import Project
from rpc_server.templating import find_blocks

# The signatures of the commonest functions that dbt gives to templates.
JINJA_FUNCTIONS = (
    *("ref(name)", "ref(package, name)", "source(source_name, table_name)", "var(name, default)"),
    *("env_var(name, default)", "config(**options)", "run_query(sql)", "log(msg, info=False)"),
)

_PARAMETERS = re.compile(r"\((.*?)\)\s*[-+]?%\}", re.DOTALL)
_DEFINITION = re.compile(r"\{%[-+]?\s*macro\b.*?\{%[-+]?\s*endmacro\s*[-+]?%\}", re.DOTALL)


def signature(macro: Macro) -> str:
    """Return the macro's name and its parameters as they were typed, on one line."""
    found = _PARAMETERS.search(macro.macro_sql)
    return f"{macro.name}({' '.join(found[1].split()) if found else ''})"


def defined_in(text: str, package: str) -> list[Macro]:
    """Return the finished macros of a text whose other parts may be unfinished."""
    macros = []
    for found in _DEFINITION.finditer(text) if "endmacro" in text else ():
        try:
            blocks = find_blocks("\n" * text.count("\n", 0, found.start()) + found[0], MACRO_BLOCKS)
        except Error:
            continue
        macros += [macro_of(block, package, "") for block in blocks]
    return macros


def called_macro(project: Project, name: str, text: str, package: str) -> Macro | None:
    """Return the macro that a text calls by this name. It may be one of the text's own."""
    return project.macros.with_macros(defined_in(text, package)).find(name, package)
