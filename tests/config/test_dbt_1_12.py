"""The configuration files and flags that dbt 1.12 brought. `tests/compare` holds them to real dbt."""

import pytest

from rpc_server.errors import CompilationError, ConfigError
from tests.support.project import PROJECT, Loaded


def test_vars_yml_reaches_the_project_file_and_follows_edits(tmp_path):
    project = PROJECT + "models: {+schema: \"{{ var('area') }}\"}"
    files = {"dbt_project.yml": project, "vars.yml": "vars: {area: north}", "models/m.sql": ""}
    loaded, sql = Loaded(tmp_path, files), "{{ var('area') }} {{ ref('m').schema }}"
    assert loaded.sql(sql) == "north main_north"
    assert loaded.sql(sql, vars={"area": "west"}) == "west main_west"
    loaded.edit({"vars.yml": "vars: {area: south}"})
    assert loaded.sql(sql) == "south main_south"


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"vars.yml": "vars: {a: 1}", "dbt_project.yml": PROJECT + "vars: {b: 2}"}, "both vars.yml and"),
        ({"vars.yml": "vars: [a]"}, "mapping"),
        ({"vars.yml": "a: 1"}, "under the key `vars`"),
        ({".env": "DBT_WARN_ERROR_OPTIONS='{errors: all}'"}, "error, warn and silence"),
    ],
)
def test_what_cannot_be_used_is_refused(tmp_path, files, words):
    with pytest.raises(ConfigError, match=words):
        Loaded(tmp_path, files)


def test_dotenv_yields_to_the_environment_hides_secrets_and_follows_edits(tmp_path):
    text = 'A=file\nB="${A} ${UNSET:-default}" # Why.\nDBT_ENV_SECRET_C=hunter22\nDBT_TARGET_PATH=out'
    loaded = Loaded(tmp_path, {".env": text, "models/m.sql": "{{ config(alias=env_var('B')[:3]) }}"}, {"A": "shell"})
    sql = "{{ env_var('A') }}, {{ env_var('B') }}, {{ ref('m').name }}"
    assert loaded.sql(sql) == "shell, shell default, she"
    assert (loaded.project.config.target_path.name, loaded.project.secrets.mask("hunter22")) == ("out", "*****")
    with pytest.raises(CompilationError, match="credential"):
        loaded.sql("{{ env_var('DBT_ENV_SECRET_C') }}")
    loaded.edit({".env": "B=new"})
    assert loaded.sql(sql) == "shell, new, new"


def test_a_virtual_environment_named_dotenv_is_no_file(tmp_path):
    assert Loaded(tmp_path, {".env/pyvenv.cfg": ""}).project.config.dotenv == {}


@pytest.mark.parametrize(("bounds", "on"), [(">=1.10.0", True), (">=1.12.0", True), (">=1.11.0,<1.12.0", False)])
def test_a_project_pinned_to_1_11_loads_with_its_defaults(tmp_path, bounds, on):
    loaded = Loaded(tmp_path, {"dbt_project.yml": f"{PROJECT}require-dbt-version: '{bounds}'"})
    assert loaded.project.config.flags["skip_nodes_if_on_run_start_fails"] is on


@pytest.mark.parametrize("on", [False, True])
def test_jinja_endings_and_analysis_paths_follow_their_flags(tmp_path, on):
    flags = f"flags: {{allow_jinja_file_extensions: {on}, require_corrected_analysis_fqns: {on}}}"
    files = {
        "models/m.sql.jinja2": "",
        "analyses/a.sql": "",
        "dbt_project.yml": f"{PROJECT}{flags}\nanalyses: {{+tags: t}}",
    }
    nodes = Loaded(tmp_path, files).manifest.nodes
    assert ("model.shop.m" in nodes) is on
    analysis = nodes["analysis.shop.a"]
    assert (analysis.fqn, analysis.tags) == ((["shop", "a"], ("t",)) if on else (["shop", "analysis", "a"], ()))
