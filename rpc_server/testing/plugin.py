"""The fixtures. None is automatic, so a test suite that asks for none of them is left as it is."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from rpc_server import testing

if TYPE_CHECKING:
    from rpc_server.testing.bundle import TemplateBundle
    from rpc_server.testing.projects import ProjectCache

pytest.register_assert_rewrite("rpc_server.testing.conformance")

_SETTINGS = {
    "macro_project_dir": "the dbt project whose macros are tested (default: the nearest one above the test)",
    "macro_adapter": "the warehouse to render macros for (default: that of the project's profile, or databricks)",
}


def pytest_addoption(parser: pytest.Parser) -> None:
    for name, meaning in _SETTINGS.items():
        parser.addini(name, meaning, default="")


@pytest.fixture
def config() -> dict[str, Any]:
    """The configs of the model that macros are called from."""
    return {}


@pytest.fixture
def var() -> dict[str, Any]:
    """Vars, which win over the project's."""
    return {}


@pytest.fixture
def run_macro() -> Callable[..., Any]:
    """`run_macro(template_bundle.template, name, *args, **kwargs)` calls a macro."""
    return testing.run_macro


@pytest.fixture
def macro_project_dir(request: pytest.FixtureRequest) -> Path | None:
    """The folder of the dbt project. With None, there are only the built-in macros."""
    from rpc_server.testing.projects import nearest_project

    if named := request.config.getini("macro_project_dir"):
        return request.config.rootpath / named
    return nearest_project(request.path)


@pytest.fixture
def macro_adapter(request: pytest.FixtureRequest) -> str | None:
    """The `type` of warehouse. With None, the project's profile decides."""
    return request.config.getini("macro_adapter") or None


@pytest.fixture(scope="session")
def _macro_projects(tmp_path_factory: pytest.TempPathFactory) -> Iterator[ProjectCache]:
    from rpc_server.testing.projects import ProjectCache

    projects = ProjectCache(tmp_path_factory.mktemp("macro-projects"))
    yield projects
    projects.close()


@pytest.fixture
def template_bundle(
    request: pytest.FixtureRequest,
    config: dict[str, Any],
    var: dict[str, Any],
    macro_project_dir: Path | str | None,
    macro_adapter: str | None,
    _macro_projects: ProjectCache,
) -> TemplateBundle:
    """The project's macros (`template`), the names that they see (`context`) and a table to pass them (`relation`)."""
    from rpc_server.testing.bundle import TemplateBundle

    if request.instance is not None and not hasattr(request.instance, "run_macro"):
        request.instance.run_macro = testing.run_macro
    return TemplateBundle(_macro_projects.load(macro_project_dir, macro_adapter), config, var)
