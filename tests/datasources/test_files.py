"""Values of CSV and JSON files that a careless reading would change."""

import json
from datetime import UTC, date, datetime
from decimal import Decimal

import duckdb
import pytest

from rpc_server import Workspace
from rpc_server.cancellation import Scope
from rpc_server.errors import Error
from rpc_server.tabular import reader
from rpc_server.tabular.reader import fixture_rows
from rpc_server.tabular.table import seed_table
from tests.support.outside import Shop, database, template
from tests.support.server import write_files, write_project


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    """Writes a file, and returns the types and the rows of its source."""
    root = tmp_path_factory.mktemp("files")
    documents = database("lake", "file:lake") + template("t", connector="decimal_separator = {{point}}")
    shop = Shop(root, {"databases/d.yml": documents})

    def read(text, name="t.csv", **hints):
        write_files(root, {f"lake/{name}": text})
        return shop.table("lake", name, hints=hints)

    read.shop, read.folder = shop, root / "lake"
    return read


@pytest.fixture
def seed(tmp_path):
    def read(text, **config):
        (tmp_path / "s.csv").write_text(text)
        return seed_table(tmp_path / "s.csv", "s.csv", config, Scope())

    return read


TEXTS = [
    ["£4", "$9"],
    ["5%", "$9"],
    ["192.168.100.200", "172.160.120.101"],
    ["192.168.100.200", "10.0.0.1", "172.160.120.101"],
    ["Null", "Smith"],
]
CODES = [["+15550100", "15550101"], ["12E3", "4711"], ["007", "12"], ["1_000", "5"], ["5%", "7%"]]
UNTYPED = [["555 123", "12"], ["Nan", "Inf"], ["2024-01-31T10:00:00.123456789"], ["11-02-25"], ["Marketing 2 2024"]]


@pytest.mark.parametrize("values", [*TEXTS, *CODES, *UNTYPED, ["2024-01-31T10:00:00Z", "2024-01-31T10:00:00"]])
@pytest.mark.parametrize("layout", ["v,n\n{},1", "v;n\n{};1,5", "A title\n\nv,n\n{},null"])
def test_a_source_keeps_as_text_what_a_type_would_change(lake, values, layout):
    header, _, row = layout.rpartition("\n")
    types, rows = lake("\n".join([header, *map(row.format, values)]))
    assert (types["v"], [row[0] for row in rows]) == ("VARCHAR", values)


@pytest.mark.parametrize("values", TEXTS)
@pytest.mark.parametrize("separator", ",;")
def test_a_seed_keeps_them_too(seed, values, separator):
    table = seed("".join(f"{value}{separator}1\n" for value in ["v", *values]), delimiter=separator)
    assert (table.columns[0].kind, [row[0] for row in table.rows()]) == ("text", values)


@pytest.mark.parametrize("values", CODES)
def test_a_seed_that_dbt_makes_a_number_warns_of_the_change(seed, values):
    table = seed("\n".join(["v", *values]))
    assert table.columns[0].kind == "integer"
    assert f"'{values[0]}' in column 'v'" in table.notes[0] and "line 2" in table.notes[0]


@pytest.mark.parametrize(
    ("values", "numbers"),
    [(["+5", "-3"], [5, -3]), (["+1.5", "2"], [1.5, 2]), (["$4", "$9"], [4, 9]), (["12E3", "0.5"], [12000, 0.5])],
)
def test_a_quantity_is_a_number(lake, values, numbers):
    assert [n for (n,) in lake("\n".join(["v", *values]))[1]] == numbers


@pytest.mark.parametrize("separator", ";\t|")
def test_a_point_that_could_group_thousands_is_not_guessed(lake, seed, separator):
    text = "item;price\na;2.750\nb;1.200\n".replace(";", separator)
    for read in (lake, seed):
        with pytest.raises(Error, match=r"'2\.750' in column 'price' could be 2\.750 or 2750"):
            read(text)
    assert lake(text, point=",")[1] == [("a", 2750), ("b", 1200)]
    assert lake(text, point=".")[1] == [("a", Decimal("2.75")), ("b", Decimal("1.2"))]
    as_in_dbt = seed(text, delimiter=separator)
    assert as_in_dbt.columns[1].kind == "float" and "could be 2.750 or 2750" in as_in_dbt.notes[0]


def test_a_version_says_nothing_of_how_the_file_spells_numbers(lake, seed):
    text = "version,price\n1.200.300,2.750\n"
    assert (lake(text)[1], list(seed(text).rows())) == ([("1.200.300", Decimal("2.75"))], [("1.200.300", "2.750")])


def test_a_word_is_null_in_text_only_if_the_file_spells_null_so(lake, seed):
    text = "name,n\nNULL,1\nNull,NULL\nx,2\n"
    assert lake(text)[1] == [(None, 1), ("Null", None), ("x", 2)]
    assert list(seed(text).rows()) == [(None, "1"), ("Null", None), ("x", "2")]
    assert lake("name,n\nNULL,1\nx,2\n")[1] == [("NULL", 1), ("x", 2)]


@pytest.mark.parametrize("top", ["", "A title\n\n"])
def test_empty_text_is_not_null(lake, top):
    rows = lake(f'{top}t,n\n"",1\n,2\n"a,"",b",""\n')[1]
    assert rows == [("", 1), (None, 2), ('a,",b', None)]
    assert lake(f'{top}"t","n"\n"","1"\n"a","2"\n')[1] == [(None, 1), ("a", 2)]
    assert lake(f'{top}the only\nx\n\n""\n'.replace("A title\n", ""))[1] == [("x",), (None,), ("",)]


def test_a_csv_sink_reads_back_as_it_was_written(tmp_path):
    rows = "values ('', '12', 2.750, 'Total'), (null, null, null, null), ('null', '7', 1.200, ' ')"
    files = {"databases/d.yml": database("lake", "csv:lake") + template("t", connector="delimiter = ;")}
    files["models/m.sql"] = f"{{{{ config(sink='lake') }}}} from ({rows}) t(a, b, c, d)"
    with Workspace.open(write_project(tmp_path, files), profiles_dir=tmp_path) as workspace:
        workspace.run()
        exported, built = (workspace.run_sql(f"from {{{{ {t} }}}}") for t in ("source('lake', 'm')", "ref('m')"))
    assert exported["table"] == built["table"]


def test_skimming_a_source_finds_what_reading_every_value_finds(lake, monkeypatch):
    monkeypatch.setattr(reader, "_CHUNK_CHARACTERS", 50)
    usual = "1,2.5,2024-01-31,2024-01-31 10:00:00,+1,x\n" * 40
    last = "12345678901,-2.125,2024-01-31 10:00:00,2024-01-31 10:00:00Z,-1,Total"
    types, rows = lake(f"a,b,c,d,e,f\n{usual}{last}\n{usual}")
    assert list(types.values()) == ["BIGINT", "DECIMAL(38,3)", "TIMESTAMP", "VARCHAR", "BIGINT", "VARCHAR"]
    assert (len(rows), rows[40][:3]) == (81, (12345678901, Decimal("-2.125"), datetime(2024, 1, 31, 10)))


@pytest.mark.parametrize(
    ("name", "first", "reordered", "finer"),
    [
        ("v.csv", "id,price\n1,10\n", "price,extra,id\n20,x,2\n", "id,price\n1,10.75\n"),
        ("w.csv", "id,price\n1,10.5\n", "price,id\n20,2\n", "id,price\n1,10.75\n"),
        ("v.json", '{"id": 1, "price": 10}', '{"price": 20, "id": 2}', '{"id": 1, "price": 10.75}'),
    ],
)
def test_a_view_never_swaps_or_rounds_what_a_changed_file_holds(lake, name, first, reordered, finer):
    lake(first, name)
    lake.shop.run(f"create or replace view v as select * from {{{{ source('lake', '{name}') }}}}")
    (lake.folder / name).write_text(reordered)
    assert lake.shop.rows("from v") == [(2, 20)]
    (lake.folder / name).write_text(finer)
    with pytest.raises(Error, match=r"Column 'price' of lake/.* Build the view again. It has 10\.75"):
        lake.shop.rows("from v")


@pytest.mark.parametrize("shape", ['"@"', '[{"at": "@", "n": 1}, null]'])
@pytest.mark.parametrize(
    ("first", "later"),
    [
        ("2024-01-31T10:00:00", "2024-01-31T10:00:00+02:00"),
        ("2024-01-31T10:00:00Z", "2024-01-31T10:00:00"),
        ("2024-01-31 10:00:00", "2024-01-31 10:00:00.123456789"),
        ("10:00:00", "10:00:00+02"),
    ],
)
def test_a_view_notices_a_json_time_in_another_form(lake, shape, first, later):
    rows = lake(f'{{"t": {shape}}}\n{{"t": null}}'.replace("@", first), "t.json")[1]
    lake.shop.run("create or replace view v as select * from {{ source('lake', 't.json') }}")
    assert lake.shop.rows("from v") == rows
    (lake.folder / "t.json").write_text(f'{{"t": {shape}}}'.replace("@", later))
    with pytest.raises(Error, match="no longer fits its type"):
        lake.shop.rows("from v")


def test_a_view_follows_the_names_of_a_parquet_file(lake):
    lake.folder.mkdir(exist_ok=True)
    duckdb.execute(f"copy (select 1 as id, 10 as price) to '{lake.folder}/p.parquet'")
    lake.shop.run("create or replace view v as select * from {{ source('lake', 'p') }}")
    duckdb.execute(f"copy (select 10.75 as price, 2 as id) to '{lake.folder}/p.parquet'")
    assert lake.shop.rows("select id, price from v") == [(2, Decimal("10.75"))]


def test_json_strings_are_typed_only_in_iso_form(lake):
    texts = ["11-02-25", "2024-1-5", "10:30", "123", "2024-01-31T10:00:00.123456789Z", "2024-02-30"]
    typed = {"2024-01-31": date(2024, 1, 31), "2024-01-31T10:00:00": datetime(2024, 1, 31, 10)}
    typed["2024-01-31T10:00:00+02:00"] = datetime(2024, 1, 31, 8, tzinfo=UTC)
    record = {f"c{index}": text for index, text in enumerate([*texts, *typed])}
    assert lake(json.dumps(record | {"in": [{"d": "11-02-25"}]}), "t.json")[1] == [
        (*texts, *typed.values(), [{"d": "11-02-25"}])
    ]


@pytest.mark.parametrize(("count", "value"), [(201, 1), (250, 1.5)])
def test_a_json_object_with_many_keys_keeps_its_shape(lake, count, value):
    wide = {f"k{index}": value for index in range(count)}
    assert lake(json.dumps(wide), "t.json")[1] == [tuple(wide.values())]
    types, rows = lake(json.dumps({"o": wide}), "t.json")
    assert types["o"].startswith("STRUCT") and rows == [(wide,)]


def test_json_numbers_may_be_infinite(lake):
    assert lake('{"n": Infinity}\n{"n": 1.5}', "t.json") == ({"n": "DOUBLE"}, [(float("inf"),), (1.5,)])


def test_json_keys_that_cannot_be_names_lose_nothing(lake):
    ids = {f"id{index}": index for index in range(3000)}
    ((many, alike),) = lake(json.dumps({"many": ids, "alike": {"a": 1, "A": 2}}), "t.json")[1]
    assert (json.loads(many), json.loads(alike)) == (ids, {"a": 1, "A": 2})
    with pytest.raises(Error, match="its keys 'a', 'A' cannot name columns"):
        lake('{"a": 1, "A": 2}', "t.json")
    with pytest.raises(Error, match="more than 2,000 different keys"):
        lake(json.dumps(ids), "t.json")


def test_wide_and_deep_files_are_read(lake):
    rows = [tuple(range(row, row + 500)) for row in range(200)]
    text = "\n".join(",".join(map(str, row)) for row in [[f"c{index}" for index in range(500)], *rows])
    assert lake(text)[1] == rows
    assert lake(f"id,note\n1,{'x' * 200_000}\n")[1] == [(1, "x" * 200_000)]
    for leaf in ("1", "1.5"):
        deep = "[" * 40 + leaf + "]" * 40
        assert lake(f'{{"a": {deep}}}', "t.json")[1] == [(json.loads(deep),)]
    mixed = '[{"b": ' * 20 + "1" + "}]" * 20
    assert lake(f'{{"a": {mixed}}}', "t.json")[1] == [(json.loads(mixed),)]
    with pytest.raises(Error, match="nested more than 100 deep"):
        lake('{"a": ' + "[" * 2000 + "]" * 2000 + "}", "t.json")


def test_a_fixture_is_read_as_other_csv_files_are():
    rows = [{"id": "007", "name": None}, {"id": None, "name": None}]
    assert fixture_rows("id,name\n007,\n,\n") == fixture_rows("\nid;name\n007;\n;\n\n") == rows
    assert (fixture_rows(""), fixture_rows("id\n1\n\n")) == ([], [{"id": "1"}])
    with pytest.raises(Error, match="3 values, but the header names 2"):
        fixture_rows("id,name\n1,a,b\n")
