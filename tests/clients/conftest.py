import pytest


@pytest.fixture(scope="module")
def demo(module_serve):
    """The example project, built, behind a token."""
    server = module_serve(None, token="s3cret")
    server.wait_until_ready()
    return server
