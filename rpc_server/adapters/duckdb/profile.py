"""dbt-duckdb's profile, and the SQL that sets a database up as it says."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Self

from msgspec import Struct, structs, to_builtins

from rpc_server.adapters.duckdb.relation import DuckDBRelation
from rpc_server.adapters.settings import invalid_profile, read_settings
from rpc_server.adapters.sqltext import literal
from rpc_server.redaction import MASK

_invalid = partial(invalid_profile, "DuckDB")
_UNSUPPORTED = (
    *("plugins", "filesystems", "remote", "flights", "extension_repositories"),
    *("capabilities", "is_ducklake", "motherduck_token"),
)
_UNSUPPORTED_PATHS = {"md:": "MotherDuck", "motherduck:": "MotherDuck", "ducklake:": "DuckLake"}
_CREDENTIAL_KEY = re.compile(r"pass|secret|token|key|credential|connection_string|header", re.IGNORECASE)
_CREDENTIAL_IN_PATH = re.compile(r"(?:password|passwd|token)=([^\s&]+)|://[^/:@]*:([^/@]+)@", re.IGNORECASE)


class Attachment(Struct, frozen=True):
    """One entry of the profile's `attach`."""

    path: str
    type: str | None = None
    alias: str | None = None
    secret: str | None = None
    read_only: bool = False
    options: dict[str, Any] | None = None

    @property
    def name(self) -> str:
        return self.alias.strip('"') if self.alias else database_name(self.path)

    def duckdb_file(self, project_dir: Path) -> str | None:
        """Return the absolute path, if this is a DuckDB file on this machine."""
        kind = self.type or {key.lower(): value for key, value in (self.options or {}).items()}.get("type")
        path = locate(self.path, project_dir)
        return path if str(kind or "duckdb").lower() == "duckdb" and Path(path).is_absolute() else None

    def sql(self, project_dir: Path) -> str:
        direct = {"type": self.type, "secret": self.secret, "read_only": self.read_only}
        options = (self.options or {}) | {key: value for key, value in direct.items() if value}
        listed = ", ".join(_option(key, value) for key, value in options.items() if value is not None)
        is_file = str(options.get("type") or "duckdb").lower() in ("duckdb", "sqlite")
        path = locate(self.path, project_dir) if is_file else self.path
        alias = f" as {DuckDBRelation.quoted(self.name)}" if self.alias else ""
        return f"attach if not exists {literal(path)}{alias}" + (f" ({listed})" if listed else "")


class DuckDBProfile(Struct, frozen=True):
    """The settings of a DuckDB target."""

    path: str = ":memory:"
    database: str = ""
    schema: str = "main"
    config_options: dict[str, Any] | None = None
    extensions: list[str | dict[str, str]] | None = None
    settings: dict[str, Any] = {}
    secrets: list[dict[str, Any]] = []
    attach: list[Attachment] | None = None
    external_root: str = "."
    use_credential_provider: str | None = None
    disable_transactions: bool = False

    @classmethod
    def read(cls, settings: Mapping[str, Any]) -> Self:
        profile = read_settings(settings, cls, "DuckDB")
        lacking = [f"`{key}`" for key in _UNSUPPORTED if settings.get(key)]
        lacking += [name for prefix, name in _UNSUPPORTED_PATHS.items() if profile.path.lower().startswith(prefix)]
        if lacking:
            raise _invalid(f"uses {', '.join(lacking)}, which rpc-server does not support")
        if profile.use_credential_provider not in (None, "aws"):
            raise _invalid("has a `use_credential_provider` other than 'aws'")
        if not all("type" in secret for secret in profile.secrets):
            raise _invalid("has an entry of `secrets` with no `type`")
        own_name = profile.own_name
        names = [own_name, *(each.name for each in profile.attach or ())]
        if profile.database and profile.database not in names:
            raise _invalid(f"must have '{own_name}' as its `database`, to match its `path`, or an attached database")
        return structs.replace(profile, database=profile.database or own_name)

    @property
    def in_memory(self) -> bool:
        return self.path.startswith(":memory:") or not self.path

    @property
    def own_name(self) -> str:
        """The name of the database at `path`."""
        return database_name(self.path)

    def all_settings(self) -> dict[str, Any]:
        """Return `config_options` and `settings` together, by their names in lower case."""
        return {name.lower(): value for name, value in ((self.config_options or {}) | self.settings).items()}

    def files(self) -> list[Attachment]:
        """Return the databases to attach, the profile's own file first."""
        read_only = str(self.all_settings().get("access_mode")).lower() == "read_only"
        own = Attachment(self.path, alias=self.own_name, read_only=read_only)
        return [*([] if self.in_memory else [own]), *(self.attach or ())]

    def credentials(self) -> Iterator[str]:
        options = [each.options or {} for each in self.attach or ()]
        for mapping in (self.settings, self.config_options or {}, *self.secrets, *options):
            for key, value in mapping.items():
                if _CREDENTIAL_KEY.search(key):
                    values = value.values() if isinstance(value, dict) else [value]
                    yield from (each for each in values if isinstance(each, str))
        for each in self.attach or ():
            yield from (match[1] or match[2] for match in _CREDENTIAL_IN_PATH.finditer(each.path))

    def target_fields(self) -> dict[str, Any]:
        fields = _without_credentials(to_builtins(self))
        del fields["secrets"]
        return fields | {"extension_repositories": None, "filesystems": None, "plugins": None}

    def secret_statements(self) -> Iterator[str]:
        provided = [{"type": "s3", "provider": "credential_chain"}] if self.use_credential_provider else []
        for number, secret in enumerate([*self.secrets, *provided], 1):
            fields = {key: value for key, value in secret.items() if value is not None}
            name = fields.pop("name", f"_dbt_secret_{number}")
            kind = "persistent secret" if fields.pop("persistent", False) is True else "secret"
            listed = ", ".join(f"{key} {_secret_value(key, value)}" for key, value in fields.items())
            yield f"create or replace {kind} {name} ({listed})"


def locate(path: str, project_dir: Path) -> str:
    """Return a profile's path in full.

    dbt reads a relative path from where it runs: the project's folder, unless only the current one has it.
    """
    if not path or re.match(r"\w{2,}:|:memory:", path):
        return path
    given = Path(path).expanduser()
    in_project = project_dir / given
    return str((given if given.exists() and not in_project.exists() else in_project).absolute())


def database_name(path: str) -> str:
    """Return the name that DuckDB gives the database at a path."""
    name = "memory" if path.startswith(":memory:") or not path else Path(path).name.lstrip(".").split(".")[0]
    return f"{name}_db" if name.lower() in ("main", "temp", "system") else name


def _option(key: str, value: object) -> str:
    if value is True:
        return key
    is_bare = key in ("type", "secret") or not isinstance(value, str) or re.fullmatch(r"(['\"]).*\1", value.strip())
    return f"{key} {value if is_bare else literal(value)}"


def _secret_value(key: str, value: object) -> str:
    if isinstance(value, dict):
        return "map {" + ", ".join(f"{literal(name)}: {literal(item)}" for name, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    return str(value) if key in ("type", "provider", "extra_http_headers") else literal(value)


def _is_credential(key: str, value: object) -> bool:
    """Return whether a setting is a credential. A dictionary, such as HTTP headers, is one as a whole."""
    return isinstance(value, str | dict) and key != "use_credential_provider" and bool(_CREDENTIAL_KEY.search(key))


def _without_credentials(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: MASK if _is_credential(key, item) else _without_credentials(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_credentials(item) for item in value]
    if isinstance(value, str):
        return _CREDENTIAL_IN_PATH.sub(lambda match: match[0].replace(match[1] or match[2], MASK), value)
    return value
