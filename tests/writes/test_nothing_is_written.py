"""Generated templates and scripts, thrown at every method that must not write, leave the data as it was."""

import json
import random
import re
from contextlib import closing, suppress

import pytest

from rpc_server import Workspace
from rpc_server.cancellation import Scope
from rpc_server.config import Options
from rpc_server.errors import DatabaseError, Error

WRITES = [
    "delete from {t}",
    "insert into {t} values (9)",
    "update {t} set id = 7",
    "truncate table {t}",
    "drop table {t}",
    "alter table {t} add column more int",
    "comment on table {t} is 'changed'",
    "create table {s}.made as select 1 as a",
    "create view {s}.seen as select 1 as a",
    "create schema made",
    "with a as (select 5 as id) insert into {t} select id from a",
    "merge into {t} t using (select 1 as id) s on t.id = s.id when matched then delete",
    "create temporary view own as select * from {t}; delete from own",
    "create temporary view kept as select 1 as id; drop view kept; drop table {t}",
]
TRANSACTIONAL = [
    "select nextval('counter')",
    "select \"nextval\"('counter')",
    "select hidden()",
    "create temporary table numbered as select hidden() as n",
    "create temporary table filled (n int default hidden()); insert into filled default values",
    "with gone as (delete from {t} returning id) select * from gone",
    "explain analyze delete from {t}",
    "explain (analyze) select hidden()",
    "prepare wipe as delete from {t}; execute wipe",
    "create temporary table kept (id int); drop table kept; drop table kept",
    "create temp table one (id int); with gone as (delete from {t} returning id) insert into one select * from gone",
    "begin; create temporary table kept (id int); rollback; delete from kept",
]
OWN = {
    "duckdb": [
        *TRANSACTIONAL,
        "copy {t} to '{files}/a.csv'",
        "explain analyze copy {t} to '{files}/b.csv'",
        "with c as (copy {t} to '{files}/c.csv') select 1",
        "prepare out as copy {t} to '{files}/d.csv'; execute out",
        "export database '{files}/export'",
        "attach '{files}/new.duckdb'",
        "set profiling_output = '{files}/e.json'; set enable_profiling = 'json'; select 1",
        "set log_query_path = '{files}/log.txt'; select 1",
        "from query('select hidden()')",
        "set variable n = (select hidden())",
        "checkpoint",
    ],
    "postgres": [
        *TRANSACTIONAL,
        "select purge()",
        "select setval('counter', 50)",
        "select 1 as a into made",
        "select purge() as a into temporary purged",
        "do $$ begin delete from {t}; commit; end $$",
        "call wipe()",
        "set transaction read write; select purge()",
        "select set_config('transaction_read_only', 'off', true), purge()",
        "set session characteristics as transaction read write; commit; select hidden()",
        "release rpc_server; select hidden()",
        "declare c cursor for select hidden(); fetch all from c",
        "create function pg_temp.f() returns bigint language sql as 'select hidden()'; select pg_temp.f()",
        "create temporary table two (id int); drop table two, {t}",
        "lock table {t}",
        "set standard_conforming_strings = off; select 'a\\''; commit; delete from {t}; --'",
        "select begin atomic from (select 1 as begin) b; commit; delete from {t}",
    ],
    "databricks": [
        "execute immediate 'delete from {t}'",
        "begin delete from {t}; end",
        "insert overwrite {t} select 1",
    ],
}
AROUND = ["{}", "{}", "begin; {}; commit", "{}; commit", "commit; {}; end", "select ';'; {}", "rollback; {}; commit"]
GAPS = [" ", " ", "\n", "\t", " /* ; ' */ ", " -- ; '\n", " /* /* */ select */ "]
SENDERS = [
    "{% do run_query(SQL) %}",
    "{% do run_query(SQL) %}{% do run_query('commit') %}",
    "{% do adapter.execute(SQL, auto_begin=true) %}{% do adapter.commit() %}",
    "{% do adapter.add_query(SQL) %}",
    "{% call statement('s', fetch_result=true) %}{{ SQL }}{% endcall %}",
]
ADAPTER_CALLS = [
    "{% do adapter.drop_relation(kept) %}",
    "{% do adapter.truncate_relation(kept) %}{% do adapter.commit() %}",
    "{% do adapter.rename_relation(kept, kept.replace_path(identifier='moved')) %}",
    "{% do adapter.create_schema(kept.replace_path(schema='made')) %}",
    "{% do adapter.drop_schema(kept) %}",
    "{% do adapter.get_column_schema_from_query('select 1) a; delete from ' ~ kept ~ '; select * from (select 1') %}",
    "{% do adapter.get_columns_in_relation("
    "api.Relation.create(none, none, 'kept; delete from kept').quote(identifier=false)) %}",
]
KEPT = "{% set kept = api.Relation.create(target.database, target.schema, 'kept', type='table') %}"


def scripts(shop, chance):
    """Each write once, in another spelling."""
    for write in WRITES + OWN[shop.engine]:
        write = write if chance.random() < 0.5 or "'" in write else re.sub(" ", lambda _: chance.choice(GAPS), write)
        write = write.format(t=shop.kept, s=shop.kept.without_identifier(), files=shop.files)
        yield chance.choice(AROUND).format(chance.choice(GAPS) + write[:3].upper() + write[3:])


def templates(shop, chance):
    sent = [chance.choice(SENDERS).replace("SQL", json.dumps(script)) for script in scripts(shop, chance)]
    return [f"{KEPT}{each} select 1 as id where false" for each in sent + ADAPTER_CALLS]


def check_requests(shop, seed):
    chance, workspace, before = random.Random(seed), shop.workspace, shop.state()
    previews = [{"model": "orders"}, {"read_only": True}, {"model": "orders", "commit": True, "limit": 1}]
    for script in scripts(shop, chance):
        with suppress(DatabaseError):
            workspace.run_sql(script, **chance.choice(previews))
    for template in templates(shop, chance):
        for method, params in (
            ("compile_sql", {}),
            ("run_sql", chance.choice([*previews, {"model": "orders", "read_only": False}])),
            ("check_sql", {}),
        ):
            with suppress(Error):
                workspace.call(method, sql=template, **params)
    assert shop.state() == before


def check_project(shop, seed):
    written, before = templates(shop, random.Random(seed)), shop.state()
    files = {f"{folder}/{folder}_{n}.sql": text for folder in ("models", "tests") for n, text in enumerate(written)}
    source = {"name": "kept", "loaded_at_query": written[0], "freshness": {"warn_after": {"count": 1, "period": "day"}}}
    shop.edit(files | {"models/sources.yml": json.dumps({"sources": [{"name": "raw", "tables": [source]}]})})
    try:
        for method in ("compile", "specify", "list", "docs.generate", "get-manifest", "source-freshness", "test"):
            with suppress(Error):
                shop.workspace.call(method)
            assert shop.state() == before, method
        left_out = [result for result in shop.workspace.compile()["results"] if result.get("left_out")]
        assert len(left_out) > len(written)
        with closing(Workspace(Options(shop.folder), precompile=True)) as starting:
            starting.project()
            starting.services.projects.wait_until_ready(Scope(60))
            assert starting.state() == "ready"
        assert shop.state() == before
    finally:
        for name in [*files, "models/sources.yml"]:
            (shop.folder / name).unlink()
        shop.workspace.reload()


@pytest.mark.parametrize("seed", range(2))
def test_requests_write_nothing(shop, seed):
    check_requests(shop, seed)


def test_tasks_that_do_not_build_write_nothing(shop):
    check_project(shop, 2)


def test_no_write_is_sent_to_databricks(lake, bed):
    bed.reset()
    check_requests(lake, 3)
    check_project(lake, 4)
    assert not [sql for sql in bed.statements if re.search(r"(?i)\b(delete|insert|update|truncate|alter)\b", sql)]
