"""We evaluate templates ourselves, so seeded random templates must give what Jinja gives: its text, or an error."""

import random

import jinja2
import pytest
from jinja2.sandbox import SandboxedEnvironment

from rpc_server.cancellation import Scope
from rpc_server.errors import Error
from rpc_server.templating import MISSING, Context, Engine

JINJA = SandboxedEnvironment(extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"])
ENGINE = Engine()
VARIABLES = ["a", "b", "c", "n", "xs"]
LITERALS = [
    *[
        "0",
        "1",
        "2",
        "17",
        "1.5",
        "1e+2",
        "0x1f",
        "1_0",
        "true",
        "False",
        "none",
        "'x'",
        '"y"',
        "''",
        "'}}'",
        "'%}'",
        "'{#'",
        "'a\\nb'",
        "'é\\\\'",
        "'p''q'",
        "[]",
        "{}",
    ],
    "'%s-%s'",
    "' a b '",
]
FILTERS = [
    *[
        "upper",
        "trim",
        "length",
        "string",
        "list",
        "first",
        "last",
        "int",
        "sort",
        "unique|list",
        "reverse|list",
        "tojson",
        "title",
        "e",
        "sum",
    ],
    *[
        "default(1)",
        "d('z',true)",
        "join(',')",
        "replace('x','yy')",
        "center(5)",
        "indent(2)",
        "batch(2)|list",
        "round(1)",
        "nope",
    ],
    *[
        "map('string')|list",
        "select('odd')|list",
        "format(1,2)",
        "attr('k')",
        "dictsort",
        "join(attribute='k')",
        "slice(2)|list",
    ],
]
TESTS = ["defined", "not defined", "none", "string", "mapping", "iterable", "eq 1", "in [1, 'x']", "odd", "nope"]
ATTRIBUTES = ["k", "upper()", "items()|list", "split(' ')", "0", "_p", "format(1)", "join(['p', 'q'])", "zfill(3)"]
LOOP = ["index", "index0", "first", "last", "length", "revindex", "previtem", "nextitem", "depth", "cycle(1, 2)"]
OPERATORS = [*["+", "-", "*", "/", "//", "%", "~", "and", "or", "==", "!=", "<", ">=", "in"], "not in"]
TEXT = ["", "", " ", "\n", "  t ", "\n u\n  ", "\r\n", "v\r", "{ ", "}}", "%}", "'", "\t\x0b"]


def names():
    return {"a": "A", "b": {"k": [3, 1]}, "n": 2, "xs": [1, "x", {"k": 5}], "pairs": [(1, 2), (3, 4)]}


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice

    def plain(self):
        """An expression that cannot fail, so that many templates run to their end."""
        name = self.pick(VARIABLES)
        return self.pick([name, name, self.pick(LITERALS), f"[{name}, 1]", f"{name} is defined"])

    def expression(self, depth=2):
        if depth == 0 or self.random.random() < 0.35:
            return self.plain()
        x, y, z = (self.expression(depth - 1) for _ in range(3))
        return self.pick(
            [
                f"{x} {self.pick(OPERATORS)} {y}",
                f"({x}) {self.pick(OPERATORS)} ({y})",
                f"({x})|{self.pick(FILTERS)}",
                f"({x} is {self.pick(TESTS)})",
                f"({x}).{self.pick(ATTRIBUTES)}",
                f"({x} if {y} else {z})",
                f"({x} if {y})",
                f"{{'k': {{'j': {x}}}, 2: {y}}}",
                f"({x}, {y})",
                f"({x})[{y}]",
                f"{self.pick(VARIABLES)}[1:{self.pick(['', '-1', ':2'])}]",
                f"(not {x})",
                f"(1 < n <= {x})",
                f"dict({self.pick(['', '**b', '*[pairs]', 'p=1, q=2', f'k={x}, **b', f'pairs, z={y}'])})",
            ]
        )

    def tag(self, inside, opener="{%", closer="%}"):
        left, right = self.pick(["", "", "-", "+"]), self.pick(["", "", "-"])
        return f"{opener}{left} {inside}{self.pick([' ', chr(10)])}{right}{closer}"

    def output(self, expression):
        return self.tag(expression, "{{", "}}")

    def body(self, depth, inside=()):
        parts = [self.pick(TEXT) + self.statement(depth, inside) for _ in range(self.random.randint(1, 3))]
        return "".join(parts) + self.pick(TEXT)

    def statement(self, depth, inside):
        name, value = self.pick(VARIABLES), self.plain()
        if depth and self.random.random() < 0.55:
            return self.block(depth - 1, inside, name, value)
        options = [
            self.output(name),
            self.output(name),
            self.output(self.expression(1)),
            self.tag(f"set {name} = {value}"),
            self.tag(f"set {name}, c = {value}, n"),
            self.tag(f"set ns.v = [ns.v, {value}]") + self.output("ns.v"),
            self.tag(f"do log.append({value})") + self.output("log|length"),
            self.tag("it's {{ a }}", "{#", "#}"),
            self.tag("raw") + " {{ ' {% if " + self.tag("endraw"),
            self.tag(f"print {name}, 1"),
        ]
        if "for" in inside:
            options += [self.output(f"loop.{self.pick(LOOP)}")] * 2
        if inside[-1:] == ("for",):
            options += [self.tag(f"if {value}") + self.tag(self.pick(["break", "continue"])) + self.tag("endif")] * 2
        if "macro" in inside:
            options += [
                self.output(self.pick(["varargs", "kwargs", "caller(1) if caller", "caller(c=2) if caller"]))
            ] * 4
        return self.pick(options)

    def block(self, depth, inside, name, value):
        kind = self.pick(["if", "if", "for", "for", "with", "set", "filter", "macro", "macro"])
        if kind == "macro":
            return self.macro(depth, inside, name, value)
        rest = ""
        if kind == "if":
            head = value
            rest = self.pick(["", self.tag(f"elif {self.plain()}") + self.body(depth, inside)])
        elif kind == "for":
            head = self.pick([f"{name} in xs", f"{name} in range(3)", f"{name}, c in pairs", f"{name} in []"])
            head += self.pick(["", "", f" if {self.plain()}", f" if {name} != 1"])
        else:
            head = {"with": f"{name} = {value}, c = a", "set": name + self.pick(["", " | upper"]), "filter": "trim"}[
                kind
            ]
        if kind in ("if", "for") and self.random.random() < 0.4:
            rest += self.tag("else") + self.body(depth, inside)
        body = self.body(depth, (*inside, kind) if kind == "for" else inside)
        return self.tag(f"{kind} {head}") + body + rest + self.tag(f"end{kind}")

    def macro(self, depth, inside, name, value):
        macro = f"m{self.random.randrange(10**6)}"
        signature = self.pick(["", name, f"{name}={value}", f"p, {name}=p", f"{name}=q, q=1", "p, caller=none"])
        call = f"{macro}({self.pick(['', '', '', value, f'{name}=1', f'1, {value}', '*[1]'])})"
        text = self.tag(f"macro {macro}({signature})") + self.body(depth, (*inside, "macro")) + self.tag("endmacro")
        text += self.pick(["", self.tag(f"set {self.pick(VARIABLES)} = 9")])
        if self.random.random() < 0.6:
            return text + self.output(call)
        return text + self.tag(f"call(c=7) {call}") + self.body(depth, (*inside, "call")) + self.tag("endcall")

    def template(self):
        return "{% set ns = namespace(v=0) %}{% set log = [] %}" + self.body(3)

    def damaged(self):
        source = self.body(2)
        at = self.random.randrange(len(source))
        noise = self.pick(["", *"{}%#'\"()[]-+|.,=:\\?", "{{", "{%", "{% else %}", "{% endif %}", "{% break %}"])
        return "{{ 1 }}" + source[:at] + noise + source[at + self.random.randint(0, 2) :] + "."


def jinja_gives(source):
    try:
        return JINJA.from_string(source).render(names())
    except Exception as error:
        return error


def we_give(source, mapped=False):
    values = names()
    context = Context(lambda name: values.get(name, MISSING), Scope())
    try:
        return ENGINE.render_mapped(source, context) if mapped else ENGINE.render(source, context, file="t.sql")
    except Error as error:
        assert error.line
        assert error.column
        return error


def agree(source):
    """Returns whether the template rendered."""
    expected, actual = jinja_gives(source), we_give(source)
    if isinstance(expected, str):
        assert actual == expected or " at 0x" in expected.lower(), source
    else:
        assert isinstance(actual, Error), (source, expected)
    return isinstance(expected, str)


@pytest.mark.parametrize("batch", range(3))
def test_statements(batch):
    rendered = sum(agree(Writer(f"{batch}-{seed}").template()) for seed in range(200))
    assert rendered > 80


def test_expressions():
    assert sum(agree("{{ " + Writer(seed).expression(3) + " }}") for seed in range(1500)) > 600


@pytest.mark.filterwarnings("ignore:invalid escape")
def test_damaged_templates():
    assert 50 < sum(agree(Writer(seed).damaged()) for seed in range(800)) < 700


def test_spans_cover_the_output_and_verbatim_ones_match_the_source():
    for seed in range(300):
        source = Writer(seed).template()
        if isinstance(plain := we_give(source), Error):
            continue
        text, spans = we_give(source, mapped=True)
        assert text == plain or " at 0x" in plain.lower()
        assert "".join(text[span.output_start : span.output_end] for span in spans) == text
        for start, end, offset, verbatim in spans:
            expected = text[start:end] if verbatim else "{"
            assert source.replace("\r", "\n").startswith(expected, offset), source


@pytest.mark.parametrize(
    "source",
    [
        "{% for x in [1, [2, [3]], 4] recursive %}{{ loop.depth }}{{ loop(x) if x is iterable else x }}{% endfor %}",
        "{% macro f(n) %}{{ n }}{% if n %}{{ f(n - 1) }}{% endif %}{% endmacro %}{{ f(30) }}",
        "{% set a %}[{{ a }}]{% endset %}{{ a }}",
        "{{ a }}{% set a %}[{{ a }}]{% endset %}{{ a }}",
        "{% for i in xs %}[{{ a }}]{% endfor %}{% set a = 1 %}",
        "{% for i in xs %}{% break %}{% else %}else{% endfor %}",
        "{% for i in xs: %}{% if i: %}1{% else: %}2{% endif %}{% endfor %}",
        "{% for i in [1, 1, 2] %}{{ loop.changed(i) }}{% endfor %}",
        "{% set j = joiner('|') %}{% set c = cycler(1, 2) %}{{ j() }}{{ c.next() }}{{ j() }}{{ c.next() }}",
        "{{ {'a': {'b': {'c': 1}}} }}{{ {'a': {'b': 1}}-}} x",
        "a {#-#} b {#--#} c\n\n",
        "{{ 2 ** 10 }} {{ -n ** 2 }} {{ 1e+5 }} {{ n+5 }} {{ xs.0 }} {{ 00 }} {{ 10**30 }}",
        "{{ 1234567890123456789012 }}",
        "{{ '{0.k} {0[k]} {x!r:>5}'.format(b, x=a) }} {{ '{k}'.format_map(b) }} {{ '%(k)s %%' % b }}",
        "{{ dict(if=1, class=2) }}",
    ],
)
def test_corners(source):
    assert agree(source)


@pytest.mark.parametrize(
    "source", ["{{ 1 + }}", "{{ f(1 2) }}", "{{ f( }}", "{% if %}", "{% for 1 in x %}", "{{ x|no }}"]
)
def test_syntax_errors_are_worded_as_jinjas(source):
    expected = jinja_gives("\n" + source)
    assert isinstance(expected, jinja2.TemplateSyntaxError)
    actual = we_give("\n" + source)
    assert (actual.message, actual.line) == (expected.message, 2)


@pytest.mark.parametrize(
    "pattern",
    [
        "{{ X }}{{ 'X' }}",
        "{{ b . X }}",
        "{{ a |  X }}",
        "{{ a is  X }}",
        "{{ dict(X\n=1) }}",
        "{% set X = 1 %}{{ a }}{{ n }}",
        "{% for i in xs %}[{{ a }}]{% endfor %}{% set X = 1 %}",
        "{% for X in xs %}{{ a }}{{ n }}{% endfor %}",
        "{% macro m(X) %}{{ a }}{{ n }}{% endmacro %}{{ m(1) }}",
        "{% filter X %} Ab {% endfilter %}",
        "{% set X = namespace() %}{% set X.v = 1 %}{{ X.v }}",
    ],
)
def test_tags_that_differ_only_in_a_name_keep_their_own_meanings(pattern):
    assert sum(agree(pattern.replace("X", name)) for name in ("a", "n", "k", "upper", "lower", "none", "not")) > 1
