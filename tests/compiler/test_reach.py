from collections.abc import Mapping

import pytest

from rpc_server.adapters import Adapter, Session
from rpc_server.cancellation import Scope
from rpc_server.compiler import Compiler
from rpc_server.config import Profile, ProjectConfig
from rpc_server.context.invocation import Invocation
from rpc_server.context.node import NodeContext
from rpc_server.context.nodes import Node
from rpc_server.manifest.parsers.base import Parser
from tests.support.project import Loaded

PASSWORD = "correct-horse"
PROFILE = f"""shop: {{target: dev, outputs: {{dev:
  {{type: postgres, host: 127.0.0.1, port: 1, user: u, password: {PASSWORD}, dbname: d, schema: s}}}}}}"""


def public_values(value):
    if isinstance(value, Mapping):
        yield from ((f"[{key!r}]", value[key]) for key in list(value))
    elif isinstance(value, list | tuple | set):
        yield from ((f"[{index}]", item) for index, item in enumerate(value))
    if not isinstance(value, str | int | float):
        yield from ((f".{name}", getattr(value, name, None)) for name in dir(value) if not name.startswith("_"))


@pytest.fixture
def project(tmp_path):
    return Loaded(tmp_path, {"profiles.yml": PROFILE, "models/a.sql": "select 1"}).project


def reachable(project, parsing):
    invocation, node = Invocation(Scope()), project.manifest.nodes["model.shop.a"]
    with project.adapter.session(invocation.scope) as session:
        parser, compiler = Parser(project, invocation, {}), Compiler(project, invocation)
        context = parser.context(node)[0] if parsing else compiler.context(node, session)
        level = [(name, context.resolve(name)) for name in context.visible_names() if name != "context"]
        for _ in range(3):
            level += [(path + step, item) for path, value in level for step, item in public_values(value)]
            level = list({id(value): (path, value) for path, value in level}.values())
    return level


@pytest.mark.parametrize("parsing", [True, False])
def test_two_renderings_share_nothing_that_a_template_can_change(project, parsing):
    first, second = reachable(project, parsing), reachable(project, parsing)
    changeable = {id(value) for _, value in first if isinstance(value, dict | list | set)}
    assert [path for path, value in second if id(value) in changeable] == []


@pytest.mark.parametrize("parsing", [True, False])
def test_no_chain_of_public_names_leads_to_a_credential_or_to_shared_state(project, parsing):
    level = reachable(project, parsing)
    assert len(level) > 1000
    inside = (NodeContext, ProjectConfig, Profile, Adapter, Session, Node, Scope, Invocation)
    assert [path for path, value in level if isinstance(value, inside) or value == PASSWORD] == []
