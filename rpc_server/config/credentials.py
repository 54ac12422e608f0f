"""Tells credentials from plain settings, for any adapter: by the key's name, or by their place in a URL."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from rpc_server.config.document import KeyPath
from rpc_server.config.rendering import ConfigRenderer, map_leaves
from rpc_server.errors import Error
from rpc_server.redaction import MASK, SECRET_PREFIX, Secrets

_WORDS = (
    r"pass(?:word|wd|phrase)|(?<![a-z])(?:pass|pwd|key|sig|signature)(?![a-z_])|token|secret(?!s)|credentials?(?![a-z_])"
    r"|(?:api|access|account|private|encryption)[_-]?key|key[_-]?id|keyfile_json|connection_string|authorization|cookie"
)
_CREDENTIAL_KEY = re.compile(_WORDS, re.IGNORECASE)
# Settings about a credential, rather than the credential.
_DESCRIPTIVE_KEY = re.compile(
    r"_(ur[il]|endpoint|path|file|directory|type|scopes?)$|^(allow|use)_|^project_id$", re.IGNORECASE
)
# In a DuckDB secret, everything else is taken for a credential.
_PLAIN_IN_SECRET = frozenset(
    {
        "type",
        "name",
        "provider",
        "region",
        "scope",
        "endpoint",
        "url_style",
        "chain",
        "host",
        "port",
        "database",
        "user",
    }
)
# A password or a lone token in a URL, or name=value in a query or connection string.
_EMBEDDED = re.compile(
    r"://[^/:@\s]*:(?P<password>\S+)@|https?://(?P<token>[^\s/:@]+)@"
    rf"|(?:{_WORDS})\w{{0,20}}\s*=\s*(?:'(?P<quoted>[^']*)'|(?P<bare>[^\s&;]+))",
    re.IGNORECASE,
)
_EXPRESSION = re.compile(r"\{\{.*?\}\}", re.DOTALL)
# Relation names are built from these, so compiled SQL shows them whatever `target` does.
_NAMING_FIELDS = frozenset({"database", "dbname", "catalog", "schema"})


def is_credential(path: KeyPath) -> bool:
    """Return whether the value at this path inside an output is a credential as a whole."""
    keys = [key for key in path if isinstance(key, str)]
    if not keys or _DESCRIPTIVE_KEY.search(keys[-1]):
        return False
    if keys[0] == "secrets":
        return keys[-1] not in _PLAIN_IN_SECRET
    return any(_CREDENTIAL_KEY.search(key) for key in keys)


def embedded_credentials(text: str) -> list[str]:
    return [match[match.lastindex or 0] for match in _EMBEDDED.finditer(text)]


def register_environment(environ: Mapping[str, str], secrets: Secrets) -> None:
    for name in environ:
        if secrets.hides(name):
            secrets.add(environ[name])


def register_values(output: dict[str, Any], secrets: Secrets) -> None:
    """Have the credentials of a rendered output masked in messages."""

    def register(value: Any, path: KeyPath) -> None:
        if is_credential(path) and not isinstance(value, bool):
            secrets.add(value)
        if isinstance(value, str):
            for credential in embedded_credentials(value):
                secrets.add(credential)
                secrets.add(unquote(credential))

    map_leaves(output, register)


def credential_sources(output: Any, function: str, given: Mapping[str, Any], renderer: ConfigRenderer) -> set[str]:
    """Return the names that an unrendered output passes to `function` (var or env_var) to get a credential."""
    found = set()

    def reads(source: str) -> list[str]:
        return _names_read(source, function, renderer)

    def inspect(source: Any, path: KeyPath) -> None:
        if not isinstance(source, str) or not (names := reads(source)):
            return
        # Each expression becomes one word that lists what it reads, to see which stand in a credential's place.
        outline = _EXPRESSION.sub(lambda match: "".join(f"<{name}>" for name in reads(match[0])), source)
        places = "".join(embedded_credentials(outline))
        # An expression may also put a credential together itself: 'md:?token=' ~ env_var('X').
        joined = "".join(part for part in _EXPRESSION.findall(source) if embedded_credentials(part))
        for name in names:
            held = embedded_credentials(str(given.get(name, "")))
            if is_credential(path) or held or f"<{name}>" in places or name in joined:
                found.add(name)

    map_leaves(output, inspect)
    return found


def scrub(fields: dict[str, Any], variables: Collection[str], environ: Mapping[str, str]) -> dict[str, Any]:
    """Return `target`'s fields with credentials masked. `variables` are those that the output read."""
    values = [environ[name] for name in variables if name.startswith(SECRET_PREFIX) and environ.get(name)]

    def mask(value: Any, path: KeyPath) -> Any:
        if value is None or isinstance(value, bool) or path[0] in _NAMING_FIELDS:
            return value
        if is_credential(path) or str(value) in values:
            return MASK
        if isinstance(value, str):
            for credential in sorted(filter(None, [*values, *embedded_credentials(value)]), key=len, reverse=True):
                value = value.replace(credential, MASK)
        return value

    return map_leaves(fields, mask)


def _names_read(source: str, function: str, renderer: ConfigRenderer) -> list[str]:
    """Return the names that a template passes to `function`. The template is rendered only if it computes a name."""
    names = re.findall(rf"""\b{function}\s*\(\s*(?:['"]([^'"]+)['"]\s*[,)])?""", source)
    if not all(names):
        start = len(renderer.reads[function])
        # An output that is not in use may be broken; what it read up to the fault still counts.
        with suppress(Error):
            renderer.value(source)
        names += renderer.reads[function][start:]
    return list(filter(None, names))
