import random

import pytest
import yaml

from rpc_server.errors import CompilationError, LimitExceeded
from rpc_server.yamlio import MAX_DEPTH, YamlLines, load_yaml

SCALARS = [
    *("yes", "No", "ON", "off", "y", "n", "true", "tRue", "FALSE", "~", "null", "Null", "", "=", "<<"),
    *("0", "-0", "007", "08", "0o17", "0x1F", "0b101", "1_000", "+12", "190:20:30", "1:60", "12:30:45.5", "9" * 25),
    *("1e3", "1.0e3", "1.5e+3", ".5", "-.5", "1.", "1_0.5", ".inf", "-.INF", ".NaN", "nan", "1.2.3"),
    *("2024-02-29", "2024-02-30", "2024-1-5", "2024-01-05 10:00:00", "2024-01-05T10:00:00.123456789-05:00"),
    *("no change since 2024-01-05", "'no'", '"1"', "'it''s'", '"tab\\t\\u00e9"', "café ☕", "a:b", "a #b", "a#b"),
    *("!!str 1", "!!int '7'", "!!float 1", "!!binary aGk=", "!!set {a, b}", "!!omap [a: 1]", "!custom x"),
    *(
        "{{ var('x') }}",
        "\"{{ doc('x') }}\"",
        "[1, no, 2024-01-05]",
        "{a: 1, a: 2}",
        "|\n      one\n\n      two",
        ">-\n      a\n      b",
    ),
]


def document(rng):
    lines = [f"base: &base {{a: {rng.choice(['1', 'no'])}, b: 2}}", "other: &other {b: 3, c: 4}"][
        : rng.choice([0, 2, 2])
    ]
    for _ in range(rng.randint(1, 3)):
        lines.append(f"{rng.choice(['models', 'vars', 'on', '1', '1.0'])}:")
        dash = rng.choice(["  - ", "  "])
        for _ in range(rng.randint(1, 3)):
            merge = rng.choice(["<<: *base", "<<: [*other, *base]", "b: *other"])
            pair = f"{rng.choice(['a', 'b', 'yes', '2024-01-05', '010'])}: {rng.choice(SCALARS)}"
            lines.append(dash + (merge if rng.random() < 0.15 else pair))
    text = "\n".join(lines) + rng.choice(["", "\n"])
    if rng.random() < 0.3:
        at = rng.randrange(len(text))
        text = (
            text[:at] + rng.choice([*"\t\n :-_#'\"[]{},?.0e", "\r\n", "\n---\n", ""]) + text[at + rng.randint(0, 1) :]
        )
    return text


@pytest.mark.parametrize("seed", range(3))
def test_values_and_refusals_are_pyyamls(seed):
    rng, loaded = random.Random(seed), 0
    for text in (document(rng) for _ in range(1000)):
        try:
            expected = yaml.load(text, yaml.CSafeLoader)
        except Exception:
            with pytest.raises(CompilationError):
                load_yaml(text, "f.yml")
        else:
            assert repr(load_yaml(text, "f.yml")) == repr(expected), text
            loaded += 1
    assert loaded > 300


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("a: 1\nb: [1,\nc: }", 3, "expected node content"),
        ("a:\n\t- 1", 2, "cannot start any token"),
        ("a: 1\nb: *missing", 2, "undefined alias"),
        ("a: 1\nb:\n  c: 2024-02-30", 3, "put it in quotes"),
        ("a: é\nb: \x01", 2, "control characters"),
        ("a: 1\nb: !!python/name:os.system x", 2, "constructor"),
    ],
)
def test_an_error_names_its_file_and_line(text, line, words):
    with pytest.raises(CompilationError, match=words) as caught:
        load_yaml(text, "f.yml")
    assert (caught.value.file, caught.value.line) == ("f.yml", line)


def doubling(template):
    return "a0: &a0 {x: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {template.replace('N', str(n))}\n" for n in range(60))


@pytest.mark.parametrize(
    "text",
    [
        "[" * 500 + "]" * 500,
        "- " * (MAX_DEPTH + 1) + "x",
        "&a [*a]",
        doubling("[*aN, *aN]"),
        doubling("{<<: [*aN, *aN]}"),
    ],
    ids=["brackets", "blocks", "cycle", "aliases", "merges"],
)
def test_limits(text):
    with pytest.raises(LimitExceeded) as caught:
        load_yaml(text, "f.yml")
    assert caught.value.line


def test_endless_brackets_are_refused_before_loading():
    # Some builds of libyaml have a limit of their own, which they meet first.
    with pytest.raises((LimitExceeded, CompilationError), match="nest"):
        load_yaml("[" * 1_000_000, "f.yml")


def test_nesting_up_to_the_limit_loads():
    assert str(load_yaml("- " * MAX_DEPTH + "x", None)).count("[") == MAX_DEPTH


def test_the_line_is_that_of_the_deepest_part_found():
    text = "models:\n  - name: a\n  - name: b\n    columns: []\n"
    paths = [("models", 1, "columns"), ("models", 1, "absent"), ("models", 9), ("seeds",)]
    assert [YamlLines(text).of(*path) for path in paths] == [4, 3, 1, None]
