"""dbt-duckdb's `external` materialization: the rows are in files, and the model is a view over them."""

import gzip

import pytest

from rpc_server import Workspace
from rpc_server.errors import DatabaseError

ROWS = "select * from (values (1, 'a,b', 'x'), (2, null, 'y')) t(id, label, part)"
EXPECTED = [(1, "a,b", "x"), (2, None, "y")]
CONFIGS = {
    "": "m.parquet",
    "format='csv'": "m.csv",
    "location='out/deep/{{ this.name }}.json'": "out/deep/m.json",
    "location='m.csv.gz'": "m.csv.gz",
    "location='m.txt', format='csv', delimiter='|', options={'null': 'NA', 'HEADER': false}": "m.txt",
    "options={'partition_by': 'part', 'overwrite': true, 'codec': 'zstd'}": "m/part=x/data_0.parquet",
    "format='csv', options={'per_thread_output': true, 'overwrite': true}, location='many'": "many/data_0.csv",
}


def external(config, sql=ROWS):
    return f"{{{{ config(materialized='external', {config}) }}}} {sql}"


@pytest.mark.parametrize(("config", "file"), CONFIGS.items())
def test_rows_are_written_and_read_back(on_duckdb, config, file):
    on_duckdb.model(external(config))
    assert (on_duckdb.root / file).is_file()
    assert on_duckdb.rows("select id, label, part from m order by id") == EXPECTED
    on_duckdb.model(external(config, f"{ROWS} where false"))
    assert on_duckdb.rows("select id, label, part from m") == []
    assert {name: each["kind"] for name, each in on_duckdb.contents().items()} == {"m": "view"}


def test_a_failure_or_a_dry_run_keeps_the_file(on_duckdb):
    on_duckdb.model("{{ config(materialized='table') }} select 1")
    on_duckdb.model(external("location='m.csv.gz', csv_read_options={'all_varchar': true}"))
    with pytest.raises(DatabaseError, match="late"):
        on_duckdb.model(external("location='m.csv.gz'", "select if(i < 9000, i, error('late')) from range(9999) t(i)"))
    planned = on_duckdb.model(external("location='m.csv.gz'", "select 5"), dry_run=True)
    assert any(sql.startswith("copy") for sql in planned.statements)
    assert gzip.decompress((on_duckdb.root / "m.csv.gz").read_bytes()) == b'id,label,part\n1,"a,b",x\n2,,y\n'
    assert on_duckdb.rows("select id from m") == [("1",), ("2",)]


def test_a_python_model(on_duckdb):
    code = f"def model(dbt, session):\n    dbt.config(materialized='external')\n    return session.sql({ROWS!r})\n"
    on_duckdb.write({"models/p.py": code})
    on_duckdb.build()
    assert on_duckdb.rows("from 'p.parquet' order by id") == EXPECTED


def test_a_database_in_memory_finds_the_files_of_earlier_runs(tmp_path):
    files = {
        "dbt_project.yml": "name: shop\nprofile: shop\non-run-start: '{{ register_upstream_external_models() }}'",
        "profiles.yml": "shop: {target: dev, outputs: {dev: {type: duckdb, external_root: lake}}}",
        "models/filled.sql": external("schema='raw'"),
        "models/unfilled.sql": external("format='csv'", f"{ROWS} where false"),
        "models/counted.sql": "select (select count(*) from {{ ref('filled') }}), count(*) from {{ ref('unfilled') }}",
    }
    (tmp_path / "models").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    for selection in ("filled unfilled", "counted"):
        with Workspace.open(tmp_path) as workspace:
            assert {each["status"] for each in workspace.run(select=selection)["results"]} == {"success"}
            if selection == "counted":
                assert workspace.run_sql("from counted")["table"]["rows"] == [[2, 0]]
    assert (tmp_path / "lake/filled.parquet").is_file()
