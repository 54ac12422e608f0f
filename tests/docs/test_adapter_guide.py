"""The adapter in the guide passes the conformance suite, on `DBAPISession`'s defaults."""

import re
from contextlib import closing
from pathlib import Path

import pytest

from rpc_server.config import Profile
from rpc_server.redaction import Secrets
from rpc_server.testing.conformance import Conformance, run

GUIDE = Path(__file__).parents[2] / "docs/guides/adapters.md"


@pytest.fixture(scope="module")
def sprocket(postgres, tmp_path_factory):
    names = {}
    exec(re.search(r"```python\n(.*?)```", GUIDE.read_text(), re.DOTALL)[1], names)
    profile = Profile("shop", "dev", "sprocket", 1, postgres.create_database())
    with closing(names["SprocketAdapter"](profile, tmp_path_factory.mktemp("sprocket"), Secrets())) as adapter:
        yield adapter


class TestSprocket(Conformance):
    @pytest.fixture
    def adapter(self, sprocket):
        run(sprocket, "drop schema public cascade; create schema public")
        return sprocket
