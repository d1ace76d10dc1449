"""No secret is written, and a replay matches under another machine's credentials or none."""

import json
from contextlib import suppress
from urllib.parse import quote

import pytest

from agentroute import Agent, ErrorModel, tool
from agentroute_harness import use_cassette
from agentroute_harness.secrets import PLACEHOLDER, Scrubber
from tests.support.server import call, fail, last_text

SECRET, OTHER = "s3cr3tV4lue9876543210abc", "0therV4lue0123456789zzzz"

CARRIERS = [
    "https://api.test/v1?city=Oslo&key={}",
    "https://api.test/v1?api_key={}&page=2",
    "https://bucket.test/file?X-Amz-Signature={}",
    "postgres://app:{}@db.test/main",
    "Authorization: Bearer {}",
    "x-api-key: {}",
    "Set-Cookie: session={}; Path=/",
    "login failed, password={}.",
    '{{"access_token": "{}", "expires": 3600}}',
    "{{'client_secret': '{}'}}",
    '{{"body": "{{\\"api_key\\": \\"{}\\"}}"}}',
    '{{"bot_token": "{}"}}',
    "{{'appSecret': '{}'}}",
    '{{"api_keys": ["", "{}"]}}',
    "sk-or-v1-{}",
    "ghp_{}ABCDEFGHIJ",
    "[default]\naws_secret_access_key = {}\nregion = eu",
    "oauth:\n  client_secret: {}\n",
    "-----BEGIN RSA " + "PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----",
]


@pytest.mark.parametrize("carrier", CARRIERS)
def test_a_secret_in_a_tool_result_is_in_no_file(using, record, replay, miss, written, carrier):
    def run(secret):
        return using(tool(lambda: carrier.format(secret), name="fetch")).run("go").output

    with pytest.raises(ZeroDivisionError):
        record(lambda: run(SECRET) and 1 / 0)
    assert "fetch" in written()
    assert SECRET not in written()

    record(lambda: run(SECRET))
    assert SECRET not in written()
    assert replay(lambda: run(SECRET)) == f"got {carrier.format(SECRET)}"
    assert OTHER not in miss(lambda: run(OTHER))


@pytest.mark.parametrize("stand_in", [OTHER, "test", ""])
def test_a_secret_from_the_environment(record, replay, written, monkeypatch, stand_in):
    def run(key):
        monkeypatch.setenv("WEATHER_API_KEY", key)
        return Agent("a", model="m", instructions=f"The code is {key} today.").run(f"use {key} now").output

    record(lambda: run(SECRET))

    assert SECRET not in written()
    assert replay(lambda: run(stand_in)) == f"echo: use {stand_in} now"


def test_a_secret_that_the_model_passes_on_reaches_the_next_tool(server, record, replay, written):
    received = []

    def run(token):
        login = tool(lambda: {"access_token": token}, name="login")
        use = tool(lambda credential: received.append(credential), name="use")
        Agent("a", model="m", tools=[login, use]).run("go")

    server.script(
        call("login"), lambda request: call("use", credential=json.loads(last_text(request))["access_token"])
    )
    record(lambda: run(SECRET))
    replay(lambda: run(SECRET))

    assert received == [SECRET, SECRET]
    assert SECRET not in written()


@pytest.mark.parametrize("fails", [False, True])
def test_a_secret_recognised_late_is_removed_from_earlier_turns(using, record, written, fails):
    agent = using(tool(lambda: f"?token={SECRET}", name="fetch"))

    with suppress(ZeroDivisionError):
        record(lambda: agent.run(f"here is {SECRET}") and 1 / (not fails))

    assert "here is" in written()
    assert SECRET not in written()


def test_an_error_body_keeps_no_key_or_account(server, record, written):
    error = fail(400, f"key {SECRET} may not send this input\nin org-Ab{OTHER}")
    error.body["user_id"] = "user_account42"
    server.answer = error

    def run():
        with suppress(ErrorModel):
            Agent("a", model="m", api_key=SECRET).run("go")

    record(run)

    assert "may not send this input" in written()
    assert SECRET not in written()
    assert "account42" not in written()
    assert OTHER not in written()


def test_misses_and_transcripts_are_scrubbed(using, record, miss, path):
    def run(text):
        using(tool(lambda: text, name="fetch")).run("go")

    with use_cassette(path, record="missing") as cassette:
        run(f"sunny, api_key={SECRET}")
    message = miss(lambda: run(f"rainy, api_key={OTHER}"))

    assert "[-sunny-]{+rainy+}" in message
    assert OTHER not in message
    assert "result: sunny, api_key=<redacted>" in repr(cassette.trace)
    assert SECRET not in repr(cassette.trace)


@pytest.mark.parametrize(
    "text",
    [
        "The key is to keep the password safe, and the token short.",
        '{"key": "favourite_colour", "token": "cat", "max_tokens": 100}',
        "task-management-for-distributed-teams and sk-learn-compatible-estimators",
        "sorted(rows, key=operator.itemgetter(1))",
        "The bearer instruments matured.",
    ],
)
def test_ordinary_text_is_left_alone(record, written, text):
    record(lambda: Agent("a", model="m").run(text))

    assert "redacted" not in written()


def test_a_secret_recognised_late_leaves_the_journal_at_once(using, server, path, written):
    agent = using(tool(lambda: f"?token={SECRET}", name="fetch"))

    with use_cassette(path, record="missing"):
        agent.run(f"here is {SECRET}")
        as_a_kill_would_leave_it = written()

    assert "here is" in as_a_kill_would_leave_it
    assert SECRET not in as_a_kill_would_leave_it


@pytest.mark.parametrize(
    "carrier",
    [
        "data:image/png;base64,AAAA and api_key={}",
        "<SecretAccessKey>{}</SecretAccessKey>",
        "https://hooks.slack.com/services/T0001/B0001/{}",
        "https://api.telegram.org/bot123456789:{}0123456789a/getMe",
        "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjM0In0.{}",
    ],
)
def test_more_places_for_a_secret(carrier):
    assert SECRET not in Scrubber().text(carrier.format(SECRET))


def test_a_secret_that_is_a_mapping_s_key(record, replay, written, monkeypatch):
    def run(key):
        monkeypatch.setenv("SHOP_TOKEN", key)
        return Agent("a", model="m", settings={"extra_body": {"quotas": {key: 1}}}).run("go").output

    assert record(lambda: run(SECRET)) == replay(lambda: run(OTHER))
    assert SECRET not in written()


def test_scrubbing_twice_changes_nothing_even_when_a_secret_reads_like_a_label():
    scrubber = Scrubber()
    once = scrubber.text(f"access_token={SECRET} password='access_token.data'")

    assert once == scrubber.text(once)
    assert PLACEHOLDER.sub("*", once) == "access_token=* password='*'"


def test_a_listing_of_thousands_of_secrets():
    tokens = [f"tok/live/{number:012d}" for number in range(3000)]
    scrubber = Scrubber()
    scrubber.data([{"access_token": token} for token in tokens])

    assert "live" not in scrubber.text(
        " ".join([*tokens, tokens[7].replace("/", "\\/"), quote(tokens[9], safe="")])
    )


def test_a_password_is_not_the_model_s_own_because_two_replies_spell_it():
    scrubber = Scrubber()
    scrubber.data([{"role": "assistant", "content": half} for half in ("Falcon22", "Otter77")])

    for password in ("Falcon22Otter77", "Otter77Falcon22"):
        assert password not in scrubber.body(f"password = {password}")
        assert password not in scrubber.text(f"password = {password}")


def test_a_text_is_tested_only_for_the_secrets_that_are_new():
    scrubber = Scrubber()
    scrubber.text(f"password={SECRET}")
    before = scrubber.count
    assert not scrubber.may_hold_new_secret(SECRET, before)

    scrubber.text('password="quo\\"ted-77"')

    assert scrubber.may_hold_new_secret(json.dumps('quo"ted-77'), before)
    assert not scrubber.may_hold_new_secret(f"{OTHER} and <redacted:password.data>", before)


def test_a_password_that_is_a_number(record, replay, miss, written):
    def run(password, seed=20270102):
        body = {"again": [password], "proxy": {"password": password}}
        return Agent("a", model="m", settings={"extra_body": body, "seed": seed}).run("go").output

    with pytest.raises(ZeroDivisionError):
        record(lambda: run(9876543210) and 1 / 0)
    assert "20270102" in written() and "9876543210" not in written()

    record(lambda: run(9876543210))
    assert "20270102" in written() and "9876543210" not in written()
    assert replay(lambda: run(9876543210)) == replay(lambda: run(1234)) == "echo: go"
    assert "The setting seed changed" in miss(lambda: run(9876543210, seed=20270103))
    assert "9876543210" not in miss(lambda: run(9876543210, seed=9876543210))


def test_a_miss_hides_a_secret_that_is_labelled_elsewhere_in_the_request(record, miss):
    agent = Agent("a", model="m", instructions=f"Log in with password={SECRET}")
    record(lambda: agent.run("go"))

    assert SECRET not in miss(lambda: agent.run(f"go {SECRET}"))
