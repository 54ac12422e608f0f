"""How a session that may not write has PostgreSQL hold it to that.

A read-only transaction refuses even `create temporary table`. So the session opens an ordinary transaction that it
never commits, and makes it read-only inside a savepoint for each statement. SQL cannot lift that, but releasing the
savepoint does, for as long as it takes to define a temporary object.
"""

from __future__ import annotations

import re

from rpc_server.adapters.effects import CREATE, SELECT_INTO_TEMPORARY, Temporaries
from rpc_server.adapters.postgres.dialect import POSTGRES
from rpc_server.adapters.sqltext import Statement

SAVEPOINT = "savepoint rpc_server"
ON = "set local transaction_read_only = on"
GUARD = (SAVEPOINT, ON)
RELEASE = "release rpc_server"
UNDO = "rollback to rpc_server"
#: The SQLSTATE of a write in a read-only transaction.
REFUSED = "25006"

_AS = re.compile(r"[()]|\bas\b")
_DATA = re.compile(r"\bwith\s+(?P<no>no\s+)?data\s*\Z")


def definition_and_rows(statement: Statement, existing: Temporaries) -> tuple[Statement, Statement | None]:
    """Split `create temporary table ... as` in two, so that its query, which may call anything, runs read-only."""
    text, code = statement.text, POSTGRES.code_only(statement.text)
    created = CREATE.match(code, len(code) - len(code.lstrip()))
    if created is None and (into := SELECT_INTO_TEMPORARY.search(code)):
        name, query = text[slice(*into.span("name"))], text[: into.start()] + text[into.end() :]
        head = f"create temporary table {name} as "
    elif created and created["kind"] == "table" and (start := _query_start(code, created.end())):
        data = _DATA.search(code)
        if data and data["no"]:
            return statement, None
        name, head = text[slice(*created.span("name"))], text[:start]
        query = text[start : data.start() if data else None]
        bare = name.rpartition(".")[2].strip()
        if created["if_missing"] and (POSTGRES.stored(bare.strip('"'), '"' in bare),) in existing:
            return statement._replace(text=f"{head}{query}\nwith no data"), None
    else:
        return statement, None
    filling = f"insert into {name} {query}"
    return statement._replace(text=f"{head}{query}\nwith no data"), Statement(filling, filling, 0, True)


def _query_start(code: str, position: int) -> int | None:
    depth = 0
    for token in _AS.finditer(code, position):
        if token[0] == "as" and not depth:
            return token.end()
        depth += {"(": 1, ")": -1}.get(token[0], 0)
    return None
