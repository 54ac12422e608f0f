"""Tells from a statement's text what it can change. Whatever is not known to be harmless counts as a write.

Every pattern here is matched against `Dialect.code_only`'s spelling: lower case, with `?` for quoted text.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto


class Effect(Enum):
    """What a statement can change."""

    #: Reads rows or the catalog.
    READ = auto()
    #: Changes only the connection, as `set` and `use` do.
    SETTING = auto()
    #: Creates, alters or drops a temporary object of the session's own.
    TEMPORARY_OBJECT = auto()
    #: Changes the rows of such an object.
    TEMPORARY_ROWS = auto()
    BEGIN = auto()
    #: `commit` or `rollback`.
    END = auto()
    #: Acts on the open transaction and leaves it open, as `savepoint` does.
    WITHIN_TRANSACTION = auto()
    WRITE = auto()
    #: Starts with no keyword that we know. It is most likely a typing mistake.
    UNKNOWN = auto()


#: A write inside a query, as a CTE or after one.
NESTED_WRITES = (
    r"\b(?:insert\s+(?:or\s+\w+\s+)?(?:into|overwrite)|merge\s+(?:into|with)|delete\s+from)\b"
    r"|[()][\s?]*update\b(?!\s+(?:as|from)\b)\s*[\w?]"
)
NAME = r"[\w$?]+(?:\s*\.\s*[\w$?]+)*"
CREATE = re.compile(
    r"create\s+(?:or\s+replace\s+)?(?:local\s+)?(?P<temporary>temp(?:orary)?\s+)?(?:recursive\s+)?"
    r"(?P<kind>table|view|function|macro|sequence|type)\b\s*(?P<if_missing>if\s+not\s+exists\b\s*)?"
    rf"(?P<name>{NAME})"
)
#: Makes a `commit` or a `rollback` open the next transaction.
AND_CHAIN = re.compile(r"\band\s+chain\b")
SELECT_INTO_TEMPORARY = re.compile(rf"\binto\s+(?:local\s+)?temp(?:orary)?\s+(?:table\s+)?(?P<name>{NAME})")

# Patterns that only a write needs are left as text, so that starting does not pay to compile them.
_ROWS_OF = (
    r"(?:\binsert\s+(?:or\s+\w+\s+|overwrite\s+)?into|\bmerge\s+into|\bdelete\s+from|(?:^|[()])\s*update)"
    rf"\b\s*(?P<name>{NAME})"
)
_OBJECT = (
    r"(?:(?P<drop>drop)\s+(?P<kind>table|view|function|macro|sequence|type)|truncate(?:\s+table)?|analyze"
    r"|comment\s+on\s+(?:table|view)|(?P<alter>alter)\s+table|(?P<index>create)\s+(?:unique\s+)?index\b[^(]*?\bon)"
    rf"\b\s*(?:if\s+exists\b\s*)?(?P<name>{NAME})"
)
_NOTHING_MORE = r"\s*(?:cascade|restrict|is\s+e?\?+)?\s*\Z"
_OWN_COLUMNS = r"\s+(?:add|drop|alter|rename)\s+column\b"
_EXPLAIN = re.compile(r"explain\b(?:\s*\((?!\s*(?:select|with|from)\b)[^()]*\)|\s+(?:analy[sz]e|verbose)\b)*[\s(]*")
#: Read backwards, a call starts with a fixed character, which makes the search ten times quicker.
_CALLED_BACKWARDS = re.compile(r"\([\s?]*+(\w+)")
_WRITING_WORDS = ("into", "insert", "merge", "delete", "update", "copy", "truncate")
_RUNS_IT = re.compile(r"analy[sz]e|\?")
_BEGIN = re.compile(r"begin\b|start\s+transaction\b")
_WITHIN = re.compile(r"savepoint\b|release\b|rollback\b.*\bto\b|set\s+transaction\b(?!.*\bwrite\b)", re.DOTALL)
_END = re.compile(r"(?:commit|end|rollback|abort)\b(?!\s+prepared\b)")
_VERBS = (
    r"(?:alter|analy[sz]e|attach|cache|call|checkpoint|cluster|comment|commit|connect|copy|create|declare|delete|deny"
    r"|detach|discard|do|drop|exec|execute|export|force|fsck|get|grant|import|insert|install|listen|load|lock|merge"
    r"|msck|notify|optimize|pragma|prepare|put|reassign|refresh|reindex|remove|reorg|repair|replace|reset|restore"
    r"|revoke|rm|rollback|security|set|truncate|undrop|unlisten|unset|update|use|vacuum)\b"
)

#: The kind of each of a session's temporary objects, by the parts of its name as the warehouse compares them.
Temporaries = dict[tuple[str, ...], str]
#: Gives those parts for the name that stands between two offsets of the statement.
NameParts = Callable[[int, int], tuple[str, ...]]


def may_hold_write(text: str) -> bool:
    """Return whether lower-case SQL has a word that every nested write has. It is a quick first test."""
    return any(word in text for word in _WRITING_WORDS)


@dataclass(frozen=True)
class EffectRules:
    """The statements that one warehouse has for reading and for setting up a connection."""

    #: The start of a statement that only reads, unless it holds one of the writes below.
    reads: str = r"(?:select|with|values|table|from|show|desc|describe)\b"
    #: The start of a statement that changes only the connection.
    settings: str = r"(?:set|reset|use)\b"
    nested_writes: str = NESTED_WRITES
    #: The name of a function whose call makes a write of a statement.
    writing_functions: str | None = None
    #: Anything else that does so, wherever it stands.
    side_effects: str | None = None
    #: A schema that holds only the session's own temporary objects.
    temporary_schema: str | None = None

    def of(self, code: str, names: NameParts, temporaries: Temporaries) -> Effect:
        """Return the effect of one statement. `temporaries` gains and loses the objects that it creates and drops."""
        start = len(code) - len(code.lstrip("( \t\r\n\f"))
        if explain := _EXPLAIN.match(code, start):
            if not _RUNS_IT.search(explain[0]) and ";" not in code:
                return Effect.READ
            explained = self.of(" " * explain.end() + code[explain.end() :], names, {})
            return Effect.READ if explained is Effect.READ else Effect.WRITE
        if ";" in code or self.has_side_effects(code):
            return Effect.WRITE
        for pattern, effect in ((_BEGIN, Effect.BEGIN), (_WITHIN, Effect.WITHIN_TRANSACTION), (_END, Effect.END)):
            if pattern.match(code, start):
                return effect
        if re.compile(self.settings, re.DOTALL).match(code, start):
            if code.startswith("use", start) or "search_path" in code:  # A short name may now mean another object.
                for name in [name for name in temporaries if len(name) < 3]:
                    del temporaries[name]
            return Effect.SETTING
        reads = re.compile(self.reads, re.DOTALL).match(code, start)
        if reads and not self.holds_write(code):
            return Effect.READ
        if temporary := self._on_temporary(code, start, bool(reads), names, temporaries):
            return temporary
        return Effect.WRITE if reads or re.compile(_VERBS).match(code, start) else Effect.UNKNOWN

    def has_side_effects(self, code: str) -> bool:
        if self.writing_functions and "(" in code:
            writing = re.compile(self.writing_functions)
            if any(writing.fullmatch(name[::-1]) for name in set(_CALLED_BACKWARDS.findall(code[::-1]))):
                return True
        return bool(self.side_effects and re.search(self.side_effects, code))

    def holds_write(self, code: str) -> bool:
        """Return whether a query has one of `nested_writes`."""
        return may_hold_write(code) and re.search(self.nested_writes, code) is not None

    def _on_temporary(self, code: str, start: int, reads: bool, names: NameParts, known: Temporaries) -> Effect | None:
        def name_of(match: re.Match[str]) -> tuple[str, ...]:
            name = names(*match.span("name"))
            if len(name) > 1 and name[0] == self.temporary_schema:
                known.setdefault(name[-1:], "table")
                return name[-1:]
            return name

        def is_all(match: re.Match[str]) -> bool:
            return not self.holds_write(code[: match.start()] + code[match.end() :])

        if (created := CREATE.match(code, start)) and is_all(created):
            if not created["temporary"] and names(*created.span("name"))[:-1] != (self.temporary_schema,):
                return None
            # Without a schema of their own, `if not exists` may find a lasting table and leave it to have the name.
            is_sure = created["name"] != "identifier" and (self.temporary_schema or not created["if_missing"])
            known[name_of(created)] = created["kind"] if is_sure else "unknown"
            return Effect.TEMPORARY_OBJECT
        if reads and self.temporary_schema and (created := SELECT_INTO_TEMPORARY.search(code)) and is_all(created):
            known[name_of(created)] = "table"
            return Effect.TEMPORARY_OBJECT
        if (changed := re.compile(_OBJECT).match(code, start)) and (kind := known.get(name := name_of(changed))):
            rest = re.compile(_OWN_COLUMNS if changed["alter"] else _NOTHING_MORE)
            fits = kind == (changed["kind"] or "table") or (kind == "view" and code.startswith("comment", start))
            if not fits or not (changed["index"] or rest.match(code, changed.end())):
                return None
            if changed["drop"]:
                del known[name]
            return Effect.TEMPORARY_OBJECT
        # Only a table will do: a write to a temporary view can reach the table under it.
        rest_of = re.sub(_ROWS_OF, lambda match: "?" if known.get(name_of(match)) == "table" else match[0], code)
        if rest_of != code and (reads or rest_of.lstrip()[0] == "?") and not self.holds_write(rest_of):
            return Effect.TEMPORARY_ROWS
        return None
