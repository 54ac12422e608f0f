"""The `.env` file, whose variables fill in for those that the environment does not set."""

from __future__ import annotations

import io
import re
from collections.abc import Mapping
from pathlib import Path

from rpc_server.config.document import ConfigReader

_REFERENCE = re.compile(r"\$\{([^}:]*)(?::-([^}]*))?\}")


def read_dotenv(reader: ConfigReader, here: Path, environ: Mapping[str, str]) -> dict[str, str]:
    """Return the variables that `.env` adds to `environ`.

    As in dbt, the file is the nearest at or above `here`, the working directory. Failing that, it is the project's.
    """
    places = [folder / ".env" for folder in (here, *here.parents, reader.project_dir)]
    # A file that appears in one of these two later must be noticed. A virtual environment may have the name too.
    reader.files.update(dict.fromkeys(path for path in (places[0], places[-1]) if not path.is_dir()))
    text = next((reader.text(path) for path in places if path.is_file()), None)
    if not text:
        return {}
    from dotenv import dotenv_values

    added: dict[str, str] = {}

    def value_of(reference: re.Match[str]) -> str:
        return environ.get(reference[1], added.get(reference[1], reference[2] or ""))

    # The library would look references up in this process's own environment, and let the file win over that.
    for name, value in dotenv_values(stream=io.StringIO(text), interpolate=False).items():
        if value is not None and name not in environ:
            added[name] = _REFERENCE.sub(value_of, value)
    return added
