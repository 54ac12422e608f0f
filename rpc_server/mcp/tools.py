"""The tools. Each calls one method of the workspace, and keeps what an agent needs of its answer."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rpc_server import schema
from rpc_server.errors import InvalidParams
from rpc_server.mcp.answers import Answer, Json, page

DEFAULT_ROWS = 50
MAX_ROWS = 1000
DEFAULT_TIMEOUT_SECONDS = 60
MAX_TIMEOUT_SECONDS = 600

# Calls a method by its name, with params as keywords, and returns its `data`.
Ask = Callable[..., Json]

_PARENTS = ("defer", "state", "favor_state", "inline_upstream")
# The params that no method has, or that mean something else here.
_OWN_PARAMS: dict[str, Json] = {
    "sql": {"type": ["string", "null"], "description": "Jinja SQL, as plain text."},
    "offset": {"type": ["integer", "null"], "minimum": 0, "description": "Where to go on, as `cut` says."},
    "timeout_seconds": {
        "type": ["number", "null"],
        "exclusiveMinimum": 0,
        "maximum": MAX_TIMEOUT_SECONDS,
        "description": f"The default is {DEFAULT_TIMEOUT_SECONDS}.",
    },
}


@dataclass(frozen=True)
class Tool:
    """One tool. `params` names those that it takes, which are described as `methods` describe them."""

    name: str
    description: str
    answer: Callable[..., Answer]
    methods: tuple[str, ...]
    params: tuple[str, ...]
    required: tuple[str, ...] = ()

    @cached_property
    def input_schema(self) -> Json:
        known: Json = {}
        for method in self.methods:
            known |= schema.method_schema(method, "params")["properties"]
        properties = {name: _OWN_PARAMS.get(name) or known[name] for name in (*self.params, "timeout_seconds")}
        return {"type": "object", "properties": properties, "required": [*self.required], "additionalProperties": False}

    @cached_property
    def validator(self) -> schema.Validator:
        return schema.Validator(self.input_schema)


def _search(ask: Ask, **params: Any) -> Answer:
    data = ask("search", **params)
    fields = {"total": data["total"], "matches": [_brief(each) for each in data["matches"]]}
    return Answer(fields, "matches", offset=int(params.get("offset", 0)), total=data["total"])


def _describe(ask: Ask, offset: int | None = None, **params: Any) -> Answer:
    data = ask("describe", **params)
    fields = {**_brief(data), "columns": [_brief(each) for each in data["columns"]]}
    return page(fields, "columns", offset, whole="Its files have the whole texts, and `lineage` lists its neighbours.")


def _lineage(ask: Ask, offset: int | None = None, **params: Any) -> Answer:
    data = ask("lineage", **params)
    parents: dict[str, list[str]] = {}
    for edge in data["edges"]:
        parents.setdefault(edge["target"], []).append(edge["source"])
    nodes = [
        _brief({"id": node["id"], "file": node["file"], "depth": node["depth"], "parents": parents.get(node["id"])})
        | {name: node[name] for name in ("hidden_parents", "hidden_children") if node[name]}
        for node in sorted(data["nodes"], key=lambda node: abs(node["depth"]))
    ]
    fields = {"nodes": nodes, **_brief({"untraced": data["untraced"], "truncated": data["truncated"] or None})}
    more = "The nearest come first. Call again with offset={offset}, or narrow it with `depth` and `direction`."
    return page(fields, "nodes", offset, more=more)


def _impact(ask: Ask, offset: int | None = None, **params: Any) -> Answer:
    data = ask("impact", **params)
    nodes = [_brief(node, "name", "resource_type") for node in data["nodes"]]
    return page({"total": len(nodes), **_brief(data), "nodes": nodes}, "nodes", offset)


def _compile(ask: Ask, offset: int | None = None, **params: Any) -> Answer:
    data = ask("compile_sql", **_with_sql(ask, params))
    return page({**_brief(data, "raw_sql", "timing"), "compiled_sql": data["compiled_sql"]}, "compiled_sql", offset)


def _check(ask: Ask, offset: int | None = None, **params: Any) -> Answer:
    if "sql" in params:
        if params.keys() & {"select", "exclude", "state"}:
            raise InvalidParams("Give `sql` to check one text, or a selection to check files, but not both.")
        data = ask("check_sql", **params)
    else:
        if model := params.pop("model", None):
            if "select" in params:
                raise InvalidParams("Give `model` or `select`, but not both.")
            params["select"] = model
        data = ask("check", **params)
        if params.get("select") and not (data["checked"] or data["diagnostics"]):
            raise InvalidParams("The selection matches nothing. `search` finds names.")
    found = sorted(data["diagnostics"], key=lambda each: each["severity"] != "error")
    errors = sum(each["severity"] == "error" for each in found)
    diagnostics = [_brief(each, "end_line", "end_column", "unique_id") for each in found]
    fields = {"errors": errors, "warnings": len(found) - errors, **_brief(data), "diagnostics": diagnostics}
    more = "Errors come first. Call again with offset={offset}, or narrow it with `select`."
    return page(fields, "diagnostics", offset, more=more)


def _query(ask: Ask, limit: int = DEFAULT_ROWS, **params: Any) -> Answer:
    data = ask("run_sql", **_with_sql(ask, params), limit=min(limit, MAX_ROWS))
    table = data["table"]
    fields = {name: table[name] for name in ("column_names", "column_types", "rows")}
    more = (
        f"For the rest, raise `limit` (at most {MAX_ROWS:,}) and select fewer columns, or aggregate,"
        " or add `order by ... offset {offset}` to the SQL."
    )
    return Answer(
        fields | _brief(data, "raw_sql", "compiled_sql", "timing", "table"),
        "rows",
        more,
        "Select fewer columns, or a part of the value.",
        total=None if table["truncated"] else len(table["rows"]),
    )


def _diff(ask: Ask, **params: Any) -> Answer:
    data = ask("diff", **params)
    # One of each kind comes before the second of any, so that a cut leaves some of every kind.
    ranked = [(rank, {kind: row}) for kind, rows in data["samples"].items() for rank, row in enumerate(rows)]
    samples = [sample for _, sample in sorted(ranked, key=lambda each: each[0])]
    advice = "The counts are whole. Use `query` to see particular rows."
    return page({**_brief(data), "key": data["key"], "samples": samples}, "samples", 0, more=advice, whole=advice)


def _with_sql(ask: Ask, params: Json) -> Json:
    """Return the params, with the saved code of `model` as `sql` if they have none."""
    if "sql" in params:
        return params
    if "model" not in params:
        raise InvalidParams("Give `sql`, or `model` for a saved model, or both for a model's edited text.")
    item = ask("describe", model=params["model"], columns=False)
    if item["resource_type"] in ("seed", "source", "macro"):
        example = "select * from {{ ref('name') }}"
        raise InvalidParams(f"'{item['name']}' is a {item['resource_type']}, with no query. Give `sql`: {example}")
    return {**params, "sql": item["raw_sql"]}


def _brief(fields: Json, *without: str) -> Json:
    """Return the members that hold something, but for those named."""
    return {name: value for name, value in fields.items() if name not in without and value not in (None, "", [], {})}


TOOLS = (
    Tool(
        "search",
        "Find the dbt project's models, sources, seeds, macros and the rest by words in their names, columns,"
        " descriptions, tags, paths or SQL. Start here.",
        _search,
        ("search",),
        ("query", "resource_types", "limit", "offset"),
    ),
    Tool(
        "describe",
        "Describe one model, source, seed or macro: its files, relation, columns with types and descriptions, tests,"
        " parents, children and code. It need not be built.",
        _describe,
        ("describe",),
        ("model", "offset"),
        ("model",),
    ),
    Tool(
        "lineage",
        "Trace where a model, or one of its columns, comes from and what it feeds. `depth` is negative upstream.",
        _lineage,
        ("lineage",),
        ("model", "column", "direction", "depth", "offset"),
        ("model",),
    ),
    Tool(
        "impact",
        "List the models, tests and exposures that use a column or a model, and how: in a select list, filter, join or"
        " grouping. Call it before you rename or remove one.",
        _impact,
        ("impact",),
        ("model", "column", "offset"),
        ("model",),
    ),
    Tool(
        "compile",
        "Compile Jinja SQL to the SQL that dbt would run. Give `sql`, or `model` for a saved model, or both for a"
        " model's edited text.",
        _compile,
        ("compile_sql",),
        ("sql", "model", "vars", "full_refresh", *_PARENTS, "offset"),
    ),
    Tool(
        "check",
        "Find mistakes in Jinja, SQL, YAML, refs, columns and contracts, without building. Call it after an edit: with"
        " no params it checks the whole project, and so finds what the edit broke downstream. `select` or `model`"
        " narrows it. With `sql` it checks that text alone, as `model` if that is given.",
        _check,
        ("check_sql", "check"),
        ("select", "exclude", "state", "sql", "model", "unsaved", "offset"),
    ),
    Tool(
        "query",
        "Run read-only Jinja SQL in the warehouse, such as select * from {{ ref('orders') }}. With `model` and no"
        " `sql`, run that model's own query without building it. If a parent is not built, pass `inline_upstream`."
        f" `limit` is {DEFAULT_ROWS} rows by default, and at most {MAX_ROWS:,}.",
        _query,
        ("run_sql",),
        ("sql", "model", "limit", "cte", "vars", "full_refresh", *_PARENTS),
    ),
    Tool(
        "diff",
        "Show what building a model, as saved or as edited in `sql`, would change in its table: columns and rows added,"
        " removed and changed, with samples. It writes nothing.",
        _diff,
        ("diff",),
        ("model", "sql", "key", "limit", "vars", *_PARENTS),
        ("model",),
    ),
)
