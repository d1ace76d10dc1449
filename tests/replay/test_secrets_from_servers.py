"""Secrets in a server's response: split over a stream, or in a JWT that the program reads."""

import json

import pytest

from agentroute import Agent, recorded, tool
from agentroute_harness import ErrorCassette, use_cassette
from agentroute_harness.secrets import PLACEHOLDER, Scrubber
from tests.support.server import Raw, call

# The newest PyJWT would rather be given a key in a class that older ones lack.
pytestmark = pytest.mark.filterwarnings("ignore:Passing a key that is not")

SECRET = "Zq81LmPx7TtVb3Nw5Hd2"
SIGNING_KEY = "a signing key of thirty-two bytes"
FRAMINGS = {
    "events": (lambda piece: f"data: {piece}\n\n", lambda line: line[6:]),
    "JSON events": (
        lambda piece: f"event: part\r\ndata: {json.dumps({'id': 'a', 'delta': {'t': piece}})}\r\n\r\n",
        lambda line: json.loads(line[6:])["delta"]["t"] if line.startswith("data") else "",
    ),
    "JSON lines": (lambda piece: json.dumps({"text": piece}) + "\n", lambda line: json.loads(line)["text"]),
}


@pytest.fixture
def jwt():
    return pytest.importorskip("jwt")


@pytest.mark.parametrize("framing", FRAMINGS)
@pytest.mark.parametrize(
    ("text", "replayed"),
    [
        (f"Use {SECRET} or {SECRET}.", f"Use {SECRET} or {SECRET}."),
        ("Use ghp_" + "Ab1" * 12 + " é", "Use * é"),
        ('Set password="hunter2" now', 'Set password="*" now'),
    ],
    ids=["known", "shape", "label"],
)
def test_a_secret_that_is_split_over_events(
    site, record, replay, written, monkeypatch, framing, text, replayed
):
    monkeypatch.setenv("SHOP_TOKEN", SECRET)
    write, read = FRAMINGS[framing]
    events = [write(text[start : start + 3]).encode() for start in range(0, len(text), 3)]
    site.answer = Raw(events, content_type="text/event-stream")

    def listen():
        return "".join(read(line) for line in site.send().text.splitlines() if line)

    assert record(listen) == text
    assert PLACEHOLDER.sub("*", replay(listen)) == replayed
    assert "<redacted:" in written()


def test_the_records_of_a_log_are_not_read_as_one_text():
    log = '{"msg": "Enter password:"}\n{"msg": "Error42"}\n{"msg": "password=hunter2"}\n{"msg": "Done"}\n'

    assert Scrubber().body(log) == log.replace("hunter2", "<redacted:password.data>")


@pytest.mark.parametrize("source", ["body", "header", "function"])
def test_the_claims_of_a_server_s_jwt_can_be_read_in_a_replay(site, jwt, record, replay, written, source):
    claims = {"sub": "ann", "scope": "read", "password": "hunter2"}
    token = jwt.encode(claims, SIGNING_KEY)
    site.answer = Raw({"access_token": token}, headers={"x-auth-token": token})
    log_in = {
        "body": lambda: site.send().json()["access_token"],
        "header": lambda: site.send().headers["x-auth-token"],
        "function": recorded(lambda: token),
    }[source]

    def run():
        mine = log_in()
        site.send(path="orders", params={"access_token": mine}, headers={"Authorization": f"Bearer {mine}"})
        Agent("a", model="m").run(f"Use {mine}")
        return jwt.decode(mine, options={"verify_signature": False})

    assert record(run) == claims
    assert replay(run) == claims | {"password": "<redacted:password.data>"}
    assert all(part not in written() for part in token.split(".")[1:])


def test_nothing_that_is_stored_depends_on_a_jwt_s_signing_key_or_password(jwt):
    def stored(key, **claims):
        scrubber = Scrubber()
        return scrubber.with_stand_ins(scrubber.text(jwt.encode(claims, key)))

    assert stored(SIGNING_KEY, password="hunter2") == stored(SIGNING_KEY[::-1], password="letmein3")
    assert stored(SIGNING_KEY, role="admin")[:30] != stored(SIGNING_KEY, role="guest")[:30]


def test_a_jwt_in_a_prompt_is_removed_with_its_claims(jwt, record, written):
    record(lambda: Agent("a", model="m").run(jwt.encode({"sub": "ann"}, SIGNING_KEY)))

    assert "eyJ" not in written()


def test_verifying_a_server_s_jwt_fails_while_recording(site, jwt, server, record, replay):
    site.answer = Raw({"id_token": jwt.encode({"sub": "ann"}, SIGNING_KEY)})

    def who():
        return jwt.decode(site.send().json()["id_token"], SIGNING_KEY, algorithms=["HS256"])["sub"]

    with pytest.raises(ErrorCassette, match="signature of a server's JWT"):
        record(who)

    server.script(call("who"), "done")
    agent = Agent("a", model="m", tools=[tool(who, recorded=True)])
    assert record(lambda: agent.run("go").output) == replay(lambda: agent.run("go").output)


def test_a_stand_in_is_not_sent_to_a_real_server(site, jwt, record, path):
    site.answer = Raw({"access_token": jwt.encode({"sub": "ann"}, SIGNING_KEY)})
    record(site.send)

    with pytest.raises(ErrorCassette, match="needs a secret"), use_cassette(path, record="missing"):
        site.send(path="new", headers={"Authorization": "Bearer " + site.send().json()["access_token"]})
