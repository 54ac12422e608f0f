"""Generated templates: the source map is exact, and `sqlfluff fix` changes no Jinja and no meaning."""

import random
import re

import jinja2
import pytest

from tests.support.server import write_project

MACROS = "{% macro twice(x) %}{{ x }}  *  2{% endmacro %}{% macro wrap() %}abs({{ caller() }}){% endmacro %}"
IF, ELIF, CALL = "if var('flag')", "elif var('flag') is false", "twice( 'A' )"
RULES = {"dialect": "ansi", "rules": "layout,capitalisation,jinja"}
JINJA = jinja2.Environment(keep_trailing_newline=True, extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"])


class Writer:
    """Writes a badly laid out select list, in which each item ends with a comma whatever path the template takes."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.count = 0

    def space(self):
        return self.pick([" ", " ", "   ", "\n", "\n    ", "  \n\n  ", "\n\t"])

    def tag(self, code, marks="%%"):
        left, right = (self.pick(["", "", "-"]) + self.pick([" ", " ", " ", "  "]) for _ in range(2))
        return f"{self.space()}{{{marks[0]}{left}{code}{right[::-1]}{marks[1]}}}{self.space()}"

    def items(self, depth):
        return "".join(self.item(depth) for _ in range(self.random.randint(1, 2)))

    def item(self, depth):
        self.count += 1
        tag, name, pick = self.tag, f"c{self.count}", self.pick
        end = f"){self.space()}{pick(['as', 'AS'])} {name}{pick([',', ' ,'])}{self.space()}"
        value = f"{pick(['abs', 'ABS'])}("
        inner = self.items(depth - 1) if depth else f"{value}a+1{end}"
        match self.random.randrange(14):
            case 0 | 1:
                return f"{tag(IF)}{inner}{tag('endif')}"
            case 2:
                others = f"{tag(ELIF)}{self.items(0) if depth else ''}{tag('else')}(1{end}"
                return f"{tag(IF)}{inner}{others}{tag('endif')}"
            case 3 | 4:
                skip = pick(["", "", f"{tag('if n == 1')}{tag(pick(['continue', 'break']))}{tag('endif')}"])
                loop = tag(f"for n in range({pick([0, 1, 3])})")
                return f"{loop}{skip}{value}b_{{{{ n }}}}{end}{inner}{tag('endfor')}"
            case 5:
                return f"{tag(f'set {name}')}{inner}{tag('endset')}{tag(name, '{}')}"
            case 6:
                return f"({tag('call wrap()')}a  +  1{tag('endcall')}{end}"
            case 7:
                return f"{tag('A  note, AS {{ is }}', '##')}{inner}"
            case 8:
                return f"{value}{tag(CALL, '{}')}{end}"
            case 9:
                return f"{tag(f'macro {name}()')}{inner}{tag('endmacro')}{tag(f'{name}()', '{}')}"
            case 10:
                return f"{tag('filter upper')}{inner}{tag('endfilter')}"
            case 11:
                return f"{tag(f'set {name} = [ 1,2 ]')}{tag(f'do {name}.append(3)')}({tag(f'{name}[2]', '{}')}{end}"
            case 12:
                return f"{value}'{{% raw %}}{{{{  x }}}}{{% endraw %}}'{end}"
        return f"{value}a*2{end}"

    def template(self):
        ending = self.pick(["", "\n", "\n\n", self.tag("end", "##"), self.tag("''", "{}")])
        return (
            f"{self.pick(['select', 'SELECT'])} 0 as z,{self.space()}{self.items(2)}1 as y FROM  t where (1=1){ending}"
        )


def rendered(template, flag):
    return JINJA.from_string(MACROS + template).render(var=lambda name: flag)


def words(sql):
    return re.findall(r"'[^']*'|\w+|\S", sql.lower())


def tags(template):
    """Each tag, less the padding that rule JJ01 mends."""
    return [re.sub(r"^(..-?)\s*|\s*(-?..)$", r"\1\2", tag) for tag in re.findall(r"{{.*?}}|{%.*?%}|{#.*?#}", template)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_project(tmp_path_factory.mktemp("shop"), {"macros/m.sql": MACROS})


@pytest.fixture(scope="module")
def linter(folder, linter_for):
    sections = {"rpc-server": {"project_dir": str(folder), "context": {"flag": True}}}
    return linter_for(folder, sections, **RULES)


def test_the_source_map_is_exact(linter):
    for seed in range(150):
        template = Writer(seed).template()
        file, _ = linter.templater.process(in_str=template, fname="stdin", config=linter.config)
        assert file.templated_str == rendered(template, True), seed
        assert "".join(piece.raw for piece in file.raw_sliced) == template, seed
        for kind, source, output in file.sliced_file:
            assert kind != "literal" or file.templated_str[output] in ("", template[source]), seed


# Only the shorter ones, as sqlfluff takes seconds to fix a long template.
@pytest.mark.parametrize("seed", [seed for seed in range(25) if len(Writer(seed).template()) < 330])
def test_a_fix_keeps_the_jinja_and_the_meaning_of_every_branch(linter, seed, caplog):
    template = Writer(seed).template()
    fixed, changed = linter.lint_string(template, fix=True).fix_string()
    assert changed or "was not fixed" in caplog.text or "Loop limit" in caplog.text
    assert_same(fixed, template)


@pytest.mark.parametrize(
    "items",
    [
        "({% call wrap() %}a{% endcall %} ) AS c ,",
        "{% for n in range(3) -%}\n {% if n == 1 %} {% continue -%}\n {% endif %} abs( b_{{ n }})\n as c ,{% endfor %}",
        "{% for n in [[1]] recursive %}{{ loop(n) if n is iterable else n }} {% endfor %} AS c ,",
        "{% macro m() %}  a AS c, {% endmacro %}  {{- m() -}}",
    ],
)
def test_the_sql_around_a_block_that_sqlfluff_cannot_trace_is_fixed(linter, items):
    template = f"select 0 as z, {items} 1 as y FROM t"
    fixed, _ = linter.lint_string(template, fix=True).fix_string()
    assert fixed.endswith("from t\n")
    assert_same(fixed, template)


def test_an_indent_that_would_delete_code_stops_the_fix(linter, linter_for, folder, caplog):
    template = "select 0 as z, abs(\n{{- 'a' }}\n) as c,\n1 as y from t"
    assert linter.lint_string(template, fix=True).fix_string() == (template, False)
    assert "indenting line 2. Fix it with `--exclude-rules LT02` first" in caplog.text
    halfway, _ = linter_for(folder, exclude_rules="LT02", **RULES).lint_string(template, fix=True).fix_string()
    fixed, _ = linter.lint_string(halfway, fix=True).fix_string()
    assert fixed == "select\n    0 as z,\n    abs(\n        {{- 'a' }}\n    ) as c,\n    1 as y\nfrom t\n"


def assert_same(fixed, template):
    assert tags(fixed) == tags(template)
    for flag in (True, False, None):
        assert words(rendered(fixed, flag)) == words(rendered(template, flag))
