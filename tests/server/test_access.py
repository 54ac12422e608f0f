"""Who may call, and what never leaves the server."""

import json
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from rpc_server.cli.main import main
from rpc_server.cli.serve import given_token
from rpc_server.redaction import MASK, Secrets
from rpc_server.server import peers
from rpc_server.server.access import Access, Forbidden
from tests.support.server import Client, b64, write_files, write_project

STATUS = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "status"})


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "http://127.0.0.1:{port}"}, 200),
        ({"Origin": "http://localhost:{port}"}, 200),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        ({"Host": "[::1]:{port}"}, 200),
        ({"Origin": "https://example.com"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://localhost:1"}, 403),
        ({"Origin": "http://127.0.0.1.example.com:{port}"}, 403),
        ({"Host": "example.com:{port}"}, 403),
        ({"Host": "example.com@localhost"}, 403),
        ({"Host": "localhost.example.com", "Origin": "http://localhost.example.com"}, 403),
    ],
)
def test_a_foreign_origin_or_host_is_refused(server, headers, status):
    headers = {name: value.format(port=server.port) for name, value in headers.items()}
    response = server.http("POST", "/jsonrpc", STATUS, headers)
    assert response.status == status
    assert response.getheader("Access-Control-Allow-Origin") is None


def test_named_hosts_and_origins_are_let_in(serve, project):
    server = serve(project, "--allow-host", "dbt.example", "--allow-origin", "https://ide.example")
    assert server.http("POST", "/jsonrpc", STATUS, {"Host": "dbt.example"}).status == 200
    for method, status in (("OPTIONS", 204), ("POST", 200)):
        response = server.http(method, "/jsonrpc", STATUS, {"Origin": "https://ide.example"})
        assert (response.status, response.getheader("Access-Control-Allow-Origin")) == (status, "https://ide.example")


@pytest.mark.parametrize(
    "flag",
    [
        "host=https://dbt.example",
        "host=*.example",
        "host=a,b",
        "host=",
        "origin=ide.example",
        "origin=*",
        "origin=h://a/b",
    ],
)
def test_a_host_or_origin_that_could_never_match_is_refused(flag, capsys):
    with pytest.raises(SystemExit):
        main(["serve", f"--allow-{flag}"])
    assert "expected one" in capsys.readouterr().err


def test_off_loopback_any_name_reaches_the_server_but_no_foreign_page():
    guarded, unguarded = Access(("0.0.0.0", 80), "token"), Access(("0.0.0.0", 80), None)
    own_page = {"HTTP_HOST": "dbt.example", "HTTP_ORIGIN": "https://dbt.example"}
    guarded.check_site(own_page)
    unguarded.check_site({"HTTP_HOST": "dbt.example"})
    unguarded.check_site({"HTTP_HOST": "192.0.2.1:80", "HTTP_ORIGIN": "http://192.0.2.1:80"})
    with pytest.raises(Forbidden):
        unguarded.check_site(own_page)
    with pytest.raises(Forbidden):
        guarded.check_site(own_page | {"HTTP_ORIGIN": "https://other.example"})


def test_the_flag_wins_over_the_variable_and_no_auth_over_both():
    assert given_token(None, "", False) is None
    assert given_token(None, "variable", True) is None
    assert given_token(None, "variable", False) == "variable"
    assert given_token("flag", "variable", False) == "flag"


@pytest.mark.parametrize("blinded", ["peers.owner_test = lambda host: None", "serve.is_loopback = lambda host: False"])
def test_off_loopback_or_where_the_system_cannot_name_the_caller_a_token_is_made_up(serve, project, tmp_path, blinded):
    setup = f"from rpc_server.cli import serve\nfrom rpc_server.server import peers\n{blinded}"
    write_files(tmp_path, {"site/sitecustomize.py": setup})
    server = serve(project, env={"PYTHONPATH": str(tmp_path / "site")})
    assert server.http("POST", "/jsonrpc", STATUS).status == 401
    server.token = server.wait_for_log(rf"Open {server.url}/#token=(\w{{48}})")[1]
    assert server.rows("select 1") == [[1]]


def as_another_user(*command):
    """Run the command as an account that is not ours, and return what it prints."""
    if os.geteuid() != 0 and subprocess.run(["sudo", "-n", "true"], capture_output=True).returncode:
        pytest.skip("Acting as another user takes root or sudo.")
    prefix, account = ([], {"user": "nobody"}) if os.geteuid() == 0 else (["sudo", "-n", "-u", "nobody"], {})
    return subprocess.run([*prefix, *command], capture_output=True, text=True, cwd="/", **account).stdout


def status_for_another_user(url, *options):
    return as_another_user("curl", "-s", "--noproxy", "*", "-o", os.devnull, "-w", "%{http_code}", *options, url)


def test_another_user_of_the_machine_is_refused(server):
    assert server.http("POST", "/jsonrpc", STATUS).status == 200
    assert status_for_another_user(f"{server.url}/jsonrpc", "-d", STATUS) == "401"
    assert status_for_another_user(f"{server.url}/metrics") == "401"
    assert status_for_another_user(f"{server.url}/health") == "200"


def test_another_user_is_let_in_by_the_token_or_by_no_auth(serve, project):
    guarded, unguarded = serve(project, token="sesame"), serve(project, "--no-auth")
    assert status_for_another_user(f"{guarded.url}/jsonrpc", "-d", STATUS, "--oauth2-bearer", "sesame") == "200"
    assert status_for_another_user(f"{unguarded.url}/jsonrpc", "-d", STATUS) == "200"


@pytest.mark.parametrize("is_owner", [peers.owned_by_us, peers.held_by_our_process])
def test_only_an_open_connection_of_our_own_passes(is_owner):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = listener.getsockname()
        with socket.create_connection(address), listener.accept()[0] as ours:
            client = ours.getpeername()
            assert is_owner(client, address)
        assert not is_owner(client, address)
        # Our listener on the client's port is no client.
        assert not is_owner(address, client)

        as_another_user("bash", "-c", f"exec 3<>/dev/tcp/127.0.0.1/{address[1]}; read -t 20 <&3 >&- 2>&- &")
        with listener.accept()[0] as theirs:
            assert not is_owner(theirs.getpeername(), address)


def test_the_token_guards_calls_and_metrics_but_not_probes(serve, project):
    server = serve(project, token="open-sesame")
    assert server.rows("select 1") == [[1]]
    assert server.http("GET", "/metrics").status == 200
    for stranger in (Client(server.port), Client(server.port, "wrong")):
        refusal = stranger.http("POST", "/jsonrpc", STATUS)
        assert (refusal.status, refusal.getheader("WWW-Authenticate")) == (401, "Bearer")
        assert stranger.http("GET", "/metrics").status == 401
        assert stranger.http("GET", "/health").status == 200
        assert stranger.http("GET", "/").status == 200
        stranger.close()


def test_secrets_reach_no_template_answer_or_log(serve, project):
    env = {"RPC_SERVER_TOKEN": "s3cret-token", "COPY": "s3cret-token", "DBT_ENV_SECRET_KEY": "s3cret-key"}
    write_files(project, {"models/leaky.sql": "{{ exceptions.raise_compiler_error('s3cret' ~ '-key') }}"})
    server = serve(project, env=env)
    server.token = env["RPC_SERVER_TOKEN"]
    seen = [server.wait_until_ready()]
    for name in env:
        seen.append(server.error("compile_sql", sql=b64(f"{{{{ env_var('{name}') }}}}")).data)
    seen.append(server.error("run_sql", sql=b64("select error('s3cret' || '-token')")).data)
    seen.append(server.finish(server.call("compile_sql", sql=b64("{{ log('s3cret' ~ '-key') }}"), wait=False)))
    server.send({"jsonrpc": "2.0", "id": "s3cret-token", "method": "ps"})
    assert "s3cret-" not in json.dumps(seen) + server.log
    assert "*****" in seen[-2]["message"]


def test_a_driver_still_reads_a_variable_that_templates_may_not(serve, tmp_path, postgres_output):
    password = postgres_output.pop("password")
    server = serve(write_project(tmp_path, output=postgres_output), env={"PGPASSWORD": password})
    assert server.rows("select 1") == [[1]]


def test_pages_have_a_strict_policy_and_stay_in_their_folder(server):
    for path in ("/static/../task.py", "/static/%2e%2e/task.py", "/static//etc/passwd", "/other"):
        response = server.http("GET", path)
        assert response.status == 404
        assert "default-src 'none'" in response.getheader("Content-Security-Policy")
    assert server.http("GET", "/jsonrpc").status == 405


def test_a_token_may_end_in_any_letter():
    Access(("127.0.0.1", 80), "voilà").check_caller({"HTTP_AUTHORIZATION": "Bearer voilà".encode().decode("latin-1")})


def test_secrets_that_threads_add_at_once_are_all_masked():
    secrets, values = Secrets(), [f"pass word {n}." for n in range(1000)]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(secrets.add, values))
    finally:
        sys.setswitchinterval(interval)
    assert set(map(secrets.mask, values)) == {MASK}
