"""bqemulator behind a front that records jobs, and supplies what the emulator lacks: time, bills and faults."""

import http.client
import json
import os
import re
import socket
import subprocess
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from tests.support.server import until

PYTHON = os.environ.get("RPC_SERVER_TEST_BQEMULATOR") or Path(__file__).parents[3] / ".venv-bqemulator/bin/python"
PROJECT = "shop-project"
#: The front holds this until it is cancelled.
ENDLESS = "select count(*) from unnest(generate_array(1, 1000000)) as a, unnest(generate_array(1, 1000000)) as endless"
#: What the front says that each query job has processed.
BYTES_PER_JOB = 1000
_API = f"/bigquery/v2/projects/{PROJECT}"


class Emulator:
    def __init__(self, folder):
        assert Path(PYTHON).exists(), f"No emulator at {PYTHON}. Run `make test`, or set RPC_SERVER_TEST_BQEMULATOR."
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        with open(Path(folder) / "emulator.log", "w") as log:
            command = [PYTHON, Path(__file__).with_name("launch.py"), str(self.port)]
            env = {**os.environ, "BQEMU_ENABLE_FORMAT_EXTENSIONS": "false", "NO_GCE_CHECK": "true"}
            self._process = subprocess.Popen(command, env=env, stdout=log, stderr=log)
        self._front = ThreadingHTTPServer(("127.0.0.1", 0), _Front)
        self._front.emulator = self
        self.url = f"http://127.0.0.1:{self._front.server_port}"
        self.reset()
        threading.Thread(target=self._front.serve_forever, args=(0.2,), daemon=True).start()
        until(self._is_up)

    def _is_up(self):
        assert self._process.poll() is None, "The emulator has ended. See emulator.log."
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def close(self):
        self._front.shutdown()
        self._front.server_close()
        self._process.kill()
        self._process.wait()

    def reset(self):
        """Forget the record and the faults. Tables stay."""
        #: Each request, as its method, path, body and Authorization header.
        self.requests = []
        #: The jobs that the front answers for itself, by id.
        self.own_jobs = {}
        self.stalled = threading.Event()
        self.http_faults = []
        #: What the API says of a table and the emulator does not, by the table's name.
        self.table_fields = {}
        self._answers = [(re.escape(ENDLESS), {"state": "RUNNING"}, None)]

    def settings(self, schema, **more):
        """A profile's output that leads here and nowhere else."""
        sign_in = {"method": "oauth-secrets", "token": "dummy-token"}
        return {"type": "bigquery", **sign_in, "project": PROJECT, "dataset": schema, "api_endpoint": self.url, **more}

    def get(self, path):
        """Read one of the project's resources, off the record."""
        return json.loads(self._forward("GET", f"{_API}/{path}", b"", {})[2])

    def create_dataset(self, name):
        body = json.dumps({"datasetReference": {"projectId": PROJECT, "datasetId": name}})
        self._forward("POST", f"{_API}/datasets", body, {"Content-Type": "application/json"})

    def create_row_policy(self, dataset, table, name):
        reference = {"projectId": PROJECT, "datasetId": dataset, "tableId": table, "policyId": name}
        body = json.dumps({"rowAccessPolicyReference": reference, "filterPredicate": "true", "grantees": ["allUsers"]})
        path = f"{_API}/datasets/{dataset}/tables/{table}/rowAccessPolicies"
        assert self._forward("POST", path, body, {"Content-Type": "application/json"})[0] == 200

    @property
    def jobs(self):
        """The configuration of each job that was started, dry runs aside."""
        sent = (body.get("configuration") for method, path, body, _ in self.requests if path.endswith("/jobs"))
        return [each for each in sent if each and not each.get("dryRun")]

    @property
    def statements(self):
        return [" ".join(job["query"]["query"].split()) for job in self.jobs if "query" in job]

    def fail(self, pattern, reason="invalidQuery", message="INJECTED"):
        """Fail every job that matches."""
        self._answers.append((pattern, {"state": "DONE", "errorResult": {"reason": reason, "message": message}}, None))

    def accept(self, pattern, rows=None):
        """Report success, with these rows of text, for statements that the emulator cannot run."""
        self._answers.append((pattern, {"state": "DONE"}, rows))

    def break_http(self, pattern, status, *, after_running=False):
        """Answer the next matching request with this status."""
        self.http_faults.append((pattern, status, after_running))

    def answer(self, method, path, data, headers):
        """Return the status, the headers and the body for one request."""
        url = urlsplit(path)
        is_form = url.path.startswith("/auth/")
        body = dict(parse_qsl(data.decode())) if is_form else json.loads(data) if _is_json(headers) and data else {}
        self.requests.append((method, url.path, body, headers.get("Authorization")))
        if is_form:
            return _json(200, {"access_token": f"from-{url.path.rpartition('/')[2]}", "expires_in": 3600})
        fault = next((each for each in self.http_faults if re.search(each[0], f"{path} {data!r}")), None)
        if fault:
            self.http_faults.remove(fault)
            if fault[2]:
                self._job_reply(method, url.path, body) or self._forward(method, path, data, headers)
            return _json(fault[1], {"error": {"code": fault[1], "message": "INJECTED"}})
        if method == "GET" and (fields := self.table_fields.get(url.path.partition("/tables/")[2])):
            return _json(200, json.loads(self._forward(method, path, data, headers)[2]) | fields)
        return self._job_reply(method, url.path, body) or self._forward(method, path, data, headers)

    def _job_reply(self, method, path, body):
        if method == "POST" and path.endswith("/jobs"):
            job_id, sql = body.get("jobReference", {}).get("jobId"), _sql(body)
            if sum(each.get("jobReference", {}).get("jobId") == job_id for _, _, each, _ in self.requests) > 1:
                known = self._forward("GET", f"{path}/{job_id}", b"", {})[0] == 200
                if known and job_id:
                    return _json(409, {"error": {"code": 409, "message": "Already Exists: Job"}})
            for pattern, status, rows in self._answers:
                if re.search(pattern, sql, re.I | re.S):
                    statistics = {"query": {"statementType": "SCRIPT"}}
                    self.own_jobs[job_id] = job = {**body, "status": status, "statistics": statistics, "rows": rows}
                    if status["state"] == "RUNNING":
                        self.stalled.set()
                    return _json(200, job)
        elif (found := re.search(r"/(jobs|queries)/([\w-]+)(/cancel)?$", path)) and found[2] in self.own_jobs:
            job = self.own_jobs[found[2]]
            if found[3]:
                job["status"] = {"state": "DONE", "errorResult": {"reason": "stopped", "message": "Job cancelled"}}
            return _json(200, {"job": job} if found[3] else job if found[1] == "jobs" else _results(job))
        return None

    def _forward(self, method, path, data, headers):
        with closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request(method, path, data, dict(headers))
            reply = connection.getresponse()
            body = reply.read().replace(b'"totalBytesProcessed":"0"', b'"totalBytesProcessed":"%d"' % BYTES_PER_JOB)
        return reply.status, [each for each in reply.getheaders() if each[0].lower() != "content-length"], body


def _results(job):
    if job["status"]["state"] == "RUNNING":
        threading.Event().wait(0.02)  # The client asks again with no pause.
        return {"jobReference": job["jobReference"], "jobComplete": False}
    rows = job["rows"] or []
    fields = [{"name": f"c{index}", "type": "STRING"} for index in range(len(rows[0]) if rows else 0)]
    cells = [{"f": [{"v": value} for value in row]} for row in rows]
    found = {"schema": {"fields": fields}, "rows": cells, "totalRows": str(len(rows))}
    return {"jobReference": job["jobReference"], "jobComplete": True, **found}


def _sql(body):
    return body.get("configuration", {}).get("query", {}).get("query", "")


def _is_json(headers):
    return "json" in headers.get("Content-Type", "")


def _json(status, value):
    return status, [("Content-Type", "application/json")], json.dumps(value).encode()


class _Front(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, headers, body = self.server.emulator.answer(self.command, self.path, data, self.headers)
        self.send_response_only(status)
        for name, value in (*headers, ("Content-Length", len(body))):
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET
