"""What parsing and linking rely on in a property file's entries. Other keys may hold anything, as they may in dbt."""

# Annotations are not postponed here: msgspec would compile each one from its text, at every launch.
from collections.abc import Mapping
from typing import Any, Required, TypedDict

Entry = dict[str, Any]


class _Constraint(TypedDict, total=False):
    to: str | None
    columns: list[str] | None


class _Labelled(TypedDict, total=False):
    meta: dict[Any, Any] | None
    tags: list[str] | str | None


class _Tested(_Labelled, total=False):
    description: str | None
    tests: list[str | dict[Any, Any]] | None
    data_tests: list[str | dict[Any, Any]] | None
    constraints: list[_Constraint] | None


class _Described(_Tested, total=False):
    config: dict[Any, Any] | None


class _ColumnFields(_Tested, total=False):
    config: _Labelled | None
    data_type: str | None


class _Named(TypedDict):
    name: str


class _Column(_ColumnFields, _Named):
    pass


class _VersionColumn(_ColumnFields, total=False):
    """A version's column. One with no name says which of the model's columns the version has."""

    name: str


class _Version(_Described, total=False):
    v: Required[str | float]
    columns: list[_VersionColumn] | None


class _Table(_Described, _Named, total=False):
    columns: list[_Column] | None
    identifier: str | None
    quoting: dict[str, bool | None] | None
    freshness: dict[str, Any] | None


class AnyEntry(_Table, total=False):
    """The shape of an entry whose section has none of its own."""

    tables: list[_Table] | None
    versions: list[_Version] | dict[str, Any] | None
    database: str | None
    schema: str | None


class _Model(AnyEntry, total=False):
    time_spine: dict[str, Any] | None


class _Given(TypedDict):
    input: str


class _Overrides(TypedDict, total=False):
    macros: dict[str, Any] | None
    vars: dict[str, Any] | None
    env_vars: dict[str, Any] | None


class _VersionRule(TypedDict, total=False):
    include: list[str | float] | None
    exclude: list[str | float] | None


class _UnitTest(_Described, _Named, total=False):
    model: str
    given: list[_Given]
    overrides: _Overrides | None
    versions: _VersionRule | None


class _SemanticModel(AnyEntry, total=False):
    measures: list[_Named] | None


class _Query(TypedDict, total=False):
    metrics: list[str] | None


class _SavedQuery(AnyEntry, total=False):
    query_params: _Query


class _Typed(TypedDict):
    data_type: str


class _Argument(_Typed, _Named):
    pass


class _Overload(TypedDict, total=False):
    defined_in: Required[str]
    arguments: list[_Argument] | None
    returns: _Typed | None


class _Function(AnyEntry, total=False):
    arguments: list[_Argument] | None
    returns: Required[_Typed]
    overloads: list[_Overload] | None


# By section. The rest have `AnyEntry`.
SHAPES: Mapping[str, type] = {
    "models": _Model,
    "functions": _Function,
    "unit_tests": _UnitTest,
    "semantic_models": _SemanticModel,
    "saved_queries": _SavedQuery,
}
