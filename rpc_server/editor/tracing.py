"""Reads one node's SQL for where each of its columns comes from, and for how it uses its parents' columns."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from msgspec import Struct
from msgspec.structs import replace
from sqlglot import exp

from rpc_server.context.nodes import Node
from rpc_server.editor.inference import Inference, InferredNode
from rpc_server.editor.rendering import Rendered
from rpc_server.editor.sql.binder import Binder
from rpc_server.editor.sql.mentions import mentions
from rpc_server.editor.sql.scopes import QueryScope
from rpc_server.editor.sql.shapes import UNKNOWN, ColumnOrigin, Shape, TableName
from rpc_server.second_core import ahead


class TracedColumn(Struct, frozen=True):
    """A node's column, and the parents' columns that it comes from."""

    name: str
    type: str
    # The columns of other nodes whose values go into it.
    origins: list[ColumnOrigin]
    # The keys of the names in its expression that could not be traced. If there are any, `origins` may lack some.
    untraced: frozenset[str]


_NO_ORIGINS = TracedColumn("", "", [], frozenset())


@dataclass(slots=True)
class Trace:
    """The origins of one node's columns, and its uses of its parents'."""

    # By key.
    columns: dict[str, TracedColumn] = field(default_factory=dict)
    # The nodes whose unlisted columns pass through under their own names.
    rest: tuple[str, ...] = ()
    # For each column that is read, by its node and key: the names of the columns that it feeds, and how it is used.
    feeds: dict[ColumnOrigin, list[str]] = field(default_factory=dict)
    uses: dict[ColumnOrigin, set[str]] = field(default_factory=dict)
    # Whether `feeds` and `uses` are known to lack nothing.
    all_feeds: bool = False
    all_uses: bool = False
    # Whether `uses` was looked for. It has the columns that the SQL names, as against passing them on with `*`.
    with_uses: bool = False


def trace(inference: Inference, inferred: InferredNode, *, with_uses: bool = False) -> Trace:
    """Return the trace of a node. It is kept for as long as the node's analysis is."""
    found: Trace | None = inferred.derived.get("trace")
    if found is None or (with_uses and not found.with_uses):
        found = Trace(with_uses=with_uses)
        with suppress(RecursionError):
            found = _read(inference, inferred, with_uses)
        if not inference.out_of_time:
            inferred.derived["trace"] = found
    return found


def trace_all(inference: Inference, nodes: Sequence[Node]) -> None:
    """Work out and trace these nodes, on two cores. It only makes later look-ups quick."""
    inference.infer_all(nodes)
    untraced = [each for each in map(inference.inferred, nodes) if "trace" not in each.derived]
    # The second core has no connection, so whatever takes one comes first.
    inference.infer_all(node for each in untraced for rendered in each.analysis.renderings for node in rendered.nodes())
    for inferred, found in ahead(untraced, lambda each: trace(inference, each)):
        inference.scope.check()
        inferred.derived["trace"] = found or trace(inference, inferred)


def traced_columns(inference: Inference, node: Node) -> list[TracedColumn]:
    """Return the columns that a node's readers see, each with its type and its origins."""
    inferred = inference.inferred(node)
    traced = trace(inference, inferred).columns
    named = {key: column for key, column in inferred.shape.columns.items() if column.name}
    return [replace(traced.get(key, _NO_ORIGINS), name=each.name, type=each.shown_type) for key, each in named.items()]


def _read(inference: Inference, inferred: InferredNode, with_uses: bool) -> Trace:
    renders = bool(inferred.analysis.renderings)
    found = Trace(all_feeds=renders, all_uses=renders, with_uses=with_uses)
    for rendered in inferred.analysis.renderings:
        _add_query(found, rendered, inferred, inference)
    for column in found.columns.values():
        for origin in column.origins if column.name else ():
            keyed = ColumnOrigin(origin.unique_id, inference.grammar.key(origin.column))
            found.feeds.setdefault(keyed, []).append(column.name)
        found.all_feeds &= not column.untraced
    found.all_uses &= found.all_feeds
    return found


def _add_query(found: Trace, rendered: Rendered, inferred: InferredNode, inference: Inference) -> None:
    def table(name: TableName) -> Shape:
        return inference.table(rendered, name) if rendered.node_named(name) else inferred.inputs.get(name, UNKNOWN)

    grammar, own_id, described = inference.grammar, rendered.node.unique_id, inferred.analysis.shape
    tree = grammar.parse(rendered.sql)
    binder = Binder(grammar, table, guessed=rendered.guessed)
    shape = binder.shape(tree, QueryScope()) if isinstance(tree, exp.Query) else UNKNOWN
    found.rest += shape.rest
    # An engine may have listed the columns of what is a table function to us.
    found.all_feeds &= (shape.complete or bool(shape.rest) or described.complete) and not rendered.guessed
    # `described` has the right names, and `shape` the origins.
    named = (described if described.complete else shape).columns
    by_position = shape.complete and len(shape.columns) == len(named)
    for key, source in zip(named, shape.columns.values() if by_position else map(shape.column, named), strict=True):
        earlier, origins = found.columns.get(key, _NO_ORIGINS), source.origins()
        traced = {*earlier.origins, *(each for each in origins if each.unique_id not in ("", own_id))}
        untraced = earlier.untraced | {each.column for each in origins if not each.unique_id}
        untraced |= {""} if rendered.guessed else set()
        found.columns[key] = TracedColumn(named[key].name, named[key].shown_type, sorted(traced), untraced)
    for mention in mentions(tree, binder) if found.with_uses and isinstance(tree, exp.Query) else ():
        for origin in (each for column in mention.columns(binder) for each in column.origins()):
            found.all_uses &= bool(origin.unique_id) or not mention.certain
            found.uses.setdefault(ColumnOrigin(origin.unique_id, grammar.key(origin.column)), set()).add(mention.use)
