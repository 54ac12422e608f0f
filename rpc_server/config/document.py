"""One configuration file, able to say on which line a value stands."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from rpc_server.errors import CompilationError, ConfigError
from rpc_server.files import read_text
from rpc_server.yamlio import YamlLines, load_yaml

KeyPath = tuple[Any, ...]


@dataclass(frozen=True, repr=False)
class ConfigFile:
    """A YAML file's text and its data."""

    shown_as: str
    text: str
    data: dict[Any, Any]

    @cached_property
    def lines(self) -> YamlLines:
        return YamlLines(self.text)

    def error(self, message: str, *path: Any) -> ConfigError:
        return ConfigError(message, file=self.shown_as, line=self.lines.of(*path))


class ConfigReader:
    """Reads configuration files, and remembers each that it looked for, so that they can be watched."""

    def __init__(self, project_dir: Path) -> None:
        self.project_dir = project_dir
        self.files: dict[Path, None] = {}

    def shown(self, path: Path) -> str:
        return str(path).removeprefix(f"{self.project_dir}/")

    def text(self, path: Path) -> str | None:
        """Return a file's text, or None if there is no such file."""
        self.files[path] = None
        try:
            return read_text(path, self.shown(path))
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise ConfigError(f"This file cannot be read: {error.strerror}.", file=self.shown(path)) from None
        except CompilationError as error:
            raise ConfigError(error.message, file=error.file, line=error.line) from None

    def document(self, path: Path, *, confidential: bool = False) -> ConfigFile | None:
        """Return a YAML file, or None if there is no such file.

        The errors of a `confidential` one quote nothing from it.
        """
        if (text := self.text(path)) is None:
            return None
        shown = self.shown(path)
        try:
            data = load_yaml(text, shown)
        except CompilationError as error:
            message = _CONFIDENTIAL_ERROR if confidential else error.message
            raise ConfigError(message, file=shown, line=error.line, column=error.column) from None
        if data is not None and not isinstance(data, dict):
            raise ConfigError(f"{path.name} must hold keys and values, such as `key: value`.", file=shown, line=1)
        return ConfigFile(shown, text, data or {})


_CONFIDENTIAL_ERROR = "Invalid YAML. Check the indentation, and put quotes around values with Jinja or punctuation."
