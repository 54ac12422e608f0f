"""Materialized views, streaming tables and clones."""

import pytest

from rpc_server import Workspace
from rpc_server.adapters.databricks.schedule import Schedule
from rpc_server.errors import CompilationError, DatabaseError
from tests.support.databricks.lake import rows_sql, starts

VIEW, STREAM = {"materialized": "materialized_view"}, {"materialized": "streaming_table"}
READ = "select * from events"


@pytest.fixture
def send(bed, lake):
    """Build the model, and return what that wrote."""
    lake.query(f"create table events as {rows_sql((1, 'a'))}")

    def build(sql, **config):
        lake.writes(bed)
        lake.model(sql, **config)
        return lake.writes(bed)

    return build


def test_a_materialized_view_is_refreshed_altered_or_replaced(lake, send):
    starts(send(READ, **VIEW, partition_by="name"), "create or replace materialized view m partitioned by (name) as")
    lake.query("insert into events values (2, 'b')")
    starts(send(READ, **VIEW, partition_by="name"), "refresh materialized view m")
    assert len(lake.rows()) == 2
    hourly = {**VIEW, "partition_by": "name", "schedule": {"every": "1 hour"}}
    starts(send(READ, **hourly), "alter materialized view m add schedule every 1 hour")
    starts(send(READ, **hourly))
    starts(send(f"{READ} where id = 2", **hourly), "create or replace materialized view m")
    starts(send(READ, **VIEW), "drop materialized view if exists m", "create or replace materialized view m as")


def test_a_streaming_table_keeps_its_rows_until_a_full_refresh(send):
    stream = "select * from stream events"
    starts(send(stream, **STREAM), "create streaming table m as")
    starts(send(stream, **STREAM), "refresh streaming table m")
    starts(send(stream, **STREAM, tblproperties={"a": "b"}), "create or refresh streaming table m tblproperties")
    with pytest.raises(CompilationError, match="needs a full refresh"):
        send(stream, **STREAM, partition_by="id")
    starts(send(stream, **STREAM, full_refresh=True), "drop table if exists m", "create streaming table m")


@pytest.mark.parametrize("kind", [VIEW, STREAM])
def test_on_configuration_change(lake, send, kind):
    send(READ, **kind)
    with pytest.raises(CompilationError, match="`on_configuration_change` is `fail`"):
        send("select id from events", **kind, on_configuration_change="fail")
    starts(send("select id from events", **kind, on_configuration_change="continue"), "refresh")
    assert lake.rows() == [(1, "a")]


def test_each_kind_takes_the_others_place_and_a_bad_query_costs_nothing(lake, send):
    kinds = ["table", "materialized_view", "streaming_table", "view", "streaming_table", "table"]
    send(READ, materialized=kinds[0])
    for kind in kinds[1:]:
        for bad in (kind, lake.relations()["m"]):
            with pytest.raises(DatabaseError):
                lake.model("select nope from events", materialized=bad, full_refresh=True)
            assert lake.rows() == [(1, "a")]
        send(READ, materialized=kind)
        assert lake.relations() == {"events": "table", "m": kind}


@pytest.mark.parametrize(
    ("config", "held", "change"),
    [
        ({"cron": "0 0 * * * ? *"}, "CRON '0 0 * * * ? *' AT TIME ZONE 'Etc/UTC'", ""),
        ({"every": "1 day"}, "EVERY 1 DAYS", ""),
        ({"on_update": True, "at_most_every": "2 minutes"}, "TRIGGER ON UPDATE AT MOST EVERY INTERVAL 120 SECONDS", ""),
        ({"on_update": True}, "EVERY 1 DAYS", "alter trigger on update"),
        (None, "EVERY 1 DAYS", "drop schedule"),
    ],
)
def test_a_schedule_is_compared_with_the_one_that_describe_shows(config, held, change):
    assert Schedule.of(config).change(held) == change


def test_a_clone_is_shallow_and_freshness_comes_from_the_history(bed, lake):
    fresh = "config: {freshness: {warn_after: {count: 1, period: day}}}"
    lake.write({"models/s.yml": f"sources: [{{name: {lake.schema}, {fresh}, tables: [{{name: prod}}]}}]"})
    lake.model(rows_sql((1, "a")), materialized="table", alias="prod")
    with Workspace.open(lake.folder, watch=False, target_path=lake.folder / "state") as workspace:
        assert workspace.call("source-freshness")["results"][0]["status"] == "warn"
        workspace.call("compile")
    lake.model(rows_sql((2, "b")), materialized="table")
    with Workspace.open(lake.folder, watch=False) as workspace:
        for _ in range(2):
            workspace.call("clone", state="state", full_refresh=True)
    assert (lake.rows(), bed.entry(lake.schema, "m").is_clone) == ([(1, "a")], True)
    assert lake.relations() == {"prod": "table", "m": "table"}


@pytest.mark.parametrize("config", [{**VIEW, "partition_by": "id"}, {**STREAM, "full_refresh": True}])
def test_a_query_that_fails_on_its_data_leaves_the_old_rows(lake, send, config):
    send(READ, materialized=config["materialized"])
    with pytest.raises(DatabaseError):
        lake.model("select id, cast(name as int) as name from events", **config)
    assert lake.rows() == [(1, "a")]
