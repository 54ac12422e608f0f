"""Stands in for `dbtRunner`: runs `rpc-dbt` in this process, and reads its artifacts back as dbt's Python objects."""

import io
import json
import os
import tempfile
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace

from dbt.adapters.factory import FACTORY
from dbt.artifacts.schemas.catalog import CatalogArtifact
from dbt.artifacts.schemas.run import RunResultsArtifact
from dbt.exceptions import ParsingError
from dbt.tests.util import get_manifest
from dbt_common.events.functions import get_capture_stream
from dbt_common.exceptions import CompilationError, DbtDatabaseError, DbtRuntimeError

from rpc_server.dbt_cli.main import main

_ERRORS = {"Compilation Error": CompilationError, "Parsing Error": ParsingError, "Database Error": DbtDatabaseError}


class Runner:
    def __init__(self, manifest=None, callbacks=None):
        self._callbacks = callbacks or []

    def invoke(self, args):
        args = [str(word) for word in args]
        root = Path(args[args.index("--project-dir") + 1] if "--project-dir" in args else os.getcwd())
        results = root / "target" / "run_results.json"
        before = _written_at(results)
        with redirect_stdout(io.StringIO()) as output, redirect_stderr(output), _suite_disconnected():
            status = self._run(args)
        text = output.getvalue()
        print(text)
        if stream := get_capture_stream():
            stream.write(text)
        if status == 2:
            kind = next((kind for title, kind in _ERRORS.items() if title in text), DbtRuntimeError)
            return SimpleNamespace(success=False, result=None, exception=kind(text))
        if "generate" in args:
            result = CatalogArtifact.read_and_check_versions(str(root / "target" / "catalog.json"))
        elif "parse" in args:
            result = get_manifest(root)
        elif "ls" in args or "list" in args:
            result = [line for line in text.splitlines() if line[2:3] != ":"]
        else:
            result = _Results(root) if _written_at(results) != before else None
        return SimpleNamespace(success=status == 0, result=result, exception=None)

    def _run(self, args):
        if not self._callbacks:
            return main(args)
        with tempfile.TemporaryDirectory() as folder:
            status = main([*args, "--log-path", folder, "--log-format-file", "json"])
            for line in Path(folder, "dbt.log").read_text().splitlines():
                event = json.loads(line, object_hook=_Message)
                for callback in self._callbacks:
                    callback(event)
        return status


class _Message(dict):
    """Reads as one of dbt's event messages does: a field that is not there is empty."""

    def __getattr__(self, name):
        return self.get(name, _Message())


@contextmanager
def _suite_disconnected():
    """Close the connections of the adapter that the tests look through, and leave it one to use, as dbt does."""
    for adapter in FACTORY.adapters.values():
        adapter.cleanup_connections()
        adapter.cache.clear()
    yield
    for adapter in FACTORY.adapters.values():
        adapter.acquire_connection("suite")


class _Results(list):
    """run_results.json, read with dbt's own classes, so that dbt also vouches for its shape."""

    def __init__(self, root):
        self._root = root
        self._manifest_text = (root / "target" / "manifest.json").read_text()
        artifact = RunResultsArtifact.read_and_check_versions(str(root / "target" / "run_results.json"))
        super().__init__(_Result(each, self) for each in artifact.results)
        self.results, self.args = self, artifact.args

    @cached_property
    def nodes(self):
        from dbt.artifacts.schemas.manifest import WritableManifest
        from dbt.contracts.graph.manifest import Manifest

        manifest = Manifest.from_writable_manifest(WritableManifest.from_dict(json.loads(self._manifest_text)))
        return manifest.nodes | manifest.unit_tests | manifest.functions | manifest.exposures


class _Result:
    def __init__(self, output, results):
        vars(self).update(vars(output))
        self.skipped = output.status == "skipped"
        self._results = results

    @property
    def node(self):
        return self._results.nodes[self.unique_id]


def _written_at(path):
    return path.stat().st_mtime_ns if path.exists() else None
