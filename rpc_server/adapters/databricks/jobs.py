"""Running a notebook as a job, through databricks-sdk. Job settings pass through as the model's config spells them."""

from __future__ import annotations

import base64
import posixpath
import re
import time
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from rpc_server.adapters.databricks.layout import is_on
from rpc_server.adapters.statements import Model, as_list
from rpc_server.adapters.waiting import CANCEL_GRACE_SECONDS, growing, in_background, outcome, pause
from rpc_server.cancellation import Scope
from rpc_server.errors import CompilationError, DatabaseError, Error, suggest

if TYPE_CHECKING:
    from rpc_server.adapters.databricks.session import DatabricksSession

Json = dict[str, Any]

#: How long a job may run, unless the model's `timeout` says.
DEFAULT_TIMEOUT_SECONDS = 24 * 3600
METHODS = ("all_purpose_cluster", "job_cluster", "serverless_cluster", "workflow_job")

_CLUSTER_ID = re.compile(r"/?sql/protocolv1/o/\d+/([^/?]+)")
_ENDED = ("TERMINATED", "SKIPPED", "INTERNAL_ERROR")
_GRANT_LEVELS = {"view": "CAN_VIEW", "run": "CAN_MANAGE_RUN", "manage": "CAN_MANAGE"}
#: Keys of `python_job_config` that are dbt's own, and no job setting.
_NOT_SETTINGS = ("name", "grants", "existing_job_id", "post_hook_tasks", "additional_task_settings")


def run(session: DatabricksSession, model: Model, notebook: str) -> None:
    """Run the notebook as a job, and wait for it.

    Every call blocks, so the whole job is on a thread of its own, which cancels the run when the task ends.
    """
    job = _Job(session, model)
    try:
        outcome(in_background(lambda: job.run(notebook)), session.scope, grace=CANCEL_GRACE_SECONDS)
    except Error:
        raise
    except Exception as error:
        raise DatabaseError(session.adapter.mask(f"The Python model's job could not be run: {error}")) from None


class _Job:
    def __init__(self, session: DatabricksSession, model: Model) -> None:
        assert model.relation is not None
        self._session = session
        self._model = model
        self._config = model.config
        self._name = [str(part) for part in (model.relation.database, model.relation.schema, model.relation.name)]
        self._job_config: Mapping[str, Any] = self._config.get("python_job_config") or {}
        self._method = self._config.get("submission_method") or METHODS[0]
        self._compute = self._choose_compute()

    def run(self, notebook: str) -> None:
        """Upload the notebook, run it, and raise unless it succeeds."""
        from databricks.sdk.core import ApiClient

        self._send: Callable[..., Any] = ApiClient(self._session.workspace.sdk_config()).do
        task = self._task(self._upload(notebook))
        self._session.scope.check()
        run_id = (self._run_workflow if self._method == "workflow_job" else self._submit)(task)["run_id"]
        try:
            ended = self._wait(run_id, self._session.scope, self._config.get("timeout") or DEFAULT_TIMEOUT_SECONDS)
        except BaseException:
            with suppress(Exception):  # The first failure is the one to report.
                self._post("2.2/jobs/runs/cancel", run_id=run_id)
                self._wait(run_id, Scope(), CANCEL_GRACE_SECONDS)
            raise
        if ended["state"].get("result_state") != "SUCCESS":
            raise DatabaseError(self._session.adapter.mask(f"The Python model failed: {self._failure(ended)}"))

    def _choose_compute(self) -> Json:
        config, method = self._config, self._method
        if method not in METHODS:
            raise CompilationError(f"'{method}' is no `submission_method`.{suggest(method, METHODS)}")
        cluster = _CLUSTER_ID.match(config.get("http_path") or self._session.http_path)
        if method == "all_purpose_cluster":
            if not (config.get("cluster_id") or cluster):
                raise CompilationError(
                    "A Python model cannot run on a SQL warehouse. Give it a `cluster_id`, the `http_path` of a "
                    "cluster, or `submission_method: serverless_cluster`."
                )
            return {"existing_cluster_id": config.get("cluster_id") or (cluster and cluster[1])}
        if method != "serverless_cluster" and config.get("job_cluster_config"):
            return {"new_cluster": config["job_cluster_config"]}
        if method == "job_cluster":
            raise CompilationError("`submission_method: job_cluster` needs a `job_cluster_config`.")
        named = method == "workflow_job" and config.get("cluster_id")
        return {"existing_cluster_id": named} if named else {}

    def _upload(self, notebook: str) -> str:
        own_folder = self._config.get(
            "user_folder_for_python", self._model.flags.get("use_user_folder_for_python", True)
        )
        home = f"/Users/{self._get('2.0/preview/scim/v2/Me')['userName']}" if is_on(own_folder) else "/Shared"
        path = posixpath.join(home, "dbt_python_models", *self._name)
        self._post("2.0/workspace/mkdirs", path=posixpath.dirname(path))
        content = base64.b64encode(notebook.encode()).decode()
        self._post(
            "2.0/workspace/import", path=path, content=content, format="SOURCE", language="PYTHON", overwrite=True
        )
        if readers := self._config.get("notebook_access_control_list"):
            self._permit(f"notebooks/{self._get('2.0/workspace/get-status', path=path)['object_id']}", readers)
        return path

    @property
    def _packages(self) -> list[str]:
        """The packages that the notebook does not install itself."""
        return [] if is_on(self._config.get("notebook_scoped_libraries")) else as_list(self._config.get("packages"))

    @property
    def _environment(self) -> Json | None:
        """The environment of serverless compute, which takes it in place of libraries."""
        key = self._config.get("environment_key")
        wanted = [*as_list(self._config.get("environment_dependencies")), *([] if self._compute else self._packages)]
        spec = {"environment_version": "4", "dependencies": wanted}
        return {"environment_key": key or "dbt", "spec": spec} if wanted else None

    def _task(self, path: str) -> Json:
        index = {"repo": self._config["index_url"]} if self._config.get("index_url") else {}
        libraries = [{"pypi": {"package": name, **index}} for name in self._packages] if self._compute else []
        optional = {
            "libraries": libraries + as_list(self._config.get("additional_libs")),
            "environment_key": (self._environment or self._config).get("environment_key"),
        }
        return {
            "task_key": "inner_notebook",
            "notebook_task": {"notebook_path": path, "source": "WORKSPACE"},
            **self._compute,
            **{key: value for key, value in optional.items() if value},
            **(self._job_config.get("additional_task_settings") or {}),
        }

    def _settings(self, *tasks: Json) -> Json:
        own = {key: value for key, value in self._job_config.items() if key not in _NOT_SETTINGS}
        environments = {"environments": [self._environment]} if self._environment else {}
        return {"queue": {"enabled": True}, **environments, **own, "tasks": list(tasks)}

    def _access(self) -> list[Json]:
        grants = self._job_config.get("grants") or {}
        named = [
            {**who, "permission_level": level} for key, level in _GRANT_LEVELS.items() for who in grants.get(key, ())
        ]
        return named + as_list(self._config.get("access_control_list"))

    def _submit(self, task: Json) -> Json:
        """Submit a one-time run. With the token, a request that the SDK sends twice starts one run."""
        settings = self._settings(task) | ({"access_control_list": self._access()} if self._access() else {})
        name = self._job_config.get("name") or "-".join(self._name)
        return self._post(
            "2.2/jobs/runs/submit", **{**settings, "run_name": name, "idempotency_token": uuid.uuid4().hex}
        )

    def _run_workflow(self, task: Json) -> Json:
        name = self._job_config.get("name") or f"dbt__{'-'.join(self._name)}"
        settings = self._settings(task, *as_list(self._job_config.get("post_hook_tasks"))) | {"name": name}
        if job_id := self._job_config.get("existing_job_id") or self._job_named(name):
            self._post("2.2/jobs/reset", job_id=int(job_id), new_settings=settings)
        else:
            job_id = self._post("2.2/jobs/create", **settings)["job_id"]
        if self._access():
            self._permit(f"jobs/{job_id}", self._access())
        return self._post("2.2/jobs/run-now", job_id=int(job_id), idempotency_token=uuid.uuid4().hex)

    def _job_named(self, name: str) -> int | None:
        jobs = self._get("2.2/jobs/list", name=name).get("jobs") or []
        if len(jobs) > 1:
            raise CompilationError(f"Several jobs are named '{name}'. Give `existing_job_id` in `python_job_config`.")
        return jobs[0]["job_id"] if jobs else None

    def _wait(self, run_id: int, scope: Scope, seconds: float) -> Json:
        deadline, pauses = time.monotonic() + float(seconds), growing(0.1, 5)
        while (run := self._get("2.2/jobs/runs/get", run_id=run_id))["state"].get("life_cycle_state") not in _ENDED:
            if time.monotonic() > deadline:
                raise DatabaseError(f"The Python model's job was cancelled after its `timeout` of {seconds} seconds.")
            pause(scope, next(pauses))
        return run

    def _failure(self, run: Json) -> str:
        failed = (task for task in run.get("tasks", ()) if task.get("state", {}).get("result_state") == "FAILED")
        errors = [self._get("2.2/jobs/runs/get-output", run_id=task["run_id"]).get("error") for task in failed]
        state = run["state"].get("state_message") or run["state"].get("result_state")
        return "\n".join(filter(None, [*(errors or [state]), run.get("run_page_url")]))

    def _permit(self, subject: str, access: list[Json]) -> None:
        self._send("PATCH", f"/api/2.0/permissions/{subject}", body={"access_control_list": access})

    def _get(self, endpoint: str, /, **query: Any) -> Json:
        return self._send("GET", f"/api/{endpoint}", query=query, headers={"Accept": "application/json"})

    def _post(self, endpoint: str, /, **body: Any) -> Json:
        return self._send("POST", f"/api/{endpoint}", body=body, headers={"Accept": "application/json"})
