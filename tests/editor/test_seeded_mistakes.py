"""The quick form of `benchmarks.mistakes`, on the example project."""

import shutil
from pathlib import Path

import pytest
import yaml

import rpc_server
from rpc_server import Workspace
from tests.support.mistakes import trial

EXAMPLE = Path(rpc_server.__file__).with_name("example")


@pytest.mark.parametrize("engine", ["duckdb", "postgres"])
def test_seeded_mistakes_are_caught_with_no_false_alarm(engine, tmp_path, request):
    def copy(name):
        folder = shutil.copytree(EXAMPLE, tmp_path / name)
        if engine == "postgres":
            [profile] = yaml.safe_load((folder / "profiles.yml").read_text())
            outputs = {"dev": request.getfixturevalue("postgres").create_database()}
            (folder / "profiles.yml").write_text(yaml.safe_dump({profile: {"target": "dev", "outputs": outputs}}))
        return Workspace.open(folder, profiles_dir=folder, watch=False)

    with copy("built") as built, copy("unbuilt") as unbuilt:
        built.seed()
        built.run()
        assert unbuilt.check()["diagnostics"] == []
        models = [node for node in unbuilt.project().manifest.nodes.values() if node.resource_type == "model"]
        tally = trial(built, unbuilt, models)
    assert tally.invalid.total() > 80
    assert tally.false_alarms == []
    assert tally.caught >= 0.95, [case[:3] for case in tally.missed]
