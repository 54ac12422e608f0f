"""The tests that property files list, with dbt's names and ids for them."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator
from datetime import date
from sys import intern
from typing import Any, NamedTuple

from rpc_server.context.isolation import copied
from rpc_server.context.namespace import BUILT_IN
from rpc_server.context.node import NodeContext
from rpc_server.context.nodes import GenericTest, Macro, Node, Ref
from rpc_server.errors import Cancelled, CompilationError, Error
from rpc_server.manifest.config_keys import Config
from rpc_server.manifest.configs import add_call, listed
from rpc_server.manifest.parsers.base import Parsed, fqn_prefix
from rpc_server.manifest.parsers.code import problem_of
from rpc_server.manifest.parsers.entries import PropertyFile
from rpc_server.manifest.parsers.shapes import Entry
from rpc_server.manifest.serialize import column_tags
from rpc_server.templating import has_jinja

_ARGUMENTS = "_dbt_generic_test_kwargs"

_CONFIG_KEYS = (
    *("severity", "tags", "enabled", "where", "limit", "warn_if", "error_if", "fail_calc", "store_failures"),
    *("store_failures_as", "sql_header", "meta", "database", "schema", "alias"),
)
_TEST_NAME = re.compile(r"(?:([A-Za-z_]\w*)\.)?([A-Za-z_]\w*)", re.ASCII)
_NOT_IN_NAMES = re.compile(r"\W+", re.ASCII)
_BARE_CALL = re.compile(r"\s*(?:env_var|ref|var|source|doc)\s*\(.+\)\s*$")
# From this length, a test's alias and file name are shortened.
_LONG_NAME = 64


class Tested(NamedTuple):
    """What a list of tests is attached to."""

    # As it appears in the tests' names.
    name: str
    target: Ref | tuple[str, str]
    file_key_name: str
    unique_id: str | None = None
    tags: tuple[str, ...] = ()


def parse_tests(file: PropertyFile, entry: Entry, tested: Tested, parsed: Parsed) -> None:
    """Add a node to `parsed` for each test of an entry and of its columns."""
    for definition, column_name, tags in _definitions(file, entry):
        node = _new_test(file, definition, tested, column_name, [*tested.tags, *tags], parsed)
        parsed.nodes.append(node)
        try:
            _record(file, node, tested)
        except Cancelled:
            raise
        except Error as error:
            node.line = file.line()
            parsed.problems.append(problem_of(error, node))


def render_arguments(test: GenericTest, context: NodeContext, *, lenient: bool = False) -> None:
    """Put the test's arguments where its code expects them. Each string is a template, and keeps its value's type."""
    context.names[_ARGUMENTS] = {
        name: value if name == "column_name" and isinstance(value, str) else _rendered(value, context, lenient)
        for name, value in test.kwargs.items()
    }


def _rendered(value: Any, context: NodeContext, lenient: bool) -> Any:
    if isinstance(value, str):
        return context.render_native(f"{{{{ {value} }}}}" if _BARE_CALL.match(value) else value, lenient=lenient)
    if isinstance(value, dict):
        return {key: _rendered(item, context, lenient) for key, item in value.items()}
    return [_rendered(item, context, lenient) for item in value] if isinstance(value, list) else value


def _definitions(file: PropertyFile, entry: Entry) -> Iterator[tuple[Any, str | None, list[str]]]:
    for column in entry.get("columns") or ():
        if tests := _listed_tests(column):
            quoted = column["quote"] if column.get("quote") is not None else entry.get("quote_columns")
            name = file.parser.environment.adapter.quote(column["name"]) if quoted else column["name"]
            tags = column_tags(column)
            for definition in tests:
                yield definition, name, tags
    for definition in _listed_tests(entry):
        yield definition, None, []


def _listed_tests(entry: Entry) -> list[Any]:
    if entry.get("tests") and entry.get("data_tests"):
        raise CompilationError(f"'{entry['name']}' has both `tests` and `data_tests`. Keep one.")
    return entry.get("tests") or entry.get("data_tests") or []


def _split(file: PropertyFile, definition: Any, column_name: str | None) -> tuple[str, Entry]:
    """Return the test's name, and its arguments and configs in one dictionary, from any spelling."""
    if isinstance(definition, str):
        name, arguments = definition, {}
    elif "test_name" in definition:
        arguments = copied(definition)
        name = arguments.pop("test_name")
    elif len(definition) == 1:
        [(name, arguments)] = copied(definition).items()
    else:
        raise _invalid(f"a test has one key, its name, but this has {list(definition)}. Indent its arguments.")
    if not isinstance(arguments, dict):
        raise _invalid(f"the arguments of '{name}' must be a dictionary, but are {arguments!r}.")
    if column_name is not None:
        arguments["column_name"] = column_name
    if "arguments" in arguments and file.parser.config.flags["require_generic_test_arguments_property"]:
        nested = arguments.pop("arguments")
        arguments.update(nested if isinstance(nested, dict) else {})
    if "model" in arguments:
        raise _invalid(f"'{name}' cannot be given 'model': it is the node that is tested.")
    return name, arguments


def _invalid(reason: str) -> CompilationError:
    return CompilationError(f"Invalid test config: {reason}")


def _take_config(file: PropertyFile, arguments: Entry) -> Config:
    if len(arguments) == 1 and "column_name" in arguments:
        return {}
    nested, config = arguments.pop("config", None) or {}, {}
    if not isinstance(nested, dict):
        raise _invalid(f"`config` must be a dictionary, but is {nested!r}.")
    for key in _CONFIG_KEYS:
        value = arguments.pop(key, None)
        if value and key in nested:
            raise CompilationError(f"A test has '{key}' both in `config` and beside it. Keep the one in `config`.")
        config[key] = value if value or not nested else nested.pop(key, None)
    rendered = {
        key: file.render(value) if isinstance(value, str) else value for key, value in (config | nested).items()
    }
    return {key: value for key, value in rendered.items() if value is not None}


def _new_test(
    file: PropertyFile, definition: Any, tested: Tested, column_name: str | None, tags: list[str], parsed: Parsed
) -> Node:
    written_name, arguments = _split(file, definition, column_name)
    if not (match := _TEST_NAME.match(written_name)):
        raise CompilationError(f"'{written_name}' is not the name of a test.")
    namespace, macro = match.groups()
    config = _take_config(file, arguments)
    description = arguments.pop("description", None) or ""
    if "name" in arguments:
        name = file_name = arguments.pop("name")
    else:
        kind = macro if isinstance(tested.target, Ref) else f"source_{macro}"
        name, file_name = _names(
            f"{namespace}_{kind}_{tested.name}" if namespace else f"{kind}_{tested.name}", arguments
        )
        if name != file_name:
            config.setdefault("alias", file_name)
    # Tests are most of a project's nodes, so they share the texts that they have in common.
    arguments["model"] = intern(f"{{{{ get_where_subquery({_call_of(tested.target)}) }}}}")
    metadata = {"kwargs": _as_strings(arguments, parsed), "name": macro, "namespace": str(namespace)}
    digest = _md5(name + repr(metadata))[-10:]
    source = file.source
    return file.parser.new_node(
        "test",
        name,
        source,
        unique_id=f"test.{source.package}.{name}.{digest}",
        path=f"{file_name}.sql",
        fqn=[*fqn_prefix(source.package, source.original_file_path.partition("/")[2]), name],
        raw_code=intern(_code(f"{namespace}.test_{macro}" if namespace else f"test_{macro}", config)),
        config_call=config,
        tags=tuple(sorted({*tags, *map(str, listed(config.get("tags", [])))})),
        description=file.render_description(description)[0] if has_jinja(description) else description,
        generic_test=GenericTest(intern(macro), arguments, tested.file_key_name, namespace, column_name),
        attached_node=tested.unique_id,
    )


def _record(file: PropertyFile, node: Node, tested: Tested) -> None:
    parser, test = file.parser, node.generic_test
    assert test
    name = intern(f"test_{test.name}")
    parser.reads.add(name)
    macros = parser.environment.macros
    # While parsing, dbt finds a test's macro by its bare name, in any package.
    macro = macros.find_anywhere(name, node.package_name)
    node.macros = (macro.unique_id,) if macro else ()
    context = None
    # dbt renders neither of these two while parsing, and they are most of a project's tests.
    if macro and macro.package_name == BUILT_IN and name in ("test_unique", "test_not_null"):
        if isinstance(tested.target, Ref):
            node.refs = (tested.target,)
        else:
            node.sources = (tested.target,)
    else:
        context, calls = parser.context(node)
        if macro:
            _run_only(context, macro, test.namespace)
        add_call(calls, node.config_call)
        render_arguments(test, context, lenient=True)
        context.render(node.raw_code, lenient=True)
        node.config_call = calls
    parser.finish(node, context)


def _run_only(context: NodeContext, macro: Macro, namespace: str | None) -> None:
    """Let only this macro run, as dbt's parser does. A namesake is not run, so it configures nothing."""
    if namespace is None:
        context.names[macro.name] = context.bind(macro)
    elif namespace != macro.package_name and (wanted := f"{namespace}.{macro.name}") not in macro.macro_sql:
        context.names[wanted] = lambda **arguments: ""


def _names(identifier: str, arguments: Entry) -> tuple[str, str]:
    """Return the full name, and the one for the test's file and alias."""
    parts: list[Any] = []
    for key in sorted(arguments):
        value = arguments[key]
        parts.extend(value.values() if isinstance(value, dict) else listed(value))
    name = f"{identifier}_{'__'.join([_NOT_IN_NAMES.sub('_', str(part)) for part in parts])}"
    return name, name if len(name) < _LONG_NAME else f"{identifier[:30]}_{_md5(name)}"


def _call_of(target: Ref | tuple[str, str]) -> str:
    if not isinstance(target, Ref):
        return f"source('{target[0]}', '{target[1]}')"
    return f"ref('{target.name}', version='{target.version}')" if target.version else f"ref('{target.name}')"


def _code(macro: str, config: Config) -> str:
    call = f"{{{{ {macro}(**{_ARGUMENTS}) }}}}"
    if not config:
        return call
    values = {
        key: '"' + value.replace('"', '\\"') + '"' if isinstance(value, str) else value for key, value in config.items()
    }
    return f"{call}{{{{ config({','.join(f'{key}={value}' for key, value in values.items())}) }}}}"


def _as_strings(value: Any, parsed: Parsed) -> Any:
    if type(value) is str:
        return value
    if isinstance(value, dict):
        return {key: _as_strings(value[key], parsed) for key in sorted(value)}
    if isinstance(value, list):
        return [_as_strings(item, parsed) for item in value]
    if isinstance(value, date):
        parsed.portable = False
    return str(value)


def _md5(text: str) -> str:
    return hashlib.md5(text.encode(), usedforsecurity=False).hexdigest()
