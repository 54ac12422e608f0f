"""A throw-away PostgreSQL cluster on loopback, one for each test process."""

import itertools
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

USER = "postgres"
PASSWORD = "pg-test-pw-7c1e"
SETTINGS = """
listen_addresses = '127.0.0.1'
unix_socket_directories = ''
fsync = off
synchronous_commit = off
full_page_writes = off
shared_buffers = 32MB
max_connections = 200
timezone = 'UTC'
"""


def find_binaries():
    candidates = [Path(path).resolve().parent for path in [shutil.which("initdb")] if path]
    if shutil.which("pg_config"):
        candidates.append(
            Path(subprocess.run(["pg_config", "--bindir"], capture_output=True, text=True).stdout.strip())
        )
    candidates += sorted(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: -float(path.parent.name))
    for folder in candidates:
        if (folder / "initdb").exists() and (folder / "postgres").exists():
            return folder
    raise RuntimeError("The tests need PostgreSQL's server programs. Install them, or put initdb on PATH.")


def unprivileged_account():
    """PostgreSQL refuses to run as root."""
    if os.geteuid() != 0:
        return {}
    account = pwd.getpwnam("nobody")
    return {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}


class Cluster:
    host = "127.0.0.1"
    user = USER
    password = PASSWORD

    def __init__(self):
        self._binaries = find_binaries()
        self._account = unprivileged_account()
        self._numbers = itertools.count(1)
        # Not under pytest's own folder, which other accounts cannot enter.
        self.folder = Path(tempfile.mkdtemp(prefix="rpc-server-postgres-"))
        if self._account:
            os.chown(self.folder, self._account["user"], self._account["group"])
        with socket.socket() as probe:
            probe.bind((self.host, 0))
            self.port = probe.getsockname()[1]
        (self.folder / "password").write_text(PASSWORD)
        (self.folder / "password").chmod(0o644)
        self._run("initdb", "-U", USER, "-A", "password", "--pwfile=password", "-E", "UTF8", "--locale=C", "--no-sync")
        with (self.folder / "data" / "postgresql.conf").open("a") as config:
            config.write(f"{SETTINGS}port = {self.port}\n")
        self.start()

    def start(self):
        self._run("pg_ctl", "-w", "-l", "log", "start")

    def stop(self, mode="fast"):
        self._run("pg_ctl", "-w", "-m", mode, "stop")

    def restart(self):
        self.stop()
        self.start()

    def close(self):
        if (self.folder / "data" / "postmaster.pid").exists():
            self.stop("immediate")
        shutil.rmtree(self.folder)

    def connect(self, dbname="postgres"):
        """An autocommitting psycopg connection, to look at the database from outside."""
        import psycopg

        return psycopg.connect(
            host=self.host, port=self.port, user=USER, password=PASSWORD, dbname=dbname, autocommit=True
        )

    def create_database(self):
        """Make an empty database, and give the output of a dbt profile for it."""
        name = f"test_{next(self._numbers)}"
        with self.connect() as connection:
            connection.execute(f"create database {name}")
        login = {"host": self.host, "port": self.port, "user": USER, "password": PASSWORD}
        return {"type": "postgres", **login, "dbname": name, "schema": "public", "threads": 2}

    def _run(self, program, *arguments):
        command = [self._binaries / program, "-D", "data", *arguments]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, **self._account)
        if done.returncode:
            raise RuntimeError(f"{program} failed:\n{done.stdout}{done.stderr}")


@pytest.fixture(scope="session")
def postgres():
    cluster = Cluster()
    yield cluster
    cluster.close()


@pytest.fixture
def postgres_output(postgres):
    """A profile's output for a database of this test's own."""
    output = postgres.create_database()
    name = output["dbname"]
    yield output
    # Its 300 files go quickly now, and slowly once they have reached the disk.
    with postgres.connect() as connection:
        connection.execute(f"drop database if exists {name} with (force)")
