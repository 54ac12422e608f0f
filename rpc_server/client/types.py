"""Params and results, as typed dictionaries.

Generated from schemas/ by `python -m scripts.generate`. Do not edit.
"""

from typing import Any, Literal, NotRequired, TypedDict


class Timing(TypedDict):
    type: Literal["compilation", "execute"]
    started_at: str
    finished_at: str


class CompileSqlResult(TypedDict):
    raw_sql: str
    compiled_sql: str
    timing: list[Timing]
    left_out: NotRequired[list[str]]
    deferred: NotRequired[list[str]]
    inlined: NotRequired[list[str]]


class Table(TypedDict):
    column_names: list[str]
    column_types: list[str]
    rows: list[list[Any]]
    truncated: bool
    json_nulls: NotRequired[list[list[int]]]


class RunSqlResult(TypedDict):
    raw_sql: str
    compiled_sql: str
    timing: list[Timing]
    table: Table
    rows_affected: NotRequired[int]
    bytes_processed: NotRequired[int]
    left_out: NotRequired[list[str]]
    deferred: NotRequired[list[str]]
    inlined: NotRequired[list[str]]


class Progress(TypedDict):
    done: int
    total: int


class LogRecord(TypedDict):
    timestamp: str
    message: str
    channel: str
    levelname: Literal["DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"]
    level: int
    thread_name: str
    process: int
    exc_info: None
    extra: dict[str, Any]


class NodeResultTiming(TypedDict):
    name: Literal["compile", "execute"]
    started_at: str
    completed_at: str


class NodeResult(TypedDict):
    unique_id: str
    status: Literal["success", "no-op", "pass", "warn", "fail", "error", "runtime error", "skipped"]
    message: str | None
    file: NotRequired[str]
    line: NotRequired[int]
    column: NotRequired[int]
    failures: int | None
    adapter_response: dict[str, Any]
    left_out: NotRequired[list[str]]
    batch_results: dict[str, Any] | None
    timing: list[NodeResultTiming]
    thread_id: str
    execution_time: float
    node: dict[str, Any]
    agate_table: NotRequired[None]
    max_loaded_at: NotRequired[str | None]
    snapshotted_at: NotRequired[str | None]
    age: NotRequired[float | None]
    table: NotRequired[Table]


class RunResult(TypedDict):
    state: Literal["running", "success", "failed", "killed", "error"]
    start: str
    end: str | None
    elapsed: float
    tags: dict[str, Any] | None
    progress: Progress | None
    logs: list[LogRecord]
    results: list[NodeResult]
    elapsed_time: float
    args: dict[str, Any]
    generated_at: str


class FreshnessResult(TypedDict):
    state: Literal["running", "success", "failed", "killed", "error"]
    start: str
    end: str | None
    elapsed: float
    tags: dict[str, Any] | None
    progress: Progress | None
    logs: list[LogRecord]
    results: list[NodeResult]
    elapsed_time: float
    metadata: dict[str, Any]


class OperationResult(TypedDict):
    state: Literal["running", "success", "failed", "killed", "error"]
    start: str
    end: str | None
    elapsed: float
    tags: dict[str, Any] | None
    progress: Progress | None
    logs: list[LogRecord]
    results: list[NodeResult]
    elapsed_time: float
    args: dict[str, Any]
    generated_at: str
    message: str | None


class ListResult(TypedDict):
    output: list[dict[str, Any] | str]
    generated_at: str
    logs: list[LogRecord]


class CatalogEntry(TypedDict):
    metadata: dict[str, Any]
    columns: dict[str, Any]
    stats: dict[str, Any]
    unique_id: str


class CatalogResult(TypedDict):
    state: Literal["running", "success", "failed", "killed", "error"]
    start: str
    end: str | None
    elapsed: float
    tags: dict[str, Any] | None
    progress: Progress | None
    logs: list[LogRecord]
    nodes: dict[str, CatalogEntry]
    sources: dict[str, CatalogEntry]
    errors: list[str] | None
    results: list[NodeResult]
    generated_at: str


class ManifestResult(TypedDict):
    state: Literal["running", "success", "failed", "killed", "error"]
    start: str
    end: str | None
    elapsed: float
    tags: dict[str, Any] | None
    progress: Progress | None
    logs: list[LogRecord]
    manifest: dict[str, Any]


class DepsResult(TypedDict):
    state: Literal["running", "success", "failed", "killed", "error"]
    start: str
    end: str | None
    elapsed: float
    tags: dict[str, Any] | None
    progress: Progress | None
    logs: list[LogRecord]
    packages: list[str]
    generated_at: str


class Diagnostic(TypedDict):
    message: str
    file: str | None
    line: int | None
    unique_id: str | None
    severity: Literal["error", "warning"]
    event: str | None


class ParsedResult(TypedDict):
    state: Literal["running", "success", "failed", "killed", "error"]
    start: str
    end: str | None
    elapsed: float
    tags: dict[str, Any] | None
    progress: Progress | None
    logs: list[LogRecord]
    counts: dict[str, int]
    diagnostics: list[Diagnostic]


class DebugCheck(TypedDict):
    name: str
    error: str | None


class ChecksResult(TypedDict):
    state: Literal["running", "success", "failed", "killed", "error"]
    start: str
    end: str | None
    elapsed: float
    tags: dict[str, Any] | None
    progress: Progress | None
    logs: list[LogRecord]
    profiles_dir: str | None
    target: dict[str, Any] | None
    checks: list[DebugCheck]


class CleanedResult(TypedDict):
    state: Literal["running", "success", "failed", "killed", "error"]
    start: str
    end: str | None
    elapsed: float
    tags: dict[str, Any] | None
    progress: Progress | None
    logs: list[LogRecord]
    deleted: list[str]


class ListingResult(TypedDict):
    state: Literal["running", "success", "failed", "killed", "error"]
    start: str
    end: str | None
    elapsed: float
    tags: dict[str, Any] | None
    progress: Progress | None
    logs: list[LogRecord]
    output: list[dict[str, Any] | str]
    generated_at: str


class InlineResult(TypedDict):
    state: Literal["running", "success", "failed", "killed", "error"]
    start: str
    end: str | None
    elapsed: float
    tags: dict[str, Any] | None
    progress: Progress | None
    logs: list[LogRecord]
    compiled_sql: str
    table: NotRequired[Table]


class CheckSqlDiagnostic(TypedDict):
    message: str
    severity: Literal["error", "warning"]
    code: Literal[
        "jinja",
        "syntax",
        "unknown_column",
        "ambiguous_column",
        "unknown_alias",
        "unknown_table",
        "unknown_function",
        "unknown_type",
        "type_mismatch",
        "grouping",
        "invalid_query",
        "repeated_column",
        "broken_dependency",
        "config",
        "contract",
        "undefined_column",
        "seed",
        "project",
    ]
    line: int
    column: int
    end_line: int
    end_column: int


class CheckSqlResult(TypedDict):
    diagnostics: list[CheckSqlDiagnostic]


class CheckDiagnostic(TypedDict):
    file: str
    unique_id: str | None
    message: str
    severity: Literal["error", "warning"]
    code: Literal[
        "jinja",
        "syntax",
        "unknown_column",
        "ambiguous_column",
        "unknown_alias",
        "unknown_table",
        "unknown_function",
        "unknown_type",
        "type_mismatch",
        "grouping",
        "invalid_query",
        "repeated_column",
        "broken_dependency",
        "config",
        "contract",
        "undefined_column",
        "seed",
        "project",
    ]
    line: int
    column: int
    end_line: int
    end_column: int


class CheckResult(TypedDict):
    diagnostics: list[CheckDiagnostic]
    checked: int
    partly_checked: list[str]
    warehouse_error: str | None


class CompleteItem(TypedDict):
    label: str
    kind: Literal[
        "model",
        "seed",
        "snapshot",
        "source",
        "table",
        "package",
        "macro",
        "function",
        "argument",
        "var",
        "column",
        "cte",
        "alias",
    ]
    detail: str
    insert: NotRequired[str]


class CompleteResult(TypedDict):
    items: list[CompleteItem]
    start_column: int
    truncated: bool


class DefinitionResult(TypedDict):
    file: str | None
    line: int | None
    description: str | None
    unique_id: str | None
    detail: str | None


class LineageNode(TypedDict):
    id: str
    unique_id: str
    name: str
    resource_type: str
    column: str | None
    file: str
    depth: int
    hidden_parents: int
    hidden_children: int


class LineageEdge(TypedDict):
    source: str
    target: str


class LineageResult(TypedDict):
    nodes: list[LineageNode]
    edges: list[LineageEdge]
    untraced: list[str]
    truncated: bool


class ImpactNode(TypedDict):
    unique_id: str
    name: str
    resource_type: str
    file: str
    depth: int
    uses: list[Literal["select", "filter", "join", "group", "order", "config", "test", "ref", "exposure"]]
    reads: list[str]
    columns: list[str]


class ImpactResult(TypedDict):
    nodes: list[ImpactNode]
    untraced: list[str]


class SearchMatch(TypedDict):
    unique_id: str
    name: str
    resource_type: str
    file: str
    summary: str
    matched: list[Literal["name", "columns", "description", "tags", "column_descriptions", "file", "sql"]]


class SearchResult(TypedDict):
    matches: list[SearchMatch]
    total: int


class DescribeColumn(TypedDict):
    name: str
    type: str | None
    description: str
    tests: list[str]


class DescribeResult(TypedDict):
    unique_id: str
    name: str
    resource_type: str
    file: str | None
    properties_file: str | None
    description: str
    relation: str | None
    signature: str | None
    config: dict[str, Any]
    tags: list[str]
    columns: list[DescribeColumn]
    columns_complete: bool
    tests: list[str]
    parents: list[str]
    children: list[str]
    problem: str | None
    raw_sql: str


class DiffColumnsRetyped(TypedDict):
    name: str
    old: str
    new: str


class DiffColumns(TypedDict):
    added: list[str]
    removed: list[str]
    retyped: list[DiffColumnsRetyped]
    changed: dict[str, int]


class DiffRows(TypedDict):
    added: int
    removed: int
    changed: int
    same: int


class DiffDuplicateKeys(TypedDict):
    old: int
    new: int


class DiffSamplesChanged(TypedDict):
    key: dict[str, Any]
    old: dict[str, Any]
    new: dict[str, Any]


class DiffSamples(TypedDict):
    added: list[dict[str, Any]]
    removed: list[dict[str, Any]]
    changed: list[DiffSamplesChanged]
    duplicates: list[dict[str, Any]]


class DiffResult(TypedDict):
    unique_id: str
    relation: str
    key: list[str]
    columns: DiffColumns
    rows: DiffRows
    duplicate_keys: DiffDuplicateKeys
    samples: DiffSamples
    deferred: NotRequired[list[str]]
    inlined: NotRequired[list[str]]
    left_out: NotRequired[list[str]]


class SchemasSchema(TypedDict):
    name: str
    kind: Literal["warehouse", "outside"]
    database: str | None
    driver: str
    url: NotRequired[str]
    file: NotRequired[str]
    error: NotRequired[str]


class SchemasResult(TypedDict):
    schemas: list[SchemasSchema]


class TablesTable(TypedDict):
    name: str
    type: str


class TablesResult(TypedDict):
    tables: list[TablesTable]


class ResolveColumn(TypedDict):
    name: str
    type: str


class ResolveSkipped(TypedDict):
    template: str
    part: Literal["connector", "yaml"]
    reason: str


class ResolveResult(TypedDict):
    columns: list[ResolveColumn]
    connector: dict[str, str]
    access: Literal["in_place", "staged", "exported"]
    skipped: list[ResolveSkipped]


class SpecifyStep(TypedDict):
    kind: Literal["execute", "read", "stage", "export", "deploy", "template_skipped", "error", "skip"]
    unique_id: str | None
    sql: NotRequired[str]
    schema: NotRequired[str]
    table: NotRequired[str]
    connector: NotRequired[dict[str, str]]
    query: NotRequired[str]
    columns: NotRequired[list[str]]
    filters: NotRequired[list[str]]
    template: NotRequired[str]
    yaml: NotRequired[str]
    file: NotRequired[str]
    description: NotRequired[str]
    part: NotRequired[Literal["connector", "yaml"]]
    reason: NotRequired[str]
    message: NotRequired[str]


class SpecifyResult(TypedDict):
    steps: list[SpecifyStep]


class StatusError(TypedDict):
    message: str
    file: str | None
    line: int | None


class StatusProject(TypedDict):
    name: str
    adapter: str
    target: str


class StatusResult(TypedDict):
    state: Literal["compiling", "ready", "error"]
    error: StatusError | None
    timestamp: str
    pid: int
    version: str
    project: StatusProject | None
    progress: Progress | None
    diagnostics: list[Diagnostic]
    logs: list[LogRecord]


class Poll(TypedDict):
    state: Literal["running", "success", "failed", "killed", "error"]
    start: str
    end: str | None
    elapsed: float
    tags: dict[str, Any] | None
    progress: Progress | None
    logs: list[LogRecord]


class PsRow(TypedDict):
    task_id: str
    request_id: str | float | None
    request_source: str
    method: str
    timeout: float | None
    state: Literal["running", "success", "failed", "killed", "error"]
    start: str
    end: str | None
    elapsed: float
    tags: dict[str, Any] | None
    progress: Progress | None


class PsResult(TypedDict):
    rows: list[PsRow]
    logs: list[LogRecord]


class KillResult(TypedDict):
    state: Literal["killed", "finished", "missing"]
    logs: list[LogRecord]


class GcSettings(TypedDict, total=False):
    maxsize: int
    reapsize: int
    auto_reap_age: float


class GcResult(TypedDict):
    deleted: list[str]
    missing: list[str]
    running: list[str]
    logs: list[LogRecord]


class DiscoverResult(TypedDict):
    openrpc: str
    info: dict[str, Any]
    methods: list[dict[str, Any]]


class CompileSqlParams(TypedDict, total=False):
    name: str | None
    model: str | None
    vars: dict[str, Any] | None
    macros: str | None
    language: Literal["sql", "python"] | None
    defer: bool | None
    state: str | None
    favor_state: bool | None
    full_refresh: bool | None
    inline_upstream: bool | None
    timeout_seconds: float | None
    timeout: float | None
    task_tags: dict[str, Any] | None
    hints: dict[str, str | float | bool] | None


class RunSqlParams(TypedDict, total=False):
    name: str | None
    model: str | None
    vars: dict[str, Any] | None
    macros: str | None
    language: Literal["sql", "python"] | None
    limit: int | None
    cte: str | None
    commit: bool | None
    read_only: bool | None
    defer: bool | None
    state: str | None
    favor_state: bool | None
    full_refresh: bool | None
    inline_upstream: bool | None
    timeout_seconds: float | None
    timeout: float | None
    task_tags: dict[str, Any] | None
    hints: dict[str, str | float | bool] | None


class CompileParams(TypedDict, total=False):
    select: str | list[str] | None
    models: str | list[str] | None
    exclude: str | list[str] | None
    selector: str | None
    indirect_selection: Literal["eager", "cautious", "buildable", "empty"] | None
    state: str | None
    threads: int | None
    defer: bool | None
    defer_state: str | None
    favor_state: bool | None
    full_refresh: bool | None
    fail_fast: bool | None
    warn_error: bool | None
    empty: bool | None
    introspect: bool | None
    vars: dict[str, Any] | None
    timeout_seconds: float | None
    timeout: float | None
    task_tags: dict[str, Any] | None


class RunParams(TypedDict, total=False):
    select: str | list[str] | None
    models: str | list[str] | None
    exclude: str | list[str] | None
    selector: str | None
    indirect_selection: Literal["eager", "cautious", "buildable", "empty"] | None
    state: str | None
    threads: int | None
    defer: bool | None
    defer_state: str | None
    favor_state: bool | None
    full_refresh: bool | None
    fail_fast: bool | None
    warn_error: bool | None
    empty: bool | None
    sample: str | dict[str, Any] | None
    event_time_start: str | None
    event_time_end: str | None
    vars: dict[str, Any] | None
    timeout_seconds: float | None
    timeout: float | None
    task_tags: dict[str, Any] | None
    hints: dict[str, str | float | bool] | None


class TestParams(TypedDict, total=False):
    data: bool | None
    schema: bool | None
    select: str | list[str] | None
    models: str | list[str] | None
    exclude: str | list[str] | None
    selector: str | None
    indirect_selection: Literal["eager", "cautious", "buildable", "empty"] | None
    state: str | None
    threads: int | None
    defer: bool | None
    defer_state: str | None
    favor_state: bool | None
    full_refresh: bool | None
    fail_fast: bool | None
    warn_error: bool | None
    resource_types: str | list[str] | None
    exclude_resource_types: str | list[str] | None
    store_failures: bool | None
    vars: dict[str, Any] | None
    timeout_seconds: float | None
    timeout: float | None
    task_tags: dict[str, Any] | None
    hints: dict[str, str | float | bool] | None


class SeedParams(TypedDict, total=False):
    select: str | list[str] | None
    models: str | list[str] | None
    exclude: str | list[str] | None
    selector: str | None
    indirect_selection: Literal["eager", "cautious", "buildable", "empty"] | None
    state: str | None
    threads: int | None
    defer: bool | None
    defer_state: str | None
    favor_state: bool | None
    full_refresh: bool | None
    fail_fast: bool | None
    warn_error: bool | None
    empty: bool | None
    show: bool | None
    vars: dict[str, Any] | None
    timeout_seconds: float | None
    timeout: float | None
    task_tags: dict[str, Any] | None
    hints: dict[str, str | float | bool] | None


class SnapshotParams(TypedDict, total=False):
    select: str | list[str] | None
    models: str | list[str] | None
    exclude: str | list[str] | None
    selector: str | None
    indirect_selection: Literal["eager", "cautious", "buildable", "empty"] | None
    state: str | None
    threads: int | None
    defer: bool | None
    defer_state: str | None
    favor_state: bool | None
    full_refresh: bool | None
    fail_fast: bool | None
    warn_error: bool | None
    empty: bool | None
    vars: dict[str, Any] | None
    timeout_seconds: float | None
    timeout: float | None
    task_tags: dict[str, Any] | None
    hints: dict[str, str | float | bool] | None


class BuildParams(TypedDict, total=False):
    select: str | list[str] | None
    models: str | list[str] | None
    exclude: str | list[str] | None
    selector: str | None
    indirect_selection: Literal["eager", "cautious", "buildable", "empty"] | None
    state: str | None
    threads: int | None
    defer: bool | None
    defer_state: str | None
    favor_state: bool | None
    full_refresh: bool | None
    fail_fast: bool | None
    warn_error: bool | None
    resource_types: str | list[str] | None
    exclude_resource_types: str | list[str] | None
    empty: bool | None
    sample: str | dict[str, Any] | None
    store_failures: bool | None
    show: bool | None
    event_time_start: str | None
    event_time_end: str | None
    vars: dict[str, Any] | None
    timeout_seconds: float | None
    timeout: float | None
    task_tags: dict[str, Any] | None
    hints: dict[str, str | float | bool] | None


class CloneParams(TypedDict, total=False):
    select: str | list[str] | None
    models: str | list[str] | None
    exclude: str | list[str] | None
    selector: str | None
    indirect_selection: Literal["eager", "cautious", "buildable", "empty"] | None
    state: str | None
    threads: int | None
    defer: bool | None
    defer_state: str | None
    favor_state: bool | None
    full_refresh: bool | None
    fail_fast: bool | None
    warn_error: bool | None
    resource_types: str | list[str] | None
    exclude_resource_types: str | list[str] | None
    vars: dict[str, Any] | None
    timeout_seconds: float | None
    timeout: float | None
    task_tags: dict[str, Any] | None


class SourceFreshnessParams(TypedDict, total=False):
    select: str | list[str] | None
    models: str | list[str] | None
    exclude: str | list[str] | None
    selector: str | None
    indirect_selection: Literal["eager", "cautious", "buildable", "empty"] | None
    state: str | None
    threads: int | None
    defer: bool | None
    defer_state: str | None
    favor_state: bool | None
    full_refresh: bool | None
    fail_fast: bool | None
    warn_error: bool | None
    vars: dict[str, Any] | None
    timeout_seconds: float | None
    timeout: float | None
    task_tags: dict[str, Any] | None
    hints: dict[str, str | float | bool] | None


class RunOperationParams(TypedDict, total=False):
    args: dict[str, Any] | None
    sql: str | None
    threads: int | None
    state: str | None
    defer: bool | None
    defer_state: str | None
    favor_state: bool | None
    full_refresh: bool | None
    warn_error: bool | None
    vars: dict[str, Any] | None
    timeout_seconds: float | None
    timeout: float | None
    task_tags: dict[str, Any] | None
    hints: dict[str, str | float | bool] | None


class ListParams(TypedDict, total=False):
    models: str | list[str] | None
    output: Literal["json", "name", "path", "selector"] | None
    output_keys: str | list[str] | None
    select: str | list[str] | None
    exclude: str | list[str] | None
    selector: str | None
    indirect_selection: Literal["eager", "cautious", "buildable", "empty"] | None
    state: str | None
    resource_types: str | list[str] | None
    exclude_resource_types: str | list[str] | None
    warn_error: bool | None
    vars: dict[str, Any] | None
    timeout_seconds: float | None
    timeout: float | None
    task_tags: dict[str, Any] | None


class DocsGenerateParams(TypedDict, total=False):
    compile: bool | None
    empty_catalog: bool | None
    static: bool | None
    select: str | list[str] | None
    models: str | list[str] | None
    exclude: str | list[str] | None
    selector: str | None
    indirect_selection: Literal["eager", "cautious", "buildable", "empty"] | None
    state: str | None
    threads: int | None
    defer: bool | None
    defer_state: str | None
    favor_state: bool | None
    full_refresh: bool | None
    fail_fast: bool | None
    warn_error: bool | None
    vars: dict[str, Any] | None
    timeout_seconds: float | None
    timeout: float | None
    task_tags: dict[str, Any] | None


class GetManifestParams(TypedDict, total=False):
    full_refresh: bool | None
    vars: dict[str, Any] | None
    timeout_seconds: float | None
    timeout: float | None
    task_tags: dict[str, Any] | None


class DepsParams(TypedDict, total=False):
    upgrade: bool | None
    lock: bool | None
    full_refresh: bool | None
    vars: dict[str, Any] | None
    timeout_seconds: float | None
    timeout: float | None
    task_tags: dict[str, Any] | None


class ShowParams(TypedDict, total=False):
    limit: int | None
    select: str | list[str] | None
    models: str | list[str] | None
    exclude: str | list[str] | None
    selector: str | None
    indirect_selection: Literal["eager", "cautious", "buildable", "empty"] | None
    state: str | None
    threads: int | None
    defer: bool | None
    defer_state: str | None
    favor_state: bool | None
    full_refresh: bool | None
    fail_fast: bool | None
    warn_error: bool | None
    introspect: bool | None
    vars: dict[str, Any] | None
    timeout_seconds: float | None
    timeout: float | None
    task_tags: dict[str, Any] | None


class RetryParams(TypedDict, total=False):
    state: str | None
    threads: int | None
    full_refresh: bool | None
    fail_fast: bool | None
    warn_error: bool | None
    defer_state: str | None
    vars: dict[str, Any] | None
    timeout_seconds: float | None
    timeout: float | None
    task_tags: dict[str, Any] | None


class ParseParams(TypedDict, total=False):
    warn_error: bool | None
    vars: dict[str, Any] | None
    timeout_seconds: float | None
    timeout: float | None
    task_tags: dict[str, Any] | None


class DebugParams(TypedDict, total=False):
    vars: dict[str, Any] | None
    timeout_seconds: float | None
    timeout: float | None
    task_tags: dict[str, Any] | None


class CleanParams(TypedDict, total=False):
    clean_project_files_only: bool | None
    vars: dict[str, Any] | None
    timeout_seconds: float | None
    timeout: float | None
    task_tags: dict[str, Any] | None


class CliArgsParams(TypedDict, total=False):
    full_refresh: bool | None
    vars: dict[str, Any] | None
    timeout_seconds: float | None
    timeout: float | None
    task_tags: dict[str, Any] | None


class CheckSqlParams(TypedDict, total=False):
    model: str | None
    vars: dict[str, Any] | None
    unsaved: dict[str, str] | None
    timeout_seconds: float | None
    timeout: float | None
    task_tags: dict[str, Any] | None


class CheckParams(TypedDict, total=False):
    select: str | list[str] | None
    models: str | list[str] | None
    exclude: str | list[str] | None
    selector: str | None
    indirect_selection: Literal["eager", "cautious", "buildable", "empty"] | None
    state: str | None
    vars: dict[str, Any] | None
    unsaved: dict[str, str] | None
    timeout_seconds: float | None
    timeout: float | None
    task_tags: dict[str, Any] | None


class CompleteParams(TypedDict, total=False):
    model: str | None
    unsaved: dict[str, str] | None
    timeout_seconds: float | None
    timeout: float | None
    task_tags: dict[str, Any] | None


class DefinitionParams(TypedDict, total=False):
    model: str | None
    unsaved: dict[str, str] | None
    timeout_seconds: float | None
    timeout: float | None
    task_tags: dict[str, Any] | None


class LineageParams(TypedDict, total=False):
    sql: str | None
    column: str | None
    direction: Literal["upstream", "downstream", "both"] | None
    depth: int | None
    unsaved: dict[str, str] | None
    timeout_seconds: float | None
    timeout: float | None
    task_tags: dict[str, Any] | None


class ImpactParams(TypedDict, total=False):
    column: str | None
    unsaved: dict[str, str] | None
    timeout_seconds: float | None
    timeout: float | None
    task_tags: dict[str, Any] | None


class SearchParams(TypedDict, total=False):
    query: str | None
    resource_types: (
        list[
            Literal[
                "model",
                "source",
                "seed",
                "snapshot",
                "analysis",
                "macro",
                "function",
                "exposure",
                "metric",
                "semantic_model",
                "saved_query",
                "test",
                "unit_test",
            ]
        ]
        | None
    )
    limit: int | None
    offset: int | None
    timeout_seconds: float | None
    timeout: float | None
    task_tags: dict[str, Any] | None


class DescribeParams(TypedDict, total=False):
    columns: bool | None
    unsaved: dict[str, str] | None
    timeout_seconds: float | None
    timeout: float | None
    task_tags: dict[str, Any] | None


class DiffParams(TypedDict, total=False):
    key: list[str] | None
    sql: str | None
    state: str | None
    defer: bool | None
    favor_state: bool | None
    inline_upstream: bool | None
    limit: int | None
    vars: dict[str, Any] | None
    timeout_seconds: float | None
    timeout: float | None
    task_tags: dict[str, Any] | None


class SchemasParams(TypedDict, total=False):
    vars: dict[str, Any] | None
    timeout_seconds: float | None
    timeout: float | None
    task_tags: dict[str, Any] | None


class TablesParams(TypedDict, total=False):
    vars: dict[str, Any] | None
    timeout_seconds: float | None
    timeout: float | None
    task_tags: dict[str, Any] | None


class ResolveParams(TypedDict, total=False):
    method: Literal["Scan", "Modify"] | None
    hints: dict[str, str | float | bool] | None
    vars: dict[str, Any] | None
    timeout_seconds: float | None
    timeout: float | None
    task_tags: dict[str, Any] | None


class SpecifyParams(TypedDict, total=False):
    select: str | list[str] | None
    models: str | list[str] | None
    exclude: str | list[str] | None
    selector: str | None
    indirect_selection: Literal["eager", "cautious", "buildable", "empty"] | None
    state: str | None
    threads: int | None
    defer: bool | None
    defer_state: str | None
    favor_state: bool | None
    full_refresh: bool | None
    fail_fast: bool | None
    warn_error: bool | None
    empty: bool | None
    event_time_start: str | None
    event_time_end: str | None
    vars: dict[str, Any] | None
    timeout_seconds: float | None
    timeout: float | None
    task_tags: dict[str, Any] | None
    hints: dict[str, str | float | bool] | None


class PollParams(TypedDict, total=False):
    logs: bool | None
    logs_start: int | None


class PsParams(TypedDict, total=False):
    active: bool | None
    completed: bool | None


class GcParams(TypedDict, total=False):
    task_ids: list[str] | None
    before: str | None
    settings: GcSettings | None
