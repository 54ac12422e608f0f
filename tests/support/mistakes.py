"""Seeds everyday mistakes into models, and asks both the real engine and `check_sql` about each."""

import random
import re
from collections import Counter
from dataclasses import dataclass, field

from rpc_server.errors import Error

_NOT_CODE = re.compile(r"\{#.*?#\}|--[^\n]*|/\*.*?\*/|\{\{.*?\}\}|\{%.*?%\}|'[^'\n]*'", re.DOTALL)
_COMMENT = re.compile(r"\{#.*?#\}", re.DOTALL)


def _typo(found):
    word = found[1]
    return word[: len(word) // 2] + word[len(word) // 2 + 1 :] + "x"


# Each pattern's first group is replaced. These are looked for outside comments, strings and Jinja tags.
SQL_MISTAKES = {
    "misspelled column": (r"(?:\bselect|,|=|\bby|\bwhere|\band)\s+([a-z]+_\w+)\b(?!\s*[(.]|\s+as\s*\()", _typo),
    "misspelled qualified column": (r"\b\w+\.([a-z]\w+)", _typo),
    "misspelled alias": (r"\b([a-z]\w*)\.\w", _typo),
    "missing qualifier": (r"\b([a-z]\w*\.)\w", ""),
    "misspelled CTE": (r"\b(?:from|join)\s+([a-z]\w+)\b(?![(.])", _typo),
    "misspelled function": (r"\b(sum|count|min|max|coalesce|lower|upper|round|date_trunc|row_number|nullif)\(", _typo),
    "extra argument": (r"\b(?:sum|lower|upper|nullif|avg|abs)(\()", "(1, 2, "),
    "misspelled keyword": (r"\b(select|from|where|group|join|when|then|over|union|partition)\b", _typo),
    "misspelled type": (r"(?:::|\bas\s+)(date|integer|int|numeric|timestamp|boolean|text|varchar)\b", _typo),
    "missing comma": (r"(,)\s*\n", ""),
    "doubled comma": (r"(,)\s*\n", ",,"),
    "missing parenthesis": (r"(\))", ""),
    "missing END": (r"\b(end)\b", ""),
    "missing GROUP BY": (r"\b(group by[^\n()]*\w)\s*(?:\n\s*\)|$)", ""),
    "missing aggregate": (r"\b(sum|max|min|count)\(\w", ""),
    "aggregate in WHERE": (r"\b(where)\b", "where count(*) > 0 and"),
    "missing ON": (r"\b(on)\s", "and"),
    "wrong type in a function": (r"\b(min|max|coalesce)\([\w.]+\)", "sum"),
    "wrong type in a comparison": (r"\b\w+_(?:id|key) = ([\w.]+)", "current_date"),
    "wrong type in arithmetic": (r"\b\w+_(?:at|date|name)\b(\s+as)\b", " * 2 as"),
    "uneven union": (r"\bunion(?: all)?\s+(select)\b", "select 1,"),
}
JINJA_MISTAKES = {
    "missing }}": (r"\{\{[^{}]*(\}\})", ""),
    "missing quote": (r"\b(?:ref|source|var)\('\w+(')", ""),
    "unquoted ref": (r"\bref\(('\w+')", lambda found: found[1].strip("'")),
    "unknown ref": (r"\bref\('(\w+)'", _typo),
    "unknown macro": (r"\{\{\s*([\w.]+)\(", _typo),
    "= for ==": (r"\{%-?\s*(?:el)?if [^%]*(==)", "="),
    "else if": (r"\{%-?\s*(elif)\b", "else if"),
    "missing endif": (r"(\{%-?\s*end(?:if|for)\s*-?%\})", ""),
}


def seeded(text, chance):
    """Yield the kind and the text of one mistake of each kind that fits. Some of them happen to be valid."""
    for kinds, hidden in ((SQL_MISTAKES, _NOT_CODE), (JINJA_MISTAKES, _COMMENT)):
        visible = hidden.sub(lambda found: "\0" * len(found[0]), text)
        for kind, (pattern, new) in kinds.items():
            if places := list(re.finditer(pattern, visible, re.IGNORECASE)):
                found = chance.choice(places)
                yield kind, text[: found.start(1)] + (new(found) if callable(new) else new) + text[found.end(1) :]


@dataclass
class Tally:
    invalid: Counter = field(default_factory=Counter)
    valid: int = 0
    # Each is a model's name, the kind of mistake, the engine's or the check's message, and the text.
    missed: list = field(default_factory=list)
    false_alarms: list = field(default_factory=list)

    @property
    def caught(self):
        return 1 - len(self.missed) / self.invalid.total()


def trial(built, unbuilt, models, seed=0):
    """Seed mistakes into these models. The workspace `built` runs each text, and `unbuilt` checks it."""
    chance, tally = random.Random(seed), Tally()
    for model in models:
        if _refusal(built, model, model.raw_code):
            continue
        for kind, text in (("none", model.raw_code), *seeded(model.raw_code, chance)):
            found = unbuilt.check_sql(text, model=model.unique_id)["diagnostics"]
            errors = [each["message"] for each in found if each["severity"] == "error"]
            if refusal := _refusal(built, model, text):
                tally.invalid[kind] += 1
                tally.missed += [] if errors else [(model.name, kind, refusal, text)]
            else:
                tally.valid += 1
                tally.false_alarms += [(model.name, kind, errors[0], text)] if errors else []
    return tally


def _refusal(workspace, model, text):
    try:
        workspace.run_sql(text, model=model.unique_id, limit=1000)
    except Error as error:
        return error.message
    return None
