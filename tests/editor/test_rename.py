"""A rename either keeps what the project means, or is refused at the place that stands in the way."""

import random
import re
from contextlib import suppress

import pytest

from rpc_server import Workspace
from rpc_server.editor.renaming.draft import RenameRefused
from tests.support.editor import MARK, SHOP
from tests.support.renaming import built, renamed_files
from tests.support.server import write_files, write_project

IN_MEMORY = {"type": "duckdb", "path": ":memory:"}
A, B, C, YAML, MACROS = "models/a.sql", "models/b.sql", "models/c.sql", "models/schema.yml", "macros/m.sql"
PROJECT = "name: shop\nprofile: shop\n"
BASE = {
    "seeds/raw.csv": "id,cents,kind\n1,100,x\n2,250,y\n",
    A: "select id, cents as ▸amount, kind from {{ ref('raw') }}",
    "models/other.sql": "select 1 as id, 7 as amount",
    MACROS: "{% macro half(column) %}{{ column }} / 2{% endmacro %}",
}
FROM_A, JOINED = "from {{ ref('a') }}", "from {{ ref('a') }} a join {{ ref('other') }} o"
MODEL = {A: BASE[A].replace(MARK, ""), B: "select * from {{ ref('▸a') }}"}
MACRO = {A: BASE[A].replace(MARK, ""), B: "select {{ ▸half('4') }} as n"}


def attempt(folder, files, new="total"):
    """In `files`, `«old|new»` is text that the rename must change. Return what it did change, and what it had to."""
    files = BASE | files
    before = {path: _side(text, 0) for path, text in files.items()}
    path = [path for path, text in before.items() if MARK in text][-1]
    write_project(folder, {name: text.replace(MARK, "") for name, text in before.items()}, IN_MEMORY)
    with Workspace.open(folder, profiles_dir=folder, watch=False) as workspace:
        changed = renamed_files(workspace, path, before[path].index(MARK), new)
    return changed, {path: _side(text, 1).replace(MARK, "") for path, text in files.items() if "«" in text}


def _side(text, side):
    first, *others = text.split("«")
    return first + "".join(each.partition("»")[0].split("|")[side] + each.partition("»")[2] for each in others)


AMOUNT = "«amount|total»"
RENAMED = {A: "select id, cents as «▸amount|total», kind from {{ ref('raw') }}"}
COLUMN_CASES = {
    "through stars, CTEs and an alias": {
        B: f"with x as (select * {FROM_A}) select * from x where x.{AMOUNT} > 100 -- amount",
        C: f"select sum({AMOUNT}) as amount, 'amount' as label from {{{{ ref('b') }}}}",
        "models/d.sql": "select amount from {{ ref('c') }}",
    },
    "not another table's": {B: f'select a."{AMOUNT}" as mine, o.amount {JOINED} using (id)'},
    "from a use downstream": {
        A: f"select id, cents as {AMOUNT}, kind from {{{{ ref('raw') }}}}",
        B: f"select «▸AMOUNT|total» {FROM_A} order by {AMOUNT}",
    },
    "a seed's column gets an alias": {
        A: "select «▸cents|cents as total» from {{ ref('raw') }} where cents > 0 order by «cents|total»",
        B: f"select «cents|total» {FROM_A}",
    },
    "a union's first side names it": {
        B: f"select amount from {{{{ ref('other') }}}} union all select {AMOUNT} {FROM_A}",
        C: "select amount from {{ ref('b') }}",
    },
    "strings that Jinja makes columns of": {
        B: f"select {{{{ half('{AMOUNT}') }}}} as half {FROM_A}",
        C: f"{{% for c in ['id', '{AMOUNT}'] %}}select {{{{ c }}}} as v {FROM_A} union all {{% endfor %}}select 0",
    },
    "an incremental model": {
        B: f"{{{{ config(materialized='incremental', unique_key=['{AMOUNT}'], tags=['amount']) }}}} select * {FROM_A}\n"
        f"{{% if is_incremental() %}}where {AMOUNT} > (select max({AMOUNT}) from {{{{ this }}}}){{% endif %}}"
    },
    "configs as a dictionary": {
        B: f"{{{{ config({{'meta': {{'unique_key': 'amount'}}, 'cluster_by': ['id', 'abs({AMOUNT})']}}) }}}}"
        f" select * {FROM_A}"
    },
    "properties and tests": {
        B: f"select id, {AMOUNT} {FROM_A}",
        "tests/positive.sql": f"select * {FROM_A} where {AMOUNT} < 0",
        YAML: f"""
models:
  - name: a
    description: Has an amount.
    config: {{materialized: table, contract: {{enforced: true}}}}
    columns:
      - {{name: id, data_type: int}}
      - name: {AMOUNT}
        data_type: int
        data_tests:
          - not_null: {{config: {{where: "{AMOUNT} > 0 and kind != 'amount'"}}}}
          - relationships: {{arguments: {{to: ref('b'), field: {AMOUNT}}}}}
      - name: kind
        data_type: text
        data_tests: [{{accepted_values: {{arguments: {{values: [x, y, amount]}}}}}}]
  - name: other
    columns:
      - name: amount
        data_tests:
          - relationships: {{arguments: {{to: ref('a'), field: {AMOUNT}}}, config: {{severity: warn}}}}
unit_tests:
  - name: passes_on
    model: b
    given: [{{input: ref('a'), rows: [{{id: 1, {AMOUNT}: 5}}]}}]
    expect:
      format: csv
      rows: |
        id,{AMOUNT}
        1,5
""",
    },
}


@pytest.mark.parametrize("files", COLUMN_CASES.values(), ids=COLUMN_CASES)
def test_a_renamed_column_gives_the_same_rows(tmp_path, files):
    changed, expected = attempt(tmp_path, RENAMED | files)
    assert changed == expected
    before = built(tmp_path)
    write_files(tmp_path, changed)
    assert built(tmp_path) == before
    assert "error" not in before[0]


def test_a_measure_keeps_its_name(tmp_path):
    semantic = """
semantic_models:
  - name: s
    model: ref('a')
    entities: [{name: id, type: primary}]
    measures:
      - name: amount # all of it«|
        expr: total»
        agg: sum
      - {name: double, agg: sum, expr: «amount|total» * 2}
"""
    changed, expected = attempt(tmp_path, RENAMED | {YAML: semantic})
    assert changed == expected


def test_a_renamed_model_gives_the_same_rows(tmp_path):
    files = MODEL | {
        "dbt_project.yml": PROJECT + "models:\n  shop:\n    «a|total»: {+materialized: table, +schema: x}\n",
        B: "-- a\nselect a.id from {{ ref('«▸a|total»') }}«| as a» where a.id > 1",
        C: "with a as (select * from {{ ref('shop', \"«a|total»\") }}) select a.id from a",
        "macros/peek.sql": "{% macro peek() %}{{ ref('«a|total»') }}{% endmacro %}",
        YAML: """
models:
  - name: "«a|total»"
    description: See ref('a').
    columns: [{name: id, data_tests: [unique, {relationships: {arguments: {to: "ref('«a|total»')", field: id}}}]}]
exposures:
  - {name: a, type: dashboard, owner: {name: a}, depends_on: ["ref('«a|total»')"]}
unit_tests:
  - {name: u, model: «a|total», given: [{input: ref('raw'), rows: [{id: 1}]}], expect: {rows: [{id: 1}]}}
""",
    }
    changed, expected = attempt(tmp_path, files)
    assert changed == expected | {A: None, "models/total.sql": files[A]}
    statuses, rows = built(tmp_path)
    write_files(tmp_path, changed)
    rows["total"] = rows.pop("a")
    assert built(tmp_path) == (statuses, rows)
    assert "error" not in statuses


def test_a_renamed_macro_gives_the_same_rows(tmp_path):
    files = MACRO | {
        "dbt_project.yml": PROJECT + "on-run-start: ['select {{ «half|total»(1) }}']\n",
        MACROS: "{% macro «half|total»(c) %}{{ c }} / 2{% endmacro %}\n"
        "{% macro quarter(c) %}{{ shop.«half|total»(«half|total»(c)) }}{% endmacro %}",
        B: "{{ config(post_hook='select {{ «half|total»(2) }}') }} select {{ «▸half|total»(4) }} as half, 'half' as t",
        C: "{% set half = 3 %}select {{ half }} as n, {{ quarter(8) }} as q",
        YAML: "macros: [{name: «half|total», description: half}]\nunit_tests:\n"
        "- {name: u, model: b, given: [], overrides: {macros: {shop.«half|total»: 5}}, expect: {rows: [{t: half}]}}",
    }
    changed, expected = attempt(tmp_path, files)
    assert changed == expected
    before = built(tmp_path)
    write_files(tmp_path, changed)
    assert built(tmp_path) == before


def test_a_cte_is_renamed_in_its_query(tmp_path):
    changed, expected = attempt(tmp_path, {B: "with «▸x|total» as (select 1 as x) select «x|total».x from «x|total»"})
    assert changed == expected


SNAPSHOT = "{% snapshot s %}{{ config(unique_key='id', strategy='check', check_cols='all') }}\nselect * "
FOR_PROD = "\n{% if target.name == 'prod' %}"
# Each has its files, the file and line that the refusal names, and some of its words.
REFUSALS = [
    ({B: f"select 1 as n\n{JOINED} using (amount)"}, B, 2, "USING"),
    ({B: f"select amount {FROM_A} union by name select amount from {{{{ ref('other') }}}}"}, B, 1, "UNION BY NAME"),
    ({B: "select 1 as n from {{ ref('a') }} natural join\n{{ ref('other') }}"}, B, 2, "NATURAL JOIN"),
    ({B: f"select\ncolumns('^am') {FROM_A}"}, B, 1, "COLUMNS"),
    ({B: f"select\nto_json(t) as j {FROM_A} t"}, B, 2, "whole row"),
    ({B: f"select * {FROM_A} unpivot (v for k in (id, amount))"}, B, 1, "PIVOT"),
    ({B: f"select amount,\n1 as total {FROM_A}"}, B, 2, "already has"),
    ({B: f"select 1 as total {FROM_A}\nwhere total > amount"}, B, 2, "would mean another column"),
    ({B: f"select id, sum(amount) as amount {FROM_A} group by 1\nhaving amount > 1"}, B, 2, "alias"),
    ({B: f"select id {FROM_A}{FOR_PROD}where amount > 1{{% endif %}}"}, B, 2, "for this target"),
    ({B: f"select 1 as n{FOR_PROD}, amount {FROM_A}{{% endif %}}"}, B, 2, "for this target"),
    ({B: f"{{{{ config(enabled=false) }}}}\nselect amount {FROM_A}"}, B, 2, "not built"),
    ({B: f"select\n{{{{ 'amo' ~ 'unt' }}}} as n {FROM_A}"}, B, 2, "Jinja makes the name"),
    (
        {B: f"{{% for c in ['amount'] %}}select\n{{{{ c }}}} as v, '{{{{ c }}}}' as k {FROM_A}{{% endfor %}}"},
        B,
        2,
        "Jinja",
    ),
    (
        {B: f"select {{{{ m() }}}} as n {FROM_A}", MACROS: "{% macro m() %}\namount{% endmacro %}"},
        MACROS,
        2,
        "macro 'm'",
    ),
    ({MACROS: f"{{% macro m() %}}\nselect amount {FROM_A}{{% endmacro %}}"}, MACROS, 2, "may read"),
    ({B: "select amount\nfrom main.a"}, B, 2, "without `ref`"),
    ({B: f"select amount frm {FROM_A} x y"}, B, 1, "cannot be read"),
    ({B: f"select amount {FROM_A}\n{{% if %}}"}, B, 2, "has an error"),
    ({"models/p.py": "def model(dbt, session):\n    return dbt.ref('a')"}, "models/p.py", 1, "not SQL"),
    ({"snapshots/s.sql": SNAPSHOT + FROM_A + "{% endsnapshot %}"}, "snapshots/s.sql", 1, "history"),
    (
        {B: "{{ config(materialized='incremental', on_schema_change='sync_all_columns') }}select * " + FROM_A},
        B,
        1,
        "NULL",
    ),
    ({"dbt_project.yml": PROJECT + "models: {shop: {a: {+unique_key: amount}}}"}, "dbt_project.yml", 3, "unique_key"),
    ({B: f"{{{{ config(post_hook='select amount from {{{{ this }}}}') }}}} select * {FROM_A}"}, B, 1, "hook"),
    ({B: f"{{{{ config(warehouse='amount') }}}} select * {FROM_A}"}, B, 1, "`warehouse`"),
    ({YAML: "models:\n- {name: a, columns: &c [{name: amount}]}\n- {name: other, columns: *c}"}, YAML, 2, "anchor"),
    ({A: "select ▸cents as amount from {{ ref('raw') }}"}, A, 1, "the seed 'raw'"),
    (MODEL | {C: "select * from main.a"}, C, 1, "without `ref`"),
    (MODEL | {C: "{% for m in ['a'] %}select * from {{ ref(m) }}{% endfor %}"}, C, 1, "may be the model's name"),
    (MODEL | {C: "select * from {{ ref(var('v', 'ab')[:1]) }}"}, C, 1, "would break"),
    (MODEL | {A: "select '{{ this.name }}' as origin"}, A, 1, "would change"),
    (MODEL | {"models/total.sql": "select 1 as n"}, "models/total.sql", 1, "already has"),
    (MODEL | {"selectors.yml": "selectors:\n- {name: s, definition: a+}"}, "selectors.yml", 2, "selector"),
    (MACRO | {C: "{% set f = half %}select {{ f(1) }} as n, {{ half(1) }} as m"}, C, 1, "or a variable"),
    (MACRO | {C: "{% set total = 1 %}select {{ half(total) }} as n"}, C, 1, "already uses"),
    (MACRO | {"macros/t.sql": "{% macro total() %}{% endmacro %}"}, "macros/t.sql", 1, "already has"),
    ({MACROS: "{% macro ▸generate_alias_name(a, node) %}{{ node.name }}{% endmacro %}"}, MACROS, 1, "dbt calls it"),
    ({B: "with ▸x as (select 1 as n)\nselect x as j from x"}, B, 2, "would break"),
    ({B: f"select ▸x.id {FROM_A} x"}, B, 1, "no model, macro, column or CTE"),
]


@pytest.mark.parametrize(("files", "file", "line", "said"), REFUSALS, ids=[each[3] for each in REFUSALS])
def test_an_unsafe_rename_is_refused_at_its_place(tmp_path, files, file, line, said):
    with pytest.raises(RenameRefused) as refusal:
        attempt(tmp_path, files)
    assert said in refusal.value.message
    assert (refusal.value.file, refusal.value.line) == (file, line)


@pytest.mark.parametrize("new", ["two words", "", "1st", "select", "null", "join", "kind"])
def test_a_new_name_that_cannot_work_is_refused(tmp_path, new):
    with pytest.raises(RenameRefused):
        attempt(tmp_path, {B: f"select amount {FROM_A}"}, new)


def test_many_renames_in_a_row_leave_every_row_as_it_was(tmp_path):
    """Each rename starts at a random word of a random file, SQL or YAML, and may be refused."""
    files = SHOP | BASE | COLUMN_CASES["through stars, CTEs and an alias"] | {"models/visits.sql": "select 1 as n"}
    shop = write_project(tmp_path, {path: _side(text, 0).replace(MARK, "") for path, text in files.items()}, IN_MEMORY)
    statuses, rows = built(shop)
    rng, done = random.Random(1), 0
    with Workspace.open(shop, profiles_dir=shop, watch=False) as workspace:
        for number in range(80):
            file = rng.choice(sorted([*shop.glob("models/*"), *shop.glob("macros/*")]))
            offset = rng.choice(list(re.finditer(r"\w+", file.read_text()))).start()
            with suppress(RenameRefused):
                write_files(
                    shop, renamed_files(workspace, file.relative_to(shop).as_posix(), offset, f"name_{number % 30}")
                )
                workspace.call("reload")
                done += 1
    later_statuses, later_rows = built(shop)
    assert done > 20
    assert (later_statuses, sorted(later_rows.values(), key=repr)) == (statuses, sorted(rows.values(), key=repr))
