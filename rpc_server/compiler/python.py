"""Python code as an engine runs it: the model's own, then a postscript that gives it its `dbt` argument."""

from __future__ import annotations

import json
from typing import Any

from rpc_server.compiler.ctes import splice
from rpc_server.context.node import NodeContext
from rpc_server.context.nodes import Node

# It follows the model's own code, and is text because an engine may run it on another machine.
_DBT_OBJECT = '''

class dbtObj:
    """The `dbt` argument of the model."""

    facts = __import__("json").loads({facts!r})

    class Config:
        def __call__(self, **configs):
            """These were read when the model was parsed."""

        def get(self, key, default=None):
            value = dbtObj.facts["config"].get(key)
            return default if value is None else value

        def meta_get(self, key, default=None):
            return self.get("meta", {{}}).get(key, default)

    class This:
        def __init__(self):
            self.database, self.schema, self.identifier, self._name = dbtObj.facts["this"]

        def __repr__(self):
            return self._name

    def __init__(self, dbt_load_df_function):
        self._load = dbt_load_df_function
        self.config, self.this, self.is_incremental = self.Config(), self.This(), self.facts["is_incremental"]

    def ref(self, *names, v=None, version=None):
        return self._read("ref", [*names, f"v{{v or version}}"] if v or version else names)

    def source(self, *names):
        return self._read("source", names)

    def _read(self, function, names):
        relation = self.facts[function].get(".".join(names))
        if relation is None:
            raise LookupError(f"dbt.{{function}} was not called with {{list(names)}} as constants, so it is no parent.")
        return self._load(relation)
'''


def python_postscript(context: NodeContext, node: Node, ctes: list[tuple[str, str]]) -> str:
    """Return the code that follows a Python model's own. `ctes` are those of the compiled node."""
    call, this = context.call_macro, context.environment.relation(node)

    def name(relation: Any) -> str:
        """Return what `load` is given for a relation.

        A project's own `ref` may give text. An ephemeral model is a query in brackets.
        """
        if isinstance(relation, str):
            return relation
        if relation.is_cte:
            query = splice(f"select * from {relation}", [text for _, text in ctes], context.environment.adapter.dialect)
            return f"({query})"
        return relation.render()

    refs = {}
    for ref in node.refs:
        names = [ref.package, ref.name] if ref.package else [ref.name]
        refs[".".join([*names, f"v{ref.version}"] if ref.version else names)] = name(call("ref", *names, v=ref.version))
    facts = {
        "ref": refs,
        "source": {".".join(source): name(call("source", *source)) for source in node.sources},
        "config": node.config,
        "this": [this.database, this.schema, this.identifier, str(this)],
        "is_incremental": bool(call("is_incremental")),
    }
    return _DBT_OBJECT.format(facts=json.dumps(facts, default=str))
