"""Finds the configs that parse, but that a build would refuse or ignore."""

from __future__ import annotations

import difflib
from collections.abc import Collection, Iterator
from typing import NamedTuple

from rpc_server.context.nodes import Node
from rpc_server.errors import suggest
from rpc_server.manifest.config_keys import KINDS
from rpc_server.manifest.project import Project

CHOICES = {
    "on_schema_change": ("ignore", "fail", "append_new_columns", "sync_all_columns"),
    "on_configuration_change": ("apply", "continue", "fail"),
    "hard_deletes": ("ignore", "invalidate", "new_record"),
}
# Adapters and packages add configs of their own, so only a near miss of one of dbt's is worth a word.
_NEAR_MISS = 0.85


class ConfigMistake(NamedTuple):
    """A config's key and value, and what is wrong with them."""

    key: str
    # Empty if the key itself is wrong.
    value: str
    message: str
    severity: str = "error"


def config_mistakes(project: Project, node: Node) -> Iterator[ConfigMistake]:
    """Yield the wrong configs of a model, seed or snapshot."""
    config, statements = node.config, project.adapter.statements
    if node.resource_type == "model" and node.materialized not in (*statements.materializations, "ephemeral"):
        defined = _defined(project, "materialization_", [f"_{each}" for each in project.adapter.dispatch_prefixes])
        yield from _unless_among(node, "materialized", {*statements.materializations, "ephemeral", *defined})
    if node.materialized == "incremental" and config.get("incremental_strategy") not in (
        None,
        "default",
        *statements.strategies,
    ):
        yield from _unless_among(
            node,
            "incremental_strategy",
            {*statements.strategies, *_defined(project, "get_incremental_", ["_sql"], "dbt")},
        )
    if node.resource_type == "snapshot" and config.get("strategy") not in (None, "timestamp", "check"):
        name = str(config["strategy"]).rpartition(".")[2]
        if name not in _defined(project, "snapshot_", ["_strategy"]):
            yield from _unless_among(node, "strategy", ("timestamp", "check"))
    for key, choices in CHOICES.items():
        # dbt takes an unknown `on_schema_change` for `ignore`, with only a line in its log.
        yield from _unless_among(node, key, choices, "warning" if key == "on_schema_change" else "error")
    known = KINDS[node.resource_type].defaults
    for key in config.keys() - known.keys():
        for meant in difflib.get_close_matches(key.replace("_hook", "-hook"), known, 1, _NEAR_MISS):
            message = f"dbt has no config '{key}', and ignores it. Did you mean '{meant.replace('-', '_')}'?"
            yield ConfigMistake(key, "", message, "warning")


def _unless_among(node: Node, key: str, choices: Collection[str], severity: str = "error") -> Iterator[ConfigMistake]:
    if (value := node.config.get(key)) is not None and str(value) not in choices:
        advice = suggest(str(value), choices) or f" Use one of: {', '.join(sorted(choices))}."
        yield ConfigMistake(key, str(value), f"`{key}` cannot be '{value}'.{advice}", severity)


def _defined(project: Project, prefix: str, suffixes: list[str], skipped_package: str = "") -> set[str]:
    """Return what stands between the prefix and a suffix in the names of macros."""
    names = [
        each.name for each in project.macros if each.name.startswith(prefix) and each.package_name != skipped_package
    ]
    return {name[len(prefix) : -len(suffix)] for name in names for suffix in suffixes if name.endswith(suffix)}
