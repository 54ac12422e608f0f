"""Reading SQL text without a database."""

import random

import pytest

from rpc_server.adapters.postgres.dialect import POSTGRES
from rpc_server.adapters.results import unique_names

PIECES = [
    *("a", "1", "é", "a$b$", "$1", "(x; y)", "case when a then b end", "type'\\'"),
    *("';'", "'it''s;'", "'\\'", "E'\\';'", '";"', '"a"";"', "$$;'$$", "$t$ $$; $t$"),
    *("-- ;'\n", "/* ; */", "/* /* ' */ ; */", "begin atomic select case when a then b end; end"),
]


def test_scripts_split_into_the_statements_they_were_made_of():
    chance = random.Random(7)
    for _ in range(1000):
        count = chance.randint(1, 4)
        statements = [" ".join(["select", *chance.choices(PIECES, k=chance.randint(0, 6))]) for _ in range(count)]
        script = ";".join(statements) + chance.choice(["", ";", ";; -- end", "; /* ; */ "])
        found = POSTGRES.split(script)
        assert [statement.text for statement in found] == statements
        assert all(script.startswith(statement.text, statement.offset) for statement in found)


@pytest.mark.parametrize("rest", ["'; drop", '"; drop', "/* ; drop", "$$; drop"])
def test_what_is_never_closed_is_left_for_the_database(rest):
    assert [statement.text for statement in POSTGRES.split(f"select 1; {rest}")] == ["select 1", f" {rest}"]


def test_first_word_passes_comments_and_brackets():
    assert POSTGRES.first_word("-- a\n /* b /* c */ drop */ ((SELECT 1))") == "select"


@pytest.mark.parametrize(
    ("sql", "plain"),
    [
        ("select 'insert into'; -- delete from", True),
        ("select updated_at from t for update", True),
        ("with a as (UPDATE t set a = 1 returning a) select 1", False),
        ("with a as (select 1) delete from t", False),
        ("select 1 into t", False),
        ("select 1; drop table t", False),
    ],
)
def test_plain_queries(sql, plain):
    assert POSTGRES.is_plain_query(sql) is plain


def test_numbered_names_never_clash():
    assert unique_names(["a", "a", "a_2", "a"]) == ["a", "a_3", "a_2", "a_4"]
