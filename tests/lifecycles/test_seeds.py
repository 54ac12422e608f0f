import random
import tracemalloc
from datetime import date, datetime
from decimal import Decimal

import pytest

from rpc_server.cancellation import Scope
from rpc_server.errors import CompilationError, DatabaseError
from rpc_server.materializations.lifecycles import seed
from rpc_server.tabular import reader
from rpc_server.tabular.reader import CsvFile, column_names
from rpc_server.tabular.table import CsvTable


@pytest.fixture
def read(tmp_path):
    def read(text, delimiter=",", **column_types):
        path = tmp_path / "seed.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return CsvTable([CsvFile(path, delimiter, "seed.csv")], column_types, Scope(), like_dbt=True)

    return read


@pytest.mark.parametrize(
    ("values", "kind", "plain"),
    [
        (["007", " 5 ", "+3", "1.0", "1e3"], "integer", ["7", "5", "3", "1", "1000"]),
        (["1,234", "$5", "-$6", "7", "1_000"], "integer", ["1234", "5", "-6", "7", "1000"]),
        (["2147483647", "-2147483648"], "integer", None),
        (["2147483648", "-9223372036854775808"], "bigint", None),
        (["9223372036854775808"], "decimal", None),
        (["1", ".5", "1,234.50", "inf"], "float", ["1", "0.5", "1234.50", "Infinity"]),
        (["", "Null", " "], "integer", [None, None, None]),
        (["TRUE", "false"], "boolean", ["true", "false"]),
        (["2024-1-5", "2024-02-29"], "date", ["2024-01-05", "2024-02-29"]),
        (["2024-01-05 01:02:03"], "timestamp", None),
        (
            ["2024-01-05T01:00:00+02:00", "2024-01-05T01:02Z"],
            "timestamp",
            ["2024-01-04 23:00:00", "2024-01-05 01:02:00"],
        ),
        (["yes", "no"], "text", None),
        (["1", "true"], "text", None),
        (["2023-02-29"], "text", None),
        (["2024-01-05", "2024-01-05 01:02:03"], "text", None),
        (["2024-01-05 01:02:03.5"], "text", None),
        (["01/02/2024"], "text", None),
        (["1,2,3"], "text", None),
        (["1\n2"], "text", None),
        ([" a ", "NULL"], "text", [" a ", None]),
    ],
)
def test_types_are_inferred(read, values, kind, plain):
    table = read("id,v\n" + "".join(f'1,"{value}"\n' for value in values))
    assert table.columns[1].kind == kind
    assert [row[1] for row in table.rows()] == (plain or values)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffid,name,price\r\n1,Ann,1234.5\r\n2,Bo,\r\n",
        "id;name;price\n1;Ann;1234,5\n2;Bo;\n",
        "id;name;price\n1;Ann;1.234,5\n2;Bo;\n",
        "id\tname\tprice\n1\tAnn\t1234.5\n2\tBo\t\n",
        "sep=|\nid|name|price\n1|Ann|1234.5\n2|Bo|\n",
        "Price list\nid,name,price\n1,Ann,1234.5\n2,Bo,\n",
        "Prices;;\nSaved;2024-01-01;\n;;\nid;name;price\n1;Ann;1234.5\n2;Bo;\n",
        "Prices, north\n\nid;name;price\n1;Ann;1234.5\n2;Bo;\n",
        "\n\nid,name,price\n\n1,Ann,1234.5\n,,\n2,Bo\n,,\n\n",
        'id,name,price,,\n1,Ann,"1,234.5",,\n2,Bo,,,\n',
    ],
)
def test_files_as_spreadsheets_save_them(read, text):
    table = read(text)
    assert [(c.name, c.kind) for c in table.columns] == [("id", "integer"), ("name", "text"), ("price", "float")]
    assert list(table.rows()) == [("1", "Ann", "1234.5"), ("2", "Bo", None)]


@pytest.mark.parametrize(
    ("text", "names", "count"),
    [
        ("id,,id,id\n1,2,3,4\n", ["id", "b", "id_2", "id_3"], 1),
        (",name\n0,Ann\n", ["a", "name"], 1),
        ("tags\na;b\nc;d\n", ["tags"], 2),
        ("id,tags\n1,a;b;c\n2,d;e;f\n", ["id", "tags"], 2),
        ("name;price, EUR\nAnn;1,5\nBo;2,5\n", ["name", "price, EUR"], 2),
        ("id,a;b\n1,c;d\n", ["id", "a;b"], 1),
        ('id,notes\n1,"a|b\nc|d\ne|f"\n', ["id", "notes"], 1),
        ("full name\nAnn\nBo|Cy\n", ["full name"], 2),
        ("only\n1\n\n2\n", ["only"], 3),
        ("a,b\n1,1\n,\n\n,2\n", ["a", "b"], 3),
        ("id,name\n", ["id", "name"], 0),
    ],
)
def test_odd_headers_are_read_as_dbt_reads_them(read, tmp_path, text, names, count):
    table = read(text)
    assert table.row_count == len(list(table.rows())) == count
    assert column_names(tmp_path / "seed.csv") == names


@pytest.mark.parametrize(
    ("type_", "values", "plain"),
    [
        ("date", ["01/02/2024", "31/01/2024"], ["2024-02-01", "2024-01-31"]),
        ("date", ["01/02/2024", "1/31/2024"], ["2024-01-02", "2024-01-31"]),
        ("date", ["2 Jan 2024", "March 3rd, 2024", "2024/04/05"], ["2024-01-02", "2024-03-03", "2024-04-05"]),
        ("timestamp", ["31.01.2024 1:05 PM", "infinity"], ["2024-01-31 13:05:00", "infinity"]),
        ("numeric(9,2)", ["(3.75)", "1 234.5", "−1", "2-"], ["-3.75", "1234.5", "-1", "-2"]),
        ("numeric(9,2)", ["12,5", "1.234"], ["12.5", "1234"]),
        ("text", ["007", "1,5"], ["007", "1,5"]),
    ],
)
def test_a_declared_type_admits_other_spellings(read, type_, values, plain):
    table = read("id,v\n" + "".join(f'1,"{value}"\n' for value in values), v=type_)
    assert [row[1] for row in table.rows()] == plain


@pytest.mark.parametrize(
    ("text", "types", "line", "cause"),
    [
        ('id,v\n1,"a\nb"\n2,c,d\n', {}, 4, "3 values, but the header names 2"),
        ('id,v\n1,a\n2,"b\n3,c\n', {}, 3, "Close each quoted value"),
        ("id,v\n1,a\n\nSaved by me\n", {}, 4, "Delete it if it is a note"),
        ("id,v\n1,a\n```\n", {}, 3, "Delete it if it is a note"),
        ("id,v\n1,1\n2,2\nTotal,3\n", {}, 4, "row of totals"),
        ("id,v\n1,a\nid,v\n", {}, 3, "header is repeated"),
        ('id,v\n1,2\n2,"1,5"\n', {}, 3, "decimal comma"),
        ("id;v\n1;1,234\n", {}, 2, "could be 1234 or 1.234"),
        ("id,v\n1,01/02/2024\n", {"v": "date"}, 2, "day or the month first"),
        ("id,v\n1,45322\n", {"v": "date"}, 2, "like 2024-01-31"),
        ("id,v\n1,2\n2,n/a\n", {"v": "integer"}, 3, "'n/a' in column 'v'"),
        ("Prices,,\nid,name,shop\na,b,c\n", {}, 1, "could be a title"),
        ("id,v\n1,é\n".encode("latin-1"), {}, 2, "not UTF-8"),
        ("id,v\n".encode("utf-16"), {}, 1, "not UTF-8"),
        ("", {}, 1, "empty"),
    ],
)
def test_a_fault_names_its_cause_and_line(read, text, types, line, cause):
    with pytest.raises(CompilationError, match=cause) as caught:
        read(text, **types)
    assert (caught.value.file, caught.value.line) == ("seed.csv", line)


def test_the_log_says_why_a_column_is_text(read):
    notes = read("n,day\n1,31/01/2024\n2,01/02/2024\nn/a,\n").notes
    assert "'n/a' in column 'n'" in notes[0] and "line 4" in notes[0]
    assert "looks like a date" in notes[1]
    assert "'(3.75)' looks like a number" in read("n\n(3.75)\n(2)\n").notes[0]
    assert "'00123' in column 'zip' loses its leading zeros" in read("zip\n10115\n00123\n").notes[0]
    assert "names zip, and no column" in read("ZIP\n007\n", zip="text").notes[0]


def test_the_last_row_of_a_long_file_counts_and_memory_stays_flat(read):
    def peak(count):
        text = "id,v\n" + "".join(f"{n},{n}\n" for n in range(count)) + "0,0.5\n"
        data = text.encode()
        tracemalloc.start()
        table = read(data)
        assert (table.columns[1].kind, sum(1 for _ in table.rows())) == ("float", count + 1)
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(30_000) < peak(10_000) * 1.3


def test_any_text_arrives_unchanged(warehouse):
    pieces = ["a", " ", "'", '"', "\\", ",", ";", "\n", "\t", "%s", "\\N", "é", "👩", "--", "$$", "{{"]
    generator = random.Random(4)
    texts = ["x" + "".join(generator.choices(pieces, k=6)) for _ in range(300)]
    lines = "".join(f'{n},"{text.replace(chr(34), chr(34) * 2)}"\n' for n, text in enumerate(texts))
    warehouse.write({"seeds/s.csv": f'id,"it""s; odd"\n{lines}'})
    assert warehouse.build()["s"].message == "INSERT 300"
    assert warehouse.rows('select id, "it""s; odd" from s order by 1') == list(enumerate(texts))


USUAL = {
    "text": ["a", '"b,;""c"""', "d e "],
    "whole": ["1", "-20", '"007"'],
    "fraction": ["1.5", "2", "1e-05"],
    "day": ["2024-02-29", "2023-12-31"],
    "moment": ["2024-01-31T01:02:03", "2024-01-31T01:02:03.5Z"],
    "flag": ["true", "FALSE"],
}
ODD = [
    *["", '""', " ", "null", '"NULL "', "\\.", "a\\", '#a"b', ' "a"', '"a\r\n\\.\r\nb"', "1.0", "1.5", "$5", " 1"],
    *["2147483648", "9223372036854775808", "2023-02-29", "1900-02-29", "2024-04-31", "2024-01-31T25:00:00", "٣"],
]


def long_file(generator, count, odd):
    separator, names = generator.choice(",;\t|"), generator.sample(sorted(USUAL), generator.randint(2, len(USUAL)))
    rows = [[generator.choice(USUAL[name]) for name in names] for _ in range(count)]
    for _ in range(odd):
        generator.choice(rows)[generator.randrange(len(names))] = generator.choice(ODD)
    rows.insert(generator.randrange(count), generator.choice([[], [""] * len(names), rows[0], [rows[0][0], ""]]))
    return "\r\n".join(map(separator.join, [names, *rows])), separator


def test_skimming_finds_what_reading_every_value_finds(read, monkeypatch):
    def outcome(text, separator):
        table = read(text, separator)
        return [(c.kind, c.kind == "decimal" and c.digits) for c in table.columns], table.row_count, table.notes

    monkeypatch.setattr(reader, "_CHUNK_CHARACTERS", 150)
    files = [long_file(random.Random(n), 80, odd=2) for n in range(80)]
    skimmed = [outcome(*file) for file in files]
    monkeypatch.setattr(reader, "_MAX_PATTERNS", 0)
    assert skimmed == [outcome(*file) for file in files]


def test_an_engine_loads_the_same_from_csv_as_from_rows(warehouse, monkeypatch):
    monkeypatch.setattr(reader, "_CHUNK_CHARACTERS", 150)
    warehouse.write({f"seeds/s{n}.csv": long_file(random.Random(n), 100, odd=n)[0] for n in range(8)})
    warehouse.write({"seeds/one.csv": "only\n" + "\n".join(cell for odd in ODD for cell in [*"abc" * 40, odd])})
    warehouse.build()
    from_rows = warehouse.contents()
    monkeypatch.setattr(seed, "DIRECT_LOAD_ROWS", 0)
    warehouse.build(tamper=lambda session: setattr(session, "load_rows", None))
    assert warehouse.contents() == from_rows


@pytest.mark.parametrize("declared", ["integer", "BIGINT", "int8", "long", "int not null"])
@pytest.mark.parametrize(("value", "rows_before"), [("1.5", 1), ("1.500", 1), ("15e-1", 1), ("-0.25", 30_000)])
def test_a_fraction_is_not_rounded_to_a_declared_integer(read, declared, value, rows_before):
    with pytest.raises(CompilationError, match=f"'{value}' in column 'n' is not a whole number") as caught:
        read("id,n\n1,2.0\n" + "1,2\n" * rows_before + f"2,{value}\n", n=declared)
    assert caught.value.line == rows_before + 3


def test_a_declared_integer_takes_whole_numbers_in_any_spelling(read):
    table = read("n;price\n1.200;0,5\n3,0;1,5\n", n="integer")
    assert [Decimal(n) for n, _ in table.rows()] == [1200, 3]


def test_values_stay_exact(warehouse):
    warehouse.configure(seeds={"+column_types": {"exact": "numeric(30,20)"}})
    row = "9007199254740993,123456789012345678901234567890,0.12345678901234567891,2024-01-31,2024-01-31T01:02:03.000004"
    warehouse.write({"seeds/s.csv": f"big,huge,exact,day,moment\n{row}\n"})
    warehouse.build()
    numbers = map(Decimal, row.split(",")[:3])
    assert warehouse.rows("select * from s") == [(*numbers, date(2024, 1, 31), datetime(2024, 1, 31, 1, 2, 3, 4))]


def test_a_bad_file_touches_nothing_and_runs_no_hook(warehouse):
    warehouse.write({"seeds/s.csv": "id,flag\n1,true\n"})
    warehouse.build()
    before = warehouse.contents()
    warehouse.configure(seeds={"+pre-hook": {"sql": "create table touched (n int)", "transaction": False}})
    warehouse.write({"seeds/s.csv": "id,flag\n1,2,3\n"})
    with pytest.raises(CompilationError):
        warehouse.build()
    warehouse.configure(seeds={"+column_types": {"flag": "boolean"}})
    warehouse.write({"seeds/s.csv": "id,flag\n1,perhaps\n"})
    with pytest.raises(DatabaseError, match="perhaps"):
        warehouse.build()
    assert warehouse.contents() == before


def test_a_view_is_not_seeded_over(warehouse):
    warehouse.write({"seeds/s.csv": "id\n1\n"})
    warehouse.rows("create view s as select 5 as id")
    with pytest.raises(CompilationError, match="it is a view"):
        warehouse.build()


def test_the_planner_knows_a_seed_as_soon_as_it_is_loaded(on_postgres):
    # A new table, the same one refilled, and one that replaces it.
    for text, rows in (("id\n1\n2\n", 2), ("id\n1\n2\n3\n", 3), ("id,name\n1,a\n", 1)):
        on_postgres.write({"seeds/s.csv": text})
        on_postgres.build()
        assert on_postgres.rows("select reltuples from pg_class where oid = 's'::regclass") == [(rows,)]


def test_a_seed_with_the_same_columns_keeps_what_depends_on_it(on_postgres):
    on_postgres.write({"seeds/s.csv": "id\n1\n"})
    on_postgres.build()
    on_postgres.rows("create materialized view kept as select * from s")
    on_postgres.write({"seeds/s.csv": "id\n2\n"})
    on_postgres.build()
    assert on_postgres.rows("select * from kept, s") == [(1, 2)]
