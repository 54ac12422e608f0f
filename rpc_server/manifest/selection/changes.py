"""The `state:` method: how each node differs from its earlier self."""

from __future__ import annotations

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from rpc_server.context.namespace import BUILT_IN
from rpc_server.context.nodes import NODE_TYPES, Macro, Node
from rpc_server.errors import CompilationError, InvalidParams
from rpc_server.manifest.config_keys import HOOKS
from rpc_server.manifest.configs import Configurer, listed
from rpc_server.manifest.parsers.base import configuring_package
from rpc_server.manifest.selection import contracts
from rpc_server.manifest.selection.state import State
from rpc_server.templating import names_in

if TYPE_CHECKING:
    from rpc_server.manifest.project import Project

Resource = dict[str, Any]
# Takes dbt's name for a warning, and its message.
Warn = Callable[[str, str], object]

_WORD = re.compile(r"\w+")
_NAMING_CONFIGS = ("database", "schema", "alias")
_UNCOMPARED_CONFIGS = frozenset({*_NAMING_CONFIGS, "tags", "group"})
_TEST_CONFIGS = (
    "severity",
    "where",
    "limit",
    "fail_calc",
    "warn_if",
    "error_if",
    "store_failures",
    "store_failures_as",
    "sql_header",
)
# What `state:modified` compares besides the aspects that have a name of their own.
_OTHER_FIELDS = {
    "model": ("fqn", "latest_version", "access", "deprecation_date"),
    "function": ("fqn", "arguments", "returns", "overloads"),
    "source": ("fqn", "quoting", "freshness", "loaded_at_field", "external"),
    "exposure": ("fqn", "type", "owner", "maturity", "url", "description", "label"),
    "metric": ("type", "description", "label"),
    "semantic_model": ("model", "description", "defaults", "entities", "dimensions", "measures", "primary_entity"),
    "saved_query": ("query_params", "description", "label", "exports", "tags"),
    "unit_test": ("model", "versions", "given", "expect", "overrides"),
}
# dbt counts a new node of these types as new, but not as modified.
_UNMODIFIED_WHEN_NEW = frozenset({"source", "exposure", "metric", "semantic_model", "saved_query"})


def _body(node: Resource) -> Any:
    return node.get("checksum" if node["resource_type"] == "seed" else "raw_code")


def comparable_config(node: Resource) -> dict[str, Any]:
    """Return `unrendered_config` without the one-item lists that dbt makes only when it reads a model without Jinja."""
    config = dict(node.get("unrendered_config") or {})
    config |= {key: listed(config[key]) for key in ("tags", "packages") if key in config}
    if isinstance(config.get("grants"), dict):
        config["grants"] = {privilege: listed(grantees) for privilege, grantees in config["grants"].items()}
    return config


def _configs(node: Resource) -> Any:
    kind, config = node["resource_type"], comparable_config(node)
    if kind in ("semantic_model", "saved_query"):
        return node.get("config")
    if kind == "test":
        return {key: config[key] for key in _TEST_CONFIGS if key in config}
    return {key: value for key, value in config.items() if kind not in NODE_TYPES or key not in _UNCOMPARED_CONFIGS}


def _relation(node: Resource) -> Any:
    if node["resource_type"] == "source":
        return [node.get(key) for key in ("database", "schema", "identifier")]
    return [(node.get("unrendered_config") or {}).get(key) for key in _NAMING_CONFIGS]


# Each aspect: the resource types that have it, and the value to compare.
_ASPECTS: dict[str, tuple[frozenset[str], Callable[[Resource], Any]]] = {
    "body": (NODE_TYPES, _body),
    "configs": (NODE_TYPES | _UNMODIFIED_WHEN_NEW, _configs),
    "relation": (NODE_TYPES | {"source"}, _relation),
}
_VALUES = (
    *("new", "old", "modified", "unmodified"),
    *(f"modified.{aspect}" for aspect in (*_ASPECTS, "persisted_descriptions", "macros", "contract")),
)


class Changes:
    """Compares the project's nodes with those of a state."""

    def __init__(self, project: Project, state: State, warn: Warn) -> None:
        self._project = project
        self._state = state
        self._warn = warn
        self._as_written = project.config.flags["state_modified_compare_more_unrendered_values"]
        self._configurer, self._engine = Configurer(project.config), project.engine

    def matcher(self, value: str) -> Callable[[Node], bool]:
        """Return the test of a node for a value of `state:`, such as `modified.body`."""
        if value not in _VALUES:
            raise InvalidParams(f'Got an invalid selector "state:{value}". Expected one of: {", ".join(_VALUES)}.')
        old = self._state.nodes
        if value in ("modified", "unmodified", "modified.contract"):
            self._check_contracts()
        match value:
            case "new" | "old":
                return lambda node: (node.unique_id in old) == (value == "old")
            case "modified" | "unmodified":
                return lambda node: self._modified(node) == (value == "modified")
            case "modified.macros":
                return self._uses_changed_macro
        aspect = value.removeprefix("modified.")
        return lambda node: self._differs(aspect, node, self._as_json(node))

    def _modified(self, node: Node) -> bool:
        old = self._state.nodes.get(node.unique_id)
        if old is None:
            return node.resource_type not in _UNMODIFIED_WHEN_NEW
        new = self._as_json(node)
        generic = node.generic_test is not None
        aspects = ("configs",) if generic else (*_ASPECTS, "persisted_descriptions", "contract")
        return (
            any(self._differs(aspect, node, new) for aspect in aspects)
            or _other_fields(old) != _other_fields(new)
            or (node.resource_type == "exposure" and _parents(old) != _parents(new))
            or self._uses_changed_macro(node)
        )

    def _differs(self, aspect: str, node: Node, new: Resource) -> bool:
        old = self._state.nodes.get(node.unique_id)
        if old and node.resource_type == "source" and self._as_written and "unrendered_schema" in old:
            old, new = (
                {**each, **{key: each[f"unrendered_{key}"] for key in ("database", "schema")}} for each in (old, new)
            )
        if aspect == "body" and node.checksum == node.original_file_path:
            message = (
                f"The seed '{node.name}' is larger than `maximum_seed_size_mib`, so a change to its rows is not seen."
            )
            self._warn("SeedExceedsLimitSamePath", message)
        if not _differs(aspect, old, new):
            return False
        return not (old and self._state.is_older) or all(
            _differs(aspect, *pair) for pair in self._as_before_1_12(node, old or {}, new)
        )

    def _as_before_1_12(self, node: Node, old: Resource, new: Resource) -> Iterator[tuple[Resource, Resource]]:
        """Yield the two sides brought to one form, for each way in which an older dbt may have written the node."""
        kind, package = node.resource_type, configuring_package(node)
        rendered = self._configurer.unrendered(kind, node.fqn, node.config_patch, node.config_call, package)
        yield old, {**new, "unrendered_config": _through_json(rendered)}
        # With `state_modified_compare_more_unrendered_values`, it wrote Jinja's syntax trees for a `config(...)`.
        written = _through_json(self._engine.config_call(old.get("raw_code") or ""))
        trees = {
            key for key, value in (old.get("unrendered_config") or {}).items() if str(value).startswith("Keyword(")
        }
        yield (
            {
                **old,
                "unrendered_config": {**old.get("unrendered_config", {}), **{key: written.get(key) for key in trees}},
            },
            new,
        )
        with suppress(OSError):
            if node.root_path:
                rows = Path(node.root_path, node.original_file_path).read_bytes().strip()
                yield old, {**new, "checksum": {"name": "sha256", "checksum": hashlib.sha256(rows).hexdigest()}}

    def _as_json(self, node: Node) -> Resource:
        return _through_json(self._project.manifest.describe(node))

    def _check_contracts(self) -> None:
        """Report breaking changes to contracts: as errors in versioned models, which have a proper way to make one."""
        for unique_id, old in self._state.nodes.items():
            if not contracts.is_enforced(old):
                continue
            node = self._project.manifest.resources.get(unique_id)
            if changes := list(contracts.breaking_changes(old, self._as_json(node) if node else None)):
                message = f"Breaking change to the contract of {unique_id}: {'; '.join(changes)}."
                if old.get("version") is not None:
                    raise CompilationError(f"{message} Add a new version instead.", file=old.get("original_file_path"))
                self._warn("UnversionedBreakingChange", message)

    def _uses_changed_macro(self, node: Node) -> bool:
        """Whether the node calls a changed macro, or names one: to pass it as a value, or where parsing does not go."""
        changed, names = self._changed_macros, self._changed_names
        if not changed or not changed.isdisjoint(node.macros):
            return bool(changed)
        hooks = (hook["sql"] for key in HOOKS for hook in node.config.get(key, ()) if isinstance(hook, dict))
        templates = (node.raw_code, *hooks, *_strings_in(node.generic_test and node.generic_test.kwargs))
        suspects = (text for text in templates if not names.isdisjoint(_WORD.findall(text)))
        macros = self._project.manifest.macros
        found = (macros.find(name, node.package_name) for text in suspects for name in self._names_read(text))
        return any(macro and macro.unique_id in changed for macro in found)

    @cached_property
    def _changed_names(self) -> set[str]:
        return {unique_id.rpartition(".")[2].rpartition("__")[2] for unique_id in self._changed_macros} | {
            unique_id.rpartition(".")[2] for unique_id in self._changed_macros
        }

    @cached_property
    def _changed_macros(self) -> set[str]:
        """Changed macros and all that name them. A built-in one is never itself changed: dbt's text is not ours."""
        macros, old = self._project.manifest.macros, self._state.macros
        edited = (macro for macro in macros if old.get(macro.unique_id) != macro.macro_sql.strip())
        pending = [macro.unique_id for macro in edited if macro.package_name != BUILT_IN]
        # Without an override that was deleted, its callers get another macro.
        deleted = old.keys() - {macro.unique_id for macro in macros}
        pending += (unique_id for unique_id in deleted if unique_id.split(".")[1] in self._project.config.packages)
        users: dict[str, list[Macro]] = defaultdict(list)
        for macro in macros if pending else ():
            for name in self._names_read(macro.macro_sql):
                users[name].append(macro)
        changed = set()
        while pending:
            if (unique_id := pending.pop()) not in changed:
                changed.add(unique_id)
                qualified = unique_id.removeprefix("macro.")
                pending += (user.unique_id for user in users[qualified] + users[qualified.partition(".")[2]])
        return changed

    def _names_read(self, template: str) -> Iterator[str]:
        names = names_in(template)
        yield from names.read
        for name in names.dispatched:
            yield from (f"{prefix}__{name}" for prefix in self._project.adapter.dispatch_prefixes)


def _through_json(value: Any) -> Any:
    """Return a value as JSON gives it back, so that tuples and dates compare with what was read from a file."""
    return msgspec.json.decode(msgspec.json.encode(value, enc_hook=str))


def _strings_in(value: Any) -> Iterable[str]:
    if isinstance(value, dict | list):
        return (text for item in (value.values() if isinstance(value, dict) else value) for text in _strings_in(item))
    return [value] if isinstance(value, str) else ()


def _differs(aspect: str, old: Resource | None, new: Resource) -> bool:
    kinds, value = _ASPECTS.get(aspect, (NODE_TYPES, None))
    if new["resource_type"] not in kinds:
        return False
    if old is None:
        return True
    if value:
        return bool(value(old) != value(new))
    if aspect == "contract":
        return not contracts.same_contract(old, new)
    persisted = new["config"].get("persist_docs") or {}
    return _descriptions(old, persisted) != _descriptions(new, persisted)


def _other_fields(node: Resource) -> Any:
    kind = node["resource_type"]
    fields = {key: node.get(key) for key in _OTHER_FIELDS.get(kind, ("fqn",))}
    if kind == "function":
        fields["overloads"] = [{**each, "compiled_body": None} for each in fields["overloads"] or ()]
    return _without_blanks(fields) if kind in ("semantic_model", "saved_query") else fields


def _without_blanks(value: Any) -> Any:
    """Return a value without its empty fields. Each dbt release adds optional ones, and one left unset is no change."""
    if isinstance(value, dict):
        return {key: kept for key, item in value.items() if (kept := _without_blanks(item))}
    return [_without_blanks(item) for item in value] if isinstance(value, list) else value


def _descriptions(node: Resource, persisted: dict[str, bool]) -> Any:
    columns = {name: column.get("description") for name, column in (node.get("columns") or {}).items()}
    return persisted.get("relation") and node.get("description"), persisted.get("columns") and columns


def _parents(node: Resource) -> set[str]:
    return set(node.get("depends_on", {}).get("nodes", ()))
