"""Calling a method by its name, waiting for it or following it as a task."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Self

from rpc_server import schema
from rpc_server.client import frames
from rpc_server.client.task import POLL_SECONDS, Task
from rpc_server.errors import InvalidParams, MethodNotFound, ProjectLoadError, suggest

if TYPE_CHECKING:
    import pandas
    import pyarrow

    from rpc_server.client.types import StatusResult

_ALIASES = {"snapshot-freshness": "source-freshness"}


class Caller(ABC):
    """Calls methods by name. A subclass says where the calls go: to a server, or to a project in this process."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def close(self) -> None: ...

    def call(self, method: str, /, **params: Any) -> Any:
        """Call a method by its name on the wire, and wait. The answer is a task's `data`, or else the `result`."""
        if "wait" in _params_of(method):
            params = {"wait": True, **params}
        result = self._request(method, params)
        return result["data"] if isinstance(result, dict) and result.keys() >= {"id", "result", "data"} else result

    def start(self, method: str, /, **params: Any) -> Task[Any]:
        """Start a task, and return at once."""
        result = self._request(method, {**params, "wait": False})
        if "request_token" not in result:
            raise InvalidParams(f"`{method}` answers at once, so there is no task to follow.", param="wait")
        return Task(self, result["request_token"])

    def read_arrow(self, sql: str, **params: Any) -> pyarrow.Table:
        """Run SQL as `run_sql` does, and return its rows as an Arrow table. They travel as Arrow where they can."""
        return frames.to_arrow(*self._read(sql, params))

    def read_pandas(self, sql: str, *, exact: bool = False, **params: Any) -> pandas.DataFrame:
        """Return a query's rows as a data frame, as `read_arrow` reads them. `exact` is that of `to_pandas`."""
        return frames.to_pandas(*self._read(sql, params), exact=exact)

    def _read(self, sql: str, params: dict[str, Any]) -> tuple[Any, pyarrow.Table | None]:
        arrow: list[Any] = []
        result = self._request("run_sql", {**params, "sql": sql, "wait": True}, arrow if find_spec("pyarrow") else None)
        return result["data"], next(iter(arrow), None)

    def wait_until_ready(self) -> StatusResult:
        """Return the status, once the project is compiled. SQL may be sent without waiting for this."""
        while (status := self.call("status"))["state"] == "compiling":
            time.sleep(POLL_SECONDS)
        if status["error"]:
            raise ProjectLoadError(**status["error"])
        return status

    @abstractmethod
    def _request(self, method: str, params: dict[str, Any], arrow: list[Any] | None = None) -> Any:
        """Send one call, and return its JSON-RPC `result` or raise its error. Rows may come in `arrow`, if given."""


@cache
def _schema_names() -> dict[str, str]:
    return {name: name for name in schema.method_names()} | _ALIASES


def _params_of(method: str) -> dict[str, Any]:
    name = _schema_names().get(method)
    return schema.method_schema(name, "params")["properties"] if name else {}


def validator(method: str, part: str) -> schema.Validator:
    """Return the validator of the `params` or `result` of a method, which may be named by an alias."""
    if (name := _schema_names().get(method)) is None:
        raise MethodNotFound(f"There is no method '{method}'.{suggest(method, _schema_names())}")
    return schema.validator(name, part)
