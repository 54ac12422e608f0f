"""How artifacts spell their values."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import msgspec

if TYPE_CHECKING:
    from rpc_server.compiler import Compiled

# The hook also spells the keys that YAML allows and JSON does not, such as `on` and `null`.
to_json = msgspec.json.Encoder(enc_hook=str).encode


def compiled_fields(compiled: Compiled) -> dict[str, Any]:
    """Return the members that compiling adds to a node."""
    ctes = [{"id": unique_id, "sql": sql} for unique_id, sql in compiled.ctes]
    return {"compiled": True, "compiled_code": compiled.sql, "extra_ctes": ctes, "extra_ctes_injected": True}
