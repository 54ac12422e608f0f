"""Snowflake's and BigQuery's SQL. No engine can be asked, so the cases follow the vendors' references."""

import re
from pathlib import Path

import pytest

from rpc_server.editor import warehouse
from tests.support.editor import Desk

OUTPUTS = {
    "snowflake": {"account": "a", "user": "u", "password": "not-a-password", "database": "shop", "schema": "main"},
    "bigquery": {"method": "oauth-secrets", "token": "not-a-token", "project": "shop-project", "dataset": "main"},
}
NESTED = {
    "snowflake": 'select null::variant as v, null::array as l, 1 as "Mixed"',
    "bigquery": "select cast(null as struct<x int64, y int64>) as s, "
    "cast(null as array<struct<sku string, price int64>>) as l, cast(null as json) as j",
}
TRACED = {
    "snowflake": {
        "select v:a.b::string as k from @n": {"n.V"},
        "select f.value:id as k from @n, lateral flatten(input => l) f": {"n.L"},
        "select value as k from @n, table(flatten(l))": {"n.L"},
        "select g.value as k from @n, lateral flatten(v:a) f, lateral flatten(f.value) g": {"n.V"},
        'select "Mixed" as k from @n qualify row_number() over (order by v) = 1': {"n.Mixed"},
        "select * rename (a as k) from @t": {"t.A"},
    },
    "bigquery": {
        "select s.x as k from @n": {"n.s"},
        "select x as k from (select s.* from @n)": {"n.s"},
        "select item.sku as k from @n, unnest(l) item": {"n.l"},
        "select sku as k from @n n, n.l": {"n.l"},
        "select (select max(price) from unnest(l)) as k from @n": {"n.l"},
        "select array(select as struct sku, s.x from unnest(l)) as k from @n": {"n.l", "n.s"},
        "select struct(a as x, b) as k from @t": {"t.a", "t.b"},
        "select to_json_string(u) as k from @u u": {"u.a", "u.c"},
    },
}


def with_refs(text):
    return re.sub(r"@([tun])\b", r"{{ ref('\1') }}", text)


def cases(name):
    lines = (Path(__file__).with_name("cases") / f"{name}.sql").read_text(encoding="utf-8").splitlines()
    return [(name, line) for line in lines[1:]]


@pytest.fixture(scope="module")
def desks(tmp_path_factory):
    made = {}

    def desk(name):
        if name not in made:
            files = {
                "models/t.sql": "select 1 as a, 2 as b, current_date as d",
                "models/u.sql": "select 1 as a, 2 as c",
            }
            files |= {"models/n.sql": NESTED[name], "seeds/s.csv": "id,Name\n1,a\n"}
            files |= {f"models/m{at}.sql": with_refs(sql) for at, sql in enumerate(TRACED[name])}
            made[name] = Desk(tmp_path_factory.mktemp(name), files, {"type": name, **OUTPUTS[name]})
        return made[name]

    yield desk
    for each in made.values():
        each.__exit__()


@pytest.fixture(autouse=True)
def no_questions(monkeypatch):
    """Text that reads only models needs nothing of the warehouse."""
    for owner, name in ((warehouse.Warehouse, "ask"), (warehouse.PatientQuestions, "__call__")):
        monkeypatch.setattr(owner, name, lambda *_: pytest.fail("The warehouse was asked."))


@pytest.mark.parametrize(("name", "case"), [*cases("snowflake"), *cases("bigquery")])
def test_marks(desks, name, case):
    desks(name).expect(with_refs(case))


@pytest.mark.parametrize(("name", "at"), [(name, at) for name, each in TRACED.items() for at in range(len(each))])
def test_lineage(desks, name, at):
    answer = desks(name).lineage(f"m{at}", "k", "upstream", depth=1)
    assert {f"{node.name}.{node.column}" for node in answer.nodes[1:]} == list(TRACED[name].values())[at]
    assert answer.untraced == []


@pytest.mark.parametrize(
    ("name", "text", "typed"),
    [
        ("snowflake", "select n.▸ from @n n", ["V", "L", '"Mixed"']),
        ("snowflake", "select s.▸ from {{ ref('s') }} s", ["ID", "NAME"]),
        ("snowflake", "with x as (select a from @t) select 1 from X qualify x.▸", ["A"]),
        (
            "snowflake",
            "select f.▸ from @n, lateral flatten(input => l) f",
            ["SEQ", "KEY", "PATH", "INDEX", "VALUE", "THIS"],
        ),
        ("snowflake", "select 1 from @n n, lateral flatten(input => n.▸", ["V", "L", '"Mixed"']),
        ("snowflake", "select v:▸ from @n", []),
        ("bigquery", "select s.▸ from @n", ["x", "y"]),
        ("bigquery", "select n.s.▸ from @n n", ["x", "y"]),
        ("bigquery", "select item.▸ from @n, unnest(l) item", ["sku", "price"]),
        ("bigquery", "select 1 from @n n, unnest(n.▸) item", ["s", "l", "j"]),
    ],
)
def test_completion(desks, name, text, typed):
    assert [item.insert or item.label for item in desks(name).complete(with_refs(text)).items] == typed


@pytest.mark.parametrize("name", OUTPUTS)
def test_the_project_check(desks, name):
    contract = "models: [{name: u, config: {contract: {enforced: true}}, columns: [{name: a, data_type: int}]}]"
    tested = "models: [{name: t, columns: [{name: a, data_tests: [unique]}, {name: z, data_tests: [unique]}]}]"
    assert desks(name).check_project().diagnostics == []
    desks(name).edit({"models/u.yml": contract, "models/t.yml": tested})
    assert [each.code for each in desks(name).check_project().diagnostics] == [
        "undefined_column",
        "unknown_column",
        "contract",
    ]
