"""Placeholders, and how table templates match and merge."""

import random

import pytest

from rpc_server.datasources.documents import TableTemplate
from rpc_server.datasources.placeholders import Skipped, check, fill
from rpc_server.datasources.templates import render
from rpc_server.errors import ConfigError

VALUES = {"a": "One", "b.c-d": "two", "lines": "x\ny", "empty": "", "sly": "{{a}} \\1"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("{{a}} {{ b.c-d }}", "One two"),
        ("{{no:fall.back}}|{{no:}}|{{a:other}}|{{empty:other}}", "fall.back||One|"),
        ("{{a==One}}{{a!=two}}kept", "kept"),
        ("{{a toUpperCase}} {{a toUpperCase toLowerCase}} {{no:x toUpperCase}} {{lines concat}}", "ONE one X xy"),
        ("k:\n  - {{lines}}\n  # {{lines}}\n    {{lines}}", "k:\n  - x\n  - y\n  # x\n  # y\n    x\n    y"),
        ("{{sly}}", "{{a}} \\1"),
        ("{k: {n: {{a}}}}", "{k: {n: One}}"),
    ],
)
def test_filling(text, expected):
    check(text)
    assert fill(text, VALUES) == expected


@pytest.mark.parametrize("text", ["{{no}}", "{{a==Two}}", "{{a!=One}}", "{{no==x}}", "{{no!=x}}"])
def test_a_missing_value_or_a_false_guard_skips(text):
    with pytest.raises(Skipped):
        fill(f"{{{{a}}}} {text}", VALUES)


@pytest.mark.parametrize("text", ["{{a shout}}", "{{a | upper}}", "{{}}", "{{a:http://x}}", "{{a", "{{a==}}"])
def test_a_bad_placeholder_is_refused_at_its_line(text):
    with pytest.raises(ConfigError) as caught:
        check(f"fine: {{{{a}}}}\nbad: {text}\n")
    assert caught.value.line == 2


def test_any_template_gives_what_its_pieces_give():
    chance = random.Random(6)
    transforms = {"toUpperCase": str.upper, "toLowerCase": str.lower, "concat": str}

    def word(letters):
        return "".join(chance.choices(letters, k=chance.randint(1, 4)))

    for _ in range(2000):
        values = {name: word("aB{}$\\ é=:") for name in chance.sample("pqr", 2)}
        text, expected, skips = "", "", False
        for name in chance.choices("pqr", k=chance.randint(1, 3)):
            between, default = word("x:} \n"), chance.choice([None, "", word("aB1_-.")])
            steps = chance.choices(list(transforms), k=chance.randint(0, 2))
            text += between + "{{" + " ".join([name if default is None else f"{name}:{default}", *steps]) + "}}"
            value = values.get(name, default)
            skips |= value is None
            for step in steps:
                value = value and transforms[step](value)
            expected += between + (value or "")
        check(text)
        if skips:
            with pytest.raises(Skipped):
                fill(text, values)
        else:
            assert fill(text, values) == expected


def test_templates_match_and_merge_in_order():
    def template(name, **spec):
        return TableTemplate(name=name, package="shop", file="t.yml", line=1, **spec)

    templates = [
        template("all", connector="connector = k\n# {{comment}}\ntopic = {{table}}\nurl = a=b", yaml="n: {{name}}"),
        template("later", databases=("db",), methods=("Scan",), connector="topic = {{prefix}}{{table}}"),
        template("other", databases=("else",), connector="topic = no"),
        template("writing", methods=("Modify",), yaml="no"),
        template("lacking", connector="x = {{absent}}", yaml="still: here"),
    ]
    settings = {"prefix": "p\nevil = 1 ", "table": "no", "k.source.topic": "no", "k.source.more": "1", "k.sink.x": "no"}
    rendered = render(templates, "Scan", {"database": "db", "table": "t", "name": "db-t"}, settings)
    assert rendered.connector == {"connector": "k", "topic": "p\n evil = 1 t", "url": "a=b", "more": "1"}
    assert rendered.resources == {"all": "n: db-t", "lacking": "still: here"}
    assert rendered.skipped == [
        {"template": "lacking", "part": "connector", "reason": "The variable 'absent' has no value."}
    ]
