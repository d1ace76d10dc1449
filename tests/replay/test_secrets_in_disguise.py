"""A password is found in a list of arguments, in text that was escaped whole, and in a typed declaration."""

import html
import json
import subprocess
from urllib.parse import quote

import pytest

from agentroute import Agent, recorded, tool
from agentroute_harness.secrets import PLACEHOLDER, Scrubber
from tests.support.server import call

COMMANDS = [
    ["mysql", "-uroot", "-p{}", "shop"],
    ["sshpass", "-p", "{}", "ssh", "db"],
    ["curl", "-H", "Accept: text/plain", "-u", "bob:{}", "http://shop.example"],
    ["redis-cli", "-a", "{}", "ping"],
    ["/bin/curl", "--user", "bob:{}"],
]
WRITERS = {
    "an error": lambda words: str(subprocess.CalledProcessError(1, words)),
    "a tuple": lambda words: repr(tuple(words)),
    "JSON": lambda words: json.dumps({"Cmd": words}, indent=2),
    "JSON in JSON": lambda words: json.dumps({"stdout": json.dumps(words)}),
}
ESCAPES = {"string": lambda text: json.dumps(text)[1:-1], "page": html.escape, "URL": quote}


def filled(command, password):
    return [word.format(password) for word in command]


def scrubbed(text):
    return PLACEHOLDER.sub("SECRET", Scrubber().text(text))


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
@pytest.mark.parametrize("password", ["sunshine", "x7K!q2mZp"])
def test_in_a_list_of_arguments(writer, command, password):
    write = WRITERS[writer]

    assert scrubbed(write(filled(command, password))) == write(filled(command, "SECRET"))


@pytest.mark.parametrize(
    "value",
    [
        ["mysql", "-uroot", "-p", "shop"],
        ["docker", "run", "-p", "8080:80", "web"],
        ["pytest", "-p", "xdist"],
        {"run": "sshpass -p", "user": "sunshine"},
    ],
)
def test_other_lists_stay(value):
    assert scrubbed(json.dumps(value)) == json.dumps(value)


@pytest.mark.parametrize("escape", ESCAPES)
@pytest.mark.parametrize("password", ["sunshine", "x7K&q2 mZp"])
def test_in_escaped_text(escape, password):
    def line(password):
        return "body=" + ESCAPES[escape](json.dumps({"user": "zoë", "password": password, "page": 1}))

    assert scrubbed(line(password)) == line("SECRET")


@pytest.mark.parametrize(
    "declaration",
    [
        'char pass[] = "{}";',
        'Dim password As String = "{}"',
        'var password string = "{}"',
        'password: Optional[str] = "{}"',
        'password: str | None = "{}"',
        'password <- "{}"',
        'process.env.DB_PASSWORD || "{}"',
    ],
)
def test_in_a_declaration(declaration):
    assert scrubbed(declaration.format("sunshine")) == declaration.format("SECRET")


@pytest.mark.parametrize(
    "result",
    [
        WRITERS["an error"](filled(COMMANDS[0], "x7K!q2mZp")),
        {"Cmd": filled(COMMANDS[0], "x7K!q2mZp")},
        "next=" + quote("/login?password=x7K!q2mZp&page=1"),
    ],
)
def test_a_replay_passes_it_from_one_tool_to_the_next(server, record, replay, written, result):
    used = []
    tools = [tool(lambda: result, name="read"), tool(lambda word: used.append(word), name="enter")]
    server.script(call("read"), call("enter", word="x7K!q2mZp"), "Done.")

    for run in (record, replay):
        run(lambda: Agent("a", model="m", tools=tools).run("go"))

    assert used == ["x7K!q2mZp"] * 2
    assert "q2mZp" not in written()


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
def test_in_what_a_recorded_function_takes_and_gives(record, replay, written, command):
    @recorded
    def run(words):
        return {"args": words, "code": 0}

    words = filled(command, "x7K!q2mZp")

    assert record(lambda: run(words)) == replay(lambda: run(words))
    assert "q2mZp" not in written()
