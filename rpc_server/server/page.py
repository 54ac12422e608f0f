"""Serves the scratch tab: the files that web/ is bundled into."""

from __future__ import annotations

import secrets
from typing import TYPE_CHECKING

from werkzeug.utils import send_from_directory
from werkzeug.wrappers import Response

from rpc_server.bundle import NOT_BUILT, STATIC

if TYPE_CHECKING:
    from wsgiref.types import WSGIEnvironment

_INDEX = "index.html"
# The editor adds one style element. The nonce admits that one and no other.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self' 'nonce-{nonce}'; img-src 'self' data:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


def page_response(environ: WSGIEnvironment, name: str = _INDEX) -> Response:
    """Return the page or one of its files. They hold nothing of the project, so they need no token."""
    if name != _INDEX:
        return send_from_directory(STATIC, name, environ)
    try:
        page = (STATIC / _INDEX).read_text(encoding="utf-8")
    except FileNotFoundError:
        return Response(f"{NOT_BUILT}\n", 503, mimetype="text/plain")
    nonce = secrets.token_urlsafe()
    headers = {"Content-Security-Policy": _POLICY.format(nonce=nonce)}
    return Response(page.replace("{{nonce}}", nonce), headers=headers, mimetype="text/html")
