"""Relations: immutable names of tables and views, with the members that dbt's templates expect."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from datetime import datetime
from enum import StrEnum
from functools import cached_property
from types import MappingProxyType
from typing import Any, ClassVar, Self

from msgspec import Struct, structs

from rpc_server.errors import CompilationError

PARTS = ("database", "schema", "identifier")


class RelationType(StrEnum):
    """The kinds of relation, under dbt's names."""

    Table = "table"
    View = "view"
    CTE = "cte"
    MaterializedView = "materialized_view"
    Ephemeral = "ephemeral"
    External = "external"
    PointerTable = "pointer_table"
    Function = "function"


class _Parts(Struct, frozen=True):
    """One value for each part of a name. Templates read these as attributes and as keys."""

    def get_part(self, key: str) -> Any:
        return getattr(self, key)

    def get(self, key: str, default: Any = None) -> Any:
        return getattr(self, key) if key in PARTS else default

    def replace(self, **changes: Any) -> Self:
        return structs.replace(self, **changes)

    def to_dict(self, omit_none: bool = False) -> dict[str, Any]:
        return {key: value for key, value in structs.asdict(self).items() if value is not None or not omit_none}


class Path(_Parts, frozen=True):
    """The three parts of a relation's name."""

    database: str | None = None
    schema: str | None = None
    identifier: str | None = None


class Policy(_Parts, frozen=True):
    """For each part of a name, whether it is quoted or whether it is included."""

    database: bool = True
    schema: bool = True
    identifier: bool = True

    def updated(self, changes: Mapping[str, Any] | Policy | None) -> Policy:
        """Return this policy, with the parts that `changes` has an opinion on."""
        if not changes:
            return self
        return self.replace(**{key: bool(value) for key in PARTS if (value := changes.get(key)) is not None})


class EventTimeFilter(Struct, frozen=True):
    """The span of event time to which a microbatch or a sample narrows a relation."""

    field_name: str
    start: datetime | None = None
    end: datetime | None = None


class Relation(Struct, frozen=True, dict=True):
    """The name of a table or a view, which renders as SQL.

    A subclass may add fields: `create` and `incorporate` accept them by name.
    """

    database: str | None = None
    schema: str | None = None
    identifier: str | None = None
    type: str | None = None
    quote_policy: Policy = Policy()
    include_policy: Policy = Policy()
    limit: int | None = None
    event_time_filter: EventTimeFilter | None = None
    information_schema_view: str | None = None
    dbt_created: bool = False

    quote_character: ClassVar[str] = '"'
    #: Whether a subquery in `from` needs a name.
    require_alias: ClassVar[bool] = True
    #: The warehouse's own words for the parts of a name, such as `dataset`, which dbt takes in configs and sources.
    part_aliases: ClassVar[Mapping[str, str]] = MappingProxyType({})
    #: How a microbatch's filter reads the column that `event_time` names.
    event_time_column: ClassVar[str] = "{}"
    #: How it writes the start and the end.
    event_time_bound: ClassVar[str] = "'{}'"
    renameable_relations: ClassVar[frozenset[str]] = frozenset()
    replaceable_relations: ClassVar[frozenset[str]] = frozenset()

    get_relation_type: ClassVar[Any] = RelationType
    Table: ClassVar[str] = "table"
    View: ClassVar[str] = "view"
    CTE: ClassVar[str] = "cte"
    MaterializedView: ClassVar[str] = "materialized_view"
    External: ClassVar[str] = "external"

    @classmethod
    def create(
        cls,
        database: str | None = None,
        schema: str | None = None,
        identifier: str | None = None,
        type: str | None = None,
        quote_policy: Mapping[str, Any] | Policy | None = None,
        **fields: Any,
    ) -> Self:
        policy = cls.get_default_quote_policy().updated(cls.unaliased(quote_policy))
        relation = cls(_text(database), _text(schema), _text(identifier), _text(type), policy)
        return relation.incorporate(**fields) if fields else relation

    @classmethod
    def unaliased(cls, settings: Any) -> Any:
        """Return `settings` with dbt's name for each key that is one of `part_aliases`."""
        if not cls.part_aliases or not isinstance(settings, dict):
            return settings
        for alias in cls.part_aliases.keys() & settings.keys():
            if cls.part_aliases[alias] in settings:
                raise CompilationError(f"`{alias}` and `{cls.part_aliases[alias]}` mean the same. Keep one.")
        return {cls.part_aliases.get(key, key): value for key, value in settings.items()}

    @classmethod
    def create_ephemeral(cls, identifier: str, **fields: Any) -> Self:
        """Return the name of an ephemeral model's CTE."""
        return cls.create(None, None, cls.add_ephemeral_prefix(identifier), cls.CTE, {"identifier": False}, **fields)

    @classmethod
    def get_default_quote_policy(cls) -> Policy:
        return Policy()

    @classmethod
    def get_default_include_policy(cls) -> Policy:
        return Policy()

    @staticmethod
    def add_ephemeral_prefix(name: str) -> str:
        return f"__dbt__cte__{name}"

    @classmethod
    def scd_args(cls, primary_key: str | list[str], updated_at: str) -> list[str]:
        return [*(primary_key if isinstance(primary_key, list) else [primary_key]), updated_at]

    @classmethod
    def quoted(cls, identifier: object) -> str:
        mark = cls.quote_character
        return f"{mark}{str(identifier).replace(mark, mark * 2)}{mark}"

    def incorporate(self, **changes: Any) -> Self:
        """Return a copy with changes.

        As in dbt, the parts of the name go under `path`, and unknown keys have no effect.
        """
        fields = {key: value for key, value in changes.items() if key in self.__struct_fields__ and key not in PARTS}
        for key in fields.keys() & {"quote_policy", "include_policy"}:
            fields[key] = getattr(self, key).updated(fields[key])
        path = changes.get("path") or {}
        parts = path.to_dict() if isinstance(path, Path) else path
        fields.update({key: _text(parts[key]) for key in PARTS if key in parts})
        return type(self)(**(structs.asdict(self) | fields))

    replace = incorporate

    def replace_path(self, **parts: str | None) -> Self:
        return self.incorporate(path=parts)

    def quote(self, database: bool | None = None, schema: bool | None = None, identifier: bool | None = None) -> Self:
        return self.incorporate(quote_policy={"database": database, "schema": schema, "identifier": identifier})

    def include(self, database: bool | None = None, schema: bool | None = None, identifier: bool | None = None) -> Self:
        return self.incorporate(include_policy={"database": database, "schema": schema, "identifier": identifier})

    def without_identifier(self) -> Self:
        return self.incorporate(path={"identifier": None}, include_policy={"identifier": False})

    def information_schema(self, view_name: object = None) -> Self:
        """Return the `information_schema` of this relation's database, or one of its views."""
        return type(self)(
            self.database,
            None,
            "INFORMATION_SCHEMA",
            self.View,
            self.quote_policy.replace(identifier=False),
            Policy(schema=False),
            information_schema_view=view_name if isinstance(view_name, str) else None,
        )

    def information_schema_only(self) -> Self:
        return self.information_schema()

    def matches(self, database: str | None = None, schema: str | None = None, identifier: str | None = None) -> bool:
        """Whether this has the given parts. A match but for letter case is an error, as in dbt: it would be a guess."""
        pairs = [
            (str(getattr(self, key)), wanted)
            for key, wanted in zip(PARTS, (database, schema, identifier), strict=True)
            if wanted is not None
        ]
        if not pairs:
            raise CompilationError("Relation.matches needs a database, a schema or an identifier.")
        if all(own == wanted for own, wanted in pairs):
            return True
        if all(own.lower() == wanted.lower().strip(self.quote_character) for own, wanted in pairs):
            raise CompilationError(
                f"Looked for {self.create(database, schema, identifier)} and found {self}, which differs only in "
                "letter case or quotes. Drop or rename it, so that it is clear which one is meant."
            )
        return False

    def render(self) -> str:
        """Return the name alone, without the row limit or time filter that `str` adds."""
        return self._name

    @cached_property
    def _name(self) -> str:
        parts = [
            self.quoted(part) if getattr(self.quote_policy, key) else part
            for key in PARTS
            if (part := getattr(self, key)) is not None and getattr(self.include_policy, key)
        ]
        if self.information_schema_view is not None:
            parts.append(self.information_schema_view)
        return ".".join(parts)

    def render_limited(self) -> str:
        if self.limit is None:
            return self.render()
        clause = f"limit {self.limit}" if self.limit else "where false limit 0"
        return self._subquery(self.render(), clause, "limit")

    def render_event_time_filtered(self, rendered: str | None = None) -> str:
        """Return the name as a subquery of the rows in the event time filter, or as it is if there is none."""
        rendered = rendered or self.render()
        if (window := self.event_time_filter) is None:
            return rendered
        bounds = ((">=", window.start), ("<", window.end))
        column = self.event_time_column.format(window.field_name)
        condition = " and ".join(
            f"{column} {sign} {self.event_time_bound.format(moment)}" for sign, moment in bounds if moment
        )
        return self._subquery(rendered, f"where {condition}", "et_filter") if condition else rendered

    def _subquery(self, source: str, clause: str, purpose: str) -> str:
        alias = f" _dbt_{purpose}_subq_{self.identifier}" if self.require_alias else ""
        return f"(select * from {source} {clause}){alias}"

    def get(self, key: str, default: Any = None) -> Any:
        return default if key.startswith("_") else getattr(self, key, default)

    def __getitem__(self, key: str) -> Any:
        if not isinstance(key, str) or (value := self.get(key, KeyError)) is KeyError:
            raise KeyError(key)
        return value

    def __iter__(self) -> Iterator[str]:
        return iter(self.to_dict())

    def __len__(self) -> int:
        return len(self.__struct_fields__) - len(PARTS) + 1

    def keys(self) -> list[str]:
        return list(self)

    def values(self) -> list[Any]:
        return [self[key] for key in self]

    def items(self) -> list[tuple[str, Any]]:
        return [(key, self[key]) for key in self]

    def to_dict(self, omit_none: bool = False) -> dict[str, Any]:
        fields = {key: value for key, value in structs.asdict(self).items() if key not in PARTS} | {"path": self.path}
        return {
            key: value.to_dict(omit_none) if isinstance(value, _Parts) else value
            for key, value in fields.items()
            if value is not None or not omit_none
        }

    @property
    def metadata(self) -> dict[str, str]:
        """The class's name. Packages tell a relation from a string by `relation.get('metadata').type`."""
        return {"type": type(self).__name__}

    @property
    def path(self) -> Path:
        return Path(self.database, self.schema, self.identifier)

    @property
    def name(self) -> str | None:
        return self.identifier

    table = name

    @property
    def is_table(self) -> bool:
        return self.type == self.Table

    @property
    def is_view(self) -> bool:
        return self.type == self.View

    @property
    def is_cte(self) -> bool:
        return self.type == self.CTE

    @property
    def is_materialized_view(self) -> bool:
        return self.type == self.MaterializedView

    @property
    def is_pointer(self) -> bool:
        return self.type == RelationType.PointerTable

    @property
    def is_function(self) -> bool:
        return self.type == RelationType.Function

    @property
    def can_be_renamed(self) -> bool:
        return self.type in self.renameable_relations

    @property
    def can_be_replaced(self) -> bool:
        return self.type in self.replaceable_relations

    def __str__(self) -> str:
        if self.limit is None and self.event_time_filter is None:
            return self.render()
        return self.render_event_time_filtered(self.render_limited())

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.render()}>"


# Packages check an argument with `is mapping`, which holds for dbt's relations.
Mapping.register(Relation)


def kind_of(relation: Relation) -> str:
    """Return the words for a relation in DDL, such as `materialized view`."""
    return str(relation.type or "table").replace("_", " ")


def _text(value: object) -> str | None:
    return None if value is None else str(value)
