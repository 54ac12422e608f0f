import os
import subprocess
from pathlib import Path

PACKAGE = Path(__file__).parents[2] / "clients" / "typescript"


def npm(*arguments, **variables):
    environment = os.environ | {"npm_config_update_notifier": "false"} | variables
    done = subprocess.run(
        ["npm", *arguments], cwd=PACKAGE, env=environment, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_client_compiles_and_passes_its_tests_under_node(demo):
    installed = PACKAGE / "node_modules"
    if not installed.exists() or installed.stat().st_mtime < (PACKAGE / "package.json").stat().st_mtime:
        npm("install", "--no-audit", "--no-fund", "--ignore-scripts")
        installed.touch()
    assert "follows a task's log" in npm("test", RPC_SERVER_URL=demo.url, RPC_SERVER_TOKEN=demo.token)
