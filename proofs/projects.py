"""What the orchestrators' proofs share: a copy of the project to run."""

import argparse
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parent.parent


@contextmanager
def project_copy(description: str) -> Iterator[Path]:
    """Yield a throw-away copy of the project that the command line names."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "project",
        nargs="?",
        type=Path,
        default=ROOT / "rpc_server" / "example",
        help="a dbt project that builds, with a profiles.yml for a DuckDB file (default: the demo's)",
    )
    source = parser.parse_args().project
    with tempfile.TemporaryDirectory() as scratch:
        yield shutil.copytree(source, Path(scratch) / "project", ignore=shutil.ignore_patterns("target", "*.duckdb"))


def add_failing_check(project: Path) -> None:
    """Add the model `proof_twins`, whose `unique` test fails and whose `not_null` test passes."""
    (project / "models" / "proof_twins.sql").write_text("select 1 as id union all select 1")
    (project / "models" / "proof_twins.yml").write_text(
        "models: [{name: proof_twins, columns: [{name: id, data_tests: [unique, not_null]}]}]"
    )
