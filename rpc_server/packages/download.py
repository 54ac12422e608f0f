"""HTTP downloads that a kill or a deadline ends at once."""

from __future__ import annotations

import base64
import netrc
import os
import ssl
import threading
from collections.abc import Mapping
from contextlib import suppress
from http.client import HTTPException, IncompleteRead
from urllib.error import HTTPError
from urllib.parse import SplitResult, unquote, urlsplit
from urllib.request import Request, urlopen

from rpc_server import __version__
from rpc_server.adapters.waiting import pause
from rpc_server.cancellation import Scope
from rpc_server.errors import DependencyError, LimitExceeded

MAX_DOWNLOAD_BYTES = 256 * 2**20
SILENCE_SECONDS = 30
#: The pause before each further attempt, after a failure that may pass. `Retry-After` can lengthen one to a minute.
RETRY_SECONDS = (0.25, 0.5, 1, 2, 4)


def download(url: str, environ: Mapping[str, str], scope: Scope) -> bytes:
    """Return the body at an address.

    The request runs on a thread of its own, because nothing can interrupt a name look-up or a connect.
    """
    outcome: list[bytes | Exception] = []
    done = threading.Event()

    def fetch() -> None:
        try:
            outcome.append(_read_patiently(url, environ, scope))
        except Exception as error:
            outcome.append(error)
        done.set()

    with scope.on_cancel(done.set):
        threading.Thread(target=fetch, name="download", daemon=True).start()
        done.wait()
    scope.check()
    if isinstance(result := outcome[0], OSError | HTTPException | ValueError):
        raise DependencyError(f"Could not download {_shown(url)}: {result}")
    if isinstance(result, Exception):
        raise result
    return result


def _read_patiently(url: str, environ: Mapping[str, str], scope: Scope) -> bytes:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https"):
        raise ValueError("only http and https addresses can be downloaded")
    address = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    headers, login = {"User-Agent": f"rpc-server/{__version__}"}, _login(parts, environ)
    trusted = _trusted(environ)

    def attempt() -> bytes:
        request = Request(address, headers=headers)
        if login:
            request.add_unredirected_header("Authorization", f"Basic {base64.b64encode(login.encode()).decode()}")
        return _read(request, trusted, scope)

    for seconds in RETRY_SECONDS:
        try:
            return attempt()
        except HTTPError as error:
            if error.code < 500 and error.code not in (408, 429):
                raise
            asked = error.headers.get("Retry-After", "")
            pause(scope, min(int(asked), 60) if asked.isdecimal() else seconds)
        except (OSError, HTTPException) as error:
            if isinstance(getattr(error, "reason", None), ssl.SSLCertVerificationError):
                raise
            pause(scope, seconds)
    return attempt()


def _login(parts: SplitResult, environ: Mapping[str, str]) -> str | None:
    """Return `user:password` from the address, or else from the host's entry in `.netrc`."""
    if parts.username or parts.password:
        return f"{unquote(parts.username or '')}:{unquote(parts.password or '')}"
    home = environ.get("HOME") or os.path.expanduser("~")
    for path in (
        [environ["NETRC"]] if "NETRC" in environ else [os.path.join(home, name) for name in (".netrc", "_netrc")]
    ):
        with suppress(OSError, netrc.NetrcParseError):
            entry = netrc.netrc(path).authenticators(parts.hostname or "")
            return entry and f"{entry[0] or entry[1]}:{entry[2]}"
    return None


def _trusted(environ: Mapping[str, str]) -> ssl.SSLContext | None:
    """Return the certificates that the environment names in place of the system's, if it does."""
    if not (bundle := environ.get("REQUESTS_CA_BUNDLE") or environ.get("CURL_CA_BUNDLE")):
        return None
    try:
        is_folder = os.path.isdir(bundle)
        return ssl.create_default_context(cafile=None if is_folder else bundle, capath=bundle if is_folder else None)
    except OSError as error:
        raise ValueError(f"the certificates in {bundle} cannot be read: {error.strerror}") from None


def _read(request: Request, trusted: ssl.SSLContext | None, scope: Scope) -> bytes:
    data = bytearray()
    with urlopen(request, timeout=SILENCE_SECONDS, context=trusted) as response:
        while chunk := response.read1(2**16):
            scope.check()
            data += chunk
            if len(data) > MAX_DOWNLOAD_BYTES:
                raise LimitExceeded(f"{_shown(request.full_url)} is larger than {MAX_DOWNLOAD_BYTES >> 20} MiB.")
        if response.length:
            raise IncompleteRead(b"", response.length)
    return bytes(data)


def _shown(url: str) -> str:
    """Return a URL without the login and the query, either of which may be a credential."""
    scheme, separator, rest = url.partition("?")[0].partition("://")
    return scheme + separator + rest.rpartition("@")[2]
