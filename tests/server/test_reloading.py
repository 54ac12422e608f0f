"""Keeping the project current: states, diagnostics, `reload`, SIGHUP and file watching."""

import json
import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

from tests.support.server import b64, until, write_files


def macro(value):
    return {"macros/version.sql": f"{{% macro version() %}}{value}{{% endmacro %}}"}


def compiled_code(project, model):
    return json.loads((project / "target/manifest.json").read_text())["nodes"][f"model.shop.{model}"]["compiled_code"]


def test_ready_means_that_the_manifest_is_written(serve, project):
    server = serve(project)
    status = server.wait_until_ready()
    assert (status["pid"], status["error"], status["diagnostics"]) == (server.pid, None, [])
    assert compiled_code(project, "refunds") == "select 2 as id"

    server.write({"models/refunds.sql": "select {{ 1 + 2 }} as id"})
    server.wait_until_ready()
    assert compiled_code(project, "refunds") == "select 3 as id"

    shutil.rmtree(project / "target")
    server.call("reload")
    server.wait_until_ready()
    assert compiled_code(project, "refunds") == "select 3 as id"


def test_a_save_shows_in_the_very_next_answer(serve, project):
    server = serve(project)
    for value in range(20):
        server.write(macro(value % 10))
        assert server.compiled("{{ version() }}") == str(value % 10)

    server.write({"models/new/logs/added.sql": "select 1"})
    assert server.compiled("{{ ref('added').identifier }}") == "added"
    (project / "models/new").rename(project / "models/moved")
    assert server.compiled("{{ model.path }}", model="added") == "moved/logs/added.sql"
    (project / "models/moved/logs/added.sql").unlink()
    assert server.error("compile_sql", sql=b64("{{ ref('added') }}")).code == 10004


def test_a_linked_package_and_profiles_elsewhere_are_watched(serve, project, tmp_path):
    package, profiles = tmp_path / "package", tmp_path / "profiles"
    write_files(package, {"dbt_project.yml": "name: lib\nversion: '1.0'\n", **macro(1)})
    write_files(project, {"packages.yml": "packages: [{local: ../package}]", "dbt_packages/.keep": ""})
    (project / "dbt_packages/lib").symlink_to(package)
    write_files(profiles, {"profiles.yml": "shop: ["})
    server = serve(project, "--profiles-dir", profiles)
    assert server.wait_until_loaded()["state"] == "error"

    shutil.copy(project / "profiles.yml", profiles)
    assert server.compiled("{{ lib.version() }}") == "1"
    write_files(package, macro(2))
    assert server.compiled("{{ lib.version() }}") == "2"


def test_without_watching_only_reload_and_sighup_read_the_files(serve, project):
    write_files(project, macro(1))
    server = serve(project, "--no-watch")
    server.wait_until_ready()
    server.write(macro(2))
    assert server.compiled("{{ version() }}") == "1"
    assert server.call("reload") == server.pid
    assert server.compiled("{{ version() }}") == "2"
    server.write(macro(3))
    server.process.send_signal(signal.SIGHUP)
    until(lambda: server.compiled("{{ version() }}") == "3")


def test_a_broken_model_blocks_only_what_depends_on_it(serve, project):
    write_files(project, {"models/orders.sql": "select 1\n{% if %}"})
    server = serve(project)
    diagnostics = server.wait_until_ready()["diagnostics"]
    assert [(entry["file"], entry["line"]) for entry in diagnostics if "orders" in entry["file"]] == [
        ("models/orders.sql", 2)
    ]
    assert server.compiled("{{ ref('refunds').identifier }}") == "refunds"
    error = server.error("compile_sql", sql=b64("{{ ref('orders') }}"))
    assert error.code == 10004
    assert "models/orders.sql" in str(error.data)

    server.write({"models/orders.sql": "select 1"})
    assert server.wait_until_ready()["diagnostics"] == []


def test_a_broken_project_file_is_an_error_until_it_is_mended(serve, project):
    server = serve(project)
    server.wait_until_ready()
    good = (project / "dbt_project.yml").read_text()
    server.write({"dbt_project.yml": "name: shop\nprofile: shop\n  version: 1\n"})
    for wait in (True, False):
        error = server.error("compile_sql", sql=b64("1"), wait=wait)
        assert (error.code, error.data["file"], error.data["line"]) == (10011, "dbt_project.yml", 3)
    status = server.call("status")
    assert (status["state"], status["diagnostics"][0]["line"]) == ("error", 3)
    assert server.http("GET", "/health").status == 200

    server.write({"dbt_project.yml": good})
    assert server.compiled("{{ ref('orders').identifier }}") == "orders"
    assert server.wait_until_ready()["error"] is None


def test_dbt_rpcs_clients_see_an_unreadable_file_as_an_error(serve, project):
    write_files(project, {"models/schema.yml": "models: ["})
    assert "models/schema.yml" in serve(project, "--dbt-rpc").wait_until_loaded()["error"]["message"]


def test_a_target_folder_that_cannot_be_written_is_a_diagnostic(serve, project):
    # A file in the folder's place stops root too, which permissions do not.
    (project / "target").write_text("")
    server = serve(project)
    assert "target" in str(server.wait_until_ready()["diagnostics"])
    assert server.rows("select 1") == [[1]]

    (project / "target").unlink()
    server.call("reload")
    assert server.wait_until_ready()["diagnostics"] == []
    assert compiled_code(project, "refunds") == "select 2 as id"


def test_a_branch_switch_under_load_never_shows_half_a_project(serve, project):
    def switch(branch):
        write_files(project, {f"models/m{n}.sql": f"{{{{ config(alias='{branch}_{n}') }}}} 1" for n in range(200)})

    def ask():
        seen = set()
        while not done.is_set():
            seen.add(server.compiled(text))
        return seen

    text = "{% for n in (0, 50, 100, 150, 199) %}{{ ref('m' ~ n).identifier[0] }}{% endfor %}"
    switch("a")
    server, done = serve(project), threading.Event()
    server.wait_until_ready()
    with ThreadPoolExecutor() as pool:
        askers = [pool.submit(ask) for _ in range(2)]
        try:
            for branch in "bcd":
                switch(branch)
                assert server.compiled(text) == branch * 5
        finally:
            done.set()
    assert set().union(*(asker.result() for asker in askers)) <= {branch * 5 for branch in "abcd"}
