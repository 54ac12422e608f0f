import json
import re
from datetime import UTC, datetime

import pytest

from rpc_server.cli.main import main
from rpc_server.compare.differences import Agreement, Comparison
from rpc_server.compare.report import report
from rpc_server.compare.tool_output import ToolOutput
from tests.support.behaviours import copy_behaviours
from tests.support.dbt import DBT, run_dbt


@pytest.fixture
def run(capsys):
    def run(root, *flags):
        status = main(["compare", *map(str, ["--project-dir", root, "--profiles-dir", root, *flags])])
        return status, "".join(capsys.readouterr())

    return run


@pytest.mark.parametrize("target", ["duckdb", "postgres"])
def test_the_behaviours_project_equals_dbts(target, tmp_path, run, request, monkeypatch):
    root = copy_behaviours(tmp_path)
    if target == "postgres":
        output = request.getfixturevalue("postgres_output")
        for name, key in {"PORT": "port", "USER": "user", "PASSWORD": "password", "DATABASE": "dbname"}.items():
            monkeypatch.setenv(f"BEHAVIOURS_{name}", str(output[key]))
    # Enough of the warehouse for the models that look at it to find something.
    built = ["--select", "+order_log raw_customers", "--indirect-selection=empty", "--target-path", tmp_path / "built"]
    run_dbt(root, "build", "--target", target, *built)
    status, text = run(root, "--target", target, "--dbt", DBT, "--show", 200)
    assert status == 0, text
    assert int(re.search(r"(\d+) of \1 nodes are equal \(100%\)", text)[1]) > 80, text
    assert not (root / "target").exists()


@pytest.fixture
def small(tmp_path):
    (tmp_path / "models").mkdir()
    files = {
        "dbt_project.yml": "name: small\nprofile: small",
        "profiles.yml": "small: {outputs: {default: {type: duckdb}}}",
        "models/good.sql": "select {{ var('n', 1) }}",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def test_a_node_that_neither_compiles_is_set_apart(small, run):
    (small / "models/bad_one.sql").write_text("{{ run_query('select no_such_column') }}")
    status, text = run(small, "--dbt", DBT, "--vars", "{n: 2}")
    assert status == 0, text
    assert "1 of 2 nodes are equal (50%).\n1 equal as parsed, with no SQL from dbt" in text
    assert "no_such_column" in text


def test_a_difference_from_a_given_manifest_is_status_1(small, run):
    (small / "manifest.json").write_text('{"metadata": {}, "nodes": {}}')
    status, text = run(small, "--manifest", small / "manifest.json")
    assert (status, "absent in dbt, present in rpc-server" in text) == (1, True)


@pytest.mark.parametrize(
    ("flag", "value", "words"),
    [("--dbt", "absent", "no dbt command"), ("--manifest", __file__, "not a dbt manifest"), ("--vars", "1", "mapping")],
)
def test_no_comparison_is_status_2(small, run, flag, value, words):
    status, text = run(small, flag, value)
    assert (status, words in text) == (2, True)


def outcome(theirs, ours, errors=None):
    def side(name, fields):
        node = {"resource_type": "model", "raw_code": "x", "compiled_code": "select 1", "config": {}, **fields}
        manifest = {"metadata": {"invocation_id": f"id-of-{name}"}, "nodes": {"model.p.m": node}}
        return ToolOutput.read(json.dumps(manifest).encode(), name)

    left = side("dbt", theirs)
    left.errors = errors or {}
    [only] = Comparison(left, side("ours", ours)).outcomes()
    return only


def test_a_compiled_path_may_differ_only_by_its_way_out_of_the_folder():
    theirs = {"compiled_path": "target/compiled/p/../../common/m.sql"}
    assert outcome(theirs, {"compiled_path": "target/compiled/p/common/m.sql"}).verdict is Agreement.EQUAL
    assert outcome(theirs, {"compiled_path": "target/compiled/p/m.sql"}).verdict is Agreement.DIFFERENT


TODAY = datetime.now(UTC).date()


@pytest.mark.parametrize(
    ("theirs", "ours", "verdict"),
    [
        ("select a,b\nfrom (t)", " select a , b from ( t )\n", Agreement.EQUAL),
        ("-- it's\nselect  1", "--  it's \nselect 1", Agreement.EQUAL),
        ("select a b", "select ab", Agreement.DIFFERENT),
        ("select 'a  b'", "select 'a b'", Agreement.DIFFERENT),
        ("-- a\nselect 1", "-- a select 1", Agreement.DIFFERENT),
        (f"select '{TODAY} 10:00:00.5'", f"select '{TODAY} 10:00:07'", Agreement.RUN_DEPENDENT),
        ("select '2001-01-01 10:00:00'", "select '2001-01-01 10:00:07'", Agreement.DIFFERENT),
        ("select 1", None, Agreement.DIFFERENT),
        (None, "select 1", Agreement.NOT_COMPARED),
    ],
)
def test_sql(theirs, ours, verdict):
    assert outcome({"compiled_code": theirs}, {"compiled_code": ours}).verdict is verdict


def test_compiling_what_dbt_refuses_is_a_difference():
    assert outcome({"compiled_code": None}, {}, {"model.p.m": "refused"}).verdict is Agreement.DIFFERENT


def test_the_report_shows_each_difference_and_no_change_of_spacing():
    theirs = {"compiled_code": "select\n a+1,\n b\nfrom t", "config": {"tags": ["x"]}, "depends_on": {"nodes": ["a"]}}
    ours = {"compiled_code": "select\na + 1,\nc\nfrom t", "config": {"tags": []}}
    assert "\n".join(report([outcome(theirs, ours)], 1)).split("\n") == [
        "Different (- dbt, + rpc-server):",
        "  model.p.m",
        *("    parents:", '      - ["a"]', "      + []"),
        *("    config.tags:", '      - ["x"]', "      + []"),
        *("    compiled SQL:", "      - b", "      + c"),
        "",
        "model                 0 of 1",
        "0 of 1 nodes are equal (0%).",
        "1 different.",
    ]


def test_a_long_line_is_cut_to_its_difference():
    theirs, ours = ({"compiled_code": f"select {'a, ' * 200}{word}{', z' * 200}"} for word in ("old", "new"))
    _, removed, added = outcome(theirs, ours).details[0].split("\n")
    assert ("old" in removed, "new" in added, len(removed) < 250) == (True, True, True)
