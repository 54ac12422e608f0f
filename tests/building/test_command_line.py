import shlex

import pytest

from rpc_server.errors import InvalidParams
from rpc_server.tasks.command_line import parse_command


@pytest.mark.parametrize(
    ("line", "method", "params"),
    [
        ("run", "run", {}),
        ("dbt run -s a b+ --select tag:x --exclude c", "run", {"select": ["a", "b+", "tag:x"], "exclude": ["c"]}),
        ("run -m a -f --threads=7", "run", {"models": ["a"], "full_refresh": True, "threads": 7}),
        ("--no-partial-parse -x run --vars '{a: 1}'", "run", {"fail_fast": True, "vars": {"a": 1}}),
        ("--log-format json build --resource-type seed", "build", {"resource_types": ["seed"]}),
        ("run --defer --no-favor-state --state prod", "run", {"defer": True, "favor_state": False, "state": "prod"}),
        ("""run-operation p.m --args="{'n': 10}" """, "run-operation", {"macro": "p.m", "args": {"n": 10}}),
        ("run-operation --args 'n: 1' m", "run-operation", {"macro": "m", "args": {"n": 1}}),
        ("source snapshot-freshness -s source:a", "source-freshness", {"select": ["source:a"]}),
        ("docs generate --no-compile", "docs.generate", {"compile": False}),
        ("ls --output name", "list", {"output": "name"}),
    ],
)
def test_a_line_becomes_a_method_and_its_params(line, method, params):
    command = parse_command(shlex.split(line))
    assert (command.method, command.params) == (method, params)


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("", "The commands are"),
        ("bogus", "'bogus' is not supported"),
        ("run orders", "'run orders'"),
        ("run --selct a", "--selct is not supported. Did you mean '--select'?"),
        ("run --bogus='3 days'", "--bogus is not supported"),
        ("run --help", "--help is not supported"),
        ("run --threads many", "--threads"),
        ("run --select", "--select"),
        ("run --vars '[1]'", "--vars: expected a YAML dictionary"),
        ("run-operation m --args '{1: 2}'", "--args: expected a YAML dictionary"),
        ("run --vars '{a: '", "--vars"),
        ("run-operation", "one macro"),
    ],
)
def test_what_is_not_understood_is_refused_by_name(line, named):
    with pytest.raises(InvalidParams) as caught:
        parse_command(shlex.split(line))
    assert named in caught.value.message
