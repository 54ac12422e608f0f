"""What a project itself reads, which is all that the callers of a confined server may read."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from rpc_server.adapters.locations import Locations
from rpc_server.cancellation import Scope
from rpc_server.config.options import PROFILES_FILE
from rpc_server.config.rendering import ConfigRenderer
from rpc_server.context.names import env_key
from rpc_server.errors import Error
from rpc_server.manifest.project import Project

_NAMED_VARIABLE = re.compile(r"""\benv_var\s*\(\s*(?:var\s*=\s*)?\\?['"]+(\w+)\\?['"]""")
_DATA_FILE = re.compile(r"[\w./~-]+\.json\b")


def variables_read(project: Project) -> set[str]:
    """Return the environment variables that parsing read, and those that code names where parsing does not reach."""
    prefix = env_key("")
    names = {
        key.removeprefix(prefix) for keys in project.files.reads.values() for key in keys if key.startswith(prefix)
    }
    texts = [package.document.text for package in project.config.packages.values()]
    texts += [repr(project.config.vars_for(package)) for package in project.config.packages]
    for parsed in project.files.parsed.values():
        texts += [each.macro_sql for each in parsed.macros]
        texts += [each.raw_code for each in parsed.nodes]
    return names.union(*(_NAMED_VARIABLE.findall(text) for text in texts if "env_var" in text))


def locations(project: Project) -> Locations:
    """Return where the project's sources, code and private files lie."""
    config, root = project.config, project.config.root
    kinds = (root.model_paths, root.seed_paths, root.snapshot_paths, root.analysis_paths, root.macro_paths)
    folders = [root.root / path for paths in (*kinds, root.test_paths, root.function_paths) for path in paths]
    folders += [config.packages_path, root.root / "databases"]
    folders += [package.root for package in config.packages.values() if package is not root]
    private = (*config.files, config.target_path, root.root / "logs", *_key_files(project))
    return Locations(tuple(sorted(set(_declared(project)))), tuple(folders), private, tuple(_written(project)))


def _declared(project: Project) -> Iterator[str]:
    for source in project.manifest.sources.values():
        with suppress(Error):  # A source that cannot be placed cannot be read either.
            yield from project.adapter.files_behind(project.read_in_place(source))
    if outside := project.manifest.outside:
        access = project.outside_access(Scope(), None)
        for database in outside.catalog.databases.values():
            if database.driver == "file":
                with suppress(Error), access.driver(database, "Could not find the source") as driver:
                    yield str(driver.source.path())


def _written(project: Project) -> Iterator[str]:
    config = project.config
    render = ConfigRenderer(project.engine, config.vars_for(config.root.name), config.env_var, config.target).value
    for node in project.manifest.nodes.values():
        if node.materialized == "external":
            with suppress(Error):  # Its build reports that.
                file = project.adapter.external_file(node.alias, node.config, partial(render, native=False))
                yield from file.paths() if file else ()


def _key_files(project: Project) -> Iterator[Path]:
    """Yield the JSON files that any target's profile names, such as BigQuery's `keyfile`."""
    with suppress(OSError):
        text = (project.config.profiles_dir / PROFILES_FILE).read_text(errors="replace")
        yield from (project.config.root.root / Path(name).expanduser() for name in _DATA_FILE.findall(text))
