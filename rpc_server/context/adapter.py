"""The `adapter` and `api` of templates. The real adapter, which holds credentials, stays behind private names."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from decimal import Decimal
from functools import wraps
from typing import TYPE_CHECKING, Any, TypeVar

from rpc_server.adapters import Adapter, Column, Relation, Session
from rpc_server.context.queries import Response
from rpc_server.context.tables import AgateTable
from rpc_server.errors import CompilationError

if TYPE_CHECKING:
    from rpc_server.context.node import NodeContext

Method = TypeVar("Method", bound=Callable[..., Any])

# Members of dbt's adapter that we lack. Any other unknown name is undefined, as in dbt.
_UNSUPPORTED = frozenset(
    {"connections", "get_partitions_metadata", "get_catalog_integration", "submit_python_job", "parse_index"}
    | {"store_relation", "location_exists"}
)
# Members that only materializations call, with the name in templates that has them.
_FOR_MATERIALIZATIONS = {
    "render_raw_columns_constraints": "statements",
    "render_raw_model_constraints": "statements",
    "get_hard_deletes_behavior": "snapshot_statements",
    "valid_snapshot_target": "snapshot_statements",
    "assert_valid_snapshot_target_given_strategy": "snapshot_statements",
}
_COMMON_FLAGS = {"enable_truthy_nulls_equals_macro": False}


def template_api(adapter: Adapter, quoting: Mapping[str, Any]) -> dict[str, Any]:
    return {"Relation": RelationFactory(adapter.Relation, quoting), "Column": adapter.Column}


class RelationFactory:
    """The relation class, with the project's quoting as the default of `create`."""

    def __init__(self, relation_class: type[Relation], quoting: Mapping[str, Any]) -> None:
        self._class, self._quoting = relation_class, relation_class.unaliased(quoting)

    def create(self, *args: Any, quote_policy: Any = None, **fields: Any) -> Relation:
        policy = self._class.get_default_quote_policy().updated(self._quoting).updated(quote_policy)
        return self._class.create(*args, **{"quote_policy": policy, **fields})

    def __getattr__(self, name: str) -> Any:
        if name == "mro":
            raise AttributeError(name)
        return getattr(self._class, name)


class BehaviorFlag:
    """One flag of `adapter.behavior`."""

    def __init__(self, value: bool) -> None:
        self.no_warn = self.setting = value

    def __bool__(self) -> bool:
        return self.setting


def _while_parsing(stand_in: Callable[[], Any]) -> Callable[[Method], Method]:
    """Return a decorator that makes a method give an empty answer while parsing, which never touches the warehouse."""

    def decorate(method: Any) -> Any:
        @wraps(method)
        def choose(self: TemplateAdapter, /, *args: Any, **kwargs: Any) -> Any:
            return method(self, *args, **kwargs) if self._execute else stand_in()

        return choose

    return decorate


_none, _list, _false = _while_parsing(lambda: None), _while_parsing(list), _while_parsing(bool)


class TemplateAdapter:
    """The `adapter` of templates.

    Where dbt's adapter does its work through a macro, so does this one, so that a project's override counts.
    """

    def __init__(self, host: NodeContext) -> None:
        self._host, self._adapter, self._execute = host, host.adapter, host.execute

    def __getattr__(self, name: str) -> Any:
        members = {} if name.startswith("_") else self._adapter.template_members(lambda: self._host.session)
        if name in members:
            return members[name]
        if name in _FOR_MATERIALIZATIONS:
            return getattr(self._host.builtin(_FOR_MATERIALIZATIONS[name]), name)
        if name in _UNSUPPORTED:
            raise CompilationError(f"adapter.{name} is not supported.")
        raise AttributeError(name)

    def __repr__(self) -> str:
        return f"<{self._adapter.type} adapter>"

    @property
    def _session(self) -> Session:
        return self._host.queries.session

    @property
    def _quoting(self) -> dict[str, Any]:
        return self._adapter.default_quoting | self._adapter.Relation.unaliased(self._host.project_config.root.quoting)

    # Names and settings.

    def dispatch(self, macro_name: str, macro_namespace: str | None = None, packages: Any = None) -> Any:
        if packages is not None:
            raise CompilationError("adapter.dispatch takes `macro_namespace` in place of `packages`.")
        return self._host.dispatch(macro_name, macro_namespace)

    def type(self) -> str:
        return self._adapter.type

    @property
    def Relation(self) -> RelationFactory:
        return RelationFactory(self._adapter.Relation, self._quoting)

    @property
    def Column(self) -> Any:
        return self._adapter.Column

    @property
    def config(self) -> dict[str, Any]:
        """The harmless part of dbt's runtime config."""
        config = self._host.project_config
        fields = {key: config.target[key] for key in ("profile_name", "target_name", "threads")}
        return fields | {"project_name": config.root.name, "version": config.root.version, "quoting": self._quoting}

    @property
    def behavior(self) -> dict[str, BehaviorFlag]:
        chosen = self._host.project_config.flags
        defaults = {**_COMMON_FLAGS, **self._adapter.behavior_flags}
        return {name: BehaviorFlag(bool(chosen.get(name, default))) for name, default in defaults.items()}

    def quote(self, identifier: object) -> str:
        return self._adapter.quote(identifier)

    def quote_as_configured(self, identifier: str, quote_key: str) -> str:
        return self.quote(identifier) if self._quoting.get(quote_key) else identifier

    def quote_seed_column(self, column: str, quote_config: bool | None) -> str:
        quoted = self._adapter.quotes_seed_columns if quote_config is None else quote_config
        return self.quote(column) if quoted else column

    def convert_type(self, agate_table: AgateTable, col_idx: int) -> str:
        column = agate_table.columns[col_idx]
        kind = column.data_type.kind
        whole = kind == "number" and all(Decimal(n) == Decimal(n).to_integral() for n in column.values_without_nulls())
        return self._adapter.dialect.value_types["integer" if whole else kind]

    def standardize_grants_dict(self, grants_table: AgateTable) -> dict[str, list[str]]:
        grants: dict[str, list[str]] = {}
        for row in grants_table:
            grants.setdefault(row["privilege_type"], []).append(row["grantee"])
        return grants

    @_none
    def get_incremental_strategy_macro(self, model_context: Any, strategy: str) -> Any:
        name = f"get_incremental_{strategy.replace('+', '_')}_sql"
        if not callable(macro := self._host.resolve(name)):
            raise CompilationError(f"The incremental strategy '{strategy}' needs a macro named '{name}'.")
        return macro

    def build_catalog_relation(self, config: Any) -> None:
        """Return None, since no relation belongs to a catalog integration."""

    # Statements.

    def execute(
        self, sql: str, auto_begin: bool = False, fetch: bool = False, limit: int | None = None
    ) -> tuple[Response, AgateTable]:
        return self._host.queries.execute(sql, auto_begin, fetch, limit)

    def add_query(
        self, sql: str, auto_begin: bool = True, bindings: Any = None, abridge_sql_log: bool = False
    ) -> tuple[None, None]:
        """Run SQL and return two Nones. dbt gives the driver's connection and cursor, which lead to credentials."""
        if bindings and self._execute:
            sql = self._host.builtin("statements").with_values(str(sql), bindings)
        self.execute(sql, auto_begin)
        return None, None

    @_none
    def commit(self) -> None:
        self._session.commit()

    # Reading the catalog.

    @_none
    def get_relation(self, database: str | None, schema: str, identifier: str, needs_information: bool = False) -> Any:
        """Return the relation of that name, be it inlined, outside or in the warehouse, or None."""
        if inlined := self._inlined(identifier):
            return inlined
        if self._reveal(identifier):
            return self._adapter.Relation.create(identifier=identifier, type="table")
        if self._adapter.dialect.case_sensitive_relations:
            schema, identifier = self._stored(schema, "schema"), self._stored(identifier, "identifier")
        found = self._session.get_relation(database and str(database), str(schema), str(identifier))
        if found and self._adapter.dialect.case_sensitive_relations:
            found.matches(None, str(schema), str(identifier))  # Refuses a match but for letter case.
        return found

    @_false
    def already_exists(self, schema: str, name: str) -> bool:
        return self.get_relation(self._adapter.database, schema, name) is not None

    @_list
    def list_relations(self, database: str | None, schema: str) -> list[Any]:
        return self._session.list_relations(database, schema)

    def list_relations_without_caching(self, schema_relation: Any) -> list[Any]:
        return self.list_relations(schema_relation.database, schema_relation.schema)

    def relations_table(self, schema_relation: Any) -> AgateTable:
        """Return what the built-in `list_relations_without_caching` macro gives."""
        found = self.list_relations_without_caching(schema_relation)
        rows = [(each.database, each.identifier, each.schema, each.type) for each in found]
        return AgateTable(("database", "name", "schema", "type"), rows)

    @_list
    def list_schemas(self, database: str | None = None) -> list[str]:
        return self._session.list_schemas(database and database.strip(self._adapter.Relation.quote_character))

    @_false
    def check_schema_exists(self, database: str | None, schema: str) -> bool:
        key = self._adapter.dialect.relation_key
        return key(self._stored(schema, "schema")) in map(key, self.list_schemas(database))

    @_list
    def get_columns_in_relation(self, relation: Any) -> list[Any]:
        return self._host.call_macro("get_columns_in_relation", relation)

    @_list
    def read_columns(self, relation: Any) -> list[Any]:
        """Return a relation's columns, for the built-in `get_columns_in_relation` macro."""
        if not isinstance(relation, Relation):
            relation = self._as_relation(relation)
        self._reveal(relation.identifier)
        if inlined := self._inlined(relation.identifier):
            return self.get_column_schema_from_query(f"select * from {inlined}")
        columns = self._session.get_columns(relation)
        return [leaf for column in columns for leaf in (column.flatten() if column.listed_flat else [column])]

    def get_columns_in_table(self, schema: str, identifier: str) -> list[Any]:
        return self.get_columns_in_relation(self.Relation.create(self._adapter.database, schema, identifier))

    def get_pseudocolumns_for_relation(self, relation: Any) -> list[Any]:
        return []

    @_list
    def get_column_schema_from_query(self, sql: str) -> list[Any]:
        return [
            leaf
            for column in self._session.describe(self._host.invocation.with_parents(sql))
            for leaf in column.flatten()
        ]

    def get_missing_columns(self, from_relation: Any, to_relation: Any) -> list[Any]:
        present = {column.name for column in self.get_columns_in_relation(to_relation)}
        return [column for column in self.get_columns_in_relation(from_relation) if column.name not in present]

    def _inlined(self, identifier: object) -> Any:
        return (parents := self._host.invocation.parents) and parents.inlined_relation(identifier)

    def _stored(self, name: object, part: str) -> str:
        """Return a part of a name as the warehouse keeps it, under the project's quoting or the name's own quotes."""
        dialect, text = self._adapter.dialect, str(name)
        bare = text.strip(dialect.quote_character)
        return bare if dialect.quote(bare) == text else dialect.stored(text, self._quoting[part])

    def _reveal(self, identifier: object) -> bool:
        """Return whether this names an outside table, and if so make its columns known to the warehouse."""
        outside = self._session.outside
        return outside is not None and bool(outside.reveal(str(identifier)))

    def _as_relation(self, value: Any) -> Any:
        """Return a relation for a node of `graph`, or for anything else with the parts of a name."""
        if not isinstance(value, Mapping):
            raise CompilationError(f"Expected a relation, such as ref() gives, and got {value!r}.")
        name = value.get("identifier") or value.get("alias") or value.get("name")
        return self.Relation.create(value.get("database"), value.get("schema"), name)

    # Changing the catalog.

    @_none
    def create_schema(self, relation: Any) -> None:
        self._change("create_schema", relation.without_identifier())

    @_none
    def drop_schema(self, relation: Any) -> None:
        self._change("drop_schema", relation.without_identifier())

    @_none
    def drop_relation(self, relation: Any) -> None:
        if relation.type is None:
            raise CompilationError(f"Tried to drop {relation}, but its type is not known. Use load_relation first.")
        self._host.call_macro("drop_relation", relation)

    @_none
    def truncate_relation(self, relation: Any) -> None:
        self._host.call_macro("truncate_relation", relation)

    @_none
    def rename_relation(self, from_relation: Any, to_relation: Any) -> None:
        self._host.call_macro("rename_relation", from_relation, to_relation)

    def expand_target_column_types(self, from_relation: Any, to_relation: Any) -> None:
        current: dict[str, Column] = {column.name: column for column in self.get_columns_in_relation(to_relation)}
        for wanted in self.get_columns_in_relation(from_relation):
            if wanted.name in current and current[wanted.name].can_expand_to(wanted):
                new_type = wanted.string_type(wanted.string_size())
                self._host.call_macro("alter_column_type", to_relation, wanted.name, new_type)

    def cache_added(self, *relations: Any) -> str:
        """Do nothing, since the session notices its own writes, so there is nothing to tell it."""
        return ""

    cache_dropped = cache_renamed = cache_added

    def _change(self, macro: str, relation: Any) -> None:
        """Call a macro that changes a relation. As in dbt it takes effect at once, but it commits no other work."""
        session = self._session
        by_itself = not session.in_transaction
        self._host.call_macro(macro, relation)
        if by_itself:
            session.commit()
