"""The programs that we are measured beside, each in an environment of its own."""

from __future__ import annotations

import os
import subprocess
import sys
import time
import venv
from pathlib import Path

ROOT = Path(__file__).parent.parent
QUIET = {"DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false"}

DBT_VERSIONS = ("1.12", "1.11")

_REQUIREMENTS = {
    "dbt-1.11": ["dbt-core~=1.11.0", "dbt-duckdb", "dbt-postgres"],
    "sqlfluff-templater-dbt": ["sqlfluff-templater-dbt>=4.4", "dbt-core~=1.11.0", "dbt-duckdb"],
    "dbt-snowflake": ["dbt-core~=1.11.0", "dbt-snowflake~=1.11.0"],
    "dbt-bigquery": ["dbt-core~=1.11.0", "dbt-bigquery~=1.11.0"],
    "dbt-rpc": ["dbt-rpc==0.4.2", "dbt-postgres~=1.5.0", "setuptools"],
    "dbt-core-interface": ["dbt-core-interface[server]==1.1.7", "dbt-core~=1.11.0", "dbt-postgres"],
}


def peer_program(peer: str, program: str) -> Path:
    """Installs the peer on first use. dbt-rpc needs Python 3.11."""
    folder = ROOT / f".venv-{peer}"
    if not (folder / ".installed").exists():
        print(f"Installing {peer}", file=sys.stderr)
        venv.create(folder, with_pip=True)
        subprocess.run([folder / "bin" / "pip", "install", "--quiet", *_REQUIREMENTS[peer]], check=True)
        (folder / ".installed").touch()
    return folder / "bin" / program


def time_dbt(project: Path, *arguments: str, version: str = DBT_VERSIONS[0], check: bool = True) -> float:
    """Return the seconds that dbt-core takes, from launch to exit. The newest version is the tests' own."""
    dbt = ROOT / ".venv-dbt" / "bin" / "dbt" if version == DBT_VERSIONS[0] else peer_program(f"dbt-{version}", "dbt")
    return time_command(dbt, project, *arguments, check=check)


def time_command(program: Path, project: Path, *arguments: str, check: bool = True) -> float:
    """Return the seconds that a program with dbt's command line takes, from launch to exit."""
    command = [program, *arguments, "--quiet", "--profiles-dir", project]
    started = time.perf_counter()
    done = subprocess.run(command, cwd=project, env=os.environ | QUIET, stdout=subprocess.PIPE, text=True, check=False)
    if check and done.returncode:
        raise RuntimeError(f"{program.name} {arguments[0]} failed: {done.stdout[-2000:]}")
    return time.perf_counter() - started
