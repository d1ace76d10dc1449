"""Checks read the reply in what a function target returns, and not the rest of a framework's result."""

from dataclasses import dataclass
from types import SimpleNamespace as Object

import pytest

from agentroute import Agent
from agentroute_harness import Trace, assert_checks, checks, use_cassette

ASKED, SAID = "My parcel is lost", "Sorry"
USER, ASSISTANT = {"role": "user", "content": ASKED}, {"role": "assistant", "content": SAID, "id": "lost"}
HUMAN, AI = Object(type="human", content=ASKED), Object(type="ai", content=SAID, id="lost")
BLOCKS = [Object(type="thinking", thinking=ASKED), Object(type="text", text=SAID)]


@pytest.mark.parametrize(
    "returned",
    [
        ASSISTANT,
        AI,
        [USER, ASSISTANT],
        {"messages": [HUMAN, AI]},
        {"messages": [HUMAN, AI], "structured_response": SAID},
        Object(role="assistant", content=BLOCKS),
        Object(id="lost", choices=[Object(message=Object(**ASSISTANT))]),
        {"id": "lost", "message": ASSISTANT},
        Object(object="response", output_text=SAID, instructions=ASKED),
        Object(text=SAID, candidates=[ASKED], usage_metadata=None),
        Object(input=ASKED, final_output=SAID, new_items=[]),
        Object(output=SAID, all_messages=[ASKED]),
        Object(raw=SAID, tasks_output=[ASKED]),
    ],
)
def test_only_the_reply_is_searched(returned):
    def keeps_the_whole(outcome):
        return outcome.output is returned

    assert_checks(returned, Trace(), checks.Equals(SAID), checks.NotContains("lost"), keeps_the_whole)
    with pytest.raises(AssertionError, match='expected to find "lost", got "Sorry"'):
        assert_checks(returned, Trace(), checks.Contains("lost"))


def test_a_conversation_that_the_agent_did_not_answer_has_no_reply():
    with pytest.raises(AssertionError, match='got ""'):
        assert_checks({"messages": [HUMAN]}, Trace(), checks.Contains("lost"))


@pytest.mark.parametrize(
    "data", [[{"role": "admin", "content": "lost"}], {"messages": ["lost"]}, USER, {"choices": ["lost"]}]
)
def test_other_data_is_searched_whole(data):
    assert_checks(data, Trace(), checks.Contains("lost"))


def test_fields_may_be_in_the_reply_or_beside_it():
    state = {"messages": [USER, {"role": "assistant", "content": '{"refund": 5}'}], "route": "billing"}

    assert_checks(state, Trace(), checks.Fields(refund=5), checks.Fields(route="billing"))
    with pytest.raises(AssertionError, match="refund to be 6, got 5"):
        assert_checks(state, Trace(), checks.Fields(refund=6))


def test_a_case_does_not_pass_on_its_own_input(evals, server):
    server.answer = "no idea"
    evals.suite("def chat(text):\n    return {'messages': agent.run(text).messages}", target="chat")

    assert evals.run(1, "--record").cases["c0"]["attempts"][0]["output"] == "no idea"


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_a_target_that_streams_is_read_to_its_end(evals, kind):
    run = "agent.run(text)" if kind == "def" else "(await agent.arun(text))"
    stream = f"{kind} stream(text):\n    for letter in {run}.output:\n        yield letter"
    evals.suite(stream, target="stream", checks="[checks.NotContains('say 1')]")

    assert evals.run(1, "--record").findings == {"failing": ["c1"]}


def test_a_stream_that_is_not_text_fails_with_the_reason(evals):
    evals.suite(target="agent.stream", checks="[checks.NotContains('secret')]")

    assert "Yield text, or return the whole reply" in evals.run(1, "--record").cases["c0"]["reason"]


def test_a_run_that_the_target_did_not_await_is_run(evals):
    setup = "async def forgetful(text):\n    return agent.arun(text)"
    evals.suite(setup, target="forgetful", checks="[checks.NotContains('say 1')]")

    assert evals.run(1, "--record").findings == {"failing": ["c1"]}


DOC = "Oslo is the capital of Norway, and Bergen is not."


@pytest.fixture
def trace_of(server, tmp_path):
    def trace_of(*answers):
        """A question on DOC, and then a run on each answer but the last."""
        server.script(*answers)
        with use_cassette(tmp_path / "c.yaml", record="all") as cassette:
            for prompt in [f"{DOC} Which is it?", *answers[:-1]]:
                Agent("a", model="m").run(prompt)
        return cassette.trace

    return trace_of


@pytest.mark.parametrize(
    "returned",
    [
        {"context": [DOC], "answer": "Bergen."},
        ("bergen", [{"text": DOC, "source": "oslo.txt"}]),
        {"result": {"context": DOC, "answer": "A: Bergen."}},
        {"messages": [USER], "context": DOC, "answer": "Bergen."},
    ],
)
def test_a_wanted_text_is_not_found_in_the_models_context(trace_of, returned):
    trace = trace_of("Bergen.")

    assert_checks(returned, trace, checks.Contains("Bergen"))
    for check in (checks.Contains("Oslo"), checks.Matches("Oslo"), checks.NotContains("Oslo")):
        with pytest.raises(AssertionError):
            assert_checks(returned, trace, check)


@pytest.mark.parametrize(
    ("answers", "returned"),
    [
        (["SELECT 1"], {"sql": "SELECT 1", "rows": [["Oslo"]]}),
        (["It is Oslo, I think.", "safe"], {"answer": "It is Oslo, I think.", "moderation": "safe"}),
        ([f'{{"quote": "{DOC}"}}'], {"quote": DOC}),
        (["#1"], {"best": DOC}),
        (["refund"], {"intent": "refund", "answer": DOC}),
    ],
    ids=["worked out", "moderated", "quoted", "chosen", "canned"],
)
def test_the_rest_of_a_wrapper_still_counts(trace_of, answers, returned):
    assert_checks(returned, trace_of(*answers), checks.Contains("Oslo"))


def test_a_case_does_not_pass_on_the_input_in_a_wrapper(evals, server):
    server.answer = "no idea"
    evals.suite(target="lambda text: {'input': text, 'output': agent.run(text).output}")

    assert evals.run(1, "--record").figures["passed"] == 0


@pytest.mark.parametrize("messages", [[USER], [USER, ASSISTANT]])
def test_a_forbidden_text_is_found_in_an_answer_beside_the_messages(trace_of, messages):
    state = {"messages": messages, "answer": "It is ZX81."}

    with pytest.raises(AssertionError, match="ZX81"):
        assert_checks(state, trace_of("It is ZX81."), checks.NotContains("ZX81"))


@dataclass
class Loan:
    approved: object


@pytest.mark.parametrize("output", [{"approved": False}, '{"approved":null}', Loan("no"), [Loan(0)]])
def test_the_name_of_a_field_is_no_answer(output):
    assert_checks(output, Trace(), checks.Contains('"approved":'))
    with pytest.raises(AssertionError, match="expected to find"):
        assert_checks(output, Trace(), checks.Contains("approved"))


def test_a_key_that_says_something_counts():
    assert_checks(Loan(True), Trace(), checks.Contains("approved"))
    assert_checks({"Oslo": 3, "error": None}, Trace(), checks.Contains("Oslo"))
