"""Unit tests: a model's SQL over given rows, against the rows expected. They write nothing."""

from __future__ import annotations

import ast
from typing import Any

from rpc_server.adapters import Column, Relation, Session
from rpc_server.artifacts.results import NodeOutcome, Status
from rpc_server.compiler import Compiled, Compiler
from rpc_server.context.nodes import Node, Ref, UnitTest
from rpc_server.errors import CompilationError, DatabaseError
from rpc_server.manifest.manifest import Manifest
from rpc_server.materializations.fixtures import named_columns, rows_sql
from rpc_server.materializations.row_diff import describe_difference

_HEADER_FLAG = "require_sql_header_in_test_configs"


def compile_unit_test(test: Node, compiler: Compiler, session: Session) -> Compiled:
    """Return the tested model's SQL, reading a CTE of given rows in place of each of its inputs."""
    model = _tested_model(test, compiler.project.manifest)
    inputs = _Inputs(test, model, compiler, session)
    overrides = dict(_definition(test).overrides or {})
    # What is in the warehouse must not decide which branch of the model is tested.
    overrides["macros"] = {"is_incremental": False, **(overrides.get("macros") or {})}
    names = {"this": inputs.this()}
    sql = compiler.compile(model, session, names=names, relations=inputs.replace, overrides=overrides).sql
    ctes = ",\n".join(f"{relation} as (\n{rows}\n)" for relation, rows in inputs.ctes.values())
    return Compiled(test, f"with {ctes}\nselect * from (\n{sql}\n) as tested" if ctes else sql)


def run_unit_test(compiled: Compiled, compiler: Compiler, session: Session) -> NodeOutcome:
    """Run a compiled unit test, and return whether its rows are the expected ones, with any difference."""
    test = compiled.node
    expect = _definition(test).expect
    if (header := test.config.get("sql_header")) and compiler.project.config.flags.get(_HEADER_FLAG):
        session.execute_for_template(header, fetch=False)
    columns = session.describe(compiled.sql)
    if isinstance(expect.rows, str):
        expected_sql = expect.rows
    else:
        rows = expect.rows or []
        columns = named_columns(rows, columns, "the expected rows") or columns
        model = _tested_model(test, compiler.project.manifest)
        expected_sql = rows_sql(rows, columns, compiler.context(model, session), exact=True)
    # In one union, the database brings both sides to the same types.
    listed = ", ".join(column.quoted for column in columns)
    result = session.execute(
        f"select 1 as is_actual, {listed} from (\n{compiled.sql}\n) as actual_rows\n"
        f"union all\nselect 0 as is_actual, {listed} from (\n{expected_sql}\n) as expected_rows"
    )
    expected, actual = ([row[1:] for row in result.rows if row[0] == side] for side in (0, 1))
    difference = describe_difference([column.name for column in columns], expected, actual)
    response = {"_message": result.message}
    return (
        NodeOutcome(Status.FAIL, difference, 1, response) if difference else NodeOutcome(Status.PASS, None, 0, response)
    )


def _definition(test: Node) -> UnitTest:
    assert test.unit_test
    return test.unit_test


def _tested_model(test: Node, manifest: Manifest) -> Node:
    model = manifest.resources[manifest.parents[test.unique_id][0]]
    if model.language != "sql":
        raise CompilationError(f"Unit tests of Python models are not supported, and '{model.name}' is one.")
    return model


class _Inputs:
    """The `given` entries. Each becomes a CTE when the model first asks for it."""

    def __init__(self, test: Node, model: Node, compiler: Compiler, session: Session) -> None:
        self._model = model
        self._compiler = compiler
        self._session = session
        self._context = compiler.context(model, session)
        manifest = compiler.project.manifest
        self._given = {_input_node(entry.input, model, manifest).unique_id: entry for entry in _definition(test).given}
        self.ctes: dict[str, tuple[Relation, str]] = {}

    def has(self, node: Node) -> bool:
        return node.unique_id in self._given

    def this(self) -> Relation:
        model = self._model
        relation = self._compiler.invocation.deferred.get(model.unique_id) or self._compiler.project.relation(model)
        return self.replace(model, relation) if self.has(model) else relation

    def replace(self, target: Node, relation: Relation) -> Relation:
        if target.unique_id not in self.ctes:
            if not self.has(target):
                raise CompilationError(f"The model reads '{target.name}', which the unit test's `given` leaves out.")
            self.ctes[target.unique_id] = (self._cte(target), self._rows_sql(target, relation))
        return self.ctes[target.unique_id][0]

    def _cte(self, target: Node) -> Relation:
        """Return an input's CTE, named as dbt names it, and numbered where another input or an ephemeral has the
        name.
        """
        create = self._session.adapter.Relation.create_ephemeral
        taken = target.is_ephemeral or any(relation == create(target.alias) for relation, _ in self.ctes.values())
        return create(f"{target.alias}_{len(self.ctes)}" if taken else target.alias)

    def _rows_sql(self, target: Node, relation: Relation) -> str:
        entry = self._given[target.unique_id]
        if isinstance(entry.rows, str):
            return self._context.render(entry.rows)
        rows = entry.rows or []
        columns = self._columns(target, relation)
        named_columns(rows, columns, f"the rows given for '{target.name}'")
        return rows_sql(rows, columns, self._context)

    def _columns(self, target: Node, relation: Relation) -> list[Column]:
        sql = self._compiler.compile(target, self._session).sql if target.is_ephemeral else f"select * from {relation}"
        try:
            return self._session.describe(sql)
        except DatabaseError as error:
            raise DatabaseError(
                f"The rows given for '{target.name}' take their types from it, and it cannot be read. Build it first "
                f"(`empty` is enough), or give them as `format: sql`. {error.message}"
            ) from None


def _input_node(text: str, model: Node, manifest: Manifest) -> Node:
    found: Node | None
    match _call(text):
        case ("this", [], _):
            found = model
        case ("ref", [*package, str(name)], options) if len(package) < 2:
            version = options.get("version", options.get("v"))
            found = manifest.find_ref(Ref(name, package[0] if package else None, version), model.package_name)
        case ("source", [str(source), str(table)], _):
            found = manifest.find_source(source, table, model.package_name)
        case _:
            raise CompilationError(f"An input is `ref(...)`, `source(...)` or `this`, with plain values. Found: {text}")
    if found is None:
        raise CompilationError(f"The input {text} is not in the project.")
    return found


def _call(text: str) -> tuple[str, list[Any], dict[str | None, Any]] | None:
    """Return a name, or a call with literal arguments, taken apart."""
    try:
        match ast.parse(text.strip(), mode="eval").body:
            case ast.Name(name):
                return name, [], {}
            case ast.Call(ast.Name(name), args, keywords):
                options = {keyword.arg: ast.literal_eval(keyword.value) for keyword in keywords}
                return name, [ast.literal_eval(arg) for arg in args], options
    except (SyntaxError, ValueError):
        pass
    return None
