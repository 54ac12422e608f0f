"""However the files change, the next answer is made from the new ones."""

import errno
import os
import shutil

import pytest
from inotify_simple import INotify

from rpc_server import Workspace
from rpc_server.workspace.watching import Watcher
from tests.support.server import write_files, write_project

PACKAGE = "name: lib\nversion: '1.0'\n"


def macro(value):
    return f"{{% macro version() %}}{value}{{% endmacro %}}"


def relink(link, target):
    """Replace a symbolic link in one step, as Kubernetes and deployment tools do."""
    link.parent.mkdir(parents=True, exist_ok=True)
    link.with_name("..next").symlink_to(target)
    os.replace(link.with_name("..next"), link)


def upper_case_suffix(root, value):
    write_files(root, {"macros/version.SQL": macro(value)})


def hidden_subfolder(root, value):
    write_files(root, {"macros/.drafts/node_modules/version.sql": macro(value)})


def linked_file(root, value):
    write_files(root.parent, {f"{value}.txt": macro(value)})
    relink(root / "macros/version.sql", root.parent / f"{value}.txt")


def target_of_a_link(root, value):
    write_files(root.parent, {"elsewhere/version.txt": macro(value)})
    if value == 0:
        relink(root / "macros/version.sql", "../../elsewhere/version.txt")


def linked_source_folder(root, value):
    write_files(root.parent, {f"{value}/version.sql": macro(value)})
    relink(root / "macros", root.parent / str(value))


def kubernetes_mount(root, value):
    write_files(root.parent, {f"mount/..{value}/version.sql": macro(value)})
    relink(root.parent / "mount/..data", f"..{value}")
    if value == 0:
        relink(root / "macros/version.sql", root.parent / "mount/..data/version.sql")


def linked_project(root, value):
    release = write_project(root.parent / f"releases/{value}", {"macros/version.sql": macro(value)})
    if value == 0:
        shutil.rmtree(root)
    relink(root, release)


def cloned_again(root, value):
    shutil.rmtree(root)
    write_project(root, {"macros/version.sql": macro(value)})


def parent_replaced(root, value):
    root.parent.rename(root.parent.with_name(f"old-{value}"))
    write_project(root, {"macros/version.sql": macro(value)})


def replaced_local_package(root, value):
    shutil.rmtree(root.parent / "lib", ignore_errors=True)
    write_files(root.parent / "lib", {"dbt_project.yml": PACKAGE, "macros/version.sql": macro(value)})
    if value == 0:
        write_files(root, {"packages.yml": "packages: [{local: ../lib}]", "macros/v.sql": macro("{{ lib.version() }}")})
        relink(root / "dbt_packages/lib", root.parent / "lib")


@pytest.fixture(params=[None, 0, 12], ids=["inotify", "no watches left", "watches run out"])
def watch_limit(request, monkeypatch):
    add_watch, limit = INotify.add_watch, request.param

    def limited(self, *arguments):
        if (watch := add_watch(self, *arguments)) > limit:
            raise OSError(errno.ENOSPC, "No space left on device")
        return watch

    if limit is not None:
        monkeypatch.setattr(INotify, "add_watch", limited)


@pytest.mark.parametrize(
    "change",
    [
        upper_case_suffix,
        hidden_subfolder,
        linked_file,
        target_of_a_link,
        linked_source_folder,
        kubernetes_mount,
        linked_project,
        cloned_again,
        parent_replaced,
        replaced_local_package,
    ],
)
def test_the_next_answer_has_the_change(tmp_path, monkeypatch, watch_limit, change):
    root = write_project(tmp_path / "home/shop")
    change(root, 0)
    monkeypatch.chdir(root)
    with Workspace.open(root, profiles_dir=root) as workspace:
        for value in range(1, 4):
            assert workspace.compile_sql("{{ version() }}")["compiled_sql"] == str(value - 1)
            change(root, value)
        assert workspace.compile_sql("{{ version() }}")["compiled_sql"] == "3"


def test_output_is_no_change(tmp_path, watch_limit):
    write_files(tmp_path, {"models/a.sql": "", "target/a.sql": "", ".venv/a.py": ""})
    watcher = Watcher(tmp_path, [])
    write_files(tmp_path, {"target/a.sql": "1", "shop.duckdb": "1", ".venv/a.py": "1", "models/a.sql": "1"})
    assert watcher.take().keys() - {str(tmp_path)} == {str(tmp_path / "models/a.sql")}
    watcher.close()
