"""What parsing found, saved between runs. It is plain data, and one that is damaged or stale is simply not used."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from rpc_server import __version__
from rpc_server.config import ProjectConfig
from rpc_server.context.names import env_key
from rpc_server.context.namespace import MacroIndex
from rpc_server.context.settings import var_key
from rpc_server.errors import Error
from rpc_server.files import write_atomic
from rpc_server.manifest.checksums import checksum
from rpc_server.manifest.config_keys import Config
from rpc_server.manifest.parsed_files import STAGES, ParsedFiles
from rpc_server.manifest.parsers.base import Parsed

FILE_NAME = "rpc_server_state.msgpack"

_Contents = TypeVar("_Contents", bound=msgspec.Struct)

_DIGEST_BYTES = 32
_SOURCE = Path(__file__).parent.parent


class _File(msgspec.Struct, array_like=True, gc=False):
    # Its nodes have no configs.
    parsed: Parsed
    # For each node, an index into the state's `configs`: thousands of nodes share a few.
    configs: list[int]


class _State(msgspec.Struct):
    # Covers this program, the profile and the project files: if any differs, nothing saved is of use.
    check: str
    inputs: dict[str, str]
    files: dict[str, msgspec.Raw]
    # Each is a node's `config` and `unrendered_config`.
    configs: list[msgspec.Raw]


def changed_vars(before: ProjectConfig, now: ProjectConfig) -> set[str]:
    names = {*before.cli_vars, *now.cli_vars}
    missing = object()
    differing = {
        var_key(n) for n in names if repr(before.cli_vars.get(n, missing)) != repr(now.cli_vars.get(n, missing))
    }
    return differing | {"invocation_args_dict"} if differing else differing


def save(config: ProjectConfig, files: ParsedFiles) -> None:
    inputs = input_hashes(config, frozenset().union(*files.reads.values()))
    configs: dict[bytes, int] = {}
    encoded = {path: msgspec.Raw(_encoded(parsed, configs)) for path, parsed in _in_order(files)}
    write_checked(config, FILE_NAME, _State(state_check(config), inputs, encoded, list(map(msgspec.Raw, configs))))


def restore(config: ProjectConfig) -> tuple[ParsedFiles, set[str]]:
    """Return the saved files, and which of the vars and variables that they read have changed since."""
    state = read_checked(config, FILE_NAME, _State)
    if state is not None and state.check == state_check(config):
        now = input_hashes(config, state.inputs)
        with suppress(ValueError, IndexError, RecursionError):
            return _decoded(config, state), {key for key, value in state.inputs.items() if now.get(key) != value}
    return ParsedFiles(), set()


def write_checked(config: ProjectConfig, name: str, contents: msgspec.Struct) -> None:
    body = msgspec.msgpack.encode(contents)
    write_atomic(config.target_path / name, [hashlib.sha256(body).digest(), body])


def read_checked(config: ProjectConfig, name: str, kind: type[_Contents]) -> _Contents | None:
    """Return a saved file's contents, or None if it is missing or is not byte for byte what was written."""
    with suppress(OSError, msgspec.DecodeError, RecursionError):
        data = memoryview((config.target_path / name).read_bytes())
        if hashlib.sha256(body := data[_DIGEST_BYTES:]).digest() == data[:_DIGEST_BYTES]:
            return msgspec.msgpack.decode(body, type=kind)
    return None


def input_hashes(config: ProjectConfig, reads: Iterable[str]) -> dict[str, str]:
    """Return a hash of the present value of each var and environment variable among `reads`."""
    return {key: value for key in reads if (value := _input(config, key))}


def _in_order(files: ParsedFiles) -> Iterator[tuple[str, Parsed]]:
    """Return the files in order, which says which counts where two define one thing."""
    return ((file.absolute, files.parsed[file.absolute]) for stage in STAGES for file in files.members(stage))


def _encoded(parsed: Parsed, configs: dict[bytes, int]) -> bytes:
    encode = msgspec.msgpack.encode
    with suppress(TypeError, OverflowError, UnicodeError):
        if parsed.portable:
            indexes = [configs.setdefault(encode((n.config, n.unrendered_config)), len(configs)) for n in parsed.nodes]
            nodes = [replace(node, config={}, unrendered_config={}) for node in parsed.nodes]
            return encode(_File(replace(parsed, nodes=nodes), indexes))
    # With no checksum, it is parsed again; with what it offered, what depends on it sees any difference.
    return encode(_File(Parsed(stage=parsed.stage, offers=dict.fromkeys(parsed.offers, "")), []))


def _decoded(config: ProjectConfig, state: _State) -> ParsedFiles:
    configs = list(map(msgspec.msgpack.Decoder(tuple[Config, Config]).decode, state.configs))
    decode, files = msgspec.msgpack.Decoder(_File).decode, ParsedFiles()
    for path, raw in state.files.items():
        file = decode(raw)
        for node, index in zip(file.parsed.nodes, file.configs, strict=True):
            node.config, node.unrendered_config = configs[index]
        files.parsed[path] = file.parsed
    files.macros = MacroIndex(config.root.name, (macro for each in files.parsed.values() for macro in each.macros))
    for parsed in files.parsed.values():
        files.offers.update(parsed.offers)
        files.offers_by_stage.setdefault(parsed.stage, {}).update(parsed.offers)
    return files


def state_check(config: ProjectConfig) -> str:
    # Two builds from a git URL can share a version number, so the program's own files count too.
    program = max(
        os.stat(os.path.join(folder, name)).st_mtime_ns
        for folder, _, names in os.walk(_SOURCE)
        for name in names
        if name.endswith(".py")
    )
    return checksum(repr((__version__, program, config.fingerprint, str(config.root.root))))


def _input(config: ProjectConfig, key: str) -> str | None:
    name = key.partition(" ")[2]
    if key == "invocation_args_dict":
        return checksum(repr(config.cli_vars))
    if key == "dbt_metadata_envs":
        return checksum(repr(config.metadata_envs()))
    if key == var_key(name):
        return checksum(repr((name in config.cli_vars, config.cli_vars.get(name))))
    if key == env_key(name):
        with suppress(Error):
            return checksum(repr(config.env_var(name)))
        return "unset"
    return None
