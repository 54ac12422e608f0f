"""The incremental and snapshot flows: the order of statements, and the rows at the end."""

import pytest

from rpc_server.errors import CompilationError, DatabaseError
from tests.support.databricks.lake import rows_sql, starts

CLUSTER_PATH = "/sql/protocolv1/o/1/0101-standin"
OLD = rows_sql((1, "a", "x"), (2, "b", "x"), (None, "n", "y"), names="id, name, part")
NEW = rows_sql(("z", 2, "B"), ("x", 3, "C"), ("z", None, "N"), names="part, id, name")
INTERMEDIATE = "create or replace temporary view m__dbt_tmp as"


def build(lake, sql, **config):
    return lake.model(sql, materialized="incremental", **config)


def names(lake):
    return "".join(sorted(name for (name,) in lake.rows(columns="name")))


def test_a_new_table_is_staged_then_swapped_in(bed, lake):
    column = "{name: id, data_type: int, constraints: [{type: check, name: c, expression: id > 0}]}"
    lake.write({"models/m.yml": f"models: [{{name: m, columns: [{column}]}}]"})
    config = {"contract": {"enforced": True}, "on_schema_change": "fail", "liquid_clustering": ["id"]}
    config |= {"tblproperties": {"p": "1"}, "databricks_tags": {"t": "1"}, "grants": {"select": "a"}}
    staging = (
        INTERMEDIATE,
        "create or replace table m__dbt_stg (id int) using delta cluster by (id) tblproperties ('p' = '1')",
        "alter table m__dbt_stg add constraint c check (id > 0)",
        "alter table m__dbt_stg set tags ('t' = '1')",
        "insert into m__dbt_stg by name select id from m__dbt_tmp",
    )
    into_place, last = "alter table m__dbt_stg rename to m", ("grant select on m to a", "optimize m")
    build(lake, "select 1 as id", **config)
    starts(lake.writes(bed), *staging, into_place, *last)
    build(lake, "select 2 as id", **config, full_refresh=True)
    replace = "create or replace table m using delta cluster by (id) tblproperties ('p' = '1') as"
    checked = "create or replace table m__dbt_stg", staging[2]
    settled = "drop table if exists m__dbt_stg", "alter table m set tags", "alter table m add constraint c"
    starts(lake.writes(bed), *checked, replace, *settled, "optimize m")
    assert lake.rows() == [(2,)]


def test_an_external_table_is_replaced_in_place(bed, lake):
    config = {"location_root": "s3://b/y", "databricks_tags": {"t": "1"}, "incremental_apply_config_changes": False}
    for number in (1, 2):
        build(lake, f"select {number} as id", **config, full_refresh=True)
        starts(
            lake.writes(bed), "create or replace table m using delta location 's3://b/y/m' as", "alter table m set tags"
        )
    assert lake.rows() == [(2,)]


def test_an_existing_table_is_merged_and_then_brought_in_line_with_its_configs(bed, lake):
    build(lake, "select 1 as id", unique_key="id")
    lake.writes(bed)
    lake.write({"models/m.yml": "models: [{name: m, description: All}]"})
    config = {
        "unique_key": "id",
        "on_schema_change": "append_new_columns",
        "pre_hook": "set a = 1",
        "post_hook": "set z = 1",
    }
    config |= {"liquid_clustered_by": "id", "databricks_tags": {"t": "1"}, "tblproperties": {"p": "1"}}
    build(lake, rows_sql((2, "b")), **config, grants={"select": "a"}, persist_docs={"relation": True})
    starts(
        lake.writes(bed),
        "set a",
        INTERMEDIATE,
        "alter table m add columns (name string)",
        "merge into m as DBT_INTERNAL_DEST using m__dbt_tmp as DBT_INTERNAL_SOURCE on DBT_INTERNAL_SOURCE.id <=>",
        "alter table m cluster by (id)",
        "alter table m set tags ('t' = '1')",
        "alter table m set tblproperties ('p' = '1')",
        "comment on table m is 'All'",
        "grant select on m to a",
        "optimize m",
        "set z",
    )
    assert lake.rows() == [(1, None), (2, "b")]

    def alters(**changed):
        build(lake, rows_sql((2, "b")), **config | changed)
        return [sql for sql in lake.writes(bed) if sql.startswith("alter")]

    assert alters() == []
    assert alters(databricks_tags={"t": "2"}, incremental_apply_config_changes=False) == []
    assert alters(liquid_clustered_by=None, auto_liquid_cluster=True) == ["alter table m cluster by auto"]
    assert alters(liquid_clustered_by=None) == ["alter table m cluster by none"]


def test_managed_iceberg_keeps_the_clustering_that_its_partitions_became(bed, lake):
    lake.write({"dbt_project.yml": "name: shop\nprofile: shop\nflags: {use_managed_iceberg: true}"})
    for _ in range(2):
        build(lake, OLD, table_format="iceberg", partition_by="part", incremental_strategy="append")
    assert not any("cluster by" in sql for sql in bed.statements)
    assert bed.entry(lake.schema, "m").cluster_by == ["part"]


def test_a_shallow_clone_is_added_to_but_not_replaced_in_place(bed, lake):
    lake.query(f"create table prod as {OLD}; create or replace table m shallow clone prod")
    build(lake, NEW, auto_liquid_cluster=True)
    assert (names(lake), "shallow clone" in lake.warnings[-1]) == ("BCNabn", True)
    build(lake, NEW, full_refresh=True)
    assert (names(lake), bed.entry(lake.schema, "m").is_clone) == ("BCN", False)


def test_a_struct_gains_its_new_fields(bed, lake):
    build(lake, "select named_struct('a', 1, 'b', array(named_struct('c', 1))) as s")
    bed.fail("add columns")
    with pytest.raises(DatabaseError, match="INJECTED"):
        wider = "named_struct('a', 1, 'b', array(named_struct('c', 1, 'd', 'x')), 'E', 2L)"
        build(lake, f"select {wider} as s", on_schema_change="append_new_columns")
    assert lake.writes(bed)[-1] == "alter table m add columns (s.b.element.d STRING, s.E BIGINT)"


def strategy(name, **config):
    return {"incremental_strategy": name, **config}


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({}, "BCNabn"),
        ({"unique_key": "id"}, "BCNa"),
        ({"unique_key": ["id", "part"]}, "BCNabn"),
        ({"unique_key": "id", "on_schema_change": "fail"}, "BCNa"),
        ({"unique_key": "id", "merge_update_columns": ["part"]}, "Cabn"),
        ({"unique_key": "id", "merge_exclude_columns": ["NAME"]}, "Cabn"),
        ({"unique_key": "id", "skip_matched_step": "true"}, "Cabn"),
        ({"unique_key": "id", "skip_not_matched_step": True}, "BNa"),
        (
            {"unique_key": "id", "incremental_predicates": ["DBT_INTERNAL_DEST.id = 1 or DBT_INTERNAL_DEST.id = 2"]},
            "BCNan",
        ),
        (
            {
                "unique_key": "id",
                "target_alias": "t",
                "source_alias": "s",
                "matched_condition": "t.id = 2",
                "not_matched_condition": "s.id > 3",
            },
            "Ban",
        ),
        ({"unique_key": "id", "not_matched_by_source_action": "delete"}, "BCN"),
        (
            {
                "unique_key": "id",
                "not_matched_by_source_action": "update set name = 'u'",
                "not_matched_by_source_condition": "DBT_INTERNAL_DEST.id = 1",
            },
            "BCNu",
        ),
        (strategy("append"), "BCNabn"),
        (strategy("insert_overwrite"), "BCN"),
        (strategy("insert_overwrite", partition_by="part"), "BCNn"),
        (strategy("insert_overwrite", liquid_clustered_by=["part"]), "BCNn"),
        (strategy("replace_where", predicates="part = 'x' or part = 'z'"), "BCNn"),
        (strategy("replace_where"), "BCNabn"),
        (strategy("delete+insert", unique_key="id"), "BCNa"),
        (strategy("delete+insert", unique_key="part", incremental_predicates=["id = 3"]), "Cn"),
    ],
    ids=lambda value: value if isinstance(value, str) else "-".join(value),
)
def test_strategies(lake, config, expected):
    lake.query(f"create table m as {OLD}")
    build(lake, NEW, **config)
    assert names(lake) == expected


class TestOnAnOlderCluster:
    @pytest.fixture(autouse=True)
    def _cluster(self, bed, lake):
        bed.runtime = "15.4.x-scala2.12"
        lake.connect_to(bed.settings(lake.schema, http_path=CLUSTER_PATH))
        bed.execute(f"create table {lake.schema}.m as {OLD}")

    @pytest.mark.parametrize(
        ("config", "expected"),
        [
            (strategy("delete+insert", unique_key="id"), "BCNa"),
            (strategy("insert_overwrite", liquid_clustered_by="part"), "BCNn"),
        ],
    )
    def test_one_merge_stands_in_for_replace_on(self, bed, lake, config, expected):
        build(lake, NEW, **config)
        starts(lake.writes(bed)[:2], INTERMEDIATE, "merge into m")
        assert names(lake) == expected

    def test_partitions_are_overwritten_dynamically(self, bed, lake):
        build(lake, NEW, **strategy("insert_overwrite", partition_by="part"))
        mode = "set spark.sql.sources.partitionOverwriteMode = "
        starts(
            lake.writes(bed)[1:4], f"{mode}DYNAMIC", "insert overwrite table m select id, name, part", f"{mode}STATIC"
        )

    def test_columns_are_described_and_commented_the_older_way(self, bed, lake):
        lake.write({"models/m.yml": "models: [{name: m, columns: [{name: id, description: Key}]}]"})
        sql = (
            "select {{ adapter.get_columns_in_relation(this) | length }} id, {{ adapter.compare_dbr_version(16, 1) }} b"
        )
        lake.model(sql, materialized="table", persist_docs={"columns": True})
        assert not any("as json" in sql for sql in bed.statements)
        assert lake.writes(bed)[-1] == "alter table m alter column id comment 'Key'"
        assert lake.rows() == [(3, -1)]


@pytest.mark.parametrize("kind", ["merge", "append", "delete+insert"])
@pytest.mark.parametrize(
    ("policy", "expected"),
    [("append_new_columns", [(1, "a", None), (2, None, 5)]), ("sync_all_columns", [(1, None), (2, 5)])],
)
def test_schema_changes(lake, kind, policy, expected):
    lake.query(f"create table m tblproperties ('delta.columnMapping.mode' = 'name') as {rows_sql((1, 'a'))}")
    build(lake, "select 5 as extra, 2 as id", **strategy(kind, unique_key="id", on_schema_change=policy))
    assert lake.rows() == expected


def test_a_new_column_is_ignored_refused_or_left_to_the_merge(lake):
    lake.query("create table m as select 1 as id")
    build(lake, rows_sql((2, "b")), **strategy("append"))
    with pytest.raises(CompilationError, match="out of sync"):
        build(lake, rows_sql((3, "c")), on_schema_change="fail")
    build(lake, rows_sql((4, "d")), unique_key="id", merge_with_schema_evolution=True)
    assert lake.rows() == [(1, None), (2, None), (4, "d")]


def test_microbatch_replaces_only_its_periods(lake):
    def load(name, **bounds):
        days = rows_sql(*((f"2024-01-0{day} 10:00:00", name) for day in (1, 2, 3)), names="at, name")
        lake.write(
            {"models/events.sql": f"{{{{ config(event_time='at') }}}} select timestamp(at) as at, name from ({days})"}
        )
        lake.build("events")
        config = strategy("microbatch", event_time="at", batch_size="day", begin="2024-01-01")
        build(lake, "select * from {{ ref('events') }}", **config, args=bounds)

    load("a", event_time_end="2024-01-04")
    load("B", event_time_start="2024-01-02", event_time_end="2024-01-03")
    assert lake.query("select day(at), name from m order by at") == [(1, "a"), (2, "B"), (3, "a")]
    assert set(lake.relations()) == {"events", "m"}


@pytest.mark.parametrize(
    ("config", "history"),
    [
        ("strategy='timestamp', updated_at='at'", [("a", False), ("b", True), ("c", True), ("d", True)]),
        (
            "strategy='check', check_cols=['name'], hard_deletes='invalidate'",
            [("a", False), ("b", False), ("c", True), ("d", True)],
        ),
        (
            "strategy='check', check_cols='all', hard_deletes='new_record'",
            [("a", False), ("b", False), ("b", True), ("c", True), ("d", True)],
        ),
    ],
)
def test_snapshots(lake, config, history):
    def take(day, *rows):
        query = f"select *, timestamp '2024-01-0{day} 00:00:00' as at from ({rows_sql(*rows)})"
        body = f"{{{{ config(unique_key='id', {config}) }}}}{query}"
        lake.write({"snapshots/m.sql": f"{{% snapshot m %}}{body}{{% endsnapshot %}}"})
        lake.build("m")

    take(1, (1, "a"), (2, "b"))
    for _ in range(2):
        take(2, (1, "c"), (3, "d"))
    assert lake.rows(columns="name, dbt_valid_to is null") == history
    if "new_record" in config:
        assert lake.query("select id from m where dbt_is_deleted") == [(2,)]
