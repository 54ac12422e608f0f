"""The files of `databases/`, which register outside systems."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from rpc_server.config import credentials
from rpc_server.config.rendering import ConfigRenderer, read_variable
from rpc_server.context.settings import var_key
from rpc_server.manifest.parsers.base import Parsed, Parser
from rpc_server.manifest.scan import SourceFile

if TYPE_CHECKING:
    from rpc_server.datasources.documents import Document

_KEY = "documents of outside systems"
# Also one that should have been escaped, and was not.
_PASSWORD = re.compile(r"://[^/:@]*:(?!\d+/[^@]*\?)(.+)@")


def parse_databases(parser: Parser, file: SourceFile, text: str) -> Parsed:
    """Return a file's documents. They hold credentials, so they are never saved, and are read again at each start."""
    from rpc_server.datasources.documents import read_documents

    render_url = partial(_render_url, parser, file.package)
    documents = tuple(read_documents(text, file.package, file.original_file_path, render_url))
    return Parsed(offers={_KEY: documents}, portable=False)


def documents_in(files: Iterable[Parsed]) -> Iterator[Document]:
    for parsed in files:
        if parsed.offers:
            yield from parsed.offers.get(_KEY, ())


def _render_url(parser: Parser, package: str, template: str) -> str:
    """Return a URL, rendered as a profile is, with the same protection for its credentials."""
    config, secrets = parser.config, parser.config.secrets
    env_var = partial(read_variable, config.environ)
    renderer = ConfigRenderer(parser.environment.engine, config.vars_for(package), env_var, config.target)
    try:
        for name in credentials.credential_sources({"url": template}, "env_var", config.environ, renderer):
            secrets.hide_variable(name)
            secrets.add(config.environ.get(name))
        url = str(renderer.value(template, native=False))
    finally:
        parser.reads.update(map(var_key, renderer.reads["var"]))
    credentials.register_values({"url": url}, secrets)
    if password := _PASSWORD.search(url):
        secrets.add(password[1])
    return url
