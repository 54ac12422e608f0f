"""`deps`: install the project's packages."""

from __future__ import annotations

import time
from typing import Any

from rpc_server.packages import install
from rpc_server.tasks import wire
from rpc_server.tasks.base import Lane, RemoteCallableTask


class DepsTask(RemoteCallableTask):
    """Installs the packages, and reloads the project."""

    METHOD_NAME = "deps"
    supports_async = True
    lane = Lane.PROJECT
    writes = True
    # Missing packages are the commonest reason for a project not to load.
    needs_project = False

    def run(self) -> dict[str, Any]:
        services = self.services
        options, how = services.options.with_vars(self.params.get("vars")), self.params
        with services.locks.hold("the packages folder", scope=self.scope):
            installed = install(
                options,
                services.secrets,
                services.environ,
                self.scope,
                self.log,
                upgrade=bool(how.get("upgrade")),
                lock_only=bool(how.get("lock")),
            )
        if services.projects.reload():
            services.projects.wait_until_ready(self.scope)
        return {"packages": installed, "generated_at": wire.timestamp(time.time())}
