"""A project with a built production schema, and an empty one of a developer's, on each engine."""

import json
from contextlib import ExitStack

import pytest

from rpc_server import Workspace
from tests.support.server import DUCKDB, write_files, write_project

TABLE = "{{ config(materialized='table') }}"
FILES = {
    "seeds/raw.csv": "id,amount,day,note\n1,1.50,2024-01-01,it's\n2,,2024-01-02,\n3,4,,a\\b\n",
    "macros/rate.sql": "{% macro rate() %}1{% endmacro %}",
    "models/staged.sql": TABLE
    + "select id, amount * {{ rate() }} * {{ var('rate', 1) }} as amount from {{ ref('raw') }}",
    "models/passed.sql": "{{ config(materialized='ephemeral') }}select * from {{ ref('staged') }}",
    "models/orders.sql": TABLE + "with staged as (select * from {{ ref('passed') }}) select * from staged",
    "models/log.sql": "{{ config(materialized='incremental', unique_key='id', full_refresh=false) }}"
    "select * from {{ ref('orders') }} {% if is_incremental() %} where id > 2 {% endif %}",
}


class Shop:
    def __init__(self, folder, stack):
        self.folder, self._stack = folder, stack
        self.dev = self.open("dev")

    def open(self, target, **options):
        return self._stack.enter_context(
            Workspace.open(self.folder, profiles_dir=self.folder, target=target, **options)
        )

    def build_production(self):
        with self.open("prod", target_path="prod") as production:
            assert production.build()["state"] == "success"

    def write(self, files):
        write_files(self.folder, files)

    def rows(self, sql, **params):
        return self.dev.run_sql(sql, **params)["table"]["rows"]


@pytest.fixture(params=["duckdb", "postgres"])
def shop(request, tmp_path):
    output = DUCKDB if request.param == "duckdb" else request.getfixturevalue("postgres_output")
    outputs = {name: output | {"schema": name} for name in ("dev", "prod")}
    profiles = json.dumps({"shop": {"target": "dev", "outputs": outputs}})
    with ExitStack() as stack:
        yield Shop(write_project(tmp_path, FILES | {"profiles.yml": profiles}), stack)
