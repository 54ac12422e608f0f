from dataclasses import replace

import pytest

from rpc_server.config import QueryComment
from rpc_server.config.versions import parse_version
from rpc_server.errors import ConfigError, DependencyError

KIT = "dbt_packages/kit/dbt_project.yml"


def test_defaults(load, tmp_path):
    config = load()
    assert config.target == {
        "name": "dev",
        "target_name": "dev",
        "profile_name": "shop",
        "type": "duckdb",
        "threads": 1,
        "schema": "dev_schema",
    }
    assert (config.root.model_paths, config.root.configs["models"]) == (("models",), {})
    assert (config.target_path, config.query_comment) == (tmp_path / "target", QueryComment(None))
    assert tmp_path / "selectors.yml" in config.files


def test_options_beat_variables_which_beat_files(load, tmp_path):
    environ = {"DBT_TARGET": "prod", "DBT_ENGINE_TARGET_PATH": "out"}
    environ |= {"DBT_PROJECT_DIR": str(tmp_path), "DBT_PROFILES_DIR": str(tmp_path)}
    config = load("target-path: build", environ=environ, project_dir=None, profiles_dir=None)
    assert (config.profile.target_name, config.profile.threads, config.target_path) == ("prod", 8, tmp_path / "out")
    config = load(environ=environ, target="dev", threads=3)
    assert (config.profile.target_name, config.profile.threads) == ("dev", 3)


def test_the_project_is_found_from_a_subfolder_and_the_profile_at_home(load, tmp_path, monkeypatch):
    (tmp_path / "models").mkdir()
    monkeypatch.chdir(tmp_path / "models")
    search = {"environ": {"HOME": str(tmp_path / "home")}, "project_dir": None, "profiles_dir": None}
    assert load(**search).profiles_dir == tmp_path
    home = {"home/.dbt/profiles.yml": "shop: {outputs: {default: {type: postgres}}}"}
    assert load(files=home, **search).profile.type == "postgres"


def test_hooks_vars_and_the_query_comment_are_left_for_later(load):
    config = load(
        """
vars: {a: "{{ ref('x') }}"}
on-run-start: "{{ start() }}"
query-comment: {comment: "{{ node }}", append: true}
tests: {+severity: "{{ var('severity', 'warn') }}"}
models:
  +schema: "{{ target.schema }}"
  +enabled: "{{ env_var('ON') | as_bool }}"
  shop: {+post_hook: ["{{ this }}"]}
""",
        environ={"ON": "False"},
    )
    root = config.root
    assert root.configs["models"] == {
        "+schema": "dev_schema",
        "+enabled": False,
        "shop": {"+post_hook": ["{{ this }}"]},
    }
    assert root.unrendered_configs["models"]["+schema"] == "{{ target.schema }}"
    assert (root.configs["data_tests"], config.vars_read) == ({"+severity": "warn"}, {"severity"})
    assert (root.vars, root.on_run_start) == ({"a": "{{ ref('x') }}"}, ["{{ start() }}"])
    assert config.query_comment == QueryComment("{{ node }}", append=True)


def test_the_fingerprint_follows_rendered_values_only(load):
    project = "models: {+schema: \"{{ var('s', 'a') }}\"}"
    plain, unrelated, changed = (load(project, vars=given).fingerprint for given in ({}, {"x": 1}, {"s": "b"}))
    assert plain == unrelated != changed


def test_var_precedence(load):
    kit = "name: kit\nvars: {a: kit, b: kit, c: kit, d: kit, kit: {c: kit_scoped, d: kit_scoped}}"
    config = load("vars: {a: root, b: root, c: root, kit: {a: scoped, b: scoped}}", files={KIT: kit}, vars={"a": "cli"})
    assert [config.vars_for("kit")[name] for name in "abcd"] == ["cli", "scoped", "root", "kit_scoped"]
    assert [config.vars_for("shop").get(name) for name in "abcd"] == ["cli", "root", "root", None]
    assert replace(config, cli_vars={}).vars_for("kit")["a"] == "scoped"


def test_a_linked_package_takes_the_roots_quoting_but_not_the_command_lines_vars(load, tmp_path):
    (tmp_path / "dbt_packages").mkdir()
    (tmp_path / "dbt_packages/link").symlink_to("../vendor")
    files = {"vendor/dbt_project.yml": "name: kit\nmodels: {+schema: \"{{ var('s', 'own') }}\"}"}
    kit = load("quoting: {schema: false}", files=files, vars={"s": "cli"}).packages["kit"]
    assert (kit.quoting, kit.configs["models"]) == ({"schema": False}, {"+schema": "own"})


def test_a_listed_package_must_be_installed(load):
    with pytest.raises(DependencyError, match="deps"):
        load(files={"dependencies.yml": "packages: [{local: kit}]"})


def test_dbtignore(load):
    root = load(files={".dbtignore": "# note\n*.py\nmodels/old/\n!keep.py\n"}).root
    paths = ["models/a.py", "models/old/b.sql", "models/keep.py", "models/c.sql"]
    assert [root.ignores(path) for path in paths] == [True, True, False, False]


def test_files_saved_on_windows(load):
    assert load(files={"dbt_project.yml": "\ufeffname: shop\r\nprofile: shop\r\n"}).fingerprint == load().fingerprint


def test_the_version_check_can_be_switched_off(load):
    assert load("require-dbt-version: '<1.0.0'\nflags: {version_check: false}").root.name == "shop"


def test_versions_sort_by_number_with_prereleases_first():
    ordered = ["0.9.0", "0.10.0", "1.0.0-a2", "1.0.0b1", "1.0.0-rc.2", "1.0.0-rc.10", "1.0.0"]
    assert sorted(set(ordered), key=parse_version) == ordered


@pytest.mark.parametrize(
    ("given", "file", "line", "words"),
    [
        ({"project": "models:\n  +schema: \"{{ var('x') }}\""}, "dbt_project.yml", 4, "Required var 'x'"),
        ({"project": "model-paths: models"}, "dbt_project.yml", 3, "must be a list"),
        ({"project": "require-dbt-version: '>=1.0.0, <1.5.0'"}, "dbt_project.yml", 3, "requires dbt"),
        ({"project": "require-dbt-version: soon"}, "dbt_project.yml", 3, "semantic version"),
        ({"project": "dispatch:\n  - macro_namespace: a"}, "dbt_project.yml", 4, "search_order"),
        ({"project": "tests: {a: 1}\ndata_tests: {a: 1}"}, "dbt_project.yml", 3, "cannot both"),
        ({"project": "models: [\n}"}, "dbt_project.yml", 4, "Invalid YAML"),
        ({"target": "test"}, "profiles.yml", 3, "targets are: dev, prod"),
        ({"profile": "shops"}, "profiles.yml", None, "Did you mean 'shop'"),
        ({"profiles": "shop:\n  outputs:\n    default: {path: x}"}, "profiles.yml", 3, "needs a `type`"),
        ({"files": {KIT: "\nname: shop"}}, KIT, 2, "more than one package"),
        ({"files": {"selectors.yml": "selectors:\n  - name: a"}}, "selectors.yml", 2, "`definition`"),
    ],
)
def test_an_error_names_its_file_and_line(load, given, file, line, words):
    with pytest.raises(ConfigError, match=words) as caught:
        load(**given)
    assert (caught.value.file, caught.value.line) == (file, line)
