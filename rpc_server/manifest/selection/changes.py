"""The `state:` method: how each node differs from its earlier self."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import msgspec

from rpc_server.context.namespace import BUILT_IN
from rpc_server.errors import CompilationError, InvalidParams
from rpc_server.manifest.nodes import NODE_TYPES, Macro, Node
from rpc_server.manifest.selection import contracts
from rpc_server.manifest.selection.state import State
from rpc_server.templating import calls_in

if TYPE_CHECKING:
    from rpc_server.manifest.project import Project

Resource = dict[str, Any]

_UNSUPPORTED_FLAG = "state_modified_compare_more_unrendered_values"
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
)
# What `state:modified` compares besides the aspects that have a name of their own.
_OTHER_FIELDS = {
    "model": ("fqn", "latest_version", "access", "deprecation_date"),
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


def _configs(node: Resource) -> Any:
    kind, config = node["resource_type"], node.get("unrendered_config") or {}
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
    def __init__(self, project: Project, state: State, warn: Callable[[str], object]) -> None:
        self._project = project
        self._state = state
        self._warn = warn
        if project.config.flags.get(_UNSUPPORTED_FLAG):
            warn(f"The flag {_UNSUPPORTED_FLAG} is not supported: configs are compared as they are without it.")

    def matcher(self, value: str) -> Callable[[Node], bool]:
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
        return lambda node: _differs(aspect, old.get(node.unique_id), self._as_json(node))

    def _modified(self, node: Node) -> bool:
        old = self._state.nodes.get(node.unique_id)
        if old is None:
            return node.resource_type not in _UNMODIFIED_WHEN_NEW
        new = self._as_json(node)
        generic = node.generic_test is not None
        aspects = ("configs",) if generic else (*_ASPECTS, "persisted_descriptions", "contract")
        return (
            any(_differs(aspect, old, new) for aspect in aspects)
            or _other_fields(old) != _other_fields(new)
            or (node.resource_type == "exposure" and _parents(old) != _parents(new))
            or self._uses_changed_macro(node)
        )

    def _as_json(self, node: Node) -> Resource:
        """Through JSON and back, so that tuples and dates compare with what was read from a file."""
        return msgspec.json.decode(msgspec.json.encode(self._project.manifest.describe(node), enc_hook=str))

    def _check_contracts(self) -> None:
        """A breaking change is an error in a versioned model, which has a proper way to make one."""
        for unique_id, old in self._state.nodes.items():
            if not contracts.is_enforced(old):
                continue
            node = self._project.manifest.resources.get(unique_id)
            if changes := list(contracts.breaking_changes(old, self._as_json(node) if node else None)):
                message = f"Breaking change to the contract of {unique_id}: {'; '.join(changes)}."
                if old.get("version") is not None:
                    raise CompilationError(f"{message} Add a new version instead.", file=old.get("original_file_path"))
                self._warn(message)

    def _uses_changed_macro(self, node: Node) -> bool:
        return not self._changed_macros.isdisjoint(node.macros)

    @cached_property
    def _changed_macros(self) -> set[str]:
        """Changed macros and all that call them. Built-in ones never count: dbt's text for them is not ours."""
        macros = [macro for macro in self._project.manifest.macros if macro.package_name != BUILT_IN]
        pending = [macro for macro in macros if self._state.macros.get(macro.unique_id) != macro.macro_sql.strip()]
        callers: dict[str, list[Macro]] = defaultdict(list)
        for macro in macros if pending else ():
            for name in self._names_called(macro):
                callers[name].append(macro)
        changed = set()
        while pending:
            macro = pending.pop()
            if macro.unique_id not in changed:
                changed.add(macro.unique_id)
                pending += callers[macro.name] + callers[f"{macro.package_name}.{macro.name}"]
        return changed

    def _names_called(self, macro: Macro) -> Iterator[str]:
        calls = calls_in(macro.macro_sql)
        yield from calls.direct
        for name in calls.dispatched:
            yield from (f"{prefix}__{name}" for prefix in self._project.adapter.dispatch_prefixes)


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
    return _without_blanks(fields) if kind in ("semantic_model", "saved_query") else fields


def _without_blanks(value: Any) -> Any:
    """The semantic layer gains optional fields with each release of dbt, and one left unset is no change."""
    if isinstance(value, dict):
        return {key: kept for key, item in value.items() if (kept := _without_blanks(item))}
    return [_without_blanks(item) for item in value] if isinstance(value, list) else value


def _descriptions(node: Resource, persisted: dict[str, bool]) -> Any:
    columns = {name: column.get("description") for name, column in (node.get("columns") or {}).items()}
    return persisted.get("relation") and node.get("description"), persisted.get("columns") and columns


def _parents(node: Resource) -> set[str]:
    return set(node.get("depends_on", {}).get("nodes", ()))
