"""Compares two forms of a model's contract, each as manifest.json gives the model."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime
from typing import Any

Model = dict[str, Any]


def is_enforced(model: Model) -> bool:
    return model.get("resource_type") == "model" and bool((model.get("contract") or {}).get("enforced"))


def same_contract(old: Model, new: Model) -> bool:
    return _terms(old) == _terms(new)


def breaking_changes(old: Model, new: Model | None) -> Iterator[str]:
    """Yield what would break a consumer of the old contract. `new` is None if the model is deleted or disabled."""
    if not is_enforced(old):
        return
    if new is None:
        date = old.get("deprecation_date")
        if not date or datetime.fromisoformat(date).timestamp() > datetime.now().timestamp():
            yield "the model was deleted, renamed or disabled"
        return
    if not is_enforced(new):
        yield "the contract is no longer enforced"
    for name, column in old["columns"].items():
        if name not in new["columns"]:
            yield f"the column {name} was removed"
        elif _base_type(column) != _base_type(new["columns"][name]):
            yield f"the column {name} changed from {column.get('data_type')} to {new['columns'][name].get('data_type')}"
    if not _holds_constraints(old):
        return
    kept = _constraints(new) if _holds_constraints(new) else []
    for place, constraint in _constraints(old):
        if (place, constraint) not in kept and constraint["type"] != "custom":
            yield f"the {constraint['type']} constraint on {place} was removed"


def _terms(model: Model) -> Any:
    if not is_enforced(model):
        return None
    types = {name: column.get("data_type") for name, column in model["columns"].items()}
    return types, _constraints(model), _holds_constraints(model) and model["config"]["materialized"]


def _holds_constraints(model: Model) -> bool:
    return model["config"].get("materialized") in ("table", "incremental")


def _constraints(model: Model) -> list[tuple[str, dict[str, Any]]]:
    owners = [(f"the column {name}", column) for name, column in sorted(model["columns"].items())]
    owners += [("the model", model)] if _holds_constraints(model) else []
    return [(place, constraint) for place, owner in owners for constraint in owner.get("constraints") or ()]


def _base_type(column: dict[str, Any]) -> str:
    """Return a type without its size or letter case, a change of which breaks nobody."""
    return (column.get("data_type") or "").partition("(")[0].strip().lower()
