"""Where a project's files lie, for a warehouse that can read files and has to be kept to the project's data."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple


class Locations(NamedTuple):
    """The paths that confinement goes by."""

    #: The files, folders, glob patterns and URLs that the project's sources name.
    declared: tuple[str, ...] = ()
    #: Folders from which the project is parsed. A file that SQL wrote there would become trusted code.
    code: tuple[Path, ...] = ()
    #: Files and folders that are never data, whatever their names.
    private: tuple[Path, ...] = ()
    #: The paths of `external` models. A folder's ends in a slash.
    written: tuple[str, ...] = ()
