"""Checks out one revision of a git repository. The address and the revision never become options or commands."""

from __future__ import annotations

import re
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import psutil

from rpc_server.cancellation import Scope
from rpc_server.errors import DependencyError

# `ext::` and other remote helpers run commands, so they are not here.
_PROTOCOLS = "file:git:http:https:ssh"
_REVISION = re.compile(r"[^-+\s:^~*?\[\\\0][^\s:^~*?\[\\\0]*")


def checkout(url: str, revision: str, folder: Path, cwd: Path, environ: Mapping[str, str], scope: Scope) -> str:
    """Fill `folder` with the revision's files and return its commit. A relative `url` starts at `cwd`."""
    if not _REVISION.fullmatch(revision):
        raise DependencyError(f"'{revision}' is not the name of a branch, a tag or a commit.")
    if url.startswith("-") or "\0" in url:
        raise DependencyError(f"'{url}' is not the address of a git repository.")
    folder.mkdir()
    # The repository stays outside the folder: it records the address, which may hold a credential.
    settings = {
        name: value for name, value in environ.items() if name not in ("GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY")
    }
    settings |= {"GIT_DIR": f"{folder}.git", "GIT_WORK_TREE": str(folder)}
    settings |= {"GIT_ALLOW_PROTOCOL": _PROTOCOLS, "GIT_TERMINAL_PROMPT": "0"}

    def git(*arguments: str) -> str:
        return _run(["git", *arguments], cwd, settings, scope, f"Could not get {revision} of {url}")

    git("init", "--quiet")
    try:
        git("fetch", "--quiet", "--depth=1", "--", url, revision)
        name = "FETCH_HEAD"
    except DependencyError:
        # A shortened commit id can be found only in the whole history.
        if not re.fullmatch(r"[0-9a-fA-F]{4,64}", revision):
            raise
        git("fetch", "--quiet", "--tags", "--", url, "+refs/heads/*:refs/remotes/origin/*")
        name = revision
    commit = git("rev-parse", "--verify", f"{name}^{{commit}}")
    git("checkout", "--quiet", "--force", "--detach", commit)
    return commit


def _run(command: list[str], cwd: Path, environ: dict[str, str], scope: Scope, failure: str) -> str:
    try:
        process = subprocess.Popen(
            command,
            cwd=cwd,
            env=environ,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            errors="replace",
            # With no terminal, ssh cannot prompt.
            start_new_session=True,
        )
    except FileNotFoundError:
        raise DependencyError("A `git` package needs the git program, which is not installed.") from None

    def kill() -> None:
        if process.poll() is None:
            with suppress(psutil.Error):
                git = psutil.Process(process.pid)
                for each in (git, *git.children(recursive=True)):  # Such as ssh, which would hold the pipes open.
                    with suppress(psutil.Error):
                        each.kill()

    with process:
        try:
            with scope.on_cancel(kill):
                output, errors = process.communicate()
        finally:
            kill()
    scope.check()
    if process.returncode:
        raise DependencyError(f"{failure}: {errors.strip()}")
    return output.strip()
