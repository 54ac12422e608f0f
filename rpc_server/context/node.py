"""The context that one node's templates and macros are rendered in."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from rpc_server.context.invocation import Invocation
from rpc_server.context.namespace import BUILT_IN
from rpc_server.context.nodes import Macro, Node
from rpc_server.context.queries import Queries
from rpc_server.context.resolver import Environment, Resolver
from rpc_server.context.unsupported import UNSUPPORTED
from rpc_server.errors import CompilationError, suggest
from rpc_server.templating import BASE_NAMES, MISSING, Context, MacroCode, Span

if TYPE_CHECKING:
    from rpc_server.adapters import Adapter, Session
    from rpc_server.config import ProjectConfig

# Noted in `reads` by a rendering whose result depends on what is in the warehouse.
WAREHOUSE = "the warehouse"

# Macros in dbt, and so also called as `dbt.name`, but Python here.
_PYTHON_MACROS = ("statement", "run_query")


class NodeContext(Context):
    """Names are resolved one at a time, so a rendering costs nothing for the macros that it does not call."""

    def __init__(
        self,
        factories: Mapping[str, Callable[[NodeContext], Any]],
        environment: Environment,
        invocation: Invocation,
        resolver: Resolver,
        session: Session | None = None,
        names: Mapping[str, Any] | None = None,
    ) -> None:
        """Make an empty context. `factories` make the names that are not macros. `names.new_context` passes dbt's."""
        super().__init__(None, invocation.scope)
        self._factories = factories
        self.environment = environment
        self.adapter: Adapter = environment.adapter
        self.project_config: ProjectConfig = environment.config
        self.invocation: Invocation = invocation
        self.resolver: Resolver = resolver
        self.execute: bool = resolver.execute
        self.vars: Mapping[str, Any] = environment.config.vars_for(resolver.package)
        # Names already resolved. Setting one replaces it; "package.macro" replaces a macro called that way.
        self.names: dict[str, Any] = dict(names) if names else {}
        # Every name, var and environment variable that was asked for, found or not: what the result depends on.
        self.reads: set[str] = set()
        # Unique ids of the macros that the node called itself, not through another macro.
        self.called: dict[str, None] = {}
        self.depth = 0
        self.spans: Sequence[Span] = ()
        # For passing on. What queries it goes through `session`.
        self.open_session = session
        self._search_path = environment.macros.search_path(resolver.package)
        self._builtins: dict[str, Any] = {}

    @property
    def node(self) -> Node | None:
        return self.resolver.node

    @property
    def session(self) -> Any:
        self.reads.add(WAREHOUSE)
        return self.open_session

    @cached_property
    def queries(self) -> Queries:
        return Queries(self)

    def close(self) -> None:
        """Forget the names that were resolved. They point back here, so only the slow collector would free them."""
        self.names.clear()
        self._builtins.clear()
        vars(self).pop("queries", None)

    def resolve(self, name: str) -> Any:
        value = self.names.get(name, MISSING)
        if value is MISSING:
            self.reads.add(name)
            if (value := self._look_up(name)) is not MISSING:
                self.names[name] = value
        return value

    def _look_up(self, name: str) -> Any:
        for macros in self._search_path:
            if name in macros:
                return BoundMacro(self, macros[name])
        packages = self.environment.macros.packages
        if name in packages:
            return Namespace(partial(self.package_macro, name), lambda: packages[name])
        if name in packages[BUILT_IN]:
            return BoundMacro(self, packages[BUILT_IN][name])
        return self.builtin(name)

    def builtin(self, name: str) -> Any:
        """Return what a name means when no macro hides it."""
        if name in self._factories:
            if name not in self._builtins:
                self.reads.add(name)
                self._builtins[name] = self._factories[name](self)
            return self._builtins[name]
        if name == "builtins":
            return Namespace(self.builtin, lambda: [*self._factories, *BASE_NAMES])
        if name == "context":
            return Namespace(self.resolve, self.visible_names, self.names)
        return BASE_NAMES.get(name) or UNSUPPORTED.get(name) or self._adapters_variant(name)

    def _adapters_variant(self, name: str) -> Any:
        """Return our default macro for a name of dbt's adapters, such as `postgres__create_table_as`, which
        projects call.
        """
        prefix, _, bare = name.partition("__")
        macro = bare and self.environment.macros.packages[BUILT_IN].get(f"default__{bare}")
        return BoundMacro(self, macro) if macro and prefix in self.adapter.dispatch_prefixes else MISSING

    def visible_names(self) -> list[str]:
        packages = self.environment.macros.packages
        tables = (*self._search_path, packages, packages[BUILT_IN], self._factories, BASE_NAMES, self.names)
        return list(dict.fromkeys(name for table in tables for name in table if "." not in name))

    def package_macro(self, package: str, name: str) -> Any:
        self.reads.add(name)
        if (replaced := self.names.get(f"{package}.{name}", MISSING)) is not MISSING:
            return replaced
        if macro := self.environment.macros.packages.get(package, {}).get(name):
            return BoundMacro(self, macro)
        if package == BUILT_IN and (name in _PYTHON_MACROS or name in UNSUPPORTED):
            return self.builtin(name)
        return self._adapters_variant(name) if package == BUILT_IN else MISSING

    def find_macro(self, name: str) -> Macro | None:
        self.reads.add(name.rpartition(".")[2])
        return self.environment.macros.find(name, self.resolver.package)

    def bind(self, macro: Macro) -> BoundMacro:
        return BoundMacro(self, macro)

    def call_macro(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        package, _, bare = name.rpartition(".")
        macro = self.package_macro(package, bare) if package else self.resolve(name)
        if not callable(macro):
            raise CompilationError(f"There is no macro named '{name}'.{suggest(name, self.visible_names())}")
        return macro(*args, **kwargs)

    def dispatch(self, macro_name: str, macro_namespace: str | None = None) -> BoundMacro:
        """Return the macro that `adapter.dispatch` means for this adapter, or raise."""
        if not (macro_namespace is None or isinstance(macro_namespace, str)):
            raise CompilationError("The macro_namespace of adapter.dispatch must be a string.")
        key = macro_name, macro_namespace, self.resolver.package
        if known := self.environment.dispatched.get(key):
            self.reads.update(known[1])
            return BoundMacro(self, known[0])
        if "." in macro_name:
            raise CompilationError(f"Give adapter.dispatch the package of '{macro_name}' as its second argument.")
        candidates, tried = self.environment.dispatch_candidates(macro_name, macro_namespace), []
        for name in candidates:
            tried.append(name.rpartition(".")[2])
            if found := self.find_macro(name):
                # Requests can name namespaces without end, so only the project's own are remembered.
                if macro_namespace is None or macro_namespace in self.environment.macros.packages:
                    self.environment.dispatched[key] = found, tried
                return BoundMacro(self, found)
        searched = ", ".join(candidates)
        raise CompilationError(f"In dispatch: No macro named '{macro_name}' found. Searched for: {searched}.")

    def render(self, text: str, *, file: str | None = None, line: int = 1, lenient: bool = False) -> str:
        return self._render(self.environment.engine.render, text, file, line, lenient)

    def render_mapped(self, text: str, *, file: str | None = None, line: int = 1) -> str:
        """Render as `render` does, and note in `spans` which part of `text` gave which part of the result."""
        rendered, self.spans = self._render(self.environment.engine.render_mapped, text, file, line, False)
        return str(rendered)

    def render_native(self, text: str, *, lenient: bool = False) -> Any:
        return self._render(self.environment.engine.render_native, text, None, 1, lenient)

    def _render(self, render: Callable[..., Any], text: str, file: str | None, line: int, lenient: bool) -> Any:
        outer, self.lenient = self.lenient, lenient
        try:
            return render(text, self, file=file, line=line)
        finally:
            self.lenient = outer


class BoundMacro:
    """A macro as templates hold it. Its names are the calling node's, wherever the macro was defined."""

    __slots__ = ("_code", "_context", "_macro")

    def __init__(self, context: NodeContext, macro: Macro) -> None:
        self._context = context
        self._macro = macro
        self._code: MacroCode | None = None

    @property
    def macro(self) -> dict[str, str]:
        macro = self._macro
        return {"name": macro.name, "package_name": macro.package_name, "unique_id": macro.unique_id}

    def get_name(self) -> str:
        return self._macro.name

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        context, macro = self._context, self._macro
        if not context.depth:
            context.called[macro.unique_id] = None
        if (code := self._code) is None:
            file = macro.original_file_path or None
            code = self._code = context.environment.engine.macro(macro.macro_sql, file=file, line=macro.line)
        context.depth += 1
        try:
            return code.call(context, args, kwargs)
        finally:
            context.depth -= 1

    def __repr__(self) -> str:
        return f"<macro {self._macro.name}>"


class Namespace(Mapping[str, Any]):
    """A dictionary in dbt (a package's macros, `builtins`, `context`) whose values are made when first read."""

    __slots__ = ("_find", "_keys", "_set")

    def __init__(self, find: Callable[[str], Any], keys: Callable[[], Any], store: dict[str, Any] | None = None):
        self._find = find
        self._keys = keys
        self._set = {} if store is None else store

    def __getitem__(self, name: str) -> Any:
        if name not in self._set:
            if not isinstance(name, str) or (value := self._find(name)) is MISSING:
                raise KeyError(name)
            self._set[name] = value
        return self._set[name]

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys([*self._keys(), *self._set]))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return True

    def update(self, /, *args: Any, **kwargs: Any) -> None:
        self._set.update(*args, **kwargs)

    def setdefault(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else self._set.setdefault(name, default)
