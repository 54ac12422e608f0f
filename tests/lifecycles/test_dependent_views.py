"""No change to a column of a table that stays drops a view."""

import pytest

from rpc_server.errors import Error

SYNCED = "{{ config(materialized='incremental', on_schema_change='sync_all_columns') }}"


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("1.5", "2", 2.0),
        ("2", "1.5", 1.5),
        ("2", "3000000000", 3000000000),
        ("abc", "007", "007"),
        ("2", "abc", "abc"),
        ("true", "2024-01-31 or so", "2024-01-31 or so"),
        ("2024-01-31", "", None),
    ],
)
def test_a_seed_whose_guessed_type_changes_keeps_its_views(warehouse, before, after, expected):
    warehouse.write({"seeds/s.csv": f"v,id\n{before},1\n"})
    warehouse.build()
    warehouse.rows("create view a as select * from s; create view b as select v from a")
    warehouse.write({"seeds/s.csv": f"v,id,more\n{after},1,x\n"})
    warehouse.build()
    assert warehouse.rows("select * from s") == [(expected, 1, "x")]
    ((value,),) = warehouse.rows("select * from b")
    assert (value, type(value)) == (expected, type(expected))


def test_a_seed_fails_before_it_takes_a_column_from_a_view(warehouse):
    warehouse.write({"seeds/s.csv": "id,v\n1,2\n"})
    warehouse.build()
    warehouse.rows("create view theirs as select v from s")
    before = warehouse.contents()
    warehouse.write({"seeds/s.csv": "id\n5\n"})
    with pytest.raises(Error, match=r"would (drop|break) the view .*theirs"):
        warehouse.build()
    assert warehouse.contents() == before


def test_an_empty_seed_has_its_types_and_no_rows(warehouse):
    warehouse.write({"seeds/s.csv": "price\n1.5\n"})
    assert warehouse.build(empty=True)["s"].message == "INSERT 0"
    assert warehouse.types("s")["price"].startswith("double")
    assert warehouse.rows("select * from s") == []


def test_views_come_through_a_widened_column_as_they_were(on_postgres):
    incremental = "{{ config(materialized='incremental') }}"
    on_postgres.model(incremental + "select cast('a' as varchar(1)) as code")
    on_postgres.rows("""
        create role view_owner; create role view_reader; create role view_outsider;
        grant select on m to view_owner;
        create view "It's a" with (security_barrier) as select code, 'x$$y\\' as text from m;
        create view b as select a.code from "It's a" as a join m using (code);
        create rule quiet as on delete to b do instead nothing;
        comment on view b is 'b''s'; comment on column b.code is 'code';
        grant select on b to view_reader with grant option; grant select (code) on "It's a" to view_reader;
        alter view b owner to view_owner;
        alter default privileges grant select on tables to view_outsider""")
    facts = """
        select relname, relowner, reloptions, relhasrules, obj_description(c.oid), col_description(c.oid, 1),
          attacl::text, array(select a::text from unnest(coalesce(relacl, acldefault('r', relowner))) a order by 1),
          (select count(*) from pg_rewrite where ev_class = c.oid)
        from pg_class c join pg_attribute on (attrelid, attnum) = (c.oid, 1)
        where relname in ('It''s a', 'b') order by 1"""
    before = on_postgres.rows(facts)
    on_postgres.model(incremental + "select cast('longer' as varchar(6)) as code")
    assert on_postgres.rows(facts) == before
    assert on_postgres.rows("""select * from "It's a" order by 1""") == [("a", "x$$y\\"), ("longer", "x$$y\\")]


@pytest.mark.parametrize(
    ("view", "sql"),
    [
        ("view theirs as select code from m", "select 2 as id"),
        ("view theirs as select upper(code) from m", "select 2 as id, 2 as code"),
        ("materialized view theirs as select code from m", "select 2 as id, 2 as code"),
    ],
)
def test_a_sync_fails_first_where_a_view_cannot_be_kept(on_postgres, view, sql):
    on_postgres.model(SYNCED + "select 1 as id, cast('1' as text) as code")
    on_postgres.rows(f"create {view}")
    before = on_postgres.contents()
    with pytest.raises(Error, match=r"would drop the view \w+\.theirs"):
        on_postgres.model(SYNCED + sql)
    assert on_postgres.contents() == before


def test_text_is_synced_to_bigint(warehouse):
    warehouse.model(SYNCED + "select cast('1' as text) as code, 0 as gone")
    warehouse.rows("create view theirs as select code from m")
    warehouse.model(SYNCED + "select cast(2 as bigint) as code")
    assert warehouse.rows("select * from theirs order by 1") == [(1,), (2,)]


def test_a_retyped_column_keeps_its_index(on_postgres):
    on_postgres.model(SYNCED + "select cast('1' as text) as code")
    on_postgres.rows("create unique index on m (code)")
    on_postgres.model(SYNCED + "select cast(2 as bigint) as code")
    with pytest.raises(Error, match="duplicate"):
        on_postgres.rows("insert into m values (1)")


def test_duckdb_fails_first_too_but_not_for_a_view_that_is_broken_or_about_to_be_rebuilt(on_duckdb):
    on_duckdb.write({"models/own.sql": "select code from {{ ref('m') }}"})
    on_duckdb.write({"models/m.sql": SYNCED + "select 1 as id, 1 as code"})
    on_duckdb.build()
    on_duckdb.rows("create table gone (n int); create view broken as from m, gone; drop table gone")
    with pytest.raises(Error, match=r"would break the view .*own"):
        on_duckdb.model(SYNCED + "select 2 as id")
    assert on_duckdb.rows("from own") == [(1,)]
    on_duckdb.build("m", selected=["model.warehouse.own"])
    assert on_duckdb.rows("from m order by 1") == [(1,), (2,)]
