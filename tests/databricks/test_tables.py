"""The table, view and seed flows: the order of statements, and the rows at the end."""

import json
from datetime import date
from decimal import Decimal

import pytest

from rpc_server.cancellation import Scope
from rpc_server.errors import CompilationError, ConfigError, DatabaseError
from tests.support.databricks.lake import rows_sql, starts

ONE, TWO = rows_sql((1, "a")), rows_sql((2, "b"))
AWKWARD = "it's a \\ ${x} '; drop table m; --\n`é`"
HOOKS = {
    "pre_hook": ["set pre = inside", {"sql": "set pre = outside", "transaction": False}],
    "post_hook": [{"sql": "set post = outside", "transaction": False}, "set post = inside"],
}
BEFORE, AFTER = ("set pre = outside", "set pre = inside"), ("set post = inside", "set post = outside")
SWAP = (
    "alter table m rename to m__dbt_backup",
    "alter table m__dbt_stg rename to m",
    "drop table if exists m__dbt_backup",
)


def describe(lake, **properties):
    lake.write({"models/m.yml": json.dumps({"models": [{"name": "m", **properties}]})})


def contract(lake, *constraints, **id_column):
    columns = [{"name": "id", "data_type": "int", **id_column}, {"name": "name", "data_type": "string"}]
    describe(lake, config={"contract": {"enforced": True}}, columns=columns, constraints=constraints)


class TestTable:
    @pytest.mark.parametrize("v2", ["false", "true"])
    def test_every_step_in_order(self, bed, lake, v2):
        lake.write({"dbt_project.yml": f"name: shop\nprofile: shop\nflags: {{use_materialization_v2: {v2}}}"})
        describe(
            lake, description="All", columns=[{"name": "id", "description": "Key", "databricks_tags": {"pii": ""}}]
        )
        config = {"liquid_clustered_by": "id", "tblproperties": {"p": True}, "databricks_tags": {"t": "1"}}
        config |= {"grants": {"select": ["a b", "c"]}, "persist_docs": {"relation": True, "columns": True}}
        lake.model(ONE + ";", materialized="table", **config, **HOOKS)
        starts(
            lake.writes(bed),
            *BEFORE,
            "create or replace table m using delta cluster by (id) tblproperties ('p' = 'true') as select",
            "grant select on m to a b",
            "grant select on m to c",
            "alter table m set tags ('t' = '1')",
            "alter table m alter column id set tags ('pii' = '')",
            "comment on table m is 'All'",
            "comment on column m.id is 'Key'",
            "optimize m",
            *AFTER,
        )
        assert lake.rows() == [(1, "a")]

    def test_a_delta_table_is_replaced_in_place_and_loses_unlisted_grants(self, bed, lake):
        lake.model(ONE, materialized="table", grants={"select": ["a", "b"]})
        lake.writes(bed)
        lake.model(TWO, materialized="table", grants={"select": ["b"]})
        starts(lake.writes(bed), "create or replace table m using delta as", "revoke select on m from a")
        assert lake.rows() == [(2, "b")]

    def test_what_is_not_replaced_is_swapped(self, bed, lake):
        lake.model(ONE, materialized="table", file_format="parquet")
        lake.writes(bed)
        lake.model(TWO, materialized="table", file_format="parquet")
        starts(lake.writes(bed), "create table m__dbt_stg using parquet", *SWAP)
        assert lake.rows() == [(2, "b")]

    def test_a_table_and_a_view_take_each_others_place(self, lake):
        for number, kind in enumerate(["view", "table", "view", "incremental"]):
            lake.model(rows_sql((number, kind)), materialized=kind)
            assert (lake.rows(), lake.relations()) == ([(number, kind)], {"m": "view" if kind == "view" else "table"})

    def test_an_external_table_that_cannot_be_replaced_is_built_before_it_is_dropped(self, bed, lake):
        config = {"file_format": "parquet", "location_root": "s3://b/x", "include_full_name_in_path": True}
        lake.model(ONE, materialized="table", **config)
        lake.writes(bed)
        lake.model(TWO, materialized="table", **config)
        starts(
            lake.writes(bed),
            "create or replace table m__dbt_stg using delta as",
            "alter table m__dbt_stg rename to m__dbt_backup",
            "drop table if exists m",
            "create table m using parquet location",
            "drop table if exists m__dbt_backup",
        )
        entry = bed.entry(lake.schema, "m")
        assert (entry.format, entry.location) == ("parquet", f"s3://b/x/main/{lake.schema}/m")
        assert (lake.rows(), lake.relations()) == ([(2, "b")], {"m": "table"})

    @pytest.mark.parametrize("kind", ["table", "incremental"])
    def test_a_broken_constraint_leaves_the_earlier_rows(self, lake, kind):
        contract(lake, {"type": "check", "expression": "id < 2"}, constraints=[{"type": "primary_key", "name": "pk"}])
        for _ in range(2):
            lake.model(ONE, materialized=kind, on_schema_change="fail", full_refresh=True)
        for rows in (TWO, "select cast(null as int) as id, 'n' as name"):
            with pytest.raises(DatabaseError, match=r"(?i)violat"):
                lake.model(rows, materialized=kind, on_schema_change="fail", full_refresh=True)
        assert (lake.rows(), lake.relations()) == ([(1, "a")], {"m": "table"})
        with pytest.raises(DatabaseError, match=r"(?i)violat"):
            lake.query("insert into m values (5, 'x')")

    @pytest.mark.parametrize("kind", ["table", "incremental", "materialized_view", "streaming_table"])
    def test_a_row_filter_is_set_and_changed(self, bed, lake, kind):
        lake.model(ONE, materialized=kind, row_filter={"function": "Mine", "columns": "ID"})
        assert bed.entry(lake.schema, "m").row_filter == (f"main.{lake.schema}.mine", "id")
        lake.model(ONE, materialized=kind, row_filter={"function": "a.b.c", "columns": ["id", "name"]})
        assert bed.entry(lake.schema, "m").row_filter == ("a.b.c", "id, name")

    def test_rows_are_not_copied_through_a_row_filter(self, bed, lake):
        contract(lake, constraints=[{"type": "not_null"}])
        lake.model(ONE, materialized="table", row_filter={"function": "mine", "columns": "id"})
        assert [sql.split()[4] for sql in lake.writes(bed) if "with row filter" in sql] == ["m"]

    def test_persist_constraints_reads_meta(self, bed, lake):
        columns = [{"name": "id", "meta": {"constraint": "not_null"}}]
        describe(lake, meta={"constraints": [{"name": "small", "condition": "id < 2"}]}, columns=columns)
        lake.model(ONE, materialized="table", persist_constraints=True)
        starts(
            lake.writes(bed)[-2:],
            "alter table m alter column id set not null",
            "alter table m add constraint small check (id < 2)",
        )

    def test_one_listing_serves_a_task_until_a_statement_names_the_relation(self, bed, lake):
        lake.write({f"models/{name}.sql": ONE for name in ("first", "second", "third")})
        scope = Scope()
        lake.build("first", scope=scope)
        lake.build("second", scope=scope)
        assert sum("information_schema" in sql for sql in bed.statements) == 1
        lake.query("create table third (id int)")
        lake.build("third", scope=scope)
        assert lake.relations() == dict.fromkeys(("first", "second", "third"), "view")

    def test_constraints_come_before_optimize(self, bed, lake):
        key = {"type": "foreign_key", "name": "fk", "columns": ["id"], "to": "ref('other')", "to_columns": ["id"]}
        lake.write({"models/other.sql": ONE})
        contract(lake, key, {"type": "unique", "columns": ["id"]}, constraints=[{"type": "not_null"}])
        lake.model(ONE, materialized="table", zorder=["id", "name"])
        starts(
            lake.writes(bed)[-3:],
            "alter table m alter column id set not null",
            "alter table m add constraint fk foreign key (id) references other (id)",
            "optimize m zorder by (id, name)",
        )
        assert "no unique constraints" in lake.warnings[-1]

    @pytest.mark.parametrize("kind", ["table", "view", "incremental"])
    def test_comments_tags_and_properties_stay_text(self, bed, lake, kind):
        describe(lake, description=AWKWARD, columns=[{"name": "id", "description": AWKWARD}])
        pair = {AWKWARD: AWKWARD}
        docs = {"relation": True, "columns": True}
        lake.model(ONE, materialized=kind, tblproperties=pair, databricks_tags=pair, persist_docs=docs)
        entry = bed.entry(lake.schema, "m")
        assert (entry.comment, entry.column_comments, entry.tags, entry.properties) == (
            AWKWARD,
            {"id": AWKWARD},
            pair,
            pair,
        )

    @pytest.mark.parametrize(
        ("config", "problem"),
        [
            ({"materialized": "metric_view"}, "'metric_view' is not supported"),
            ({"materialized": "materialized_view", "schedule": {"every": "day"}}, "a number and a unit"),
            ({"row_filter": {"function": "f"}}, "needs a `function` and its `columns`"),
            ({"row_filter": {"function": "s.f", "columns": "id"}}, "bare name"),
            ({"row_filter": {"function": "f", "columns": "id"}, "materialized": "view"}, "view cannot have"),
            ({"file_format": "deltas"}, "Did you mean 'delta'"),
            ({"partition_by": "id", "liquid_clustering": "name"}, "cannot have both"),
            ({"databricks_tags": ["a"]}, "must be a dictionary"),
            ({"database": "hive_metastore", "databricks_tags": {"a": "b"}}, "needs Unity Catalog"),
            ({"databricks_compute": "big"}, "no compute named 'big'"),
            ({"materialized": "incremental", "file_format": "parquet"}, "merge needs the `file_format` delta"),
            ({"materialized": "incremental", "incremental_strategy": "delete+insert"}, "needs a `unique_key`"),
            ({"materialized": "incremental", "not_matched_by_source_action": "drop"}, "`delete` or `update"),
        ],
    )
    def test_what_cannot_be_built_is_refused_by_name(self, bed, lake, config, problem):
        with pytest.raises((CompilationError, ConfigError), match=problem):
            lake.model(ONE, **{"materialized": "table", **config})
        assert lake.writes(bed) == []

    def test_an_override_of_a_clause_is_refused_and_not_ignored(self, lake):
        lake.write({"macros/place.sql": "{% macro databricks__location_clause(relation) %}location 'x'{% endmacro %}"})
        with pytest.raises(CompilationError, match="'databricks__location_clause' overrides"):
            lake.model(ONE, materialized="table")

    def test_a_column_mask_is_refused_and_not_ignored(self, lake):
        describe(lake, columns=[{"name": "name", "column_mask": {"function": "hide"}}])
        with pytest.raises(CompilationError, match="`column_mask` is not supported"):
            lake.model(ONE, materialized="table")

    def test_the_hive_metastore_is_read_without_information_schema(self, bed, lake):
        bed.execute(f"create schema hive_metastore.{lake.schema}")
        for rows, kind in ((ONE, "view"), (ONE, "incremental"), (TWO, "incremental")):
            lake.model(rows, materialized=kind, database="hive_metastore")
        assert not any("information_schema" in sql for sql in bed.statements)
        assert lake.rows(f"hive_metastore.{lake.schema}.m") == [(1, "a"), (2, "b")]

    def test_an_unreadable_table_in_the_hive_metastore_fails_nothing_else(self, bed, lake):
        bed.execute(f"create schema hive_metastore.{lake.schema}")
        bed.execute(f"create table hive_metastore.{lake.schema}.broken (id int)")
        bed.fail("describe.*broken")
        for rows in (ONE, TWO):
            lake.model(rows, materialized="table", database="hive_metastore")
        assert not any("broken" in sql or "rename" in sql for sql in bed.statements)
        with lake.session() as session:
            tables = session.catalog("hive_metastore", lake.schema)
        assert {table.relation.identifier: len(table.columns) for table in tables} == {"broken": 0, "m": 2}

    def test_catalog_is_another_name_for_database(self, bed, lake):
        bed.execute(f"create schema other.{lake.schema}")
        lake.model(ONE, materialized="table", catalog="other")
        lake.write({"models/s.yml": f"sources: [{{name: {lake.schema}, catalog: other, tables: [{{name: m}}]}}]"})
        lake.model(f"select * from {{{{ source('{lake.schema}', 'm') }}}}")
        assert lake.rows() == [(1, "a")]

    def test_statements_carry_the_projects_query_comment(self, bed, lake):
        lake.write({"dbt_project.yml": "name: shop\nprofile: shop\nquery-comment: from the shop"})
        lake.model(ONE, materialized="table")
        assert bed.operations[-1].sql.startswith("/* from the shop */")

    def test_a_model_runs_on_its_named_compute(self, bed, lake):
        lake.connect_to(bed.settings_over_tls(lake.schema, compute={"big": {"http_path": "/sql/1.0/warehouses/big"}}))
        lake.model(ONE, materialized="table", databricks_compute="big")
        lake.model(TWO, materialized="table")
        paths = [each.session.http_path for each in bed.operations if each.sql.startswith("create")]
        assert paths == ["/sql/1.0/warehouses/big", "/sql/1.0/warehouses/standin"]


class TestView:
    def test_create_and_replace(self, bed, lake):
        for rows in (ONE, TWO):
            lake.model(rows, databricks_tags={"t": "1"}, grants={"select": "a"}, **HOOKS)
            view = ("create or replace view m as (", "alter view m set tags", "grant select on m to a")
            starts(lake.writes(bed), *BEFORE, *view, *AFTER)
        assert lake.rows() == [(2, "b")]

    @pytest.mark.parametrize("spelling", ["update_via_alter", "view_update_via_alter"])
    def test_update_via_alter(self, bed, lake, spelling):
        def change(sql, **config):
            lake.model(sql, **{spelling: True}, persist_docs={"relation": True}, **config)
            return lake.writes(bed)

        starts(change(ONE), "create or replace view m")
        starts(change(ONE, grants={"select": "a"}, post_hook="set post = 1"), "grant select", "set post")
        starts(change(TWO), "alter view m as (")
        changed = change(TWO, databricks_tags={"t": "1"}, tblproperties={"p": "1"})
        starts(changed, "alter view m set tags", "alter view m set tblproperties")
        describe(lake, description="New")
        starts(change(TWO), "create or replace view m comment 'New'")
        starts(change(TWO))
        assert lake.rows() == [(2, "b")]


class TestSeed:
    def test_chunks_go_to_staging_and_one_statement_replaces_the_table(self, bed, lake, monkeypatch):
        monkeypatch.setattr("rpc_server.adapters.databricks.inserts.CHUNK_ROWS", 2)
        properties = {"seeds": [{"name": "m", "config": {**HOOKS, "grants": {"select": ["a"]}}}]}
        lake.write({"seeds/m.csv": "id\n0\n", "seeds/m.yml": json.dumps(properties)})
        lake.build("m")
        lake.query("revoke select on m from a")
        lake.writes(bed)
        lake.write({"seeds/m.csv": "id\n1\n2\n3\n"})
        assert lake.build("m").message == "INSERT 3"
        starts(
            lake.writes(bed),
            *BEFORE,
            "create or replace table m__dbt_stg (id bigint) using delta",
            "insert into m__dbt_stg values (1), (2)",
            "insert into m__dbt_stg values (3)",
            "create or replace table m using delta as select * from m__dbt_stg",
            "drop table if exists m__dbt_stg",
            "grant select on m to a",
            *AFTER,
        )
        assert lake.rows() == [(1,), (2,), (3,)]

    def test_a_new_one_is_loaded_in_place_and_dropped_if_that_fails(self, bed, lake):
        lake.write({"seeds/m.csv": "id\n1\n"})
        bed.fail("insert into")
        with pytest.raises(DatabaseError, match="INJECTED"):
            lake.build("m")
        starts(lake.writes(bed), "create or replace table m (id bigint)", "insert into m", "drop table if exists m")
        assert lake.relations() == {}

    def test_values_are_exact(self, lake):
        config = {"column_types": {"price": "decimal(38,20)", "code": "string"}}
        price = "123456789012345678.12345678901234567890"
        row = f'{2**63 - 1},{10**30},0.1,{price},007,2024-02-29,true,"{AWKWARD}"'
        csv = f"big,huge,ratio,price,code,day,ok,note\n{row}\n1,,,,,,,\n"
        lake.write({"seeds/m.csv": csv, "seeds/m.yml": json.dumps({"seeds": [{"name": "m", "config": config}]})})
        lake.build("m")
        assert lake.rows() == [
            (1, *[None] * 7),
            (2**63 - 1, 10**30, 0.1, Decimal(price), "007", date(2024, 2, 29), True, AWKWARD),
        ]

    def test_another_format_is_made_anew(self, bed, lake):
        bed.execute(f"create table {lake.schema}.m using parquet as select 0 as id")
        lake.write({"seeds/m.csv": "id\n1\n"})
        lake.build("m")
        starts(lake.writes(bed), "create or replace table m__dbt_stg", "insert into m__dbt_stg", *SWAP)
        assert lake.rows() == [(1,)]

    def test_a_view_is_an_error(self, lake):
        lake.query("create view m as select 1 as id")
        lake.write({"seeds/m.csv": "id\n2\n"})
        with pytest.raises(CompilationError, match="it is a view"):
            lake.build("m")
        assert lake.rows() == [(1,)]
