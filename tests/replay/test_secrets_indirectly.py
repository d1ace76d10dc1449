"""No password is stored in another form, and none can be worked out from what is stored around it."""

import base64
import configparser
import hashlib
import re
from typing import NamedTuple

import pytest
import yaml

from agentroute import Agent, recorded, tool
from tests.support.server import Raw, call

INI = "[db]\nhost = café\npassword = {}\nport = 5432\n"


class Login(NamedTuple):
    user: str
    password: str


def data_url(text, encoding="utf-8"):
    return f"data:text/plain;charset={encoding};base64,{base64.b64encode(text.encode(encoding)).decode()}"


@pytest.fixture
def readable(written):
    """All that was written, and what its base64 says."""

    def readable():
        words = re.findall(r"(?:[A-Za-z0-9+/_-]{4}){4,}", written())
        return written() + "".join(base64.urlsafe_b64decode(word).decode("latin-1") for word in words)

    return readable


@pytest.mark.parametrize(
    ("password", "reply"),
    [
        ("2024", "Sales rose in 2024, and again after 2024-06-01."),
        ("2024", "Year: 2024. Your password was last changed in 2024."),
        ("1000", "It holds up to 1000 rows."),
        ("sunshine", "Expect sunshine all week. Log in to see more."),
        ("dragon", "Use the dragon as your mascot."),
    ],
)
def test_a_plain_password_keeps_its_ordinary_uses(server, record, written, password, reply):
    agent = Agent("a", model="m", tools=[tool(lambda: f"password = {password}", name="read")])
    server.script(call("read"), reply)

    record(lambda: agent.run("go"))

    assert f"password = {password}" not in written()
    assert reply in written()


@pytest.mark.parametrize("password", ["sunshine", "4815"])
@pytest.mark.parametrize(
    "reply", ["{}", "Found `{}` there.", "I logged in with {} just now.", "Try {} next."]
)
def test_a_plain_password_that_the_model_passes_on(server, record, replay, written, password, reply):
    agent = Agent("a", model="m", tools=[tool(lambda: f"password = {password}", name="read")])
    server.script(call("read"), reply.format(password))

    assert record(lambda: agent.run("go").output) == replay(lambda: agent.run("go").output)
    assert password not in written()


def test_a_response_s_headers_give_no_length_or_digest_of_a_password(site, record, replay, path):
    def fetch_twice():
        tag = site.send().headers["etag"]
        return site.send(headers={"if-none-match": tag}).status_code

    stored = []
    for password in ("hunter2", "Falcon2024"):
        path.unlink(missing_ok=True)
        digest = hashlib.md5(INI.format(password).encode()).hexdigest()
        length = str(len(INI.format(password).encode()))
        headers = {"etag": f'W/"{digest}"', "content-md5": digest, "content-length": length}
        site.answer = Raw(INI.format(password), headers=headers)

        assert record(fetch_twice) == replay(fetch_twice)
        assert digest not in path.read_text()
        stored.append(yaml.safe_load(path.read_text())["http"][0]["headers"]["content-length"])

    assert stored[0] == stored[1]


@pytest.mark.parametrize("password", ["sunshine", "Falcon22"])
def test_the_default_of_a_tool_s_password(using, record, replay, written, password):
    def connect(host: str = "db.internal", password: str = password):
        return "connected"

    agent = using(tool(connect))

    assert record(lambda: agent.run("go").output) == replay(lambda: agent.run("go").output)
    assert password not in written()
    assert "db.internal" in written()


@pytest.mark.parametrize("password", ["sunshine", "Falcon22"])
@pytest.mark.parametrize(
    "holding",
    [
        lambda password: [("user", "ann"), ("password", password)],
        lambda password: [["password", password]],
        lambda password: {1: "one", "password": password},
        lambda password: Login("ann", password),
        lambda password: INI.format(password).encode(),
        lambda password: {"password": password.encode()},
    ],
)
def test_a_password_in_a_recorded_function_s_values(record, replay, written, holding, password):
    echo = recorded(lambda value: value)

    record(lambda: echo(holding(password)))

    assert password not in written()
    assert replay(lambda: echo(holding(password))) == holding(password)


@pytest.mark.parametrize(
    "holding",
    [
        str.encode,
        lambda text: {"file": text.encode()},
        lambda text: f"Read {text.encode()}",
        data_url,
        lambda text: {"file": data_url(text, "latin-1"), "other": data_url("Nothing to hide")},
    ],
)
def test_a_file_that_a_tool_returns_encoded(using, record, replay, miss, readable, holding):
    def run(text):
        return using(tool(lambda: holding(text), name="read")).run("go").output

    text = INI.format("Falcon22")

    assert record(lambda: run(text)) == replay(lambda: run(text))
    assert "Falcon22" not in readable()
    assert "changed" in miss(lambda: run(text.replace("5432", "5433")))
    assert "changed" in miss(lambda: run(INI.format("********")))


@pytest.mark.parametrize("source", ["function", "download"])
def test_an_encoded_file_that_only_a_server_knew_still_parses(site, record, replay, readable, source):
    site.answer = Raw(INI.format("Falcon22").encode("latin-1"), content_type="application/octet-stream")
    fetch_url = recorded(lambda: data_url(INI.format("Falcon22"), "latin-1"))

    def read():
        content = site.send().content if source == "download" else base64.b64decode(fetch_url().split(",")[1])
        parser = configparser.ConfigParser()
        parser.read_string(content.decode("latin-1"))
        return dict(parser["db"])

    assert record(read) | {"password": "<redacted:password.data>"} == replay(read)
    assert "Falcon22" not in readable()


@pytest.mark.parametrize(
    "sending",
    [
        lambda content: {"content": content},
        lambda content: {"files": {"file": ("db.ini", content), "logo": ("logo.png", b"\x89PNG\0")}},
    ],
)
def test_a_request_in_latin_1_leaves_no_digest_of_its_password(site, record, replay, miss, written, sending):
    content = INI.format("Falcon22").encode("latin-1")

    def send(content):
        return site.send("POST", **sending(content)).text

    assert record(lambda: send(content)) == replay(lambda: send(content))
    assert hashlib.sha256(content).hexdigest() not in written()
    assert "Falcon22" not in written()
    assert miss(lambda: send(content.replace(b"5432", b"5433")))


@pytest.mark.parametrize("place", ["params", "json"])
def test_a_cursor_with_a_token_inside_still_leads_to_the_next_page(site, record, replay, place):
    cursor = base64.b64encode(b'{"token": "Zq81LmPx7TtVb3Nw5Hd2", "page": 2}').decode()

    def both_pages():
        first = site.send("POST").json()
        return site.send("POST", **{place: {"after": first["next_cursor"]}}).text

    site.script(Raw({"next_cursor": cursor}), Raw("page 2"))

    assert record(both_pages) == replay(both_pages) == "page 2"


def test_a_password_that_is_labelled_later_leaves_an_encoded_file_in_the_journal(server, record, readable):
    notes = tool(lambda: b"Log in as ann with Falcon22 today", name="notes")
    config = tool(lambda: INI.format("Falcon22"), name="config")
    server.script(call("notes"), call("config"), "Done.")

    def as_a_kill_would_leave_it():
        Agent("a", model="m", tools=[notes, config]).run("go")
        return readable()

    journal = record(as_a_kill_would_leave_it)

    assert "Log in as ann" in journal
    assert "Falcon22" not in journal


@pytest.mark.parametrize("password", ["Falcon22", "sunshine", "p@ss/w0rd!", "48151623"], ids=range(4))
@pytest.mark.parametrize(
    "edited", ["Sign in as ann with {}.", "Log in as bob with {} today.", "Log in as ann, using {}."]
)
def test_a_miss_hides_a_password_that_only_the_rest_of_the_run_gives_away(
    using, record, miss, password, edited
):
    agent = using(tool(lambda password: "ok", name="log_in"), {"password": password})
    record(lambda: agent.run(f"Log in as ann with {password}."))

    message = miss(lambda: agent.run(edited.format(password)))

    assert "The prompt changed" in message
    assert "{+" in message
    assert password not in message


@pytest.mark.parametrize("now", ["********", "None", "your own key"])
def test_a_miss_shows_what_took_a_password_s_place(using, record, miss, now):
    agent = using(tool(lambda password: "ok", name="log_in"), {"password": "Falcon22"})
    record(lambda: agent.run("Get in as ann with Falcon22 today"))

    assert now in miss(lambda: agent.run(f"Get in as ann with {now} today"))


def test_a_miss_shows_new_ids_where_the_password_had_a_label(using, record, miss):
    def run(text):
        return using(tool(lambda: text, name="read")).run("go")

    record(lambda: run("order A1001x, password = Falcon22"))

    assert "B2002y" in miss(lambda: run("order B2002y"))
