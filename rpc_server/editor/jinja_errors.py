"""Finds all the Jinja mistakes of a template that fails, and says how to mend each.

The template engine stops at the first, and speaks of tokens. Nothing here runs for a template that renders as a
build would render it.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from rpc_server.editor.document import TextDocument
from rpc_server.editor.problems import Finding, Problem
from rpc_server.editor.tags import STRING, Tag, tags
from rpc_server.errors import Cancelled, CompilationError, Error, LimitExceeded, suggest
from rpc_server.templating import Engine

# Of a failing template's tags, this many are tried one by one.
MAX_TAGS_TRIED = 200

_CLOSERS = {"{": "}}", "%": "%}", "#": "#}"}
_BLOCKS = ("if", "for", "macro", "call", "filter", "with", "set", "raw", "snapshot", "test", "materialization", "docs")
_KEYWORDS = (*_BLOCKS, *(f"end{name}" for name in _BLOCKS), "elif", "else", "do", "print", "break", "continue")
_OPENER = re.compile(r"\{[{%#]")
_STRUCTURE = re.compile(rf"""{STRING}|['"]|\{{[{{%#]|%\}}|[{{}}]""", re.DOTALL)
_CLOSER = re.compile(r"[}%]\}")
_INNER_TAG = re.compile(r"\{\{[^{}]*\}\}")
_KEYWORD = re.compile(r"\{%[-+]?\s*(else\s+if\b|end\s+\w+|\w*)")
_SIGN = re.compile(r"[\w\])]\s*\(|[()\[\]{}]|[=!<>]=+|<>|&&|\|\||[=!]|[‘’“”]")
_SIGN_FIXES = {"&&": "and", "||": "or", "!": "not", "<>": "!=", "===": "==", "!==": "!="}
_BRACKETS = {"(": ")", "[": "]", "{": "}"}
_TAKES_NAMES = re.compile(r"(?<![\w.])(ref|source|var|env_var)\(([^()]*)\)")
_BARE_ARGUMENT = re.compile(r"(?:^|,)\s*([A-Za-z_]\w*)\s*(?=,|$)")
_DEFINITION = re.compile(r"\{%[-+]?\s*(?:set\b([^=%]*)|for\b(.*?)\bin\b|(?:macro|test|call|with)\b(.*?)%\})", re.DOTALL)
_NAME = re.compile(r"[^\W\d]\w*")
# The first group is set for a filter, a test or a method.
_CALL = re.compile(r"([|.]\s*|\bis\s+(?:not\s+)?|\bfilter\s+)?\b([^\W\d]\w*(?:\.\w+)?)\s*\(")
_CONDITION = re.compile(r"\b(?:and|or)\b|[\w)\]]\s+if\b")

# Renders one tag by itself. None if it cannot be.
Render = Callable[[str], str | None]


def syntax_problems(document: TextDocument, engine: Engine) -> list[Problem]:
    """Return the template's syntax errors."""
    return _problems(document, _Reading(document.text, engine).mistakes)


def explain(document: TextDocument, error: Error | None, engine: Engine, render: Render) -> list[Problem]:
    """Return every mistake in a template that failed with `error`, or that could not be rendered as a build would."""
    text, failure = document.text, [_placed(document, error)] if error else []
    if isinstance(error, LimitExceeded):
        return failure
    reading = _Reading(text, engine)
    local = {name for groups in _DEFINITION.findall(text) for name in _NAME.findall(" ".join(groups))}
    problems = _problems(document, reading.mistakes)
    failed_at = document.offset(failure[0].line, failure[0].column) if failure and not reading.mistakes else -1
    for count, (tag, always_runs) in enumerate(reading.sound):
        code = _without_strings(text[tag.start : tag.end])
        if unquoted := list(_unquoted_names(code, tag.start, local | {"this", "none", "true", "false"})):
            problems += _problems(document, unquoted)
        elif tag.start <= failed_at < tag.end:
            problems += failure
        elif always_runs and count < MAX_TAGS_TRIED:
            found = _problems(document, list(_unknown_macros(code, tag.start, local, render)))
            if not found and error and tag.kind == "{" and local.isdisjoint(_NAME.findall(code)):
                found = _tried_alone(document, tag, render)
            problems += found
    return sorted(problems) or failure


def _problems(document: TextDocument, mistakes: list[Finding]) -> list[Problem]:
    return [Problem.at(document, (each.start, each.end), each.message, each.code) for each in mistakes]


def _placed(document: TextDocument, error: Error) -> Problem:
    """Return an error as a problem of this text.

    An error in another file is put on the call that led there, and its message says where it is.
    """
    site = error.data.get("call_site") or ({} if error.file else {"line": error.line, "column": error.column})
    span = document.at(site.get("line"), site.get("column"))
    if "broken" in error.data:
        return Problem.at(document, span, str(error), "broken_dependency", "warning")
    return Problem.at(document, span, str(error) if error.file else error.message, "jinja")


def _tried_alone(document: TextDocument, tag: Tag, render: Render) -> list[Problem]:
    source = document.text[tag.start : tag.end]
    try:
        render(source)
    except Cancelled:
        raise
    except Error as error:
        return [_placed(TextDocument(source), error).moved(*document.place(tag.start))]
    return []


def _unknown_macros(code: str, offset: int, local: set[str], render: Render) -> Iterator[Finding]:
    # Beside an inline `if`, an `and` or an `or`, a call may never be made.
    for call in () if _CONDITION.search(code) else _CALL.finditer(code):
        name, owner = call[2], call[2].partition(".")[0]
        if not call[1] and owner not in (*local, *_KEYWORDS, "in", "not"):
            with suppress(CompilationError):
                if render(f"{{{{ {owner} is defined and {name} is defined }}}}") == "False":
                    message = f"'{name}' is undefined. Check its spelling, and that the packages are installed."
                    yield Finding("jinja", message, offset + call.start(2), offset + call.end(2))


def _unquoted_names(code: str, offset: int, defined: set[str]) -> Iterator[Finding]:
    for call in _TAKES_NAMES.finditer(code):
        for argument in _BARE_ARGUMENT.finditer(call[2] if call[1] in ("ref", "source") else call[2].partition(",")[0]):
            if (name := argument[1]) not in defined:
                start = offset + call.start(2) + argument.start(1)
                message = (
                    f"The name in {call[1]}() needs quotes: write '{name}'. Without them it is an undefined variable."
                )
                yield Finding("jinja", message, start, start + len(name))


def _without_strings(source: str) -> str:
    return re.sub(STRING, lambda found: "0" * len(found[0]), source, flags=re.DOTALL)


class _Reading:
    """Reads a template tag by tag, and carries on after a broken one."""

    def __init__(self, text: str, engine: Engine) -> None:
        self._text, self._engine = text, engine
        self.mistakes: list[Finding] = []
        # The tags that have no syntax error, each with whether it is outside all blocks.
        self.sound: list[tuple[Tag, bool]] = []
        self._blocks: list[tuple[str, Tag]] = []
        at = 0
        while tag := next(tags(text, at), None):
            at = self._read(tag)
        for keyword, tag in self._blocks:
            self._note(tag.start, tag.end, f"This {keyword} block is never closed. Add {{% end{keyword} %}}.")

    def _note(self, start: int, end: int, message: str) -> None:
        self.mistakes.append(Finding("jinja", message, start, end))

    def _read(self, tag: Tag) -> int:
        """Note the mistakes of one tag, and return where to look for the next."""
        before = len(self.mistakes)
        keyword = self._keyword(tag)
        if keyword == "raw" and (end := re.compile(r"\{%[-+]?\s*endraw\b.*?%\}").search(self._text, tag.end)):
            return end.end()
        if tag.kind == "#":
            if not tag.closed:
                self._note(tag.start, tag.start + 2, "This comment is never closed. Add #}.")
            return tag.end
        if len(self.mistakes) > before or (keyword != "raw" and self._error_in(tag)):
            tag = self._delimit(tag)
            if tag.closed:
                self._find_wrong_signs(tag, keyword)
            if len(self.mistakes) == before and (error := self._error_in(tag)):
                self._note_other(tag, error)
        else:
            self.sound.append((tag, all(name == "snapshot" for name, _ in self._blocks)))
        self._nest(keyword, tag)
        return tag.end

    def _error_in(self, tag: Tag) -> Error | None:
        try:
            self._engine.check_tag(self._text[tag.start : tag.end])
        except Error as error:
            return error
        return None

    def _keyword(self, tag: Tag) -> str:
        """Return the keyword that a `{% %}` tag has, or was meant to have."""
        if not (found := _KEYWORD.match(self._text, tag.start)) or (word := found[1]) in (*_KEYWORDS, ""):
            return found[1] if found else ""
        meant = "".join(word.lower().split())
        if meant in ("elseif", "elsif"):
            meant = "elif"
        elif meant == "end" and self._blocks:
            meant += self._blocks[-1][0]
        elif meant not in _KEYWORDS:
            meant = "" if self._text.startswith(("(", "."), found.end()) else suggest(meant, _KEYWORDS)[15:-2]
        if meant:
            self._note(*found.span(1), f"Jinja has no '{word}'. Write '{meant}'.")
        elif word not in ("include", "import", "from", "extends", "block", "autoescape"):
            self._note(*found.span(1), f"Jinja has no '{word}' tag. To write a value into the SQL, use {{{{ ... }}}}.")
        return meant

    def _delimit(self, tag: Tag) -> Tag:
        """Return a broken tag with the end that was meant. It is not `closed` if a mistake about its end was noted."""
        text, closer, depth, at = self._text, _CLOSERS[tag.kind], 0, tag.start + 2
        while (token := _STRUCTURE.search(text, at)) is not None:
            start, at = token.span()
            if token[0][0] in "'\"":
                # A string that takes in a tag's end, and not its start, has run on to some later quote.
                inside = _CLOSER.search(token[0])
                if len(token[0]) == 1 or (inside and not _OPENER.search(token[0], 0, inside.start())):
                    end = _CLOSER.search(text, start)
                    self._note_quote(tag, start)
                    return Tag(tag.kind, tag.start, end.end() if end else len(text), False)
            elif not depth and text.startswith(closer, start):
                return Tag(tag.kind, tag.start, start + 2, True)
            elif (inner := _INNER_TAG.match(text, start)) and self._closes_next(inner.end(), closer):
                name = inner[0][2:-2].strip()
                self._note(*inner.span(), f"Tags do not nest. Inside one, write {name} without the braces.")
                return Tag(tag.kind, tag.start, text.index(closer, inner.end()) + 2, False)
            elif token[0] == "{" or (depth and token[0] == "}"):
                depth += 1 if token[0] == "{" else -1
            elif token[0] in ("}", "%}"):
                typed = "}}" if text.startswith("}}", start) else token[0]
                self._note(start, start + len(typed), f"This tag ends with {typed}. Write {closer}.")
                return Tag(tag.kind, tag.start, start + len(typed), False)
            else:
                break
            if (
                token[0][0] in "'\""
                and "\n" in text[tag.start : start]
                and not self._closes_next(tag.start + 2, closer)
            ):
                break
        self._note(tag.start, tag.start + 2, f"This tag is never closed. Add {closer}.")
        return Tag(tag.kind, tag.start, tag.start + 2, False)

    def _note_quote(self, tag: Tag, start: int) -> None:
        mark = self._text[start]
        # In `source('a, 'b')`, it is the first string that lacks its end.
        if earlier := re.compile(rf"{mark}[^{mark}]*,\s*{mark}\w+$").search(self._text, tag.start, start):
            start = earlier.start()
        self._note(start, start + 1, f"This quote has no partner. Add the missing {mark}.")

    def _closes_next(self, start: int, closer: str) -> bool:
        """Whether this closer comes before another tag opens."""
        end, opener = self._text.find(closer, start), _OPENER.search(self._text, start)
        return end >= 0 and not (opener and opener.start() < end)

    def _find_wrong_signs(self, tag: Tag, keyword: str) -> None:
        """Note the operators of other languages, and brackets that do not pair."""
        code = _without_strings(self._text[tag.start : tag.end - 2])
        # Each open bracket's offset, and whether it is that of a call, in which `=` names an argument.
        opened: list[tuple[int, bool]] = []
        assigns = keyword in ("set", "with")
        for sign in _SIGN.finditer(code, 2):
            text, start, end = sign[0], tag.start + sign.start(), tag.start + sign.end()
            if text[-1] in _BRACKETS:
                if len(text) > 1 and text[0] in ")]" and opened:
                    opened.pop()
                after_keyword = re.search(r"\b(?:if|elif|and|or|not|in)\s*\($", code[: sign.end()])
                opened.append((end - 1, len(text) > 1 and not after_keyword))
            elif text in ")]}":
                if not opened:
                    self._note(start, end, f"This {text} closes nothing. Remove it, or add the bracket that opens it.")
                opened = opened[:-1]
            elif text == "=" and not (opened[-1][1] if opened else assigns):
                self._note(start, end, "A single = does not compare. Write ==.")
            elif text in _SIGN_FIXES:
                self._note(start, end, f"Jinja has no {text}. Write {_SIGN_FIXES[text]}.")
            elif not text.isascii():
                self._note(start, end, "This is a typographic quote. Write a plain ' or \".")
            assigns &= keyword == "with" or text != "="
        for start, _ in opened:
            bracket = self._text[start]
            self._note(start, start + 1, f"This {bracket} is never closed. Add {_BRACKETS[bracket]}.")

    def _note_other(self, tag: Tag, error: Error) -> None:
        source = TextDocument(self._text[tag.start : tag.end])
        start, end = source.at(error.line, error.column)
        message = f"{error.message[:1].upper()}{error.message[1:].rstrip('.')}."
        if tag.kind == "{" and source.text[2:].lstrip("-+ \n").partition(" ")[0] in _KEYWORDS:
            start, end, message = 0, 2, "A statement goes between {% and %}, not {{ and }}."
        elif "expected token ','" in error.message:
            message = "A comma is missing before this."
        self._note(tag.start + start, tag.start + end, message)

    def _nest(self, keyword: str, tag: Tag) -> None:
        names = [name for name, _ in self._blocks]
        assigns = keyword == "set" and (not tag.closed or "=" in self._text[tag.start : tag.end].partition("(")[0])
        if keyword in _BLOCKS and not assigns:
            self._blocks.append((keyword, tag))
        elif keyword in ("elif", "else") and names[-1:] not in (["if"], ["for" if keyword == "else" else "if"]):
            self._note(tag.start, tag.end, f"This {keyword} is not directly inside an if block.")
        elif keyword.startswith("end") and keyword[3:] not in names:
            advice = (
                f"Write {{% end{names[-1]} %}}."
                if names
                else f"Remove it, or add the {{% {keyword[3:]} %}} that it ends."
            )
            self._note(tag.start, tag.end, f"There is no open {keyword[3:]} block. {advice}")
            self._blocks = self._blocks[:-1]
        elif keyword.startswith("end"):
            while (block := self._blocks.pop())[0] != keyword[3:]:
                self._note(
                    block[1].start, block[1].end, f"This {block[0]} block is never closed. Add {{% end{block[0]} %}}."
                )
