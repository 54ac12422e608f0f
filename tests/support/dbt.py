"""Runs real dbt-core, the oracle of the tests that compare with it."""

import os
import subprocess
from pathlib import Path

DBT = Path(os.environ.get("RPC_SERVER_TEST_DBT") or Path(__file__).parents[2] / ".venv-dbt" / "bin" / "dbt")


def run_dbt(project_dir, *args, env=None, check=True):
    """Run dbt in the project's folder, where its profiles.yml must be. Returns the CompletedProcess, with text."""
    assert DBT.exists(), f"No dbt at {DBT}. Run `make test`, or set RPC_SERVER_TEST_DBT."
    quiet = {"DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false", "DBT_USE_COLORS": "false"}
    done = subprocess.run(
        [str(DBT), *map(str, args)],
        cwd=project_dir,
        env={**os.environ, **quiet, **(env or {})},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert not check or done.returncode == 0, f"dbt {args} failed:\n{done.stdout[-4000:]}\n{done.stderr[-4000:]}"
    return done
