"""pytest fixtures for Snowflake's emulator."""

import itertools
import json
import os
import subprocess
import urllib.request
from pathlib import Path

import pytest

PYTHON = Path(__file__).parents[3] / ".venv-snowflake/bin/python"
#: Without these, the connector looks for a cloud's metadata service.
NO_PROBES = {
    "SNOWFLAKE_DISABLE_PLATFORM_DETECTION": "true",
    "AWS_EC2_METADATA_DISABLED": "true",
    "NO_GCE_CHECK": "true",
}


class Emulator:
    def __init__(self):
        os.environ.update(NO_PROBES)
        self._process = subprocess.Popen([PYTHON, Path(__file__).with_name("emulator.py")], stdout=subprocess.PIPE)
        self.port = int(self._process.stdout.readline())
        self._numbers = itertools.count(1)

    def output(self):
        """A profile's output. The emulator creates its database and schema at the first sign-in."""
        address = {"host": "127.0.0.1", "port": self.port, "protocol": "http"}
        names = {"database": "shop", "schema": f"dev{next(self._numbers)}", "warehouse": "small"}
        return {
            "type": "snowflake",
            "account": "fakesnow",
            "user": "fake",
            "password": "s3cret-flake",
            **address,
            **names,
        }

    def reset(self, answers=()):
        """Empty the record. A statement that matches a pattern of `answers` gets its rows, or fails with its text."""
        self._control(statements=[], logins=[], answers=list(dict(answers).items()))

    @property
    def statements(self):
        """What was sent, with each run of white space as one space."""
        return [" ".join(sql.split()) for sql in self._control()["statements"]]

    @property
    def logins(self):
        return self._control()["logins"]

    def close(self):
        self._process.kill()
        self._process.communicate()

    def _control(self, **changes):
        with urllib.request.urlopen(f"http://127.0.0.1:{self.port}/control", json.dumps(changes).encode()) as answer:
            return json.load(answer)


@pytest.fixture(scope="session")
def _snowflake():
    emulator = Emulator()
    yield emulator
    emulator.close()


@pytest.fixture
def snowflake(_snowflake):
    """The emulator, with an empty record."""
    _snowflake.reset()
    return _snowflake
