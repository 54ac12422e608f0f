"""Semantic models, metrics and saved queries. They are carried into the manifest and the graph, and never run."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from rpc_server.errors import CompilationError
from rpc_server.manifest.configs import listed
from rpc_server.manifest.parsers.base import Parsed
from rpc_server.manifest.parsers.entries import PropertyFile
from rpc_server.manifest.parsers.exposures import new_resource, record_calls
from rpc_server.manifest.parsers.shapes import Entry
from rpc_server.manifest.serialize import column_meta
from rpc_server.manifest.validation import refuse_spaces

_ELEMENT = ("name", "description", "label", "expr")
_NO_AGG_PARAMS = {"percentile": None, "use_discrete_percentile": False, "use_approximate_percentile": False}


def parse_model_semantics(file: PropertyFile, model: Entry, parsed: Parsed) -> None:
    """Add the semantic model and the metrics that a model's own entry defines, in the YAML of dbt 1.12."""
    given = model["semantic_model"] if isinstance(model["semantic_model"], dict) else {}
    if given.get("enabled") is False:
        return
    derived, name = model.get("derived_semantics") or {}, given.get("name") or model["name"]
    columns = model.get("columns") or ()
    config = (
        {"meta": given["config"].get("meta", {}), "enabled": True, **_present(given, "group")}
        if given.get("config")
        else {}
    )
    dimensions = [*_of_columns(columns, "dimension"), *derived.get("dimensions", ())]
    semantic_model = {
        "name": name,
        "model": f"ref('{model['name']}')",
        "defaults": _pick(model, "agg_time_dimension"),
        "config": config,
        "entities": [*_of_columns(columns, "entity"), *derived.get("entities", ())],
        "dimensions": [{**each, "type_params": _time_params(each)} for each in dimensions],
        **_pick(model, "description", "primary_entity"),
    }
    parse_semantic_model(file, semantic_model, parsed)
    for metric in model.get("metrics") or ():
        parse_metric(file, {"semantic_model": name, **_pick(model, "agg_time_dimension"), **metric}, parsed)


def _of_columns(columns: Iterable[Entry], role: str) -> Iterator[Entry]:
    """Yield the dimension or the entity of each column that is one."""
    for column in columns:
        shared = {"name": column["name"], "description": column.get("description") or ""}
        if isinstance(given := column.get(role), dict):
            own = (given.get("config") or {}).get("meta")
            meta = {**column_meta(column), **(own or {})} if role == "dimension" or own is None else own
            element = {**shared, **_present(given, *given), **_pick(column, "granularity"), "config": {"meta": meta}}
            yield {**element, "expr": column["name"] if element["name"] != column["name"] else None}
        elif given:
            yield {**shared, "type": given, "config": {"meta": column_meta(column)}}


def _time_params(dimension: Entry) -> Entry | None:
    granularity = dimension.get("granularity")
    return granularity and {"time_granularity": granularity, **_pick(dimension, "validity_params")}


def parse_semantic_model(file: PropertyFile, entry: Entry, parsed: Parsed) -> None:
    def elements(section: str, *keys: str) -> list[Entry]:
        return [_element(each, keys, (entry.get("config") or {}).get("meta")) for each in entry.get(section) or ()]

    refuse_spaces(entry["name"], file.parser.config.flags)
    measures = elements(
        "measures", "agg", "create_metric", "agg_params", "non_additive_dimension", "agg_time_dimension"
    )
    for measure in measures:
        measure["create_metric"] = False
        if params := measure["agg_params"]:
            measure["agg_params"] = {**_NO_AGG_PARAMS, **params}
        if window := measure["non_additive_dimension"]:
            measure["non_additive_dimension"] = {"window_groupings": [], **window}
    dimensions = elements("dimensions", "type", "type_params", "is_partition", "metadata")
    for dimension in dimensions:
        dimension["is_partition"] = bool(dimension["is_partition"])
        if params := dimension["type_params"]:
            validity = params.get("validity_params")
            validity = validity and {"is_start": False, "is_end": False, **validity}
            dimension["type_params"] = {
                "time_granularity": params["time_granularity"].lower(),
                "validity_params": validity,
            }
    definition = {
        **_pick(entry, "label", "defaults", "primary_entity"),
        "model": entry["model"],
        "entities": elements("entities", "type", "role"),
        "measures": measures,
        "dimensions": dimensions,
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
    """Add a metric to `parsed`.

    A metric with `type_params` reads measures. One without, as dbt 1.12 allows, reads a semantic model.
    """
    kind, newer = entry.get("type", "simple").lower(), "type_params" not in entry
    given = _as_type_params(entry, kind) if newer else entry["type_params"]
    params = {
        "measure": _measure(given.get("measure")),
        "input_measures": [],
        "numerator": _input(given.get("numerator")),
        "denominator": _input(given.get("denominator")),
        "expr": None if given.get("expr") is None else str(given["expr"]),
        "window": _window(given.get("window")),
        "grain_to_date": given.get("grain_to_date"),
        "metrics": [_input(each) for each in given.get("metrics") or ()],
        "conversion_type_params": None,
        "cumulative_type_params": None,
        "metric_aggregation_params": _aggregation(entry) if newer and kind == "simple" else None,
        "fill_nulls_with": None,
        "join_to_timespine": newer and bool(entry.get("join_to_timespine")),
        "is_private": bool(entry.get("hidden")) if newer else None,
    }
    measures, inputs = [params["measure"]], [params["numerator"], params["denominator"], *params["metrics"]]
    if conversion := given.get("conversion_type_params"):
        of_measures = {side: _measure(conversion.get(side)) for side in ("base_measure", "conversion_measure")}
        of_metrics = {side: _input(conversion.get(side)) for side in ("base_metric", "conversion_metric")}
        measures, inputs = list(of_measures.values()), list(of_metrics.values())
        params["conversion_type_params"] = {
            "entity": conversion["entity"],
            **of_measures,
            **of_metrics,
            "calculation": conversion.get("calculation", "conversion_rate"),
            "window": _window(conversion.get("window")),
            "constant_properties": conversion.get("constant_properties"),
        }
    if kind == "cumulative":
        cumulative = {**given, **(given.get("cumulative_type_params") or {})}
        inputs = [_input(cumulative.get("input_metric"))]
        params["cumulative_type_params"] = {
            "window": _window(cumulative.get("window")),
            "grain_to_date": cumulative.get("grain_to_date"),
            "period_agg": cumulative.get("period_agg", "first"),
            "metric": inputs[0],
        }
    params["input_measures"] = list(filter(None, measures))
    label = entry.get("label") or entry["name"]
    definition = {"label": label, "type": kind, "type_params": params, "filter": _filter(entry.get("filter"))}
    node = new_resource("metric", file, entry, parsed)
    meta = {} if newer else node.config["meta"] or entry.get("meta") or {}
    node.tags = () if newer else tuple(listed(entry.get("tags") or []))
    node.definition = {**definition, "meta": meta, **_pick(entry, "time_granularity")}
    node.measures = tuple(measure["name"] for measure in measures if measure)
    node.metrics = tuple((each["name"],) for each in inputs if each)
    node.semantic_model = entry["semantic_model"] if params["metric_aggregation_params"] else None


def _as_type_params(metric: Entry, kind: str) -> Entry:
    """Return the keys of a metric in the newer YAML, nested as the older nests them."""
    nested = {f"{kind}_type_params": metric} if kind in ("conversion", "cumulative") else {}
    return {**_pick(metric, "numerator", "denominator", "expr"), "metrics": metric.get("input_metrics"), **nested}


def _aggregation(metric: Entry) -> Entry:
    if "semantic_model" not in metric:
        raise CompilationError("A simple metric without `type_params` must be listed under its model's `metrics`.")
    percentile_type, window = (metric.get("percentile_type") or "").lower(), metric.get("non_additive_dimension")
    return {
        "semantic_model": metric["semantic_model"],
        "agg": metric["agg"].lower(),
        "agg_params": {
            "percentile": metric.get("percentile"),
            "use_discrete_percentile": percentile_type == "discrete",
            "use_approximate_percentile": percentile_type == "continuous",
        },
        "agg_time_dimension": metric.get("agg_time_dimension"),
        "non_additive_dimension": window
        and {
            "name": window["name"],
            "window_choice": window["window_agg"],
            "window_groupings": window.get("group_by", []),
        },
    }


def parse_saved_query(file: PropertyFile, entry: Entry, parsed: Parsed) -> None:
    given = entry["query_params"]
    params = {key: given.get(key) or [] for key in ("metrics", "group_by", "order_by")}
    node = new_resource("saved_query", file, entry, parsed)
    node.metrics = tuple((name,) for name in params["metrics"])
    node.definition = {
        "label": entry.get("label"),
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


def _present(entry: Entry, *keys: str) -> Entry:
    return {key: entry[key] for key in keys if entry.get(key) is not None}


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
