"""docs/reference/limits.md names every limit, with the value that the code has."""

import re
from importlib import import_module
from pathlib import Path

import rpc_server

PACKAGE = Path(rpc_server.__file__).parent
PAGE = Path(__file__).parents[2] / "docs" / "reference" / "limits.md"
#: The cell that holds each constant's value.
STATED = {
    name: value
    for value, name in re.findall(r"^\|[^|]+\|([^|]+)\|.*`([\w.]+\.[A-Z_]+)` \|$", PAGE.read_text(), re.MULTILINE)
}


def test_every_limit_is_on_the_page():
    limits = {
        ".".join([*path.relative_to(PACKAGE).with_suffix("").parts, name])
        for path in PACKAGE.rglob("*.py")
        for name in re.findall(r"^(MAX_\w+|[A-Z]+_CACHE_BYTES)\b.* = ", path.read_text(), re.MULTILINE)
    }
    assert limits - set(STATED) == set()


def test_the_values_are_those_of_the_code():
    assert STATED
    for constant, cell in STATED.items():
        module, _, name = constant.rpartition(".")
        value = getattr(import_module(f"rpc_server.{module}"), name)
        values = value.values() if isinstance(value, dict) else value[-1:] if isinstance(value, tuple) else [value]
        unit = 2**20 if "MiB" in cell else 1
        numbers = re.findall(r"\d[\d,.]*", cell)
        assert [float(number.replace(",", "")) * unit for number in numbers] == list(values), constant
