"""dbt's commands and flags, each declared once, for `rpc-dbt` and `cli_args`."""

from __future__ import annotations

import enum
from typing import NamedTuple


class Usage(NamedTuple):
    """One dbt command's method and help."""

    # None for a command that only a terminal can run.
    method: str | None
    summary: str
    # The name that is given to the word after the command.
    argument: str | None = None


COMMANDS = {
    "build": Usage("build", "Run seeds, models, snapshots and tests in the order of the DAG."),
    "run": Usage("run", "Build models."),
    "test": Usage("test", "Run data tests and unit tests."),
    "seed": Usage("seed", "Load CSV files into the warehouse."),
    "snapshot": Usage("snapshot", "Bring snapshots up to date."),
    "compile": Usage("compile", "Write the compiled SQL to target/compiled."),
    "show": Usage("show", "Print the first rows of a model or a query, and write nothing."),
    "parse": Usage("parse", "Read the project and write target/manifest.json."),
    "list": Usage("list", "List the selected resources. `ls` is the same."),
    "retry": Usage("retry", "Run again what failed or was skipped in the last command."),
    "clone": Usage("clone", "Clone relations from the environment that --state describes."),
    "run-operation": Usage("run-operation", "Call a macro, or run --sql.", "macro"),
    "source freshness": Usage("source-freshness", "Check how old the sources are."),
    "docs generate": Usage("docs.generate", "Write the catalog and the docs site."),
    "docs serve": Usage(None, "Serve the docs site."),
    "deps": Usage("deps", "Install the project's packages."),
    "clean": Usage("clean", "Delete the folders in `clean-targets`."),
    "debug": Usage("debug", "Check the project, the profile and the connection."),
    "init": Usage(None, "Start a new project.", "project_name"),
}
ALIASES = {"ls": "list", "source snapshot-freshness": "source freshness"}


class Role(enum.Enum):
    """What a flag's value is for."""

    # A param of the methods that have it, and refused by the others.
    PARAM = enum.auto()
    # A param that dbt takes with every command, so a method that has no use for it does without.
    GLOBAL = enum.auto()
    # Chooses the project or the warehouse, which a server has settled when it starts.
    PROJECT = enum.auto()
    # Read by the project's config, as the environment variable of the same name is.
    CONFIG = enum.auto()
    # Shapes what a terminal prints.
    OUTPUT = enum.auto()
    # Tunes dbt's own caches, parser or telemetry. No result depends on it.
    IDLE = enum.auto()


class Flag(NamedTuple):
    """One of dbt's flags. The first spelling names the param or setting."""

    spellings: str
    # "switch", "words", "text", "number", "mapping", "sql", or the choices joined by "|".
    kind: str
    role: Role
    help: str = ""
    # Whether DBT_NAME or DBT_ENGINE_NAME stands in for it.
    variable: bool = False
    # The commands that take it, where a method's params do not say.
    commands: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.spellings.split()[0].removeprefix("--").replace("-", "_")


_FORMATS, _LEVELS = "default|text|debug|json", "debug|info|warn|error|none"
_PARAM, _GLOBAL, _PROJECT, _CONFIG, _OUTPUT, _IDLE = Role

FLAGS = (
    Flag("--select -s", "words", _PARAM, "the nodes to include, such as orders+ or tag:daily"),
    Flag("--models --model -m", "words", _PARAM, "the older name of --select"),
    Flag("--exclude", "words", _PARAM, "the nodes to leave out"),
    Flag("--selector", "text", _PARAM, "a selector from selectors.yml"),
    Flag("--resource-types --resource-type", "words", _PARAM, "only these types of resource", True),
    Flag("--exclude-resource-types --exclude-resource-type", "words", _PARAM, "not these types of resource", True),
    Flag("--full-refresh -f", "switch", _PARAM, "rebuild incremental models and seeds whole", True),
    Flag("--empty", "switch", _PARAM, "build from no rows, to check the SQL", True),
    Flag("--sample", "text", _PARAM, "read only a span of event time, such as '3 days'", True),
    Flag("--event-time-start", "text", _PARAM, "the start of a microbatch backfill", True),
    Flag("--event-time-end", "text", _PARAM, "its end", True),
    Flag("--store-failures", "switch", _PARAM, "keep the failing rows of tests in tables", True),
    Flag("--show", "switch", _PARAM, "print a sample of each seed"),
    Flag("--data", "switch", _PARAM, "only singular tests"),
    Flag("--schema", "switch", _PARAM, "only generic tests"),
    Flag("--inline", "sql", _PARAM, "this Jinja SQL, in place of a node", commands=("compile", "show")),
    Flag("--introspect", "switch", _PARAM, "let templates query the warehouse (default)", True),
    Flag("--limit", "number", _PARAM, "how many rows (default: 5; -1 for all)"),
    Flag("--output -o", "text", _PARAM, "json or text; for list also name, path or selector; for freshness a file",
         commands=("list", "compile", "show", "source freshness")),
    Flag("--output-keys", "words", _PARAM, "the members of each node for --output json"),
    Flag("--args", "mapping", _PARAM, "the macro's arguments, as YAML"),
    Flag("--sql", "sql", _PARAM, "Jinja SQL to run in place of a macro"),
    Flag("--compile", "switch", _PARAM, "compile the project first (default)"),
    Flag("--empty-catalog", "switch", _PARAM, "do not ask the warehouse for columns"),
    Flag("--static", "switch", _PARAM, "also write the site as the single file target/static_index.html"),
    Flag("--upgrade", "switch", _PARAM, "resolve the versions again, whatever the lock file says"),
    Flag("--lock", "switch", _PARAM, "write the lock file, and install nothing"),
    Flag("--add-package", "text", _OUTPUT, "first add this to packages.yml, as name@version", commands=("deps",)),
    Flag("--source", "hub|git|local", _OUTPUT, "where that package is (default: hub)", commands=("deps",)),
    Flag("--clean-project-files-only", "switch", _PARAM, "refuse folders outside the project (default)", True),
    Flag("--connection", "switch", _IDLE, commands=("debug",)),
    Flag("--config-dir", "switch", _OUTPUT, "print the folder of profiles.yml", commands=("debug",)),
    Flag("--host", "text", _OUTPUT, "default: 127.0.0.1", True, ("docs serve",)),
    Flag("--port", "number", _OUTPUT, "default: 8080", commands=("docs serve",)),
    Flag("--browser", "switch", _OUTPUT, "open the site in a browser (default)", commands=("docs serve",)),
    Flag("--skip-profile-setup", "switch", _OUTPUT, "write no profile", commands=("init",)),
    Flag("--skip-debug", "switch", _IDLE, commands=("init",)),
    Flag("--vars", "mapping", _GLOBAL, "project vars, as YAML"),
    Flag("--threads", "number", _GLOBAL, "how many nodes run at once"),
    Flag("--single-threaded", "switch", _GLOBAL, variable=True),
    Flag("--state", "text", _GLOBAL, "a folder with an earlier manifest.json, for state: and --defer", True),
    Flag("--defer", "switch", _GLOBAL, "read unbuilt parents from the relations in --state", True),
    Flag("--defer-state", "text", _GLOBAL, "the folder for --defer, if it is not that of --state", True),
    Flag("--favor-state", "switch", _GLOBAL, "defer even where the parent is built", True),
    Flag("--indirect-selection", "eager|cautious|buildable|empty", _GLOBAL, "which tests come with a node", True),
    Flag("--fail-fast -x", "switch", _GLOBAL, "stop at the first failure", True),
    Flag("--warn-error", "switch", _GLOBAL, "make warnings errors", True),
    Flag("--project-dir", "text", _PROJECT, "default: the nearest folder with a dbt_project.yml"),
    Flag("--profiles-dir", "text", _PROJECT, "default: this folder, then ~/.dbt"),
    Flag("--profile", "text", _PROJECT, "default: the one that dbt_project.yml names"),
    Flag("--target -t", "text", _PROJECT, "default: the profile's"),
    Flag("--target-path", "text", _PROJECT, "where compiled SQL and artifacts go"),
    Flag("--warn-error-options", "text", _CONFIG, "which warnings are errors, or silent, as YAML"),
    Flag("--version-check", "switch", _CONFIG, "hold to require-dbt-version (default)"),
    Flag("--maximum-seed-size-mib", "number", _CONFIG),
    Flag("--write-json", "switch", _OUTPUT, "write manifest.json and run_results.json (default)", True),
    Flag("--quiet -q", "switch", _OUTPUT, "print only errors and what was asked for", True),
    Flag("--debug -d", "switch", _OUTPUT, "the same as --log-level debug", True),
    Flag("--print", "switch", _OUTPUT, "show what templates print() (default)", True),
    Flag("--use-colors", "switch", _OUTPUT, "default: on a terminal", True),
    Flag("--printer-width", "number", _OUTPUT, variable=True),
    Flag("--log-format", _FORMATS, _OUTPUT, "json gives one event a line, with dbt's names", True),
    Flag("--log-level", _LEVELS, _OUTPUT, "default: info", True),
    Flag("--log-path", "text", _OUTPUT, "the folder of dbt.log (default: logs)", True),
    Flag("--log-format-file", _FORMATS, _OUTPUT, variable=True),
    Flag("--log-level-file", _LEVELS, _OUTPUT, variable=True),
    Flag("--log-file-max-bytes", "number", _OUTPUT, variable=True),
    *(
        Flag(f"--{name}", "switch", _IDLE)
        for name in (
            *("partial-parse", "partial-parse-file-diff", "static-parser", "use-experimental-parser", "use-v2-parser"),
            *("use-fast-test-edges", "populate-cache", "cache-selected-only", "log-cache-events", "use-colors-file"),
            *("send-anonymous-usage-stats", "anonymous-usage-stats", "show-all-deprecations", "hints-enabled"),
        )
    ),
)  # fmt: skip
