"""Serves the scratch tab: the files that web/ is bundled into."""

from __future__ import annotations

import secrets

from werkzeug.utils import send_from_directory
from werkzeug.wrappers import Request, Response

from rpc_server.bundle import NOT_BUILT, STATIC

_INDEX = "index.html"
_POLICY = (
    "default-src 'none'; script-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; style-src 'self'"
)
PAGE_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


def page_response(request: Request, name: str = _INDEX) -> Response:
    """Return the page or one of its files. They hold nothing of the project, so they need no token."""
    if name != _INDEX:
        response = send_from_directory(STATIC, name, request.environ)
        response.headers.update(PAGE_HEADERS)
        return response
    try:
        page = (STATIC / _INDEX).read_text(encoding="utf-8")
    except FileNotFoundError:
        return Response(f"{NOT_BUILT}\n", 503, PAGE_HEADERS, mimetype="text/plain")
    # The editor adds one style element. The nonce admits that one and no other.
    nonce = secrets.token_urlsafe()
    headers = PAGE_HEADERS | {"Content-Security-Policy": f"{_POLICY} 'nonce-{nonce}'"}
    return Response(page.replace("{{nonce}}", nonce), headers=headers, mimetype="text/html")
