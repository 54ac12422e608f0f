"""HTTP downloads that a kill or a deadline ends at once."""

from __future__ import annotations

import base64
import threading
from http.client import HTTPException
from urllib.parse import unquote, urlsplit
from urllib.request import Request, urlopen

from rpc_server import __version__
from rpc_server.cancellation import Scope
from rpc_server.errors import DependencyError, LimitExceeded

MAX_DOWNLOAD_BYTES = 256 * 2**20
SILENCE_SECONDS = 30


def download(url: str, scope: Scope) -> bytes:
    """The request runs on a thread of its own, because nothing can interrupt a name look-up or a connect."""
    outcome: list[bytes | Exception] = []
    done = threading.Event()

    def fetch() -> None:
        try:
            outcome.append(_read(url, scope))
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


def _read(url: str, scope: Scope) -> bytes:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https"):
        raise ValueError("only http and https addresses can be downloaded")
    login, _, host = parts.netloc.rpartition("@")
    request = Request(parts._replace(netloc=host).geturl(), headers={"User-Agent": f"rpc-server/{__version__}"})
    if login:
        pair = f"{unquote(parts.username or '')}:{unquote(parts.password or '')}"
        request.add_unredirected_header("Authorization", f"Basic {base64.b64encode(pair.encode()).decode()}")
    data = bytearray()
    with urlopen(request, timeout=SILENCE_SECONDS) as response:
        while chunk := response.read1(2**16):
            scope.check()
            data += chunk
            if len(data) > MAX_DOWNLOAD_BYTES:
                raise LimitExceeded(f"{_shown(url)} is larger than {MAX_DOWNLOAD_BYTES >> 20} MiB.")
    return bytes(data)


def _shown(url: str) -> str:
    """Without the login and the query, either of which may be a credential."""
    scheme, separator, rest = url.partition("?")[0].partition("://")
    return scheme + separator + rest.rpartition("@")[2]
