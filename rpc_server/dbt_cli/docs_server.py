"""`rpc-dbt docs serve`: the docs site that `docs generate` wrote, over HTTP."""

from __future__ import annotations

import os
import posixpath
import threading
import webbrowser
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from werkzeug.exceptions import NotFound
from werkzeug.utils import send_from_directory
from werkzeug.wrappers import Request, Response

from rpc_server.artifacts.assets import asset_folders
from rpc_server.config import Options
from rpc_server.config.loading import find_target_path, read_project_file
from rpc_server.dbt_cli.log import EventLog
from rpc_server.errors import Error
from rpc_server.server import peers, process
from rpc_server.server.access import Access, Forbidden, is_loopback
from rpc_server.server.listener import Listener
from rpc_server.server.sockets import listen, url_of

# The rest of target/ is not the site's: it holds caches, and may hold a database.
_FILES = ("index.html", "static_index.html", "manifest.json", "catalog.json")


def serve_docs(options: Options, settings: Mapping[str, Any], log: EventLog) -> int:
    """Serve the site until Ctrl+C. On loopback only its owner may read it, where the system can tell."""
    folder = find_target_path(options, os.environ)
    if not (folder / "index.html").exists():
        raise Error(f"There is no docs site in {folder}. Run `rpc-dbt docs generate` first.")
    assets = tuple(f"{each.as_posix()}/" for each in asset_folders(read_project_file(options, os.environ), folder))
    sock = listen(settings.get("host", "127.0.0.1"), settings.get("port", 8080))
    address, url = sock.getsockname()[:2], url_of(sock)
    access = Access(address, None, is_owner=peers.owner_test(address[0]) if is_loopback(address[0]) else None)

    @Request.application
    def site(request: Request) -> Response:
        try:
            access.check_site(request.environ)
            access.check_caller(request.environ)
        except Forbidden as refusal:
            return Response("This site is served only to the user who started it.\n", refusal.status)
        if (name := posixpath.normpath(request.path[1:] or "index.html")) not in _FILES and not name.startswith(assets):
            raise NotFound
        return send_from_directory(folder, name, request.environ)

    Listener(site, sock, process.allow_many_open_files()).start_in_background()
    log.send("PrintEvent", "info", f"Serving docs at {url}/\nPress Ctrl+C to exit.", msg=url, listed=True)
    if settings.get("browser", True):
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
    with suppress(KeyboardInterrupt):
        threading.Event().wait()
    return 0
