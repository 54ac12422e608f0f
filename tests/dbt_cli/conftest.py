"""`rpc-dbt`, run in this process on a small project."""

import json
import os
import shlex
import signal
from typing import NamedTuple

import pytest

from rpc_server.dbt_cli.main import main
from tests.support.server import write_project

FILES = {
    "seeds/raw.csv": "id,amount\n1,1.5\n2,\n2,4\n",
    "models/orders.sql": "{{ config(materialized='table') }}"
    "select id, amount * {{ var('rate', 1) }} as amount from {{ ref('raw') }}",
    "models/totals.sql": "{{ log('making totals', info=true) }}select sum(amount) as total from {{ ref('orders') }}",
    "models/properties.yml": "models: [{name: orders, columns: [{name: id, data_tests: [not_null]}]}]",
    "macros/say.sql": "{% macro say(word) %}{{ print(word) }}{{ log('logged', info=true) }}{% endmacro %}",
}


class Done(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def events(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def project(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("DBT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(write_project(tmp_path / "shop", FILES))
    return tmp_path / "shop"


@pytest.fixture
def dbt(project, capsys):
    """`dbt("run -s orders")` gives the exit status and what was printed."""
    handler = signal.getsignal(signal.SIGTERM)
    yield lambda line: Done(main(shlex.split(line)), *capsys.readouterr())
    signal.signal(signal.SIGTERM, handler)
