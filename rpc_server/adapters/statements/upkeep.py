"""Grants and comments: what to send so that a relation has those that its model asks for."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rpc_server.adapters.statements.model import as_list

if TYPE_CHECKING:
    from rpc_server.adapters.relation import Relation
    from rpc_server.adapters.session import Session
    from rpc_server.adapters.statements.base import Statements


def grant_changes(
    statements: Statements, session: Session, relation: Relation, grants: Mapping[str, Any] | None, *, revoke: bool
) -> list[str]:
    """With `revoke`, the relation may have grants already, and loses those that the config does not list."""
    if not grants:
        return []
    if not statements.has_grants:
        statements.model.warn(f"{statements.adapter.type} has no grants, so the config `grants` has no effect.")
        return []
    wanted = {statements.privilege(privilege): as_list(grantees) for privilege, grantees in grants.items()}
    held: defaultdict[str, list[str]] = defaultdict(list)
    for privilege, grantee in statements.current_grants(session, relation) if revoke else ():
        held[statements.privilege(privilege)].append(grantee)
    changes = []
    for privilege, grantees in held.items():
        if extra := _without(grantees, wanted.get(privilege, [])):
            changes += statements.revoke(relation, privilege, extra)
    for privilege, grantees in wanted.items():
        if missing := _without(grantees, held.get(privilege, [])):
            changes += statements.grant(relation, privilege, missing)
    return changes


def _without(names: Sequence[str], others: Sequence[str]) -> list[str]:
    excluded = {name.strip('"`').lower() for name in others}
    return [name for name in names if name.strip('"`').lower() not in excluded]


def relation_comment(statements: Statements, relation: Relation) -> list[str]:
    model = statements.model
    wanted = model.persists("relation") and model.description
    return statements.comment_on_relation(relation, model.description) if wanted else []


def column_comments(statements: Statements, relation: Relation, names: Sequence[str]) -> list[str]:
    """For the documented columns among `names`. One that is not quoted matches in any letter case."""
    folded = {name.lower(): name for name in names}
    texts, absent = {}, []
    for column in statements.model.columns.values():
        name = column["name"]
        stored = name if name in names or column.get("quote") else folded.get(name.lower(), name)
        if stored in names:
            texts[stored] = column.get("description") or ""
        else:
            absent.append(name)
    if absent:
        statements.model.warn(f"These documented columns are not in {relation}: {', '.join(absent)}.")
    return statements.comment_on_columns(relation, texts) if texts else []
