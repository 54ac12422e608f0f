import pytest

ORDERS = "{{ ref('orders') }}"


@pytest.mark.parametrize(
    ("text", "fix"),
    [
        ("select * from ▸{{ ref('orders') \nwhere a = 'x' and b = {{ 1 }}", "Add }}"),
        ("select * from ▸{{ ref('orders')", "Add }}"),
        ("select * from {{ ref('orders') ▸}\nwhere 1", "Write }}"),
        ("{% if true ▸}} select 1 {% endif %}", "Write %}"),
        ("▸{% if true \n select 1 {% endif %}", "Add %}"),
        ("select 1 ▸{# note", "Add #}"),
        ("select * from {{ ref(▸'orders) }} join {{ ref('orders') }}", "missing '"),
        ("select * from {{ ref(orders▸') }}", "missing '"),
        ("select * from {{ source(▸'web, 'events') }}", "missing '"),
        ("select * from {{ ref▸('orders' }}", "Add )"),
        ("select * from {{ ref('orders')▸) }}", "closes nothing"),
        ("select * from {{ source('web' 'events' ▸a) }}", "comma"),
        ("{% if target.name ▸= 'dev' %} select 1 {% endif %}", "Write =="),
        ("{% if (var('rate', default=1) ▸= 2) %} select 1 {% endif %}", "Write =="),
        ("{% if true ▸&& true %} select 1 {% endif %}", "Write and"),
        ("{% if true %} select 1 {% ▸else if false %} select 2 {% endif %}", "Write 'elif'"),
        ("{% if true %} select 1 {% ▸elseif false %} select 2 {% endif %}", "Write 'elif'"),
        ("{% if true %} select 1 {% ▸end if %}", "Write 'endif'"),
        ("{% if true %} select 1 ▸{% endfor %}", "Write {% endif %}"),
        ("{% for a in [1] %}▸{% if a %} select 1 {% endfor %}", "Add {% endif %}"),
        ("select * from {% ▸ref('orders') %}", "use {{ ... }}"),
        ("select * from {{ ref(▸{{ name }}) }}", "without the braces"),
        ("select * from {{ ref(▸orders) }}", "write 'orders'"),
        ("select {{ var(▸rate) }}", "write 'rate'"),
        ("{% do run_query('select 1') %} select {{ tools.pad('a') }}, {{ ▸tools.padd('a') }}", "spelling"),
    ],
)
def test_a_mistake_is_marked_and_its_fix_is_said(shop, text, fix):
    [problem] = shop.expect(text)
    assert fix in problem.message
    assert problem.code == "jinja"


def test_all_mistakes_come_at_once(shop):
    shop.expect(
        "{{ config(post_hook='grant {{ this }}', meta={'a': {'b': 1}}) }}\n"
        "{% set name = 'orders' %}{% raw %}{{ {% endraw %}\n"
        "select {{ ▸var('nope') }}, {{ ▸centz('a') }}, {{ name | upper }}\n"
        "from {{ ref(▸'orders) }}, {{ ref(▸customers) }}, {{ ref(name) }}, {{ ▸ref('nope') }}\n"
        "{% if name ▸= 'a' %} where a {% ▸else if true %} where {{ only_in_this_branch() }} {% endif %}\n"
        "limit ▸{{ 1\n"
    )


def test_every_unknown_name_comes_at_once(shop):
    shop.expect("select {{ ▸var('a') }} from {{ ▸ref('b') }}, " + ORDERS + ", {{ ▸source('web', 'c') }}")
