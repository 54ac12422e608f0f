"""Files that only hold things for other files to use: macros, docs blocks and unit test fixtures."""

from __future__ import annotations

import posixpath

from rpc_server.context.nodes import Doc, Macro
from rpc_server.manifest.parsers.base import Parsed, Parser, stem
from rpc_server.manifest.scan import SourceFile, without_jinja_ending
from rpc_server.templating import MISSING, Block, Context, find_blocks

MACRO_BLOCKS = ("macro", "materialization", "test", "data_test")


def macro_of(block: Block, package: str, file: str) -> Macro:
    return Macro(
        name=block.macro_name, package_name=package, original_file_path=file, macro_sql=block.text, line=block.line
    )


def macros_in(text: str, package: str, file: str) -> list[Macro]:
    """Return a file's macros.

    dbt strips a file before it looks for blocks, which shows in the text of one that starts with `{%-`.
    """
    macros = [macro_of(block, package, file) for block in find_blocks(text.rstrip(), MACRO_BLOCKS, file=file)]
    if macros and text.startswith(macros[0].macro_sql):
        macros[0].macro_sql = macros[0].macro_sql.lstrip()
    return macros


def parse_macros(file: SourceFile, text: str) -> Parsed:
    return Parsed(macros=tuple(macros_in(text, file.package, file.original_file_path)))


def parse_docs(parser: Parser, file: SourceFile, text: str) -> Parsed:
    """Return a file's docs blocks, rendered."""
    context, path = Context(lambda name: MISSING, parser.invocation.scope), file.original_file_path
    parsed = Parsed()
    for block in find_blocks(text, ("docs",), file=path):
        contents = parser.environment.engine.render(block.body, context, file=path, line=block.body_line).strip()
        doc = Doc(
            name=block.name, package_name=file.package, path=file.path, original_file_path=path, block_contents=contents
        )
        parsed.docs.append(doc)
        parsed.offers[doc_key(file.package, doc.name)] = contents
    return parsed


def parse_fixture(parser: Parser, file: SourceFile, text: str) -> Parsed:
    ending = posixpath.splitext(without_jinja_ending(file.path))[1][1:].lower()
    return Parsed(offers={fixture_key(file.package, stem(file.path), ending): text.removeprefix("\ufeff").strip()})


def doc_key(package: str, name: str) -> str:
    return f"docs block {package}.{name}"


def fixture_key(package: str, name: str, ending: str) -> str:
    return f"fixture {package}.{name}.{ending}"
