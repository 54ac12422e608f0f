// Generated from schemas/ by `python -m scripts.generate`. Do not edit.

import { Caller, type CallOptions } from "../caller.js";
import type { Params, Result } from "./types.js";

/** Calls one server. A task is waited for and gives its `data`; `start` gives a `Task` at once. */
export class Client extends Caller {
  /** Compile Jinja SQL against the project. */
  compileSql(params: Params<"compile_sql">, options?: CallOptions): Promise<Result<"compile_sql">> {
    return this.call("compile_sql", params, options);
  }

  /** Compile Jinja SQL, run it, and return the table of its last statement. */
  runSql(params: Params<"run_sql">, options?: CallOptions): Promise<Result<"run_sql">> {
    return this.call("run_sql", params, options);
  }

  /** Compile the selected nodes, and write their SQL to target/compiled. */
  compile(params: Params<"compile"> = {}, options?: CallOptions): Promise<Result<"compile">> {
    return this.call("compile", params, options);
  }

  /** Build the selected models. */
  run(params: Params<"run"> = {}, options?: CallOptions): Promise<Result<"run">> {
    return this.call("run", params, options);
  }

  /** Run the selected data tests and unit tests. */
  test(params: Params<"test"> = {}, options?: CallOptions): Promise<Result<"test">> {
    return this.call("test", params, options);
  }

  /** Load the selected seeds. */
  seed(params: Params<"seed"> = {}, options?: CallOptions): Promise<Result<"seed">> {
    return this.call("seed", params, options);
  }

  /** Take the selected snapshots. */
  snapshot(params: Params<"snapshot"> = {}, options?: CallOptions): Promise<Result<"snapshot">> {
    return this.call("snapshot", params, options);
  }

  /** Run the selected seeds, models, snapshots and tests in the order of the graph. A failing test skips what is downstream. */
  build(params: Params<"build"> = {}, options?: CallOptions): Promise<Result<"build">> {
    return this.call("build", params, options);
  }

  /** Copy the selected models, seeds and snapshots from the relations that the manifest in `state` names. A copy is a zero-copy clone where the warehouse has those, and otherwise a view. An existing relation stays, unless `full_refresh` is set. */
  clone(params: Params<"clone"> = {}, options?: CallOptions): Promise<Result<"clone">> {
    return this.call("clone", params, options);
  }

  /** Check how old the selected sources' newest rows are, and write target/sources.json. */
  sourceFreshness(params: Params<"source-freshness"> = {}, options?: CallOptions): Promise<Result<"source-freshness">> {
    return this.call("source-freshness", params, options);
  }

  /** Check how old the selected sources' newest rows are, and write target/sources.json. */
  snapshotFreshness(params: Params<"snapshot-freshness"> = {}, options?: CallOptions): Promise<Result<"snapshot-freshness">> {
    return this.call("snapshot-freshness", params, options);
  }

  /** Call a macro, or run SQL for its effect. */
  runOperation(params: Params<"run-operation"> = {}, options?: CallOptions): Promise<Result<"run-operation">> {
    return this.call("run-operation", params, options);
  }

  /** List the nodes that a selection holds. It answers at once, with no token. */
  list(params: Params<"list"> = {}, options?: CallOptions): Promise<Result<"list">> {
    return this.call("list", params, options);
  }

  /** Compile the project, read its relations from the warehouse, and write target/catalog.json and the docs site, target/index.html. */
  docsGenerate(params: Params<"docs.generate"> = {}, options?: CallOptions): Promise<Result<"docs.generate">> {
    return this.call("docs.generate", params, options);
  }

  /** Compile every node, and return the manifest. */
  getManifest(params: Params<"get-manifest"> = {}, options?: CallOptions): Promise<Result<"get-manifest">> {
    return this.call("get-manifest", params, options);
  }

  /** Install the project's packages and reload. It works while the project does not load, and a failed install keeps the old packages. */
  deps(params: Params<"deps"> = {}, options?: CallOptions): Promise<Result<"deps">> {
    return this.call("deps", params, options);
  }

  /** Return the first rows of each selected model, test, snapshot, seed or analysis. It builds nothing and writes nothing. */
  show(params: Params<"show"> = {}, options?: CallOptions): Promise<Result<"show">> {
    return this.call("show", params, options);
  }

  /** Run the last project task again, on the nodes that failed or were skipped. */
  retry(params: Params<"retry"> = {}, options?: CallOptions): Promise<Result<"retry">> {
    return this.call("retry", params, options);
  }

  /** Read the project and write target/manifest.json. It fails if a file does not parse. */
  parse(params: Params<"parse"> = {}, options?: CallOptions): Promise<Result<"parse">> {
    return this.call("parse", params, options);
  }

  /** Check that the project and its profile load, and that the warehouse answers. */
  debug(params: Params<"debug"> = {}, options?: CallOptions): Promise<Result<"debug">> {
    return this.call("debug", params, options);
  }

  /** Delete the folders that `clean-targets` names, or else the target folder. */
  clean(params: Params<"clean"> = {}, options?: CallOptions): Promise<Result<"clean">> {
    return this.call("clean", params, options);
  }

  /** Run a dbt command line. The result has the fields of the method that does the same. */
  cliArgs(params: Params<"cli_args">, options?: CallOptions): Promise<Result<"cli_args">> {
    return this.call("cli_args", params, options);
  }

  /** Find mistakes in Jinja SQL without running it. It says nothing where it cannot be sure. */
  checkSql(params: Params<"check_sql">, options?: CallOptions): Promise<Result<"check_sql">> {
    return this.call("check_sql", params, options);
  }

  /** Find the mistakes in the whole project or a selection, without building anything. */
  check(params: Params<"check"> = {}, options?: CallOptions): Promise<Result<"check">> {
    return this.call("check", params, options);
  }

  /** List what can be typed at the cursor, which is just before the character at `column`. The text may be unfinished. */
  complete(params: Params<"complete">, options?: CallOptions): Promise<Result<"complete">> {
    return this.call("complete", params, options);
  }

  /** Find where the ref, source or macro at a position is defined. Every field is null if there is none. */
  definition(params: Params<"definition">, options?: CallOptions): Promise<Result<"definition">> {
    return this.call("definition", params, options);
  }

  /** Trace a model, or one of its columns, through the project. */
  lineage(params: Params<"lineage"> = {}, options?: CallOptions): Promise<Result<"lineage">> {
    return this.call("lineage", params, options);
  }

  /** List the models, tests and exposures that use a column, and so would break without it. */
  impact(params: Params<"impact">, options?: CallOptions): Promise<Result<"impact">> {
    return this.call("impact", params, options);
  }

  /** Find models, sources, macros and the rest by the words in their names, columns, descriptions, tags, paths and SQL. */
  search(params: Params<"search"> = {}, options?: CallOptions): Promise<Result<"search">> {
    return this.call("search", params, options);
  }

  /** Describe a node or a macro: its columns with their types, its tests, its neighbours and its code. It need not be built. */
  describe(params: Params<"describe">, options?: CallOptions): Promise<Result<"describe">> {
    return this.call("describe", params, options);
  }

  /** Compare a model, as it is written now, with its built table or with production's. It runs in the warehouse and writes nothing. */
  diff(params: Params<"diff">, options?: CallOptions): Promise<Result<"diff">> {
    return this.call("diff", params, options);
  }

  /** List the warehouse's schemas and the registered outside systems. It connects to no outside system. */
  schemas(params: Params<"schemas"> = {}, options?: CallOptions): Promise<Result<"schemas">> {
    return this.call("schemas", params, options);
  }

  /** List the tables of one schema. */
  tables(params: Params<"tables">, options?: CallOptions): Promise<Result<"tables">> {
    return this.call("tables", params, options);
  }

  /** Show a table's columns, and how it is reached. */
  resolve(params: Params<"resolve">, options?: CallOptions): Promise<Result<"resolve">> {
    return this.call("resolve", params, options);
  }

  /** Show what `run` would execute and deploy, and change nothing. */
  specify(params: Params<"specify"> = {}, options?: CallOptions): Promise<Result<"specify">> {
    return this.call("specify", params, options);
  }

  /** Return the state of the project, and what is wrong in it. Unknown params are ignored. */
  status(params: Params<"status"> = {}, options?: CallOptions): Promise<Result<"status">> {
    return this.call("status", params, options);
  }

  /** Read the project's files again, as SIGHUP does. Any later request sees them. */
  reload(params: Params<"reload"> = {}, options?: CallOptions): Promise<Result<"reload">> {
    return this.call("reload", params, options);
  }

  /** Return the state, log and result of a task. A task that ended in an error answers with that error. */
  poll(params: Params<"poll">, options?: CallOptions): Promise<Result<"poll">> {
    return this.call("poll", params, options);
  }

  /** List tasks, oldest first. */
  ps(params: Params<"ps"> = {}, options?: CallOptions): Promise<Result<"ps">> {
    return this.call("ps", params, options);
  }

  /** Stop a task and cancel its query in the database. */
  kill(params: Params<"kill">, options?: CallOptions): Promise<Result<"kill">> {
    return this.call("kill", params, options);
  }

  /** Forget finished tasks, or change how many are kept. */
  gc(params: Params<"gc"> = {}, options?: CallOptions): Promise<Result<"gc">> {
    return this.call("gc", params, options);
  }

  /** Describe every method, as an OpenRPC document. */
  discover(params: Params<"rpc.discover"> = {}, options?: CallOptions): Promise<Result<"rpc.discover">> {
    return this.call("rpc.discover", params, options);
  }
}
