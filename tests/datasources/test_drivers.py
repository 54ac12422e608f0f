"""What is particular to each bundled driver."""

import json
import os
import threading
from datetime import UTC, date, datetime
from decimal import Decimal

import duckdb
import pytest

from rpc_server.cancellation import Scope
from rpc_server.errors import Cancelled, DatabaseError, Error
from tests.support.outside import OutsidePostgres, Shop, database, sqlite_file, template
from tests.support.server import until

CLEAN = 'id,city,price,born\n1,Köln,1234.5,2024-01-31\n2,"a, b",0.25,2024-02-01\n'


def lake(tmp_path, files, documents=""):
    return Shop(
        tmp_path,
        {"databases/d.yml": database("lake", "file:lake") + documents}
        | {f"lake/{name}": text for name, text in files.items()},
    )


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "Prices of 2024\n\n" + CLEAN + ",,,\n\n",
        "id;city;price;born\n1;Köln;1.234,5;2024-01-31\n2;a, b;0,25;2024-02-01\n",
        CLEAN.replace("1234.5", '"1,234.5"').replace("\n2,", "\n,,,\n 2 ,"),
        CLEAN.replace("1234.5", "1 234.5").replace(",born", ", born"),
        CLEAN.replace("2024-01-31", "31 Jan 2024").replace("2024-02-01", "1 Feb 2024"),
        CLEAN.replace("2024-01-31", "31/01/2024").replace("2024-02-01", "01/02/2024"),
    ],
)
def test_a_csv_file_as_people_save_it(tmp_path, text):
    types, rows = lake(tmp_path, {"t.csv": text}).table("lake", "t")
    assert types == {"id": "BIGINT", "city": "VARCHAR", "price": "DECIMAL(38,2)", "born": "DATE"}
    assert rows == [(1, "Köln", Decimal("1234.5"), date(2024, 1, 31)), (2, "a, b", Decimal("0.25"), date(2024, 2, 1))]


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("id,born\n1,01/02/2024\n", 2, "day or the month"),
        ("id,name\n1,a\n2,b,c\n", 3, "has 3 values"),
        ("id,n\n1,2\n2,2\nTotal,4\n", 4, "row of totals"),
        ("city,n\na,2.5\nb,2\nTotal,4.5\n", 4, "row of totals"),
        ("id;city;n\n1;a;2,5\n2;b;2\n;Sum:;4,5\n", 4, "row of totals"),
        ("city,n\n,kg\na,1\nb,2\n", 2, "'kg' in column 'n' is not like"),
        ("city,day\na,2024-01-31\nb,n/a\nc,2024-02-01\n", 3, "column_types.day = text"),
        ("n\n" + "1\n" * 1500 + "#REF!\n", 1502, "'#REF!' in column 'n'"),
    ],
)
def test_an_ambiguous_csv_file_is_refused_at_its_line(tmp_path, text, line, words):
    with pytest.raises(Error, match=words) as caught:
        lake(tmp_path, {"t.csv": text}).table("lake", "t")
    assert (caught.value.file, caught.value.line) == ("lake/t.csv", line)


def test_codes_in_a_csv_file_stay_text(tmp_path):
    codes = ("007", "1.2.10", "10.0.0.1", "555 123", "(5)", "Flat 2 2024", "2024-13-45")
    assert lake(tmp_path, {"t.csv": f"a,b,c,d,e,f,g\n{','.join(codes)}\n"}).table("lake", "t")[1] == [codes]


@pytest.mark.parametrize(
    ("text", "column"),
    [
        ("name,n\nShell,1\nBP,2\nTotal,7\n", ["Shell", "BP", "Total"]),
        ("zip,n\n10115,1\n01067,2\n75001,3\nSW1,4\n", ["10115", "01067", "75001", "SW1"]),
        ("n;price\n1.200;0,5\n3;1,25\n", [1200, 3]),
    ],
)
def test_what_only_resembles_a_fault_is_read(tmp_path, text, column):
    assert [row[0] for row in lake(tmp_path, {"t.csv": text}).table("lake", "t")[1]] == column


def test_the_connector_gives_a_csv_column_its_type(tmp_path):
    shop = lake(
        tmp_path, {"t.csv": "a,b\n1.2.3,5\n1.2.4,6\n2.0.0,n/a\n"}, template("t", connector="column_types.b = text")
    )
    assert shop.table("lake", "t")[1] == [("1.2.3", "5"), ("1.2.4", "6"), ("2.0.0", "n/a")]


def test_json_keeps_digits_and_guesses_no_date(tmp_path):
    text = '{"long": 12345678901234567890.123456, "short": 0.1, "day": "01-02-2024", "tags": ["a"]}\n{"long": 1}\n'
    assert lake(tmp_path, {"t.jsonl": text}).table("lake", "t")[1] == [
        (Decimal("12345678901234567890.123456"), 0.1, "01-02-2024", ["a"]),
        (1, None, None, None),
    ]


def test_json_keeps_digits_inside_lists_and_objects(tmp_path):
    long = "1.00000000000000000001"
    text = f'{{"a": {{"it\'s": {long}, "short": 0.1, "b": [{{"c": [{long}, 2]}}]}}, "big": [{10**30 + 1}]}}\n{{}}\n'
    assert lake(tmp_path, {"t.jsonl": text}).table("lake", "t")[1] == [
        ({"it's": Decimal(long), "short": 0.1, "b": [{"c": [Decimal(long), 2]}]}, [10**30 + 1]),
        (None, None),
    ]


@pytest.mark.parametrize(
    ("other", "number", "shape"),
    [
        ('"n/a"', "0.12345678901234567890123", "%s"),
        ("true", "0.12345678901234567890123", '{"deep": [%s]}'),
        ("1", "1234567890" * 4 + "1", "%s"),
        ("1", "0." + "1234567891" * 4, "[%s]"),
        ("1e300", "9007199254740993", "%s"),
        ("1.00000000000000000001", "1e-50", "%s"),
        ("0.5", "1e999", "%s"),
    ],
)
@pytest.mark.parametrize("layout", ["%s\n%s\n", "[%s,\n%s]"])
def test_a_json_number_that_would_be_rounded_is_an_error(tmp_path, other, number, shape, layout):
    text = layout % tuple(f'{{"id": 1, "n": {shape % value}}}' for value in (other, number))
    with pytest.raises(DatabaseError, match=f"{number} in column 'n' would be rounded") as caught:
        lake(tmp_path, {"t.json": text}).table("lake", "t")
    assert (caught.value.file, caught.value.line) == ("lake/t.json", 2)


def test_json_numbers_that_lose_nothing_are_read(tmp_path):
    long = "0.12345678901234567890123"
    text = f'{{"mixed": 0.1, "vast": 1e300, "text": "{long}",}}\n{{"mixed": "x", "vast": 0.30000000000000004}}\n'
    shop = lake(tmp_path, {"t.jsonl": text + f'{{"mixed": {10**40 + 1}}}\n', "bare.json": "[1e300, 0.5]"})
    assert shop.table("lake", "t")[1] == [
        ("0.1", 1e300, long),
        ('"x"', 0.30000000000000004, None),
        (str(10**40 + 1), None, None),
    ]
    assert shop.table("lake", "bare")[1] == [(1e300,), (0.5,)]


def test_a_csv_column_that_is_declared_an_integer_is_not_rounded(tmp_path):
    declared = template("whole", connector="column_types.n = integer")
    shop = lake(tmp_path, {"good.csv": "id,n\n1,2.0\n", "bad.csv": "id,n\n1,2\n2,1.5\n"}, declared)
    assert shop.table("lake", "good")[1] == [(1, 2)]
    with pytest.raises(Error, match=r"'1\.5' in column 'n' is not a whole number") as caught:
        shop.table("lake", "bad")
    assert caught.value.line == 3


@pytest.mark.parametrize("long", ["9007199254740993", "-0.123456789012345678", "1" * 45])
def test_a_csv_exponent_does_not_round_the_numbers_beside_it(tmp_path, long):
    kept = ["1.5E+17", "0.30000000000000004", "10000000000000000", "1.234567890123456789e-01", "nan"]
    files = {"good.csv": "\n".join(["n", *kept]), "bad.csv": f"n,m\n1.5E+17,1\n{long},2", "told.csv": f"d\n1e5\n{long}"}
    shop = lake(tmp_path, files, template("doubles", connector="column_types.d = double"))
    assert shop.table("lake", "good")[1][:4] == [(float(each),) for each in kept[:4]]
    assert shop.table("lake", "told")[1] == [(1e5,), (float(long),)]
    with pytest.raises(Error, match=f"'{long}' in column 'n' would lose digits") as caught:
        shop.table("lake", "bad")
    assert caught.value.line == 3


def test_other_tools_spellings_of_a_url(tmp_path, postgres):
    remote = OutsidePostgres(postgres, "create table t as select 1 as n")
    sqlite_file(tmp_path / "s.db", "create table t as select 1 as n")
    urls = [
        remote.url.replace("postgresql", "postgresql+psycopg2"),
        f"jdbc:{remote.url}?ssl=false&connectTimeout=5&ApplicationName=x",
        "jdbc:sqlite:file:s.db?mode=ro",
        f"file://localhost{tmp_path}/lake",
        "csv:lake",
    ]
    shop = lake(tmp_path, {"t.csv": "n\n1\n"}, "".join(database(f"d{i}", url) for i, url in enumerate(urls)))
    assert [shop.table(f"d{i}", "t")[1] for i in range(len(urls))] == [[(1,)]] * len(urls)


def test_a_view_reads_files_in_place_and_stays_current(tmp_path):
    shop = lake(tmp_path, {"it's [1].csv": "n\n1\n", "it's 1.csv": "n\n9\n", "parts/_SUCCESS": ""})
    duckdb.execute(
        f"copy (select 1 as n, 2024 as year) to '{tmp_path}/lake/parts' (format parquet, partition_by year, append)"
    )
    shop.run(
        """create view v as select a.n, year from {{ source('lake', "it's [1]") }} a, {{ source('lake', 'parts') }}"""
    )
    assert shop.rows("select * from v") == [(1, 2024)]
    duckdb.execute(
        f"copy (select 1 as n, 2025 as year) to '{tmp_path}/lake/parts' (format parquet, partition_by year, append)"
    )
    (tmp_path / "lake/it's [1].csv").write_text("n\n2\n")
    assert shop.rows("select * from v order by 2") == [(2, 2024), (2, 2025)]
    (tmp_path / "lake/it's [1].csv").write_text("n\n2.5\n")
    assert shop.table("lake", "it's [1]")[1] == [(Decimal("2.5"),)]


def test_no_name_or_hint_leaves_the_folder(tmp_path):
    (tmp_path / "private.csv").write_text("n\n1\n")
    shop = lake(tmp_path, {"t.csv": "n\n2\n"}, template("t", connector="path = {{file}}"))
    for name in ("../private", "../private.csv", str(tmp_path / "private.csv"), "*", ".."):
        with pytest.raises(DatabaseError, match="no such table"):
            shop.table("lake", name)
    with pytest.raises(Error, match="leads out of the source's folder"):
        shop.table("lake", "x", hints={"file": "../private.csv"})
    for name in ("profiles.yml", ".env", ".git/config"):
        with pytest.raises(Error, match="a hidden file or a file of settings"):
            shop.table("lake", "x", hints={"file": name})
    with pytest.raises(DatabaseError, match="no such table"):
        shop.table("lake", "x", hints={"file": "t.csv'); select 1; --"})
    assert shop.table("lake", "x", hints={"file": "t.csv"})[1] == [(2,)]


@pytest.mark.parametrize("url", ["sqlite:absent.db", "duckdb:absent.duckdb", "file:absent"])
def test_reading_creates_no_source(tmp_path, url):
    shop = Shop(tmp_path, {"databases/d.yml": database("d", url)})
    with pytest.raises(DatabaseError, match=r"there is no file.*absent"):
        shop.table("d", "t")
    assert not list(tmp_path.glob("absent*"))


def test_a_sqlite_column_gets_the_type_that_its_values_allow(tmp_path):
    columns = {
        "a integer": ("1", "1.5", "DOUBLE", [1, 1.5]),
        "b": ("9007199254740993", "0.30000000000000004", "VARCHAR", ["9007199254740993", "0.30000000000000004"]),
        "c decimal(5,2)": ("1.005", "1", "DOUBLE", [1.005, 1]),
        "d date": ("'2024-02-30'", "null", "VARCHAR", ["2024-02-30", None]),
        "e datetime": (
            "'2024-01-02T03:04:05.5'",
            "'2024-01-02'",
            "TIMESTAMP",
            [datetime(2024, 1, 2, 3, 4, 5, 500000), datetime(2024, 1, 2)],
        ),
        "f timestamp": (
            "'2024-01-02 03:04:05+01:00'",
            "null",
            "TIMESTAMP WITH TIME ZONE",
            [datetime(2024, 1, 2, 2, 4, 5, tzinfo=UTC), None],
        ),
        "g boolean": ("1", "2", "BIGINT", [1, 2]),
        "h text": ("'007'", "x'ff'", "BLOB", [b"007", b"\xff"]),
    }
    values = ", ".join(f"({', '.join(each[row] for each in columns.values())})" for row in (0, 1))
    sqlite_file(tmp_path / "s.db", f"create table t ({', '.join(columns)}); insert into t values {values}")
    types, rows = Shop(tmp_path, {"databases/d.yml": database("d", "sqlite:s.db")}).table("d", "T")
    assert list(types.values()) == [each[2] for each in columns.values()]
    assert list(map(list, zip(*rows, strict=True))) == [each[3] for each in columns.values()]


def test_a_duckdb_file_keeps_its_own_types(tmp_path):
    query = """select [{'a': 1.10, 'b': 'x,''"y'}, null] as l, map {1: 'a'} as m, 'a'::enum('a', 'b') as e,
        interval '1 month 2 seconds' as i, '{"k": 1}'::json as j, '2024-01-01 00:00:00.123456789'::timestamp_ns as t"""
    with duckdb.connect(tmp_path / "old.duckdb") as old:
        old.execute(f"create schema s; create table s.t as {query}")
    shop = Shop(tmp_path, {"databases/d.yml": database("d", "duckdb:old.duckdb")})
    assert shop.table("d", "s.t")[0] == dict(zip("lmeijt", shop.run(query).column_types, strict=True))
    assert shop.rows(f"select count(*) from (from {{{{ source('d', 's.t') }}}} intersect ({query}))") == [(1,)]
    duckdb.connect(tmp_path / "old.duckdb").close()  # The file is free again.


@pytest.mark.parametrize("limit", [None, 5])
def test_the_rarer_types_of_postgres(tmp_path, postgres, limit):
    """With a limit, rows travel as values and not in bulk."""
    remote = OutsidePostgres(
        postgres,
        """create schema crm; create table crm.t as select array[1, null] as list, array[[1], [2]] as grid,
            array['a"', E'b\\n'] as words, '{"n": 1.10}'::jsonb as doc, 1e40 + 0.5 as vast, 'NaN'::numeric as nan,
            '-1 month +02:00:00'::interval as span, 'ab'::char(3) as padded, 1.5::money as cash, 'inf'::float8 as inf,
            '\\x5c00'::bytea as raw; create table crm.one as select * from (values (null), (''), ('\\.')) v(text)""",
    )
    shop = Shop(tmp_path, {"databases/d.yml": database("crm", f"jdbc:{remote.url}")})
    (row,) = shop.table("crm", "t", limit=limit)[1]
    assert row[:6] == ([1, None], "[[1],[2]]", ['a"', "b\n"], '{"n": 1.10}', f"1{'0' * 40}.5", "NaN")
    assert row[7:] == ("ab", Decimal("1.5"), float("inf"), b"\\\0")
    assert shop.rows("select span::text from {{ source('crm', 't') }}") == [("-1 month 02:00:00",)]
    assert shop.table("crm", "one", limit=limit)[1] == [(None,), ("",), ("\\.",)]


def test_reading_postgres_never_writes(tmp_path, postgres):
    remote = OutsidePostgres(postgres, "create sequence s; create view v as select nextval('s')")
    with pytest.raises(DatabaseError, match="read-only transaction"):
        Shop(tmp_path, {"databases/d.yml": database("d", remote.url)}).table("d", "v")


def test_a_kill_reaches_the_source(tmp_path, postgres, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "spool"))
    remote = OutsidePostgres(postgres, "create view slow as select pg_sleep(600)::text")
    sqlite_file(
        tmp_path / "s.db",
        "create view slow as with recursive r(n) as (select 1 union all select n + 1 from r) select n from r",
    )
    files = {"databases/d.yml": database("pg", remote.url) + database("lite", "sqlite:s.db"), "spool/.keep": ""}
    shop, scope = Shop(tmp_path, files), Scope()

    def sleepers():
        return remote.run(
            "select 1 from pg_stat_activity where wait_event = 'PgSleep' and datname = current_database()"
        )

    threading.Thread(target=lambda: until(sleepers) and scope.cancel()).start()
    with pytest.raises(Cancelled):
        shop.table("pg", "slow", scope=scope)
    until(lambda: not sleepers())
    with pytest.raises(Cancelled):
        shop.table("lite", "slow", scope=Scope(0.2))
    assert os.listdir(tmp_path / "spool") == [".keep"]


@pytest.mark.parametrize("settings", [{}, {"enable_external_access": False}])
def test_awkward_text_survives_many_pieces(tmp_path, postgres, settings):
    """Also where DuckDB may read no spool file."""
    remote = OutsidePostgres(
        postgres,
        r"""create table t as select n, repeat((array[E'\n', '"', ',', E'\r', E'1,"x"\n', '#', ' ', 'NULL', '\', null])
            [n % 10 + 1], case n when 5000 then 3000000 else n % 300 end) as text from generate_series(1, 30000) n""",
    )
    output = {"type": "duckdb", "path": ":memory:", "settings": settings}
    profiles = json.dumps({"shop": {"target": "dev", "outputs": {"dev": output}}})
    shop = Shop(tmp_path, {"profiles.yml": profiles, "databases/d.yml": database("d", remote.url)})
    digest = "select count(text), md5(string_agg(text, '|' order by n)) from "
    assert shop.rows(digest + "{{ source('d', 't') }}") == remote.run(digest + "t")
