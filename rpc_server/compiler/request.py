"""The temporary node of a request, and the macros that it defines for itself."""

from __future__ import annotations

import re

from msgspec.structs import asdict, replace

from rpc_server.context.invocation import Invocation
from rpc_server.context.nodes import Macro, Node, RPCNode
from rpc_server.context.resolver import Environment
from rpc_server.errors import CompilationError
from rpc_server.manifest.parsers.base import Parser
from rpc_server.manifest.parsers.blocks import MACRO_BLOCKS, macro_of
from rpc_server.manifest.parsers.code import record_code
from rpc_server.manifest.project import Project
from rpc_server.templating import find_blocks

_DEFINES = re.compile(r"\{%[-+]?\s*(?:macro|test|data_test|materialization|snapshot)\b")
_NOT_A_LINE_BREAK = re.compile(r"[^\n]")


def new_request(project: Project, sql: str, name: str | None, model: Node | None, macros: str | None) -> RPCNode:
    """Return a node that costs next to nothing to make: its config and place are worked out by `parse_request`."""
    package = model.package_name if model else project.config.root.name
    own: list[Macro] = [macro_of(block, package, "") for block in find_blocks(macros, MACRO_BLOCKS)] if macros else []
    code = template = sql = sql.removeprefix("\ufeff")
    if _DEFINES.search(sql):
        code, template = _without_blocks(
            sql, package, own, in_snapshot=bool(model and model.resource_type == "snapshot")
        )
    if model:
        emptied = replace(
            model, raw_code=code.strip(), line=1, refs=(), sources=(), metrics=(), functions=(), macros=()
        )
        return RPCNode(**asdict(emptied), template=template.rstrip(), own_macros=tuple(own), model=model)
    name = name or "request"
    return RPCNode(
        unique_id=f"rpc.{package}.{name}",
        resource_type="rpc",
        name=name,
        package_name=package,
        path=f"rpc/{name}",
        original_file_path="from remote system.sql",
        fqn=[package, "rpc", name],
        alias=name,
        raw_code=code,
        template=template,
        own_macros=tuple(own),
    )


def _without_blocks(sql: str, package: str, macros: list[Macro], *, in_snapshot: bool) -> tuple[str, str]:
    """Return the SQL with its macros cut out, and with them turned into comments of the same shape."""
    code, template, done = [], [], 0
    for block in find_blocks(sql, (*MACRO_BLOCKS, "snapshot") if in_snapshot else MACRO_BLOCKS):
        cuts = [(block.start, block.end)]
        if block.kind == "snapshot":
            body = block.start + block.text.index(block.body, block.text.index("%}"))
            cuts = [(block.start, body), (body + len(block.body), block.end)]
        else:
            macros.append(macro_of(block, package, ""))
        for start, end in cuts:
            blank = _NOT_A_LINE_BREAK.sub(" ", sql[start:end]).replace("  ", "", 1)
            code.append(sql[done:start])
            template += [sql[done:start], "{#", "".join(blank.rsplit("  ", 1)), "#}"]
            done = end
    return "".join([*code, sql[done:]]), "".join([*template, sql[done:]])


def parse_request(environment: Environment, invocation: Invocation, request: RPCNode) -> RPCNode:
    """Render a request as dbt would while parsing. In a model's place, it keeps the configs that it does not set."""
    parser = Parser(environment, invocation, {})
    node = replace(
        request, database=environment.adapter.database, schema=environment.adapter.schema, alias=request.name
    )
    parser.merge_config(node)
    context = record_code(parser, node, request.template, None)
    if (model := request.model) is not None:
        if all(model.config_call.get(key) == value for key, value in node.config_call.items()):
            place = {name: getattr(model, name) for name in ("config", "database", "schema", "alias")}
            return replace(node, config_call=model.config_call, macros=tuple(context.called), **place)
        node.config_call = {**model.config_call, **node.config_call}
    elif node.config_call.get("enabled") is False:
        raise CompilationError("Trying to compile a node that is disabled. Take `enabled=false` out of its config.")
    parser.finish(node, context)
    return node
