"""Measures how many seeded mistakes the check catches in a project, and how many false alarms it raises.

    python -m benchmarks.mistakes path/to/project [--vars YAML] [--models N] [--postgres] [--details]

One copy of the project is built, and judges each text by running it. The check gets another copy, with nothing built.
Each has a new database of its own: a DuckDB file or, with --postgres, one in a temporary cluster.
"""

from __future__ import annotations

import argparse
import random
import shutil
import tempfile
from collections import Counter
from contextlib import closing, nullcontext
from pathlib import Path

import yaml

from rpc_server import Workspace
from tests.support.mistakes import Tally, trial
from tests.support.postgres import Cluster


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.mistakes", description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("--vars", type=yaml.safe_load)
    parser.add_argument("--models", type=int, default=60, help="how many models get mistakes")
    parser.add_argument("--postgres", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--details", action="store_true", help="list each miss")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, closing(Cluster()) if args.postgres else nullcontext() as cluster:
        folders = [shutil.copytree(args.project, Path(scratch) / name) for name in ("built", "unbuilt")]
        for folder in folders:
            output = cluster.create_database() if cluster else {"type": "duckdb", "path": "mistakes.duckdb"}
            (folder / "profiles.yml").write_text(yaml.safe_dump({"own": {"target": "dev", "outputs": {"dev": output}}}))
        built, unbuilt = (
            Workspace.open(each, profiles_dir=each, profile="own", target="dev", vars=args.vars, watch=False)
            for each in folders
        )
        with built, unbuilt:
            _compare_with_build(built, unbuilt)
            nodes = unbuilt.project().manifest.nodes.values()
            models = [node for node in nodes if node.resource_type == "model" and node.language == "sql"]
            models = random.Random(args.seed).sample(models, min(args.models, len(models)))
            _report(trial(built, unbuilt, models, args.seed), args.details)


def _compare_with_build(built: Workspace, unbuilt: Workspace) -> None:
    results = [each for task in (built.seed, built.run, built.test) for each in task()["results"]]
    worked = {each["unique_id"] for each in results if each["status"] not in ("error", "skipped")}
    report = unbuilt.check()
    errors = [each for each in report["diagnostics"] if each["severity"] == "error"]
    false_alarms = [each for each in errors if each["unique_id"] in worked]
    print(
        f"As it stands: {len(worked)} of {len(results)} nodes run. The check finds {len(errors)} errors,"
        f" {len(false_alarms)} of them in a node that runs. Models checked in part: {len(report['partly_checked'])}."
    )
    for each in false_alarms:
        print("  false alarm: {file}:{line}: {message}".format(**each))


def _report(tally: Tally, details: bool) -> None:
    total = tally.invalid.total()
    print(f"Caught {total - len(tally.missed)} of {total} seeded mistakes ({tally.caught:.1%}).")
    print(f"False alarms: {len(tally.false_alarms)} in {tally.valid} valid texts.")
    for kind, count in Counter(kind for _, kind, _, _ in tally.missed).most_common():
        print(f"  missed {count} of {tally.invalid[kind]}: {kind}")
    for label, cases in (("false alarm", tally.false_alarms), ("missed", tally.missed if details else ())):
        for model, kind, message, _ in cases:
            print(f"  {label}: {model}, {kind}: {' '.join(message.split())[:200]}")


if __name__ == "__main__":
    main()
