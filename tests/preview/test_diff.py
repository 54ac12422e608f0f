"""`diff`, beside the same comparison made in Python."""

import json
import random
from collections import Counter

import pytest

from rpc_server.cli.main import main
from rpc_server.errors import InvalidParams
from tests.preview.conftest import TABLE


def query(rows, names="k1, k2, v, w"):
    def literal(value, kind):
        return f"cast({'null' if value is None else repr(value)} as {kind})"

    values = ", ".join(f"({', '.join(map(literal, row, ('int', 'text', 'int', 'text')))})" for row in rows)
    return f"select * from (values {values}) as t({names})"


def expected(old, new, key):
    same, rest = Counter(old) & Counter(new), {"old": Counter(old) - Counter(new), "new": Counter(new) - Counter(old)}
    keys = {side: Counter(row[:key] for row in rows.elements()) for side, rows in rest.items()}
    changed = sum(keys["old"][each] == keys["new"][each] == 1 for each in keys["old"]) if key else 0
    rows = {
        "added": rest["new"].total() - changed,
        "removed": rest["old"].total() - changed,
        "changed": changed,
        "same": same.total(),
    }
    repeated = [
        sum(count > 1 for count in Counter(row[:key] for row in side).values()) if key else 0 for side in (old, new)
    ]
    return rows, dict(zip(("old", "new"), repeated, strict=True))


def test_counts_are_right_for_any_rows_with_nulls_and_duplicates(shop):
    rng = random.Random(7)

    def rows():
        choices = ((None, 1, 2, 3), (None, "", "a"), (None, 0), (None, "x"))
        return [tuple(map(rng.choice, choices)) for _ in range(rng.randint(1, 14))]

    for _ in range(4):
        shop.write({"models/m.sql": TABLE + query(old := rows())})
        shop.dev.run(select="m")
        for key in (0, 1, 2):
            found = shop.dev.diff("m", sql=query(new := rows()), key=["K1", "k2"][:key])
            assert (found["rows"], found["duplicate_keys"]) == expected(old, new, key), (old, new, key)


def test_columns_and_samples(shop):
    shop.write(
        {
            "models/m.sql": TABLE + "select *, 1 as gone, cast('{\"a\": 1}' as json) as doc, 7 as code from "
            f"({query([(1, 'a', 1, 'x'), (2, 'b', None, 'y'), (3, 'c', 3, None)])}) as t",
            "models/m.yml": "models: [{name: m, columns: [{name: k1, data_tests: [unique]}]}]",
        }
    )
    shop.dev.run(select="m")
    edited = query([(2, "b", 2, "y"), (3, "c", 3, None), (4, "d", 4, "z"), (4, "e", 4, "z")])
    found = shop.dev.diff(
        "m",
        sql=f"select *, cast('{{\"a\": 1}}' as json) as doc, cast(7 as text) as code, 1 as fresh from ({edited}) as t;",
    )
    columns, samples = found["columns"], found["samples"]
    assert (found["key"], columns["added"], columns["removed"], columns["changed"]) == (
        ["k1"],
        ["fresh"],
        ["gone"],
        {"v": 1},
    )
    assert [each["name"] for each in columns["retyped"]] == ["code"]
    assert found["rows"] == {"added": 2, "removed": 1, "changed": 1, "same": 1}
    assert [(row["key"], row["old"]["v"], row["new"]["v"]) for row in samples["changed"]] == [({"k1": 2}, None, 2)]
    assert ([row["k1"] for row in samples["added"]], samples["removed"][0]["w"], samples["duplicates"]) == (
        [4, 4],
        "x",
        [{"k1": 4}],
    )
    assert shop.dev.diff("m", sql="select 1 as other")["rows"] == {"added": 1, "removed": 3, "changed": 0, "same": 0}
    with pytest.raises(InvalidParams, match="'gone' is not a column of both"):
        shop.dev.diff("m", sql=edited, key=["gone"])


def test_an_incremental_model_is_compared_whole_and_its_writes_are_not_sent(shop):
    with pytest.raises(InvalidParams, match="does not exist"):
        shop.dev.diff("log")
    shop.dev.build()
    sql = "{% do run_query('delete from ' ~ this) %}" + (shop.folder / "models/log.sql").read_text()
    found = shop.dev.diff("log", sql=sql)
    assert (found["key"], found["rows"]["same"], len(found["left_out"])) == (["id"], 3, 1)
    assert shop.rows("select count(*) from {{ ref('log') }}") == [[3]]


def test_the_command_compares_with_production(shop, capsys):
    def printed(*flags):
        folders = ["--project-dir", shop.folder, "--profiles-dir", shop.folder, "--state", shop.folder / "prod"]
        assert main(["diff", "orders", "--key", "id", *map(str, [*folders, *flags])]) == 0
        return capsys.readouterr().out

    shop.build_production()
    shop.write(
        {
            "models/orders.sql": "select id, case id when 1 then '<b>@a|`b' "
            "else cast(amount as text) end as amount from {{ ref('passed') }}"
        }
    )
    assert json.loads(printed("--format", "json"))["rows"] == {"added": 0, "removed": 0, "changed": 1, "same": 2}
    assert "Rows, matched by id: 0 added, 0 removed, 1 changed, 2 same" in printed()
    assert "| `1` | `amount` | `1.5` | ``<b>@a\\|`b`` |" in printed("--format", "markdown")
