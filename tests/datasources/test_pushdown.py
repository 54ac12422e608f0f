"""What is passed down to a source, and that it never changes a result."""

import json
import random
from collections import Counter

import pytest

from rpc_server.cancellation import Scope
from rpc_server.context.invocation import Invocation
from rpc_server.datasources import Field
from rpc_server.datasources.conditions import PushdownRules
from rpc_server.datasources.pushdown import scan_request_for
from rpc_server.errors import DatabaseError
from tests.support.outside import OutsidePostgres, Shop, database, sqlite_file

FIELDS = [Field("id", "BIGINT"), Field("name", "VARCHAR"), Field("day", "DATE"), Field("score", "DOUBLE")]
ALL = "id name day score"
QUERIES = 120


@pytest.mark.parametrize(
    ("sql", "columns", "filters", "limit"),
    [
        ("select name from src where id > 3 and 9 >= id", "id name", "id <= (9); id > (3)", None),
        ("select count(*) from src", "id", "", None),
        (
            "select count(*) from src s where s.name in ('a', 'b') and not day is null",
            "name day",
            "day is not null; name in ('a', 'b')",
            None,
        ),
        ("create table x as (select day from src where day = date '2024-01-02')", "day", "day in ('2024-01-02')", None),
        ("with a as (select * from src), b as (select name from a) select * from b", "name", "", None),
        ("select * from src where id = 1 or id = 2", ALL, "", None),
        ("select id from src where name < 'a' and score = 0.1 and id = 1.5 and id = '1'", "id name score", "", None),
        (
            "select 1 from w left join src s on s.id = w.k where s.name is null and s.id = 1",
            "id name",
            "id in (1)",
            None,
        ),
        ("select 1 from w asof join src s on s.id < w.k where s.id = 1", "id", "", None),
        ("select 1 from src a, src b where a.id = 1 and b.id = 2", "id", "", None),
        ("select s from src s", ALL, "", None),
        ("select s.to_json from src s", ALL, "", None),
        ("from src", ALL, "", None),
        ("select (select max(id) from src)", "id", "", None),
        ("select 1 from src natural join w", ALL, "", None),
        ("select columns('n.*') from src", ALL, "", None),
        ("select a from src as t(a, id) where id = 1", ALL, "", None),
        ("select id from (select distinct * from src)", ALL, "", None),
        ("select * from (select * from src) where false limit 0", "", "", 0),
        ("select name from src limit 5", "name", "", 5),
        ("select name from src order by 1 limit 5", "name", "", None),
        ("this is not SQL src", ALL, "", None),
    ],
)
def test_what_a_statement_needs(sql, columns, filters, limit):
    need = scan_request_for(sql, "src", FIELDS, PushdownRules("duckdb", case_sensitive=False, exact_text=True))
    assert " ".join(field.name for field in need.fields) == columns
    assert "; ".join(sorted(each.sql(each.column, repr) for each in need.filters)) == filters
    assert need.limit == limit


ROWS = """
    (1, 'a', '2024-01-01', 1.5), (2, 'A', '2024-01-02', 2.25), (2, 'a ', null, null), (3, null, '2024-01-03', 1.5),
    (null, 'b', '2024-01-01', 0), (-1, '', '2024-01-02', -1), (1, 'B', '2024-01-02', 2.25), (null, null, null, null)"""
TABLE = "create table t (id bigint, name text {}, born date, cost decimal(9, 2)); insert into t values " + ROWS
CONSTANTS = {
    "id": ["1", "2", "-1", "1.5", "'2'", "null"],
    "name": ["'a'", "'A'", "'b'", "''", "'a '"],
    "born": ["'2024-01-02'", "date '2024-01-01'"],
    "cost": ["1.5", "2.25", "2.251", "0"],
}
SHAPES = [
    "select {x} from {t} x where {p}",
    "select count(*) from {t} where {bare}",
    "select {x}, {y} from {t} x {join} {other} y on x.id = y.id where {pq}",
    "select {x}, {y} from {other} y {join} {t} x on x.id = y.id and {p} where {pq}",
    "select id, {x} from {t} x {join} {other} y using (id) where id > 1 and {p}",
    "select {x} from {t} x {join} (select id from {other}) y using (id) where {bare}",
    "select {y} from {other} y where not exists (select 1 from {t} x where x.id = y.id and {pq})",
    "select {y} from {other} y where y.id not in (select id from {t} where {bare})",
    "with c as (select * from {t} where {bare}) select {x} from c x where {p}",
    "select {x} from (select distinct * from {t}) x where {p}",
    "select count(*) from (select * from {t} x where {p} union select * from {other} y) u",
    "select {x} from (select *, count(*) over () as n from {t}) x where {p} and n = 8",
    "select id, sum(cost) from {t} x where {p} group by id having count(name) > 0",
    "select cast(x as text) from {t} x where {p}",
]


def profile(target, postgres):
    output = postgres.create_database() if target == "postgres" else {"type": "duckdb", "path": ":memory:"}
    return {"profiles.yml": json.dumps({"shop": {"target": "dev", "outputs": {"dev": output}}})}


def random_query(chance):
    def condition(prefixes):
        column = chance.choice(list(CONSTANTS))
        name, (one, two) = chance.choice(prefixes) + column, chance.choices(CONSTANTS[column], k=2)
        sign = chance.choice(["=", "=", "<>", "<", ">=", "is distinct from"])
        forms = [f"{name} {sign} {one}", f"{one} {sign} {name}", f"{name} is null", f"{name} is not null"]
        forms += [
            f"{name} {no} {test}" for no in ("", "not") for test in (f"in ({one}, {two})", f"between {one} and {two}")
        ]
        return chance.choice(["{}", "{}", "({})", "not ({})"]).format(chance.choice(forms[:2] + forms))

    def where(*prefixes):
        return chance.choice([" and ", " and ", " or "]).join(condition(prefixes) for _ in range(chance.randint(1, 2)))

    return chance.choice(SHAPES).format(
        t="@t",
        other=chance.choice(["@t", "local"]),
        join=chance.choice(["join", "left join", "right join", "full join"]),
        **{alias: f"{alias}.{chance.choice([*CONSTANTS, '*'])}" for alias in "xy"},
        p=where("x."),
        pq=where("x.", "x.", "y."),
        bare=where(""),
    )


@pytest.mark.parametrize("target", ["duckdb", "postgres"])
def test_pushdown_keeps_every_result(target, postgres, tmp_path):
    """Against the same rows in the warehouse. Both sources ignore letter case, as the warehouse does not."""
    sqlite_file(tmp_path / "s.db", TABLE.format("collate nocase"))
    blind = "create collation blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false);"
    remote = OutsidePostgres(postgres, blind + TABLE.format("collate blind"))
    files = profile(target, postgres)
    shop = Shop(tmp_path, {**files, "databases/d.yml": database("a", "sqlite:s.db") + database("b", remote.url)})
    shop.run(TABLE.format("").replace(" t ", " local "))
    chance, compared = random.Random(target), 0
    for _ in range(QUERIES):
        query = random_query(chance)
        try:
            expected = shop.rows(query.replace("@t", "local"))
        except DatabaseError:
            continue
        source = f"{{{{ source('{chance.choice('aab')}', 't') }}}}"
        assert Counter(shop.rows(query.replace("@t", source))) == Counter(expected), (query, source)
        compared += 1
    assert compared > QUERIES * 0.8
    shop.loader.close()


@pytest.mark.parametrize("target", ["duckdb", "postgres"])
def test_a_rollback_does_not_bring_back_fewer_rows(target, postgres, tmp_path):
    sqlite_file(tmp_path / "s.db", TABLE.format(""))
    shop = Shop(tmp_path, {**profile(target, postgres), "databases/d.yml": database("a", "sqlite:s.db")})
    table = shop.sql("{{ source('a', 't') }}")
    with shop.project.adapter.session(Scope(), writes=True) as session:
        shop.project.serve_outside_tables(session, Invocation(session.scope))
        session.execute(f"create temporary view ones as select name from {table} where id = 1")
        session.begin()
        assert session.execute(f"select count(cost) from {table}").rows[0][0] == 6
        session.rollback()
        assert session.execute(f"select count(cost) from {table}").rows[0][0] == 6
        assert sorted(name for (name,) in session.execute("select * from ones").rows) == ["B", "a"]
    shop.loader.close()


@pytest.mark.parametrize("target", ["duckdb", "postgres"])
def test_citext_enums_and_padded_text_compare_as_in_their_source(target, postgres, tmp_path):
    remote = OutsidePostgres(
        postgres,
        """create extension citext; create type level as enum ('low', 'mid', 'high'); create domain email as citext;
        create table t (id int, e citext, l level, c char(4), d email, note text);
        insert into t values (1, 'Ada', 'low', 'ab', 'ADA', 'ada'), (2, 'ada', 'high', 'ab ', 'bo', 'ada'),
            (3, 'cy', 'mid', null, null, 'ADA')""",
    )
    shop = Shop(tmp_path, {**profile(target, postgres), "databases/d.yml": database("b", remote.url)})
    conditions = ["e = 'ADA'", "'ada' <> t.e", "e in ('ADA', null)", "e not like 'A%'", "e = d", "e = note", "d = 'BO'"]
    conditions += ["l > 'low'", "l between 'low' and 'mid'", "l = 'mid'", "c = 'ab  '", "note = 'ada' and (e) = 'ADA'"]
    queries = [f"select id from @ t where {condition} order by id" for condition in conditions] + [
        "select id from @ t order by l desc",
        "with s as (select * from @), r as (select id, l as k from s) select id from r where k < 'high' order by 1",
        "with s as (select id, note as e from @) select id from s where e = 'ADA'",
        "select a.id, b.id from @ a join @ b on a.e = b.d order by 1, 2",
    ]
    for query in queries:
        assert shop.rows(query.replace("@", "{{ source('b', 't') }}")) == remote.run(query.replace("@", "t")), query
    with pytest.raises(DatabaseError, match="'top' is not a value of the enum 'l'"):
        shop.rows("select id from {{ source('b', 't') }} where l < 'top'")
    shop.loader.close()


@pytest.mark.parametrize("target", ["duckdb", "postgres"])
def test_a_nondeterministic_collation_does_not_change_what_a_filter_keeps(target, postgres, tmp_path):
    remote = OutsidePostgres(
        postgres,
        """create collation caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
        create table t (id int, e text collate caseless); insert into t values (1, 'Ada'), (2, 'ada')""",
    )
    shop = Shop(tmp_path, {**profile(target, postgres), "databases/d.yml": database("b", remote.url)})
    for condition, id_ in (("e = 'ada'", 2), ("e <> 'ada'", 1), ("e not in ('Ada')", 2)):
        assert shop.rows(f"select id from {{{{ source('b', 't') }}}} where {condition}") == [(id_,)]
    shop.loader.close()
