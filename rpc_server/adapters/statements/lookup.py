"""Which of some relations exist, and as what."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rpc_server.errors import CompilationError

if TYPE_CHECKING:
    from rpc_server.adapters.relation import Relation
    from rpc_server.adapters.session import Session


def find_in_listing(session: Session, wanted: list[Relation]) -> list[Relation | None]:
    """Each relation as the warehouse has it, or None. One listing serves for all, as they share a schema."""
    target, strict = wanted[0], session.adapter.case_sensitive

    def stored(name: str | None, quoted: bool) -> str:
        return str(name) if strict and quoted else str(name).lower()

    policy = target.quote_policy
    listed = {
        stored(relation.identifier, True): relation
        for relation in session.list_relations(target.database, target.schema or "")
        if stored(relation.schema, True) == stored(target.schema, policy.schema)
    }
    found = [listed.get(stored(relation.identifier, policy.identifier)) for relation in wanted]
    if (
        strict
        and not found[0]
        and (other := next((n for n in listed if n.lower() == stored(target.name, False)), None))
    ):
        raise CompilationError(
            f"{target} differs only in letter case from {listed[other]}, which exists. Drop or rename that one, so "
            "that it is clear which is meant."
        )
    return [
        match.incorporate(path=relation.path, quote_policy=policy) if match else None
        for relation, match in zip(wanted, found, strict=True)
    ]
