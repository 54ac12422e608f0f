"""Grants and comments: what to send so that a relation has those that its model asks for."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rpc_server.adapters.statements.model import as_list

if TYPE_CHECKING:
    from rpc_server.adapters.relation import Relation
    from rpc_server.adapters.session import Session
    from rpc_server.adapters.statements.base import Statements


# The grantees of each privilege.
Grants = dict[str, list[str]]


def grant_changes(
    statements: Statements, session: Session, relation: Relation, grants: Mapping[str, Any] | None, *, revoke: bool
) -> list[str]:
    extra, missing = grant_differences(statements, session, relation, grants, revoke=revoke)
    return [
        *(sql for privilege, grantees in extra.items() for sql in statements.revoke(relation, privilege, grantees)),
        *(sql for privilege, grantees in missing.items() for sql in statements.grant(relation, privilege, grantees)),
    ]


def grant_differences(
    statements: Statements, session: Session, relation: Relation, grants: Mapping[str, Any] | None, *, revoke: bool
) -> tuple[Grants, Grants]:
    """Return what to revoke and what to grant. With `revoke`, the relation may have grants already."""
    if not grants:
        return {}, {}
    if not statements.has_grants:
        statements.model.warn(f"{statements.adapter.type} has no grants, so the config `grants` has no effect.")
        return {}, {}
    wanted = {statements.privilege(privilege): as_list(grantees) for privilege, grantees in grants.items()}
    held: defaultdict[str, list[str]] = defaultdict(list)
    for privilege, grantee in _held(statements, session, relation) if revoke else ():
        held[statements.privilege(privilege)].append(grantee)
    extra = {privilege: _without(grantees, wanted.get(privilege, [])) for privilege, grantees in held.items()}
    missing = {privilege: _without(grantees, held.get(privilege, [])) for privilege, grantees in wanted.items()}
    return {key: each for key, each in extra.items() if each}, {key: each for key, each in missing.items() if each}


def _held(statements: Statements, session: Session, relation: Relation) -> Iterable[tuple[str, str]]:
    if (query := statements.model.own_macro("get_show_grant_sql", relation)) is None:
        return statements.current_grants(session, relation)
    return [(row["privilege_type"], row["grantee"]) for row in session.execute(str(query)).records()]


def _without(names: Sequence[str], others: Sequence[str]) -> list[str]:
    excluded = {name.strip('"`').lower() for name in others}
    return [name for name in names if name.strip('"`').lower() not in excluded]


def relation_comment(statements: Statements, relation: Relation) -> list[str]:
    return statements.comment_on_relation(relation, text) if (text := statements.model.comment) else []


def column_comments(statements: Statements, relation: Relation, names: Sequence[str]) -> list[str]:
    documented = documented_columns(statements, relation, statements.model.columns, names)
    texts = {name: column.get("description") or "" for name, column in documented.items()}
    return statements.comment_on_columns(relation, texts) if texts else []


def documented_columns(
    statements: Statements, relation: Relation, columns: Mapping[str, Any], names: Sequence[str]
) -> dict[str, Any]:
    """Return the `columns` that are among `names`, by those names. One that is not quoted matches in any case."""
    folded = {name.lower(): name for name in names}
    found, absent = {}, []
    for column in columns.values():
        name = column["name"]
        stored = name if name in names or column.get("quote") else folded.get(name.lower(), name)
        if stored in names:
            found[stored] = column
        else:
            absent.append(name)
    if absent:
        statements.model.warn(f"These documented columns are not in {relation}: {', '.join(absent)}.")
    return found
