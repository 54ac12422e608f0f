"""`search` and `describe`."""

from __future__ import annotations

from msgspec.structs import replace

from rpc_server.editor.description import DescribedItem, describe
from rpc_server.editor.search import FoundResources, search
from rpc_server.tasks.base import RemoteCallableTask
from rpc_server.tasks.editor import EditorTask

DEFAULT_MATCHES = 20


class SearchTask(RemoteCallableTask):
    """Finds resources by words."""

    METHOD_NAME = "search"

    def run(self) -> FoundResources:
        get = self.params.get
        limit, offset = int(get("limit") or DEFAULT_MATCHES), int(get("offset") or 0)
        return search(self.project, get("query") or "", get("resource_types") or (), limit, offset)


class DescribeTask(EditorTask):
    """Describes one resource."""

    METHOD_NAME = "describe"

    def run(self) -> DescribedItem:
        inference = self.editor.inference(self.project, self.scope, patient=True)
        item = describe(inference, self.params["model"], with_columns=self.params.get("columns") is not False)
        return replace(item, problem=item.problem and self.services.secrets.mask(item.problem))
