"""What dbt adds to Jinja."""

import copy
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import pytest
from jinja2 import is_undefined

from rpc_server.errors import CompilationError
from rpc_server.templating import names_in


def test_only_text_with_jinja_loses_its_last_line_break(templates):
    assert templates.render("select 1\n") == "select 1\n"
    assert templates.render("select {{ 1 }}\n\n") == "select 1\n"


def test_return_gives_a_value_from_anywhere_in_a_macro(templates):
    templates.define(
        "{% macro a() %}lost{% for x in [1, 2] %}{{ 1 + return([x]) }}{% endfor %}{% endmacro %}"
        "{% macro b() %}{% set x %}{% do return(a() + [5]) %}{% endset %}{% endmacro %}"
    )
    assert templates.render("{{ b()[1] }}{% macro c() %}{{ return(2) }}{% endmacro %}{{ c() + 1 }}") == "53"
    with pytest.raises(CompilationError, match="inside a macro") as caught:
        templates.render("\n{{ return(1) }}")
    assert (caught.value.line, caught.value.column) == (2, 4)


def test_a_macro_finds_its_own_name_through_the_context(templates):
    code = templates.engine.macro("{% macro ref(x) %}{{ ref(x) }}{% endmacro %}", file="m.sql")
    assert code.call(templates.context(ref=str.upper), ("a",), {}) == "A"


def test_tests_materializations_snapshots_and_typed_parameters(templates):
    templates.define(
        "{% test t(model, n: Dict[str, int] = 2) %}{{ model }}{{ n }}{% endtest %}"
        "{% materialization m, adapter='duckdb', supported_languages=['python'] -%} built {%- endmaterialization %}"
    )
    assert templates.render("{{ test_t('x') }} {{ materialization_m_duckdb() }}") == "x2 built"
    assert templates.render("{% docs d %}no{% enddocs %}{% snapshot s %}{{ 1 }}{% endsnapshot %}") == "1"


def test_call_blocks_reach_python_and_macros(templates):
    templates.define("{% macro wrap() %}({{ caller(1) }}){% endmacro %}")
    source = "{% call statement('a') %}b{% endcall %}{% call(n) wrap() %}{{ n }}{% endcall %}"
    assert templates.render(source, statement=lambda name, caller: name + caller()) == "ab(1)"


def test_mocks_can_be_called(templates):
    adapter = Mock()
    adapter.dispatch.return_value.return_value = "sql"
    assert templates.render("{{ adapter.dispatch('x')(1) }}", adapter=adapter) == "sql"


def test_a_lenient_rendering_absorbs_unknown_names_but_its_macros_do_not(templates):
    templates.define("{% macro strict() %}{{ nope.x() }}{% endmacro %}")
    assert templates.render("[{{ pkg.m(1).x['y'] }}{{ none.a.b }}]", lenient=True) == "[]"
    for source in "{{ strict() }}", "{{ nope + 1 }}":
        with pytest.raises(CompilationError, match="'nope' is undefined"):
            templates.render(source, lenient=True)
    value = templates.native("{{ nope }}", lenient=True)
    assert is_undefined(value)
    with pytest.raises(CompilationError, match="nope is undefined"):
        copy.deepcopy(value)


NATIVE = [
    ("1", "1"),
    ("text\n", "text"),
    ("{{ n }}", 3),
    ("{{ [n] }}\n", [3]),
    ("{{ n }} ", "3 "),
    ("{{ n }}{{ n }}", "33"),
    ("{{ 1 + 1 }}", "2"),
    ("{{ [1] }}", "[1]"),
    ("{{ [1] | select | list }}", [1]),
    ("{{ digits }}", "007"),
    ("{{ n | as_text }}", "3"),
    ("{{ '5' | as_number }}", 5),
    ("{{ 'True' | as_bool }}", True),
    ("{{ (n > 5) | as_bool }}", False),
    ("{{ '[1]' | as_native }}", [1]),
    ("{{ 'a b' | as_native }}", "a b"),
    ("{% if n %}{{ n }}{% endif %}", 3),
    ("{% if not n %}x{% endif %}", ""),
    ("{% set x %}{{ n }}{% endset %}{{ x }}", "3"),
]


@pytest.mark.parametrize(("source", "expected"), NATIVE)
def test_native_rendering(templates, source, expected):
    value = templates.native(source, n=3, digits="007")
    assert (value, type(value)) == (expected, type(expected))


@pytest.mark.parametrize("source", ["{{ 'true' | as_bool }}", "{{ 'True' | as_number }}", "{{ 1 | as_bool }}"])
def test_a_native_conversion_that_fails(templates, source):
    with pytest.raises(CompilationError, match="Could not convert value"):
        templates.native(source)


def test_conversions_do_nothing_in_text(templates):
    assert templates.render("{{ 'x' | as_bool }} {{ 1 | as_text + 1 }} {{ [] | is_list }}") == "x 2 True"


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("fromjson('{\"a\": 1}').a ~ fromjson('{', 'bad')", "1bad"),
        ("tojson({'b': 1, 'a': none}, sort_keys=true)", '{"a": null, "b": 1}'),
        ("fromyaml('a: [1]').a ~ fromyaml('[', 'bad')", "[1]bad"),
        ("toyaml({'b': 1, 'a': 2})", "b: 1\na: 2\n"),
        ("set([1, 1]) ~ set(1) ~ set_strict([2])", "{1}None{2}"),
        ("zip([1], 'ab') | list ~ zip(1, default=2) ~ zip_strict([1], []) | list", "[(1, 'a')]2[]"),
        ("local_md5('a')", "0cc175b9c0f1b6a831c399e269772661"),
        (
            "diff_of_two_dicts({'A': ['x', 'Y'], 'b': [], 'c': ['z']}, {'a': ['y'], 'C': ['Z']})",
            "{'A': ['x'], 'b': []}",
        ),
        ("modules.datetime.date(2020, 1, 31) + modules.datetime.timedelta(days=1)", "2020-02-01"),
        (
            "modules.datetime.datetime(2020, 1, 1, tzinfo=modules.pytz.utc).astimezone(modules.pytz.timezone('EST'))",
            "2019-12-31 19:00:00-05:00",
        ),
        ("modules.pytz.country_timezones('nz')[0] ~ ('UTC' in modules.pytz.all_timezones)", "Pacific/AucklandTrue"),
        ("modules.pytz.FixedOffset(60).utcoffset(none) ~ modules.pytz.country_names['nz']", "1:00:00New Zealand"),
        ("modules.itertools.product([1, 2], 'a') | list", "[(1, 'a'), (2, 'a')]"),
        ("modules.re.sub('(A)', '<\\\\1>', 'bab', flags=modules.re.IGNORECASE)", "b<a>b"),
        ("modules.re.compile('(?P<n>\\\\d{2})').search('a123').groupdict()", "{'n': '12'}"),
        (
            "modules.re.findall('\\\\w', 'aé', modules.re.ASCII) ~ modules.re.split('-', 'a-b-c', 1)",
            "['a']['a', 'b-c']",
        ),
        ("modules.re.findall('a{e}|[x[:digit:]]', 'a{e} 1 d]')", "['a{e}', 'd]']"),
    ],
)
@pytest.mark.filterwarnings("ignore:Possible nested set")
def test_base_names(templates, expression, expected):
    assert templates.render("{{ " + expression + " }}") == expected


def test_parameters_and_calls_are_read_without_running(templates):
    source = (
        "{%- macro m(a, b: Dict[str, str] = {'x': ','}, c=f(1, k=2)) %}{% set d = pkg.n(e) %}"
        "{{ adapter.dispatch('x', macro_namespace='p')(a, d) }}{{ adapter.dispatch('y') }}{% endmacro %}"
    )
    assert templates.engine.macro(source, file="m").parameters == [("a", None), ("b", "{'x': ','}"), ("c", "f(1, k=2)")]
    assert names_in(source) == ({"f", "e", "pkg", "pkg.n", "adapter", "adapter.dispatch"}, {"x", "y"})


def test_threads_share_an_engine(templates):
    def render(n):
        return templates.render(f"{{% for i in range(50) %}}{{{{ {n} + k }}}}{{% endfor %}}", k=n)

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(render, range(400))) == [str(2 * n) * 50 for n in range(400)]


def test_config_calls_that_differ_only_in_a_name_are_each_read_as_written(templates):
    for name in ("first", "second"):
        written = templates.engine.config_call(f"{{{{ config(alias={name}, schema={name} | upper, n=1) }}}}")
        assert (written["alias"], written["n"]) == (name, 1)
        assert f"Name(name='{name}', ctx='load')" in written["schema"]
