"""Builds one project with dbt-databricks and with rpc-server, on the same stand-in, and compares what they leave.

    python -m tests.databricks.compare_with_dbt PATH_TO_DBT

It is a command and no test because dbt-databricks needs an environment of its own. Each of dbt's two flag settings
is compared after a first build, after an incremental one, and after each tool has continued the other's tables.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.databricks.standin import StandIn
from tests.support.facts import differences
from tests.support.server import Server

PROJECT = Path(__file__).parents[1] / "projects" / "databricks"
_STEP = re.compile(r"merge into|replace on|replace where|set tags|^grant|^optimize", re.I)


class Side:
    def __init__(self, bed, folder, schema, v2):
        self.bed, self.schema, self.folder = bed, schema, folder / schema
        shutil.copytree(PROJECT, self.folder)
        with (self.folder / "dbt_project.yml").open("a") as project:
            project.write(f"  use_materialization_v2: {json.dumps(v2)}\n")
        profile = {"lakehouse": {"target": "dev", "outputs": {"dev": bed.settings(schema)}}}
        profile["lakehouse"]["outputs"]["dev"]["connection_parameters"]["enable_telemetry"] = False
        (self.folder / "profiles.yml").write_text(json.dumps(profile))

    def build_with_dbt(self, dbt, round_):
        self.bed.reset()
        command = [dbt, "build", "--quiet", "--profiles-dir", ".", "--vars", json.dumps({"round": round_})]
        subprocess.run(command, cwd=self.folder, env={**os.environ, "DO_NOT_TRACK": "1"}, check=True)
        return self._facts()

    def build_with_server(self, round_):
        with Server(self.folder, "--vars", json.dumps({"round": round_})) as server:
            server.wait_until_ready()
            self.bed.reset()
            assert server.task("build")["state"] == "success", server.log
            print(f"  rpc-server sent {len(self.bed.operations)} statements")
            return self._facts()

    def _facts(self):
        facts = {}
        for (_, schema, name), entry in list(self.bed.warehouse.catalog.entries.items()):
            if schema == self.schema:
                table = self.bed.execute(f"select * from {schema}.{name}")
                noted = (entry.kind, entry.partition_by, entry.cluster_by, entry.properties, entry.tags, entry.grants)
                facts[f"rows of {name}"] = sorted(map(repr, table.to_pylist()))
                facts[f"columns of {name}"] = [(field.name, str(field.type)) for field in table.schema]
                facts[f"configs of {name}"] = (*noted, entry.schedule)
                own = (sql for sql in self.bed.statements if f"`{schema}`.`{name}` " in f"{sql} ")
                facts[f"steps of {name}"] = [step[0].lower() for sql in own if (step := _STEP.search(sql))]
        for file in (self.folder / "target" / "compiled").glob("*/models/*.sql"):
            facts[f"SQL of {file.name}"] = re.findall(r"\w+|\S", file.read_text().replace(self.schema, "schema"))
        return facts


def main(dbt):
    # Later versions ask another host for the workspace's address when it is given as plain HTTP.
    asking = [Path(dbt).with_name("python"), "-c", "import importlib.metadata as m; print(m.version('dbt-databricks'))"]
    if not (version := subprocess.check_output(asking, text=True)).startswith("1.11."):
        sys.exit(f"This needs dbt-databricks 1.11, and found {version}")
    with tempfile.TemporaryDirectory() as scratch:
        bed, count = StandIn(scratch), 0
        for v2 in (False, True):
            first, second = (Side(bed, Path(scratch), f"{name}_{v2}".lower(), v2) for name in ("first", "second"))
            # Under V2, dbt-databricks tags a table before it loads it. The specification's table flow grants first.
            ignored = ["steps of clustered"] if v2 else []
            for title, round_, by_dbt, by_server in (
                ("first build", 1, first, second),
                ("incremental build", 2, first, second),
                ("continuing the other's tables", 1, second, first),
            ):
                print(f"use_materialization_v2={v2}, {title}")
                theirs = by_dbt.build_with_dbt(dbt, round_)
                print(f"  dbt-databricks sent {len(bed.operations)} statements")
                count += differences(theirs, by_server.build_with_server(round_), ignored)
        bed.close()
    return 1 if count else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
