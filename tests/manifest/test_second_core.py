"""A forked copy of the process shares a large parse or compile, and the result is what one core gives."""

import os
import signal
import socket
import time

import psutil
import pytest

from rpc_server import second_core
from rpc_server.second_core import ahead
from tests.support.project import Loaded

pytestmark = pytest.mark.skipif(not second_core._has_second_core(), reason="needs Linux and two cores")


@pytest.fixture
def always(monkeypatch):
    monkeypatch.setattr(second_core, "TRIAL_SECONDS", 0)
    monkeypatch.setattr(second_core, "WORTHWHILE_SECONDS", 0)
    before = psutil.Process().children()
    yield
    assert psutil.Process().children() == before


def wait_for_the_copy_to_end(before):
    for child in set(psutil.Process().children()) - before:
        while child.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.002)


def after_the_copy(items, work):
    """As `ahead`, but the copy gets as far as it can while the caller has the first item."""
    before = set(psutil.Process().children())
    for pair in ahead(items, work):
        wait_for_the_copy_to_end(before)
        yield pair


def test_a_short_list_is_not_shared():
    assert list(ahead(range(3), str)) == [(0, None), (1, None), (2, None)]


def test_the_caller_does_what_a_dead_copy_left(always):
    def work(item):
        return os.kill(os.getpid(), signal.SIGKILL) if item == 3 else str(item)

    assert [result for _, result in after_the_copy(range(6), work)] == [None, None, None, None, "4", "5"]


def test_a_stuck_copy_is_not_waited_for(always):
    started = time.monotonic()
    assert [result for _, result in ahead(range(3), lambda _: time.sleep(60))] == [None] * 3
    assert time.monotonic() - started < 5


def test_the_copy_ends_with_its_caller_and_holds_no_socket(always):
    ours, theirs = socket.socketpair()
    with ours, pytest.raises(KeyError):
        for _ in ahead(range(3), lambda _: time.sleep(60)):
            theirs.close()
            ours.settimeout(5)
            assert ours.recv(1) == b""
            raise KeyError


FILES = {
    "macros/m.sql": "{% macro m() %}1{% endmacro %}",
    "models/a.sql": "{% do graph.update(seen=1) if execute %} select {{ m() }} as id",
    "models/b.sql": "{{ config(materialized='ephemeral') }} select * from {{ ref('a') }}",
    "models/c.sql": "select {{ run_query('select 7')[0][0] if execute }} from {{ ref('b') }}",
    "models/d.sql": "select {{ graph.get('seen') }} as id",
    "models/e.sql": "select {{ 1 + }}",
    "models/f.sql": "select {{ nothing.at.all if execute }}",
    "models/g.sql": "{{ exceptions.warn('Take care') }} select {{ m() }} from {{ ref('b') }}",
    "models/a.yml": "models: [{name: a, config: {meta: {since: 2020-01-01}}}]",
    "models/g.yml": "models: [{name: g, columns: [{name: id, data_tests: [unique, not_null]}]}]",
}


def outcome(folder):
    loaded, seen = Loaded(folder, FILES), []
    for edit in ({}, {"macros/m.sql": "{% macro m() %}2{% endmacro %}"}):
        loaded.edit(edit)
        sql = {str(path.relative_to(folder)): path for path in folder.glob("target/compiled/**/*.sql")}
        seen += [loaded.written(), loaded.diagnostics(), loaded.project.warnings(), sorted(sql)]
        seen += [path.read_text() for _, path in sorted(sql.items())]
    return seen


def test_two_cores_give_what_one_gives(tmp_path, monkeypatch, request):
    alone = outcome(tmp_path / "alone")
    request.getfixturevalue("always")
    for module in ("manifest.parse", "artifacts.target", "artifacts.manifest_file"):
        monkeypatch.setattr(f"rpc_server.{module}.ahead", after_the_copy)
    assert outcome(tmp_path / "shared") == alone
