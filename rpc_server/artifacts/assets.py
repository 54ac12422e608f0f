"""The folders in `asset-paths`: images and other files that descriptions link to, copied beside the docs site."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from rpc_server.config.package import ProjectYaml


def asset_folders(project: ProjectYaml, target: Path) -> list[Path]:
    """Return the folders that exist, relative to the project."""
    root, target, folders = project.root.resolve(), target.resolve(), []
    for name in project.get("asset-paths", list, []):
        folder = Path(os.path.normpath(root / str(name)))
        real = folder.resolve()
        if root not in folder.parents or real.is_relative_to(target) or target.is_relative_to(real):
            message = f"'{name}' in `asset-paths` must be a folder inside the project, apart from the target folder."
            raise project.document.error(message, "asset-paths")
        if folder.is_dir():
            folders.append(folder.relative_to(root))
    return folders


def copy_assets(project: ProjectYaml, target: Path) -> None:
    """Replace the copies in the target folder. Links are left out, since they could publish any file."""
    for folder in asset_folders(project, target):
        if not (source := project.root / folder).is_symlink():
            shutil.rmtree(target / folder, ignore_errors=True)
            shutil.copytree(source, target / folder, ignore=_links)


def _links(folder: str, names: list[str]) -> list[str]:
    return [name for name in names if os.path.islink(os.path.join(folder, name))]
