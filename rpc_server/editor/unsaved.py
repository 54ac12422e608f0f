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
from rpc_server.manifest.relinker import relink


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
    # The disk is not looked at again, not even for a file that was too new to be given a stamp.
    now = {file.absolute: file for files in found.values() for file in files}
    stamps = {path: each.stamp for path, each in base.files.parsed.items()}
    touched = {path: file for path, file in now.items() if stamps.get(path) != file.stamp}
    parsed = parse.run(found, {**dict.fromkeys(stamps.keys() - now.keys()), **touched})
    if not parse.differs:
        return base
    manifest = relink(base.manifest, parsed, list(parse.old.values()), list(parse.new.values()))
    manifest = manifest or link(project.config, project.adapter, parsed, base.manifest)
    return dataclasses.replace(project, macros=manifest.macros, manifest=manifest, files=parsed)
