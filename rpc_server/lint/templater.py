"""`templater = rpc-server`. sqlfluff imports this on every run, so the engine is imported only when it is used."""

from __future__ import annotations

import weakref
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from sqlfluff.core import FluffConfig
from sqlfluff.core.errors import SQLTemplaterError
from sqlfluff.core.formatter import FormatterInterface
from sqlfluff.core.templaters import JinjaTemplater, TemplatedFile
from sqlfluff.core.templaters.base import large_file_check

from rpc_server import __version__
from rpc_server.lint.guard import GuardedFile

if TYPE_CHECKING:
    from rpc_server.lint.rendering import OpenProjects

Outcome = tuple[TemplatedFile, list[SQLTemplaterError]]


class ProjectTemplater(JinjaTemplater):
    """Renders each file as its node in the dbt project. sqlfluff's Jinja rules apply only to a `JinjaTemplater`."""

    name = "rpc-server"
    # The project is parsed once, in the main process. With `--processes`, the others only lint.
    templates_in_worker = False

    _projects: OpenProjects | None = None

    def config_pairs(self) -> list[tuple[str, str]]:
        return [("templater", self.name), (self.name, __version__)]

    def get_context(self, fname: str | None, config: FluffConfig | None) -> dict[str, Any]:
        return super().get_context(fname, config) | self._settings(config)["context"]

    @large_file_check
    def process(
        self, *, in_str: str, fname: str, config: FluffConfig | None = None, formatter: FormatterInterface | None = None
    ) -> Outcome:
        from rpc_server.lint.rendering import OpenProjects
        from rpc_server.lint.slicing import sliced

        if self._projects is None:
            self._projects = OpenProjects()
            # sqlfluff does not say when it has finished, and closing saves the parse for the next run.
            weakref.finalize(self, self._projects.close)
        with self._projects.renderer(self._settings(config), fname, in_str) as render:
            return sliced(self, in_str, fname, render), []

    def process_with_variants(
        self, *, in_str: str, fname: str, config: FluffConfig | None = None, formatter: FormatterInterface | None = None
    ) -> Iterator[Outcome]:
        """Yield the file, and those of sqlfluff's renderings of its other branches whose source maps are right."""
        from rpc_server.lint.slicing import is_faithful

        outcomes = super().process_with_variants(in_str=in_str, fname=fname, config=config, formatter=formatter)
        first, violations = next(outcomes)
        yield (main := GuardedFile(first)), violations
        for other, violations in outcomes:
            if other.raw_sliced == first.raw_sliced and is_faithful(other):
                yield GuardedFile(other, main), violations

    def _settings(self, config: FluffConfig | None) -> dict[str, Any]:
        """Return our section of the config, laid over that of sqlfluff-templater-dbt."""
        theirs, ours = ((config and config.get_section(("templater", name))) or {} for name in ("dbt", self.name))
        return {**theirs, **ours, "context": {**(theirs.get("context") or {}), **(ours.get("context") or {})}}
