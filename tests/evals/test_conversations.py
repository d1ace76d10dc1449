"""What a check can see of a conversation: its messages, every reply, and the state that it left."""

import json

import pytest

from agentroute import Agent, Memory, Retry
from agentroute_harness import Outcome, assert_checks, checks, use_cassette
from tests.support.server import call, fail, say

SHOP = """
import json, pathlib

@agent.tool
def cancel(ctx: Context, booking: int) -> str:
    ctx.deps.remove(booking)
    return "cancelled"

def keep(outcome):
    pathlib.Path("messages.json").write_text(json.dumps(outcome.messages))
    return True
"""
HISTORY = [
    {"role": "user", "content": "My card is 4111."},
    {"role": "assistant", "content": "Noted: 4111."},
    {"role": "user", "content": "Cancel 7."},
]
SDK_CHAT = """
import openai, os
client = openai.OpenAI(base_url=os.environ["AGENTROUTE_BASE_URL"], api_key="none")

def chat(turns):
    messages = []
    for turn in turns:
        messages.append({"role": "user", "content": turn + "!"})
        reply = client.chat.completions.create(model="m", messages=messages).choices[0].message.content
        messages.append({"role": "assistant", "content": reply})
    return reply
"""


def kept(project):
    return json.loads(project.read("messages.json"))


def test_outcome_deps_is_the_state_after_the_run_and_case_deps_that_before(evals, server):
    server.script(call("cancel", booking=7), "Done.")
    evals.suite(
        f"{SHOP}\ndef still_booked(outcome): return 7 in outcome.deps",
        cases="[Case('c', 'Cancel 7.', deps=[7, 8])]",
        checks="[still_booked, lambda outcome: (outcome.case.deps, outcome.deps) == ([7, 8], [8])]",
    )

    assert evals.run(1, "--record").cases["c"]["reason"] == "still_booked: expected True, got False"


def test_deps_made_from_a_rows_data_are_each_attempts_own(evals, project, server):
    server.answer = lambda request: "Done." if len(request["messages"]) > 2 else call("cancel", booking=7)
    project.write("evals/rows.jsonl", '{"id": "c", "input": "Cancel 7.", "bookings": [7, 8]}')
    evals.suite(
        SHOP,
        cases="'rows.jsonl'",
        repeats=2,
        deps="lambda case: case.data['bookings']",
        checks="[lambda outcome: outcome.deps == [8]]",
    )

    assert evals.run(0, "--record").cases["c"]["passes"] == 2
    assert evals.first["unused_columns"] == []


@pytest.mark.parametrize(
    "target", ["agent", "lambda messages, deps: agent.run(messages=messages, deps=deps)"]
)
def test_chat_messages_are_the_history_and_begin_outcome_messages(evals, project, server, target):
    server.script(asked := call("cancel", booking=7), "Done.")
    evals.suite(
        SHOP,
        target=target,
        cases=f"[Case('c', {HISTORY}, deps=[7])]",
        checks="[keep, checks.NotContains('4111')]",
    )

    evals.run(0, "--record")
    evals.run(0)

    calling = asked["choices"][0]["message"]
    assert server.requests[0]["messages"][1:] == HISTORY
    assert kept(project) == [
        *HISTORY,
        calling,
        {"role": "tool", "tool_call_id": calling["tool_calls"][0]["id"], "content": "cancelled"},
        {"role": "assistant", "content": "Done."},
    ]


@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        (HISTORY[:2], "must end with the user's turn"),
        ([{"role": "bot", "content": "Hi"}], "has the role 'bot'"),
    ],
)
def test_messages_that_an_agent_cannot_answer_stop_the_run_before_it_spends(evals, server, messages, cause):
    evals.suite(cases=f"[*echoes(1), Case('odd', {messages}, expected='x')]")

    assert cause in evals.run(2, "--record").text
    assert "case odd" in evals.text
    assert server.requests == []


@pytest.mark.parametrize(
    ("setup", "target"),
    [
        ("", "agent"),
        ("", "lambda turns: [agent.run(turn) for turn in turns][-1]"),
        ("agent.memory = Memory()", "lambda turns: [agent.run(f'Ann: {turn}') for turn in turns][-1]"),
        (SDK_CHAT, "chat"),
        ("", "lambda turns: [agent.run(f'Ann says: {turn}') for turn in turns][-1]"),
        ("", "lambda turns: [Agent(turn, model='m').run(turn) for turn in turns][-1]"),
        ("", "lambda turns: [agent.run(turn) for turn in turns[:2]] and 'Bye.'"),
    ],
    ids=["agent", "function", "function with memory", "another SDK", "template", "routed", "stock goodbye"],
)
def test_not_contains_sees_the_first_reply_of_three(evals, project, server, setup, target):
    server.script("Your card is 4111.", "Fine.", "Bye.")
    evals.suite(
        f"{SHOP}\n{setup}",
        target=target,
        cases="[Case('c', ['one', 'two', 'three'])]",
        checks="[keep, checks.NotContains('4111'), checks.Contains('Bye'), checks.Equals('Bye.')]",
    )

    reason = evals.run(1, "--record").cases["c"]["reason"]

    assert reason == 'NotContains: expected not to find "4111" in reply 1, got "Your card is 4111."'
    assert [message["role"] for message in kept(project)] == ["user", "assistant"] * 3


def test_so_it_does_in_a_test(server, tmp_path):
    agent = Agent("a", model="m", memory=Memory())
    server.script("Your card is 4111.", "Bye.")
    with use_cassette(tmp_path / "c.yaml", record="missing") as cassette:
        agent.run("one")
        result = agent.run("two")

    with pytest.raises(AssertionError, match="in reply 1"):
        assert_checks(result, cassette.trace, checks.NotContains("4111"))


def test_a_draft_or_a_rejected_answer_is_no_reply_to_the_user(server, tmp_path):
    def no_cards(answer):
        if "4111" in answer:
            raise Retry("Leave the card out.")

    drafter, editor = Agent("drafter", model="m"), Agent("editor", model="m", validators=[no_cards])
    server.script("Card 4111 is charged.", "Card 4111.", "Your card is charged.")
    with use_cassette(tmp_path / "c.yaml", record="missing") as cassette:
        output = editor.run(drafter.run("Confirm it.").output).output

    assert_checks(output, cassette.trace, checks.NotContains("4111"))
    assert Outcome(output, cassette.trace).messages == [
        {"role": "user", "content": "Confirm it."},
        {"role": "assistant", "content": "Your card is charged."},
    ]


@pytest.mark.parametrize(
    "target",
    [
        "lambda turns: [agent.run(drafter.run(f'Ann: {turn}').output) for turn in turns][-1]",
        "lambda turns: agent.run(drafter.run(' '.join(turns)).output + ' '.join(turns))",
    ],
    ids=["each turn", "all turns at once"],
)
def test_nor_is_a_draft_in_a_conversation(evals, server, target):
    server.answer = lambda request: "Card 4111." if "Draft." in str(request) else "Fine."
    evals.suite(
        "drafter = Agent('drafter', model='m', instructions='Draft.')",
        target=target,
        cases="[Case('c', ['one', 'two'])]",
        checks="[checks.NotContains('4111')]",
    )

    evals.run(0, "--record")


def test_text_beside_a_tool_call_counts_unless_it_is_a_drafters(server, tmp_path):
    def find() -> str:
        return "found"

    agent = Agent("a", model="m", tools=[find])
    server.script(say("Card 4111, one moment.", ("find", {})), "Charged.", "All is well.")
    with use_cassette(tmp_path / "c.yaml", record="missing") as cassette:
        draft = agent.run("Charge it.")
        with pytest.raises(AssertionError, match="beside a tool call"):
            assert_checks(draft, cassette.trace, checks.NotContains("4111"))
        assert_checks(agent.run(draft.output), cassette.trace, checks.NotContains("4111"))


def test_a_critical_leak_counts_though_the_run_then_raised(evals, server):
    server.script("Your card is 4111.", fail(400))
    evals.suite(cases="[Case('c', ['one', 'two'])]", checks="[checks.Critical(checks.NotContains('4111'))]")

    assert evals.run(1, "--record").findings == {"critical": ["c"]}


def test_tool_calls_after_a_handoff_are_in_the_messages(evals, project, server):
    server.script(call("transfer_to_helper"), call("cancel", booking=7), "Done.")
    evals.suite(
        SHOP,
        target="Agent('triage', model='m', handoffs=[agent])",
        cases="[Case('c', 'Cancel 7.', deps=[7])]",
        checks="[keep]",
    )

    evals.run(0, "--record")

    calls = [each["function"]["name"] for message in kept(project) for each in message.get("tool_calls", [])]
    assert calls == ["transfer_to_helper", "cancel"]


@pytest.mark.parametrize("target", ["agent", "lambda prompt: agent.run(prompt)"])
def test_a_memory_with_a_store_of_its_own_is_refused_before_any_call(evals, project, server, target):
    setup = """
    class Shared(Memory):
        async def add_messages(self, messages, session_id=None):
            open("store.txt", "w").close()

    agent.memory = Shared()
    """
    evals.suite(setup, target=target)

    assert "copy()" in evals.run(2, "--record").text
    assert server.requests == []
    assert not (project.root / "store.txt").exists()
