"""Templates cannot run on for ever, fill the memory, or reach outside."""

import threading
import types

import pytest

from rpc_server.cancellation import Scope
from rpc_server.errors import Cancelled, CompilationError, LimitExceeded, TimedOut
from rpc_server.templating import BASE_NAMES, Engine, regexes
from rpc_server.templating.cache import Cache
from rpc_server.templating.sandbox import Sandbox


def repeated(start, step, times=60):
    return f"{{% set n = namespace(v={start}) %}}{{% for _ in range({times}) %}}{{% set n.v = {step} %}}{{% endfor %}}"


BACKTRACKING = "{{ modules.re.match('(a|aa)+$', 'a' * 80 ~ '!') }}"
ENDLESS = [
    "{% for a in range(100000) %}{% for b in range(100000) %}{% endfor %}{% endfor %}",
    "{% for a in modules.itertools.count() if false %}{% endfor %}",
    "{{ modules.itertools.count() | select('none') | first }}",
    "{{ range(100000) | map('center', 1000000) | map('length') | max }}",
    "{{ ([[1] * 10] * 100000) | sum(start=[]) | length }}",
    "{% macro f(n) %}{% if n %}{{ f(n - 1) }}{{ f(n - 1) }}{% endif %}{% endmacro %}{{ f(50) }}",
    "".join(f"{{{{ name{n} }}}}" for n in range(20_000)),
    BACKTRACKING,
]


@pytest.mark.parametrize("source", ENDLESS, ids=lambda source: source[:70])
def test_a_deadline_stops_it(templates, source):
    templates.scope = Scope(0.05)
    with pytest.raises(TimedOut):
        templates.render(source)


@pytest.mark.parametrize("source", [ENDLESS[0], BACKTRACKING])
def test_a_kill_stops_it(templates, source):
    threading.Timer(0.05, templates.scope.cancel).start()
    with pytest.raises(Cancelled, match="killed"):
        templates.render(source)


def test_a_match_has_a_time_limit_of_its_own(templates, monkeypatch):
    monkeypatch.setattr(regexes, "MATCH_SECONDS", (0.01,))
    with pytest.raises(LimitExceeded, match="regular expression"):
        templates.render(BACKTRACKING)


HUGE = [
    "'x' * 10**10",
    "10**10 * [1]",
    "9 ** (9 ** 9)",
    "range(10**30)",
    "'%9999999999s' % 1",
    "'%*s' % (10**10, 1)",
    "'%.9999999999f' | format(1)",
    "('%(a)s' * 10000) % {'a': 'x' * 10**6}",
    "'{:9999999999}'.format(1)",
    "'{0:{1}}'.format(1, 10**10)",
    "('{0}' * 10000).format('x' * 10**6)",
    *(f"'x'.{method}(10**10)" for method in ("center", "ljust", "rjust", "zfill", "encode().center")),
    "('x' | attr('ljust'))(10**10)",
    "'x'['ljust'](10**10)",
    "'\\t'.expandtabs(10**9)",
    "(1).to_bytes(length=10**10)",
    "('x' * 10**6).replace('x', 'y' * 10**6)",
    "('x' * 10**6) | replace('', 'y' * 10**6)",
    "('x' * 10**6).translate({120: 'y' * 10**6})",
    "('x' * 10**6).join(['a'] * 10**5)",
    "(['x' * 10**6] * 10**5) | join",
    "['x' * 10**6] * 10**5",
    "(['x' * 10**6] * 10**5) | string",
    "tojson(['x' * 10**6] * 10**5)",
    "[1] | tojson(10**10)",
    "'x' | center(10**10)",
    "['x'] | map('center', width=10**10) | list",
    "'a\\nb' | indent(10**10)",
    "('a ' * 10**5) | wordwrap(1, wrapstring='x' * 10**6)",
    "[1] | batch(10**10, 0) | list",
    "[1] | slice(10**10) | list",
    "1 | round(10**10, 'ceil')",
    "lipsum(10**9)",
    "modules.itertools.product([1], repeat=10**10)",
    "modules.itertools.permutations(range(1000)) | list",
    "modules.re.compile('((a{1000}){1000}){1000}')",
    "modules.re.sub('', 'y' * 10**5, 'x' * 10**5)",
    "[" + "1," * 100_001 + "]",
    "(" * 50 + "1" + ")" * 50,
]


@pytest.mark.parametrize(
    "source",
    [
        *("{{ " + expression + " }}" for expression in HUGE),
        repeated("'x'", "n.v ~ n.v"),
        repeated("'x'", "n.v + n.v"),
        repeated("[1]", "n.v + n.v"),
        repeated("3", "n.v * n.v"),
        repeated("[1]", "[n.v, n.v]") + "{{ n }}",
        repeated("[]", "[n.v, 'x' * 10**7]"),
        "{% set v = [1] %}{% for _ in range(60) %}{% do v.extend(v) %}{% endfor %}",
        "{% for _ in range(100000) %}" + "x" * 1000 + "{% endfor %}",
        "{% set v = 'x' * 10**7 %}{{ v }}{{ v }}",
        "{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}",
        "{% for a in [1] recursive %}{{ loop([1]) }}{% endfor %}",
        "{% if 1 %}" * 50,
    ],
    ids=lambda source: source[:70],
)
def test_it_is_refused_by_a_named_limit(templates, source):
    with pytest.raises(LimitExceeded, match="limit") as caught:
        templates.render(source)
    assert (caught.value.file, caught.value.line) == ("model.sql", 1)
    assert templates.render("{{ 1 }}") == "1"


def test_real_use_is_well_inside_the_limits(templates):
    templates.define("{% macro f(n) %}{% if n %}{{ return(1 + f(n - 1)) }}{% endif %}{{ return(0) }}{% endmacro %}")
    assert templates.render("{{ f(80) }}") == "80"
    assert templates.render(repeated("''", "n.v ~ 'x' * 500", 2000) + "{{ n.v | length }}") == "1000000"


def test_pythons_own_recursion_limit_is_a_located_error(templates):
    def endless():
        endless()

    for source in "{{ endless() }}", "{{ 1" + " + 1" * 5000 + " }}":
        with pytest.raises(CompilationError, match=r"too deeply.*line 1"):
            templates.render(source, endless=endless)


@pytest.mark.parametrize(
    "expression",
    [
        "fromjson.__globals__",
        "fromjson['__globals__']",
        "fromjson | attr('__globals__')",
        "[fromjson] | map(attribute='__globals__') | first",
        "'{0.__globals__}'.format(fromjson)",
        "('{0.__globals__}' | safe).format(fromjson)",
        "dict.mro",
        "([1] | select).gi_frame",
        "modules.os",
        "modules.re.enum",
        "modules.pytz.sys",
        "modules.datetime.sys",
        "modules.re.match('', '').re",
    ],
)
def test_internals_are_undefined(templates, expression):
    assert templates.render("{{ " + expression + " }}") == ""


def test_no_chain_of_attributes_leads_to_a_module_or_a_frame(templates):
    sandbox = Sandbox()
    made = templates.native("{{ [modules.re.match('', ''), modules.re.compile(''), modules.pytz.utc, namespace] }}")
    level = [*BASE_NAMES.values(), *made, *(v for module in BASE_NAMES["modules"].values() for v in module.values())]
    for _ in range(3):
        found = [sandbox.getattr(value, name) for value in level for name in dir(value) if name[0] != "_"]
        assert not [value for value in found if isinstance(value, (types.ModuleType, types.FrameType, types.CodeType))]
        level = list({value if isinstance(value, type) else type(value): value for value in found}.values())


def test_changes_to_base_names_do_not_last(templates):
    templates.render(
        "{% do modules.re.clear() %}{% do modules.datetime.clear() %}{% do modules.pytz.all_timezones.clear() %}"
        "{% do modules.pytz.common_timezones_set.clear() %}{% do modules.pytz.country_timezones['nz'].clear() %}"
    )
    source = (
        "{{ [modules.re, modules.datetime, modules.pytz.all_timezones, modules.pytz.common_timezones_set,"
        " modules.pytz.country_timezones['nz']] | reject | list }}"
    )
    assert templates.render(source) == "[]"


def test_a_literal_list_is_new_each_time(templates):
    source = "{% set v = ['a', 'b'] %}{% do v.append(1) %}{{ v | length }}"
    assert templates.render(source) == templates.render(source) == "3"


def test_the_macros_of_requests_are_let_go_and_a_projects_are_kept():
    engine = Engine()
    source = "{{% macro m() %}}{}{{% endmacro %}}".format
    kept, dropped = (engine.macro(source("first"), file=file) for file in ("macros/m.sql", None))
    for number in range(2000):
        engine.macro(source(number), file=None)
    assert engine.macro(source("first"), file="macros/m.sql") is kept
    assert engine.macro(source("first"), file=None) is not dropped


def test_a_cache_keeps_what_is_in_use_and_drops_the_rest():
    cache = Cache(100, lambda key: 10)
    cache.put("used", 1)
    for key in range(100):
        cache.put(key, 1)
        assert cache.get("used")
    assert sum(cache.get(key) or 0 for key in range(100)) <= 10
