"""What the language server answers, through pytest-lsp's client."""

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from tests.support.lsp import position_of

ORDERS, CUSTOMERS, STAGING = "models/orders.sql", "models/customers.sql", "models/stg_orders.sql"
SCHEMA, NEW = "models/schema.yml", "models/new.sql"


def test_a_mistake_is_marked_as_it_is_typed_and_cleared_when_mended(editor):
    editor.type(ORDERS)
    editor.type(ORDERS, "-- \f\u2028\r\nselect '😀é', amont, * from {{ ref('stg_orders') }}")
    [found] = editor.diagnostics(ORDERS, 1)
    assert editor.covered(editor.uri(ORDERS), found.range) == f"{ORDERS}:2:amont"
    assert "Did you mean 'amount'?" in found.message
    after_am = position_of(editor.text(ORDERS), editor.text(ORDERS).index("nt,"))
    editor.change(ORDERS, types.TextDocumentContentChangePartial(types.Range(after_am, after_am), "u"))
    editor.diagnostics(ORDERS, 0)


def test_an_unsaved_edit_is_followed_downstream_and_forgotten_on_closing(editor):
    editor.type(STAGING, editor.text(STAGING).replace("as customer_id", "as buyer_id"))
    assert "customer_id" in editor.diagnostics(CUSTOMERS, 1)[0].message
    editor.close_all()
    editor.diagnostics(CUSTOMERS, 0)


@pytest.mark.parametrize(
    ("path", "old", "new", "said"),
    [
        (SCHEMA, "description: One", "config: {materialized: tabel}\n    description: One", "Did you mean 'table'?"),
        (STAGING, "ephemeral", "ephemerl", "Did you mean 'ephemeral'?"),
        (ORDERS, "stg_orders", "stg_order", "stg_order"),
    ],
)
def test_configs_and_refs_are_checked(editor, path, old, new, said):
    editor.type(path)
    editor.diagnostics(path, 0)
    editor.type(path, editor.text(path).replace(old, new))
    assert said in editor.diagnostics(path, 1)[0].message


def test_a_file_saved_by_another_program_is_checked(editor):
    (editor.folder / NEW).write_text("select nothing_here from {{ ref('orders') }}")
    editor.diagnostics(NEW, 1)
    (editor.folder / NEW).unlink()
    editor.diagnostics(NEW, 0)


@pytest.mark.parametrize(
    ("path", "marked", "label"),
    [
        (NEW, "select * from {{ ref('stg▸') }}", "stg_orders"),
        (NEW, "select * from {{ source('web', '▸", "events"),
        (NEW, "select {{ ce▸ }}", "cents"),
        (NEW, "select {{ var('▸') }}", "start_date"),
        (NEW, "{{ config(mat▸) }}", "materialized"),
        (NEW, "{{ config(materialized='▸') }}", "incremental"),
        (NEW, "{{ config(materialized='table', ▸", "unique_key"),
        (NEW, "select '😀', o.▸ from {{ ref('orders') }} o", "customer_id"),
        (NEW, "select date_tr▸ from {{ ref('orders') }}", "date_trunc"),
        (NEW, "select coal▸", "coalesce"),
        ("macros/money.sql", "{% macro m() %}{{ ref('▸') }}{% endmacro %}", "orders"),
        (SCHEMA, "models:\n  - name: cus▸", "customers"),
        (SCHEMA, "models:\n  - name: orders\n    columns:\n      - name: ▸\n", "customer_id"),
        (SCHEMA, "models:\n  - name: orders\n    config:\n      mat▸\n      tags: []\n", "materialized"),
        (SCHEMA, "models:\n  - name: orders\n    config:\n      materialized: ▸\n", "table"),
        (SCHEMA, "models:\n  - name: orders\n    columns:\n      - name: a\n        tests: [not_▸\n", "not_null"),
        (SCHEMA, "exposures:\n  - name: e\n    depends_on:\n      - ref('▸')\n", "orders"),
        ("dbt_project.yml", "models:\n  shop:\n    +mat▸\n", "materialized"),
    ],
)
def test_completion(editor, path, marked, label):
    assert label in [each.label for each in editor.complete(path, marked)]


def test_a_completion_replaces_what_was_typed(editor):
    first = editor.complete(NEW, "select '😀', cust▸ from {{ ref('orders') }}")[0]
    assert editor.covered(editor.uri(NEW), first.text_edit.range) == f"{NEW}:1:cust"
    assert first.text_edit.new_text == "customer_id"


@pytest.mark.parametrize("marked", ["select * from ▸", "select 1 -- co▸", "select 'co▸'", "select o.▸ from t o"])
def test_no_function_is_offered_where_none_can_stand(editor, marked):
    assert not editor.complete(NEW, marked)


def test_completion_sees_another_files_unsaved_text(editor):
    editor.type(STAGING, "select 1 as unsaved_column")
    assert editor.complete(NEW, "select unsaved▸ from {{ ref('orders') }}")[0].label == "unsaved_column"


@pytest.mark.parametrize(
    ("path", "marked", "shown"),
    [
        (CUSTOMERS, "ref('ord▸ers')", ["model orders (view", "One row for each order.", "amount       DOUBLE"]),
        (CUSTOMERS, "o.am▸ount", ["orders.amount: DOUBLE"]),
        (CUSTOMERS, "as to▸tal", ["total: DOUBLE"]),
        (ORDERS, "select ▸* from o", ["order_id", "customer_id", "amount       DOUBLE"]),
        (NEW, "with a as (select 1.5::float + 1 as x) select ▸x from a", ["x: FLOAT"]),
        (NEW, "with a as (select 'a' || 'b' as x) select * from ▸a", ["CTE a", "x  VARCHAR"]),
        (NEW, "select a.*▸ from {{ ref('raw_customers') }} a, {{ ref('orders') }}", ["name  "]),
        (STAGING, "{{ ce▸nts", ["cents(column, scale=100)", "Turns cents into whole units."]),
        ("models/visits.sql", "'ev▸ents'", ["source web.events", "What visitors did.", "Not all of the columns"]),
        (NEW, "select {{ var('ra▸te') }}", ["var rate: 2"]),
        (SCHEMA, "name: ord▸ers", ["model orders"]),
        (SCHEMA, "name: order_▸id", ["orders.order_id: integer"]),
    ],
)
def test_hover(editor, path, marked, shown):
    text = editor.hover(path, marked)
    assert [each for each in shown if each not in text] == [], text


def test_a_column_has_the_description_of_the_one_that_it_comes_from(editor):
    editor.type(SCHEMA, "models: [{name: stg_orders, columns: [{name: amount, description: In euros.}]}]")
    assert "In euros." in editor.hover(CUSTOMERS, "o.am▸ount")


@pytest.mark.parametrize(
    ("marked", "label", "parameter"),
    [
        ("select {{ cents('a', ▸", "cents(column, scale=100)", "scale=100"),
        ("select {{ tools.pad(width=▸) }}", "pad(text, width=2)", "width=2"),
        ("select * from {{ source('web', ▸) }}", "source(source_name, table_name)", "table_name"),
        ("select nullif(lower('a,b'), ▸", "nullif(value, other)", "other"),
    ],
)
def test_signature_help(editor, marked, label, parameter):
    found = editor.request("textDocument/signatureHelp", types.SignatureHelpParams(**editor.at(NEW, marked)))
    signature = found.signatures[found.active_signature]
    assert (signature.label, signature.parameters[found.active_parameter].label) == (label, parameter)


@pytest.mark.parametrize(
    ("path", "marked", "places"),
    [
        (CUSTOMERS, "ref('ord▸ers')", [f"{ORDERS}:1:"]),
        (NEW, "select * from {{ ref('da▸ys') }}", ["dbt_packages/tools/models/days.sql:1:"]),
        ("models/visits.sql", "'ev▸ents'", [f"{SCHEMA}:11:events"]),
        (STAGING, "{{ ce▸nts", ["macros/money.sql:2:cents"]),
        (NEW, "with\na as (select 1), b as (with\na as (select 2) from ▸a) from b", [f"{NEW}:3:a"]),
        (NEW, "with\na as (select 1), b as (with\na as (from ▸a) from a) from b", [f"{NEW}:2:a"]),
        (CUSTOMERS, "o.custom▸er_id", [f"{STAGING}:2:customer_id"]),
        (STAGING, "user_▸id", ["seeds/raw_orders.csv:1:user_id"]),
        (NEW, "select event▸_id from {{ source('web', 'events') }}", [f"{SCHEMA}:14:event_id"]),
        (NEW, "with a as (\r\nselect '😀', 1 as x)\r\nselect ▸x from a", [f"{NEW}:2:x"]),
        (NEW, "select {{ var('ra▸te') }}", ["dbt_project.yml:4:rate"]),
        (SCHEMA, "name: order_▸id", [f"{STAGING}:2:order_id"]),
        (SCHEMA, "name: ce▸nts", ["macros/money.sql:2:cents"]),
        (NEW, "sel▸ect 1", []),
    ],
)
def test_definition(editor, path, marked, places):
    assert editor.definition(path, marked) == places


@pytest.mark.parametrize(
    ("path", "marked", "places"),
    [
        (CUSTOMERS, "ref('ord▸ers')", [f"{CUSTOMERS}:2:orders", f"{SCHEMA}:2:orders"]),
        (ORDERS, "wi▸th", [f"{CUSTOMERS}:2:orders", f"{SCHEMA}:2:orders"]),
        (SCHEMA, "name: ev▸ents", ["models/visits.sql:1:events"]),
        ("macros/money.sql", "macro ce▸nts", [f"{SCHEMA}:16:cents", f"{STAGING}:2:cents"]),
        (NEW, "with ▸a as (select 1 as a)\nselect a.a\nfrom a", [f"{NEW}:2:a", f"{NEW}:3:a"]),
        (STAGING, "as custom▸er_id", [f"{CUSTOMERS}:2:customer_id"]),
        (STAGING, "as order_▸id", [f"{SCHEMA}:5:order_id"]),
    ],
)
def test_references(editor, path, marked, places):
    assert editor.references(path, marked, declaration=False) == places
    assert len(editor.references(path, marked)) == len(places) + 1


def test_symbols(editor):
    def outline(path, text=None):
        def names(symbols):
            return [(each.name, names(each.children)) if each.children else each.name for each in symbols]

        editor.type(path, text)
        return names(editor.request("textDocument/documentSymbol", types.DocumentSymbolParams(editor.document(path))))

    assert outline(NEW, "with a as (select 1 as x), b as (select x from a) select x as y from b") == [
        ("a", ["x"]),
        ("b", ["x"]),
        "y",
    ]
    assert outline(NEW, "with a as (select {{ oops( }}) select") == ["a"]
    assert outline("macros/money.sql") == ["cents"]
    assert outline(SCHEMA) == [("orders", ["order_id"]), ("web", ["clicks", ("events", ["event_id"])]), "cents"]
    found = editor.request("workspace/symbol", types.WorkspaceSymbolParams("orders"))
    assert [each.name for each in found] == ["orders", "raw_orders", "stg_orders"]
    [macro] = editor.request("workspace/symbol", types.WorkspaceSymbolParams("CENTS"))
    assert editor.path(macro.location.uri) == "macros/money.sql"


def test_lenses_compile_and_preview_the_unsaved_text(editor):
    editor.type(ORDERS, "with\nbig as (select 9007199254740993 as n, 1.50 as d)\nselect {{ var('rate') }} as r")
    lenses = editor.request("textDocument/codeLens", types.CodeLensParams(editor.document(ORDERS)))
    assert [each.range.start.line for each in lenses] == [0, 0, 0, 1]
    compile_, preview, build, cte = ((each.command.command, *each.command.arguments) for each in lenses)
    assert editor.execute(*compile_)["compiled_sql"].endswith("select 2 as r")
    assert editor.execute(*preview)["table"]["rows"] == [[2]]
    assert editor.execute(*cte)["table"]["rows"] == [["9007199254740993", "1.50"]]
    with pytest.raises(JsonRpcException, match=r"Save models/orders\.sql first"):
        editor.execute(*build)


def test_a_preview_cannot_write(editor):
    editor.type(NEW, "create table main.made as select 1")
    with pytest.raises(JsonRpcException, match="read-only"):
        editor.execute("rpc-server.preview", editor.uri(NEW))


def test_a_rename_edits_unsaved_text_and_files_that_are_not_open(editor):
    editor.type(CUSTOMERS, "select '😀' as face,\r\n'😀' || o.order_id as id from {{ ref('orders') }} o")
    assert editor.rename(CUSTOMERS, "o.order▸_id", "order_key") == {
        path: editor.text(path).replace("order_id", "order_key") for path in (CUSTOMERS, STAGING, SCHEMA)
    }


def test_a_renamed_model_takes_its_file_along(editor):
    assert editor.rename(ORDERS, "'stg_▸orders'", "base_orders") == {
        ORDERS: editor.text(ORDERS).replace("stg_orders", "base_orders"),
        "models/base_orders.sql": editor.text(STAGING),
        STAGING: None,
    }


def test_a_refused_rename_names_the_place(editor):
    with pytest.raises(JsonRpcException, match=r"already has .* \(models/stg_orders\.sql, line 2"):
        editor.rename(STAGING, "as order▸_id", "amount")
