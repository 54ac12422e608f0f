import base64
import io
import json
import os
import ssl
import subprocess
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import yaml

from rpc_server.cancellation import Scope
from rpc_server.config import Options
from rpc_server.errors import Cancelled, DependencyError, LimitExceeded, TimedOut
from rpc_server.packages import archive, download, install
from rpc_server.redaction import Secrets
from tests.support.dbt import run_dbt


def tarball(files, links=None):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w:gz") as tar:
        # dbt needs the top folder to be a member.
        for name in {name.partition("/")[0] for name in files if name.endswith("/dbt_project.yml")}:
            member = tarfile.TarInfo(name)
            member.type, member.mode = tarfile.DIRTYPE, 0o755
            tar.addfile(member)
        for name, target in (links or {}).items():
            member = tarfile.TarInfo(name)
            member.type, member.linkname = tarfile.SYMTYPE, target
            tar.addfile(member)
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            tar.addfile(member, io.BytesIO(text.encode()))
    return data.getvalue()


class Hub(ThreadingHTTPServer):
    """A package hub on loopback. A page is bytes, or a function that gives them."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pages, self.logins, self.listings = {}, [], {}

    def publish(self, name, version, needs=(), dbt=()):
        path = f"/{name}-{version}.tgz"
        self.pages[path] = tarball({"top/dbt_project.yml": f"name: {name}\nversion: '{version}'"})
        release = {
            "name": name,
            "packages": needs,
            "require_dbt_version": dbt,
            "downloads": {"tarball": self.url + path},
        }
        self.listings.setdefault(name, {})[version] = release
        self.pages[f"/api/v1/org/{name}.json"] = json.dumps({"name": name, "versions": self.listings[name]}).encode()
        self.pages["/api/v1/index.json"] = json.dumps([f"org/{name}" for name in self.listings]).encode()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.logins.append(self.headers["Authorization"])
        page = self.server.pages.get(self.path)
        body = page() if callable(page) else page
        if isinstance(body, int):
            return self.send_error(body)
        self.send_response(404 if body is None else 200)
        self.end_headers()
        return self.wfile.write(body or b"")

    def log_message(self, *args):
        pass


@pytest.fixture
def hub():
    with Hub() as hub:
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        for version in ("0.9.0", "1.2.0", "1.10.0", "2.0.0-b1"):
            hub.publish("base", version)
        hub.publish("base", "1.11.0", dbt=[">=9.0.0"])
        hub.publish("upper", "1.0.0", needs=[{"package": "org/base", "version": [">=1.0.0", "<1.5.0"]}])
        yield hub
        hub.shutdown()


class Project:
    def __init__(self, root, hub):
        self.root, self.logs = root, []
        self.environ = {"PATH": os.environ["PATH"], "DBT_PACKAGE_HUB_URL": f"{hub.url}/"}
        # It has no profile, so it does not load.
        write(root, {"dbt_project.yml": "name: shop\nprofile: absent"})

    def install(self, *packages, scope=None, file="packages.yml"):
        write(self.root, {file: yaml.safe_dump({"packages": list(packages)})})
        log = lambda level, message: self.logs.append(message)  # noqa: E731
        return install(Options(self.root), Secrets(), self.environ, scope or Scope(), log)

    def versions(self):
        folders = (self.root / "dbt_packages").iterdir()
        return {path.name: yaml.safe_load((path / "dbt_project.yml").read_text()).get("version") for path in folders}

    def lock(self):
        return (self.root / "package-lock.yml").read_text()


@pytest.fixture
def project(tmp_path, hub):
    return Project(tmp_path / "shop", hub)


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


@pytest.fixture
def repository(tmp_path):
    """Version 1.0.0 under the tag v1, then 2.0.0 on main. Returns its address and the first commit."""
    root = tmp_path / "repository"

    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        return subprocess.check_output(["git", *identity, *arguments], cwd=root, text=True).strip()

    write(root, {"inner/dbt_project.yml": "name: inner"})
    git("init", "-q", "-b", "main")
    for number in "12":
        write(root, {"dbt_project.yml": f"name: kit\nversion: '{number}.0.0'"})
        git("add", ".")
        git("commit", "-qm", number)
        git("tag", f"v{number}")
    return f"file://{root}", git("rev-parse", "v1")


def base(version, **keys):
    return {"package": "org/base", "version": version, **keys}


UPPER = {"package": "org/upper", "version": "1.0.0"}


@pytest.mark.parametrize(
    ("packages", "versions"),
    [
        ([base(">=0.1.0")], {"base": "1.10.0"}),
        ([base([">0.1.0", "<1.2.0"])], {"base": "0.9.0"}),
        ([base(">=0.1.0", install_prerelease=True)], {"base": "2.0.0-b1"}),
        ([base("2.0.0-b1")], {"base": "2.0.0-b1"}),
        ([base(">=0.1.0"), UPPER], {"base": "1.2.0", "upper": "1.0.0"}),
    ],
)
def test_the_hub_gives_the_newest_version_that_suits_everything(project, packages, versions):
    assert project.install(*packages, file="dependencies.yml") == list(versions)
    assert project.versions() == versions


def test_the_lock_holds_until_the_list_changes_or_it_is_deleted(project, hub):
    project.install(base(">=1.0.0"))
    hub.publish("base", "1.20.0")
    project.install(base(">=1.0.0"))
    assert project.versions() == {"base": "1.10.0"}
    (project.root / "package-lock.yml").unlink()
    project.install(base(">=1.0.0"))
    assert project.versions() == {"base": "1.20.0"}
    project.install(base("0.9.0"))
    assert project.versions() == {"base": "0.9.0"}
    assert (project.install(), project.versions()) == ([], {})


def test_git_revisions(project, repository):
    url, first = repository
    for revision, version in [
        ("v1", "1.0.0"),
        ("main", "2.0.0"),
        (first, "1.0.0"),
        (None, "2.0.0"),
        (first[:12], "1.0.0"),
    ]:
        project.install({"git": url, "revision": revision})
        assert project.versions() == {"kit": version}
    assert first in project.lock()
    assert not (project.root / "dbt_packages/kit/.git").exists()


def test_our_lock_file_is_dbts(project, hub, repository):
    write(
        project.root, {"vendor/dbt_project.yml": "name: own", "vendor/packages.yml": json.dumps({"packages": [UPPER]})}
    )
    hub.pages["/t.tgz"] = tarball({"packed/dbt_project.yml": "name: packed"})
    names = project.install(
        {"local": "vendor"},
        base([">=1.0.0", "<2.0.0"]),
        {"git": "{{ env_var('URL', '" + repository[0] + "') }}", "revision": "v1", "warn-unpinned": False},
        {"git": repository[0], "subdirectory": "inner"},
        {"tarball": f"{hub.url}/t.tgz", "name": "packed"},
    )
    assert names == ["own", "base", "kit", "inner", "packed", "upper"]
    assert (project.root / "dbt_packages/own").is_symlink()
    ours = project.lock(), project.versions()
    run_dbt(project.root, "deps", "--upgrade", "--profiles-dir", ".", env=project.environ)
    assert (project.lock(), project.versions()) == ours


@pytest.mark.parametrize("listed", [False, True])
def test_a_private_package_is_locked_as_dbt_1_12_locks_it(project, repository, listed):
    address = "https://hunter2@git.invalid/org/team/kit.git" if listed else "git@gitlab.com:org/team/kit.git"
    # Git takes the local repository for that address, and may use no other.
    project.environ |= {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": f"url.{repository[0]}.insteadOf"}
    project.environ |= {"GIT_CONFIG_VALUE_0": address, "GIT_SSH_COMMAND": "false"}
    if listed:
        entry = {"org": "org", "token": "hunter2", "provider": "gitlab"}
        urls = ["https://{token}@git.invalid/org/{repo}.git", "https://{token}@git.invalid/org/{group}/{repo}.git"]
        project.environ["DBT_ENV_PRIVATE_GIT_PROVIDER_INFO"] = json.dumps([entry | {"url": url} for url in urls])
    package = {"private": "org/team/kit", "provider": "gitlab", "revision": "v1"}
    assert project.install(package) == project.install(package) == ["kit"]
    assert yaml.safe_load(project.lock()) == {
        "packages": [package | {"name": "kit", "revision": repository[1]}],
        "sha1_hash": "b5250d194e5d6dade74dd1495c4bc38a0a87366d",
    }


def test_a_download_is_tried_again_while_there_is_hope(project, hub, monkeypatch):
    monkeypatch.setattr(download, "RETRY_SECONDS", (0, 0))
    answers = [503, 429, tarball({"dbt_project.yml": "name: packed"}), 403, 500, 500, 502, 200]
    hub.pages["/t.tgz"] = lambda: answers.pop(0)
    package = {"tarball": f"{hub.url}/t.tgz", "name": "packed"}
    assert project.install(package) == ["packed"]
    for status in ("403", "502"):
        with pytest.raises(DependencyError, match=f"HTTP Error {status}"):
            project.install(package)


def test_a_companys_certificate_and_netrc_are_used(project, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    subject = ["-subj", "/CN=hub", "-addext", "subjectAltName=IP:127.0.0.1"]
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", certificate]
    subprocess.run([*request, *subject], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    write(tmp_path, {".netrc": "machine 127.0.0.1 login me password hunter2"})
    with Hub() as hub:
        hub.socket = context.wrap_socket(hub.socket, server_side=True)
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        hub.pages["/t.tgz"] = tarball({"dbt_project.yml": "name: packed"})
        package = {"tarball": f"https://127.0.0.1:{hub.server_port}/t.tgz", "name": "packed"}
        with pytest.raises(DependencyError, match="CERTIFICATE_VERIFY_FAILED"):
            project.install(package)
        project.environ |= {"REQUESTS_CA_BUNDLE": str(certificate), "HOME": str(tmp_path)}
        assert project.install(package) == ["packed"]
        hub.shutdown()
    assert hub.logins == [f"Basic {base64.b64encode(b'me:hunter2').decode()}"]


def test_a_kill_reaches_gits_helpers(project):
    project.environ["GIT_SSH_COMMAND"] = "sleep 3600 #"
    with pytest.raises(TimedOut):
        project.install({"git": "git@git.invalid:org/kit.git"}, scope=Scope(0.5))


def test_a_token_is_sent_but_never_shown(project, hub):
    project.environ["DBT_ENV_SECRET_T"] = "hunter2"
    hub.pages["/t.tgz"] = tarball({"dbt_project.yml": "name: packed"})
    url = hub.url.replace("//", "//me:{{ env_var('DBT_ENV_SECRET_T') }}@")
    project.install({"tarball": f"{url}/t.tgz", "name": "packed"})
    assert hub.logins == [f"Basic {base64.b64encode(b'me:hunter2').decode()}"]
    lock = project.lock()
    with pytest.raises(DependencyError) as caught:
        project.install({"git": f"{url}/absent.git"})
    assert "hunter2" not in f"{caught.value} {project.logs} {lock}"


@pytest.mark.parametrize(
    ("packages", "words"),
    [
        ([base("5.0.0")], "0.9.0, 1.2.0, 1.10.0"),
        ([base("1.10.0"), UPPER], "matching compatible version"),
        ([{"package": "org/absent", "version": "1.0.0"}], "not found in the package index"),
        ([{"package": "org/base"}], "needs a `version`.*packages.yml, line 2"),
        ([{"private": "kit"}], "such as my-org/my-repo"),
        ([{"private": "org/kit", "provider": "other"}], "one of github, gitlab"),
        ([{"private": "org/kit", "provider": "ado"}], "org/project/repo"),
        ([{"local": "absent"}], "no dbt_project.yml"),
        ([{"local": "."}], "duplicate project"),
        ([{"local": "dbt_packages/base"}], "installing empties"),
        ([{"git": "absent"}], "Could not get HEAD"),
        ([{"git": "a", "revision": "1"}, {"git": "a.git", "revision": "2"}], "more than one revision"),
        ([{"git": "--version"}], "not the address"),
        ([{"git": "absent", "revision": "--version"}], "not the name"),
        ([{"git": "ext::true"}], "not allowed"),
        ([{"tarball": "file:packages.yml", "name": "x"}], "only http"),
    ],
)
def test_a_failure_keeps_the_old_packages(project, packages, words):
    project.install(base("0.9.0"))
    lock = project.lock()
    with pytest.raises(DependencyError, match=words):
        project.install(*packages)
    assert (project.versions(), project.lock()) == ({"base": "0.9.0"}, lock)


def test_a_kill_during_a_download_keeps_the_old_packages(project, hub):
    project.install(base("0.9.0"))
    scope, over = Scope(), threading.Event()
    hub.pages["/base-1.2.0.tgz"] = lambda: (scope.cancel(), over.wait(60), b"")[-1]
    with pytest.raises(Cancelled):
        project.install(base("1.2.0"), scope=scope)
    over.set()
    assert project.versions() == {"base": "0.9.0"}


def test_a_failure_in_the_swap_is_undone(project, monkeypatch):
    project.install(base("0.9.0"))
    rename = os.rename

    def failing(source, target):
        if target.name == "upper":
            raise OSError("No space left on device")
        rename(source, target)

    monkeypatch.setattr(os, "rename", failing)
    with pytest.raises(DependencyError, match="No space"):
        project.install(base("1.2.0"), UPPER)
    assert project.versions() == {"base": "0.9.0"}


def test_an_archive_stays_inside_its_folder(project, hub, tmp_path, monkeypatch):
    def unpack(files, links=None):
        hub.pages["/t.tgz"] = tarball({"t/dbt_project.yml": "name: packed", **files}, links)
        project.install({"tarball": f"{hub.url}/t.tgz", "name": "packed"})

    for files, links in [
        ({"../../../../x": ""}, {}),
        ({f"{tmp_path}/x": ""}, {}),
        ({"t/a/x": ""}, {"t/a": str(tmp_path)}),
    ]:
        with pytest.raises(DependencyError):
            unpack(files, links)
    assert not (tmp_path / "x").exists()
    unpack({}, {"t/outward": str(tmp_path), "t/inward": "dbt_project.yml"})
    assert sorted(os.listdir(project.root / "dbt_packages/packed")) == ["dbt_project.yml", "inward"]
    monkeypatch.setattr(archive, "MAX_UNPACKED_BYTES", 100)
    with pytest.raises(LimitExceeded):
        unpack({"t/large": "x" * 101})
