"""The params that say where a request reads its parents from: `defer`, `state`, `favor_state` and `inline_upstream`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from rpc_server.config import setting
from rpc_server.errors import InvalidParams
from rpc_server.tasks.base import RemoteCallableTask

if TYPE_CHECKING:
    from rpc_server.adapters import Session
    from rpc_server.compiler import Compiler
    from rpc_server.manifest.selection import State
    from rpc_server.preview.upstream import Upstream


def follow_params(
    task: RemoteCallableTask, compiler: Compiler, session: Session, *, defer: bool = False
) -> Upstream | None:
    """Have the compiler read parents as the task's params say, and return what decides that, if anything does."""
    defer, inline = task.switch("defer", defer), bool(task.params.get("inline_upstream"))
    if not (defer or inline):
        return None
    from rpc_server.preview.upstream import Upstream

    state = read_state(task) if defer else None
    if defer and state is None:
        raise InvalidParams("`defer` needs `state`: a folder with a manifest.json.", param="state")
    upstream = Upstream(compiler, session, state, favor_state=task.switch("favor_state"), inline=inline)
    compiler.invocation.parents = upstream
    return upstream


def read_state(task: RemoteCallableTask) -> State | None:
    """Return the state that the request or dbt's variables name. It is kept while its manifest is unchanged."""
    from rpc_server.manifest.scan import stamps_of
    from rpc_server.manifest.selection import State

    config, folder = task.project.config, task.params.get("state")
    if folder is None:
        folder = setting(config.environ, "DEFER_STATE") or setting(config.environ, "STATE")
    if not folder:
        return None
    path = config.root.root / folder
    if not (path / "manifest.json").is_file():
        raise InvalidParams(f"There is no manifest.json in {path}, which `state` names.", param="state")
    [stamp] = stamps_of([path / "manifest.json"])
    kept = task.services.caches.get("state")
    if not (stamp and kept and kept[0] == (path, stamp)):
        kept = task.services.caches["state"] = (path, stamp), State(path)
    return kept[1]


def parent_fields(upstream: Upstream | None) -> dict[str, Any]:
    """Return the members of an answer that say which parents were not read from their own relations."""
    if upstream is None:
        return {}
    return {"deferred": list(upstream.deferred), "inlined": [node.unique_id for node in upstream.inlined.values()]}
