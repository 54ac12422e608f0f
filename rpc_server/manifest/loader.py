"""Loads a project: cold, from saved state, or again after files have changed."""

from __future__ import annotations

import dataclasses
import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

from rpc_server.adapters import Adapter, create_adapter
from rpc_server.cancellation import Scope
from rpc_server.config import Options, Profile, ProjectConfig, load_config
from rpc_server.context.settings import var_key
from rpc_server.errors import CompilationError
from rpc_server.manifest import confinement, state
from rpc_server.manifest.linker import link
from rpc_server.manifest.parse import Pass
from rpc_server.manifest.parsed_files import ParsedFiles
from rpc_server.manifest.project import Project
from rpc_server.manifest.relinker import relink
from rpc_server.manifest.scan import Listing, rescan, scan, stamps_of
from rpc_server.manifest.variant import LazyManifest
from rpc_server.redaction import Secrets
from rpc_server.templating import Engine

# Projects kept for requests that bring their own vars, and adapters kept for profiles that depend on vars.
MAX_VARIANTS = 4
MAX_ADAPTERS = 4


class Loader:
    """Loads one project. `load` is for one thread at a time. The other methods may run beside it."""

    def __init__(
        self,
        options: Options,
        secrets: Secrets,
        environ: Mapping[str, str] | None = None,
        listener: Callable[[int, str, object], None] | None = None,
    ) -> None:
        """Set up, and load nothing yet. `listener` hears what templates print or log as they are parsed."""
        self._listener = listener
        self._options = options
        self._secrets = secrets
        self._environ = dict(os.environ if environ is None else environ)
        self._engine = Engine()
        self._lock = threading.Lock()
        self._adapters: OrderedDict[str, Adapter] = OrderedDict()
        self._variants: OrderedDict[tuple[Project, str], Project] = OrderedDict()
        self._project: Project | None = None
        self._saved: ParsedFiles | None = None
        self._config_stamps: list[int | None] = []
        # Stamps move on even when a load finds nothing new, and so keeps its project.
        self._files = ParsedFiles()
        # None after a load that failed, since the edits that it was told of are not in `_files`.
        self._listing: Listing | None = None

    def load(self, edited: Collection[str] | None = None) -> Project:
        """Return the project as its files are now: the same object as last time, if they give the same.

        A caller that knows every path which has changed since the last load can save a scan by passing them.
        """
        listing, self._listing = self._listing, None
        before, config = self._project, self._current_config()
        # The project's own files may read any environment variable.
        trusting = dataclasses.replace(config, readable_variables=None) if self._options.confined else config
        if before is None:
            earlier, changed = state.restore(trusting)
        else:
            earlier, changed = self._files if config is before.config else ParsedFiles(), set()
        adapter = self._adapter(config.profile, config.root.root)
        parse = Pass(trusting, adapter, self._engine, earlier, changed)
        same_config = before is not None and config is before.config
        listed = rescan(config, listing, edited) if listing and same_config and edited is not None else None
        listing, touched = listed or (scan(config, adapter.macro_paths), None)
        files = parse.run(listing, touched)
        if self._listener:
            for level, message, event in parse.said:
                self._listener(level, self._secrets.shown(message), event)
        if before is None and not parse.differs:
            self._saved = files
        if before is None or parse.differs or config is not before.config:
            before = self._link(config, adapter, files, before, parse)
            if self._options.confined:
                _confine(before)
            with self._lock:
                self._variants.clear()
        self._project, self._files, self._listing = before, files, listing
        return before

    def with_vars(self, project: Project, vars: Mapping[str, Any] | None, scope: Scope | None = None) -> Project:
        """Return the project as it would be with these added to the command line's vars.

        Only what read them is parsed.
        """
        if not vars:
            return project
        if self._options.confined and "env_var" in repr(vars):  # The profile would render it with no limits.
            raise CompilationError("On a shared server, the `vars` of a request cannot call `env_var`.")
        key = project, repr(vars)
        with self._lock:
            if key in self._variants:
                self._variants.move_to_end(key)
                return self._variants[key]
        variant = self._variant(project, {**project.config.cli_vars, **vars}, scope)
        # A lazy one costs nothing to make again, and goes on parsing within this request's scope.
        if isinstance(variant.manifest, LazyManifest):
            return variant
        with self._lock:
            self._variants[key] = variant
            if len(self._variants) > MAX_VARIANTS:
                self._variants.popitem(last=False)
        return variant

    def save_state(self) -> None:
        if (project := self._project) and project.files is not self._saved:
            state.save(project.config, project.files)
            self._saved = project.files

    def close(self) -> None:
        with self._lock:
            adapters, self._adapters = self._adapters, OrderedDict()
        for adapter in adapters.values():
            adapter.close()

    def _current_config(self) -> ProjectConfig:
        before = self._project and self._project.config
        stamps = stamps_of((*before.files, before.packages_path)) if before else []
        if before and stamps == self._config_stamps and 0 not in stamps:
            return before
        self._config_stamps = []
        config = self._load_config(self._options)
        if before and config.fingerprint == before.fingerprint and config.files == before.files:
            self._config_stamps = stamps
            return before
        return config

    def _load_config(self, options: Options) -> ProjectConfig:
        def describe(profile: Profile, project_dir: Path) -> dict[str, Any]:
            return self._adapter(profile, project_dir).target_fields()

        return load_config(options, self._engine, self._secrets, self._environ, describe=describe)

    def _adapter(self, profile: Profile, project_dir: Path) -> Adapter:
        with self._lock:
            if (key := profile.fingerprint) not in self._adapters:
                self._adapters[key] = create_adapter(profile, project_dir, self._secrets)
            self._adapters.move_to_end(key)
            in_use = self._project and self._project.adapter
            if len(self._adapters) > MAX_ADAPTERS:
                self._adapters.pop(next(k for k, adapter in self._adapters.items() if adapter is not in_use)).close()
            return self._adapters[key]

    def _variant(self, project: Project, cli_vars: dict[str, Any], scope: Scope | None) -> Project:
        config, files = dataclasses.replace(project.config, cli_vars=cli_vars), project.files
        changed = state.changed_vars(project.config, config)
        if not changed.isdisjoint(map(var_key, config.vars_read)):
            config = self._load_config(dataclasses.replace(self._options, vars={**self._options.vars, **cli_vars}))
            config = dataclasses.replace(config, readable_variables=project.config.readable_variables)
        if config.fingerprint != project.config.fingerprint:
            adapter = self._adapter(config.profile, config.root.root)
            if config.profile.confined:  # To what the project reads without the request's vars.
                adapter.confine(confinement.locations(project))
            found = scan(config, adapter.macro_paths)
            return self._link(config, adapter, Pass(config, adapter, self._engine, ParsedFiles(), (), scope).run(found))

        def new_pass() -> Pass:
            return Pass(config, project.adapter, self._engine, files, changed, scope)

        def whole() -> Project:
            return self._link(config, project.adapter, new_pass().run(files.found, {}))

        reached = {kind for kind, reads in files.reads.items() if not changed.isdisjoint(reads)}
        if reached & {"properties", "database"}:
            return whole()
        lazy = reached and LazyManifest(project.manifest, new_pass().run_for, lambda: whole().manifest)
        return dataclasses.replace(project, config=config, manifest=lazy or project.manifest)

    def _link(
        self,
        config: ProjectConfig,
        adapter: Adapter,
        files: ParsedFiles,
        earlier: Project | None = None,
        parse: Pass | None = None,
    ) -> Project:
        """Return the project of these files. `parse` is the pass that made them from those of `earlier`."""
        before = earlier.manifest if earlier and earlier.config is config else None
        manifest = before and parse and relink(before, files, list(parse.old.values()), list(parse.new.values()))
        manifest = manifest or link(config, adapter, files, before)
        return Project(config, adapter, self._engine, manifest.macros, manifest, self._secrets, files)


def _confine(project: Project) -> None:
    """Let requests read the variables and files that this load of the project reads."""
    readable, now = project.config.readable_variables, confinement.variables_read(project)
    assert readable is not None
    readable.update(now)
    readable.intersection_update(now)
    if project.config.profile.confined:
        project.adapter.confine(confinement.locations(project))
