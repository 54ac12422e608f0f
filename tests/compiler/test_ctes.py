import random

import duckdb
import pytest

from rpc_server.adapters.duckdb.dialect import DUCKDB
from rpc_server.compiler import cte, splice

E = [cte("e", "select 1 as n")]
BODY = "e as (\nselect 1 as n\n)"


@pytest.mark.parametrize(
    ("sql", "spliced"),
    [
        ("\n select * from e", f"\n with {BODY} select * from e"),
        ("-- with\nselect * from e", f"with {BODY} -- with\nselect * from e"),
        ("WITH a as (select 1) from e", f"WITH  {BODY}, a as (select 1) from e"),
        ("with recursive\na as (select 1) from e", f"with recursive\n {BODY}, a as (select 1) from e"),
        ("create table t as select * from e", f"create table t as with {BODY} select * from e"),
        ("values (1); select * from e;", f"values (1); with {BODY} select * from e;"),
    ],
)
def test_where_the_ctes_go(sql, spliced):
    assert splice(sql, E, DUCKDB) == spliced


def test_any_query_still_runs_and_sees_the_ctes():
    rng, database = random.Random(3), duckdb.connect()
    gaps = [" ", "\n", " /* with ; ( */ ", " -- with ' ;\n", " /* a /* b */ with ' select */ "]
    heads = [[], ["with", "a as (select ')')"], ["WITH", "RECURSIVE", "a as (with b as (select 1) from b)"]]
    extras = ["'with'", "'it''s; ('", "$$ with ' $$", "null::timestamp with time zone", '1 as "with"', "(select 1)"]
    for _ in range(300):
        tokens = [*rng.choice(heads), "select", "n,", rng.choice(extras), "from", "e", rng.choice(["", ";"])]
        sql = "".join(rng.choice(gaps) + token for token in tokens)
        assert database.execute(splice(sql, E, DUCKDB)).fetchall()[0][0] == 1, sql
