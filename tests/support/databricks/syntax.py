"""Just enough reading of Databricks SQL to route a statement. Sail parses the rest."""

import re

_TOKEN = re.compile(r"""--[^\n]*|/\*.*?\*/|'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`(?:``|[^`])*`|[()]""", re.S)
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "0": "\0"}

# Pieces of patterns over `outline` text.
PART = r"(?:`_*`|\w+)"
NAME = rf"{PART}(?:\.{PART})*"
GROUP = r"\(_*\)"
TEXT = r"""(?:'_*'|"_*")"""


class Refused(Exception):
    """The warehouse's answer to a statement that it will not run."""


def bare(sql):
    """The statement without comments and the closing semicolon."""
    return _TOKEN.sub(lambda token: " " if token[0][0] in "-/" else token[0], sql).strip().rstrip("; \n")


def blank_quotes(sql):
    """The same length of text, with the inside of every string and quoted name blanked."""
    return _TOKEN.sub(lambda t: t[0][0] + "_" * (len(t[0]) - 2) + t[0][-1] if len(t[0]) > 1 else t[0], sql)


def outline(sql):
    """As `blank_quotes`, with the inside of brackets blanked too, so that a pattern sees one level."""
    text, pieces, depth, start = blank_quotes(sql), [], 0, 0
    for bracket in re.finditer(r"[()]", text):
        depth += 1 if bracket[0] == "(" else -1
        if (bracket[0], depth) == ("(", 1):
            pieces.append(text[start : bracket.end()])
            start = bracket.end()
        elif (bracket[0], depth) == (")", 0):
            pieces.append("_" * (bracket.start() - start))
            start = bracket.start()
    return "".join(pieces) + text[start:]


def match(pattern, sql, shape=None):
    """The groups of a pattern that covers the whole statement, or None. A space in it is any white space."""
    found = re.fullmatch(pattern.replace(" ", r"\s+"), shape or outline(sql), re.I | re.S)
    return found and [sql[start:end] if start >= 0 else None for start, end in found.regs[1:]]


def items(group):
    """The members of a bracketed list."""
    inside = group.strip()[1:-1]
    shape = outline(inside)
    while (flatter := re.sub(r"(array|map|struct)<[^<>]*>", lambda m: "_" * len(m[0]), shape, flags=re.I)) != shape:
        shape = flatter
    return [inside[m.start() : m.end()].strip() for m in re.finditer(r"[^,]+", shape) if m[0].strip()]


def unquote(name):
    return name[1:-1].replace("``", "`") if name.startswith("`") else name


def quote(name):
    return "`" + name.replace("`", "``") + "`"


def parts(name):
    return tuple(unquote(part).lower() for part in re.findall(r"`(?:``|[^`])*`|\w+", name))


def text(source):
    """The value of a string literal."""
    unescape = lambda m: chr(int(m[1][1:], 16)) if len(m[1]) > 1 else _ESCAPES.get(m[1], m[1])  # noqa: E731
    return re.sub(r"\\(u[0-9a-fA-F]{4}|.)", unescape, source[1:-1], flags=re.S)


def literal(value):
    if value is None:
        return "cast(null as string)"
    return str(value) if isinstance(value, int) else "'" + re.sub(r"(['\\])", r"\\\1", value) + "'"


def pairs(group):
    """A list of `'key' = 'value'`, as a dictionary."""
    found = [match(rf"({TEXT}|{NAME})\s*=?\s*({TEXT})", item) for item in items(group)]
    if not all(found):
        raise Refused(f"[PARSE_SYNTAX_ERROR] Syntax error in {group}")
    return {text(key) if key[0] in "'\"" else key: text(value) for key, value in found}
