"""One dbt_project.yml: the root project's or an installed package's."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rpc_server import DBT_VERSION, OLDER_DBT_VERSION
from rpc_server.config.document import ConfigFile, ConfigReader, KeyPath
from rpc_server.config.options import PROJECT_FILE
from rpc_server.config.rendering import ConfigRenderer
from rpc_server.config.versions import parse_range, parse_version
from rpc_server.errors import ConfigError

if TYPE_CHECKING:
    from pathspec import PathSpec

_CONFIG_TREES = (
    *("models", "seeds", "snapshots", "data_tests", "unit_tests", "sources", "analyses", "exposures", "metrics"),
    *("semantic-models", "saved-queries", "functions"),
)
_LATE_KEYS = frozenset({"on-run-start", "on-run-end", "query-comment", "vars"})
_TREES_WITH_HOOKS = frozenset({"models", "seeds", "snapshots", "tests", "data_tests"})
_HOOK_KEYS = frozenset({"pre-hook", "post-hook", "pre_hook", "post_hook"})
_KIND_NAMES = {dict: "a mapping of keys to values", list: "a list", str: "text", bool: "true or false"}


@dataclass(frozen=True)
class QueryComment:
    """The setting `query-comment`.

    `comment` is unrendered. None stands for dbt's default comment, which is not sent.
    """

    comment: str | None = None
    append: bool | None = None
    line: int = field(default=1, compare=False)
    #: Whether the comment also labels the warehouse's jobs, where there are such.
    job_label: bool = False


@dataclass(frozen=True)
class Package:
    """The rendered settings of the root project or of a package."""

    name: str
    version: str | None
    root: Path
    model_paths: tuple[str, ...]
    seed_paths: tuple[str, ...]
    snapshot_paths: tuple[str, ...]
    analysis_paths: tuple[str, ...]
    macro_paths: tuple[str, ...]
    test_paths: tuple[str, ...]
    function_paths: tuple[str, ...]
    osi_paths: tuple[str, ...]
    docs_paths: tuple[str, ...]
    # Every tree is present. Hooks inside them are not rendered.
    configs: dict[str, dict[str, Any]]
    unrendered_configs: dict[str, dict[str, Any]]
    vars: dict[str, Any]
    on_run_start: list[str]
    on_run_end: list[str]
    quoting: dict[str, bool]
    restrict_access: bool
    # For the lines of errors.
    document: ConfigFile = field(repr=False, compare=False)
    # The text of .dbtignore, here so that a change to it changes the project's fingerprint.
    ignore_patterns: str = ""
    _ignore: PathSpec[Any] | None = field(default=None, repr=False, compare=False)

    def ignores(self, relative_path: str) -> bool:
        """Return whether .dbtignore hides this file, given relative to the package's root."""
        return self._ignore is not None and self._ignore.match_file(relative_path)

    def place_of_config(self, tree: str, folders: Sequence[str], key: str) -> tuple[str, int | None]:
        """Return the file and line of a config, which may be written with or without its `+`."""
        spelled = tree if tree in self.document.data else tree.removeprefix("data_")
        lines = (self.document.lines.of(spelled, *folders, name) for name in (key, f"+{key}"))
        return self.document.shown_as, max(filter(None, lines), default=None)


class ProjectYaml:
    """A dbt_project.yml whose values are rendered and checked as they are asked for."""

    def __init__(self, reader: ConfigReader, root: Path, renderer: ConfigRenderer) -> None:
        document = reader.document(root / PROJECT_FILE)
        if document is None:
            is_root = root == reader.project_dir
            advice = "Name the project's folder with --project-dir." if is_root else "Remove it, or call `deps` again."
            raise ConfigError(f"No {PROJECT_FILE} found in {root}. {advice}")
        self.document: ConfigFile = document
        self.root = root
        self.renderer = renderer
        # Those of vars.yml, which only the root project has.
        self.file_vars: dict[str, Any] = {}
        self._reader = reader

    def get(self, key: str, kind: type, default: Any = None) -> Any:
        value = self.renderer.tree(self.document, self.document.data.get(key), key, late=_is_late)
        if value is not None and not isinstance(value, kind):
            raise self.document.error(f"`{key}` must be {_KIND_NAMES[kind]}.", key)
        return default if value is None else value

    def read_vars_file(self) -> None:
        """Read vars.yml into `file_vars`."""
        document = self._reader.document(self.root / "vars.yml")
        if document is None or not (values := document.data.get("vars")):
            if document and document.data.keys() - {"vars"}:
                raise document.error("Put the vars under the key `vars`.", next(iter(document.data)))
            return
        if not isinstance(values, dict):
            raise document.error(f"`vars` must be {_KIND_NAMES[dict]}.", "vars")
        if self.document.data.get("vars"):
            raise self.document.error(f"Vars cannot be defined in both vars.yml and {PROJECT_FILE}.", "vars")
        self.file_vars = values

    def name(self) -> str:
        name = self.get("name", str)
        if name is None:
            raise self.document.error('Required "name" field not present in project.')
        if not re.fullmatch(r"[^\d\W]\w*", name):
            raise self.document.error(f"The name '{name}' may hold only letters, digits and underscores.", "name")
        return name

    def packages_path(self) -> Path:
        return self.root / self.get("packages-install-path", str, "dbt_packages")

    def package(self, quoting: dict[str, bool]) -> Package:
        """Return the file's settings. `quoting` is the root project's, which dbt lays over every package's own."""
        paths = {
            "model_paths": self._paths(self._spelling("model-paths", "source-paths"), "models"),
            "seed_paths": self._paths(self._spelling("seed-paths", "data-paths"), "seeds"),
            "snapshot_paths": self._paths("snapshot-paths", "snapshots"),
            "analysis_paths": self._paths("analysis-paths", "analyses"),
            "macro_paths": self._paths("macro-paths", "macros"),
            "test_paths": self._paths("test-paths", "tests"),
            "function_paths": self._paths("function-paths", "functions"),
        }
        keys = {tree: tree for tree in _CONFIG_TREES} | {"data_tests": self._spelling("data_tests", "tests")}
        version = self.get("version", object)
        patterns = self._reader.text(self.root / ".dbtignore") or ""
        return Package(
            name=self.name(),
            version=None if version is None else str(version),
            root=self.root,
            docs_paths=self._paths("docs-paths", *(path for group in paths.values() for path in group)),
            osi_paths=self._paths("osi-paths", "osi", "OSI"),
            configs={tree: self.get(key, dict, {}) for tree, key in keys.items()},
            unrendered_configs={tree: self._unrendered(key) for tree, key in keys.items()},
            vars=self.get("vars", dict) or self.file_vars,
            on_run_start=self._hooks("on-run-start"),
            on_run_end=self._hooks("on-run-end"),
            quoting=quoting,
            restrict_access=self.get("restrict-access", bool, False),
            document=self.document,
            ignore_patterns=patterns,
            _ignore=self._ignore_spec(patterns) if patterns else None,
            **paths,
        )

    def is_pinned_to_older_dbt(self) -> bool:
        return not self._allows(DBT_VERSION) and self._allows(OLDER_DBT_VERSION)

    def _allows(self, version: str) -> bool:
        try:
            bounds = parse_range(self.get("require-dbt-version", object, []))
        except ValueError as error:
            raise self.document.error(str(error), "require-dbt-version") from None
        return all(bound.allows(parse_version(version)) for bound in bounds)

    def check_dbt_version(self) -> None:
        if not (self._allows(DBT_VERSION) or self._allows(OLDER_DBT_VERSION)):
            required = self.get("require-dbt-version", object)
            message = (
                f"The package '{self.name()}' requires dbt {required}, and this server behaves as dbt {DBT_VERSION}. "
                "To load it anyway, set `version_check: false` under `flags`, or DBT_VERSION_CHECK=false."
            )
            raise self.document.error(message, "require-dbt-version")

    def quoting(self) -> dict[str, bool]:
        quoting = {part: value for part, value in self.get("quoting", dict, {}).items() if value is not None}
        for part, value in quoting.items():
            if not isinstance(value, bool):
                raise self.document.error(f"`{part}` under `quoting` must be true or false.", "quoting", part)
        return quoting

    def dispatch(self) -> dict[str, list[str]]:
        """Return the search order for each macro namespace."""
        orders: dict[str, list[str]] = {}
        for index, entry in enumerate(self.get("dispatch", list, [])):
            match entry:
                case {"macro_namespace": str(namespace), "search_order": list(order)}:
                    orders.setdefault(namespace, order)
                case _:
                    message = "Each `dispatch` entry needs a `macro_namespace` and a `search_order` list."
                    raise self.document.error(message, "dispatch", index)
        return orders

    def query_comment(self) -> QueryComment:
        if "query-comment" not in self.document.data:
            return QueryComment()
        entry, line = self.document.data["query-comment"], self.document.lines.of("query-comment") or 1
        if isinstance(entry, dict):
            return QueryComment(entry.get("comment"), entry.get("append"), line, bool(entry.get("job-label")))
        return QueryComment(str(entry or ""), line=line)

    def _spelling(self, key: str, older: str) -> str:
        data = self.document.data
        if data.get(key) and data.get(older):
            raise self.document.error(f"`{older}` and `{key}` cannot both be defined. Keep `{key}`.", older)
        return older if older in data and not data.get(key) else key

    def _unrendered(self, key: str) -> dict[str, Any]:
        tree = self.document.data.get(key)
        return tree if isinstance(tree, dict) else {}

    def _paths(self, key: str, *default: str) -> tuple[str, ...]:
        paths = self.get(key, list, default)
        if not all(isinstance(path, str) for path in paths):
            raise self.document.error(f"`{key}` must be a list of folders.", key)
        return tuple(dict.fromkeys(path.rstrip("/") or path for path in paths))

    def _hooks(self, key: str) -> list[str]:
        hooks = self.get(key, object, [])
        hooks = hooks if isinstance(hooks, list) else [hooks]
        if not all(isinstance(hook, str) for hook in hooks):
            raise self.document.error(f"`{key}` must be SQL text, or a list of it. Put quotes around Jinja.", key)
        return hooks

    def _ignore_spec(self, patterns: str) -> PathSpec[Any]:
        from pathspec import PathSpec

        try:
            return PathSpec.from_lines("gitignore", patterns.splitlines())
        except ValueError as error:
            raise ConfigError(str(error), file=self._reader.shown(self.root / ".dbtignore")) from None


def _is_late(path: KeyPath) -> bool:
    if path[0] in _TREES_WITH_HOOKS:
        return any(isinstance(key, str) and key.lstrip("+ ") in _HOOK_KEYS for key in path)
    return path[0] in _LATE_KEYS
