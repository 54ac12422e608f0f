"""What the adapter tests share: an adapter built from a profile's output, and short ways to query it."""

import json
from contextlib import closing
from decimal import Decimal
from types import SimpleNamespace

from rpc_server.adapters import create_adapter
from rpc_server.cancellation import Scope
from rpc_server.redaction import Secrets


def adapter_for(output, project_dir, secrets=None, confined=False):
    """A context manager."""
    profile = SimpleNamespace(type=output["type"], threads=output.get("threads", 1), settings=output, confined=confined)
    return closing(create_adapter(profile, project_dir, secrets or Secrets()))


def run(adapter, sql, scope=None, **options):
    """One request, as `run_sql` makes it. The rows are strict JSON, read without rounding."""
    with adapter.session(scope or Scope(), writes=True) as session:
        session.begin()
        table = session.run(sql, **options)
    rows = json.loads(bytes(table.rows), parse_float=Decimal, parse_constant=_refuse)
    return SimpleNamespace(names=table.column_names, types=table.column_types, rows=rows, truncated=table.truncated)


def value(adapter, expression):
    ((only,),) = run(adapter, f"select {expression}").rows
    return only


def _refuse(constant):
    raise AssertionError(f"{constant} is not JSON")
