// Generated from schemas/ by `python -m scripts.generate`. Do not edit.

export interface Timing {
  type: "compilation" | "execute";
  /** UTC, with microseconds. */
  started_at: string;
  /** UTC, with microseconds. */
  finished_at: string;
}

export interface CompileSqlResult {
  raw_sql: string;
  compiled_sql: string;
  timing: Array<Timing>;
  /** The statements of templates that were not run, because they write. Absent if there are none. */
  left_out?: Array<string>;
  /** With `defer` or `inline_upstream`: the unique ids of the parents that were read from `state`. */
  deferred?: Array<string>;
  /** With `defer` or `inline_upstream`: the unique ids of the parents that became CTEs. */
  inlined?: Array<string>;
}

export interface Table {
  column_names: Array<string>;
  /** The database's own type names. */
  column_types: Array<string>;
  /** Numbers keep every digit. Dates and times are ISO 8601, binary is base64, and NaN and the infinities are strings. */
  rows: Array<Array<unknown>>;
  /** Whether `limit` cut rows off. */
  truncated: boolean;
  /** The row and column, from 0, of each null in `rows` that is a JSON value and not NULL. Absent if there are none. */
  json_nulls?: Array<Array<number>>;
}

export interface RunSqlResult {
  raw_sql: string;
  compiled_sql: string;
  timing: Array<Timing>;
  table: Table;
  /** How many rows were changed by the last statement that changed any. Absent if none did. */
  rows_affected?: number;
  /** The bytes that the request's queries read, on a warehouse that bills by the byte. */
  bytes_processed?: number;
  /** The statements of templates that were not run, because they write. Absent if there are none. */
  left_out?: Array<string>;
  /** With `defer` or `inline_upstream`: the unique ids of the parents that were read from `state`. */
  deferred?: Array<string>;
  /** With `defer` or `inline_upstream`: the unique ids of the parents that became CTEs. */
  inlined?: Array<string>;
}

export interface Progress {
  done: number;
  total: number;
}

export interface LogRecord {
  /** UTC, with microseconds. */
  timestamp: string;
  message: string;
  channel: string;
  levelname: "DEBUG" | "INFO" | "WARNING" | "ERROR" | "CRITICAL";
  level: number;
  thread_name: string;
  process: number;
  exc_info: null;
  extra: Record<string, unknown>;
}

export interface NodeResultTiming {
  name: "compile" | "execute";
  /** UTC, with microseconds. */
  started_at: string;
  /** UTC, with microseconds. */
  completed_at: string;
}

export interface NodeResult {
  unique_id: string;
  status: "success" | "no-op" | "pass" | "warn" | "fail" | "error" | "runtime error" | "skipped";
  message: string | null;
  /** After an error: the file that caused it. */
  file?: string;
  /** After an error: the line in that file, if it is known. */
  line?: number;
  column?: number;
  failures: number | null;
  /** `_message`, and for a relation that was built `code` and `rows_affected`. */
  adapter_response: Record<string, unknown>;
  /** The statements of templates that were not run, because they write. Absent if there are none. */
  left_out?: Array<string>;
  /** A microbatch model's `successful` and `failed` batches, each a start and an end. */
  batch_results: Record<string, unknown> | null;
  timing: Array<NodeResultTiming>;
  thread_id: string;
  execution_time: number;
  /** The node as manifest.json has it, with `raw_sql` and `compiled_sql` for `raw_code` and `compiled_code`. */
  node: Record<string, unknown>;
  agate_table?: null;
  /** Sources only: the time of the newest row. */
  max_loaded_at?: string | null;
  /** Sources only: the warehouse's time at the check. */
  snapshotted_at?: string | null;
  /** Sources only: seconds between those two. */
  age?: number | null;
  /** `show` only: the node's first rows. */
  table?: Table;
}

export interface RunResult {
  /** A queued task is `running`. `failed` means that a node or a test failed. */
  state: "running" | "success" | "failed" | "killed" | "error";
  /** UTC, with microseconds. */
  start: string;
  /** UTC, with microseconds. Null until the task is over. */
  end: string | null;
  /** Seconds so far, or in all. */
  elapsed: number;
  /** The request's `task_tags`. */
  tags: Record<string, unknown> | null;
  /** Nodes finished and nodes in all, once that is known. */
  progress: Progress | null;
  logs: Array<LogRecord>;
  /** In the order in which the nodes ended. A hook is listed only if it failed. */
  results: Array<NodeResult>;
  elapsed_time: number;
  args: Record<string, unknown>;
  /** UTC, with microseconds. */
  generated_at: string;
}

export interface FreshnessResult {
  /** A queued task is `running`. `failed` means that a node or a test failed. */
  state: "running" | "success" | "failed" | "killed" | "error";
  /** UTC, with microseconds. */
  start: string;
  /** UTC, with microseconds. Null until the task is over. */
  end: string | null;
  /** Seconds so far, or in all. */
  elapsed: number;
  /** The request's `task_tags`. */
  tags: Record<string, unknown> | null;
  /** Nodes finished and nodes in all, once that is known. */
  progress: Progress | null;
  logs: Array<LogRecord>;
  /** In the order in which the nodes ended. A hook is listed only if it failed. */
  results: Array<NodeResult>;
  elapsed_time: number;
  /** As in sources.json. */
  metadata: Record<string, unknown>;
}

export interface OperationResult {
  /** A queued task is `running`. `failed` means that a node or a test failed. */
  state: "running" | "success" | "failed" | "killed" | "error";
  /** UTC, with microseconds. */
  start: string;
  /** UTC, with microseconds. Null until the task is over. */
  end: string | null;
  /** Seconds so far, or in all. */
  elapsed: number;
  /** The request's `task_tags`. */
  tags: Record<string, unknown> | null;
  /** Nodes finished and nodes in all, once that is known. */
  progress: Progress | null;
  logs: Array<LogRecord>;
  /** In the order in which the nodes ended. A hook is listed only if it failed. */
  results: Array<NodeResult>;
  elapsed_time: number;
  args: Record<string, unknown>;
  /** UTC, with microseconds. */
  generated_at: string;
  /** Why the operation failed, or null. */
  message: string | null;
}

export interface ListResult {
  output: Array<Record<string, unknown> | string>;
  /** UTC, with microseconds. */
  generated_at: string;
  logs: Array<LogRecord>;
}

export interface CatalogEntry {
  metadata: Record<string, unknown>;
  columns: Record<string, unknown>;
  stats: Record<string, unknown>;
  unique_id: string;
}

export interface CatalogResult {
  /** A queued task is `running`. `failed` means that a node or a test failed. */
  state: "running" | "success" | "failed" | "killed" | "error";
  /** UTC, with microseconds. */
  start: string;
  /** UTC, with microseconds. Null until the task is over. */
  end: string | null;
  /** Seconds so far, or in all. */
  elapsed: number;
  /** The request's `task_tags`. */
  tags: Record<string, unknown> | null;
  /** Nodes finished and nodes in all, once that is known. */
  progress: Progress | null;
  logs: Array<LogRecord>;
  /** By unique id, as in catalog.json. */
  nodes: Record<string, CatalogEntry>;
  /** By unique id, as in catalog.json. */
  sources: Record<string, CatalogEntry>;
  errors: Array<string> | null;
  /** The results of compiling the nodes. */
  results: Array<NodeResult>;
  /** UTC, with microseconds. */
  generated_at: string;
}

export interface ManifestResult {
  /** A queued task is `running`. `failed` means that a node or a test failed. */
  state: "running" | "success" | "failed" | "killed" | "error";
  /** UTC, with microseconds. */
  start: string;
  /** UTC, with microseconds. Null until the task is over. */
  end: string | null;
  /** Seconds so far, or in all. */
  elapsed: number;
  /** The request's `task_tags`. */
  tags: Record<string, unknown> | null;
  /** Nodes finished and nodes in all, once that is known. */
  progress: Progress | null;
  logs: Array<LogRecord>;
  /** manifest.json, with every node compiled. */
  manifest: Record<string, unknown>;
}

export interface DepsResult {
  /** A queued task is `running`. `failed` means that a node or a test failed. */
  state: "running" | "success" | "failed" | "killed" | "error";
  /** UTC, with microseconds. */
  start: string;
  /** UTC, with microseconds. Null until the task is over. */
  end: string | null;
  /** Seconds so far, or in all. */
  elapsed: number;
  /** The request's `task_tags`. */
  tags: Record<string, unknown> | null;
  /** Nodes finished and nodes in all, once that is known. */
  progress: Progress | null;
  logs: Array<LogRecord>;
  /** The names of the installed packages. */
  packages: Array<string>;
  /** UTC, with microseconds. */
  generated_at: string;
}

export interface Diagnostic {
  message: string;
  file: string | null;
  line: number | null;
  unique_id: string | null;
  /** A warning breaks nothing. `warn_error` and `warn_error_options` can make it an error. */
  severity: "error" | "warning";
  /** dbt's name for a warning, as `warn_error_options` takes it. */
  event: string | null;
}

export interface ParsedResult {
  /** A queued task is `running`. `failed` means that a node or a test failed. */
  state: "running" | "success" | "failed" | "killed" | "error";
  /** UTC, with microseconds. */
  start: string;
  /** UTC, with microseconds. Null until the task is over. */
  end: string | null;
  /** Seconds so far, or in all. */
  elapsed: number;
  /** The request's `task_tags`. */
  tags: Record<string, unknown> | null;
  /** Nodes finished and nodes in all, once that is known. */
  progress: Progress | null;
  logs: Array<LogRecord>;
  /** How many resources there are of each type. */
  counts: Record<string, number>;
  diagnostics: Array<Diagnostic>;
}

export interface DebugCheck {
  name: string;
  /** Null if the check passed. */
  error: string | null;
}

export interface ChecksResult {
  /** A queued task is `running`. `failed` means that a node or a test failed. */
  state: "running" | "success" | "failed" | "killed" | "error";
  /** UTC, with microseconds. */
  start: string;
  /** UTC, with microseconds. Null until the task is over. */
  end: string | null;
  /** Seconds so far, or in all. */
  elapsed: number;
  /** The request's `task_tags`. */
  tags: Record<string, unknown> | null;
  /** Nodes finished and nodes in all, once that is known. */
  progress: Progress | null;
  logs: Array<LogRecord>;
  profiles_dir: string | null;
  /** What templates see as `target`. It holds no credential. */
  target: Record<string, unknown> | null;
  checks: Array<DebugCheck>;
}

export interface CleanedResult {
  /** A queued task is `running`. `failed` means that a node or a test failed. */
  state: "running" | "success" | "failed" | "killed" | "error";
  /** UTC, with microseconds. */
  start: string;
  /** UTC, with microseconds. Null until the task is over. */
  end: string | null;
  /** Seconds so far, or in all. */
  elapsed: number;
  /** The request's `task_tags`. */
  tags: Record<string, unknown> | null;
  /** Nodes finished and nodes in all, once that is known. */
  progress: Progress | null;
  logs: Array<LogRecord>;
  /** The folders that were deleted. */
  deleted: Array<string>;
}

export interface ListingResult {
  /** A queued task is `running`. `failed` means that a node or a test failed. */
  state: "running" | "success" | "failed" | "killed" | "error";
  /** UTC, with microseconds. */
  start: string;
  /** UTC, with microseconds. Null until the task is over. */
  end: string | null;
  /** Seconds so far, or in all. */
  elapsed: number;
  /** The request's `task_tags`. */
  tags: Record<string, unknown> | null;
  /** Nodes finished and nodes in all, once that is known. */
  progress: Progress | null;
  logs: Array<LogRecord>;
  output: Array<Record<string, unknown> | string>;
  /** UTC, with microseconds. */
  generated_at: string;
}

export interface InlineResult {
  /** A queued task is `running`. `failed` means that a node or a test failed. */
  state: "running" | "success" | "failed" | "killed" | "error";
  /** UTC, with microseconds. */
  start: string;
  /** UTC, with microseconds. Null until the task is over. */
  end: string | null;
  /** Seconds so far, or in all. */
  elapsed: number;
  /** The request's `task_tags`. */
  tags: Record<string, unknown> | null;
  /** Nodes finished and nodes in all, once that is known. */
  progress: Progress | null;
  logs: Array<LogRecord>;
  compiled_sql: string;
  table?: Table;
}

export interface CheckSqlDiagnostic {
  message: string;
  /** An `error` makes a build fail. A `warning` does not, or follows from an error elsewhere. */
  severity: "error" | "warning";
  /** The kind of mistake. */
  code: "jinja" | "syntax" | "unknown_column" | "ambiguous_column" | "unknown_alias" | "unknown_table" | "unknown_function" | "unknown_type" | "type_mismatch" | "grouping" | "invalid_query" | "repeated_column" | "broken_dependency" | "config" | "contract" | "undefined_column" | "seed" | "project";
  /** A line of the text as typed, from 1. */
  line: number;
  /** A place in that line, in characters (Unicode code points) from 1. */
  column: number;
  /** A line of the text as typed, from 1. */
  end_line: number;
  /** Just past the last character to mark. */
  end_column: number;
}

export interface CheckSqlResult {
  /** In the order of the text. */
  diagnostics: Array<CheckSqlDiagnostic>;
}

export interface CheckDiagnostic {
  /** Relative to the project. */
  file: string;
  /** The node or macro that it breaks. */
  unique_id: string | null;
  message: string;
  /** An `error` makes a build fail. A `warning` does not, or follows from an error elsewhere. */
  severity: "error" | "warning";
  /** The kind of mistake. */
  code: "jinja" | "syntax" | "unknown_column" | "ambiguous_column" | "unknown_alias" | "unknown_table" | "unknown_function" | "unknown_type" | "type_mismatch" | "grouping" | "invalid_query" | "repeated_column" | "broken_dependency" | "config" | "contract" | "undefined_column" | "seed" | "project";
  /** A line of the text as typed, from 1. */
  line: number;
  /** A place in that line, in characters (Unicode code points) from 1. */
  column: number;
  /** A line of the text as typed, from 1. */
  end_line: number;
  /** Just past the last character to mark. */
  end_column: number;
}

export interface CheckResult {
  /** By file and line. */
  diagnostics: Array<CheckDiagnostic>;
  /** How many nodes were looked at. */
  checked: number;
  /** Unique ids of the models in which some mistakes could not be looked for, because a table's columns or a query's result were not known. */
  partly_checked: Array<string>;
  /** Why the warehouse did not answer, if it did not. */
  warehouse_error: string | null;
}

export interface CompleteItem {
  /** The bare name. */
  label: string;
  kind: "model" | "seed" | "snapshot" | "source" | "table" | "package" | "macro" | "function" | "argument" | "var" | "column" | "cte" | "alias";
  /** A macro's signature, a column's type or origin, a model's materialization. */
  detail: string;
  /** What to type, where that is not the label: a name that needs quotes, or `argument=`. */
  insert?: string;
}

export interface CompleteResult {
  /** Names that start with the word before the cursor, then names that contain it. */
  items: Array<CompleteItem>;
  /** Where that word starts. An item replaces the text from here to the cursor. */
  start_column: number;
  /** Whether there were more items than one answer holds. */
  truncated: boolean;
}

export interface DefinitionResult {
  /** Relative to the project's folder. Null for a built-in macro. */
  file: string | null;
  line: number | null;
  /** From the property file; empty if it gives none. */
  description: string | null;
  unique_id: string | null;
  /** A macro's signature, or the relation of a model or source. */
  detail: string | null;
}

export interface LineageNode {
  /** The unique id, followed by `.column` for a column. */
  id: string;
  unique_id: string;
  /** A source's is `source.table`. */
  name: string;
  resource_type: string;
  column: string | null;
  file: string;
  /** Steps from `model`: negative upstream, positive downstream. */
  depth: number;
  /** How many of its upstream neighbours `depth` or a limit left out. */
  hidden_parents: number;
  /** How many of its downstream neighbours `depth` or a limit left out. */
  hidden_children: number;
}

export interface LineageEdge {
  /** The `id` that is read. */
  source: string;
  /** The `id` that reads it. */
  target: string;
}

export interface LineageResult {
  /** The one asked for comes first. Tests are left out. */
  nodes: Array<LineageNode>;
  edges: Array<LineageEdge>;
  /** Unique ids of the models on the way in which something could not be followed, so edges may be missing there. */
  untraced: Array<string>;
  /** Whether tracing stopped at its limit of nodes or time. */
  truncated: boolean;
}

export interface ImpactNode {
  unique_id: string;
  name: string;
  resource_type: string;
  file: string;
  /** Steps from `model`. A direct user has 1. */
  depth: number;
  /** How it uses the column. `ref` is for a model when no column was given. */
  uses: Array<"select" | "filter" | "join" | "group" | "order" | "config" | "test" | "ref" | "exposure">;
  /** The columns that it reads, as `unique_id.column`: the one asked about, or ones made from it. */
  reads: Array<string>;
  /** Its own columns that are made from those. */
  columns: Array<string>;
}

export interface ImpactResult {
  /** The nearest come first. */
  nodes: Array<ImpactNode>;
  /** Unique ids of the nodes whose use of columns could not all be followed. They may use this one too. */
  untraced: Array<string>;
}

export interface SearchMatch {
  unique_id: string;
  /** A source's is `source.table`. */
  name: string;
  resource_type: string;
  file: string;
  /** The first 200 characters of its description. */
  summary: string;
  /** Where the words were found. */
  matched: Array<"name" | "columns" | "description" | "tags" | "column_descriptions" | "file" | "sql">;
}

export interface SearchResult {
  /** The best come first. */
  matches: Array<SearchMatch>;
  /** How many match in all. */
  total: number;
}

export interface DescribeColumn {
  name: string;
  type: string | null;
  description: string;
  tests: Array<string>;
}

export interface DescribeResult {
  unique_id: string;
  name: string;
  resource_type: string;
  /** Null for a built-in macro. */
  file: string | null;
  /** The YAML file that documents it. */
  properties_file: string | null;
  description: string;
  /** Its name in the warehouse. */
  relation: string | null;
  /** A macro's name and parameters. */
  signature: string | null;
  /** Those of `materialized`, `unique_key`, `incremental_strategy`, `strategy`, `event_time`, `access` and `group` that it has. */
  config: Record<string, unknown>;
  tags: Array<string>;
  /** Worked out from its SQL, file or table, as `check` does. */
  columns: Array<DescribeColumn>;
  /** False if it may have other columns, or if some come only from its documentation or its last build. */
  columns_complete: boolean;
  /** The tests that belong to none of these columns. */
  tests: Array<string>;
  /** Unique ids. */
  parents: Array<string>;
  /** Unique ids. Tests are left out. */
  children: Array<string>;
  /** Why it does not parse, if it does not. */
  problem: string | null;
  /** Its code, as written. */
  raw_sql: string;
}

export interface DiffColumnsRetyped {
  name: string;
  old: string;
  new: string;
}

export interface DiffColumns {
  /** Only in the model. */
  added: Array<string>;
  /** Only in the relation. */
  removed: Array<string>;
  retyped: Array<DiffColumnsRetyped>;
  /** For each column that changed, the number of rows in which it changed. */
  changed: Record<string, number>;
}

export interface DiffRows {
  added: number;
  removed: number;
  /** Rows whose key is on both sides, but whose values differ. */
  changed: number;
  same: number;
}

export interface DiffDuplicateKeys {
  old: number;
  new: number;
}

export interface DiffSamplesChanged {
  key: Record<string, unknown>;
  old: Record<string, unknown>;
  new: Record<string, unknown>;
}

export interface DiffSamples {
  /** Rows, by column name. */
  added: Array<Record<string, unknown>>;
  /** Rows, by column name. */
  removed: Array<Record<string, unknown>>;
  changed: Array<DiffSamplesChanged>;
  /** Values of the key. */
  duplicates: Array<Record<string, unknown>>;
}

export interface DiffResult {
  unique_id: string;
  /** The relation that the model was compared with. */
  relation: string;
  /** The columns by which rows were matched. Empty if whole rows were compared. */
  key: Array<string>;
  columns: DiffColumns;
  /** Counts of rows, compared on the columns that both sides have. NULL equals NULL. */
  rows: DiffRows;
  /** How many values of the key have more than one row. */
  duplicate_keys: DiffDuplicateKeys;
  samples: DiffSamples;
  /** With `defer` or `inline_upstream`: the unique ids of the parents that were read from `state`. */
  deferred?: Array<string>;
  /** With `defer` or `inline_upstream`: the unique ids of the parents that became CTEs. */
  inlined?: Array<string>;
  /** The statements of templates that were not run, because they write. Absent if there are none. */
  left_out?: Array<string>;
}

export interface SchemasSchema {
  name: string;
  kind: "warehouse" | "outside";
  /** The warehouse's database, or the document's `metadata.name`. */
  database: string | null;
  /** The adapter's type, or the driver's name. */
  driver: string;
  /** With credentials masked. */
  url?: string;
  /** The file of the Database document. */
  file?: string;
  /** Why the document cannot be used. */
  error?: string;
}

export interface SchemasResult {
  schemas: Array<SchemasSchema>;
}

export interface TablesTable {
  name: string;
  /** Such as `table` or `view`. */
  type: string;
}

export interface TablesResult {
  tables: Array<TablesTable>;
}

export interface ResolveColumn {
  name: string;
  /** The type that a query in the target sees. */
  type: string;
}

export interface ResolveSkipped {
  template: string;
  part: "connector" | "yaml";
  reason: string;
}

export interface ResolveResult {
  columns: Array<ResolveColumn>;
  /** The settings that the templates and the driver give the table. Credentials are masked. */
  connector: Record<string, string>;
  access: "in_place" | "staged" | "exported";
  /** The table templates that match the table but were skipped. */
  skipped: Array<ResolveSkipped>;
}

export interface SpecifyStep {
  /** `read` and `stage` are the two ways to read an outside table. `error` and `skip` come last, for nodes that would not be built. */
  kind: "execute" | "read" | "stage" | "export" | "deploy" | "template_skipped" | "error" | "skip";
  /** The node or hook. Null for creating a schema. */
  unique_id: string | null;
  /** `execute`: the statement. */
  sql?: string;
  /** The outside table's. */
  schema?: string;
  table?: string;
  /** The settings that the templates and the driver give the table. Credentials are masked. */
  connector?: Record<string, string>;
  /** `read`: the query that reads the table in place. */
  query?: string;
  /** `stage`: the columns to fetch. */
  columns?: Array<string>;
  /** `stage`: the conditions that are passed to the source. */
  filters?: Array<string>;
  template?: string;
  /** `deploy`: the resources. */
  yaml?: string;
  /** `deploy`: where a run writes them. */
  file?: string;
  /** `export`, `deploy`: what the deployer would do. */
  description?: string;
  part?: "connector" | "yaml";
  /** `template_skipped`: why. */
  reason?: string;
  /** `error`, `skip`: why. */
  message?: string;
}

export interface SpecifyResult {
  /** In order. */
  steps: Array<SpecifyStep>;
}

export interface StatusError {
  message: string;
  file: string | null;
  line: number | null;
}

export interface StatusProject {
  name: string;
  adapter: string;
  target: string;
}

export interface StatusResult {
  /** `ready` once target/manifest.json holds the compiled SQL. SQL requests are answered while `compiling` too. */
  state: "compiling" | "ready" | "error";
  /** Why the project does not load. */
  error: StatusError | null;
  /** When the state last changed. */
  timestamp: string;
  pid: number;
  version: string;
  project: StatusProject | null;
  /** Nodes finished and nodes in all, once that is known. */
  progress: Progress | null;
  /** One error for each broken file or node and, once `ready`, dbt's parse warnings. */
  diagnostics: Array<Diagnostic>;
  logs: Array<LogRecord>;
}

export interface Poll {
  /** A queued task is `running`. `failed` means that a node or a test failed. */
  state: "running" | "success" | "failed" | "killed" | "error";
  /** UTC, with microseconds. */
  start: string;
  /** UTC, with microseconds. Null until the task is over. */
  end: string | null;
  /** Seconds so far, or in all. */
  elapsed: number;
  /** The request's `task_tags`. */
  tags: Record<string, unknown> | null;
  /** Nodes finished and nodes in all, once that is known. */
  progress: Progress | null;
  logs: Array<LogRecord>;
}

export interface PsRow {
  task_id: string;
  request_id: string | number | null;
  request_source: string;
  method: string;
  timeout: number | null;
  /** A queued task is `running`. `failed` means that a node or a test failed. */
  state: "running" | "success" | "failed" | "killed" | "error";
  /** UTC, with microseconds. */
  start: string;
  /** UTC, with microseconds. Null until the task is over. */
  end: string | null;
  /** Seconds so far, or in all. */
  elapsed: number;
  /** The request's `task_tags`. */
  tags: Record<string, unknown> | null;
  /** Nodes finished and nodes in all, once that is known. */
  progress: Progress | null;
}

export interface PsResult {
  rows: Array<PsRow>;
  logs: Array<LogRecord>;
}

export interface KillResult {
  state: "killed" | "finished" | "missing";
  logs: Array<LogRecord>;
}

export interface GcSettings {
  /** Above this many finished tasks, the oldest are forgotten. */
  maxsize?: number;
  /** Above this many tasks, those older than `auto_reap_age` are forgotten. */
  reapsize?: number;
  /** In seconds. */
  auto_reap_age?: number;
}

export interface GcResult {
  deleted: Array<string>;
  missing: Array<string>;
  running: Array<string>;
  logs: Array<LogRecord>;
}

export interface DiscoverResult {
  openrpc: string;
  info: Record<string, unknown>;
  methods: Array<Record<string, unknown>>;
}

export interface CompileSqlParams {
  /** Jinja SQL, as plain text. */
  sql: string;
  /** The temporary node's name. */
  name?: string | null;
  /** Compile as this model, given by name or path: `this`, `config`, `model` and `is_incremental()` are the model's. */
  model?: string | null;
  /** Vars for this request only. They also reach configs and refs that depend on them. */
  vars?: Record<string, unknown> | null;
  /** More macro definitions for this request, as plain text. */
  macros?: string | null;
  /** `python` compiles the text as a Python model. It cannot be run. */
  language?: "sql" | "python" | null;
  /** Read a parent that is not built here from the relation that the manifest in `state` names. */
  defer?: boolean | null;
  /** The folder with another environment's manifest.json, relative to the project. */
  state?: string | null;
  /** With `defer`, read every parent from `state`, even one that is built here. */
  favor_state?: boolean | null;
  /** Compile as a full refresh does: `is_incremental()` is false. */
  full_refresh?: boolean | null;
  /** Read parents that are unbuilt, or have changed since they were built, as CTEs. Nothing is written. */
  inline_upstream?: boolean | null;
  /** Stop the task after this many seconds. Null: no limit. */
  timeout_seconds?: number | null;
  /** dbt-rpc's name for `timeout_seconds`. */
  timeout?: number | null;
  /** Any object. `ps` and `poll` give it back as `tags`. */
  task_tags?: Record<string, unknown> | null;
  /** Values for the placeholders of table templates, which win over vars. */
  hints?: Record<string, string | number | boolean> | null;
}

export interface RunSqlParams {
  /** Jinja SQL, as plain text. */
  sql: string;
  /** The temporary node's name. */
  name?: string | null;
  /** Compile as this model, given by name or path: `this`, `config`, `model` and `is_incremental()` are the model's. */
  model?: string | null;
  /** Vars for this request only. They also reach configs and refs that depend on them. */
  vars?: Record<string, unknown> | null;
  /** More macro definitions for this request, as plain text. */
  macros?: string | null;
  /** `python` compiles the text as a Python model. It cannot be run. */
  language?: "sql" | "python" | null;
  /** At most this many rows, in the query's own order. */
  limit?: number | null;
  /** Return the rows of this CTE instead of the final select. */
  cte?: string | null;
  /** Commit on success. True unless the server runs with `--dbt-rpc`. */
  commit?: boolean | null;
  /** Refuse any write. True by default with `model` or `cte`. On a `--read-only` server it cannot be turned off. */
  read_only?: boolean | null;
  /** Read a parent that is not built here from the relation that the manifest in `state` names. */
  defer?: boolean | null;
  /** The folder with another environment's manifest.json, relative to the project. */
  state?: string | null;
  /** With `defer`, read every parent from `state`, even one that is built here. */
  favor_state?: boolean | null;
  /** Compile as a full refresh does: `is_incremental()` is false. */
  full_refresh?: boolean | null;
  /** Read parents that are unbuilt, or have changed since they were built, as CTEs. Nothing is written. */
  inline_upstream?: boolean | null;
  /** Stop the task after this many seconds. Null: no limit. */
  timeout_seconds?: number | null;
  /** dbt-rpc's name for `timeout_seconds`. */
  timeout?: number | null;
  /** Any object. `ps` and `poll` give it back as `tags`. */
  task_tags?: Record<string, unknown> | null;
  /** Values for the placeholders of table templates, which win over vars. */
  hints?: Record<string, string | number | boolean> | null;
}

export interface CompileParams {
  /** The nodes to include, in dbt's selection syntax. */
  select?: string | Array<string> | null;
  /** An older name of `select`. If both are given, `select` wins. */
  models?: string | Array<string> | null;
  /** The nodes to leave out, in dbt's selection syntax. */
  exclude?: string | Array<string> | null;
  /** The name of a selector in selectors.yml. */
  selector?: string | null;
  /** Which tests come along with the selected nodes. */
  indirect_selection?: "eager" | "cautious" | "buildable" | "empty" | null;
  /** A folder with an earlier run's artifacts, for `state:`, `result:`, `source_status:` and `defer`. Relative to the project. */
  state?: string | null;
  /** How many nodes run at once. The default is the server's. */
  threads?: number | null;
  /** If a parent is not built in this target, read the relation that the manifest in `state` names. */
  defer?: boolean | null;
  /** The folder that `defer` reads, if it is not `state`. */
  defer_state?: string | null;
  /** With `defer`, read every unselected parent from `state`, even one that is built in this target. */
  favor_state?: boolean | null;
  /** Rebuild incremental models and seeds from nothing. */
  full_refresh?: boolean | null;
  /** At the first failure, stop the running nodes and skip the rest. */
  fail_fast?: boolean | null;
  /** Treat warnings, those of tests included, as failures. */
  warn_error?: boolean | null;
  /** Read no rows through `ref` and `source`, and load none from seeds, so that relations get their columns alone. An incremental model or a snapshot keeps the rows that it has. */
  empty?: boolean | null;
  /** With false, a template that sends a query of its own fails. It may still look up relations and their columns. */
  introspect?: boolean | null;
  /** Vars for this request only. They also reach configs and refs that depend on them. */
  vars?: Record<string, unknown> | null;
  /** Stop the task after this many seconds. Null: no limit. */
  timeout_seconds?: number | null;
  /** dbt-rpc's name for `timeout_seconds`. */
  timeout?: number | null;
  /** Any object. `ps` and `poll` give it back as `tags`. */
  task_tags?: Record<string, unknown> | null;
}

export interface RunParams {
  /** The nodes to include, in dbt's selection syntax. */
  select?: string | Array<string> | null;
  /** An older name of `select`. If both are given, `select` wins. */
  models?: string | Array<string> | null;
  /** The nodes to leave out, in dbt's selection syntax. */
  exclude?: string | Array<string> | null;
  /** The name of a selector in selectors.yml. */
  selector?: string | null;
  /** Which tests come along with the selected nodes. */
  indirect_selection?: "eager" | "cautious" | "buildable" | "empty" | null;
  /** A folder with an earlier run's artifacts, for `state:`, `result:`, `source_status:` and `defer`. Relative to the project. */
  state?: string | null;
  /** How many nodes run at once. The default is the server's. */
  threads?: number | null;
  /** If a parent is not built in this target, read the relation that the manifest in `state` names. */
  defer?: boolean | null;
  /** The folder that `defer` reads, if it is not `state`. */
  defer_state?: string | null;
  /** With `defer`, read every unselected parent from `state`, even one that is built in this target. */
  favor_state?: boolean | null;
  /** Rebuild incremental models and seeds from nothing. */
  full_refresh?: boolean | null;
  /** At the first failure, stop the running nodes and skip the rest. */
  fail_fast?: boolean | null;
  /** Treat warnings, those of tests included, as failures. */
  warn_error?: boolean | null;
  /** Read no rows through `ref` and `source`, and load none from seeds, so that relations get their columns alone. An incremental model or a snapshot keeps the rows that it has. */
  empty?: boolean | null;
  /** Read only a period of each input that has an `event_time`: `3 days`, or `{"start": "2024-01-01", "end": "2024-01-31"}`. */
  sample?: string | Record<string, unknown> | null;
  /** Where the batches of microbatch models begin, as ISO 8601 text. */
  event_time_start?: string | null;
  /** Where the batches of microbatch models end, as ISO 8601 text. */
  event_time_end?: string | null;
  /** Vars for this request only. They also reach configs and refs that depend on them. */
  vars?: Record<string, unknown> | null;
  /** Stop the task after this many seconds. Null: no limit. */
  timeout_seconds?: number | null;
  /** dbt-rpc's name for `timeout_seconds`. */
  timeout?: number | null;
  /** Any object. `ps` and `poll` give it back as `tags`. */
  task_tags?: Record<string, unknown> | null;
  /** Values for the placeholders of table templates, which win over vars. */
  hints?: Record<string, string | number | boolean> | null;
}

export interface TestParams {
  /** Only singular tests. With `schema` too, every test. */
  data?: boolean | null;
  /** Only generic tests. With `data` too, every test. */
  schema?: boolean | null;
  /** The nodes to include, in dbt's selection syntax. */
  select?: string | Array<string> | null;
  /** An older name of `select`. If both are given, `select` wins. */
  models?: string | Array<string> | null;
  /** The nodes to leave out, in dbt's selection syntax. */
  exclude?: string | Array<string> | null;
  /** The name of a selector in selectors.yml. */
  selector?: string | null;
  /** Which tests come along with the selected nodes. */
  indirect_selection?: "eager" | "cautious" | "buildable" | "empty" | null;
  /** A folder with an earlier run's artifacts, for `state:`, `result:`, `source_status:` and `defer`. Relative to the project. */
  state?: string | null;
  /** How many nodes run at once. The default is the server's. */
  threads?: number | null;
  /** If a parent is not built in this target, read the relation that the manifest in `state` names. */
  defer?: boolean | null;
  /** The folder that `defer` reads, if it is not `state`. */
  defer_state?: string | null;
  /** With `defer`, read every unselected parent from `state`, even one that is built in this target. */
  favor_state?: boolean | null;
  /** Rebuild incremental models and seeds from nothing. */
  full_refresh?: boolean | null;
  /** At the first failure, stop the running nodes and skip the rest. */
  fail_fast?: boolean | null;
  /** Treat warnings, those of tests included, as failures. */
  warn_error?: boolean | null;
  /** Only nodes of these types. `default` stands for the usual types, and `all` for every type. */
  resource_types?: string | Array<string> | null;
  /** No nodes of these types. */
  exclude_resource_types?: string | Array<string> | null;
  /** Keep each test's failing rows in a table, unless its config says otherwise. */
  store_failures?: boolean | null;
  /** Vars for this request only. They also reach configs and refs that depend on them. */
  vars?: Record<string, unknown> | null;
  /** Stop the task after this many seconds. Null: no limit. */
  timeout_seconds?: number | null;
  /** dbt-rpc's name for `timeout_seconds`. */
  timeout?: number | null;
  /** Any object. `ps` and `poll` give it back as `tags`. */
  task_tags?: Record<string, unknown> | null;
  /** Values for the placeholders of table templates, which win over vars. */
  hints?: Record<string, string | number | boolean> | null;
}

export interface SeedParams {
  /** The nodes to include, in dbt's selection syntax. */
  select?: string | Array<string> | null;
  /** An older name of `select`. If both are given, `select` wins. */
  models?: string | Array<string> | null;
  /** The nodes to leave out, in dbt's selection syntax. */
  exclude?: string | Array<string> | null;
  /** The name of a selector in selectors.yml. */
  selector?: string | null;
  /** Which tests come along with the selected nodes. */
  indirect_selection?: "eager" | "cautious" | "buildable" | "empty" | null;
  /** A folder with an earlier run's artifacts, for `state:`, `result:`, `source_status:` and `defer`. Relative to the project. */
  state?: string | null;
  /** How many nodes run at once. The default is the server's. */
  threads?: number | null;
  /** If a parent is not built in this target, read the relation that the manifest in `state` names. */
  defer?: boolean | null;
  /** The folder that `defer` reads, if it is not `state`. */
  defer_state?: string | null;
  /** With `defer`, read every unselected parent from `state`, even one that is built in this target. */
  favor_state?: boolean | null;
  /** Rebuild incremental models and seeds from nothing. */
  full_refresh?: boolean | null;
  /** At the first failure, stop the running nodes and skip the rest. */
  fail_fast?: boolean | null;
  /** Treat warnings, those of tests included, as failures. */
  warn_error?: boolean | null;
  /** Read no rows through `ref` and `source`, and load none from seeds, so that relations get their columns alone. An incremental model or a snapshot keeps the rows that it has. */
  empty?: boolean | null;
  /** Log the first rows of each seed. */
  show?: boolean | null;
  /** Vars for this request only. They also reach configs and refs that depend on them. */
  vars?: Record<string, unknown> | null;
  /** Stop the task after this many seconds. Null: no limit. */
  timeout_seconds?: number | null;
  /** dbt-rpc's name for `timeout_seconds`. */
  timeout?: number | null;
  /** Any object. `ps` and `poll` give it back as `tags`. */
  task_tags?: Record<string, unknown> | null;
  /** Values for the placeholders of table templates, which win over vars. */
  hints?: Record<string, string | number | boolean> | null;
}

export interface SnapshotParams {
  /** The nodes to include, in dbt's selection syntax. */
  select?: string | Array<string> | null;
  /** An older name of `select`. If both are given, `select` wins. */
  models?: string | Array<string> | null;
  /** The nodes to leave out, in dbt's selection syntax. */
  exclude?: string | Array<string> | null;
  /** The name of a selector in selectors.yml. */
  selector?: string | null;
  /** Which tests come along with the selected nodes. */
  indirect_selection?: "eager" | "cautious" | "buildable" | "empty" | null;
  /** A folder with an earlier run's artifacts, for `state:`, `result:`, `source_status:` and `defer`. Relative to the project. */
  state?: string | null;
  /** How many nodes run at once. The default is the server's. */
  threads?: number | null;
  /** If a parent is not built in this target, read the relation that the manifest in `state` names. */
  defer?: boolean | null;
  /** The folder that `defer` reads, if it is not `state`. */
  defer_state?: string | null;
  /** With `defer`, read every unselected parent from `state`, even one that is built in this target. */
  favor_state?: boolean | null;
  /** Rebuild incremental models and seeds from nothing. */
  full_refresh?: boolean | null;
  /** At the first failure, stop the running nodes and skip the rest. */
  fail_fast?: boolean | null;
  /** Treat warnings, those of tests included, as failures. */
  warn_error?: boolean | null;
  /** Read no rows through `ref` and `source`, and load none from seeds, so that relations get their columns alone. An incremental model or a snapshot keeps the rows that it has. */
  empty?: boolean | null;
  /** Vars for this request only. They also reach configs and refs that depend on them. */
  vars?: Record<string, unknown> | null;
  /** Stop the task after this many seconds. Null: no limit. */
  timeout_seconds?: number | null;
  /** dbt-rpc's name for `timeout_seconds`. */
  timeout?: number | null;
  /** Any object. `ps` and `poll` give it back as `tags`. */
  task_tags?: Record<string, unknown> | null;
  /** Values for the placeholders of table templates, which win over vars. */
  hints?: Record<string, string | number | boolean> | null;
}

export interface BuildParams {
  /** The nodes to include, in dbt's selection syntax. */
  select?: string | Array<string> | null;
  /** An older name of `select`. If both are given, `select` wins. */
  models?: string | Array<string> | null;
  /** The nodes to leave out, in dbt's selection syntax. */
  exclude?: string | Array<string> | null;
  /** The name of a selector in selectors.yml. */
  selector?: string | null;
  /** Which tests come along with the selected nodes. */
  indirect_selection?: "eager" | "cautious" | "buildable" | "empty" | null;
  /** A folder with an earlier run's artifacts, for `state:`, `result:`, `source_status:` and `defer`. Relative to the project. */
  state?: string | null;
  /** How many nodes run at once. The default is the server's. */
  threads?: number | null;
  /** If a parent is not built in this target, read the relation that the manifest in `state` names. */
  defer?: boolean | null;
  /** The folder that `defer` reads, if it is not `state`. */
  defer_state?: string | null;
  /** With `defer`, read every unselected parent from `state`, even one that is built in this target. */
  favor_state?: boolean | null;
  /** Rebuild incremental models and seeds from nothing. */
  full_refresh?: boolean | null;
  /** At the first failure, stop the running nodes and skip the rest. */
  fail_fast?: boolean | null;
  /** Treat warnings, those of tests included, as failures. */
  warn_error?: boolean | null;
  /** Only nodes of these types. `default` stands for the usual types, and `all` for every type. */
  resource_types?: string | Array<string> | null;
  /** No nodes of these types. */
  exclude_resource_types?: string | Array<string> | null;
  /** Read no rows through `ref` and `source`, and load none from seeds, so that relations get their columns alone. An incremental model or a snapshot keeps the rows that it has. */
  empty?: boolean | null;
  /** Read only a period of each input that has an `event_time`: `3 days`, or `{"start": "2024-01-01", "end": "2024-01-31"}`. */
  sample?: string | Record<string, unknown> | null;
  /** Keep each test's failing rows in a table, unless its config says otherwise. */
  store_failures?: boolean | null;
  /** Log the first rows of each seed. */
  show?: boolean | null;
  /** Where the batches of microbatch models begin, as ISO 8601 text. */
  event_time_start?: string | null;
  /** Where the batches of microbatch models end, as ISO 8601 text. */
  event_time_end?: string | null;
  /** Vars for this request only. They also reach configs and refs that depend on them. */
  vars?: Record<string, unknown> | null;
  /** Stop the task after this many seconds. Null: no limit. */
  timeout_seconds?: number | null;
  /** dbt-rpc's name for `timeout_seconds`. */
  timeout?: number | null;
  /** Any object. `ps` and `poll` give it back as `tags`. */
  task_tags?: Record<string, unknown> | null;
  /** Values for the placeholders of table templates, which win over vars. */
  hints?: Record<string, string | number | boolean> | null;
}

export interface CloneParams {
  /** The nodes to include, in dbt's selection syntax. */
  select?: string | Array<string> | null;
  /** An older name of `select`. If both are given, `select` wins. */
  models?: string | Array<string> | null;
  /** The nodes to leave out, in dbt's selection syntax. */
  exclude?: string | Array<string> | null;
  /** The name of a selector in selectors.yml. */
  selector?: string | null;
  /** Which tests come along with the selected nodes. */
  indirect_selection?: "eager" | "cautious" | "buildable" | "empty" | null;
  /** A folder with an earlier run's artifacts, for `state:`, `result:`, `source_status:` and `defer`. Relative to the project. */
  state?: string | null;
  /** How many nodes run at once. The default is the server's. */
  threads?: number | null;
  /** If a parent is not built in this target, read the relation that the manifest in `state` names. */
  defer?: boolean | null;
  /** The folder that `defer` reads, if it is not `state`. */
  defer_state?: string | null;
  /** With `defer`, read every unselected parent from `state`, even one that is built in this target. */
  favor_state?: boolean | null;
  /** Rebuild incremental models and seeds from nothing. */
  full_refresh?: boolean | null;
  /** At the first failure, stop the running nodes and skip the rest. */
  fail_fast?: boolean | null;
  /** Treat warnings, those of tests included, as failures. */
  warn_error?: boolean | null;
  /** Only nodes of these types. `default` stands for the usual types, and `all` for every type. */
  resource_types?: string | Array<string> | null;
  /** No nodes of these types. */
  exclude_resource_types?: string | Array<string> | null;
  /** Vars for this request only. They also reach configs and refs that depend on them. */
  vars?: Record<string, unknown> | null;
  /** Stop the task after this many seconds. Null: no limit. */
  timeout_seconds?: number | null;
  /** dbt-rpc's name for `timeout_seconds`. */
  timeout?: number | null;
  /** Any object. `ps` and `poll` give it back as `tags`. */
  task_tags?: Record<string, unknown> | null;
}

export interface SourceFreshnessParams {
  /** The nodes to include, in dbt's selection syntax. */
  select?: string | Array<string> | null;
  /** An older name of `select`. If both are given, `select` wins. */
  models?: string | Array<string> | null;
  /** The nodes to leave out, in dbt's selection syntax. */
  exclude?: string | Array<string> | null;
  /** The name of a selector in selectors.yml. */
  selector?: string | null;
  /** Which tests come along with the selected nodes. */
  indirect_selection?: "eager" | "cautious" | "buildable" | "empty" | null;
  /** A folder with an earlier run's artifacts, for `state:`, `result:`, `source_status:` and `defer`. Relative to the project. */
  state?: string | null;
  /** How many nodes run at once. The default is the server's. */
  threads?: number | null;
  /** If a parent is not built in this target, read the relation that the manifest in `state` names. */
  defer?: boolean | null;
  /** The folder that `defer` reads, if it is not `state`. */
  defer_state?: string | null;
  /** With `defer`, read every unselected parent from `state`, even one that is built in this target. */
  favor_state?: boolean | null;
  /** Rebuild incremental models and seeds from nothing. */
  full_refresh?: boolean | null;
  /** At the first failure, stop the running nodes and skip the rest. */
  fail_fast?: boolean | null;
  /** Treat warnings, those of tests included, as failures. */
  warn_error?: boolean | null;
  /** Vars for this request only. They also reach configs and refs that depend on them. */
  vars?: Record<string, unknown> | null;
  /** Stop the task after this many seconds. Null: no limit. */
  timeout_seconds?: number | null;
  /** dbt-rpc's name for `timeout_seconds`. */
  timeout?: number | null;
  /** Any object. `ps` and `poll` give it back as `tags`. */
  task_tags?: Record<string, unknown> | null;
  /** Values for the placeholders of table templates, which win over vars. */
  hints?: Record<string, string | number | boolean> | null;
}

export interface RunOperationParams {
  /** The macro, as `name` or `package.name`. */
  macro?: string | null;
  /** Its keyword arguments. */
  args?: Record<string, unknown> | null;
  /** In place of `macro`: Jinja SQL, as plain text. */
  sql?: string | null;
  /** How many nodes run at once. The default is the server's. */
  threads?: number | null;
  /** A folder with an earlier run's artifacts, for `state:`, `result:`, `source_status:` and `defer`. Relative to the project. */
  state?: string | null;
  /** If a parent is not built in this target, read the relation that the manifest in `state` names. */
  defer?: boolean | null;
  /** The folder that `defer` reads, if it is not `state`. */
  defer_state?: string | null;
  /** With `defer`, read every unselected parent from `state`, even one that is built in this target. */
  favor_state?: boolean | null;
  /** Rebuild incremental models and seeds from nothing. */
  full_refresh?: boolean | null;
  /** Treat warnings, those of tests included, as failures. */
  warn_error?: boolean | null;
  /** Vars for this request only. They also reach configs and refs that depend on them. */
  vars?: Record<string, unknown> | null;
  /** Stop the task after this many seconds. Null: no limit. */
  timeout_seconds?: number | null;
  /** dbt-rpc's name for `timeout_seconds`. */
  timeout?: number | null;
  /** Any object. `ps` and `poll` give it back as `tags`. */
  task_tags?: Record<string, unknown> | null;
  /** Values for the placeholders of table templates, which win over vars. */
  hints?: Record<string, string | number | boolean> | null;
}

export interface ListParams {
  /** As `select`, for models alone. Not with `select` or `resource_types`. */
  models?: string | Array<string> | null;
  /** An object for each node (`json`, the default), or a string. */
  output?: "json" | "name" | "path" | "selector" | null;
  /** The members of each object. Dots reach inside, as in `config.materialized`. `line` is the line of its file on which `raw_code` begins. */
  output_keys?: string | Array<string> | null;
  /** The nodes to include, in dbt's selection syntax. */
  select?: string | Array<string> | null;
  /** The nodes to leave out, in dbt's selection syntax. */
  exclude?: string | Array<string> | null;
  /** The name of a selector in selectors.yml. */
  selector?: string | null;
  /** Which tests come along with the selected nodes. */
  indirect_selection?: "eager" | "cautious" | "buildable" | "empty" | null;
  /** A folder with an earlier run's artifacts, for `state:`, `result:`, `source_status:` and `defer`. Relative to the project. */
  state?: string | null;
  /** Only nodes of these types. `default` stands for the usual types, and `all` for every type. */
  resource_types?: string | Array<string> | null;
  /** No nodes of these types. */
  exclude_resource_types?: string | Array<string> | null;
  /** Treat warnings, those of tests included, as failures. */
  warn_error?: boolean | null;
  /** Vars for this request only. They also reach configs and refs that depend on them. */
  vars?: Record<string, unknown> | null;
  /** Stop the task after this many seconds. Null: no limit. */
  timeout_seconds?: number | null;
  /** dbt-rpc's name for `timeout_seconds`. */
  timeout?: number | null;
  /** Any object. `ps` and `poll` give it back as `tags`. */
  task_tags?: Record<string, unknown> | null;
}

export interface DocsGenerateParams {
  /** With false, the project is not compiled first. */
  compile?: boolean | null;
  /** Do not read the warehouse's catalog. */
  empty_catalog?: boolean | null;
  /** Write the docs site as target/static_index.html too. */
  static?: boolean | null;
  /** The nodes to include, in dbt's selection syntax. */
  select?: string | Array<string> | null;
  /** An older name of `select`. If both are given, `select` wins. */
  models?: string | Array<string> | null;
  /** The nodes to leave out, in dbt's selection syntax. */
  exclude?: string | Array<string> | null;
  /** The name of a selector in selectors.yml. */
  selector?: string | null;
  /** Which tests come along with the selected nodes. */
  indirect_selection?: "eager" | "cautious" | "buildable" | "empty" | null;
  /** A folder with an earlier run's artifacts, for `state:`, `result:`, `source_status:` and `defer`. Relative to the project. */
  state?: string | null;
  /** How many nodes run at once. The default is the server's. */
  threads?: number | null;
  /** If a parent is not built in this target, read the relation that the manifest in `state` names. */
  defer?: boolean | null;
  /** The folder that `defer` reads, if it is not `state`. */
  defer_state?: string | null;
  /** With `defer`, read every unselected parent from `state`, even one that is built in this target. */
  favor_state?: boolean | null;
  /** Rebuild incremental models and seeds from nothing. */
  full_refresh?: boolean | null;
  /** At the first failure, stop the running nodes and skip the rest. */
  fail_fast?: boolean | null;
  /** Treat warnings, those of tests included, as failures. */
  warn_error?: boolean | null;
  /** Vars for this request only. They also reach configs and refs that depend on them. */
  vars?: Record<string, unknown> | null;
  /** Stop the task after this many seconds. Null: no limit. */
  timeout_seconds?: number | null;
  /** dbt-rpc's name for `timeout_seconds`. */
  timeout?: number | null;
  /** Any object. `ps` and `poll` give it back as `tags`. */
  task_tags?: Record<string, unknown> | null;
}

export interface GetManifestParams {
  /** Rebuild incremental models and seeds from nothing. */
  full_refresh?: boolean | null;
  /** Vars for this request only. They also reach configs and refs that depend on them. */
  vars?: Record<string, unknown> | null;
  /** Stop the task after this many seconds. Null: no limit. */
  timeout_seconds?: number | null;
  /** dbt-rpc's name for `timeout_seconds`. */
  timeout?: number | null;
  /** Any object. `ps` and `poll` give it back as `tags`. */
  task_tags?: Record<string, unknown> | null;
}

export interface DepsParams {
  /** Resolve the versions anew, whatever package-lock.yml says. */
  upgrade?: boolean | null;
  /** Write package-lock.yml, and install nothing. */
  lock?: boolean | null;
  /** Has no effect: the packages are always installed anew. */
  full_refresh?: boolean | null;
  /** Vars for this request only. They also reach configs and refs that depend on them. */
  vars?: Record<string, unknown> | null;
  /** Stop the task after this many seconds. Null: no limit. */
  timeout_seconds?: number | null;
  /** dbt-rpc's name for `timeout_seconds`. */
  timeout?: number | null;
  /** Any object. `ps` and `poll` give it back as `tags`. */
  task_tags?: Record<string, unknown> | null;
}

export interface ShowParams {
  /** How many rows of each node. The default is 5, and null means all. */
  limit?: number | null;
  /** The nodes to include, in dbt's selection syntax. */
  select?: string | Array<string> | null;
  /** An older name of `select`. If both are given, `select` wins. */
  models?: string | Array<string> | null;
  /** The nodes to leave out, in dbt's selection syntax. */
  exclude?: string | Array<string> | null;
  /** The name of a selector in selectors.yml. */
  selector?: string | null;
  /** Which tests come along with the selected nodes. */
  indirect_selection?: "eager" | "cautious" | "buildable" | "empty" | null;
  /** A folder with an earlier run's artifacts, for `state:`, `result:`, `source_status:` and `defer`. Relative to the project. */
  state?: string | null;
  /** How many nodes run at once. The default is the server's. */
  threads?: number | null;
  /** If a parent is not built in this target, read the relation that the manifest in `state` names. */
  defer?: boolean | null;
  /** The folder that `defer` reads, if it is not `state`. */
  defer_state?: string | null;
  /** With `defer`, read every unselected parent from `state`, even one that is built in this target. */
  favor_state?: boolean | null;
  /** Rebuild incremental models and seeds from nothing. */
  full_refresh?: boolean | null;
  /** At the first failure, stop the running nodes and skip the rest. */
  fail_fast?: boolean | null;
  /** Treat warnings, those of tests included, as failures. */
  warn_error?: boolean | null;
  /** With false, a template that sends a query of its own fails. It may still look up relations and their columns. */
  introspect?: boolean | null;
  /** Vars for this request only. They also reach configs and refs that depend on them. */
  vars?: Record<string, unknown> | null;
  /** Stop the task after this many seconds. Null: no limit. */
  timeout_seconds?: number | null;
  /** dbt-rpc's name for `timeout_seconds`. */
  timeout?: number | null;
  /** Any object. `ps` and `poll` give it back as `tags`. */
  task_tags?: Record<string, unknown> | null;
}

export interface RetryParams {
  /** The folder with the run_results.json of that task. The default is the target folder. */
  state?: string | null;
  /** How many nodes run at once. The default is the server's. */
  threads?: number | null;
  /** Rebuild incremental models and seeds from nothing. */
  full_refresh?: boolean | null;
  /** At the first failure, stop the running nodes and skip the rest. */
  fail_fast?: boolean | null;
  /** Treat warnings, those of tests included, as failures. */
  warn_error?: boolean | null;
  /** The folder that `defer` reads, if it is not `state`. */
  defer_state?: string | null;
  /** Vars for this request only. They also reach configs and refs that depend on them. */
  vars?: Record<string, unknown> | null;
  /** Stop the task after this many seconds. Null: no limit. */
  timeout_seconds?: number | null;
  /** dbt-rpc's name for `timeout_seconds`. */
  timeout?: number | null;
  /** Any object. `ps` and `poll` give it back as `tags`. */
  task_tags?: Record<string, unknown> | null;
}

export interface ParseParams {
  /** Treat warnings, those of tests included, as failures. */
  warn_error?: boolean | null;
  /** Vars for this request only. They also reach configs and refs that depend on them. */
  vars?: Record<string, unknown> | null;
  /** Stop the task after this many seconds. Null: no limit. */
  timeout_seconds?: number | null;
  /** dbt-rpc's name for `timeout_seconds`. */
  timeout?: number | null;
  /** Any object. `ps` and `poll` give it back as `tags`. */
  task_tags?: Record<string, unknown> | null;
}

export interface DebugParams {
  /** Vars for this request only. They also reach configs and refs that depend on them. */
  vars?: Record<string, unknown> | null;
  /** Stop the task after this many seconds. Null: no limit. */
  timeout_seconds?: number | null;
  /** dbt-rpc's name for `timeout_seconds`. */
  timeout?: number | null;
  /** Any object. `ps` and `poll` give it back as `tags`. */
  task_tags?: Record<string, unknown> | null;
}

export interface CleanParams {
  /** False allows folders outside the project. */
  clean_project_files_only?: boolean | null;
  /** Vars for this request only. They also reach configs and refs that depend on them. */
  vars?: Record<string, unknown> | null;
  /** Stop the task after this many seconds. Null: no limit. */
  timeout_seconds?: number | null;
  /** dbt-rpc's name for `timeout_seconds`. */
  timeout?: number | null;
  /** Any object. `ps` and `poll` give it back as `tags`. */
  task_tags?: Record<string, unknown> | null;
}

export interface CliArgsParams {
  /** The command line, without the leading `dbt`. */
  cli: string;
  /** Rebuild incremental models and seeds from nothing. */
  full_refresh?: boolean | null;
  /** Vars for this request only. They also reach configs and refs that depend on them. */
  vars?: Record<string, unknown> | null;
  /** Stop the task after this many seconds. Null: no limit. */
  timeout_seconds?: number | null;
  /** dbt-rpc's name for `timeout_seconds`. */
  timeout?: number | null;
  /** Any object. `ps` and `poll` give it back as `tags`. */
  task_tags?: Record<string, unknown> | null;
}

export interface CheckSqlParams {
  /** Jinja SQL, as plain text. */
  sql: string;
  /** Compile as this model, given by name or path: `this`, `config`, `model` and `is_incremental()` are the model's. */
  model?: string | null;
  /** Vars for this request only. They also reach configs and refs that depend on them. */
  vars?: Record<string, unknown> | null;
  /** Plain text to use in place of the project's files, by path. Nothing is saved. */
  unsaved?: Record<string, string> | null;
  /** Stop the task after this many seconds. Null: no limit. */
  timeout_seconds?: number | null;
  /** dbt-rpc's name for `timeout_seconds`. */
  timeout?: number | null;
  /** Any object. `ps` and `poll` give it back as `tags`. */
  task_tags?: Record<string, unknown> | null;
}

export interface CheckParams {
  /** The nodes to include, in dbt's selection syntax. */
  select?: string | Array<string> | null;
  /** An older name of `select`. If both are given, `select` wins. */
  models?: string | Array<string> | null;
  /** The nodes to leave out, in dbt's selection syntax. */
  exclude?: string | Array<string> | null;
  /** The name of a selector in selectors.yml. */
  selector?: string | null;
  /** Which tests come along with the selected nodes. */
  indirect_selection?: "eager" | "cautious" | "buildable" | "empty" | null;
  /** A folder with an earlier run's artifacts, for `state:`, `result:`, `source_status:` and `defer`. Relative to the project. */
  state?: string | null;
  /** Vars for this request only. They also reach configs and refs that depend on them. */
  vars?: Record<string, unknown> | null;
  /** Plain text to use in place of the project's files, by path. Nothing is saved. */
  unsaved?: Record<string, string> | null;
  /** Stop the task after this many seconds. Null: no limit. */
  timeout_seconds?: number | null;
  /** dbt-rpc's name for `timeout_seconds`. */
  timeout?: number | null;
  /** Any object. `ps` and `poll` give it back as `tags`. */
  task_tags?: Record<string, unknown> | null;
}

export interface CompleteParams {
  /** Jinja SQL, as plain text. */
  sql: string;
  /** A line of the text as typed, from 1. */
  line: number;
  /** A place in that line, in characters (Unicode code points) from 1. */
  column: number;
  /** Compile as this model, given by name or path: `this`, `config`, `model` and `is_incremental()` are the model's. */
  model?: string | null;
  /** Plain text to use in place of the project's files, by path. Nothing is saved. */
  unsaved?: Record<string, string> | null;
  /** Stop the task after this many seconds. Null: no limit. */
  timeout_seconds?: number | null;
  /** dbt-rpc's name for `timeout_seconds`. */
  timeout?: number | null;
  /** Any object. `ps` and `poll` give it back as `tags`. */
  task_tags?: Record<string, unknown> | null;
}

export interface DefinitionParams {
  /** Jinja SQL, as plain text. */
  sql: string;
  /** A line of the text as typed, from 1. */
  line: number;
  /** A place in that line, in characters (Unicode code points) from 1. */
  column: number;
  /** Compile as this model, given by name or path: `this`, `config`, `model` and `is_incremental()` are the model's. */
  model?: string | null;
  /** Plain text to use in place of the project's files, by path. Nothing is saved. */
  unsaved?: Record<string, string> | null;
  /** Stop the task after this many seconds. Null: no limit. */
  timeout_seconds?: number | null;
  /** dbt-rpc's name for `timeout_seconds`. */
  timeout?: number | null;
  /** Any object. `ps` and `poll` give it back as `tags`. */
  task_tags?: Record<string, unknown> | null;
}

export interface LineageParams {
  /** A model, seed or snapshot by name or path, a source as `source.table`, or any unique id. */
  model?: string | null;
  /** Edited text, as base64. It takes the place of `model`, or stands alone without one. */
  sql?: string | null;
  /** Trace this column, not the whole model. */
  column?: string | null;
  /** Default `both`. */
  direction?: "upstream" | "downstream" | "both" | null;
  /** At most this many steps from `model`. */
  depth?: number | null;
  /** Plain text to use in place of the project's files, by path. Nothing is saved. */
  unsaved?: Record<string, string> | null;
  /** Stop the task after this many seconds. Null: no limit. */
  timeout_seconds?: number | null;
  /** dbt-rpc's name for `timeout_seconds`. */
  timeout?: number | null;
  /** Any object. `ps` and `poll` give it back as `tags`. */
  task_tags?: Record<string, unknown> | null;
}

export interface ImpactParams {
  /** A model, seed or snapshot by name or path, a source as `source.table`, or any unique id. */
  model: string;
  /** Without it, the answer has everything downstream of `model`. */
  column?: string | null;
  /** Plain text to use in place of the project's files, by path. Nothing is saved. */
  unsaved?: Record<string, string> | null;
  /** Stop the task after this many seconds. Null: no limit. */
  timeout_seconds?: number | null;
  /** dbt-rpc's name for `timeout_seconds`. */
  timeout?: number | null;
  /** Any object. `ps` and `poll` give it back as `tags`. */
  task_tags?: Record<string, unknown> | null;
}

export interface SearchParams {
  /** Words, in any letter case. The answer has the items that match the most words. Without it, everything matches. */
  query?: string | null;
  /** Only these types. The default is all but tests and hooks. */
  resource_types?: Array<"model" | "source" | "seed" | "snapshot" | "analysis" | "macro" | "function" | "exposure" | "metric" | "semantic_model" | "saved_query" | "test" | "unit_test"> | null;
  /** At most this many matches. The default is 20. */
  limit?: number | null;
  /** Leave out this many of the best matches. */
  offset?: number | null;
  /** Stop the task after this many seconds. Null: no limit. */
  timeout_seconds?: number | null;
  /** dbt-rpc's name for `timeout_seconds`. */
  timeout?: number | null;
  /** Any object. `ps` and `poll` give it back as `tags`. */
  task_tags?: Record<string, unknown> | null;
}

export interface DescribeParams {
  /** A model, seed or snapshot by name or path, a source as `source.table`, a macro by name, or any unique id. */
  model: string;
  /** False leaves the columns out, so that the warehouse is not asked. */
  columns?: boolean | null;
  /** Plain text to use in place of the project's files, by path. Nothing is saved. */
  unsaved?: Record<string, string> | null;
  /** Stop the task after this many seconds. Null: no limit. */
  timeout_seconds?: number | null;
  /** dbt-rpc's name for `timeout_seconds`. */
  timeout?: number | null;
  /** Any object. `ps` and `poll` give it back as `tags`. */
  task_tags?: Record<string, unknown> | null;
}

export interface DiffParams {
  /** The model's name or path. */
  model: string;
  /** The columns that identify a row. The default is the model's `unique_key`, primary key or unique test. An empty list compares whole rows. */
  key?: Array<string> | null;
  /** Unsaved text of the model, as plain text. */
  sql?: string | null;
  /** Compare with the relation that this folder's manifest.json names. An empty string overrides the server's `--state`. */
  state?: string | null;
  /** As for `run_sql`. The default is true with `state`. */
  defer?: boolean | null;
  /** With `defer`, read every parent from `state`, even one that is built here. */
  favor_state?: boolean | null;
  /** Read parents that are unbuilt, or have changed since they were built, as CTEs. Nothing is written. */
  inline_upstream?: boolean | null;
  /** How many sample rows of each kind. The default is 5. */
  limit?: number | null;
  /** Vars for this request only. They also reach configs and refs that depend on them. */
  vars?: Record<string, unknown> | null;
  /** Stop the task after this many seconds. Null: no limit. */
  timeout_seconds?: number | null;
  /** dbt-rpc's name for `timeout_seconds`. */
  timeout?: number | null;
  /** Any object. `ps` and `poll` give it back as `tags`. */
  task_tags?: Record<string, unknown> | null;
}

export interface SchemasParams {
  /** Vars for this request only. They also reach configs and refs that depend on them. */
  vars?: Record<string, unknown> | null;
  /** Stop the task after this many seconds. Null: no limit. */
  timeout_seconds?: number | null;
  /** dbt-rpc's name for `timeout_seconds`. */
  timeout?: number | null;
  /** Any object. `ps` and `poll` give it back as `tags`. */
  task_tags?: Record<string, unknown> | null;
}

export interface TablesParams {
  /** A schema of the warehouse, or the `schema` of a Database document. */
  schema: string;
  /** Vars for this request only. They also reach configs and refs that depend on them. */
  vars?: Record<string, unknown> | null;
  /** Stop the task after this many seconds. Null: no limit. */
  timeout_seconds?: number | null;
  /** dbt-rpc's name for `timeout_seconds`. */
  timeout?: number | null;
  /** Any object. `ps` and `poll` give it back as `tags`. */
  task_tags?: Record<string, unknown> | null;
}

export interface ResolveParams {
  /** A schema of the warehouse, or the `schema` of a Database document. */
  schema: string;
  /** The table's name. */
  table: string;
  /** Apply the templates for reading (the default) or for writing. */
  method?: "Scan" | "Modify" | null;
  /** Values for the placeholders of table templates, which win over vars. */
  hints?: Record<string, string | number | boolean> | null;
  /** Vars for this request only. They also reach configs and refs that depend on them. */
  vars?: Record<string, unknown> | null;
  /** Stop the task after this many seconds. Null: no limit. */
  timeout_seconds?: number | null;
  /** dbt-rpc's name for `timeout_seconds`. */
  timeout?: number | null;
  /** Any object. `ps` and `poll` give it back as `tags`. */
  task_tags?: Record<string, unknown> | null;
}

export interface SpecifyParams {
  /** The nodes to include, in dbt's selection syntax. */
  select?: string | Array<string> | null;
  /** An older name of `select`. If both are given, `select` wins. */
  models?: string | Array<string> | null;
  /** The nodes to leave out, in dbt's selection syntax. */
  exclude?: string | Array<string> | null;
  /** The name of a selector in selectors.yml. */
  selector?: string | null;
  /** Which tests come along with the selected nodes. */
  indirect_selection?: "eager" | "cautious" | "buildable" | "empty" | null;
  /** A folder with an earlier run's artifacts, for `state:`, `result:`, `source_status:` and `defer`. Relative to the project. */
  state?: string | null;
  /** How many nodes run at once. The default is the server's. */
  threads?: number | null;
  /** If a parent is not built in this target, read the relation that the manifest in `state` names. */
  defer?: boolean | null;
  /** The folder that `defer` reads, if it is not `state`. */
  defer_state?: string | null;
  /** With `defer`, read every unselected parent from `state`, even one that is built in this target. */
  favor_state?: boolean | null;
  /** Rebuild incremental models and seeds from nothing. */
  full_refresh?: boolean | null;
  /** At the first failure, stop the running nodes and skip the rest. */
  fail_fast?: boolean | null;
  /** Treat warnings, those of tests included, as failures. */
  warn_error?: boolean | null;
  /** Read no rows through `ref` and `source`, and load none from seeds, so that relations get their columns alone. An incremental model or a snapshot keeps the rows that it has. */
  empty?: boolean | null;
  /** Where the batches of microbatch models begin, as ISO 8601 text. */
  event_time_start?: string | null;
  /** Where the batches of microbatch models end, as ISO 8601 text. */
  event_time_end?: string | null;
  /** Vars for this request only. They also reach configs and refs that depend on them. */
  vars?: Record<string, unknown> | null;
  /** Stop the task after this many seconds. Null: no limit. */
  timeout_seconds?: number | null;
  /** dbt-rpc's name for `timeout_seconds`. */
  timeout?: number | null;
  /** Any object. `ps` and `poll` give it back as `tags`. */
  task_tags?: Record<string, unknown> | null;
  /** Values for the placeholders of table templates, which win over vars. */
  hints?: Record<string, string | number | boolean> | null;
}

export type StatusParams = Record<string, never>;

export type ReloadParams = Record<string, never>;

export interface PollParams {
  /** A task's token or id. */
  request_token: string;
  /** False leaves the log out. */
  logs?: boolean | null;
  /** The index of the first log record wanted. */
  logs_start?: number | null;
}

export interface PsParams {
  /** Include queued and running tasks. Default true. */
  active?: boolean | null;
  /** Include finished tasks. Default false. */
  completed?: boolean | null;
}

export interface KillParams {
  /** A task's token or id. */
  task_id: string;
}

export interface GcParams {
  /** Forget these tasks. */
  task_ids?: Array<string> | null;
  /** Forget the tasks that ended before this ISO 8601 time. */
  before?: string | null;
  settings?: GcSettings | null;
}

export type DiscoverParams = Record<string, never>;

export interface Methods {
  "compile_sql": { params: CompileSqlParams; result: CompileSqlResult };
  "run_sql": { params: RunSqlParams; result: RunSqlResult };
  "compile": { params: CompileParams; result: RunResult };
  "run": { params: RunParams; result: RunResult };
  "test": { params: TestParams; result: RunResult };
  "seed": { params: SeedParams; result: RunResult };
  "snapshot": { params: SnapshotParams; result: RunResult };
  "build": { params: BuildParams; result: RunResult };
  "clone": { params: CloneParams; result: RunResult };
  "source-freshness": { params: SourceFreshnessParams; result: FreshnessResult };
  "snapshot-freshness": { params: SourceFreshnessParams; result: FreshnessResult };
  "run-operation": { params: RunOperationParams; result: OperationResult };
  "list": { params: ListParams; result: ListResult };
  "docs.generate": { params: DocsGenerateParams; result: CatalogResult };
  "get-manifest": { params: GetManifestParams; result: ManifestResult };
  "deps": { params: DepsParams; result: DepsResult };
  "show": { params: ShowParams; result: RunResult };
  "retry": { params: RetryParams; result: RunResult };
  "parse": { params: ParseParams; result: ParsedResult };
  "debug": { params: DebugParams; result: ChecksResult };
  "clean": { params: CleanParams; result: CleanedResult };
  "cli_args": { params: CliArgsParams; result: RunResult | FreshnessResult | CatalogResult | ListingResult | DepsResult | ParsedResult | ChecksResult | CleanedResult | InlineResult };
  "check_sql": { params: CheckSqlParams; result: CheckSqlResult };
  "check": { params: CheckParams; result: CheckResult };
  "complete": { params: CompleteParams; result: CompleteResult };
  "definition": { params: DefinitionParams; result: DefinitionResult };
  "lineage": { params: LineageParams; result: LineageResult };
  "impact": { params: ImpactParams; result: ImpactResult };
  "search": { params: SearchParams; result: SearchResult };
  "describe": { params: DescribeParams; result: DescribeResult };
  "diff": { params: DiffParams; result: DiffResult };
  "schemas": { params: SchemasParams; result: SchemasResult };
  "tables": { params: TablesParams; result: TablesResult };
  "resolve": { params: ResolveParams; result: ResolveResult };
  "specify": { params: SpecifyParams; result: SpecifyResult };
  "status": { params: StatusParams; result: StatusResult };
  "reload": { params: ReloadParams; result: number };
  "poll": { params: PollParams; result: Poll };
  "ps": { params: PsParams; result: PsResult };
  "kill": { params: KillParams; result: KillResult };
  "gc": { params: GcParams; result: GcResult };
  "rpc.discover": { params: DiscoverParams; result: DiscoverResult };
}

export type Method = keyof Methods;
export type Params<M extends Method> = Methods[M]["params"];
export type Result<M extends Method> = Methods[M]["result"];

/** The methods that can answer with a token. */
export type StartableMethod =
  | "compile_sql"
  | "run_sql"
  | "compile"
  | "run"
  | "test"
  | "seed"
  | "snapshot"
  | "build"
  | "clone"
  | "source-freshness"
  | "snapshot-freshness"
  | "run-operation"
  | "docs.generate"
  | "get-manifest"
  | "deps"
  | "show"
  | "retry"
  | "parse"
  | "debug"
  | "clean"
  | "cli_args";
