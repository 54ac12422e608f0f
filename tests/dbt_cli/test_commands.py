"""Each of dbt's commands."""

import json
import re
import signal
import subprocess
import sys
import urllib.error
import urllib.request
from pathlib import Path

import pytest

from rpc_server import DBT_VERSION
from tests.support.server import write_files

RPC_DBT = Path(sys.executable).with_name("rpc-dbt")
UNIQUE = "models: [{name: orders, columns: [{name: id, data_tests: [unique]}]}]"


def artifact(project, name):
    return json.loads((project / "target" / f"{name}.json").read_text())


def statuses(project):
    return {each["unique_id"].split(".")[2]: each["status"] for each in artifact(project, "run_results")["results"]}


def test_build_prints_each_node_and_a_summary(dbt, project):
    done = dbt("build")
    assert done.status == 0
    assert re.search(
        r"^\d\d:\d\d:\d\d  2 of 4 OK created sql table model main.orders \.+ \[.* in [\d.]+s\]$", done.out, re.M
    )
    assert "  making totals\n" in done.out
    assert done.out.endswith("Done. PASS=4 WARN=0 ERROR=0 SKIP=0 NO-OP=0 REUSED=0 TOTAL=4\n")
    assert "Done. PASS=4" in (project / "logs/dbt.log").read_text()
    assert (
        artifact(project, "manifest")["metadata"]["invocation_id"]
        == artifact(project, "run_results")["metadata"]["invocation_id"]
    )


def test_a_failing_test_shows_its_rows_and_exits_with_1(dbt, project):
    write_files(project, {"models/properties.yml": UNIQUE})
    done = dbt("build")
    assert done.status == 1
    assert "Failure in test unique_orders_id (models/properties.yml)" in done.out
    assert re.search(r"unique_field +n_records\n.*\n +2 +2\n", done.out)
    assert "PASS=2 WARN=0 ERROR=1 SKIP=1" in done.out
    assert statuses(project)["unique_orders_id"] == "fail"


def test_errors_name_the_line_and_show_the_sql_around_it(dbt, project):
    write_files(project, {"models/bad.sql": "select 1,\n  {{ 2 }},\n  nope\n"})
    done = dbt("run -s bad")
    assert (done.status, "models/bad.sql, line 3" in done.out, re.search(r"3 \|\s+nope", done.out) is not None) == (
        1,
        True,
        True,
    )

    write_files(project, {"models/bad.sql": "select 1\nfrom {{ ref('nope') }}"})
    done = dbt("run -s orders")
    assert (done.status, "models/bad.sql, line 2" in done.out, "2 | from {{ ref('nope') }}" in done.out) == (
        2,
        True,
        True,
    )


def test_json_events_have_dbts_names_and_node_info(dbt, project, monkeypatch):
    monkeypatch.setenv("DBT_LOG_FORMAT", "json")
    monkeypatch.setenv("DBT_TARGET_PATH", "elsewhere")
    monkeypatch.setenv("DBT_LOG_PATH", "elsewhere")
    events = dbt("build").events
    results = [
        (e["info"]["name"], e["data"]["node_info"]["node_name"], e["data"]["node_info"]["node_status"])
        for e in events
        if e["info"]["name"].endswith("Result")
    ]
    assert results == [
        ("LogSeedResult", "raw", "success"),
        ("LogModelResult", "orders", "success"),
        ("LogTestResult", "not_null_orders_id", "pass"),
        ("LogModelResult", "totals", "success"),
    ]
    logged = next(e for e in reversed(events) if e["info"]["name"] == "JinjaLogInfo")
    assert (logged["info"]["msg"], logged["data"]["node_info"]["unique_id"]) == ("making totals", "model.shop.totals")
    recorded = json.loads((project / "elsewhere/run_results.json").read_text())
    assert {e["info"]["invocation_id"] for e in events} == {recorded["metadata"]["invocation_id"]}
    assert (project / "elsewhere/dbt.log").exists()
    assert not (project / "target").exists()


def test_compile_prints_the_named_node_or_inline_sql(dbt):
    sql = 'select sum(amount) as total from "shop"."main"."orders"'
    assert dbt("compile -s +totals").out.endswith(f"Compiled node 'totals' is:\n{sql}\n")
    assert dbt("-q compile -s totals") == (0, f"{sql}\n", "")
    assert json.loads(dbt("compile -qs totals --output json").out) == {"node": "totals", "compiled": sql}
    assert dbt("-q compile --inline \"{{ var('a') }}\" --vars 'a: 7'") == (0, "7\n", "")
    assert dbt("compile --inline '{{ nope() }}'").status == 2


@pytest.mark.parametrize("command", ["compile", "show -s broken", "docs generate"])
def test_a_command_that_builds_nothing_does_not_say_that_it_was_creating(dbt, project, command):
    (project / "models/broken.sql").write_text("{{ exceptions.raise_compiler_error('no good') if execute }}")
    done = dbt(command)
    assert done.status == 2
    assert "(models/broken.sql)" in done.out + done.err
    assert "no good" in done.out + done.err
    assert "creating" not in done.out + done.err


def test_show_prints_rows_and_writes_nothing(dbt, project):
    assert json.loads(dbt("-q show -s raw --limit 1 --output json").out) == {
        "node": "raw",
        "show": [{"id": "1", "amount": "1.5"}],
    }
    dbt("seed")
    shown = json.loads(dbt("-q show -s orders --limit 2 --output json --vars 'rate: 2'").out)
    assert shown == {"node": "orders", "show": [{"id": 1, "amount": 3}, {"id": 2, "amount": None}]}
    assert len(json.loads(dbt("-q show --inline 'from range(9)' --output json").out)["show"]) == 5
    assert len(json.loads(dbt("-q show --inline 'from range(9)' --output json --limit -1").out)["show"]) == 9
    assert dbt("show --inline 'delete from raw'").status == 2
    assert dbt("show -s totals").status == 2
    assert dbt("show --inline 'select count(*) as n from raw'").out.endswith(
        "Previewing inline node:\nn\n-\n3\n(1 row)\n"
    )
    assert artifact(project, "run_results")["args"]["which"] == "seed"


def test_list_and_parse_write_the_manifest(dbt, project):
    assert dbt("-q ls --resource-type model").out == "shop.orders\nshop.totals\n"
    assert json.loads(dbt("-q list -s totals --output json --output-keys name").out) == {"name": "totals"}
    (project / "target/manifest.json").unlink()
    assert dbt("parse --quiet --no-write-json") == (0, "", "")
    assert not (project / "target/manifest.json").exists()
    assert dbt("parse --quiet") == (0, "", "")
    assert "model.shop.orders" in artifact(project, "manifest")["nodes"]


def test_retry_runs_what_was_left_with_the_same_target_and_vars(dbt, project):
    outputs = {name: {"type": "duckdb", "path": f"{name}.duckdb"} for name in ("dev", "prod")}
    good = (project / "models/orders.sql").read_text()
    write_files(
        project,
        {
            "profiles.yml": json.dumps({"shop": {"target": "dev", "outputs": outputs}}),
            "models/orders.sql": f"{good} oops oops",
        },
    )
    assert dbt("retry").status == 2
    assert dbt("build -t prod --vars 'rate: 10'").status == 1
    assert dbt("retry").status == 1
    write_files(project, {"models/orders.sql": good})
    assert dbt("retry").status == 0
    assert statuses(project) == {"orders": "success", "not_null_orders_id": "pass", "totals": "success"}
    assert json.loads(dbt("-q show -t prod --inline 'from totals' --output json").out) == {"show": [{"total": 55}]}
    assert not (project / "dev.duckdb").exists()
    assert "Nothing to do" in dbt("retry").out


def test_run_operation_prints_even_when_quiet_and_can_be_retried(dbt, project):
    assert dbt("-q run-operation say --args '{word: hello}'") == (0, "hello\n", "")
    assert "hello" not in dbt("--no-print run-operation say --args '{word: hello}'").out
    write_files(project, {"macros/later.sql": "{% macro later() %}{{ 1 / 0 }}{% endmacro %}"})
    assert dbt("run-operation later").status == 1
    write_files(project, {"macros/later.sql": "{% macro later() %}{{ print('now') }}{% endmacro %}"})
    assert dbt("-q retry") == (0, "now\n", "")
    assert [(each["unique_id"], each["status"]) for each in artifact(project, "run_results")["results"]] == [
        ("macro.shop.later", "success")
    ]


def test_source_freshness_exits_with_1_when_stale(dbt, project):
    config = "{loaded_at_field: \"timestamp '2020-01-01'\", freshness: {error_after: {count: 1, period: day}}}"
    write_files(
        project, {"models/sources.yml": f"sources: [{{name: main, tables: [{{name: raw, config: {config}}}]}}]"}
    )
    dbt("seed")
    done = dbt("source freshness -o out/fresh.json")
    assert (done.status, "ERROR STALE freshness of main.raw" in done.out) == (1, True)
    assert json.loads((project / "out/fresh.json").read_text())["results"][0]["status"] == "error"


def test_deps_clean_and_debug_need_no_working_project(dbt, project):
    write_files(
        project,
        {
            "packages.yml": "packages: [{local: lib}]",
            "lib/dbt_project.yml": "name: lib",
            "target/old": "",
            "profiles.yml": None,
        },
    )
    assert dbt("deps --lock").status == 0
    assert ((project / "package-lock.yml").exists(), (project / "dbt_packages/lib").exists()) == (True, False)
    assert dbt("deps --upgrade").status == 0
    assert (project / "dbt_packages/lib").exists()
    assert dbt("clean").status == 0
    assert not (project / "target").exists()
    done = dbt("debug")
    assert (done.status, "profiles.yml" in done.out) == (1, True)


def test_debug_checks_the_connection_and_prints_no_password(dbt, project, postgres_output):
    def profile(**changes):
        write_files(
            project,
            {"profiles.yml": json.dumps({"shop": {"target": "dev", "outputs": {"dev": postgres_output | changes}}})},
        )

    profile()
    done = dbt("debug")
    assert (done.status, "All checks passed!" in done.out, postgres_output["password"] in done.out) == (0, True, False)
    profile(password="not-the-password")
    done = dbt("debug")
    assert (done.status, "Check of the connection: [ERROR]" in done.out) == (1, True)


@pytest.mark.parametrize("folder", ["models", ".", "..", "../outside", "linked/inner"])
def test_clean_deletes_nothing_if_one_folder_is_not_its_to_delete(dbt, project, folder):
    write_files(
        project,
        {
            "dbt_project.yml": f"name: shop\nprofile: shop\nclean-targets: [target, '{folder}']",
            "target/a": "",
            "../outside/inner/a": "",
        },
    )
    (project / "linked").symlink_to(project.parent / "outside")
    assert dbt("clean").status == 2
    assert all((project / path).exists() for path in ("target/a", "models/orders.sql", "../outside/inner/a"))


def test_init_makes_a_project_that_builds(dbt, project, monkeypatch):
    monkeypatch.chdir(project.parent)
    assert dbt("init no").status == 0
    assert dbt("init no").status == dbt("init 'my shop'").status == 2
    monkeypatch.chdir(project.parent / "no")
    assert "PASS=4" in dbt("build").out


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("run --selct a", "'--select'"),
        ("test --empty", "--empty"),
        ("run -r out", "-r"),
        ("biuld", "'build'"),
        ("run --threads 0", "--threads"),
    ],
)
def test_a_wrong_line_is_refused_by_name(dbt, line, named):
    done = dbt(line)
    assert (done.status, named in done.err) == (2, True)


def test_variables_stand_in_for_flags_that_are_not_given(dbt, project, monkeypatch):
    write_files(project, {".env": "DBT_QUIET=true"})
    monkeypatch.setenv("DBT_ENGINE_INDIRECT_SELECTION", "empty")
    assert dbt("ls -s orders").out == "shop.orders\n"
    assert dbt("ls -s orders --indirect-selection eager").out == "shop.orders\nshop.not_null_orders_id\n"
    monkeypatch.setenv("DBT_LOG_FORMAT", "yaml")
    assert "DBT_LOG_FORMAT" in dbt("ls").err


def test_help_and_version_import_no_engine():
    code = "import sys; from rpc_server.dbt_cli.main import main; "
    code += "main(['--version']); main(['run', '-h']); print(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert re.search(r"\d+\.\d+\.\d+", printed)[0] == DBT_VERSION
    assert "--full-refresh, -f" in printed
    assert {"jinja2", "duckdb", "yaml", "sqlglot"}.isdisjoint(printed.split())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_cancels_the_query_and_still_writes_the_results(project, number):
    write_files(
        project,
        {"models/orders.sql": "{{ config(materialized='table') }}select max(hash(n)) from range(1e13::bigint) t(n)"},
    )
    with subprocess.Popen([RPC_DBT, "run"], stdout=subprocess.PIPE, text=True) as process:
        try:
            next(line for line in process.stdout if "START" in line)
            process.send_signal(number)
            assert (process.wait(60), "keyboard interrupt" in process.stdout.read()) == (2, True)
        finally:
            process.kill()
    assert statuses(project) == {"orders": "error", "totals": "skipped"}


def test_docs_serve_gives_the_site_and_no_other_file(dbt, project):
    assert dbt("docs serve").status == 2
    assert dbt("docs generate").status == 0
    with subprocess.Popen(
        [RPC_DBT, "docs", "serve", "--port", "0", "--no-browser"], stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            url, opener = (
                re.search(r"http\S+", process.stdout.readline())[0],
                urllib.request.build_opener(urllib.request.ProxyHandler({})),
            )
            assert b"model.shop.orders" in opener.open(f"{url}manifest.json").read()
            assert b"<html" in opener.open(url).read()
            with pytest.raises(urllib.error.HTTPError, match="404"):
                opener.open(f"{url}run_results.json")
        finally:
            process.kill()


def test_the_recipe_for_ci_builds_what_changed_on_top_of_production(dbt, project, postgres_output):
    outputs = {"prod": postgres_output | {"schema": "prod"}, "ci": postgres_output | {"schema": "ci"}}
    write_files(project, {"profiles.yml": json.dumps({"shop": {"target": "ci", "outputs": outputs}})})
    guide = (Path(__file__).parents[2] / "docs/guides/ci.md").read_text()
    production, pull_request = re.findall(r"^rpc-dbt (build .*)", guide, re.M)
    assert dbt(production).status == 0
    (project / "target").rename(project / "prod-state")

    assert (dbt(pull_request).status, statuses(project)) == (0, {})
    write_files(project, {"models/totals.sql": "select count(*) as total from {{ ref('orders') }}"})
    assert (dbt(pull_request).status, statuses(project)) == (0, {"totals": "success"})
    assert json.loads(dbt("-q show --inline 'select * from ci.totals' --output json").out) == {"show": [{"total": 3}]}


def test_debug_output_and_the_log_have_each_statement_with_secrets_masked(dbt, project, monkeypatch):
    monkeypatch.setenv("DBT_ENV_SECRET_WORD", "hunter2hunter2")
    write_files(project, {"models/plain.sql": "select 'hunter2hunter2' as word"})
    done = dbt("run -s plain --debug --log-format json")
    sent = [each["data"] for each in done.events if each["info"]["name"] == "SQLQuery"]
    assert any("as word" in each["sql"] and each["node_info"]["unique_id"] == "model.shop.plain" for each in sent)
    log = (project / "logs/dbt.log").read_text()
    assert "as word" in log
    assert "hunter2" not in log + done.out
    assert "as word" not in dbt("run -s plain").out


def test_templates_are_heard_while_parsing_and_only_their_lines_are_jinja_events(dbt):
    events = dbt("run -s nothing --log-format json").events
    assert events[0]["info"]["name"] == "MainReportVersion"
    assert [each["data"]["msg"] for each in events if each["info"]["name"].startswith("Jinja")] == ["making totals"]
    assert any("Nothing to do" in each["info"]["msg"] for each in events)


def test_results_leave_out_what_the_warehouse_did_not_say(dbt, project):
    """OpenLineage, under Cosmos, fails on a null `rows_affected`."""
    dbt("build")
    results = json.loads((project / "target/run_results.json").read_text())["results"]
    assert len(results) == 4
    assert [each for each in results if None in each["adapter_response"].values()] == []


def test_an_error_of_the_command_is_printed_once(dbt):
    for line, said in (("show --inline 'select nope'", "Binder Error"), ("run-operation nope", "no macro named")):
        done = dbt(line)
        assert (done.status, done.out.count(said)) == (2, 1)


def test_no_introspect_fails_only_the_templates_that_query(dbt, project):
    write_files(project, {"models/asks.sql": "{% do run_query('select 1') %}select 1"})
    assert dbt("compile -s orders --no-introspect").status == 0
    assert dbt("compile -s asks").status == 0
    done = dbt("compile -s asks --no-introspect")
    assert (done.status, "--no-introspect" in done.out) == (2, True)


def test_a_built_in_macro_alters_the_table_behind_an_empty_ref(dbt, project):
    write_files(project, {"models/alters.sql": "{{ alter_column_type(ref('raw'), 'id', 'text') }}select 1 as id"})
    dbt("seed")
    assert dbt("run -s alters --empty").status == 0
    assert dbt("""show -q --limit 1 --output json --inline "select id from {{ ref('raw') }}" """).out.count('"1"') == 1


def test_deps_adds_a_package_and_installs_it(dbt, project):
    write_files(project.parent, {"tools/dbt_project.yml": "name: tools"})
    assert dbt("deps --add-package ../tools --source local").status == 0
    assert (project / "dbt_packages/tools/dbt_project.yml").exists()


def test_docs_generate_copies_the_asset_paths_but_no_link(dbt, project):
    settings = (project / "dbt_project.yml").read_text()
    write_files(project, {"assets/a/map.png": "map", "dbt_project.yml": f"{settings}\nasset-paths: [assets, absent]"})
    (project / "assets/profile").symlink_to(project / "profiles.yml")
    assert dbt("docs generate --no-compile").status == 0
    assert [each.name for each in sorted((project / "target/assets").rglob("*"))] == ["a", "map.png"]
    write_files(project, {"dbt_project.yml": f"{settings}\nasset-paths: ['.']"})
    done = dbt("docs generate --no-compile")
    assert (done.status, "asset-paths" in done.out) == (2, True)
