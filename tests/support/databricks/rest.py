"""A mock of the workspace's REST API: machine OAuth, notebooks and job runs.

Submitted Python really runs, against Sail.
"""

import base64
import itertools
import traceback
from types import SimpleNamespace
from unittest import mock

from tests.support.databricks.metadata import table_type

ACCESS_TOKEN = "token-from-oauth"


class Rest:
    def __init__(self, bed):
        self._bed = bed
        self._numbers = itertools.count(1)
        self.reset()

    def reset(self):
        self.calls = []
        self.notebooks = {}
        self.jobs = {}
        self.stalled = False
        self._errors = {}

    def sent(self, ending):
        """The bodies of the requests to one endpoint."""
        return [body for path, body in self.calls if path.endswith(ending)]

    def answer(self, path, body):
        """The reply to a request, or None for an endpoint that is not here."""
        self.calls.append((path, body))
        match path.strip("/").split("/"):
            case [".well-known", "databricks-config"]:
                return {"oidc_endpoint": f"{self._bed.url}/oidc", "workspace_id": "1"}
            case ["oidc", ".well-known", _]:
                oidc = f"{self._bed.url}/oidc/v1"
                return {"authorization_endpoint": f"{oidc}/authorize", "token_endpoint": f"{oidc}/token"}
            case ["oidc", "v1", "token"]:
                return {"access_token": ACCESS_TOKEN, "token_type": "Bearer", "expires_in": 3600}
            case ["api", _, "unity-catalog", "tables", *name]:
                return self._tables(tuple(name[0].split(".")) if name else (body["catalog_name"], body["schema_name"]))
            case ["api", _, "permissions", *_]:
                return {}
            case ["api", _, *endpoint]:
                return self._api("/".join(endpoint), body)
        return None

    def _tables(self, key):
        """One table, or those of a schema."""
        catalog = self._bed.warehouse.catalog
        with self._bed.warehouse.lock:
            tables = [
                {
                    "name": own[2],
                    "table_type": table_type(entry),
                    "columns": [{"name": f.name, "type_text": f.dataType.simpleString()} for f in catalog.columns(own)],
                }
                for own, entry in catalog.entries.items()
                if own[: len(key)] == key
            ]
        return {"tables": tables} if len(key) == 2 else tables[0] if tables else {"error_code": "TABLE_DOES_NOT_EXIST"}

    def _api(self, endpoint, body):
        match endpoint:
            case "preview/scim/v2/Me":
                return {"userName": "me@example.com"}
            case "workspace/import":
                self.notebooks[body["path"]] = base64.b64decode(body["content"]).decode()
                return {}
            case "workspace/get-status":
                return {"object_id": 7}
            case "jobs/runs/submit":
                return self._run_job(body)
            case "jobs/list":
                return {"jobs": [{"job_id": key} for key, job in self.jobs.items() if job["name"] == body["name"]]}
            case "jobs/create":
                self.jobs[job_id := next(self._numbers)] = body
                return {"job_id": job_id}
            case "jobs/reset":
                self.jobs[int(body["job_id"])] = body["new_settings"]
                return {}
            case "jobs/run-now":
                return self._run_job(self.jobs[int(body["job_id"])])
            case "jobs/runs/get":
                outcome = "FAILED" if self._errors[int(body["run_id"])] else "SUCCESS"
                state = {"life_cycle_state": "RUNNING" if self.stalled else "TERMINATED", "result_state": outcome}
                return {"state": state, "tasks": [{"run_id": int(body["run_id"]), "state": state}]}
            case "jobs/runs/get-output":
                return {"error": self._errors[int(body["run_id"])]}
            case "jobs/runs/cancel":
                self.stalled = False
                return {}
            case "workspace/mkdirs":
                return {}
        return None

    def _run_job(self, job):
        run_id = next(self._numbers)
        self._errors[run_id] = None
        if not self.stalled:
            try:
                self._execute(self.notebooks[job["tasks"][0]["notebook_task"]["notebook_path"]])
            except Exception as error:
                self._errors[run_id] = "".join(traceback.format_exception_only(error))
        return {"run_id": run_id}

    def _execute(self, code):
        """Run a notebook with a `spark` whose table names go through the shim."""
        from pyspark.sql.connect.readwriter import DataFrameWriter

        warehouse = self._bed.warehouse
        session = warehouse.open("main", "default")

        def query(sql):
            return warehouse.spark.sql(warehouse.catalog.resolve(session, sql))

        def save(writer, name):
            write = writer._write
            type(query("select 1"))(writer._df, warehouse.spark).createOrReplaceTempView("notebook_frame")
            clauses = f"using {write.source}"
            clauses += f" location '{write.options['path']}'" if "path" in write.options else ""
            clauses += f" partitioned by ({', '.join(write.partitioning_cols)})" if write.partitioning_cols else ""
            clauses += f" cluster by ({', '.join(write.clustering_cols)})" if write.clustering_cols else ""
            verb = "create or replace" if write.source == "delta" else "create"
            warehouse.run(session, f"{verb} table {name} {clauses} as select * from notebook_frame")

        spark = SimpleNamespace(
            sql=query,
            table=lambda name: query(f"select * from {name}"),
            createDataFrame=warehouse.spark.createDataFrame,
        )
        with warehouse.lock, mock.patch.object(DataFrameWriter, "saveAsTable", save):
            exec(code, {"spark": spark})
