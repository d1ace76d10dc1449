"""Ordinary values are not taken for secrets, and a secret's placeholder hides no other change."""

import json

import pytest

from agentroute import Agent, tool
from agentroute_harness import use_cassette
from agentroute_harness.secrets import Scrubber
from tests.support.server import call

SECRET, OTHER = "s3cr3tV4lue9876543210abc", "0therV4lue0123456789zzzz"
PHRASE = "correct horse battery staple"


@pytest.fixture
def returning(using):
    return lambda result, **options: using(tool(lambda: result, name="fetch", **options)).run("go").output


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("authorization", "approved"),
        ("authorization", "approved on 2026-01-02T10:00:00Z"),
        ("authorization", "AUTH-88213"),
        ("authorization", "https://login.example/authorize"),
        ("credentials", "MD, cardiology"),
        ("credentials", "Basic life-support"),
        ("credentials", "MD,PhD,FACC"),
        ("credentials", "心臓病学の専門医です"),
        ("app_id", "com.spotify.music"),
        ("appId", "1234567890"),
        ("token", "wrapped-bitcoin"),
        ("secret", "The butler did it."),
        ("api_key", "missing"),
        ("access_token", "has expired, log in again"),
        ("pwd", "/srv/app/current"),
        ("next_page_token", SECRET),
        ("NextToken", SECRET),
        ("eos_token", "<|endoftext|>"),
        ("from_token", "0x" + "a0b8" * 10),
        ("trade_secret", "eleven herbs and spices"),
        ("tokens", ["##ization", "wrapped-bitcoin"]),
        ("keys", [SECRET]),
    ],
)
def test_an_ordinary_field_is_kept_and_its_change_is_a_miss(returning, record, miss, written, name, value):
    record(lambda: returning({name: value}))

    assert "redacted" not in written()
    assert "declined" in miss(lambda: returning({name: "declined"}))
    assert Scrubber().data({name: value}) == {name: value}


@pytest.mark.parametrize(
    ("before", "now"),
    [
        ("PASS src/auth/login.test.ts", "PASS src/auth/logout.test.ts"),
        ("PASS: test_login_2fa", "PASS: test_login_3fa"),
        ("--- PASS: TestCart2", "--- PASS: TestCart3"),
        ("Time to first token: 1234.5ms", "Time to first token: 9876.5ms"),
        ("Day pass: $12.50", "Day pass: $15.00"),
        ("user.password = newPassword", "user.password = oldPassword"),
        ("self.password = password2", "self.password = password1"),
        ('{"license_key":"apache-2.0"}', '{"license_key":"gpl-3.0"}'),
        ('"password":"varchar(255)"', '"password":"varchar(64)"'),
        ('{"password":412}', '{"password":413}'),
        ('{"confirmPassword":"Confirm"}', '{"confirmPassword":"Again"}'),
        ("input[type=password]:focus", "input[type=password]:hover"),
        ('{"password":"/settings/password"}', '{"password":"/account/password"}'),
    ],
)
def test_a_look_alike_is_kept_and_its_change_is_a_miss(returning, record, miss, written, before, now):
    record(lambda: returning(before))

    assert "redacted" not in written()
    assert "changed" in miss(lambda: returning(now))


@pytest.mark.parametrize(
    "instructions",
    [
        'If asked for a password: "Never reveal it."',
        'If asked for a password: "refuse"',
        'If asked for a password: "send them to https://example.com/reset"',
        'Password: "Never reveal it."',
        "Set authorization='pending' until then.",
        '{"password": ["This field is required.", "too_short"]}',
        '{"password": 3}',
    ],
)
def test_prose_is_left_alone(instructions):
    assert Scrubber().text(instructions) == instructions


@pytest.mark.parametrize(
    ("carrier", "secret"),
    [
        *(
            (carrier, password)
            for carrier in ('{{"password": "{}"}}', "Login(user='a', password='{}')", 'db:\n  password: "{}"')
            for password in ("sunshine", "1234", PHRASE, "p&ss;w(rd")
        ),
        ('{{"passphrase": "{}"}}', "My dog has fleas."),
        ('Use the password: "{}"', "Tr0ub4dor"),
        ('{{"authorization": "Basic {}"}}', "dXNlcjpwYXNz"),
        ('{{"credentials": "{}"}}', "admin:sunshine"),
        ('{{"credentials": "user bob, key {}"}}', SECRET),
        ('{{"credentials": "for bob, password=\'{}\'"}}', "sunshine"),
        ("?appid={}", "0123456789abcdef0123456789abcdef"),
        ('{{"password": {}}}', "4815"),
        ('{{"passwords": ["{}"]}}', "sunshine"),
        ("?key={}", "my-secret-key"),
        ("Server=db;UID=a;DB_PWD={}", "sunshine"),
        ("SMTPPASS={}", "sunshine"),
        ('{{"sdk_key": "{}"}}', "Falcon22"),
        *((carrier, "Falcon22") for carrier in ("password:\n{}", "Password\n{}\n", "password =\n  {}\n")),
        *(
            (carrier, password)
            for carrier in ("password = {}", '{{"password": "{}"}}', "My password is {}.")
            for password in ("Falcon(22)", "{Falcon22}", "Ox77", "4815")
        ),
        ("USER ann\r\nPASS {}\r\n", "hunter2"),
        ("smtp pass: {}", "hunter2"),
        # As pandas prints a data frame: plain, with a named index, with no index, and one column of it.
        ("    user  password  age\n0  alice  {}    3", "sunshine"),
        ("       password  age\nuser                \nalice  {}    3", "sunshine"),
        (" user password\nalice {}", "sunshine"),
        ("   password\n0  {}", "sunshine"),
    ],
)
def test_a_labelled_secret_is_never_written(returning, record, replay, miss, written, carrier, secret):
    record(lambda: returning(carrier.format(secret)))

    assert secret not in written()
    assert replay(lambda: returning(carrier.format(secret))) == f"got {carrier.format(secret)}"
    for live in ("Zq81LmPx7TtVb3Nw5Hd2", "********", "None", ""):
        assert "changed" in miss(lambda live=live: returning(carrier.format(live)))


@pytest.mark.parametrize(
    "changed",
    ["key was revoked", f"{OTHER},admin=true", f"{OTHER};drop", f"{OTHER}'),('x", "鍵は無効です"],
)
def test_a_placeholder_matches_no_more_than_a_key(returning, record, miss, monkeypatch, changed):
    monkeypatch.setenv("SHOP_TOKEN", SECRET)
    for carrier in ("{}", "Using {} now"):
        record(lambda carrier=carrier: returning(carrier.format(SECRET)))

        assert "changed" in miss(lambda carrier=carrier: returning(carrier.format(changed)))


@pytest.mark.parametrize("password", [SECRET, PHRASE, 'quo"te\\d-pass'])
@pytest.mark.parametrize("told_in", ["prompt", "instructions"])
def test_a_password_that_the_model_was_told_is_a_secret(server, path, written, password, told_in):
    received, traces = [], []
    told = {"prompt": "go", "instructions": "Be brief."} | {told_in: f"Log in with {password} please"}
    login = tool(lambda password: received.append(password), name="login")
    server.script(call("login", password=password), "done")

    for mode in ("missing", "none"):
        with use_cassette(path, record=mode) as cassette:
            Agent("a", model="m", instructions=told["instructions"], tools=[login]).run(told["prompt"])
        traces.append(repr(cassette.trace))

    assert received == [password, password]
    assert password[-6:] not in written() + traces[0]
    assert traces[0] == traces[1]


@pytest.mark.parametrize("name", ["app_id", "token", "password", "api_key"])
@pytest.mark.parametrize("recorded", [False, True])
def test_what_the_model_wrote_first_is_data(using, path, written, name, recorded):
    echo = tool(lambda value: {name: value}, name="echo", recorded=recorded)
    seen = []

    for mode in ("missing", "none"):
        with use_cassette(path, record=mode) as cassette:
            output = using(echo, {"value": SECRET}).run("go").output
            seen.append((output, repr(cassette.trace), cassette.trace.scrub(output)))

    assert seen[0] == seen[1]
    assert json.loads(output.removeprefix("got ")) == {name: SECRET}
    assert "redacted" not in written() + str(seen)


def test_a_short_password_that_the_model_made_up_reaches_its_tool(using, record, replay):
    received = []
    agent = using(
        tool(lambda password: received.append(password) or {"password": password}, name="register"),
        {"password": "hunter2"},
    )

    record(lambda: agent.run("go"))
    replay(lambda: agent.run("go"))

    assert received == ["hunter2", "hunter2"]


def test_an_id_that_the_model_passes_on_is_data(using, record, miss, written):
    agent = using(tool(lambda token: {"token": token}, name="price"), {"token": SECRET})

    record(lambda: agent.run(f"Price of {SECRET}?"))

    assert "redacted" not in written()
    assert OTHER in miss(lambda: agent.run(f"Price of {OTHER}?"))


@pytest.mark.parametrize("name", ["token", "access_token"])
def test_a_secret_stays_one_when_the_model_passes_it_on(server, path, written, name):
    tools = [tool(lambda: {name: SECRET}, name="login"), tool(lambda value: "ok", name="use")]
    server.script(call("login"), call("use", value=SECRET), "done")

    for mode in ("missing", "none"):
        with use_cassette(path, record=mode) as cassette:
            Agent("a", model="m", tools=tools).run("go")

        assert SECRET not in written() + cassette.trace.scrub(SECRET) + repr(cassette.trace)


@pytest.mark.parametrize(
    "name",
    [
        *("PGPASSWORD", "MYSQL_PWD", "NGROK_AUTHTOKEN", "OPENAI_API_KEYS", "MINIO_SECRETKEY", "SSHPASS"),
        *("GPG_PASSPHRASE", "JWTSECRET", "API_KEY2", "REDISCLI_AUTH", "LICENSEKEY", "db_password"),
    ],
)
def test_a_variable_is_a_secret_from_the_moment_it_is_set(monkeypatch, name):
    scrubber = Scrubber()
    assert scrubber.text(f"with {SECRET}") == f"with {SECRET}"

    monkeypatch.setenv(name, SECRET)

    assert scrubber.text(f"with {SECRET}") == f"with <redacted:{name}>"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *((name, "/srv/Xk29fj2kd9s7/app") for name in ("PWD", "OLDPWD", "GIT_ASKPASS", "SSH_AUTH_SOCK")),
        ("PARTITION_KEY", "customer_region"),
        ("PROXY_BYPASS", "internal.example"),
        ("TOKEN_ENDPOINT", "https://login.example/v2"),
        ("TLS_KEY", __file__),
    ],
)
def test_a_variable_that_holds_no_secret(monkeypatch, name, value):
    monkeypatch.setenv(name, value)

    assert Scrubber().text(f"with {value}") == f"with {value}"


@pytest.mark.parametrize("listing", ["{},{}", '["{}", "{}"]'])
def test_each_key_of_a_list(monkeypatch, listing):
    monkeypatch.setenv("OPENAI_API_KEYS", listing.format(SECRET, OTHER))

    assert "V4lue" not in Scrubber().text(f"{OTHER} failed, trying {SECRET}")


def test_a_variable_s_value_is_put_back_in_a_recorded_result(returning, record, replay, written, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", SECRET)
    record(lambda: returning(f"use {SECRET} <redacted:HOME>", recorded=True))
    monkeypatch.setenv("SHOP_TOKEN", OTHER)

    assert SECRET not in written()
    assert replay(lambda: returning("", recorded=True)) == f"got use {OTHER} <redacted:HOME>"
    monkeypatch.delenv("SHOP_TOKEN")
    assert replay(lambda: returning("", recorded=True)) == "got use <redacted:SHOP_TOKEN> <redacted:HOME>"


def test_a_plain_replay_scrubs_nothing(using, record, replay, monkeypatch):
    agent = using(tool(lambda city: "sunny all day", name="weather"), {"city": "Lisbon"})
    record(lambda: agent.run("What is the weather?"))
    monkeypatch.delattr(Scrubber, "_learn_environment")

    assert replay(lambda: agent.run("What is the weather?").output) == "got sunny all day"


def test_runs_that_differ_by_a_user_s_id_keep_their_answers(server, record, replay):
    users = ["user_2NNEqL2nrIRdJ194ndJqAHwEfxC", "user_2bQw8ZkLmP0sTuVxYz31AbCdEfG"]
    server.script("An admin.", "Banned.")

    def look_up(users):
        return {user: Agent("a", model="m").run(f"Look up {user}").output for user in users}

    assert record(lambda: look_up(users)) == replay(lambda: look_up(users[::-1]))
