"""`rpc-server diff`."""

from __future__ import annotations

import argparse
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import msgspec

from rpc_server.cli import formats, sql_request
from rpc_server.client import codec
from rpc_server.errors import Error

Json = dict[str, Any]
# A heading, the names of the columns, and the rows.
Section = tuple[str, Sequence[str], list[Sequence[Any]]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="the model's name, or the path of its file")
    add("--key", nargs="+", action="extend", metavar="COLUMN", help="default: the model's unique key or unique test")
    add("--state", metavar="DIR", help="compare with the relation that this folder's manifest.json names")
    add("--inline-upstream", action="store_true", help="also take in the changes to parents that are not built yet")
    add("--limit", type=int, metavar="N", help="how many sample rows of each kind (default: 5)")
    add("--format", choices=("text", "json", "markdown"), default="text", help="default: text")
    sql_request.add_caller_flags(parser)


def run(args: argparse.Namespace) -> int:
    key = args.key and [name for word in args.key for name in word.split(",")]
    state = os.path.abspath(args.state) if args.state and not args.url else args.state
    params = {"key": key, "state": state, "inline_upstream": args.inline_upstream, "limit": args.limit}
    try:
        with sql_request.open_caller(args) as caller:
            data = caller.call("diff", model=args.model, **params, **sql_request.caller_params(args))
    except Error as error:
        return sql_request.report(error, None)
    if args.format == "json":
        return sql_request.write_output([msgspec.json.format(codec.encode(data), indent=2).decode(), "\n"])
    return sql_request.write_output(_markdown(data) if args.format == "markdown" else _text(data))


def _text(data: Json) -> Iterator[str]:
    yield from (f"{formats.printable(line)}\n" for line in _summary(data, str))
    for heading, names, rows in _sections(data):
        yield f"\n{heading}\n"
        yield from formats.grid_lines(names, rows)


def _markdown(data: Json) -> Iterator[str]:
    title, *lines = _summary(data, _code)
    yield f"### {title}\n\n"
    yield from (f"- {line}\n" for line in lines)
    for heading, names, rows in _sections(data):
        yield f"\n**{heading}**\n\n| {' | '.join(map(_cell, names))} |\n|{' --- |' * len(names)}\n"
        yield from (f"| {' | '.join(map(_cell, row))} |\n" for row in rows)


def _summary(data: Json, code: Callable[[str], str]) -> Iterator[str]:
    def listed(names: Iterable[str]) -> str:
        return ", ".join(map(code, names))

    columns, duplicates = data["columns"], data["duplicate_keys"]
    yield f"{code(data['unique_id'].split('.', 2)[2])} compared with {code(data['relation'])}"
    matched = f"matched by {listed(data['key'])}" if data["key"] else "compared whole, as there is no key"
    yield f"Rows, {matched}: " + ", ".join(f"{count:,} {kind}" for kind, count in data["rows"].items())
    yield from (f"Columns {kind}: {listed(columns[kind])}" for kind in ("added", "removed") if columns[kind])
    for each in columns["retyped"]:
        yield f"Column retyped: {code(each['name'])}, from {code(each['old'])} to {code(each['new'])}"
    if any(duplicates.values()):
        yield f"Keys with more than one row: {duplicates['old']:,} before, {duplicates['new']:,} after"


def _sections(data: Json) -> Iterator[Section]:
    samples, changed = data["samples"], data["columns"]["changed"]
    if changed:
        yield "Changes by column", ("column", "rows changed"), list(changed.items())
    if samples["changed"]:
        cells = [
            [*row["key"].values(), name, row["old"][name], row["new"][name]]
            for row in samples["changed"]
            for name in changed
            if row["old"][name] != row["new"][name]
        ]
        yield "First changed rows", [*data["key"], "column", "before", "after"], list(cells)
    for kind, heading in (
        ("added", "First added rows"),
        ("removed", "First removed rows"),
        ("duplicates", "First duplicate keys"),
    ):
        if samples[kind] and samples[kind][0]:
            yield heading, list(samples[kind][0]), [list(row.values()) for row in samples[kind]]


def _cell(value: Any) -> str:
    if value is None:
        return "NULL"
    return _code(formats.as_text(value)).replace("|", "\\|")


def _code(text: str) -> str:
    """Return the text as a Markdown code span, in which no link, mention or HTML takes effect."""
    text = formats.printable(text)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if not text or text[0] in "` " or text[-1] in "` " else ""
    return f"{fence}{padding}{text}{padding}{fence}"
