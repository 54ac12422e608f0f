import random
import shutil
from unittest.mock import Mock

import pytest

from rpc_server.cancellation import Scope
from rpc_server.compiler import Compiler
from rpc_server.errors import TimedOut
from rpc_server.manifest import loader, parse, scan, state
from tests.support.project import PROJECT, Loaded
from tests.support.server import write_files

NAMES = list("abcdef")


def random_model(rng):
    parts = [
        f"select * from {{{{ ref('{rng.choice(NAMES)}') }}}}",
        "select * from {{ source('raw', 'events') }}",
        "select {{ shout('x') }}, {{ var('size', 1) }}",
        "{{ config(alias=var('alias', none)) }}",
        f"{{{{ config(materialized='{rng.choice(['table', 'ephemeral'])}') }}}}",
        "{{ config(schema='other') }}",
        "{{ config(group='team', access='private') }}",
        "{{ config(enabled=var('on', true)) }}",
        "{{ config(tags=[shout('t')]) }}",
        "{{ adapter.dispatch('pick', 'shop')() }}",
        "{% if execute %}{{ graph.nodes | length }}{% endif %}",
        rng.choice(["{% if %}", "select 1", "select 2"]),
    ]
    return "\n".join(rng.sample(parts, rng.randint(1, 3)))


def random_properties(rng):
    name = rng.choice(NAMES)
    return rng.choice(
        [
            f"models: [{{name: {name}, description: \"{{{{ doc('note') }}}}\"}}]",
            f"models: [{{name: {name}, columns: [{{name: id, tests: [unique]}}]}}]",
            f"models:\n  - name: {name}\n    config: {{alias: x{rng.randrange(2)}, enabled: {rng.random() < 0.8}}}",
            f"models: [{{name: {name}, tests: [{{at_least: {{since: 2024-01-0{rng.randint(1, 2)}}}}}]}}]",
            f"models: [{{name: v, versions: [{{v: 1, defined_in: {name}}}, {{v: 2, defined_in: f}}]}}]",
            f"sources: [{{name: raw, schema: s{rng.randrange(2)}, tables: [{{name: events, tests: [at_least]}}]}}]",
            "sources: [{name: raw, schema: \"{{ var('raw', 'r') }}\", tables: [{name: events}]}]",
            f"sources: [{{name: far, overrides: kit, schema: moved{rng.randrange(2)}}}]",
            f"exposures: [{{name: e, type: ml, owner: {{name: team}}, depends_on: [\"ref('{name}')\"]}}]",
            "groups: [{name: team, owner: {name: team}}]",
            f"unit_tests: [{{name: u, model: {name}, given: [], expect: {{format: csv, fixture: rows}}}}]",
            f"models:\n  - name: {name}\n    config: {{alias: [",
        ]
    )


def random_macros(rng):
    number = rng.randrange(2)
    macros = [
        f"{{% macro shout(x) %}}{{{{ x | upper }}}}{number}{{% endmacro %}}",
        f"{{% macro {rng.choice(['default', 'duckdb'])}__pick() %}}{number}{{% endmacro %}}",
        f"{{% macro generate_schema_name(custom, node) %}}{{{{ node.name[0] }}}}{number}{{% endmacro %}}",
        f"{{% macro default__generate_alias_name(custom, node) %}}{{{{ node.name }}}}{number}{{% endmacro %}}",
        "{% macro ref(name) %}{{ return(builtins.ref(name).include(database=false)) }}{% endmacro %}",
        f"{{% test at_least(model, since=0) %}}{{{{ config(tags='t{number}') }}}}"
        "{{ since is string }}{% endtest %}",
        "{% test unique(model, column_name) %}{{ ref('a') }}{% endtest %}",
    ]
    return "\n".join(rng.sample(macros, rng.randint(1, 4)))


def random_edit(rng, files):
    if files and rng.random() < 0.25:
        old = rng.choice(sorted(files))
        moved = old.replace("models/", "models/deep/")
        return {old: None} if moved == old or rng.random() < 0.5 else {old: None, moved: files[old]}
    path, make = rng.choice(
        [
            *[(f"models/{rng.choice(NAMES)}.sql", random_model)] * 4,
            *[(f"models/p{rng.randrange(3)}.yml", random_properties)] * 3,
            *[(f"macros/m{rng.randrange(2)}.sql", random_macros)] * 2,
            (f"dbt_packages/kit/models/{rng.choice(NAMES)}.sql", random_model),
            ("models/notes.md", lambda rng: f"{{% docs note %}}{rng.randrange(3)}{{% enddocs %}}"),
            ("tests/fixtures/rows.csv", lambda rng: f"id\n{rng.randrange(3)}"),
            (f"seeds/{rng.choice(NAMES)}.csv", lambda rng: f"id\n{rng.randrange(3)}"),
        ]
    )
    return {path: make(rng)}


def outcome(loaded):
    return loaded.written(), sorted(map(str, loaded.diagnostics()))


@pytest.mark.parametrize("seed", range(3))
def test_edits_and_restarts_give_what_a_cold_parse_gives(tmp_path, seed):
    rng, files = random.Random(seed), {}
    kit = {
        "dbt_packages/kit/dbt_project.yml": "name: kit\n",
        "dbt_packages/kit/models/far.yml": "sources: [{name: far, tables: [{name: t, tests: [at_least]}]}]",
    }
    live, cli_vars = Loaded(tmp_path, kit), {}
    for step in range(45):
        edit = random_edit(rng, files)
        files = {path: text for path, text in (files | edit).items() if text is not None}
        if rng.random() < 0.2:
            live.loader.save_state()
            write_files(tmp_path, edit)
            cli_vars = rng.choice([{}, {"on": False}, {"raw": "x", "alias": "y"}])
            live = Loaded(tmp_path, vars=cli_vars)
        else:
            live.edit(edit, watched=rng.random() < 0.7)
        cold = Loaded(tmp_path, vars=cli_vars, target_path=tmp_path / "cold" / "target")
        assert outcome(live) == outcome(cold), (step, edit)


def everyday_edit(rng):
    """Mostly sound, so that `relink` takes it. A model refs earlier ones, and sometimes makes a cycle."""
    at = rng.randrange(len(NAMES))
    name, parent = NAMES[at], rng.choice(NAMES[:at] or ["base"]) if rng.random() < 0.95 else rng.choice(NAMES)
    config = rng.choice(["tags='t'"] * 9 + ["alias='shared'", "enabled=false", "materialized='ephemeral'", "group='g'"])
    columns = f"[{{name: c{rng.randrange(2)}, data_tests: [unique, not_null], meta: {{a: {rng.choice([1, True])}}}}}]"
    return rng.choice(
        [
            *[{f"models/{name}.sql": f"{{{{ config({config}) }}}}{{{{ one() }}}}{{{{ ref('{parent}') }}}}"}] * 6,
            {f"models/{name}.sql": "{% if %}"},
            {f"models/new{rng.randrange(9)}.sql": rng.choice([None, "select 1", "select 2"])},
            {f"seeds/{name}.csv": None if rng.random() < 0.8 else "id\n1"},
            {"tests/t.sql": f"{{{{ ref('new{rng.randrange(9)}') }}}}"},
            *[{f"models/{name}.yml": f"models: [{{name: {name}, columns: {columns}}}]"}] * 2,
            {"macros/m.sql": "\n" * rng.randrange(2) + f"{{% macro one() %}}{rng.randrange(2)}{{% endmacro %}}"},
        ]
    )


@pytest.mark.parametrize("seed", range(2))
def test_everyday_edits_give_what_a_cold_parse_gives_without_a_whole_link(tmp_path, seed, monkeypatch):
    rng, quick = random.Random(seed), 0
    files = {f"models/{name}.sql": "select 1" for name in ("base", *NAMES)}
    live = Loaded(tmp_path, {**files, "models/g.yml": "groups: [{name: g, owner: {name: o}}]"})
    monkeypatch.setattr(loader, "link", link := Mock(wraps=loader.link))
    for step in range(60):
        edit = {name: text for name, text in everyday_edit(rng).items() if text or (tmp_path / name).exists()}
        link.reset_mock()
        live.edit(edit, watched=True)
        quick += not link.called
        assert outcome(live) == outcome(Loaded(tmp_path, target_path=tmp_path / "cold" / "target")), (step, edit)
    assert quick > 20


@pytest.fixture
def parsed_files(monkeypatch):
    """The names of the files whose code was parsed."""
    seen, real = [], parse.parse_code
    monkeypatch.setattr(
        parse, "parse_code", lambda parser, file, text: seen.append(file.path) or real(parser, file, text)
    )
    return seen


FILES = {
    "macros/m.sql": "{% macro one() %}1{% endmacro %}",
    "models/calls.sql": "select {{ one() }}",
    "models/plain.sql": "select 2",
    "models/reads_var.sql": "{{ config(alias=var('alias', 'v')) }} select 3",
    "models/reads_env.sql": "{{ config(alias=env_var('ALIAS', 'e')) }} select 4",
}


@pytest.mark.parametrize("settle_ns", [0, 10**12], ids=["by stamp", "by checksum"])
def test_only_what_a_change_reaches_is_parsed_again(tmp_path, parsed_files, monkeypatch, settle_ns):
    monkeypatch.setattr(scan, "_SETTLE_NS", settle_ns)
    loaded = Loaded(tmp_path, FILES)
    before = loaded.project
    parsed_files.clear()
    loaded.edit({"models/plain.sql": "select 2"})
    assert loaded.project is before
    loaded.edit({"macros/m.sql": "{% macro one() %}11{% endmacro %}"})
    loaded.edit({"macros/m.sql": "{% macro above() %}{% endmacro %}\n{% macro one() %}11{% endmacro %}"})
    loaded.edit({"models/p.yml": "models: [{name: plain, description: Two.}]"})
    assert parsed_files == ["calls.sql", "plain.sql"]


def test_a_restart_parses_only_what_read_a_changed_var_or_variable(tmp_path, parsed_files):
    Loaded(tmp_path, FILES).loader.save_state()
    parsed_files.clear()
    Loaded(tmp_path)
    assert parsed_files == []
    restarted = Loaded(tmp_path, environ={"ALIAS": "from_env"}, vars={"alias": "from_var"})
    assert parsed_files == ["reads_env.sql", "reads_var.sql"]
    assert {node.alias for node in restarted.manifest.nodes.values()} == {"calls", "plain", "from_env", "from_var"}


def test_a_changed_project_file_makes_the_saved_state_stale(tmp_path):
    Loaded(tmp_path, FILES).loader.save_state()
    write_files(tmp_path, {"dbt_project.yml": PROJECT + "models: {+schema: other}"})
    assert Loaded(tmp_path).manifest.nodes["model.shop.plain"].schema == "main_other"


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-9], lambda data: data.replace(b"select 2", b"select 9")]
)
def test_a_damaged_state_is_not_used(tmp_path, damage):
    Loaded(tmp_path, FILES).loader.save_state()
    path = tmp_path / "target" / state.FILE_NAME
    path.write_bytes(damage(path.read_bytes()))
    assert Loaded(tmp_path).manifest.nodes["model.shop.plain"].raw_code == "select 2"


def test_a_requests_vars_parse_only_the_models_that_it_refs(tmp_path, parsed_files):
    loaded = Loaded(tmp_path, {**FILES, "models/other.sql": "{{ config(enabled=var('alias', '') != '') }} select 5"})
    parsed_files.clear()
    assert loaded.sql("{{ ref('reads_var').identifier }}", vars={"alias": "x"}) == "x"
    assert parsed_files == ["reads_var.sql"]
    assert loaded.sql("{{ ref('other').identifier }}", vars={"alias": "x"}) == "other"
    assert loaded.sql("{{ graph.nodes['model.shop.reads_var'].alias if execute }}", vars={"alias": "y"}) == "y"
    assert loaded.sql("{{ ref('reads_var').identifier }}") == "v"


@pytest.mark.parametrize(
    "given", ["invocation_args_dict.vars", "builtins.invocation_args_dict.vars", "ref.config.cli_vars"]
)
def test_a_requests_vars_reach_a_model_by_any_route(tmp_path, given):
    loaded = Loaded(tmp_path, {"models/a.sql": f"{{{{ config(alias={given}.get('alias')) }}}}"})
    assert loaded.sql("{{ ref('a').identifier }}", vars={"alias": "x"}) == "x"


def test_a_restart_compiles_again_only_what_may_differ(tmp_path, monkeypatch):
    files = {**FILES, "models/asks.sql": "{{ is_incremental() }} {{ run_query('select 1') and '' }}"}
    expected = Loaded(tmp_path, files).written()
    seen, real = [], Compiler.compile
    monkeypatch.setattr(
        Compiler, "compile", lambda self, node, *args: seen.append(node.name) or real(self, node, *args)
    )
    assert Loaded(tmp_path).written() == expected
    assert seen == ["asks"]
    assert Loaded(tmp_path, environ={"ALIAS": "x"}).written()["nodes"]["model.shop.reads_env"]["alias"] == "x"
    shutil.rmtree(tmp_path / "target" / "compiled")
    Loaded(tmp_path, environ={"ALIAS": "x"}).written()
    assert (tmp_path / "target/compiled/shop/models/plain.sql").read_text() == "select 2"


def test_a_requests_timeout_stops_the_parse_for_its_vars(tmp_path):
    loop = "{% for a in range(var('n', 1)) %}{% for b in range(99999) %}{% endfor %}{% endfor %}"
    loaded = Loaded(tmp_path, {"models/a.sql": loop})
    with pytest.raises(TimedOut):
        loaded.loader.with_vars(loaded.project, {"n": 99999}, Scope(0.1)).manifest.find_model("a")


def test_a_new_metadata_variable_reaches_saved_state(tmp_path):
    model = "{{ config(alias=dbt_metadata_envs.get('NAME', 'unset')) }}"
    Loaded(tmp_path, {"models/a.sql": model}).loader.save_state()
    assert Loaded(tmp_path, environ={"DBT_ENV_CUSTOM_ENV_NAME": "set"}).manifest.nodes["model.shop.a"].alias == "set"
