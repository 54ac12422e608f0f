"""What parsing found, saved between runs. It is plain data, and one that is damaged or stale is simply not used."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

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

_DIGEST_BYTES = 32
_LENGTH_BYTES = 8
_SOURCE = Path(__file__).parent.parent


class _Head(msgspec.Struct):
    # Covers this program, the profile and the project files: if any differs, nothing saved is of use.
    check: str
    # A hash of each var and environment variable that was read.
    inputs: dict[str, str]


class _File(msgspec.Struct, array_like=True, gc=False):
    path: str
    # Its nodes have no configs, since thousands of nodes share a few.
    parsed: Parsed
    # For each node, its `config` and `unrendered_config`: an index among the `new_configs` of the files so far.
    configs: list[int] = []
    new_configs: list[tuple[Config, Config]] = []


def changed_vars(before: ProjectConfig, now: ProjectConfig) -> set[str]:
    names = {*before.cli_vars, *now.cli_vars}
    missing = object()
    differing = {
        var_key(n) for n in names if repr(before.cli_vars.get(n, missing)) != repr(now.cli_vars.get(n, missing))
    }
    return differing | {"invocation_args_dict"} if differing else differing


def save(config: ProjectConfig, files: ParsedFiles) -> None:
    # The order of the files says which counts where two define one thing.
    paths, configs = (file.absolute for stage in STAGES for file in files.members(stage)), dict[tuple[int, int], int]()
    records = chain([files.parse_id.encode()], (_encoded(path, files.parsed[path], configs) for path in paths))
    write_records(config, FILE_NAME, state_check(config), chain(*files.reads.values()), records)


def restore(config: ProjectConfig) -> tuple[ParsedFiles, set[str]]:
    """Return the saved files, and which of the vars and variables that they read have changed since."""
    records, changed = read_records(config, FILE_NAME, lambda: state_check(config))
    with suppress(ValueError, IndexError, RecursionError):
        if records:
            return _decoded(config, records), changed
    return ParsedFiles(), set()


def write_records(config: ProjectConfig, name: str, check: str, reads: Iterable[str], records: Iterable[bytes]) -> None:
    """Write a cache a record at a time, so that it needs no large buffer. `reads` are what the records depend on."""

    def chunks() -> Iterator[bytes]:
        digest = hashlib.sha256()
        for record in chain([msgspec.msgpack.encode(_Head(check, input_hashes(config, reads)))], records):
            digest.update(chunk := len(record).to_bytes(_LENGTH_BYTES) + record)
            yield chunk
        yield digest.digest()

    write_atomic(config.target_path / name, chunks())


def read_records(config: ProjectConfig, name: str, check: Callable[[], str]) -> tuple[list[memoryview], set[str]]:
    """Return a cache's records, and which of the vars and variables that they read have changed since.

    There are none if the file is missing, was written with another `check`, or is not byte for byte what was written.
    """
    with suppress(OSError, msgspec.DecodeError):
        data, records = memoryview((config.target_path / name).read_bytes()), []
        if (rest := data[:-_DIGEST_BYTES]) and hashlib.sha256(rest).digest() == data[-_DIGEST_BYTES:]:
            while rest:
                end = _LENGTH_BYTES + int.from_bytes(rest[:_LENGTH_BYTES])
                records.append(rest[_LENGTH_BYTES:end])
                rest = rest[end:]
            if (head := msgspec.msgpack.decode(records[0], type=_Head)).check == check():
                return records[1:], {key for key, value in head.inputs.items() if _input(config, key) != value}
    return [], set()


def input_hashes(config: ProjectConfig, reads: Iterable[str]) -> dict[str, str]:
    """Return a hash of the present value of each var and environment variable among `reads`."""
    return {key: value for key in reads if (value := _input(config, key))}


def _encoded(path: str, parsed: Parsed, configs: dict[tuple[int, int], int]) -> bytes:
    """Return a file's record. `configs` has the index of each pair of configs that is written, by their identities."""
    encode, known = msgspec.msgpack.encode, len(configs)
    with suppress(TypeError, OverflowError, UnicodeError):
        if parsed.portable:
            record = _File(path, replace(parsed, nodes=[]))
            for node in parsed.nodes:
                index = configs.setdefault((id(node.config), id(node.unrendered_config)), len(configs))
                if index == known + len(record.new_configs):
                    record.new_configs.append((node.config, node.unrendered_config))
                record.configs.append(index)
                record.parsed.nodes.append(replace(node, config={}, unrendered_config={}))
            return encode(record)
    while len(configs) > known:
        configs.popitem()
    # With no checksum, it is parsed again; with what it offered, what depends on it sees any difference.
    return encode(_File(path, Parsed(stage=parsed.stage, offers=dict.fromkeys(parsed.offers, ""))))


def _decoded(config: ProjectConfig, records: list[memoryview]) -> ParsedFiles:
    files, configs = ParsedFiles(parse_id=str(records[0], "ascii")), list[tuple[Config, Config]]()
    for file in map(msgspec.msgpack.Decoder(_File).decode, records[1:]):
        parsed = files.parsed[file.path] = file.parsed
        configs += file.new_configs
        for node, index in zip(parsed.nodes, file.configs, strict=True):
            node.config, node.unrendered_config = configs[index]
        files.offers.update(parsed.offers)
        files.offers_by_stage.setdefault(parsed.stage, {}).update(parsed.offers)
    files.macros = MacroIndex(config.root.name, (macro for each in files.parsed.values() for macro in each.macros))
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
