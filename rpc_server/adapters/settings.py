"""Checks a profile's output against the fields that an adapter declares."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec

from rpc_server.errors import ConfigError

T = TypeVar("T")


def read_settings(settings: Mapping[str, Any], shape: type[T], warehouse: str) -> T:
    """As in dbt, unknown keys are no error. The message names the field and never its value."""
    try:
        return msgspec.convert(
            {key: value for key, value in settings.items() if value is not None}, shape, strict=False
        )
    except msgspec.ValidationError as error:
        raise ConfigError(f"The {warehouse} profile is not valid: {error}.", file="profiles.yml") from None
