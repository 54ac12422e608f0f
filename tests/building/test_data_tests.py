import pytest

from tests.support.runs import by_name, messages, only, statuses
from tests.support.server import write_project

# Each test is not_null on a column with three nulls: its config, and the status and count that dbt gives.
CASES = {
    "plain": ("", "fail", 3),
    "warns": ("severity: warn", "warn", 3),
    "between": ("error_if: '>5', warn_if: '>2'", "warn", 3),
    "below": ("error_if: '>5', warn_if: '>3'", "pass", 0),
    "filtered": ("where: 'id = 1'", "fail", 1),
    "limited": ("limit: 2", "fail", 2),
    "calculated": ("fail_calc: 'count(*) * 10'", "fail", 30),
    "null_count": ("fail_calc: 'max(null::int)'", "error", None),
    "kept": ("store_failures: true", "fail", 3),
    "kept_as_view": ("store_failures_as: view, limit: 1", "fail", 1),
    "never_kept": ("store_failures_as: ephemeral", "fail", 3),
}
TESTS = "".join(f"\n          - not_null: {{name: {name}, config: {{{case[0]}}}}}" for name, case in CASES.items())
FILES = {
    "models/items.sql": "select * from (values (1, null), (2, null), (3, null), (4, 'x')) as t(id, label)",
    "models/schema.yml": f"models:\n  - name: items\n    columns:\n      - name: label\n        data_tests:{TESTS}",
    "tests/singular.sql": "select * from {{ ref('items') }} where id > 4 -- a closing comment",
}
WRAPPER = """
{% materialization test, default %}
  {% do context.update({'sql': 'select * from (' ~ sql ~ ') as original limit 1'}) %}
  {% set result = dbt.materialization_test_default() %}
  {% do log('saw ' ~ load_result('main').table.rows[0][0] ~ ' in ' ~ model.name, info=true) %}
  {% do return(result) %}
{% endmaterialization %}
"""


@pytest.fixture(scope="module")
def server(module_serve, tmp_path_factory, output):
    server = module_serve(write_project(tmp_path_factory.mktemp("tests"), FILES, output), "--no-watch")
    server.task("run")
    return server


def stored(server):
    query = "select table_name, table_type from information_schema.tables where table_schema like '%dbt_test__audit'"
    return dict(server.rows(query))


def test_each_config_decides_the_status_and_the_count(server):
    results = by_name(server.task("test"))
    found = {name: (result["status"], result["failures"]) for name, result in results.items()}
    assert found == {name: case[1:] for name, case in CASES.items()} | {"singular": ("pass", 0)}
    assert results["between"]["message"] == "Got 3 results, configured to warn if >2"
    assert "`fail_calc` gave null" in results["null_count"]["message"]


def test_failures_are_stored_where_the_config_or_the_request_says(server):
    server.task("test", select="kept kept_as_view never_kept plain")
    assert stored(server) == {"kept": "BASE TABLE", "kept_as_view": "VIEW"}
    server.task("test", select="kept never_kept plain", store_failures=True)
    assert set(stored(server)) == {"kept", "kept_as_view", "plain"}
    assert server.rows("select id from {{ target.schema }}_dbt_test__audit.kept order by 1") == [[1], [2], [3]]


def test_a_warning_fails_the_task_only_under_warn_error(server):
    assert server.task("test", select="warns")["state"] == "success"
    assert only(server.task("test", select="warns", warn_error=True))["status"] == "fail"


def test_data_and_schema_choose_singular_and_generic_tests(server):
    def chosen(**params):
        return set(statuses(server.task("test", select="singular plain", **params)))

    assert chosen(data=True) == {"singular"}
    assert chosen(schema=True) == {"plain"}
    assert chosen(data=True, schema=True) == {"singular", "plain"}


def test_a_projects_own_materialization_can_wrap_the_default(serve, tmp_path):
    server = serve(write_project(tmp_path, FILES | {"macros/test.sql": WRAPPER}))
    server.task("run")
    data = server.task("test", select="plain")
    assert only(data)["failures"] == 1
    assert "saw 1 in plain" in messages(data)


def test_the_projects_flags_can_make_a_warning_a_failure(serve, tmp_path):
    project = "name: shop\nprofile: shop\nflags: {warn_error_options: {error: all, warn: [%s]}}"
    server = serve(write_project(tmp_path, FILES | {"dbt_project.yml": project % "NothingToDo"}))
    assert statuses(server.task("build", select="items warns", indirect_selection="empty"))["warns"] == "fail"
    server.write({"dbt_project.yml": project % "LogTestResult"})
    server.call("reload")
    assert only(server.task("test", select="warns"))["status"] == "warn"


def test_tests_do_not_pass_because_their_file_does_not_load(serve, tmp_path):
    files = {"models/schema.yml": "models:\n  - name: items\n    columns: [", "models/apart.sql": "select 1 as id"}
    server = serve(write_project(tmp_path, FILES | files))
    data = server.task("test", select="items")
    assert data["state"] == "failed"
    assert "Invalid YAML" in by_name(data)["models/schema.yml"]["message"]
    assert server.task("build", select="apart")["state"] == "success"
    assert "(tests/singular.sql, line 1, column 15)" in only(server.task("test", select="singular"))["message"]
    server.write({"models/schema.yml": "models:\n  - name: apart\n    config: {unique_key: id"})
    server.call("reload")
    assert statuses(server.task("run")) == {"apart": "error", "items": "success"}
