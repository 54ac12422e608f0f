"""A project loaded in the test's own process, for tests that need no server."""

import json
from pathlib import Path

from rpc_server.artifacts.target import TargetWriter
from rpc_server.cancellation import Scope
from rpc_server.compiler import Compiler
from rpc_server.config import Options
from rpc_server.context.invocation import Invocation
from rpc_server.manifest.loader import Loader
from rpc_server.redaction import Secrets
from tests.support.server import write_files

PROJECT = "name: shop\nprofile: shop\n"
PROFILE = "shop: {target: dev, outputs: {dev: {type: duckdb, path: ':memory:'}}}\n"


class Loaded:
    def __init__(self, folder: Path, files=None, environ=None, **options):
        self.folder = folder
        if files is not None:
            write_files(folder, {"dbt_project.yml": PROJECT, "profiles.yml": PROFILE, **files})
        self.loader = Loader(Options(project_dir=folder, profiles_dir=folder, **options), Secrets(), environ or {})
        self.writer = TargetWriter()
        self.project = self.loader.load()

    @property
    def manifest(self):
        return self.project.manifest

    def edit(self, files, watched=False):
        """With `watched`, the loader is told which files changed, as the watcher tells it."""
        write_files(self.folder, files)
        self.project = self.loader.load([str(self.folder / name) for name in files] if watched else None)

    def sql(self, text, vars=None, **request):
        project = self.loader.with_vars(self.project, vars)
        compiler = Compiler(project, Invocation(Scope()))
        with project.adapter.session(compiler.invocation.scope) as session:
            return compiler.compile(compiler.request_node(text, **request), session).sql

    def diagnostics(self):
        compiling = self.writer.compile_all(self.project, Invocation(Scope(), which="compile"))
        return [*self.manifest.diagnostics, *compiling]

    def written(self):
        """manifest.json after a full compile, less what differs from run to run."""
        self.diagnostics()
        manifest = json.loads((self.project.config.target_path / "manifest.json").read_bytes())
        del manifest["metadata"]
        return manifest
