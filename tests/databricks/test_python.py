"""Python models, as jobs that the mock of the REST API runs against Sail."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from rpc_server.cancellation import Scope
from rpc_server.errors import Cancelled, CompilationError, DatabaseError
from tests.support.databricks.lake import rows_sql, starts
from tests.support.server import until

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")
SERVERLESS = {"submission_method": "serverless_cluster"}
LIBRARIES = [{"pypi": {"package": "numpy==2"}}]


def build(lake, body="return dbt.ref('source_rows')", scope=None, **config):
    arguments = ", ".join(f"{key}={value!r}" for key, value in {"materialized": "table", **config}.items())
    lake.write({"models/m.py": f"def model(dbt, session):\n    dbt.config({arguments})\n    {body}\n"})
    return lake.build("m", scope=scope)


@pytest.fixture(autouse=True)
def _source_rows(bed, lake):
    lake.write({"models/source_rows.sql": "select 1"})
    bed.execute(f"create view {lake.schema}.source_rows as {rows_sql((1, 'a'))}")


def test_a_table_is_written_by_the_job_and_then_configured(bed, lake):
    build(
        lake,
        **SERVERLESS,
        partition_by="name",
        location_root="s3://b/py",
        tblproperties={"p": "1"},
        grants={"select": ["a"]},
    )
    starts(lake.writes(bed), "grant select on m to a", "alter table m set tblproperties ('p' = '1')")
    assert list(bed.rest.notebooks) == [f"/Users/me@example.com/dbt_python_models/main/{lake.schema}/m"]
    entry = bed.entry(lake.schema, "m")
    assert (entry.partition_by, entry.location, lake.rows()) == (["name"], "s3://b/py/m", [(1, "a")])


def test_an_incremental_model_merges_from_a_real_table(bed, lake):
    body = "import pandas\n    return pandas.DataFrame({'id': [2 if dbt.is_incremental else 1]})"
    for _ in range(2):
        lake.writes(bed)
        build(lake, body, **SERVERLESS, materialized="incremental", unique_key="id")
    starts(lake.writes(bed), "merge into m as DBT_INTERNAL_DEST using m__dbt_tmp", "drop table if exists m__dbt_tmp")
    assert (lake.rows(), set(lake.relations())) == ([(1,), (2,)], {"m", "source_rows"})


@pytest.mark.parametrize(
    ("config", "task"),
    [
        ({"cluster_id": "c1"}, {"existing_cluster_id": "c1", "libraries": LIBRARIES}),
        ({"http_path": "/sql/protocolv1/o/1/c2"}, {"existing_cluster_id": "c2", "libraries": LIBRARIES}),
        (
            {"submission_method": "job_cluster", "job_cluster_config": {"num_workers": 1}},
            {"new_cluster": {"num_workers": 1}, "libraries": LIBRARIES},
        ),
        (SERVERLESS, {"environment_key": "dbt"}),
    ],
)
def test_submission_methods(bed, lake, config, task):
    build(lake, **config, packages=["numpy==2"], python_job_config={"grants": {"view": [{"group_name": "g"}]}})
    (run,) = bed.rest.sent("runs/submit")
    assert {key: value for key, value in run["tasks"][0].items() if "task" not in key} == task
    assert run["access_control_list"] == [{"group_name": "g", "permission_level": "CAN_VIEW"}]
    assert run["idempotency_token"]
    assert ("numpy==2" in str(run.get("environments"))) == (config == SERVERLESS)


def test_a_workflow_is_created_once_and_then_updated(bed, lake):
    for retries in (1, 2):
        job = {"name": "nightly", "additional_task_settings": {"max_retries": retries}}
        build(lake, submission_method="workflow_job", python_job_config=job, user_folder_for_python=False)
    (job,) = bed.rest.jobs.values()
    assert (job["name"], job["tasks"][0]["max_retries"], len(bed.rest.sent("run-now"))) == ("nightly", 2, 2)
    assert job["tasks"][0]["notebook_task"]["notebook_path"].startswith("/Shared/")


def test_a_warehouse_cannot_run_python(lake):
    with pytest.raises(CompilationError, match="cannot run on a SQL warehouse"):
        build(lake)


def test_a_failure_gives_the_models_error_and_leaves_the_rows(lake):
    build(lake, **SERVERLESS)
    with pytest.raises(DatabaseError, match="must return a Spark or pandas data frame, not int"):
        build(lake, "return 1", **SERVERLESS)
    assert lake.rows() == [(1, "a")]


def test_a_kill_cancels_the_run(bed, lake):
    bed.rest.stalled, scope = True, Scope()
    with ThreadPoolExecutor() as threads:
        running = threads.submit(build, lake, scope=scope, **SERVERLESS)
        until(lambda: bed.rest.sent("runs/get"))
        scope.cancel()
        assert type(running.exception()) is Cancelled
    assert len(bed.rest.sent("runs/cancel")) == 1


def test_the_timeout_config_cancels_the_run(bed, lake):
    bed.rest.stalled = True
    with pytest.raises(DatabaseError, match="`timeout`"):
        build(lake, **SERVERLESS, timeout=0.01)
    assert len(bed.rest.sent("runs/cancel")) == 1
