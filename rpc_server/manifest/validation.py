"""What dbt refuses in a single node, once its config and properties are merged."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from rpc_server.config import ProjectConfig
from rpc_server.context.nodes import Node
from rpc_server.errors import CompilationError
from rpc_server.manifest.config_keys import Config


def validate(node: Node, project: ProjectConfig) -> None:
    """Raise if dbt would refuse the node."""
    config, kind, flags = node.config, node.resource_type, project.flags
    if node.schema is None and flags.get("require_valid_schema_from_generate_schema_name"):
        raise CompilationError("`generate_schema_name` gave no schema for this node.")
    if (catalog := config.get("catalog_name") or config.get("catalog")) in project.catalogs:
        raise CompilationError(f"catalogs.yml is not supported, and this node is in its catalog '{catalog}'.")
    if " " in node.name and kind != "rpc" and flags.get("require_resource_names_without_spaces"):
        raise CompilationError(f"The name '{node.name}' has a space. Rename it, as dbt also requires.")
    if kind in ("seed", "snapshot", "test", "function") and node.materialized != kind:
        raise CompilationError(f"A {kind} cannot be materialized as '{node.materialized}'.")
    if kind == "test" and config["severity"].lower() not in ("warn", "error"):
        raise CompilationError(f"The severity must be 'warn' or 'error', but is '{config['severity']}'.")
    if kind == "seed" and (node.refs or node.sources):
        raise CompilationError("A seed cannot depend on other nodes: take ref() and source() out of its hooks.")
    if kind == "snapshot":
        _validate_snapshot(config)
    if kind == "function" and config["volatility"] not in (None, "deterministic", "stable", "non-deterministic"):
        raise CompilationError(
            f"Volatility is deterministic, stable or non-deterministic, not '{config['volatility']}'."
        )
    if kind == "model":
        _validate_model(node)


def refuse_spaces(name: str, flags: Mapping[str, Any]) -> None:
    """Raise if the name of a source or a semantic model has a space, and a flag makes that an error."""
    if " " in name and flags.get("require_source_and_semantic_model_names_without_spaces"):
        raise CompilationError(f"The name '{name}' has a space. Rename it, as dbt also requires.")


def _validate_snapshot(config: Config) -> None:
    if not config["strategy"] or not config["unique_key"]:
        raise CompilationError("A snapshot needs the configs 'strategy' and 'unique_key'.")
    columns = config["check_cols"]
    if config["strategy"] == "check" and not (columns == "all" or (columns and isinstance(columns, list))):
        raise CompilationError("The check strategy needs 'check_cols': a list of columns, or 'all'.")
    if config["strategy"] == "timestamp" and (columns or not config["updated_at"]):
        raise CompilationError("The timestamp strategy needs 'updated_at', and takes no 'check_cols'.")


def _validate_model(node: Node) -> None:
    config = node.config
    if config["access"] not in ("private", "protected", "public"):
        raise CompilationError(f"Access must be private, protected or public, but is '{config['access']}'.")
    if config["access"] == "public" and node.is_ephemeral:
        raise CompilationError("An ephemeral model cannot have public access.")
    if config["on_error"] not in (None, "skip_children", "continue"):
        raise CompilationError(f"`on_error` must be skip_children or continue, but is '{config['on_error']}'.")
    if node.materialized != "incremental":
        return
    if config["contract"]["enforced"] and config["on_schema_change"] not in ("append_new_columns", "fail"):
        raise CompilationError("With a contract, on_schema_change must be 'append_new_columns' or 'fail'.")
    if config["incremental_strategy"] == "microbatch":
        if not isinstance(config["event_time"], str) or config["batch_size"] not in ("hour", "day", "month", "year"):
            raise CompilationError(
                "A microbatch model needs 'event_time', and a 'batch_size' of hour, day, month or year."
            )
        try:
            node.config = {**config, "begin": datetime.fromisoformat(config["begin"]).isoformat()}
        except (TypeError, ValueError):
            raise CompilationError(
                f"A microbatch model needs 'begin' as an ISO date, not {config['begin']!r}."
            ) from None
