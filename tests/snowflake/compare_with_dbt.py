"""Builds one project with dbt-snowflake and with rpc-server, on the emulator, and prints what differs.

python -m tests.snowflake.compare_with_dbt PATH_TO_DBT
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.snowflake.conftest import Flake
from tests.support.facts import differences
from tests.support.snowflake.fixtures import Emulator

BUILT_INS = Path(__file__).parents[1] / "projects/builtins/models"
ROWS = "select id, name from {{ ref('people') }}"
RUN = {
    "rows_view": "materialized='view'",
    "rows_table": "materialized='table'",
    "rows_append": "materialized='incremental', incremental_strategy='append'",
    "rows_deleted": "materialized='incremental', incremental_strategy='delete+insert', unique_key='id'",
    "rows_overwritten": "materialized='incremental', incremental_strategy='insert_overwrite'",
}
#: The emulator is told to accept these models' statements without running them.
POLICIES = "row_access_policy='p on (id)', table_tag=\"t = 'a'\""
SENT = {
    "sent_permanent": "materialized='table', transient=false",
    "sent_governed": f"materialized='table', {POLICIES}, grants={{'select': ['a', 'b']}}",
    "sent_clustered": "materialized='table', cluster_by=['id', 'name'], automatic_clustering=true",
    "sent_secure": f"secure=true, {POLICIES}",
    "sent_iceberg": "materialized='table', table_format='iceberg', external_volume='v', base_location_subpath='x'",
    "sent_dynamic": "materialized='dynamic_table', snowflake_warehouse='small', target_lag='1 hour', cluster_by='id'",
    "sent_manual": "materialized='dynamic_table', snowflake_warehouse='small', transient=true, refresh_mode='full'",
}
ANSWERS = {r"^\s*(create|alter|grant)\b[^(]*\.sent_": [], "^show grants": []}
MEMBERS = """-- depends_on: {{ ref('people') }}
{% set people = load_relation(ref('people')) %}{{ this }} {{ this.information_schema('tables') }} {{ people }}
{% if execute %}{{ people.type }} {{ people.is_dynamic_table }} {{ people.can_be_renamed }}
{{ this.as_case_sensitive() }}
{% for c in adapter.get_columns_in_relation(people) %}{{ c.name }} {{ c.dtype }} {{ c.data_type }} {{ c.is_number() }}
{% endfor %}{{ run_query('select id from ' ~ people).column_names }}{% endif %}
{{ adapter.quote_seed_column('a', none) }} {{ adapter.check_schema_exists(target.database, target.schema) }}
{{ dbt.safe_cast(1, 'int') }} {{ dbt.safe_cast('a', 'variant') }} {{ dbt.cast('a', 'geography') }}
{{ dbt.snapshot_get_time() }} {{ target.warehouse }} {{ target.account }}
{{ target.keys() | reject('>', 'wo') | sort }}"""
FILES = {
    "seeds/people.csv": "id,name,score,born,seen,active\n1,O'Neil,1.5,2001-02-03,2020-01-02 03:04:05,true\n2,,,,,\n",
    "analyses/members.sql": MEMBERS,
    "analyses/cross_database.sql": (BUILT_INS / "cross_database.sql").read_text(),
    **{f"models/{name}.sql": f"{{{{ config({config}) }}}}{ROWS}" for name, config in (RUN | SENT).items()},
}


def with_dbt(dbt, project, command):
    done = subprocess.run(
        [dbt, command], cwd=project.folder, env={**os.environ, "DO_NOT_TRACK": "1"}, capture_output=True
    )
    assert not done.returncode, done.stdout.decode()


def with_ours(project, command):
    assert not (failures := project.task(command)), failures


def facts(project, run):
    """Build twice, so that the incremental models run their strategies."""
    project.emulator.reset(ANSWERS)
    run(project, "build")
    found = {}
    for name in SENT:
        sent = (
            re.sub(r"/\*.*?\*/|-- required.*?tables|;", "", sql) for sql in project.sent("create", "alter", "grant")
        )
        found[name] = sorted(
            sorted(re.findall(r"\w+", sql.lower().replace("or replace", ""))) for sql in sent if name in sql
        )
    run(project, "build")
    run(project, "compile")
    for name in ("people", *RUN):
        table = project.workspace.run_sql(f"select * from {name} order by id")["table"]
        found[name] = table["column_names"], table["column_types"], table["rows"]
    for key, node in json.loads((project.folder / "target/manifest.json").read_text())["nodes"].items():
        found[key] = node.get("relation_name"), "".join(node.get("compiled_code", "").split())
    project.workspace.close()
    return {key: re.sub(rf"(?i){project.output['schema']}(?!\d)", "dev", str(fact)) for key, fact in found.items()}


if __name__ == "__main__":
    emulator = Emulator()
    try:
        with tempfile.TemporaryDirectory() as theirs, tempfile.TemporaryDirectory() as ours:
            dbt = Path(sys.argv[1]).absolute()
            expected = facts(Flake(emulator, Path(theirs), FILES), lambda *step: with_dbt(dbt, *step))
            sys.exit(differences(expected, facts(Flake(emulator, Path(ours), FILES), with_ours)))
    finally:
        emulator.close()
