"""A method for each RPC.

Generated from schemas/ by `python -m scripts.generate`. Do not edit.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, Unpack, overload

from rpc_server.client.caller import Caller
from rpc_server.client.task import Task

if TYPE_CHECKING:
    from rpc_server.client import types


class Methods(Caller):
    """Has each method by name. A call waits for its task and gives the `data`, or with `wait=False` a `Task`."""

    @overload
    def compile_sql(
        self, sql: str, *, wait: Literal[True] = True, **params: Unpack[types.CompileSqlParams]
    ) -> types.CompileSqlResult: ...
    @overload
    def compile_sql(
        self, sql: str, *, wait: Literal[False], **params: Unpack[types.CompileSqlParams]
    ) -> Task[dict[str, Any]]: ...
    def compile_sql(self, sql: str, *, wait: bool = True, **params: Unpack[types.CompileSqlParams]) -> Any:
        """Compile Jinja SQL against the project."""
        return (self.call if wait else self.start)("compile_sql", sql=sql, **params)

    @overload
    def run_sql(
        self, sql: str, *, wait: Literal[True] = True, **params: Unpack[types.RunSqlParams]
    ) -> types.RunSqlResult: ...
    @overload
    def run_sql(
        self, sql: str, *, wait: Literal[False], **params: Unpack[types.RunSqlParams]
    ) -> Task[dict[str, Any]]: ...
    def run_sql(self, sql: str, *, wait: bool = True, **params: Unpack[types.RunSqlParams]) -> Any:
        """Compile Jinja SQL, run it, and return the table of its last statement."""
        return (self.call if wait else self.start)("run_sql", sql=sql, **params)

    @overload
    def compile(self, *, wait: Literal[True] = True, **params: Unpack[types.CompileParams]) -> types.RunResult: ...
    @overload
    def compile(self, *, wait: Literal[False], **params: Unpack[types.CompileParams]) -> Task[types.RunResult]: ...
    def compile(self, *, wait: bool = True, **params: Unpack[types.CompileParams]) -> Any:
        """Compile the selected nodes, and write their SQL to target/compiled."""
        return (self.call if wait else self.start)("compile", **params)

    @overload
    def run(self, *, wait: Literal[True] = True, **params: Unpack[types.RunParams]) -> types.RunResult: ...
    @overload
    def run(self, *, wait: Literal[False], **params: Unpack[types.RunParams]) -> Task[types.RunResult]: ...
    def run(self, *, wait: bool = True, **params: Unpack[types.RunParams]) -> Any:
        """Build the selected models."""
        return (self.call if wait else self.start)("run", **params)

    @overload
    def test(self, *, wait: Literal[True] = True, **params: Unpack[types.TestParams]) -> types.RunResult: ...
    @overload
    def test(self, *, wait: Literal[False], **params: Unpack[types.TestParams]) -> Task[types.RunResult]: ...
    def test(self, *, wait: bool = True, **params: Unpack[types.TestParams]) -> Any:
        """Run the selected data tests and unit tests."""
        return (self.call if wait else self.start)("test", **params)

    @overload
    def seed(self, *, wait: Literal[True] = True, **params: Unpack[types.SeedParams]) -> types.RunResult: ...
    @overload
    def seed(self, *, wait: Literal[False], **params: Unpack[types.SeedParams]) -> Task[types.RunResult]: ...
    def seed(self, *, wait: bool = True, **params: Unpack[types.SeedParams]) -> Any:
        """Load the selected seeds."""
        return (self.call if wait else self.start)("seed", **params)

    @overload
    def snapshot(self, *, wait: Literal[True] = True, **params: Unpack[types.SnapshotParams]) -> types.RunResult: ...
    @overload
    def snapshot(self, *, wait: Literal[False], **params: Unpack[types.SnapshotParams]) -> Task[types.RunResult]: ...
    def snapshot(self, *, wait: bool = True, **params: Unpack[types.SnapshotParams]) -> Any:
        """Take the selected snapshots."""
        return (self.call if wait else self.start)("snapshot", **params)

    @overload
    def build(self, *, wait: Literal[True] = True, **params: Unpack[types.BuildParams]) -> types.RunResult: ...
    @overload
    def build(self, *, wait: Literal[False], **params: Unpack[types.BuildParams]) -> Task[types.RunResult]: ...
    def build(self, *, wait: bool = True, **params: Unpack[types.BuildParams]) -> Any:
        """Run the selected seeds, models, snapshots and tests in the order of the graph. A failing test skips what is
        downstream.
        """
        return (self.call if wait else self.start)("build", **params)

    @overload
    def clone(self, *, wait: Literal[True] = True, **params: Unpack[types.CloneParams]) -> types.RunResult: ...
    @overload
    def clone(self, *, wait: Literal[False], **params: Unpack[types.CloneParams]) -> Task[types.RunResult]: ...
    def clone(self, *, wait: bool = True, **params: Unpack[types.CloneParams]) -> Any:
        """Copy the selected models, seeds and snapshots from the relations that the manifest in `state` names. A copy
        is a zero-copy clone where the warehouse has those, and otherwise a view. An existing relation stays, unless
        `full_refresh` is set.
        """
        return (self.call if wait else self.start)("clone", **params)

    @overload
    def source_freshness(
        self, *, wait: Literal[True] = True, **params: Unpack[types.SourceFreshnessParams]
    ) -> types.FreshnessResult: ...
    @overload
    def source_freshness(
        self, *, wait: Literal[False], **params: Unpack[types.SourceFreshnessParams]
    ) -> Task[types.FreshnessResult]: ...
    def source_freshness(self, *, wait: bool = True, **params: Unpack[types.SourceFreshnessParams]) -> Any:
        """Check how old the selected sources' newest rows are, and write target/sources.json."""
        return (self.call if wait else self.start)("source-freshness", **params)

    @overload
    def snapshot_freshness(
        self, *, wait: Literal[True] = True, **params: Unpack[types.SourceFreshnessParams]
    ) -> types.FreshnessResult: ...
    @overload
    def snapshot_freshness(
        self, *, wait: Literal[False], **params: Unpack[types.SourceFreshnessParams]
    ) -> Task[types.FreshnessResult]: ...
    def snapshot_freshness(self, *, wait: bool = True, **params: Unpack[types.SourceFreshnessParams]) -> Any:
        """Check how old the selected sources' newest rows are, and write target/sources.json."""
        return (self.call if wait else self.start)("snapshot-freshness", **params)

    @overload
    def run_operation(
        self, macro: str | None = None, *, wait: Literal[True] = True, **params: Unpack[types.RunOperationParams]
    ) -> types.OperationResult: ...
    @overload
    def run_operation(
        self, macro: str | None = None, *, wait: Literal[False], **params: Unpack[types.RunOperationParams]
    ) -> Task[types.OperationResult]: ...
    def run_operation(
        self, macro: str | None = None, *, wait: bool = True, **params: Unpack[types.RunOperationParams]
    ) -> Any:
        """Call a macro, or run SQL for its effect."""
        return (self.call if wait else self.start)("run-operation", macro=macro, **params)

    def list(self, **params: Unpack[types.ListParams]) -> types.ListResult:
        """List the nodes that a selection holds. It answers at once, with no token."""
        return self.call("list", **params)

    @overload
    def docs_generate(
        self, *, wait: Literal[True] = True, **params: Unpack[types.DocsGenerateParams]
    ) -> types.CatalogResult: ...
    @overload
    def docs_generate(
        self, *, wait: Literal[False], **params: Unpack[types.DocsGenerateParams]
    ) -> Task[types.CatalogResult]: ...
    def docs_generate(self, *, wait: bool = True, **params: Unpack[types.DocsGenerateParams]) -> Any:
        """Compile the project, read its relations from the warehouse, and write target/catalog.json and the docs site,
        target/index.html.
        """
        return (self.call if wait else self.start)("docs.generate", **params)

    @overload
    def get_manifest(
        self, *, wait: Literal[True] = True, **params: Unpack[types.GetManifestParams]
    ) -> types.ManifestResult: ...
    @overload
    def get_manifest(
        self, *, wait: Literal[False], **params: Unpack[types.GetManifestParams]
    ) -> Task[types.ManifestResult]: ...
    def get_manifest(self, *, wait: bool = True, **params: Unpack[types.GetManifestParams]) -> Any:
        """Compile every node, and return the manifest."""
        return (self.call if wait else self.start)("get-manifest", **params)

    @overload
    def deps(self, *, wait: Literal[True] = True, **params: Unpack[types.DepsParams]) -> types.DepsResult: ...
    @overload
    def deps(self, *, wait: Literal[False], **params: Unpack[types.DepsParams]) -> Task[types.DepsResult]: ...
    def deps(self, *, wait: bool = True, **params: Unpack[types.DepsParams]) -> Any:
        """Install the project's packages and reload. It works while the project does not load, and a failed install
        keeps the old packages.
        """
        return (self.call if wait else self.start)("deps", **params)

    @overload
    def show(self, *, wait: Literal[True] = True, **params: Unpack[types.ShowParams]) -> types.RunResult: ...
    @overload
    def show(self, *, wait: Literal[False], **params: Unpack[types.ShowParams]) -> Task[types.RunResult]: ...
    def show(self, *, wait: bool = True, **params: Unpack[types.ShowParams]) -> Any:
        """Return the first rows of each selected model, test, snapshot, seed or analysis. It builds nothing and writes
        nothing.
        """
        return (self.call if wait else self.start)("show", **params)

    @overload
    def retry(self, *, wait: Literal[True] = True, **params: Unpack[types.RetryParams]) -> types.RunResult: ...
    @overload
    def retry(self, *, wait: Literal[False], **params: Unpack[types.RetryParams]) -> Task[types.RunResult]: ...
    def retry(self, *, wait: bool = True, **params: Unpack[types.RetryParams]) -> Any:
        """Run the last project task again, on the nodes that failed or were skipped."""
        return (self.call if wait else self.start)("retry", **params)

    @overload
    def parse(self, *, wait: Literal[True] = True, **params: Unpack[types.ParseParams]) -> types.ParsedResult: ...
    @overload
    def parse(self, *, wait: Literal[False], **params: Unpack[types.ParseParams]) -> Task[types.ParsedResult]: ...
    def parse(self, *, wait: bool = True, **params: Unpack[types.ParseParams]) -> Any:
        """Read the project and write target/manifest.json. It fails if a file does not parse."""
        return (self.call if wait else self.start)("parse", **params)

    @overload
    def debug(self, *, wait: Literal[True] = True, **params: Unpack[types.DebugParams]) -> types.ChecksResult: ...
    @overload
    def debug(self, *, wait: Literal[False], **params: Unpack[types.DebugParams]) -> Task[types.ChecksResult]: ...
    def debug(self, *, wait: bool = True, **params: Unpack[types.DebugParams]) -> Any:
        """Check that the project and its profile load, and that the warehouse answers."""
        return (self.call if wait else self.start)("debug", **params)

    @overload
    def clean(self, *, wait: Literal[True] = True, **params: Unpack[types.CleanParams]) -> types.CleanedResult: ...
    @overload
    def clean(self, *, wait: Literal[False], **params: Unpack[types.CleanParams]) -> Task[types.CleanedResult]: ...
    def clean(self, *, wait: bool = True, **params: Unpack[types.CleanParams]) -> Any:
        """Delete the folders that `clean-targets` names, or else the target folder."""
        return (self.call if wait else self.start)("clean", **params)

    @overload
    def cli_args(
        self, cli: str, *, wait: Literal[True] = True, **params: Unpack[types.CliArgsParams]
    ) -> (
        types.RunResult
        | types.FreshnessResult
        | types.CatalogResult
        | types.ListingResult
        | types.DepsResult
        | types.ParsedResult
        | types.ChecksResult
        | types.CleanedResult
        | types.InlineResult
    ): ...
    @overload
    def cli_args(
        self, cli: str, *, wait: Literal[False], **params: Unpack[types.CliArgsParams]
    ) -> Task[
        types.RunResult
        | types.FreshnessResult
        | types.CatalogResult
        | types.ListingResult
        | types.DepsResult
        | types.ParsedResult
        | types.ChecksResult
        | types.CleanedResult
        | types.InlineResult
    ]: ...
    def cli_args(self, cli: str, *, wait: bool = True, **params: Unpack[types.CliArgsParams]) -> Any:
        """Run a dbt command line. The result has the fields of the method that does the same."""
        return (self.call if wait else self.start)("cli_args", cli=cli, **params)

    def check_sql(self, sql: str, **params: Unpack[types.CheckSqlParams]) -> types.CheckSqlResult:
        """Find mistakes in Jinja SQL without running it. It says nothing where it cannot be sure."""
        return self.call("check_sql", sql=sql, **params)

    def check(self, **params: Unpack[types.CheckParams]) -> types.CheckResult:
        """Find the mistakes in the whole project or a selection, without building anything."""
        return self.call("check", **params)

    def complete(
        self, sql: str, line: int, column: int, **params: Unpack[types.CompleteParams]
    ) -> types.CompleteResult:
        """List what can be typed at the cursor, which is just before the character at `column`. The text may be
        unfinished.
        """
        return self.call("complete", sql=sql, line=line, column=column, **params)

    def definition(
        self, sql: str, line: int, column: int, **params: Unpack[types.DefinitionParams]
    ) -> types.DefinitionResult:
        """Find where the ref, source or macro at a position is defined. Every field is null if there is none."""
        return self.call("definition", sql=sql, line=line, column=column, **params)

    def lineage(self, model: str | None = None, **params: Unpack[types.LineageParams]) -> types.LineageResult:
        """Trace a model, or one of its columns, through the project."""
        return self.call("lineage", model=model, **params)

    def impact(self, model: str, **params: Unpack[types.ImpactParams]) -> types.ImpactResult:
        """List the models, tests and exposures that use a column, and so would break without it."""
        return self.call("impact", model=model, **params)

    def search(self, **params: Unpack[types.SearchParams]) -> types.SearchResult:
        """Find models, sources, macros and the rest by the words in their names, columns, descriptions, tags, paths and
        SQL.
        """
        return self.call("search", **params)

    def describe(self, model: str, **params: Unpack[types.DescribeParams]) -> types.DescribeResult:
        """Describe a node or a macro: its columns with their types, its tests, its neighbours and its code. It need not
        be built.
        """
        return self.call("describe", model=model, **params)

    def diff(self, model: str, **params: Unpack[types.DiffParams]) -> types.DiffResult:
        """Compare a model, as it is written now, with its built table or with production's. It runs in the warehouse
        and writes nothing.
        """
        return self.call("diff", model=model, **params)

    def schemas(self, **params: Unpack[types.SchemasParams]) -> types.SchemasResult:
        """List the warehouse's schemas and the registered outside systems. It connects to no outside system."""
        return self.call("schemas", **params)

    def tables(self, schema: str, **params: Unpack[types.TablesParams]) -> types.TablesResult:
        """List the tables of one schema."""
        return self.call("tables", schema=schema, **params)

    def resolve(self, schema: str, table: str, **params: Unpack[types.ResolveParams]) -> types.ResolveResult:
        """Show a table's columns, and how it is reached."""
        return self.call("resolve", schema=schema, table=table, **params)

    def specify(self, **params: Unpack[types.SpecifyParams]) -> types.SpecifyResult:
        """Show what `run` would execute and deploy, and change nothing."""
        return self.call("specify", **params)

    def status(self) -> types.StatusResult:
        """Return the state of the project, and what is wrong in it. Unknown params are ignored."""
        return self.call("status")

    def reload(self) -> int:
        """Read the project's files again, as SIGHUP does. Any later request sees them."""
        return self.call("reload")

    def poll(self, request_token: str, **params: Unpack[types.PollParams]) -> types.Poll:
        """Return the state, log and result of a task. A task that ended in an error answers with that error."""
        return self.call("poll", request_token=request_token, **params)

    def ps(self, **params: Unpack[types.PsParams]) -> types.PsResult:
        """List tasks, oldest first."""
        return self.call("ps", **params)

    def kill(self, task_id: str) -> types.KillResult:
        """Stop a task and cancel its query in the database."""
        return self.call("kill", task_id=task_id)

    def gc(self, **params: Unpack[types.GcParams]) -> types.GcResult:
        """Forget finished tasks, or change how many are kept."""
        return self.call("gc", **params)

    def discover(self) -> types.DiscoverResult:
        """Describe every method, as an OpenRPC document."""
        return self.call("rpc.discover")
