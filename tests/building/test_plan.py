import random
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from rpc_server.cancellation import Scope
from rpc_server.errors import Cancelled, TimedOut
from rpc_server.materializations.locks import WriteLocks
from rpc_server.materializations.plan import plan_build, relations_read
from rpc_server.materializations.scheduler import walk


def random_manifest(rng):
    parents = {"source.s": ()}
    for number in range(rng.randint(1, 14)):
        parents[f"model.{number}"] = tuple(rng.sample(sorted(parents), rng.randint(0, min(3, len(parents)))))
    data = sorted(parents)
    for number in range(rng.randint(0, 10)):
        parents[f"test.{number}"] = tuple(rng.sample(data, rng.randint(1, 2)))
    for number in range(rng.randint(0, 3)):
        parents[f"unit_test.{number}"] = (rng.choice(data[:-1]),)
    resources = {name: SimpleNamespace(resource_type=name.split(".")[0]) for name in parents}
    return SimpleNamespace(parents=parents, resources=resources)


def ancestors(edges, name):
    found, pending = set(), list(edges[name])
    while pending:
        if (step := pending.pop()) not in found:
            found.add(step)
            pending += edges[step]
    return found


def by_the_rules(manifest, selected):
    """Every edge that build's rules call for, the slow way."""
    parents = manifest.parents
    edges = {name: set(own) for name, own in parents.items()}
    for model in (name for name in parents if name.startswith("model")):
        above = ancestors(parents, model)
        edges[model] |= {test for test in selected if test.startswith("test") and above >= set(parents[test])}
    units = [name for name in selected if name.startswith("unit_test")]
    for unit in units:
        edges[unit] = set(edges[parents[unit][0]])
    for unit in units:
        if parents[unit][0] in selected:
            edges[parents[unit][0]].add(unit)
    return edges


@pytest.mark.parametrize("seed", range(4))
def test_a_build_runs_in_order_and_skips_exactly_what_is_below_a_failure(seed):
    rng = random.Random(seed)
    for _ in range(60):
        manifest = random_manifest(rng)
        selected = {name for name in manifest.parents if not name.startswith("source") and rng.random() < 0.8}
        failing = {name for name in sorted(selected) if rng.random() < 0.15}
        ran, skipped = [], {}

        def work(name, ran=ran, failing=failing):
            ran.append(name)
            return name not in failing

        walk(plan_build(manifest, selected), selected, 3, work=work, skip=skipped.__setitem__)

        edges = by_the_rules(manifest, selected)
        above = {name: ancestors(edges, name) & selected for name in selected}
        assert set(skipped) == {name for name in selected if above[name] & failing}
        assert all(cause in above[name] & failing for name, cause in skipped.items())
        assert sorted(ran) == sorted(selected - set(skipped))
        assert all(above[name] <= set(ran[:position]) for position, name in enumerate(ran))


def test_as_many_steps_run_at_once_as_there_are_threads():
    meeting = threading.Barrier(3, timeout=30)
    names = set()

    def work(step):
        names.add(threading.current_thread().name)
        return meeting.wait() >= 0

    walk({step: set() for step in "abcdef"}, set("abcdef"), 3, work=work, skip=None)
    assert len(names) == 3


def test_a_held_relation_waits_in_any_letter_case_and_others_do_not():
    locks = WriteLocks()
    with locks.hold("db", "main", "orders", scope=Scope()):
        with locks.hold("db", "main", "customers", scope=Scope(30)):
            pass
        with pytest.raises(TimedOut), locks.hold("db", "MAIN", "Orders", scope=Scope(0.02)):
            pass
    with locks.hold("db", "main", "orders", scope=Scope(30)):
        pass


def test_readers_share_a_relation_and_exclude_its_writer():
    locks = WriteLocks()
    with locks.hold("report", reading=[("orders",)], scope=Scope()):
        with locks.hold(reading=[("orders",)], scope=Scope(30)):
            pass
        with pytest.raises(TimedOut), locks.hold("orders", scope=Scope(0.02)):
            pass
        with pytest.raises(TimedOut), locks.hold(reading=[("report",)], scope=Scope(0.02)):
            pass
    with locks.hold("orders", reading=[("report",)], scope=Scope(30)):
        pass


def test_a_query_reads_through_views_and_ephemeral_models_but_not_through_tables():
    chain = ["table", "table", "view", "ephemeral", "view", "table"]
    nodes = {
        n: SimpleNamespace(unique_id=n, resource_type="model", materialized=kind, is_ephemeral=kind == "ephemeral")
        for n, kind in enumerate(chain)
    }
    manifest = SimpleNamespace(resources=nodes, parents={n: (n - 1,) for n in nodes if n})
    assert [node.unique_id for node in relations_read(manifest, nodes[5])] == [4, 2, 1]


def test_killing_a_task_ends_its_wait_for_a_lock():
    locks, scope = WriteLocks(), Scope()
    with locks.hold("orders", scope=Scope()), ThreadPoolExecutor(1) as pool:
        waiter = pool.submit(locks.hold("orders", scope=scope).__enter__)
        threading.Timer(0.02, scope.cancel).start()
        assert isinstance(waiter.exception(30), Cancelled)
