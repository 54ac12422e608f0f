"""`deps --add-package` changes one entry, and leaves the rest of the file as it was typed."""

import pytest

from rpc_server.dbt_cli.add_package import add_package
from rpc_server.errors import Error

NEW = '- package: "a/b"\n{0}  version: "2.0.0"'


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("# none yet\npackages: []\n", f"# none yet\npackages:\n  {NEW.format('  ')}\n"),
        ("packages:\n- local: x  # ours\n# end", f"packages:\n- local: x  # ours\n{NEW.format('')}\n# end"),
        (
            "packages:\n  - package: a/b\n    version: ['>=1.0.0']\n  # keep\n  - local: x\n",
            f"packages:\n  {NEW.format('  ')}\n  # keep\n  - local: x\n",
        ),
    ],
)
def test_an_entry_is_added_or_replaced(tmp_path, before, after):
    (tmp_path / "packages.yml").write_text(before)
    add_package(tmp_path, "a/b@2.0.0", "hub")
    assert (tmp_path / "packages.yml").read_text() == after


def test_the_file_that_lists_packages_gets_it(tmp_path):
    (tmp_path / "dependencies.yml").write_text("packages:\n- local: x\n")
    add_package(tmp_path, "git@example.com:a/b.git@v1", "git")
    assert (tmp_path / "dependencies.yml").read_text().endswith('- git: "git@example.com:a/b.git"\n  revision: "v1"\n')
    assert not (tmp_path / "packages.yml").exists()


@pytest.mark.parametrize(("given", "said"), [("a/b", "name@version"), ("b@1.0.0", "hub"), ("a/b@1.0.0", "by hand")])
def test_a_refusal_changes_nothing(tmp_path, given, said):
    (tmp_path / "packages.yml").write_text(before := "packages: [{local: x}]")
    with pytest.raises(Error, match=said):
        add_package(tmp_path, given, "hub")
    assert (tmp_path / "packages.yml").read_text() == before
