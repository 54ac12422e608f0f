"""Builds one project with dbt-bigquery and with rpc-server, on the same emulator, and compares what they do.

    python -m tests.bigquery.compare_with_dbt PATH_TO_DBT

It is a command and no test because dbt-bigquery needs an environment of its own. Rows, column types, compiled SQL and
the statements that create and grant are compared, also those that the emulator cannot run.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import sqlglot

from rpc_server import Workspace
from tests.support.bigquery.emulator import PROJECT, Emulator
from tests.support.facts import differences

FOLDER = Path(__file__).parents[1] / "projects" / "bigquery"
TABLES = ("orders", "current_orders", "merged", "appended", "overwritten", "arranged", "ranged", "history")
#: Their statements are compared. The other models' differ by design, as in where new rows wait.
BY_STATEMENT = re.compile(r"(?is)(create|grant) [^(]*?\.`(arranged|ranged|granted|contracted|refreshed)`")


class Side:
    def __init__(self, emulator, folder, schema):
        self.emulator, self.schema, self.folder = emulator, schema, folder / schema
        shutil.copytree(FOLDER, self.folder)
        profile = {"shop": {"target": "dev", "outputs": {"dev": emulator.settings(schema)}}}
        (self.folder / "profiles.yml").write_text(json.dumps(profile))

    def build(self, round_, dbt=None):
        self.emulator.reset()
        self.emulator.accept(r"not enforced|\bgrant `|materialized view")
        self.emulator.accept("OBJECT_PRIVILEGES", [])
        if dbt:
            for command in ("build", "compile"):
                flags = ["--quiet", "--profiles-dir", ".", "--vars", json.dumps({"round": round_})]
                subprocess.run([dbt, command, *flags], cwd=self.folder, check=True)
        with Workspace.open(self.folder, vars={"round": round_}, watch=False) as workspace:
            for method in () if dbt else ("build", "compile"):
                results = workspace.call(method)["results"]
                assert all(each["status"] in ("success", "pass") for each in results), results
            return self._sent() | self._compiled() | self._stored(workspace)

    def _sent(self):
        facts = {}
        for job in self.emulator.jobs:
            sql = re.sub(r"(?s)/\*.*?\*/", "", job.get("query", {}).get("query", "")).strip()
            sql = sql.replace("__dbt_stg", "")  # The emulator forgets clustering, so such a table is staged.
            if found := BY_STATEMENT.match(" ".join(sql.split())):
                facts[f"{found[1].lower()} of {found[2]}"] = _tokens(self._anonymous(sql))
        return facts

    def _compiled(self):
        files = (file for file in (self.folder / "target" / "compiled").rglob("*.sql") if "snapshots" not in file.parts)
        return {f"SQL of {file.name}": self._anonymous(file.read_text()).split() for file in files}

    def _stored(self, workspace):
        facts = {}
        for name in TABLES:
            table = workspace.call("run_sql", sql=f"select * from `{PROJECT}`.{self.schema}.{name}")["table"]
            facts[f"rows of {name}"] = sorted(map(repr, table["rows"]))
            facts[f"columns of {name}"] = list(zip(table["column_names"], table["column_types"], strict=True))
        return facts

    def _anonymous(self, sql):
        return sql.replace(self.schema, "dataset")


def _tokens(sql):
    """Without the differences that mean nothing: quotes, letter case, brackets, and options that are empty."""
    text = " ".join(token.text.lower() for token in sqlglot.tokenize(sql, "bigquery") if token.text not in "();")
    return re.sub(r"options (?=as)| , (labels|tags) = \[ \]| if not exists", "", text)


def main(dbt):
    os.environ |= {"DO_NOT_TRACK": "1", "NO_GCE_CHECK": "true"}
    count = 0
    with tempfile.TemporaryDirectory() as scratch, closing(Emulator(scratch)) as emulator:
        first, second = (Side(emulator, Path(scratch), name) for name in ("first_side", "second_side"))
        for title, round_, by_dbt, by_server in (
            ("first build", 1, first, second),
            ("incremental build", 2, first, second),
            ("continuing the other's tables", 1, second, first),
        ):
            print(title)
            theirs, ours = by_dbt.build(round_, dbt), by_server.build(round_)
            count += differences(theirs, ours)
    return 1 if count else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
