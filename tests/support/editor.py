"""Calls the editor in this process, with positions given as marks in the text."""

from rpc_server.cancellation import Scope
from rpc_server.config import Options
from rpc_server.editor.service import Editor
from rpc_server.manifest.loader import Loader
from rpc_server.redaction import Secrets
from tests.support.server import write_files, write_project

MARK = "▸"
SHOP = {
    "dbt_project.yml": "name: shop\nversion: '1.0'\nprofile: shop\nvars: {start_date: '2020-01-01', rate: 2}\n",
    "seeds/raw_orders.csv": "id,user_id,amount,Order Note\n1,1,10,x\n",
    "seeds/raw_customers.csv": "id,name\n1,Ada\n",
    "models/stg_orders.sql": "{{ config(materialized='ephemeral') }}\n"
    "select id as order_id, user_id as customer_id, {{ cents('amount') }} as amount from {{ ref('raw_orders') }}",
    "models/orders.sql": "with o as (select * from {{ ref('stg_orders') }}) select * from o",
    "models/customers.sql": "select c.id as customer_id, name, sum(o.amount) as total\n"
    "from {{ ref('raw_customers') }} c join {{ ref('orders') }} o on o.customer_id = c.id group by 1, 2",
    "models/visits.sql": "select * from {{ source('web', 'events') }} where {{ var('only_read', 'true') }}",
    "models/schema.yml": """\
models:
  - name: orders
    description: One row for each order.
    columns:
      - {name: order_id, data_type: integer, data_tests: [unique]}
sources:
  - name: web
    schema: main
    tables:
      - name: clicks
      - name: events
        description: What visitors did.
        columns:
          - name: event_id
macros:
  - name: cents
    description: Turns cents into whole units.
""",
    "macros/money.sql": "\n{% macro cents(column, scale=100) %}{{ column }} / {{ scale }}{% endmacro %}",
    "packages.yml": "packages: [{local: dbt_packages/tools}]",
    "dbt_packages/tools/dbt_project.yml": "name: tools\nversion: '1.0'\n",
    "dbt_packages/tools/macros/pad.sql": "{% macro pad(text,\n  width=2) %}lpad({{ text }}){% endmacro %}",
    "dbt_packages/tools/models/days.sql": "select 1 as day_number",
}


def unmark(text):
    """The text without its marks, and the line and column of each."""
    places = []
    while MARK in text:
        before, _, after = text.partition(MARK)
        places.append((before.count("\n") + 1, len(before) - before.rfind("\n")))
        text = before + after
    return text, places


class Desk:
    """A project and its editor."""

    def __init__(self, folder, files, output=None):
        self.folder = write_project(folder, files, output)
        self._loader = Loader(Options(project_dir=folder, profiles_dir=folder), Secrets())
        self.project = self._loader.load()
        self.editor = Editor(self.project.adapter)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._loader.close()

    def edit(self, files):
        write_files(self.folder, files)
        self.project = self._loader.load()

    def execute(self, sql):
        with self.project.adapter.session(Scope(), writes=True) as session:
            return session.execute(sql).rows

    def check(self, text, model=None):
        return self.editor.check_text(self.project, Scope(), text, model)

    def expect(self, marked, model=None):
        """Fail unless there is a diagnostic at each mark and nowhere else."""
        text, places = unmark(marked)
        problems = self.check(text, model)
        assert [(each.line, each.column) for each in problems] == places, problems
        return problems

    def complete(self, marked, model=None):
        text, [place] = unmark(marked)
        return self.editor.complete(self.project, Scope(), text, *place, model)

    def labels(self, marked, kind=None, model=None):
        return [item.label for item in self.complete(marked, model).items if kind in (None, item.kind)]

    def definition(self, marked):
        text, [place] = unmark(marked)
        return self.editor.definition(self.project, text, *place)

    def lineage(self, model, column=None, direction="both", depth=None, text=None):
        return self.editor.lineage(self.project, Scope(), model, column, direction, depth, text)

    def impact(self, model, column=None):
        return self.editor.impact(self.project, Scope(), model, column)

    def check_project(self, unsaved=None):
        return self.editor.check_project(self.editor.with_unsaved(self.project, Scope(), unsaved or {}), Scope())
