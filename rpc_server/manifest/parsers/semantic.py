"""Semantic models, metrics and saved queries. They are carried into the manifest and the graph, and never run."""

from __future__ import annotations

from typing import Any

from rpc_server.manifest.configs import listed
from rpc_server.manifest.parsers.base import Parsed
from rpc_server.manifest.parsers.entries import PropertyFile
from rpc_server.manifest.parsers.exposures import new_resource, record_calls
from rpc_server.manifest.parsers.shapes import Entry

_ELEMENT = ("name", "description", "label", "expr")


def parse_semantic_model(file: PropertyFile, entry: Entry, parsed: Parsed) -> None:
    def elements(section: str, *keys: str) -> list[Entry]:
        return [_element(each, keys, (entry.get("config") or {}).get("meta")) for each in entry.get(section) or ()]

    measures = elements("measures", "agg", "agg_params", "non_additive_dimension", "agg_time_dimension")
    for measure in measures:
        if window := measure["non_additive_dimension"]:
            measure["non_additive_dimension"] = {"window_groupings": [], **window}
    dimensions = elements("dimensions", "type", "type_params", "is_partition")
    definition = {
        **_pick(entry, "label", "defaults", "primary_entity"),
        "model": entry["model"],
        "node_relation": None,
        "metadata": None,
        "entities": elements("entities", "type", "role"),
        "measures": measures,
        "dimensions": [{**each, "is_partition": bool(each["is_partition"])} for each in dimensions],
    }
    node = new_resource("semantic_model", file, entry, parsed)
    node.definition, node.measures = definition, tuple(measure["name"] for measure in measures)
    record_calls(file, node, [entry["model"]])
    for measure in entry.get("measures") or ():
        if measure.get("create_metric"):
            name = measure["name"]
            metric = {
                "name": name,
                "label": measure.get("label") or name,
                "description": measure.get("description") or f"Metric created from measure {name}",
                "type": "simple",
                "type_params": {"measure": name, "expr": measure.get("expr") or name},
                "config": {"enabled": node.enabled, "meta": node.config["meta"]},
            }
            parse_metric(file, metric, parsed)


def parse_metric(file: PropertyFile, entry: Entry, parsed: Parsed) -> None:
    kind, given = entry["type"].lower(), entry["type_params"]
    params = {
        "measure": _measure(given.get("measure")),
        "numerator": _input(given.get("numerator")),
        "denominator": _input(given.get("denominator")),
        "metrics": [_input(each) for each in given.get("metrics") or ()],
        "expr": None if given.get("expr") is None else str(given["expr"]),
        "window": _window(given.get("window")),
        "grain_to_date": given.get("grain_to_date"),
        "conversion_type_params": None,
        "cumulative_type_params": None,
    }
    measures = [params["measure"]]
    if conversion := given.get("conversion_type_params"):
        sides = {side: _measure(conversion[side]) for side in ("base_measure", "conversion_measure")}
        measures = list(sides.values())
        params["conversion_type_params"] = {
            **sides,
            **_pick(conversion, "entity", "constant_properties"),
            "calculation": conversion.get("calculation", "conversion_rate"),
            "window": _window(conversion.get("window")),
        }
    if kind == "cumulative":
        cumulative = {**given, **(given.get("cumulative_type_params") or {})}
        params["cumulative_type_params"] = {
            "window": _window(cumulative.get("window")),
            "grain_to_date": cumulative.get("grain_to_date"),
            "period_agg": cumulative.get("period_agg", "first"),
        }
    params["input_measures"] = list(filter(None, measures))
    definition = {"label": entry["label"], "type": kind, "type_params": params, "filter": _filter(entry.get("filter"))}
    node = new_resource("metric", file, entry, parsed)
    meta = node.config["meta"] or entry.get("meta") or {}
    node.definition = {**definition, "metadata": None, "meta": meta, **_pick(entry, "time_granularity")}
    node.measures = tuple(measure["name"] for measure in measures if measure)
    node.metrics = tuple(
        (each["name"],) for each in (params["numerator"], params["denominator"], *params["metrics"]) if each
    )


def parse_saved_query(file: PropertyFile, entry: Entry, parsed: Parsed) -> None:
    given = entry["query_params"]
    params = {key: given.get(key) or [] for key in ("metrics", "group_by", "order_by")}
    node = new_resource("saved_query", file, entry, parsed)
    node.metrics = tuple((name,) for name in params["metrics"])
    node.definition = {
        "label": entry.get("label"),
        "metadata": None,
        "query_params": {**params, "where": _filter(given.get("where")), "limit": given.get("limit")},
        "exports": [],
    }
    for export in entry.get("exports") or ():
        own = export.get("config") or {}
        config = {**node.config, **own}
        place = {
            "export_as": config["export_as"],
            "schema_name": config["schema"] or node.schema,
            "alias": config.get("alias") or export["name"],
            "database": config.get("database") or node.database,
        }
        node.definition["exports"].append({"name": export["name"], "config": place, "unrendered_config": own})


def _pick(entry: Entry, *keys: str) -> Entry:
    return {key: entry.get(key) for key in keys}


def _element(entry: Entry, keys: tuple[str, ...], inherited_meta: Entry | None) -> Entry:
    element = _pick(entry, *_ELEMENT, *keys)
    element["expr"] = None if element["expr"] is None else str(element["expr"])
    element.update({key: element[key].lower() for key in ("type", "agg") if key in keys})
    element["config"] = {"meta": {**(inherited_meta or {}), **((entry.get("config") or {}).get("meta") or {})}}
    return element


def _filter(where: Any) -> Entry | None:
    return None if where is None else {"where_filters": [{"where_sql_template": each} for each in listed(where)]}


def _window(text: str | None) -> Entry | None:
    if text is None:
        return None
    count, granularity = text.lower().split()
    return {"count": int(count), "granularity": granularity.removesuffix("s")}


def _named(given: Any, *keys: str) -> Entry:
    entry = {"name": given} if isinstance(given, str) else given
    return {"name": str(entry["name"]), "filter": _filter(entry.get("filter")), **_pick(entry, "alias", *keys)}


def _measure(given: Any) -> Entry | None:
    if given is None:
        return None
    measure = _named(given, "fill_nulls_with", "join_to_timespine")
    return {**measure, "join_to_timespine": bool(measure["join_to_timespine"])}


def _input(given: Any) -> Any:
    if given is None:
        return None
    metric = _named(given, "offset_window", "offset_to_grain")
    return {**metric, "offset_window": _window(metric["offset_window"])}
