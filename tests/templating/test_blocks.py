import random

import pytest

from rpc_server.errors import CompilationError
from rpc_server.templating import find_blocks

KINDS = ("macro", "test", "materialization", "snapshot", "docs")
# Each looks like a block's tag, or like the start of a string, and is not.
DECOYS = [
    "it's",
    "x\n\ny",
    "{ {%} %} }}x",
    "{# {% macro no() %} ' #}",
    "{{ '{% endmacro %} }}' }}",
    '{{ {"a": {"b": "\\""} } }}',
    "{% set x = '%} {% endtest %}' %}",
    "{%- raw -%} {% endmacro %} {{ ' {% endraw %}",
    "{% if a %}{% for b in c %}x{% endfor %}{% endif %}",
]


@pytest.mark.parametrize("seed", range(5))
def test_the_blocks_that_were_written_are_the_ones_found(seed):
    rng = random.Random(seed)
    for _ in range(100):
        source, expected = "", []
        for index in range(rng.randrange(5)):
            source += " ".join(rng.choices(DECOYS, k=rng.randint(1, 3))) + "."
            kind, body = rng.choice(KINDS), "<" + "\n".join(rng.choices(DECOYS, k=rng.randrange(4))) + ">"
            a, b, c, d = (rng.choice(["", "-"]) for _ in range(4))
            gap = rng.choice(["", " \n "])
            source += "" if a else gap
            head = f"{gap * bool(a)}{{%{a} {kind}\n n{index}(x='%}}') {b}%}}{gap * bool(b)}"
            text = f"{head}{body}{gap * bool(c)}{{%{c} end{kind} {d}%}}{gap * bool(d)}"
            line = (source + gap * bool(a)).count("\n") + 1
            expected.append((kind, f"n{index}", text, body, line, (source + head).count("\n") + 1))
            source += text
        blocks = find_blocks(source, KINDS)
        assert [(b.kind, b.name, b.text, b.body, b.line, b.body_line) for b in blocks] == expected
        assert all(source[block.start : block.end] == block.text for block in blocks)


def test_white_space_between_two_stripping_tags_goes_with_the_first_as_in_dbt():
    first, second = find_blocks("{% docs a %}{% do 1 -%}\n{%- enddocs -%} {%- docs b -%} {%- enddocs %}", KINDS)
    assert (first.body, first.end, second.body) == ("{% do 1 -%}\n", second.start, "")


def test_macro_names():
    source = (
        "{% macro a() %}{% endmacro %}{% test b(model) %}{% endtest %}{% docs skipped %}{% enddocs %}"
        "{% materialization c, default %}{% endmaterialization %}"
        "{% materialization c, adapter = 'duckdb' %}{% endmaterialization %}"
    )
    names = [block.macro_name for block in find_blocks(source, KINDS[:3])]
    assert names == ["a", "test_b", "materialization_c_default", "materialization_c_duckdb"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("\n{% macro a() %}", "Add {% endmacro %}"),
        ("{% macro a() %}\n{% macro b() %}", "cannot be nested in the macro 'a'"),
        ("{% if x %}\n{% macro a() %}", "top level"),
        ("{% if x %}\n{% endfor %}", "expected 'endif'"),
        ("\n{% endif %}", "no 'if' is open"),
        ("\n{% macro %}", "needs a name"),
        ("\n{% raw %}", "endraw"),
        ("\n{{ 'a }}", "expected '}}'"),
        ("\n{# a", "expected '#}'"),
        ("\n{% set a", "expected '%}'"),
    ],
)
def test_a_broken_file_names_the_cause_and_the_line(source, message):
    with pytest.raises(CompilationError) as caught:
        find_blocks(source, KINDS, file="m.sql")
    assert message in caught.value.message
    assert (caught.value.file, caught.value.line, caught.value.column) == ("m.sql", 2, 1)


@pytest.mark.parametrize("unit", ["{{", "{#", "{% a", "{% raw %}", "{{ '", "{% a '\\"])
def test_a_long_run_of_openers_is_refused_without_rescanning(templates, unit):
    """At this length a quadratic scan would not end."""
    source = " " * 200_000 + unit * 200_001
    with pytest.raises(CompilationError):
        find_blocks(source, KINDS)
    with pytest.raises(Exception, match=r"unexpected|Missing|limit"):
        templates.render(source)
