"""Requests and jobs through Google's client: waiting for them, cancelling them, and trying again.

The client blocks, so its calls run on another thread, which a cancelled task can walk away from.
"""

from __future__ import annotations

import itertools
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any, TypeVar

from google.api_core import exceptions, page_iterator, retry
from google.api_core.client_info import ClientInfo
from google.auth.exceptions import TransportError
from google.cloud import bigquery

from rpc_server import __version__
from rpc_server.adapters.bigquery.profile import BigQueryProfile
from rpc_server.adapters.waiting import CANCEL_GRACE_SECONDS, growing, in_background, outcome, pause
from rpc_server.cancellation import Scope
from rpc_server.errors import Cancelled, DatabaseError, Error

T = TypeVar("T")

#: How long one HTTP request may go unanswered, unless the profile says. A job may take any time.
REQUEST_SECONDS = 60
#: How often a request is sent that meets a passing fault. The pauses double from `FIRST_PAUSE` seconds.
MAX_ATTEMPTS = 6
FIRST_PAUSE = 0.25

_PASSING = frozenset(
    {
        "backendError",
        "internalError",
        "rateLimitExceeded",
        "jobBackendError",
        "jobInternalError",
        "jobRateLimitExceeded",
    }
)


class NotFound(DatabaseError):
    """Raised when what a request names does not exist."""


class BigQueryClient(bigquery.Client):  # type: ignore[misc]
    """Google's client, with the one request that it has no method for.

    That request uses the client's private `_connection`. No public member gives the endpoint and the certificate that
    the client has chosen, and a refusal from any other endpoint would read as "no policies".
    """

    def __init__(self, profile: BigQueryProfile, credentials: Any) -> None:
        super().__init__(
            profile.execution_project,
            credentials,
            location=profile.location,
            client_info=ClientInfo(user_agent=f"rpc-server/{__version__}"),
            client_options={"api_endpoint": profile.api_endpoint, "quota_project_id": profile.quota_project},
        )

    def list_row_access_policies(self, table: str, *, retry: retry.Retry, timeout: float) -> list[str]:
        """Return the policies' names, or none if the caller's role may not list them."""
        path = f"{bigquery.TableReference.from_string(table, self.project).path}/rowAccessPolicies"
        with suppress(exceptions.NotFound, exceptions.Forbidden):
            found = retry(self._connection.api_request)("GET", path, {"pageSize": 1000}, timeout=timeout)
            return [each["rowAccessPolicyReference"]["policyId"] for each in found.get("rowAccessPolicies", ())]
        return []


class BigQueryConnection:
    """One task's use of one client."""

    def __init__(self, client: Any, profile: BigQueryProfile, scope: Scope) -> None:
        self.client = client
        self._profile = profile
        self._scope = scope

    def request(self, method: Callable[..., Any], *args: Any, **options: Any) -> Any:
        """Return what a method of the client does. A listing is read to its end."""

        def send() -> Any:
            answer = method(*args, **options, **self._limits())
            return list(answer) if isinstance(answer, page_iterator.Iterator) else answer

        return self._wait(send)

    def table(self, name: object) -> Any:
        """Return the client's `Table` for `project.dataset.table`, or None. Unlike a query, this is free."""
        with suppress(NotFound):
            return self.request(self.client.get_table, name)
        return None

    def tables(self, dataset: str) -> list[Any]:
        """Return the tables of `project.dataset`, or none if there is no such dataset."""
        with suppress(NotFound):
            return self.request(self.client.list_tables, dataset, page_size=1000)
        return []

    def query(self, sql: str, *, rows: int | None = None, repeatable: bool = False, **options: Any) -> tuple[Any, Any]:
        """Run `sql`, and return the finished job and up to `rows` of its result.

        A `repeatable` job, one that has done nothing if it fails, is started again after a passing fault.
        """
        profile = self._profile
        config = bigquery.QueryJobConfig(priority=(profile.priority or "interactive").upper(), **options)
        if profile.maximum_bytes_billed:
            config.maximum_bytes_billed = profile.maximum_bytes_billed
        # With the task's own deadline here, a job ends even if this process does not live to cancel it.
        remaining = self._scope.remaining()
        if limits := list(filter(None, [profile.job_execution_timeout_seconds, remaining and remaining + 1])):
            config.job_timeout_ms = int(min(limits) * 1000)

        def start(job_id: str) -> Any:
            return self.client.query(sql, config, job_id, job_retry=None, **self._limits())

        return self._job(start, profile.job_retries if repeatable else 0, max_results=rows)

    def pages(self, result: Any) -> Iterator[list[Any]]:
        """Yield the rows of a query's result, as the API sent them."""
        pages = iter(result.pages)
        while (page := self._wait(lambda: next(pages, None))) is not None:
            yield page.raw_page.get("rows") or []

    def load(self, file: Any, table: Any) -> None:
        """Append a file of JSON lines to a `Table`."""
        config = bigquery.LoadJobConfig(
            source_format="NEWLINE_DELIMITED_JSON", schema=table.schema, write_disposition="WRITE_APPEND"
        )
        self._job(lambda job_id: self.client.load_table_from_file(file, table, True, job_id=job_id, job_config=config))

    def copy(self, sources: list[str], target: str, **options: Any) -> None:
        config = bigquery.CopyJobConfig(**options)
        self._job(lambda job_id: self.client.copy_table(sources, target, job_id, job_config=config, **self._limits()))

    def _job(self, start: Callable[[str], Any], retries: int = 0, **options: Any) -> tuple[Any, Any]:
        deadline = time.monotonic() + (self._profile.job_retry_deadline_seconds or float("inf"))
        pauses = growing(4 * FIRST_PAUSE, 10)
        while True:
            job = self._submit(start)
            try:
                return job, self._finish(job, options)
            except DatabaseError:
                retries -= 1
                reason = (job.error_result or {}).get("reason")
                if retries < 0 or reason not in _PASSING or time.monotonic() > deadline:
                    raise
            pause(self._scope, next(pauses))

    def _submit(self, start: Callable[[str], Any]) -> Any:
        """Start a job and return it. The id is ours, so a request that is sent again cannot start a second job."""
        job_id = str(uuid.uuid4())

        def submit() -> Any:
            try:
                return start(job_id)
            except exceptions.Conflict as conflict:
                with suppress(exceptions.NotFound):
                    return self.client.get_job(job_id, **self._limits())
                raise conflict

        self._scope.check()
        submitted = in_background(submit)
        try:
            return self._outcome(submitted)
        except Cancelled:
            wait([in_background(lambda: self._cancel(submitted.result()))], CANCEL_GRACE_SECONDS)
            raise

    def _finish(self, job: Any, options: dict[str, Any]) -> Any:
        try:
            return self._wait(lambda: job.result(retry=self._limits()["retry"], **options))
        except Error:
            wait([in_background(lambda: self._cancel(job))], CANCEL_GRACE_SECONDS)
            raise

    def _cancel(self, job: Any) -> None:
        if job.state != "DONE":
            job.cancel(retry=bigquery.DEFAULT_RETRY.with_timeout(REQUEST_SECONDS), timeout=REQUEST_SECONDS)

    def _limits(self) -> dict[str, Any]:
        """Return the retry and timeout arguments for one request.

        The client's own default would try an unreachable host for ten minutes, and go on after a kill.
        """
        attempts = itertools.count(1)

        def again(error: Exception) -> bool:
            return _is_passing(error) and next(attempts) < MAX_ATTEMPTS and not self._scope.cancelled

        return {
            "retry": retry.Retry(again, initial=FIRST_PAUSE, timeout=None),
            "timeout": self._profile.job_creation_timeout_seconds or REQUEST_SECONDS,
        }

    def _wait(self, work: Callable[[], T]) -> T:
        self._scope.check()
        return self._outcome(in_background(work))

    def _outcome(self, call: Future[T]) -> T:
        try:
            return outcome(call, self._scope)
        except Error:
            raise
        except exceptions.GoogleAPICallError as error:
            messages = dict.fromkeys(each["message"] for each in error.errors if "message" in each)
            kind = NotFound if isinstance(error, exceptions.NotFound) else DatabaseError
            raise kind("\n".join(messages) or error.message) from None
        except Exception as error:
            raise DatabaseError(f"The request to BigQuery failed: {error}") from None


def _is_passing(error: Exception) -> bool:
    if isinstance(error, exceptions.GoogleAPICallError):
        busy = isinstance(error, exceptions.ServerError | exceptions.TooManyRequests)
        return busy or any(each.get("reason") in _PASSING for each in error.errors)
    return isinstance(error, OSError | TransportError)
