"""Checks a profile's output against the fields that an adapter declares."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any, TypeVar

import msgspec

from rpc_server.errors import ConfigError

T = TypeVar("T")


def read_settings(settings: Mapping[str, Any], shape: type[T], warehouse: str, text_fields: Collection[str] = ()) -> T:
    """Return the settings as a `shape`, or raise an error that names the field and never its value.

    As in dbt, unknown keys are no error. YAML reads `password: 1234` as a number, so `text_fields` become text again.
    """
    given = {key: value for key, value in settings.items() if value is not None}
    given |= {key: str(given[key]) for key in text_fields if isinstance(given.get(key), int)}
    try:
        return msgspec.convert(given, shape, strict=False)
    except msgspec.ValidationError as error:
        raise invalid_profile(warehouse, f"is not valid: {error}") from None


def invalid_profile(warehouse: str, problem: str) -> ConfigError:
    """Return the error for a profile's fault. `problem` continues the sentence "The ... profile"."""
    return ConfigError(f"The {warehouse} profile {problem}.", file="profiles.yml")
