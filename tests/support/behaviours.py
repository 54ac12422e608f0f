"""The project in tests/projects/behaviours, ready to use."""

import shutil
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "projects" / "behaviours"
SAVED_ON_WINDOWS = {
    ".env": "# For templated.sql.j2\nexport BEHAVIOURS_WORD='hello'\nBEHAVIOURS_GREETING=${BEHAVIOURS_WORD} there\n",
    "models/written/plain_crlf.sql": "select 'two\nlines' as text\n",
    "models/written/jinja_crlf.sql": "select\n  {{ on_two_lines() }} as text\n",
    "macros/crlf.sql": "\ufeff\n{%- macro on_two_lines() %}\n'two\nlines'\n{% endmacro %}\n",
    "seeds/crlf.csv": "id\n1\n2\n",
}


def copy_behaviours(folder):
    """A copy in `folder`, with its local package installed."""
    root = Path(shutil.copytree(SOURCE, folder / "behaviours"))
    (root / "dbt_packages").mkdir()
    (root / "dbt_packages" / "toolkit").symlink_to("../vendor/toolkit")
    for name, text in SAVED_ON_WINDOWS.items():
        (root / name).write_text(text, encoding="utf-8", newline="\r\n")
    return root
