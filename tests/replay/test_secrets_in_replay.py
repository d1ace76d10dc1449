"""What a cassette can tell of a secret's change, and what a replay hands the program in its place."""

import json
import tomllib
from xml.etree import ElementTree

import httpx
import pytest

from agentroute import Agent, recorded, tool
from agentroute_harness import use_cassette
from agentroute_harness.secrets import Scrubber
from tests.replay.http.clients import TLS
from tests.support.server import Raw, Server, call

RANDOM, OTHER = "Zq81LmPx7TtVb3Nw5Hd2", "h4Kd9WmB2xRf7Tn0Lc6Y"


@pytest.fixture
def returning(using):
    return lambda result, **options: using(tool(lambda: result, name="fetch", **options)).run("go").output


@pytest.fixture
def serving():
    """Serve a body on loopback, and return a function that fetches it as if from another host."""
    site = Server()

    def serving(body):
        site.answer = Raw(body)
        return lambda: httpx.get("http://api.example/", proxy=site.url.removesuffix("/v1"), verify=TLS).text

    yield serving
    site.stop()


@pytest.mark.parametrize(
    ("before", "now"),
    [
        ('{"password": "********"}', '{"password": "hunter2"}'),
        ('{"password": "hunter2"}', '{"password": "********"}'),
        *(("password: Falcon22", f"password: {mask}") for mask in ("Falc...", "Falc…", "Fa**22", "Falcxxxx")),
        ("INFO password=Falcon22 user=ann", "INFO password=Falc... user=ann"),
        ('{"password": "hunter2"}', '{"password": null}'),
        ('{"password": "hunter2"}', '{"password": "Your password has expired"}'),
        ('{"password": 4815}', '{"password": "none"}'),
        ("password=settings.DB_PASS", "password=None"),
        ("password=hunter2", "password=settings.DB_PASS"),
        ("password=hunter2", "password=hunter2 admin=true"),
        ("password=hunter2, again: hunter2", "password=hunter2, again: letmein3"),
        (f"password={RANDOM}", f"password={OTHER}"),
        ('{"forgot_password": "Forgot your password?"}', '{"forgot_password": "Lost it?"}'),
        ('{"website":"https://a.com","email":"al@a.com"}', '{"website":"https://a.com","email":"bo@a.com"}'),
    ],
)
def test_a_change_in_the_conversation_is_a_miss(returning, record, replay, miss, before, now):
    assert record(lambda: returning(before)) == replay(lambda: returning(before)) == f"got {before}"

    assert "The result of tool fetch changed" in miss(lambda: returning(now))


@pytest.mark.parametrize("name", ["password", "client_secret", "JWT_SECRET"])
def test_nothing_that_is_stored_depends_on_a_password_that_could_be_guessed(name):
    guessable = ["hunter2", "Summer2024!", "P@ssw0rd12345678", "1qaz!QAZ2wsx@WSX", "1q2w3e4r5t6y7u8i"]
    guessable += ["correct-horse-battery-staple", "cGFzc3dvcmQxMjM0NTY3OA==", "MySuperSecretKey2024"]

    assert len({Scrubber().text(json.dumps({name: password})) for password in guessable}) == 1


def test_the_digest_of_a_password_has_no_check_digits():
    assert Scrubber().text("password=5f4dcc3b5aa765d61d8327deb882cf99") == "password=<redacted:password.data>"


def test_another_guessable_password_matches_and_is_the_one_passed_on(returning, record, replay):
    record(lambda: returning("password=hunter2"))

    assert replay(lambda: returning("password=letmein3")) == "got password=letmein3"


@pytest.mark.parametrize("ignore", [r"token=\w+", r"\b\w{20}\b"])
def test_ignore_covers_a_token_that_is_new_on_each_run(returning, record, replay, ignore):
    record(lambda: returning(f"token={RANDOM}"))

    assert replay(lambda: returning(f"token={OTHER}"), ignore=[ignore]) == f"got token={OTHER}"


def test_ignore_does_not_cut_into_a_secret(returning, record, replay):
    record(lambda: returning(f"took 12 ms, token={RANDOM}"))

    assert replay(lambda: returning(f"took 9 ms, token={RANDOM}"), ignore=[r"\d+"]).endswith(RANDOM)


def test_the_password_in_a_variable_s_address_is_a_credential(
    returning, record, replay, written, monkeypatch
):
    def run(password):
        monkeypatch.setenv("DATABASE_URL", f"postgres://app:{password}@db/shop")
        return returning(f"postgres://app:{password}@db/shop")

    record(lambda: run(RANDOM))

    assert RANDOM not in written()
    assert replay(lambda: run("ci")) == "got postgres://app:ci@db/shop"


@pytest.mark.parametrize("password", ["hunter2", "sunshine", "4815"])
def test_a_short_password_that_the_model_repeats(server, record, replay, written, password):
    agent = Agent("a", model="m", tools=[tool(lambda: f"password = {password}", name="read")])
    server.script(call("read"), f"It is {password}.")

    assert record(lambda: agent.run("go").output) == replay(lambda: agent.run("go").output)
    assert password not in written()


def test_a_password_that_is_an_everyday_word_is_not_given_away_by_its_other_uses(server, record, written):
    agent = Agent("a", model="m", tools=[tool(lambda: "postgres://app:postgres@db/shop", name="read")])
    server.script(call("read"), "A postgres database. Its password is postgres.")

    record(lambda: agent.run("go"))

    assert "postgres://app:<redacted:password.data>@db" in written()
    assert "A postgres database. Its password is <redacted:password.data>." in written()


@pytest.mark.parametrize(
    ("told", "password"),
    [
        ("postgres://app:p%40ss%2Fw0rd@db/shop", "p@ss/w0rd"),
        ('{"password": "qu\\"ot\\\\ed\\u00e9\\u0026"}', 'qu"ot\\edé&'),
        ("<password>R&amp;D-lab-7</password>", "R&D-lab-7"),
        ('{"password": 4815}', 4815),
    ],
)
def test_a_secret_reaches_the_next_tool_as_the_model_wrote_it(
    server, record, replay, written, told, password
):
    received = []
    tools = [tool(lambda: told, name="read"), tool(lambda password: received.append(password), name="login")]
    server.script(call("read"), call("login", password=password), "done")

    record(lambda: Agent("a", model="m", tools=tools).run("go"))
    replay(lambda: Agent("a", model="m", tools=tools).run("go"))

    assert received == [password, password]
    assert str(password)[-4:] not in written().replace("<redacted", "")


@pytest.mark.parametrize(
    ("body", "read", "kind"),
    [
        ('{"password": 4815, "n": 4815.5}', lambda text: json.loads(text)["password"], int),
        (
            '{"file": "{\\"password\\": 4815}"}',
            lambda text: json.loads(json.loads(text)["file"])["password"],
            int,
        ),
        ("password = 4815", lambda text: tomllib.loads(text)["password"], int),
        ("<r><password>hunter2</password></r>", lambda text: ElementTree.fromstring(text)[0].text, str),
        ('<r password="hunter2"/>', lambda text: ElementTree.fromstring(text).get("password"), str),
    ],
)
def test_a_server_s_secret_replays_in_a_body_that_still_parses(
    using, serving, record, replay, body, read, kind
):
    fetch, seen = serving(body), []
    agent = using(tool(lambda: seen.append(read(fetch())) or {"password": seen[-1]}, name="fetch"))

    record(lambda: agent.run("go"))
    replay(lambda: agent.run("go"))

    assert [type(value) for value in seen] == [kind, kind]
    assert seen[0] != seen[1]


def test_a_recorded_function_s_numeric_password_replays_as_a_number(record, replay, written):
    @recorded
    def register():
        return {"user": 7, "password": 48151623}

    record(register)

    assert "48151623" not in written()
    assert replay(register) == {"user": 7, "password": 10_000_000}


def test_ordinary_json_replays_byte_for_byte(serving, record, replay):
    body = (
        '{"website":"https:\\/\\/acme.com","email":"alice@acme.com", "url":"https://acme.com","to":"a@b.c"}'
    )

    assert record(serving(body)) == replay(serving("")) == body


@pytest.mark.parametrize(
    ("stored", "live"),
    [
        ('{"password": "<redacted:password>"}', f'{{"password": "{RANDOM}"}}'),
        ("key <redacted:key> and <redacted:password-2.w2>", "key test and two words"),
        (
            '{"site":"https://a.com","to":<redacted:password.w1>@a.com"}',
            '{"site":"https://a.com","to":"al@a.com"}',
        ),
        ("db://a:<redacted:password>@h/x", "db://a:p%40ss-1@h/x"),
        ('{"password": "<redacted:password.w1>"}', '{"password": "qu\\"o\\\\te"}'),
        ('["</password><redacted:password.w1></db>"]', '["</password>\\n</db>"]'),
        ('{"password": <redacted:password>}', '{"password": 4815}'),
    ],
)
def test_a_placeholder_that_the_first_release_wrote_still_replays(server, path, stored, live):
    server.answer = "STORED"
    with use_cassette(path, record="missing"):
        Agent("a", model="m").run("STORED")
    path.write_text(path.read_text().replace("STORED", json.dumps(stored)))

    with use_cassette(path):
        assert Agent("a", model="m").run(live).output == live


def test_a_key_in_the_deps_is_a_credential(record, replay, written):
    def run(key):
        return Agent("a", model="m").run(f"Use {key}", deps={"api_key": key}).output

    record(lambda: run(RANDOM))

    assert RANDOM not in written()
    assert replay(lambda: run("test")) == "echo: Use test"
