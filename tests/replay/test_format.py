"""The file: readable, linear in size, and refused clearly when damaged."""

import base64
import difflib
import random
import shutil
from pathlib import Path

import pytest

from agentroute import PDF, Agent, HistorySlidingWindow, Image, Memory
from agentroute_harness import ErrorCassette, use_cassette
from tests.support.format_1 import exercise
from tests.support.server import call

agent = Agent("a", model="m")


def page(number: int) -> str:
    """Read one page."""
    return f"{number:04} " + "lorem ipsum " * 85


def reader(server, turns, instructions="Read every page."):
    def answer(request):
        done = sum(message["role"] == "tool" for message in request["messages"])
        return call("page", number=done) if done < turns - 1 else "finished"

    server.answer = answer
    return lambda: Agent("a", model="m", instructions=instructions, tools=[page], max_turns=turns).run("go")


def test_a_format_1_cassette_still_replays(tmp_path):
    path = shutil.copy(Path(__file__).parent / "format_1.yaml", tmp_path)
    with use_cassette(path) as cassette:
        outputs = exercise()

    assert outputs == ["Refunded.", "You are welcome.", "A square.", "truncated", "context_length"]
    assert (cassette.trace.turns, cassette.trace.usage.total_cost_usd) == (6, 0.005)


def test_size_is_linear_in_turns(server, record, path):
    sizes = []
    for turns in (20, 200):
        record(reader(server, turns, "Be careful. " * 85), record="all")
        sizes.append(path.stat().st_size)

    assert sizes[0] < 306_000 / 8
    assert sizes[1] < 10.5 * sizes[0]


@pytest.mark.parametrize("history", [None, HistorySlidingWindow(6)])
def test_a_conversation_over_many_runs_holds_each_message_once(server, record, replay, path, history):
    def chat():
        talker = Agent("a", model="m", memory=Memory(), history=history)
        return [talker.run(f"<{who}{n}>", session_id=who).output for n in range(20) for who in "ab"]

    server.answer = "Noted."
    assert record(chat) == replay(chat)
    assert all(path.read_text().count(f"<a{n}>") == 1 for n in range(20))


def test_one_changed_word_changes_little_else(server, record, path):
    record(reader(server, 10))
    before = path.read_text().splitlines()
    record(reader(server, 10, "Read each page."))

    added = [line for line in difflib.ndiff(before, path.read_text().splitlines()) if line.startswith("+")]
    assert [line for line in added if "meta:" not in line] == ["+     instructions: Read each page."]
    assert len(added) <= 11


def test_an_image_or_a_pdf_is_stored_once(server, record, replay, path):
    noise = random.Random(0).randbytes(3000)
    files = [b"\x89PNG" + noise, b"%PDF" + noise[::-1]]
    server.answer = "seen"

    def look():
        return [agent.run([question, Image(files[0]), PDF(files[1])]).messages for question in ("a", "b")]

    assert record(look) == replay(look)
    assert [path.read_text().count(base64.b64encode(data).decode()) for data in files] == [1, 1]


@pytest.mark.parametrize(
    "resave",
    [
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: b"\n".join(line.rstrip() for line in data.split(b"\n")),
        lambda data: b"# reviewed\n---\n" + data.rstrip(),
    ],
    ids=["crlf", "bom", "trimmed", "commented"],
)
def test_a_resaved_file_gives_the_same_replay(record, replay, path, resave):
    def ask():
        return [
            agent.run(text).output for text in ("two  \nlines ", "windows\r\nlines\r\n", "plain\nlines\n")
        ]

    first = record(ask)
    path.write_bytes(resave(path.read_bytes()))

    assert replay(ask) == first


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))


@pytest.mark.parametrize("mode", ["none", "missing"])
@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: "", "it is empty"),
        (
            lambda text: text.replace("runs:", "<<<<<<< HEAD\nx: 1\n=======\n>>>>>>> main\nruns:"),
            "conflict markers",
        ),
        (lambda text: text.replace("format: 2", "format: 3"), "it has format 3"),
        (lambda text: text.replace("reply:", "repyl:"), "runs.0.turns.0.repyl"),
        (lambda text: text.replace("input: 100", 'input: "100"'), "meta.input: .* a valid integer"),
        (lambda text: text.replace("cost: 0.001, ", ""), "meta.cost: Field required"),
        (lambda text: text.replace("agent: a", "agent: b"), "does not hold"),
        (lambda text: "interactions: []\nversion: 1\n", "agentroute cassette import"),
        (lambda text: "- just\n- a list\n", "not a cassette"),
        (lambda text: BOMB + text, "aliases expand past the limit"),
        (lambda text: "deep:\n" + "- " * 100_000 + "x\n" + text, "nests deeper than the limit"),
        (lambda text: "deep: " + "[" * 100_000 + "\n" + text, "recursion limit"),
    ],
)
def test_a_damaged_file_is_an_error_that_names_it(record, path, server, mode, damage, cause):
    if (mode, cause) == ("missing", "conflict markers"):
        pytest.skip("Recording mends a conflict.")
    record(lambda: agent.run("go"))
    path.write_text(damaged := damage(path.read_text()))

    with pytest.raises(ErrorCassette, match=rf"test\.yaml cannot be read: .*{cause}"):
        record(lambda: agent.run("go"), record=mode)
    assert (len(server.requests), path.read_text()) == (1, damaged)


def test_a_file_cut_anywhere_is_recognised(server, record, replay, path):
    record(reader(server, 2))
    whole = path.read_text().rstrip()
    for length in range(1, len(whole), 7):
        path.write_text(whole[:length])
        with pytest.raises(ErrorCassette, match="cut short"):
            replay(lambda: None)


def test_a_file_past_the_size_limit_is_not_read(path, replay):
    path.parent.mkdir()
    with path.open("wb") as file:
        file.truncate(257 * 2**20)

    with pytest.raises(ErrorCassette, match="limit of 256 MiB"):
        replay(lambda: None)


def test_rerecording_replaces_a_damaged_file(record, replay, path):
    path.parent.mkdir()
    path.write_text("<<<<<<< HEAD")

    assert record(lambda: agent.run("go").output, record="all") == replay(lambda: agent.run("go").output)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("temperature: 0.5", "temperature: !odd 0.5", "a YAML tag or a key"),
        ("temperature: 0.5", "temperature: {[1]: 2}", "a YAML tag or a key"),
        ("temperature: 0.5", f"temperature: {'[' * 220}{']' * 220}", "nests deeper"),
        (
            "reply: Refunded.",
            "reply: Refunded.\n        extra: {tool_calls: x}",
            "tool calls do not each have",
        ),
        ("reply: Refunded.", "reply: Refunded.\n        extra: {content: 5}", "neither text nor a list"),
    ],
    ids=range(5),
)
def test_a_damaged_part_that_may_hold_any_json_is_named(tmp_path, old, new, cause):
    text = (Path(__file__).parent / "format_1.yaml").read_text(encoding="utf-8")
    (tmp_path / "odd.yaml").write_text(text.replace(old, new, 1), encoding="utf-8")

    with pytest.raises(ErrorCassette, match=cause), use_cassette(tmp_path / "odd.yaml"):
        exercise()
