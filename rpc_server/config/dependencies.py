"""The packages that a project lists, and those that are installed."""

from __future__ import annotations

from pathlib import Path

from rpc_server.config.document import ConfigFile, ConfigReader
from rpc_server.errors import DependencyError

PACKAGES_FILE = "packages.yml"
DEPENDENCIES_FILE = "dependencies.yml"


def find_package_list(reader: ConfigReader, root: Path) -> ConfigFile | None:
    """Return whichever of packages.yml and dependencies.yml lists packages.

    Its `packages` is a list that is not empty.
    """
    documents = [reader.document(root / name) for name in (PACKAGES_FILE, DEPENDENCIES_FILE)]
    listing = [document for document in documents if document and "packages" in document.data]
    if len(listing) > 1:
        message = f"The 'packages' key cannot be specified in both {PACKAGES_FILE} and {DEPENDENCIES_FILE}."
        raise listing[1].error(message, "packages")
    if not listing or not (packages := listing[0].data["packages"]):
        return None
    if not isinstance(packages, list):
        raise listing[0].error("`packages` must be a list.", "packages")
    return listing[0]


def installed_folders(reader: ConfigReader, packages_path: Path) -> list[Path]:
    """Return the installed packages' folders, or raise if the project lists more.

    Like dbt, this only counts, since the name that an entry installs under is not known until it is fetched.
    """
    entries = sorted(packages_path.iterdir()) if packages_path.is_dir() else []
    folders = [path for path in entries if path.is_dir() and not path.name.startswith(("__", "."))]
    listing = find_package_list(reader, reader.project_dir)
    if listing and (listed := len(listing.data["packages"])) > len(folders):
        raise DependencyError(
            f"Found {listed} package(s) specified in {listing.shown_as}, but only {len(folders)} package(s) installed "
            f'in {reader.shown(packages_path)}. Call the `deps` method, or run "dbt deps", to install them.',
            file=listing.shown_as,
        )
    return folders
