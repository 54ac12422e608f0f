"""`parse`, `debug` and `clean`: the project as a whole, with no node run."""

from __future__ import annotations

import logging
import os
import shutil
from collections import Counter
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from rpc_server.config.loading import find_target_path, read_project_file
from rpc_server.errors import Cancelled, Error
from rpc_server.tasks.base import Lane, RemoteCallableTask
from rpc_server.tasks.project_request import ProjectRequest

_SOURCE_FOLDERS = ("model", "seed", "snapshot", "analysis", "macro", "test", "function")


class UpkeepTask(RemoteCallableTask):
    """The base of the methods that run no node."""

    supports_async = True
    lane = Lane.PROJECT


class ParseTask(UpkeepTask):
    """Counts the project's resources, and writes its manifest."""

    METHOD_NAME = "parse"

    def run(self) -> dict[str, Any]:
        request = ProjectRequest(self)
        project, shown = request.project, self.services.secrets.shown
        problems = project.manifest.diagnostics
        self.failed = bool(problems)
        if self.services.policy.write_json and not problems:
            self.services.projects.writer.write(project, [], request.invocation(self.METHOD_NAME, defer=False))
        return {
            "counts": Counter(node.resource_type for node in project.manifest.resources.values()),
            "diagnostics": [replace(each, message=shown(each.message)) for each in problems],
        }


class DebugTask(UpkeepTask):
    """Checks the project, the profile and the connection. No check raises: this is for a project that does not work."""

    METHOD_NAME = "debug"
    needs_project = False

    def run(self) -> dict[str, Any]:
        fields: dict[str, Any] = {"profiles_dir": None, "target": None, "checks": []}
        check = "project and profile"
        try:
            self.project = self.services.projects.current(self.scope)
            project = self.project_with(self.params.get("vars"))
            fields |= {"profiles_dir": project.config.profiles_dir, "target": project.config.target}
            fields["checks"].append({"name": check, "error": None})
            check = "connection"
            # A DuckDB file that is not there yet needs no connection, and a check must not create it.
            if project.adapter.exists():
                with project.adapter.session(self.scope) as session:
                    session.execute("select 1 as id")
            fields["checks"].append({"name": check, "error": None})
        except Cancelled:
            raise
        except Error as error:
            self.failed = True
            fields["checks"].append({"name": check, "error": self.services.secrets.shown(str(error))})
        return fields


class CleanTask(UpkeepTask):
    """Deletes the folders in `clean-targets`."""

    METHOD_NAME = "clean"
    needs_project = False
    writes = True

    def run(self) -> dict[str, Any]:
        deleted = [folder for folder in self._folders() if os.path.lexists(folder)]
        for folder in deleted:
            try:
                if folder.is_symlink():
                    folder.unlink()
                else:
                    shutil.rmtree(folder)
            except OSError as error:
                raise Error(f"Cannot delete {folder}: {error.strerror}.") from None
            self.log(logging.INFO, f"Cleaned {folder}")
        self.services.projects.reload()
        return {"deleted": deleted}

    def _folders(self) -> list[Path]:
        """Return the folders to delete, or refuse them all if one holds the project's own files or lies outside it."""
        services = self.services
        options = services.options.with_vars(self.params.get("vars"))
        file = read_project_file(options, services.environ)
        names = file.get("clean-targets", list, [find_target_path(options, services.environ)])
        root, package = file.root.resolve(), file.package(file.quoting())
        sources = [(root / path).resolve() for kind in _SOURCE_FOLDERS for path in getattr(package, f"{kind}_paths")]
        folders = []
        for name in names:
            # Its last part is left unresolved, so that a link is deleted and not what it leads to.
            path = Path(os.path.normpath(root / str(name)))
            folder = path.parent.resolve() / path.name
            if any(source.is_relative_to(folder) for source in (root, *sources)):
                raise file.document.error(
                    f"`clean` will not delete '{name}': it holds the project's own files.", "clean-targets"
                )
            if not folder.is_relative_to(root) and self.params.get("clean_project_files_only") is not False:
                message = (
                    f"`clean` will not delete '{name}', outside the project, without --no-clean-project-files-only."
                )
                raise file.document.error(message, "clean-targets")
            if not folder.is_file():
                folders.append(folder)
        return folders
