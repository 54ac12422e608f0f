import pytest

from rpc_server.errors import CompilationError, ConfigError

SECRET = "hunter2-xyz"
READ = "{{ env_var('V') }}"


def profiles(dev="", prod=""):
    outputs = "".join(
        f"    {name}:\n      type: duckdb\n      {text}\n" for name, text in (("dev", dev), ("prod", prod))
    )
    return f"shop:\n  target: dev\n  outputs:\n{outputs}"


PLACES = [
    'password: "@"',
    'pass: "@"',
    'token: "@"',
    'client_secret: "@"',
    'private_key_passphrase: "@"',
    'path: "md:shop?motherduck_token=@&x=1"',
    'settings: {s3_secret_access_key: "@"}',
    'settings: {azure_storage_connection_string: "AccountName=a;AccountKey=@"}',
    'secrets: [{type: s3, region: eu, key_id: "@"}]',
    'secrets: [{type: http, extra_http_headers: {X-Auth: "@"}}]',
    'attach: [{path: "postgresql://me:@%40db/shop"}]',
    'attach: [{path: "host=db password=@ dbname=shop"}]',
    'external_root: "https://@%40files/shop"',
    'filesystems: [{fs: s3, key: "@"}]',
    'connection_parameters: {http_headers: {Authorization: "@"}}',
]


def fill(place, value):
    return place.replace("@", value).replace("%40", "@")


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("value", [SECRET, READ], ids=["typed", "variable"])
def test_a_credential_reaches_the_adapter_alone(load, secrets, place, value):
    config = load(profiles=profiles(fill(place, value)), environ={"V": SECRET})
    assert SECRET in str(config.profile.settings)
    assert SECRET not in f"{config.target} {config!r}"
    assert SECRET not in secrets.mask(f"Could not connect: {config.profile.settings}")


@pytest.mark.parametrize(
    "setting",
    [
        *(fill(place, READ) for place in PLACES),
        "password: \"{{ env_var('v' | upper) }}\"",
        "password: \"{% set p = env_var('V') %}{{ p }}\"",
        "path: \"{{ 'md:?motherduck_token=' ~ env_var('V') }}\"",
    ],
)
def test_the_variables_of_other_targets_are_hidden_too(load, setting):
    config = load(profiles=profiles(prod=setting), environ={"V": SECRET})
    with pytest.raises(CompilationError, match="holds a credential"):
        config.env_var("V", "a default")


def test_a_variable_that_holds_a_whole_url_is_hidden(load, secrets):
    config = load(profiles=profiles(f'path: "{READ}"'), environ={"V": f"postgres://me:{SECRET}@db/shop"})
    assert secrets.hides("V")
    assert config.target["path"] == "postgres://me:*****@db/shop"


def test_plain_settings_stay_readable_even_if_they_equal_the_password(load):
    dev = f'user: shop\n      password: shop\n      secrets: [{{type: s3, region: "{READ}"}}]'
    config = load(profiles=profiles(dev), environ={"V": "eu"})
    assert (config.target["user"], config.env_var("V")) == ("shop", "eu")


def test_secret_variables_are_for_the_profile_alone(load, secrets):
    read, environ = "\"{{ env_var('DBT_ENV_SECRET_X') }}\"", {"DBT_ENV_SECRET_X": SECRET}
    config = load(profiles=profiles(f"host: {read}"), environ=environ)
    assert (config.profile.settings["host"], config.target["host"], secrets.mask(SECRET)) == (SECRET, "*****", "*****")
    with pytest.raises(ConfigError, match="holds a credential"):
        load(f"models: {{+schema: {read}}}", environ=environ)


def test_a_password_that_only_looks_like_jinja_is_kept(load):
    assert load(profiles=profiles("password: 'a{%b'")).profile.settings["password"] == "a{%b"


@pytest.mark.parametrize("setting", ["password: !@ x", "password: *@", "password: !!int @", "token: '{{ 1 @ }}'"])
def test_an_error_in_the_profile_quotes_nothing(load, setting):
    with pytest.raises(ConfigError) as caught:
        load(profiles=profiles(fill(setting, SECRET)))
    assert "hunter2" not in str(caught.value)
    assert (caught.value.file, caught.value.line) == ("profiles.yml", 6)


def test_a_var_that_gives_a_credential_is_for_the_profile_alone(load):
    dev = "password: \"{{ var('pw') }}\"\n      schema: \"{{ var('area') }}\""
    config = load(profiles=profiles(dev), vars={"pw": SECRET, "area": "north"})
    assert (config.profile.settings["password"], config.vars_for("shop")) == (SECRET, {"area": "north"})
