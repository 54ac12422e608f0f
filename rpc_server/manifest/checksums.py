"""The checksums of manifest.json. dbt compares them for `state:modified`, so each must be exactly dbt's."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping
from typing import Any

from rpc_server.context.nodes import Fixture, UnitTest

_FORMATS = {"dict": "Dict", "csv": "CSV", "sql": "SQL"}


def checksum(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def file_checksum(text: str) -> str:
    """Return a checksum that no change of white space alters."""
    return checksum(" ".join(text.split()))


def seed_checksum(content: bytes) -> str:
    """Return a checksum that is the same for any kind of line end."""
    text = content.decode(errors="surrogateescape").replace("\r\n", "\n").replace("\r", "\n")
    return hashlib.sha256(text.strip().encode(errors="surrogateescape")).hexdigest()


def contract_checksum(model: Mapping[str, Any]) -> str:
    """Return the checksum of a model's contract. `model` is as in manifest.json."""
    terms = "".join(
        f"|{name}{column['data_type']}{_constraints('Column', column['constraints'])}"
        for name, column in sorted(model["columns"].items())
    )
    if (materialized := model["config"]["materialized"]) in ("table", "incremental"):
        terms += materialized + _constraints("Model", model["constraints"])
    return checksum(terms)


def unit_test_checksum(test: UnitTest) -> str:
    versions = test.versions and _record("UnitTestNodeVersions", test.versions)
    overrides = test.overrides and _record("UnitTestOverrides", test.overrides)
    given = [_fixture("Input", {"input": each.input}, each) for each in test.given]
    from_files = "".join(f"-{each.rows}" for each in test.given if each.fixture)
    return checksum(f"{test.model}-{versions}-{given}-{_fixture('Output', {}, test.expect)}-{overrides}{from_files}")


class _Verbatim(str):
    """Text that is its own `repr`. It stands in for one of dbt's classes, whose `repr` dbt hashes."""

    def __repr__(self) -> str:
        return str(self)


def _record(name: str, fields: Mapping[str, Any]) -> _Verbatim:
    return _Verbatim(f"{name}({', '.join(f'{key}={value!r}' for key, value in fields.items())})")


def _constraints(level: str, constraints: Iterable[Mapping[str, Any]]) -> str:
    typed = ({**each, "type": _Verbatim(f"<ConstraintType.{each['type']}: {each['type']!r}>")} for each in constraints)
    return str([_record(f"{level}LevelConstraint", each) for each in typed])


def _fixture(role: str, first: Mapping[str, Any], fixture: Fixture) -> _Verbatim:
    form = _Verbatim(f"<UnitTestFormat.{_FORMATS[fixture.format]}: {fixture.format!r}>")
    return _record(
        f"UnitTest{role}Fixture", {**first, "rows": fixture.rows, "format": form, "fixture": fixture.fixture}
    )
