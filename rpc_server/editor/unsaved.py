"""A project as it would be if some edited files were saved."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Mapping

from msgspec.structs import replace

from rpc_server.cancellation import Scope
from rpc_server.manifest.linker import link
from rpc_server.manifest.parse import Pass
from rpc_server.manifest.project import Project


def with_unsaved(project: Project, texts: Mapping[str, str], scope: Scope, earlier: Project | None = None) -> Project:
    """Return the project with these texts in place of their files. Only what they reach is parsed again.

    A key is an absolute path, or one relative to the project. A file that the project does not have is passed over, as
    are seeds and dbt_project.yml. `earlier` is an earlier answer for this same project, and only saves time.
    """
    root = project.config.root.root
    wanted = {os.path.normpath(root / path): text.removeprefix("\ufeff") for path, text in texts.items()}
    names = {os.path.basename(path) for path in wanted}
    found = {kind: list(files) for kind, files in project.files.found.items()}
    for kind, files in found.items():
        for at, file in enumerate(files if kind not in ("seed", "hooks") else ()):
            if (
                file.path.rpartition("/")[2] in names
                and (text := wanted.get(os.path.normpath(file.absolute))) is not None
            ):
                files[at] = replace(file, stamp=hash(text) or 1, unsaved=text)
    base = earlier or project
    parse = Pass(project.config, project.adapter, project.engine, base.files, (), scope)
    parsed = parse.run(found)
    if not parse.differs:
        return base
    manifest = link(project.config, project.adapter, parsed, base.manifest)
    return dataclasses.replace(project, macros=manifest.macros, manifest=manifest, files=parsed)
