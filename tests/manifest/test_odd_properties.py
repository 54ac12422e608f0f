"""A value of the wrong type, anywhere in a property file, costs at most a diagnostic."""

import json

import pytest
import yaml

from tests.support.project import Loaded

FILES = {
    "models/m.sql": "select 1 as id {{ is_incremental() }}",
    "seeds/s.csv": "id\n1\n",
    "snapshots/n.sql": "{% snapshot n %}select 1{% endsnapshot %}",
}
SECTIONS = yaml.safe_load("""
models:
  - name: m
    config: {grants: {select: [a]}, freshness: {build_after: {count: 1}}, pre_hook: [{sql: x}]}
    time_spine: {standard_granularity_column: id}
    deprecation_date: "2030-01-01"
    constraints: [{type: primary_key, columns: [id]}, {type: foreign_key, to: "ref('s')"}]
    columns: [{name: id, config: {meta: {a: b}, tags: [t]}, tests: [{unique: {name: u, config: {where: x}}}]}]
    versions: [{v: 1, defined_in: m, columns: [{include: [id]}, {name: x, meta: {}, constraints: [{type: unique}]}]}]
snapshots:
  - name: n
    config: {strategy: check, check_cols: all, unique_key: id, target_schema: x, snapshot_meta_column_names: {}}
sources:
  - {name: r, config: {group: null}, tables: [{name: t, external: {}, freshness: {warn_after: {count: 1}}}]}
exposures:
  - {name: e, type: ml, owner: {name: o}, config: {group: null}, depends_on: ["ref('m')"]}
unit_tests:
  - name: u
    model: m
    given: [{input: "ref('s')"}]
    expect: {rows: [{id: 1}]}
    overrides: {macros: {is_incremental: no}}
    versions: {include: [1]}
semantic_models:
  - {name: sm, model: "ref('m')", measures: [{name: total, agg: sum, create_metric: yes}]}
metrics:
  - {name: k, label: K, type: derived, type_params: {measure: {name: total}, metrics: [{name: total}]}}
saved_queries:
  - {name: q, query_params: {metrics: [total]}, exports: [{name: x}]}
""")


def spoiled(value):
    """Copies with one value, at any depth, replaced."""
    yield from (5, [{"a": 1}], None)
    if isinstance(value, dict):
        for key, item in value.items():
            yield from ({**value, key: other} for other in spoiled(item))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from ([*value[:index], other, *value[index + 1 :]] for other in spoiled(item))


@pytest.mark.parametrize("section", SECTIONS)
def test_the_rest_of_the_project_loads(tmp_path, section):
    loaded = Loaded(tmp_path, {**FILES, "models/good.sql": "", "models/p.yml": json.dumps(SECTIONS)})
    assert loaded.manifest.diagnostics == []
    for entries in spoiled(SECTIONS[section]):
        loaded.edit({"models/p.yml": json.dumps({**SECTIONS, section: entries})})
        assert loaded.sql("{{ graph.nodes['model.shop.good'].name if execute }}") == "good", entries
        assert "model.shop.good" in loaded.written()["nodes"], entries
