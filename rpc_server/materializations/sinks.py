"""Which sink a node is exported to, and the reasons to refuse that export."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from rpc_server.datasources.catalog import DatabaseCatalog, OutsideTable
from rpc_server.errors import CompilationError, ConfigError, DatabaseError, suggest
from rpc_server.materializations.plan import plan_run

if TYPE_CHECKING:
    from rpc_server.adapters.transfer import Transfer
    from rpc_server.context.nodes import Node
    from rpc_server.datasources.access import SourceAccess
    from rpc_server.datasources.driver import Receipt
    from rpc_server.manifest.project import Project


class Sink(NamedTuple):
    """The outside table that a node is exported to."""

    table: OutsideTable
    #: Whether the config names this target, which may then replace what another target exported.
    claimed: bool


def sink_of(node: Node, project: Project, catalog: DatabaseCatalog) -> Sink | None:
    """Return the node's sink, or None if it has none under the current target."""
    match config := node.config.get("sink"):
        case None | False:
            return None
        case str(name):
            config = {}
        case {"database": str(name), **rest} if rest.keys() <= {"table", "target"}:
            pass
        case _:
            raise CompilationError("`sink` is a database's name, or a dictionary of `database`, `table` and `target`.")
    if (database := catalog.sink(name)) is None:
        known = [each.name for each in catalog.databases.values()]
        hint = suggest(name, known) or f" Registered: {', '.join(known) or 'none'}."
        raise CompilationError(f"The sink '{name}' is not a database of databases/.{hint}")
    if config.get("target") not in (None, project.config.target["name"]):
        return None
    return Sink(OutsideTable(database, str(config.get("table") or node.alias)), bool(config.get("target")))


def writer_name(project: Project) -> str:
    """Return what tells one target's exports from another's. Two people may each call their target `dev`."""
    return f"'{project.config.target['name']}' ({project.adapter.database}.{project.adapter.schema})"


def refuse_other_writer(node: Node, sink: Sink, last: Receipt | None, project: Project) -> None:
    """Raise if the sink's `last` export was another target's, or another model's."""
    if last and last.target != writer_name(project) and not sink.claimed:
        raise ConfigError(
            f"it holds the export of the target {last.target}, which {writer_name(project)} would overwrite. "
            "Give each target its own sink, with `target.name` in the URL, or name the one that exports: "
            f"sink={{'database': '{sink.table.database.name}', 'target': 'prod'}}."
        )
    other = project.manifest.resources.get(last.node) if last and last.node != node.unique_id else None
    if other and other.config.get("sink"):
        raise ConfigError(
            f"it holds the export of {other.unique_id}, which this one would overwrite. "
            "Give one of them another `table`, or delete the sink if that model has moved."
        )


def refuse_unknown_writer(sink: Sink, project: Project) -> None:
    """Raise if another target could have filled a sink that has no receipt and can be given none."""
    if not sink.claimed and project.config.profile.has_other_targets:
        raise ConfigError(
            "this role does not own the table, so it cannot record which target exports to it. Name that target: "
            f"sink={{'database': '{sink.table.database.name}', 'target': 'prod'}}."
        )


def refuse_added_columns(present: Sequence[str], wanted: Sequence[str], last: Receipt | None) -> None:
    """Raise if the sink has a column that neither this export nor the `last` one knows."""
    known = {*wanted, *(last.columns if last else ())}
    if added := [name for name in present if name not in known]:
        raise ConfigError(
            f"its column '{added[0]}' is not one that an export made, and would be dropped with its values. "
            "Add the column to the model, or remove it from the sink."
        )


def refuse_own_source(
    node: Node, sink: Sink, place: str | None, project: Project, access: SourceAccess, warehouse: Transfer
) -> None:
    """Raise if the sink, whose location is `place`, is a table or a file that the node is built from."""
    for name, other in _origins(node, sink.table.database.driver, project, access, warehouse) if place else ():
        if f"{place}{os.sep}".startswith(other + os.sep):  # A source may be a folder.
            raise ConfigError(f"{node.name} is built from {name}, which the export would overwrite. Use another table.")


def _origins(
    node: Node, driver: str, project: Project, access: SourceAccess, warehouse: Transfer
) -> Iterator[tuple[str, str]]:
    """Yield the name and the location of each source, seed and model that the node descends from."""
    for each in filter(None, map(project.manifest.resources.get, plan_run(project.manifest, [node.unique_id]))):
        if table := project.outside_table(each):
            if table.database.driver == driver:
                # A source that is down or gone is not the sink, which was just reached.
                with suppress(DatabaseError), access.open(table) as source:
                    yield from ((f"the source '{table}'", at) for at in source.driver.locations_read(source.table))
        elif each.unique_id != node.unique_id and not each.is_ephemeral:
            yield from ((each.unique_id, at) for at in warehouse.locations_read(project.relation(each).render()))
        if each.resource_type == "seed":
            path = project.config.packages[each.package_name].root / each.original_file_path
            yield f"the file {each.original_file_path}", os.path.realpath(path)
