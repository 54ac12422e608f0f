"""Keeps credentials out of templates, responses and logs."""

from __future__ import annotations

import threading
from urllib.parse import quote

MASK = "*****"
SECRET_PREFIX = "DBT_ENV_SECRET"
TOKEN_VARIABLE = "RPC_SERVER_TOKEN"
PROVIDERS_VARIABLE = "DBT_ENV_PRIVATE_GIT_PROVIDER_INFO"

# Variables that database clients read a credential from by themselves, with no mention in a profile.
_AMBIENT = (TOKEN_VARIABLE, "PGPASSWORD", "DATABRICKS_TOKEN", "DATABRICKS_CLIENT_SECRET", "MOTHERDUCK_TOKEN")


class Secrets:
    """The credentials that one server knows of. Writers take turns and swap whole values, so readers need no lock."""

    def __init__(self) -> None:
        self._values: tuple[str, ...] = ()
        self._variables = frozenset((*_AMBIENT, PROVIDERS_VARIABLE))
        self._writing = threading.Lock()

    def add(self, value: object) -> None:
        """Mask this value in messages and logs from now on."""
        text = "" if value is None else str(value)
        if text.strip() and text not in self._values:
            with self._writing:
                # Longest first, so that a secret inside another leaves no readable rest.
                self._values = tuple(sorted({*self._values, text, quote(text, safe="")}, key=len, reverse=True))

    def hide_variable(self, name: str) -> None:
        """Refuse this environment variable to templates from now on."""
        with self._writing:
            self._variables |= {name.upper()}

    def hides(self, name: str) -> bool:
        name = name.upper()
        return name.startswith(SECRET_PREFIX) or name in self._variables

    def mask(self, text: str) -> str:
        """Return a message or a log line with each credential masked.

        Never for compiled SQL or rows: a password that is a common word would change them.
        """
        for value in self._values:
            text = text.replace(value, MASK)
        return text

    def shown(self, text: str) -> str:
        """Return a message as a caller or a log may have it: masked, and `sendable`."""
        return sendable(self.mask(text))


def sendable(text: str) -> str:
    """Return text that can be encoded. A template or a file name can hold a lone surrogate, which JSON cannot."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()
