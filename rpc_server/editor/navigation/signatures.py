"""The signature of the macro or the SQL function whose arguments are being typed."""

from __future__ import annotations

import re
from typing import NamedTuple

from rpc_server.editor.description import macro_description
from rpc_server.editor.macros import JINJA_FUNCTIONS, called_macro, signature
from rpc_server.editor.navigation.files import ProjectFile
from rpc_server.editor.navigation.jinja_names import without_tags
from rpc_server.editor.service import Editor
from rpc_server.editor.tags import STRING, OpenCall, calls, open_tag
from rpc_server.manifest.project import Project

_PUNCTUATION = re.compile(rf"{STRING}|[()\[\]{{}},]")


class Signature(NamedTuple):
    """A macro's or a function's parameters, and which one is being typed."""

    label: str
    # The text of each, as it is in the label.
    parameters: list[str]
    description: str
    # The index of the parameter at the cursor. It may be past the last.
    active: int


def signatures(editor: Editor, project: Project, file: ProjectFile, cursor: int) -> list[Signature]:
    """Return the signatures of the innermost call around the cursor that has any. Those that fit come first."""
    tag = open_tag(file.text, cursor)
    code = file.text if tag is not None else project.adapter.dialect.code_only(without_tags(file.text[:cursor]))
    for call in reversed(calls(code, 0 if tag is None else tag + 2, cursor)[1]):
        if tag is None:
            known = [(each.label, each.description) for each in editor.functions().get(call.name.lower(), ())]
        elif macro := called_macro(project, call.name, file.text, file.package):
            known = [(signature(macro), macro_description(project, macro))]
        else:
            known = [(label, "") for label in JINJA_FUNCTIONS if label.startswith(f"{call.name}(")]
        if known:
            found = [_signature(label, description, call) for label, description in known]
            return sorted(found, key=lambda each: each.active >= len(each.parameters))
    return []


def _signature(label: str, description: str, call: OpenCall) -> Signature:
    parameters, active = _parameters(label), len(call.arguments) + len(call.keywords)
    names = [each.partition("=")[0].strip() for each in parameters]
    if len(call.pending) > 1 and call.pending[1][0] == "=" and call.pending[0][0] in names:
        active = names.index(call.pending[0][0])
    elif names and names[-1].endswith("..."):
        active = min(active, len(names) - 1)
    return Signature(label, parameters, description, active)


def _parameters(label: str) -> list[str]:
    found, depth, start = [], 0, 0
    for mark in _PUNCTUATION.finditer(label):
        depth -= mark[0] in ")]}"
        if (mark[0], depth) in ((",", 1), (")", 0)):
            found.append(label[start : mark.start()].strip())
        if (mark[0], depth) == (")", 0):
            break
        if (mark[0], depth) in ((",", 1), ("(", 0)):
            start = mark.end()
        depth += mark[0] in "([{"
    return list(filter(None, found))
