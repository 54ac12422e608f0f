"""Who may call, and what never leaves the server."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from rpc_server.cli.main import main
from rpc_server.cli.serve import choose_token
from rpc_server.redaction import MASK, Secrets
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
    guarded, unguarded = Access("0.0.0.0", "token"), Access("0.0.0.0", None)
    own_page = {"HTTP_HOST": "dbt.example", "HTTP_ORIGIN": "https://dbt.example"}
    guarded.check_site(own_page)
    unguarded.check_site({"HTTP_HOST": "dbt.example"})
    unguarded.check_site({"HTTP_HOST": "192.0.2.1:80", "HTTP_ORIGIN": "http://192.0.2.1:80"})
    with pytest.raises(Forbidden):
        unguarded.check_site(own_page)
    with pytest.raises(Forbidden):
        guarded.check_site(own_page | {"HTTP_ORIGIN": "https://other.example"})


def test_off_loopback_there_is_always_a_token(capsys):
    assert choose_token("127.0.0.1", None, None, False) is None
    assert choose_token("0.0.0.0", None, "variable", True) is None
    assert choose_token("0.0.0.0", None, "variable", False) == "variable"
    assert choose_token("0.0.0.0", "flag", "variable", False) == "flag"
    made = choose_token("::", None, "", False)
    assert len(made) == 48
    assert made in capsys.readouterr().out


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
    Access("127.0.0.1", "voilà").check_token({"HTTP_AUTHORIZATION": "Bearer voilà".encode().decode("latin-1")})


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
