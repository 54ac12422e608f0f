"""What to show about the name under the pointer."""

from __future__ import annotations

from typing import NamedTuple

from sqlglot import exp

from rpc_server.compiler.request import new_request
from rpc_server.context.nodes import Macro, Node
from rpc_server.editor.description import macro_description
from rpc_server.editor.locations import shown_name
from rpc_server.editor.macros import signature
from rpc_server.editor.navigation.columns import ColumnFamily
from rpc_server.editor.navigation.files import ProjectFile
from rpc_server.editor.navigation.navigator import ColumnTarget, CteTarget, Navigator, StarTarget, Target
from rpc_server.editor.navigation.query import ITEM, Query
from rpc_server.editor.navigation.symbols import ctes_in
from rpc_server.editor.rendering import ignoring_errors
from rpc_server.editor.sql.shapes import UNKNOWN, ColumnOrigin, Shape

MAX_SHOWN_COLUMNS = 200
_MAX_SHOWN_VALUE = 500
# How many models up a column's description is looked for.
_MAX_DESCRIPTION_STEPS = 4


class Summary(NamedTuple):
    """The parts of a hover."""

    # One line of code.
    title: str
    # Markdown, as dbt's descriptions are.
    description: str = ""
    # Lines of code, such as a list of columns.
    body: str = ""


def summarize(navigator: Navigator, target: Target, file: ProjectFile) -> Summary | None:
    """Return a target's type, description and columns, as far as it has them."""
    project = navigator.project
    if isinstance(target, Node):
        kind = target.materialized if target.resource_type == "model" else ""
        place = "" if target.is_ephemeral else str(project.relation(target))
        details = ", ".join(filter(None, (kind, place)))
        title = f"{target.resource_type} {shown_name(target)} ({details})"
        return Summary(
            title, target.description or target.source_description, _listed(navigator.inference.shape(target))
        )
    if isinstance(target, Macro):
        return Summary(f"macro {signature(target)}", macro_description(project, target))
    if isinstance(target, ColumnTarget):
        return _of_column(navigator, target)
    if isinstance(target, CteTarget):
        shape = target.query.cte_shape(target.cte)
        return Summary(f"CTE {target.cte.alias}", body=_listed(shape, _described(navigator, target.query, target.cte)))
    if isinstance(target, StarTarget):
        if (expanded := target.query.expansion(target.star)) is None:
            return None
        typed = UNKNOWN if expanded.is_typed else _described(navigator, target.query, target.star)
        return Summary("* expands to", body=_listed(expanded, typed))
    values = project.config.vars_for(file.package)
    value = project.secrets.mask(repr(values[target.name]))[:_MAX_SHOWN_VALUE] if target.name in values else "not set"
    return Summary(f"var {target.name}: {value}")


def _of_column(navigator: Navigator, target: ColumnTarget) -> Summary:
    query, resources = target.query, navigator.project.manifest.resources
    family = ColumnFamily(navigator.inference, navigator.files, target.name)
    type_, origins = target.type, sorted(target.read or target.given)
    if not type_ and query and (items := [query.item(each) for each in origins if each.unique_id == ITEM]):
        column = _described(navigator, query, items[0]).columns.get(family.key)
        type_ = column.type if column else ""
    owners = [resources[each.unique_id] for each in origins if each.unique_id in resources]
    own = [query.node] if query and query.output_origins(family.key) & (target.given | target.read) else []
    title = f"{shown_name(owners[0])}.{target.name}" if len(owners) == 1 else target.name
    return Summary(f"{title}: {type_}" if type_ else title, _description(navigator, family, [*own, *owners]))


def _description(navigator: Navigator, family: ColumnFamily, nodes: list[Node]) -> str:
    """Return a column's description in the first of these nodes that has one, or else in those that it comes from."""
    resources = navigator.project.manifest.resources
    for _ in range(_MAX_DESCRIPTION_STEPS):
        for node in nodes:
            for name, entry in node.columns.items():
                if name.lower() == family.name.lower() and entry.get("description"):
                    return entry["description"]
        origins: set[ColumnOrigin] = set()
        for query in (each for node in nodes if node is resources.get(node.unique_id) for each in family.queries(node)):
            passed = query.output_origins(family.key)
            items = [query.item(each) for each in passed if each.unique_id == ITEM]
            names = query.column_names(family.key) if items else []
            origins |= passed.union(*(each.origins for each in names if any(each.identifier is one for one in items)))
        nodes = [resources[each.unique_id] for each in sorted(origins) if each.unique_id in resources]
    return ""


def _described(navigator: Navigator, query: Query, part: exp.Expr) -> Shape:
    """Return the engine's columns for the top-level CTE or the final select that a part is in."""
    cte, text = part if isinstance(part, exp.CTE) else part.parent_select and part.parent_select.parent, query.file.text
    if isinstance(cte, exp.CTE):
        start = query.extent(cte.args["alias"].this)[0]
        end = next((whole[1] for name, whole in ctes_in(query.file, query.grammar) if name[0] == start), 0)
        text = f"{text[:end]} select * from {query.grammar.typed(query.grammar.stored(cte.args['alias'].this))}"
    elif part.parent_select is not query.tree:
        return UNKNOWN
    with ignoring_errors():
        request = new_request(navigator.project, text, None, next(iter(query.file.nodes), None), None)
        return navigator.inference.typed(request).analysis.shape
    return UNKNOWN


def _listed(shape: Shape, typed: Shape = UNKNOWN) -> str:
    """Return a shape's columns, one to a line. `typed` may know the types that it lacks."""
    columns = [
        (each.name or "?", each.shown_type or typed.columns.get(key, each).type) for key, each in shape.columns.items()
    ]
    width = max((len(name) for name, _ in columns[:MAX_SHOWN_COLUMNS]), default=0)
    lines = [f"{name:{width}}  {type_}".rstrip() for name, type_ in columns[:MAX_SHOWN_COLUMNS]]
    if len(columns) > MAX_SHOWN_COLUMNS:
        lines.append(f"-- and {len(columns) - MAX_SHOWN_COLUMNS:,} more")
    return "\n".join(lines if shape.complete else [*lines, "-- Not all of the columns are known."])
