"""`check` and `impact`, on a project that is never built."""

import json
import subprocess
import sys

import pytest
import yaml

from rpc_server import Workspace
from rpc_server.adapters.duckdb.describer import DuckDBDescriber
from rpc_server.errors import InvalidParams
from tests.support.editor import MARK, Desk, unmark
from tests.support.server import DUCKDB, write_project

PROPERTIES = """\
models:
  - name: orders
    columns:
      - name: id
        data_tests: [unique]
      - name: amount
        data_tests:
          - not_null
          - accepted_values: {arguments: {values: [10], quote: false}}
  - name: doubled
    columns:
      - name: twice
        data_tests: [not_null]
exposures:
  - {name: revenue, type: dashboard, owner: {name: Finance}, depends_on: [ref('report')]}
  - {name: people, type: dashboard, owner: {name: Sales}, depends_on: [ref('users')]}
unit_tests:
  - name: doubles
    model: doubled
    given: [{input: ref('orders'), rows: [{amount: 1}]}]
    expect: {rows: [{twice: 2}]}
"""
PROJECT = {
    "dbt_project.yml": "name: shop\nversion: '1.0'\nprofile: shop\n",
    "seeds/raw_orders.csv": "id,user_id,amount,day\n1,1,10,2024-01-01\n",
    "models/orders.sql": "select id, user_id, amount, day from {{ ref('raw_orders') }}",
    "models/doubled.sql": "select id, amount * 2 as twice from {{ ref('orders') }}",
    "models/report.sql": "select sum(twice) as total from {{ ref('doubled') }}",
    "models/large.sql": "with o as (select * from {{ ref('orders') }}) select id from o where amount > 5",
    "models/paired.sql": "select a.id from {{ ref('orders') }} a join {{ ref('orders') }} b using (amount)",
    "models/counted.sql": "select count(*) as n from {{ ref('orders') }} group by amount order by amount",
    "models/users.sql": "select distinct user_id from {{ ref('orders') }}",
    "tests/positive.sql": "select * from {{ ref('orders') }} where amount < 0",
    "tests/dated.sql": "select * from {{ ref('orders') }} where day is null",
    "models/schema.yml": PROPERTIES,
}
RENAMED = {"models/orders.sql": "select id, user_id, amount as price, day from {{ ref('raw_orders') }}"}
CONTRACT = "models:\n  - name: m\n    config: {contract: {enforced: true}}\n    columns:\n      - "


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    blank = dict.fromkeys(("models/m.sql", "models/n.sql"), "select 1 as a") | {"models/m.yml": "", "macros/m.sql": ""}
    with Desk(tmp_path_factory.mktemp("shop"), PROJECT | blank) as desk:
        yield desk


def short(unique_id):
    return unique_id.split(".")[2]


def test_a_sound_project(shop):
    report = shop.check_project()
    assert (report.diagnostics, report.partly_checked) == ([], [])
    assert not (shop.folder / DUCKDB["path"]).exists()


@pytest.mark.parametrize(
    ("files", "code", "words"),
    [
        ({"models/m.sql": "\n\n  select ▸nope from {{ ref('orders') }}"}, "unknown_column", "in orders"),
        ({"models/m.sql": "\r\nselect 1,\r\n  ▸nope\r\nfrom {{ ref('orders') }}\r\n"}, "unknown_column", "nope"),
        ({"models/m.sql": "select ▸lower(twice) from {{ ref('doubled') }}"}, "type_mismatch", "lower(INTEGER)"),
        ({"models/m.sql": "select 1\nfrom {{ ▸ref('ordrs') }}, {{ ▸ref('ordes') }}"}, "jinja", "Did you mean 'orders'"),
        ({"models/m.sql": "select 1\n{% if a ▸= 1 %}{% endif %}{% if b ▸= 1 %}{% endif %}"}, "jinja", "=="),
        ({"macros/m.sql": "\n{% macro m() %}\n{% if a ▸= 1 %}{% endif %}{% endmacro %}"}, "jinja", "=="),
        ({"macros/m.sql": "\n{% macro m() %}\n▸{% if a %}{% endmacro %}"}, "jinja", "endif"),
        ({"models/m.sql": "\n{{ config(materialized='▸tabel') }} select 1"}, "config", "Did you mean 'table'"),
        ({"models/m.yml": "models:\n  - name: m\n    config: {materialized: ▸tabel}"}, "config", "tabel"),
        ({"models/m.sql": "{{ config(▸materialised='table') }} select 1"}, "config", "Did you mean 'materialized'"),
        (
            {"models/m.sql": "{{ config(materialized='incremental', incremental_strategy='▸merg') }} select 1"},
            "config",
            "merge",
        ),
        (
            {"models/m.sql": "{{ config(materialized='incremental', unique_key=['a', '▸b']) }} select 1 a"},
            "unknown_column",
            "unique_key",
        ),
        ({"models/m.yml": "models:\n  - name: m\n    columns: [{name: a}, {name: ▸b}]"}, "undefined_column", "'b'"),
        ({"models/m.yml": "models:\n  - name: m\n▸\tcolumns: []"}, "project", "Invalid YAML"),
        ({"models/m.yml": CONTRACT + "{name: ▸a, data_type: date}"}, "contract", "INTEGER in the SQL"),
        (
            {"models/m.yml": CONTRACT + "{name: a, data_type: int4}\n      - {name: ▸b, data_type: int}"},
            "contract",
            "'b'",
        ),
        (
            {
                "models/m.yml": CONTRACT.replace(": m", ": ▸m") + "{name: a, data_type: int}",
                "models/m.sql": "select 1 a, 2 b",
            },
            "contract",
            "'b'",
        ),
    ],
)
def test_a_mistake_is_found_where_it_was_typed(shop, files, code, words):
    found = shop.check_project({path: unmark(text)[0] for path, text in files.items()}).diagnostics
    assert [(each.file, each.line, each.column) for each in found] == [
        (path, *place) for path, text in files.items() if MARK in text for place in unmark(text)[1]
    ], found
    assert (found[0].code, words in found[0].message) == (code, True), found


def test_what_a_hook_creates_is_no_unknown_function(shop):
    hook = "{{ config(pre_hook='create or replace macro triple(a) as 3 * a') }}"
    assert shop.check_project({"models/m.sql": hook + "select triple(1) as a"}).diagnostics == []
    assert shop.check_project({"models/m.sql": hook + "select tripl(1) as a"}).diagnostics[0].code == "unknown_function"


def test_a_rename_reports_all_that_it_breaks_and_impact_foresees_it(shop):
    found = {(short(each.unique_id), each.severity) for each in shop.check_project(RENAMED).diagnostics}
    errors = {"doubled", "large", "paired", "counted", "positive", "doubles"}
    errors |= {"not_null_orders_amount", "accepted_values_orders_amount__False__10"}
    followers = {"report", "not_null_doubled_twice", "revenue"}
    assert found >= {(name, "warning") for name in followers} | {(name, "error") for name in errors - {"doubles"}}
    reported = {each.unique_id for each in shop.check_project(RENAMED).diagnostics} - {"model.shop.orders"}
    assert {each.unique_id for each in shop.impact("orders", "amount").nodes} == reported
    assert len(reported) == len(errors | followers)


def test_impact_says_how_a_column_is_used(shop):
    answer = shop.impact("orders", "AMOUNT")
    assert {each.name: each.uses for each in answer.nodes if each.resource_type in ("model", "exposure")} == {
        "doubled": ["select"],
        "report": ["select"],
        "large": ["filter"],
        "paired": ["join"],
        "counted": ["group", "order"],
        "revenue": ["exposure"],
    }
    report = next(each for each in answer.nodes if each.name == "report")
    assert (report.depth, report.reads, report.columns, answer.untraced) == (
        2,
        ["model.shop.doubled.twice"],
        ["total"],
        [],
    )
    assert [each.name for each in shop.impact("users").nodes] == ["people"]
    with pytest.raises(InvalidParams, match="Did you mean 'amount'"):
        shop.impact("orders", "amout")


def test_only_what_an_edit_reaches_is_bound_again(shop, monkeypatch):
    shop.check_project()
    bound, describe = [], DuckDBDescriber.describe
    monkeypatch.setattr(DuckDBDescriber, "describe", lambda *given: bound.append(given) or describe(*given))
    shop.check_project({"models/orders.sql": PROJECT["models/orders.sql"] + " where id > 0"})
    assert len(bound) == 1
    shop.check_project({"models/doubled.sql": "select id, amount / 2 as twice from {{ ref('orders') }}"})
    assert len(bound) == 4


def test_an_edit_reaches_a_macro_that_wrote_nothing_on_a_later_build(desk):
    model = "{{ config(materialized='incremental') }} select 1 as a{% if is_incremental() %}{{ only() }}{% endif %}"
    shop = desk({"models/later.sql": model, "macros/only.sql": "{% macro only() %}{% endmacro %}"})
    assert shop.check_project().diagnostics == []
    [problem] = shop.check_project({"macros/only.sql": "{% macro only() %} where nope{% endmacro %}"}).diagnostics
    assert (problem.file, problem.code) == ("models/later.sql", "unknown_column")


def test_lines_of_yaml_are_counted_as_an_editor_counts_them(desk):
    properties = 'models:\n  - name: one\n    description: "a\u2028    b"\n    columns:\n      - name: nope\n'
    [problem] = desk({"models/one.sql": "select 1 as a", "models/one.yml": properties}).check_project().diagnostics
    assert (problem.file, problem.line) == ("models/one.yml", 5)


def test_the_warehouse_is_asked_once_for_its_functions(desk, monkeypatch):
    shop = desk({f"models/{name}.sql": f"select {name}(1) as a" for name in ("mine", "nope", "nada")})
    shop.execute("create macro mine(a) as a")
    asked, names = [], DuckDBDescriber.defined_names
    monkeypatch.setattr(DuckDBDescriber, "defined_names", lambda *given: asked.append(given) or names(*given))
    monkeypatch.setattr("rpc_server.editor.inference._THREADS", 1)
    unknown = [each.file for each in shop.check_project().diagnostics if each.code == "unknown_function"]
    assert unknown == ["models/nada.sql", "models/nope.sql"]
    assert len(asked) == 1
    bound, describe = [], DuckDBDescriber.describe
    monkeypatch.setattr(DuckDBDescriber, "describe", lambda *given: bound.append(given[1]) or describe(*given))
    shop.execute("create macro nada(a) as a")
    assert [each.file for each in shop.check_project().diagnostics if each.code == "unknown_function"] == unknown[1:]
    assert bound == ["select nada(1) as a"]


def test_postgres_is_asked_and_nothing_is_written(tmp_path, postgres):
    files = {
        "models/sources.yml": "sources: [{name: s, schema: public, tables: [{name: keyed}]}]",
        "models/by_key.sql": "select id, name, nextval('numbers') from {{ source('s', 'keyed') }} group by id",
        "models/m.sql": "select id + name as a from {{ ref('by_key') }}",
        "models/n.sql": "select id,\n  id from {{ ref('by_key') }}",
    }
    with Desk(tmp_path, PROJECT | files, postgres.create_database()) as desk:
        desk.execute("create table keyed (id int primary key, name text); create sequence numbers")
        state = "select (select count(*) from pg_class), is_called from numbers"
        before = desk.execute(state)
        found = [(each.file, each.line, each.code) for each in desk.check_project().diagnostics]
        assert found == [("models/m.sql", 1, "type_mismatch"), ("models/n.sql", 2, "repeated_column")]
        assert desk.execute(state) == before


def test_the_methods(tmp_path):
    with Workspace.open(write_project(tmp_path, PROJECT | RENAMED), profiles_dir=tmp_path, watch=False) as workspace:
        assert {each["file"] for each in workspace.check(select="large users")["diagnostics"]} == {"models/large.sql"}
        assert workspace.check(unsaved={"models/orders.sql": PROJECT["models/orders.sql"]})["diagnostics"] == []
        assert [each["name"] for each in workspace.impact("orders", column="user_id")["nodes"]] == ["users", "people"]


def test_the_command(tmp_path, request):
    folder = write_project(tmp_path / "a,b", PROJECT | RENAMED)
    [hook] = yaml.safe_load((request.config.rootpath / ".pre-commit-hooks.yaml").read_text())

    def check(*flags):
        command = [sys.executable, "-m", "rpc_server", *hook["entry"].split()[1:], "--project-dir", folder]
        done = subprocess.run(
            [*command, "--profiles-dir", folder, *flags], cwd=tmp_path, capture_output=True, text=True
        )
        return done.returncode, done.stdout

    message = "Unknown column 'amount' in orders."
    assert check("-s", "doubled", "--exclude", "resource_type:test", "resource_type:unit_test") == (
        1,
        f"a,b/models/doubled.sql:1:12: error: {message} [unknown_column]\n",
    )
    annotation = (
        f"::error file=a%2Cb/models/doubled.sql,line=1,col=12,endLine=1,endColumn=18,title=unknown_column::{message}"
    )
    assert annotation in check("--format", "github")[1].splitlines()
    status, output = check("--select", "users", "--format", "json")
    assert (status, json.loads(output)["diagnostics"]) == (0, [])
