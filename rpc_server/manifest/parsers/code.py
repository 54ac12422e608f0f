"""Files that make nodes with code: models, snapshots, analyses, singular tests and seeds; and a project's hooks."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator

from rpc_server.config.options import PROJECT_FILE
from rpc_server.context.node import NodeContext
from rpc_server.context.nodes import Node
from rpc_server.errors import Cancelled, CompilationError, Error, ProjectDiagnostic
from rpc_server.manifest.checksums import file_checksum
from rpc_server.manifest.parsers.base import Parsed, Parser, fqn_prefix, stem
from rpc_server.manifest.parsers.functions import LANGUAGES, body_key, define_function, overload_key
from rpc_server.manifest.parsers.patches import apply_patch, claim_key, find_patch
from rpc_server.manifest.parsers.shapes import Entry
from rpc_server.manifest.scan import SourceFile
from rpc_server.templating import find_blocks


def parse_code(parser: Parser, file: SourceFile, text: str) -> Parsed:
    parsed = Parsed()
    if file.kind == "function" and parser.look_up(overload_key(file.package, stem(file.path))):
        parsed.offers[body_key(file.package, stem(file.path))] = {"code": text.strip(), "file": file.original_file_path}
        return parsed
    for node in _nodes_in(parser, file, text):
        parse_node(parser, node, parsed)
    return parsed


def parse_hooks(parser: Parser, file: SourceFile, text: str) -> Parsed:
    """Return a package's on-run hooks, from the project file as it was loaded and not from `text`."""
    parsed, package = Parsed(), parser.config.packages[file.package]
    for kind, hooks in (("on-run-start", package.on_run_start), ("on-run-end", package.on_run_end)):
        for index, sql in enumerate(hooks):
            name = f"{package.name}-{kind}-{index}"
            node = parser.new_node(
                "operation", name, file, path=f"hooks/{name}.sql", fqn=[package.name, "hooks", name], raw_code=sql
            )
            node.tags, node.index, node.checksum = (kind,), index, file_checksum(package.document.text)
            parse_node(parser, node, parsed)
    return parsed


def unreadable(parser: Parser, file: SourceFile, error: Error) -> Parsed:
    """Return the node of a file that gave no code, with its error, so that a `ref` to it names the real cause."""
    try:
        node = parser.new_node(file.kind, stem(file.path), file)
    except CompilationError as refusal:
        # Only project files have configured it so far. Every node below the bad value gives this same problem.
        return Parsed(problems=[refusal.at(PROJECT_FILE).diagnostic()])
    return Parsed(nodes=[node], problems=[error.at(file.original_file_path, 1).diagnostic(node.unique_id)])


def parse_node(parser: Parser, node: Node, parsed: Parsed) -> None:
    """Render a node as dbt does while parsing, and add it to `parsed`: as a broken node if that fails."""
    parsed.nodes.append(node)
    try:
        patch = find_patch(parser, node)
        try:
            context = record_code(parser, node, node.raw_code, node.original_file_path) if node.raw_code else None
        finally:
            # dbt reads properties after code. A broken node needs them as well, since they may give its id.
            if patch:
                _claim(parser, node, patch, parsed)
                apply_patch(node, patch)
        if node.resource_type == "function":
            define_function(parser, node, patch or {}, context)
        parser.finish(node, context, patch and patch["unrendered_config"])
    except Cancelled:
        raise
    except Error as error:
        parsed.problems.append(problem_of(error, node))


def _claim(parser: Parser, node: Node, patch: Entry, parsed: Parsed) -> None:
    if len(parser.config.packages) > 1 and patch["patch_path"].startswith(f"{node.package_name}://"):
        config, _ = parser.configurer.merge(node.resource_type, node.fqn, {}, node.config_call)
        parsed.offers[claim_key(node.resource_type, node.package_name, node.name)] = config["enabled"]


def record_code(parser: Parser, node: Node, code: str, file: str | None) -> NodeContext:
    """Note on the node what its code depends on and configures."""
    context, node.config_call = parser.context(node)
    if node.language == "python" and node.resource_type != "function":
        from rpc_server.manifest.parsers.python import record_python_model

        node.config_patch = {"materialized": "table", **node.config_patch}
        record_python_model(node, context)
    else:
        context.render(code, file=file, line=node.line, lenient=True)
    return context


def problem_of(error: Error, node: Node) -> ProjectDiagnostic:
    """Return an error as a diagnostic on the node's own file, even if it arose in a macro that the node called."""
    file = node.original_file_path
    if error.file in (None, file):
        return ProjectDiagnostic(error.message, file, error.line if error.file else node.line, node.unique_id)
    site = error.data.get("call_site") or {}
    return ProjectDiagnostic(str(error), file, site["line"] if site.get("file") == file else node.line, node.unique_id)


def _nodes_in(parser: Parser, file: SourceFile, text: str) -> Iterator[Node]:
    name, code = stem(file.path), text.removeprefix("\ufeff").lstrip()
    start = text[: len(text) - len(code)]
    if file.kind == "osi":
        raise CompilationError("Open Semantic Interchange (OSI) documents are not supported.", line=1)
    if file.kind == "seed":
        root = str(parser.config.packages[file.package].root)
        yield parser.new_node("seed", name, file, checksum=text, root_path=root)
    elif file.kind == "snapshot":
        for block in find_blocks(text, ("snapshot",), file=file.original_file_path):
            fqn = [*fqn_prefix(file.package, file.path), name, block.name]
            yield parser.new_node(
                "snapshot",
                block.name,
                file,
                fqn=fqn,
                raw_code=block.body,
                line=block.body_line,
                checksum=file_checksum(text),
            )
    else:
        prefixed = file.kind == "analysis" and not parser.config.flags.get("require_corrected_analysis_fqns")
        path = posixpath.join("analysis", file.path) if prefixed else file.path
        yield parser.new_node(
            file.kind,
            name,
            file,
            path=path,
            fqn=[*fqn_prefix(file.package, path), name],
            raw_code=code.rstrip(),
            preamble=start if start.startswith("\ufeff") else "",
            line=start.count("\n") + 1,
            language=LANGUAGES.get(posixpath.splitext(path)[1], "sql"),
            checksum=file_checksum(text),
        )
