"""Fixtures that every area shares."""

import signal
from contextlib import ExitStack, contextmanager

import pytest

from tests.support.server import Server

pytest_plugins = ["tests.support.postgres", "tests.support.databricks.fixtures", "tests.support.snowflake.fixtures"]


@contextmanager
def _servers():
    with ExitStack() as stack:

        def start(project_dir, *flags, **options):
            server = stack.enter_context(Server(project_dir, *flags, **options))
            # pytest shows this beside a failure.
            stack.callback(lambda: print(server.log[-5000:]))
            return server

        yield start


@pytest.fixture
def serve():
    """`serve(project_dir, *flags, env=None, token=None)` starts a server, which stops when the test ends."""
    with _servers() as start:
        yield start


@pytest.fixture(scope="module")
def module_serve():
    """`serve`, for a server that a module's tests share."""
    with _servers() as start:
        yield start


@pytest.fixture(scope="session", autouse=True)
def _ctrl_c_is_heard():
    """Handle SIGINT even in a shell's background job, which starts with it ignored and passes that on to children."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
