"""Writes the project that is measured: models in three layers, each with described columns and two tests."""

from __future__ import annotations

import random
from pathlib import Path
from typing import Any

import yaml

from tests.support.server import write_files

MODELS_A_FILE = 10
LAYERS = ("staging", "intermediate", "marts")

_MACROS = """\
{% macro cents_to_dollars(column, places=2) -%}
    round(cast({{ column }} as numeric) / 100, {{ places }})
{%- endmacro %}

{% macro bucket(column, edges) -%}
    case
    {%- for edge in edges %}
        when {{ column }} < {{ edge }} then '{{ loop.index }}: under {{ edge }}'
    {%- endfor %}
        else 'top'
    end
{%- endmacro %}

{% macro row_key(columns) -%}
    {%- set parts = [] -%}
    {%- for column in columns -%}
        {%- do parts.append("coalesce(cast(" ~ column ~ " as " ~ dbt.type_string() ~ "), '')") -%}
    {%- endfor -%}
    {{ dbt.hash(dbt.concat(parts)) }}
{%- endmacro %}
"""

_WORDS = ("account", "basket", "carrier", "coupon", "depot", "invoice", "ledger", "member", "parcel", "refund")


def model_name(number: int, models: int) -> str:
    return f"{LAYERS[number * len(LAYERS) // models][:3]}_{_WORDS[number % len(_WORDS)]}_{number}"


def query(number: int, models: int) -> str:
    """Two macro calls, a loop over a var and a ref. Text, literals and names inside tags differ every time."""
    return f"""\
select id, {{{{ cents_to_dollars('amount', {number % 4}) }}}} as dollars_{number},
    {{{{ bucket('amount', [{number}, {number + 500}]) }}}} as size,
    {{% for status_{number} in var('statuses') %}}
    case when status = '{{{{ status_{number} }}}}' then 1 else 0 end as is_{{{{ status_{number} }}}}
    {{{{- ',' if not loop.last }}}}
    {{% endfor %}}
from {{{{ ref('{model_name(0, models)}') }}}}
where id > -{number + 1}
order by id
limit 100"""


def unfinished_query(number: int, models: int) -> str:
    """A column is about to be typed, at the end of the first line."""
    return f"select a.\nfrom {{{{ ref('{model_name(models - 1, models)}') }}}} as a where a.id > {number}"


def write_project(folder: Path, models: int, output: dict[str, Any], extra: dict[str, str] | None = None) -> Path:
    """`output` is the profile's one output, and `extra` has more files by their paths."""
    rng = random.Random(1)
    layers = {name: {"+materialized": "table" if name == "marts" else "view"} for name in LAYERS}
    project = {"name": "bench", "version": "1.0", "config-version": 2, "profile": "bench", "models": {"bench": layers}}
    project["vars"] = {"statuses": ["placed", "shipped", "returned", "lost"]}
    rows = (
        f"{n},{rng.randrange(10_000)},{rng.choice(['placed', 'shipped'])},2024-01-{n % 28 + 1:02}" for n in range(200)
    )
    files = {
        "dbt_project.yml": yaml.safe_dump(project),
        "profiles.yml": yaml.safe_dump({"bench": {"target": "dev", "outputs": {"dev": output}}}),
        "macros/common.sql": _MACROS,
        "seeds/raw_events.csv": "\n".join(["id,amount,status,created_at", *rows, ""]),
    }
    described: dict[str, list[dict[str, Any]]] = {}
    for number in range(models):
        layer, name = number * len(LAYERS) // models, model_name(number, models)
        below = range(-(-(layer - 1) * models // len(LAYERS)), -(-layer * models // len(LAYERS)))
        parents = [model_name(rng.choice(below), models) if layer else "raw_events" for _ in range(2)]
        group = f"models/{LAYERS[layer]}/group_{number // MODELS_A_FILE}"
        files[f"{group}/{name}.sql"] = _model(rng, number, parents)
        described.setdefault(f"{group}/schema.yml", []).append(_properties(name))
    files |= {path: yaml.safe_dump({"version": 2, "models": each}, sort_keys=False) for path, each in described.items()}
    write_files(folder, files | (extra or {}))
    return folder


def _model(rng: random.Random, number: int, parents: list[str]) -> str:
    """Every second model has macros, loops or `is_incremental`, in a mix of its own."""
    word, head, columns, tail = rng.choice(_WORDS), "", [], ""
    features = rng.sample(["macro", "loop", "key", "incremental"], rng.randint(1, 3)) if number % 2 else []
    if "macro" in features:
        columns.append(f"{{{{ cents_to_dollars('a.amount', {rng.randrange(4)}) }}}} as {word}_dollars")
        columns.append(f"{{{{ bucket('b.amount', {sorted(rng.sample(range(9999), rng.randint(2, 4)))}) }}}} as size")
    if "loop" in features:
        columns.append(
            f"{{% for {word} in var('statuses') %}}case when a.status = '{{{{ {word} }}}}' then {number} end"
            f" as {word}_{{{{ {word} }}}}{{% if not loop.last %}},\n    {{% endif %}}{{% endfor %}}"
        )
    if "key" in features:
        columns.append(f"{{{{ row_key(['a.id', 'b.status', '{number}']) }}}} as {word}_key")
    if "incremental" in features:
        head = f"{{{{ config(materialized='incremental', unique_key='id', tags=['{word}']) }}}}\n\n"
        tail = "{% if is_incremental() %}\nwhere a.created_at > (select max(created_at) from {{ this }})\n{% endif %}\n"
    selected = ",\n    ".join(["a.id", f"a.amount + {number} as amount", "a.status", "a.created_at", *columns])
    return (
        f"{head}select\n    {selected}\nfrom {{{{ ref('{parents[0]}') }}}} as a\n"
        f"left join {{{{ ref('{parents[1]}') }}}} as b on a.id = b.id\n{tail}"
    )


def _properties(name: str) -> dict[str, Any]:
    columns: list[dict[str, Any]] = [
        {"name": column, "description": f"The {column} of one row of {name}."}
        for column in ("id", "amount", "status", "created_at")
    ]
    columns[0]["tests"] = ["unique", "not_null"]
    return {"name": name, "description": f"One row for each event in {name}.", "columns": columns}
