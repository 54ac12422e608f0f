import pytest

from rpc_server.cancellation import Scope
from rpc_server.templating import BASE_NAMES, MISSING, Context, Engine, find_blocks


class Templates:
    """An engine with dbt's base names, and the macros of one file in its context."""

    def __init__(self):
        self.engine = Engine()
        self.scope = Scope()
        self.macros = {}

    def define(self, source):
        for block in find_blocks(source, ("macro", "test", "materialization")):
            self.macros[block.macro_name] = self.engine.macro(block.text, file="macros.sql", line=block.line)

    def context(self, lenient=False, **names):
        def resolve(name):
            if name in self.macros:
                return lambda *args, **kwargs: self.macros[name].call(context, args, kwargs)
            return names.get(name, BASE_NAMES.get(name, MISSING))

        context = Context(resolve, self.scope, lenient=lenient)
        return context

    def render(self, source, **names):
        return self.engine.render(source, self.context(**names), file="model.sql")

    def native(self, source, **names):
        return self.engine.render_native(source, self.context(**names), file="model.sql")


@pytest.fixture
def templates():
    return Templates()
