"""The verbs of the bundled deployers, and what a driver may hand over."""

from contextlib import closing
from datetime import datetime, timedelta
from decimal import Decimal

import pytest

from rpc_server.cancellation import Scope
from rpc_server.datasources import Feed, Field
from rpc_server.datasources.catalog import OutsideTable
from rpc_server.datasources.deployers import deploy
from rpc_server.datasources.values import checked_fields, plain
from rpc_server.errors import DatabaseError
from tests.support.outside import OutsidePostgres, Shop, database

FIELDS = [Field("n", "DECIMAL(30,10)"), Field("text", "VARCHAR")]
NUMBER = "12345678901234567890.0123456789"


@pytest.mark.parametrize("kind", ["csv", "json", "parquet", "postgres"])
def test_each_verb_can_be_repeated_and_restored(kind, postgres, tmp_path):
    url = OutsidePostgres(postgres).url if kind == "postgres" else f"file:lake?format={kind}"
    shop = Shop(tmp_path, {"databases/d.yml": database("sink", url)})
    access = shop.project.outside_access(Scope(), None)
    table = OutsideTable(access.catalog.database("sink"), "t")

    def do(*verbs, text=None):
        with access.open(table, "Modify") as opened:
            deployer = opened.driver.deployer(opened.table)
            for verb in verbs:
                getattr(deployer, verb)(*[Feed(FIELDS, [[NUMBER, text]])] * (verb in ("create", "update")))
            return deployer.exists()

    assert not do("specify", "create", "restore", "restore", text="undone")
    assert do("create", "create", "finish", text="first")
    assert do("update", "delete", "delete", "restore", text="undone")
    assert shop.table("sink", "t")[1] == [(Decimal(NUMBER), "first")]
    assert do("update", "update", "finish", text="second")
    assert shop.table("sink", "t")[1] == [(Decimal(NUMBER), "second")]
    assert not do("delete", "finish")
    assert not list(tmp_path.glob("lake/*"))


def test_a_failure_restores_in_reverse_order():
    restored = []

    class Fake(str):
        def exists(self):
            return False

        def create(self, feed):
            if self == "failing":
                raise OSError("full")

        def restore(self):
            restored.append(self)

    with pytest.raises(OSError, match="full"):
        deploy([(Fake(name), Feed(())) for name in ("one", "two", "failing", "unreached")])
    assert restored == ["failing", "two", "one"]


def test_a_drivers_types_and_values_are_made_plain():
    types = ["int", "numeric(9, 8)", "timestamptz", "interval", "text[]", "json"]
    fields = checked_fields(Field(f"c{index}", type_) for index, type_ in enumerate(types))
    row = [1, Decimal("1E-8"), datetime(2024, 1, 2), timedelta(-1, 5), ["a"], {"n": Decimal("1.10")}]
    with closing(plain([row, row[1:]], fields, Scope())) as rows:
        assert next(rows) == [
            *(1, "0.00000001", "2024-01-02 00:00:00+00:00"),
            *("-1 days 5 seconds 0 microseconds", '["a"]', '{"n":1.10}'),
        ]
        with pytest.raises(DatabaseError, match="5 values for 6 columns"):
            next(rows)
    for type_ in ("decimal", "int); drop table t; --"):
        with pytest.raises(DatabaseError, match="the column 'c'"):
            checked_fields([Field("c", type_)])
