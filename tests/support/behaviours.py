"""The project in tests/projects/behaviours, ready to use."""

import shutil
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "projects" / "behaviours"


def copy_behaviours(folder):
    """A copy in `folder`, with its local package installed."""
    root = Path(shutil.copytree(SOURCE, folder / "behaviours"))
    (root / "dbt_packages").mkdir()
    (root / "dbt_packages" / "toolkit").symlink_to("../vendor/toolkit")
    return root
