"""`clone` on warehouses that have no zero-copy clones. Each node becomes a view of its twin."""

import shutil

import pytest

from rpc_server import Workspace
from rpc_server.errors import InvalidParams
from tests.support.runs import by_name, statuses
from tests.support.server import write_files, write_project

FILES = {
    "macros/schema.sql": "{% macro generate_schema_name(name, node) %}{{ var('env', 'dev') }}{% endmacro %}",
    "seeds/raw.csv": "id\n1\n2\n",
    "models/inlined.sql": "{{ config(materialized='ephemeral') }} select * from {{ ref('raw') }}",
    "models/orders.sql": """
        {{ config(materialized='incremental', post_hook='delete from {{ this }} where id = {{ var("gone", 0) }}') }}
        select * from {{ ref('inlined') }}""",
}


def test_clone(tmp_path, output):
    root = write_project(tmp_path, FILES, output)
    with Workspace.open(root) as workspace:

        def rows(table):
            return workspace.run_sql(f"select id from {table} order by 1")["table"]["rows"]

        workspace.build(vars={"env": "prod"})
    with Workspace.open(root, vars={"env": "prod"}) as workspace:
        workspace.compile()
        shutil.copytree(root / "target", root / "prod")
        assert "the same relation" in by_name(workspace.clone(state="prod", full_refresh=True))["raw"]["message"]
    write_files(root, {"models/added.sql": "select 1 as id"})
    with Workspace.open(root) as workspace:
        with pytest.raises(InvalidParams, match="`clone` needs `state`"):
            workspace.clone()
        workspace.run_sql("create schema dev; create table dev.raw as select 9 as id")
        data = workspace.clone(state="prod", vars={"gone": 1})
        assert statuses(data) == {"raw": "success", "orders": "success", "added": "success"}
        assert by_name(data)["added"]["message"].startswith("No-op")
        assert (rows("dev.raw"), rows("dev.orders")) == ([[9]], [[1], [2]])

        workspace.cli_args(cli="clone --state prod --full-refresh --select raw")
        workspace.run(select="orders", vars={"gone": 1})
        assert (rows("dev.raw"), rows("dev.orders"), rows("prod.orders")) == ([[1], [2]], [[2]], [[1], [2]])
