"""One whole load of a project. A request holds on to one from start to end, whatever is reloaded meanwhile."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rpc_server.context.resolver import Environment
from rpc_server.manifest.manifest import Manifest
from rpc_server.manifest.nodes import Macro, Node
from rpc_server.manifest.parse import ParsedFiles
from rpc_server.redaction import Secrets


@dataclass(frozen=True, eq=False, repr=False)
class Project(Environment):
    manifest: Manifest
    secrets: Secrets
    # What each file gave, for the next load to start from.
    files: ParsedFiles

    def file_path(self, item: Node | Macro) -> Path | None:
        """None for a built-in macro."""
        package = self.config.packages.get(item.package_name)
        return package and package.root / item.original_file_path

    def read_in_place(self, source: Node) -> Any:
        """What `source()` gives. An adapter may read a source from where its properties say that it is."""
        properties = {**source.props.get("source_meta", {}), **source.config.get("meta", {}), **source.config}
        properties |= {"name": source.name, "identifier": source.alias, "tags": list(source.tags)}
        properties |= {"schema": source.schema, "database": source.database}
        return self.adapter.source_relation(self.relation(source), properties)
