"""Every error says where it is, in the text as typed."""

import pytest

from rpc_server.errors import CompilationError, DatabaseError, Error


def failure(templates, source, **names):
    with pytest.raises(Error) as caught:
        templates.render(source, **names)
    return caught.value


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("marked", "message"),
    [
        ("{{ 1 + ^}}", "unexpected 'end of print statement'"),
        ("{{ f('a',\n   'b' ^c) }}", "expected token ','"),
        ("{{ f(^] }}", "unexpected ']', expected ')'"),
        ("{{ ^'a }}", "not closed"),
        ("^{{ a ", "unexpected end of template"),
        ("^{# a ", "Missing end of comment"),
        ("^{% raw %} a ", "Missing end of raw"),
        ("x ^{% if a %}\n{% for b in c %}{% endfor %}", "no 'endif'"),
        ("{% if a %}{%- ^endfor %}", "needs 'endif'"),
        ("{% ^iff a %}", "unknown tag 'iff'"),
        ("{% if a %}{% else %}{% ^elif b %}{% endif %}", "unknown tag 'elif'"),
        ("^{% break %}", "outside loop"),
        ("{{ 1 | ^nope }}", "No filter named 'nope'"),
        ("{% if true %}{{ 1 is odd and 2 | ^nope }}{% endif %}", "No filter named 'nope'"),
        ("{{ dict(a=1, a=^2) }}", "keyword argument repeated"),
        ("{{ dict(a='x\ny',\n b=^nope(1)) }}", "'nope' is undefined"),
        ("{% if false %}\n{% elif ^a.b.c %}{% endif %}", "'a' is undefined"),
        ("{% for i in [1] %}\n {{ 'x' ~ (^i / 0) }}{% endfor %}", "ZeroDivisionError"),
        ("^{% for i in 5 %}{% endfor %}", "not iterable"),
        ("{% call ^nope() %}{% endcall %}", "'nope' is undefined"),
        *(
            (f"{{% ^{tag} 'x' %}}", f"{{% {tag} %}} is not supported")
            for tag in ("include", "import", "from", "extends")
        ),
    ],
)
def test_the_place_is_the_one_marked(templates, marked, message, ending):
    marked = ("select\n" + marked).replace("\n", ending)
    before = marked[: marked.index("^")].split("\n")
    error = failure(templates, marked.replace("^", ""))
    assert isinstance(error, CompilationError)
    assert message in error.message
    assert (error.file, error.line, error.column) == ("model.sql", len(before), len(before[-1]) + 1)


def test_tags_that_share_code_have_their_own_places(templates):
    assert failure(templates, "{{ 'a' ~ f() }}").column == 10
    assert failure(templates, "{{   'longer' ~ f() }}").column == 17


def test_an_error_in_a_macro_has_its_place_and_the_outermost_call(templates):
    templates.define(
        "{% macro outer() %}{{ inner() }}{% endmacro %}\n\n{%- macro inner(x) %}\n  {{ x.y }}{% endmacro %}\n"
        "{% macro broken() %}\n{{ 1 + }}{% endmacro %}"
    )
    error = failure(templates, "\n a {{ outer() }}")
    assert (error.message, error.file, error.line, error.column) == (
        "parameter 'x' was not provided",
        "macros.sql",
        4,
        6,
    )
    assert error.data == {"call_site": {"file": "model.sql", "line": 2, "column": 7}}
    error = failure(templates, "{{ broken() }}")
    assert (error.file, error.line, error.data["call_site"]["line"]) == ("macros.sql", 6, 1)
    with pytest.raises(CompilationError, match="line 6"):
        templates.macros["broken"].check()


def test_wrong_arguments_are_the_callers_error(templates):
    templates.define("\n{% macro m(a) %}{% endmacro %}")
    error = failure(templates, "  {{ m(1, b=2) }}")
    assert error.message == "macro 'dbt_macro__m' takes no keyword argument 'b'"
    assert (error.file, error.column, error.data) == ("model.sql", 6, {})
    with pytest.raises(CompilationError, match=r"not more than 1 argument.*macros.sql, line 2"):
        templates.macros["m"].call(templates.context(), (1, 2), {})


def test_an_error_in_a_call_blocks_body_stays_in_the_template(templates):
    templates.define("{% macro wrap() %}{{ caller() }}{% endmacro %}")
    error = failure(templates, "{% call wrap() %}\n{{ a.b }}{% endcall %}")
    assert (error.file, error.line, error.data) == ("model.sql", 2, {})


def test_a_functions_error_keeps_its_class_and_any_place_of_its_own(templates):
    def fail(**place):
        raise DatabaseError("no", **place)

    error = failure(templates, "\n{{ fail() }}", fail=fail)
    assert (type(error), error.file, error.line, error.column) == (DatabaseError, "model.sql", 2, 4)
    error = failure(templates, "\n{{ fail(file='other.sql', line=9) }}", fail=fail)
    assert (error.file, error.line, error.data["call_site"]["line"]) == ("other.sql", 9, 2)


def test_text_with_no_file_is_placed_where_it_is_used(templates):
    error = failure(templates, "\n\n{{ var() }}", var=lambda: templates.engine.render("{{ a.b }}", templates.context()))
    assert (error.file, error.line, error.column) == ("model.sql", 3, 4)


def test_a_template_can_start_further_down_its_file(templates):
    with pytest.raises(CompilationError, match=r"s\.sql, line 11, column 4"):
        templates.engine.render("\n{{ a.b }}", templates.context(), file="s.sql", line=10)
