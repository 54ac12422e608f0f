"""The templater on a project: which node a file is, its settings, its errors, and sqlfluff's own command."""

import json
import subprocess
import sys

import duckdb
import pytest
from sqlfluff.core.errors import SQLFluffUserError

from tests.support.server import write_files, write_project

PROFILES = """\
shop:
  target: dev
  outputs:
    dev: {type: duckdb, path: shop.duckdb}
    prod: {type: duckdb, path: shop.duckdb, schema: prod}
"""
CONFIG = "[sqlfluff]\ntemplater = rpc-server\ndialect = duckdb\nrules = CP01,LT01,LT12,JJ01\n"
FILES = {
    "profiles.yml": PROFILES,
    ".sqlfluff": CONFIG,
    "macros/cents.sql": "{% macro cents(x) %}{{ x }}   /   100{% endmacro %}",
    "models/base.sql": "{{ config(materialized='ephemeral') }}\nSELECT   1 as id",
    "models/child.sql": "select {{ cents('id') }} from {{ ref('base') }}\n",
    "models/own.sql": "select {{ var('n', 0) }} from {{ this }}\n",
    "models/off.sql": "{{ config(enabled=false) }} select 1",
    "models/bad_ref.sql": "select 1\nfrom {{ ref('nothing') }}\n",
    "models/bad_macro.sql": "select\n{{ nothing() }}\n",
    "models/bad_tag.sql": "select 1\n\n{% if %}\n",
    "models/asks.sql": "{% set rows = run_query('select * from not_built') %}select 1\n",
    "models/writes.sql": "{% do run_query('delete from kept') %}"
    "select {{ run_query('select count(*) from kept').rows[0][0] if execute }}\n",
    "models/grows.sql": "{{ config(materialized='incremental', alias='kept') }}select {{ is_incremental() }}\n",
    "snapshots/two.sql": "".join(
        f"{{% snapshot {name} %}}{{{{ config(unique_key='id', strategy='check', check_cols='all') }}}}"
        f"select 1 as {name};\n{{% endsnapshot %}}"
        for name in ("one", "two")
    ),
    "tests/singular.sql": "select * from {{ ref('own') }}\n",
    "scripts/loose.sql": "select 1",
    "packages.yml": "packages: [{local: dbt_packages/tools}]",
    "dbt_packages/tools/dbt_project.yml": "name: tools",
    "dbt_packages/tools/models/days.sql": "select 1",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = write_project(tmp_path_factory.mktemp("shop"), FILES)
    with duckdb.connect(folder / "shop.duckdb") as connection:
        connection.execute("create table kept as select 1 as id")
    return folder


@pytest.fixture(scope="module")
def linter(folder, linter_for):
    return linter_for(folder)


def render(linter, path):
    return linter.render_string(path.read_text(), str(path), linter.config, "utf-8")


def sql(linter, path):
    return render(linter, path).templated_variants[0].templated_str


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("models/child.sql", "select id   /   100 from __dbt__cte__base\n"),
        ("models/base.sql", "\nSELECT   1 as id"),
        ("models/writes.sql", "select 1\n"),
        ("models/grows.sql", "select True\n"),
        ("snapshots/two.sql", "select 1 as one;\nselect 1 as two;\n"),
        ("tests/singular.sql", 'select * from "shop"."main"."own"\n'),
    ],
)
def test_a_file_is_rendered_as_its_node(linter, folder, name, expected):
    assert sql(linter, folder / name) == expected


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("models/off.sql", "it is disabled"),
        ("macros/cents.sql", "it is a macro"),
        ("dbt_packages/tools/models/days.sql", "it belongs to the package tools"),
        ("scripts/loose.sql", "it is not a model"),
        ("models/asks.sql", "it does not compile: Catalog Error"),
    ],
)
def test_other_files_are_skipped_with_the_reason(linter, folder, name, reason, caplog):
    rendered = render(linter, folder / name)
    assert (rendered.templated_variants, rendered.templater_violations) == ([], [])
    assert reason in caplog.text


@pytest.mark.parametrize(("name", "line", "words"), [("ref", 2, "nothing"), ("macro", 2, "nothing"), ("tag", 3, "")])
def test_a_mistake_is_a_violation_on_its_line(linter, folder, name, line, words):
    [violation] = render(linter, folder / f"models/bad_{name}.sql").templater_violations
    assert (violation.rule_code(), violation.line_no) == ("TMP", line)
    assert words in violation.desc()


def test_the_settings_of_the_dbt_templater_apply_below_our_own(folder, linter_for, tmp_path):
    (tmp_path / "link").symlink_to(folder)
    theirs = {"project_dir": str(tmp_path / "link"), "target": "prod", "context": {"n": 1}}
    linter = linter_for(folder, {"dbt": theirs | {"dbt_skip_compilation_error": False}})
    assert sql(linter, folder / "models/own.sql") == 'select 1 from "shop"."prod"."own"\n'
    assert "not_built" in render(linter, folder / "models/asks.sql").templater_violations[0].desc()
    linter = linter_for(folder, {"dbt": theirs, "rpc-server": {"context": {"n": 2}}})
    assert sql(linter, tmp_path / "link/models/own.sql") == 'select 2 from "shop"."prod"."own"\n'


def test_a_missing_project_says_which_setting_to_give(folder, linter_for, tmp_path):
    with pytest.raises(SQLFluffUserError, match="Set `project_dir`"):
        render(linter_for(tmp_path), folder / "models/own.sql")


def test_a_linter_that_is_kept_sees_new_files(linter, folder):
    render(linter, folder / "models/own.sql")
    write_files(folder, {"models/new.sql": "select '{{ this.name }}'"})
    assert sql(linter, folder / "models/new.sql") == "select 'new'"


def sqlfluff(folder, *arguments, text=None):
    command = [sys.executable, "-m", "sqlfluff", *arguments]
    return subprocess.run(command, cwd=folder, input=text, capture_output=True, text=True, timeout=120, check=False)


def test_the_command_fixes_unsaved_text_as_its_model(folder):
    text = "{{ log('noise', true) }}select  {{this.name}} FROM {{ ref('child') }}"
    done = sqlfluff(folder, "fix", "-", "--stdin-filename", "models/own.sql", text=text)
    assert done.stdout == "{{ log('noise', true) }}select {{ this.name }} from {{ ref('child') }}\n", done.stderr


def test_the_command_works_in_several_processes_and_with_crlf(tmp_path):
    text = "select\r\n{% for n in [1, 2] %}\r\n    {{ n }}  AS a{{ n }},\r\n{% endfor %}\r\n    0\r\n\r\n"
    files = {"models/a.sql": text, "models/b.sql": "select * FROM {{ ref('a') }}", ".sqlfluff": CONFIG}
    write_project(tmp_path, files)
    done = sqlfluff(tmp_path, "lint", "models", "--processes", "2", "--format", "json")
    found = {
        each["filepath"]: {(one["code"], one["start_line_no"]) for one in each["violations"]}
        for each in json.loads(done.stdout)
    }
    assert found == {
        "models/a.sql": {("LT01", 3), ("CP01", 3), ("LT12", 6)},
        "models/b.sql": {("CP01", 1), ("LT12", 1)},
    }
    assert (tmp_path / "target" / "rpc_server_state.msgpack").exists()
    sqlfluff(tmp_path, "fix", "models/a.sql")
    assert (tmp_path / "models/a.sql").read_text() == text.replace("\r", "").replace("  AS", " as")[:-1]
