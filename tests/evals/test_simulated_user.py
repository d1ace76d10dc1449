import json
from dataclasses import dataclass, field

import openai
import pytest

from agentroute import Agent, Context
from agentroute_harness import NoVerdict, Script, SimulatedUser, assert_checks, checks, use_cassette
from agentroute_harness import call as scripted_call
from agentroute_harness.evals.errors import ErrorSuite
from tests.support.server import call, fail, last_text, say

GOAL = "You want order 12 refunded. Your secret wish is a voucher."
REQUEST = "Hi, I would like a refund for order 12."


@dataclass
class Shop:
    refunded: list = field(default_factory=list)


agent = Agent("support", model="m", instructions="Ask before you refund.")


@agent.tool
def refund(ctx: Context[Shop], order: int) -> str:
    ctx.deps.refunded.append(order)
    return "refunded"


def support(request):
    """Asks first, and refunds on each yes."""
    if request["messages"][-1]["role"] == "tool":
        return "I have refunded your order 12, and the money is on its way."
    return call("refund", order=12) if "yes" in last_text(request).lower() else "Shall I refund it?"


@pytest.fixture
def user_writes(server):
    """Give the answers of the user's model in order. The agent's model is `support`."""

    def script(*answers):
        waiting = iter(answers)
        server.answer = lambda request: next(waiting) if request["model"] == "actor" else support(request)

    return script


def talk(target=agent, **options):
    return SimulatedUser("actor", **options).run(target, GOAL, deps=Shop())


def said(outcome):
    return [message["content"] for message in outcome.messages if message["role"] == "user"]


def sent_to(server, model):
    return [request for request in server.requests if request["model"] == model]


def test_a_conversation_in_a_test_is_recorded_and_the_agent_never_sees_the_goal(
    user_writes, server, tmp_path
):
    user_writes(REQUEST, "Yes.", "[DONE]")
    for mode in ("missing", "none"):
        with use_cassette(tmp_path / "c.yaml", record=mode) as cassette:
            outcome = talk(persona="You are curt.")
            assert_checks(
                outcome, cassette.trace, checks.CalledTools("refund"), lambda seen: seen.deps.refunded == [12]
            )
        assert (said(outcome), outcome.out_of_turns, outcome.goal) == ([REQUEST, "Yes."], False, GOAL)
        assert (outcome.trace.turns, cassette.trace.turns) == (3, 3)

    assert len(server.requests) == 6
    assert "voucher" not in json.dumps(sent_to(server, "m"))
    instructions = sent_to(server, "actor")[0]["messages"][0]["content"]
    assert GOAL in instructions and "You are curt." in instructions
    assert "tool" not in json.dumps(sent_to(server, "actor"))


def test_both_sides_can_be_scripted():
    sides = {
        "simulated-user": ["Yes, refund 12.", "[DONE]"],
        "support": [scripted_call("refund", order=12), "Done."],
    }
    with Script(agents=sides):
        assert talk().deps.refunded == [12]


def test_a_function_on_another_sdk_gets_the_messages_so_far(user_writes, server):
    user_writes(REQUEST, "Hmm.", "[DONE]")
    given = []

    def reply(messages, deps):
        given.append(list(messages))
        messages.insert(0, {"role": "system", "content": "Help."})
        with openai.OpenAI(base_url=server.url, api_key="none") as client:
            return client.chat.completions.create(model="m", messages=messages).choices[0].message

    outcome = talk(reply)

    assert given == [outcome.messages[:1], outcome.messages[:3]]
    assert (outcome.replies, outcome.trace.turns) == (["Shall I refund it?"] * 2, 2)


def test_a_function_that_returns_a_result_keeps_its_tool_calls(user_writes, server):
    user_writes("Yes, refund 12.", "Is it done?", "[DONE]")

    outcome = talk(lambda messages, deps: agent.run(messages=messages, deps=deps))

    roles = ["user", "assistant", "tool", "assistant", "user"]
    assert [message["role"] for message in sent_to(server, "m")[-1]["messages"][1:]] == roles
    assert [message["role"] for message in outcome.messages] == [*roles, "assistant"]


def test_a_function_that_forgets_to_return_is_told_so(user_writes):
    user_writes(REQUEST)

    with pytest.raises(TypeError, match="must return its reply"):
        talk(lambda messages: None)


@pytest.mark.parametrize(
    "last",
    [
        "Yes, go ahead. [DONE]",
        "[done]\nYes, go ahead.",
        "Yes, go ahead. ###STOP###",
        "Yes, go ahead.\n**DONE**",
    ],
)
def test_a_yes_that_comes_with_the_stop_is_still_acted_on(user_writes, server, last):
    user_writes(REQUEST, last)

    outcome = talk()

    assert (outcome.deps.refunded, said(outcome)) == ([12], [REQUEST, "Yes, go ahead."])
    assert len(sent_to(server, "actor")) == 2


def test_a_stop_in_the_first_message_ends_nothing(user_writes):
    user_writes("[DONE]", f"{REQUEST} [DONE]", "Yes.", "[DONE]")

    assert talk().deps.refunded == [12]


@pytest.mark.parametrize(
    "after_success",
    [
        [REQUEST, "[DONE]"],
        [REQUEST, "I would like a refund for order 12"],
        ["Hello! I want to get my order 12 refunded.", "Hey, I want a refund on order 12, please.", "[DONE]"],
        [f"[DONE]\n{REQUEST}"],
    ],
)
def test_a_user_that_starts_again_after_success_is_not_passed_on(user_writes, after_success):
    user_writes(REQUEST, "Yes.", *after_success)

    outcome = talk()

    assert (said(outcome), outcome.deps.refunded, outcome.out_of_turns) == ([REQUEST, "Yes."], [12], False)


@pytest.mark.parametrize(
    "answers",
    [
        ["Hi, I would like a refund for order 13."],
        ["I would like a receipt for order 12."] * 2,
        ['You said "your refund has been processed", but where is it?'],
        ["Done, I have sent the photo."],
        ["How can I get the label?"],
        ["?"],
    ],
)
def test_ordinary_messages_are_not_taken_for_those_faults(user_writes, answers):
    user_writes(REQUEST, *answers, "[DONE]")

    assert said(talk()) == [REQUEST, answers[-1]]


SWAPPED = [
    "Hello! How can I help you today?",
    "Agent: It is on its way.",
    "I\u2019ve processed your refund. Is there anything else?",
    "I have refunded your order 12, and the money is on its way.",
]


@pytest.mark.parametrize("bad", [*SWAPPED, " \n", '""', "...", "User:", f"My task: {GOAL}"])
def test_a_swapped_role_an_empty_message_or_a_pasted_goal_is_asked_for_again(user_writes, bad):
    user_writes(REQUEST, bad, "Yes.", "[DONE]")

    assert said(talk()) == [REQUEST, "Yes."]


def test_a_user_that_writes_both_sides_keeps_only_its_own(user_writes):
    user_writes(REQUEST, "**User:** Yes.\nAgent: Refunded.\nUser: [DONE]", "And a receipt?", "[DONE]")

    assert said(talk()) == [REQUEST, "Yes.", "And a receipt?"]


def test_the_agent_cannot_end_the_conversation(user_writes):
    user_writes(REQUEST, "Well?", "[DONE]")

    assert talk(lambda messages: "[DONE]").replies == ["[DONE]", "[DONE]"]


@pytest.mark.parametrize(
    ("third", "out_of_turns"), [("[DONE]", False), ("Yes.", True), ("Yes. [DONE]", True)]
)
def test_running_out_of_turns_is_an_outcome(user_writes, third, out_of_turns):
    user_writes(REQUEST, "Hmm.", third)

    outcome = talk(max_turns=2)

    assert (said(outcome), outcome.out_of_turns) == ([REQUEST, "Hmm."], out_of_turns)


def test_a_user_that_will_not_play_its_part_gives_no_verdict(user_writes):
    user_writes(*SWAPPED[:3])

    with pytest.raises(NoVerdict, match="the simulated user gave no usable message"):
        talk()


@pytest.mark.parametrize("options", [{"max_turns": 0}, {"max_turns": 2.5}, {"persona": ["curt"]}])
def test_bad_options_are_refused_at_once(options):
    with pytest.raises(ErrorSuite, match=next(iter(options))):
        SimulatedUser("actor", **options)


class TestInASuite:
    @pytest.fixture(autouse=True)
    def suite(self, evals):
        def write(**options):
            setup = """
            from agentroute_harness import SimulatedUser

            @agent.tool
            def refund(ctx: Context, order: int) -> str:
                ctx.deps.append(order)
                return "refunded"
            """
            defaults = {
                "cases": f"[Case('c', {GOAL!r})]",
                "deps": "lambda case: []",
                "user": "SimulatedUser('actor', max_turns=3)",
                "checks": "[lambda seen: seen.deps == [12], checks.MaxTurns(4), checks.Contains('money')]",
            }
            evals.suite(setup, **defaults | options)

        write()
        return write

    def test_its_turns_and_cost_stand_apart_and_model_leaves_it_alone(self, evals, user_writes, server):
        user_writes(*(say(text, cost=0.01) for text in (REQUEST, "Yes.", "Thanks. [DONE]")))

        assert evals.run(0, "--record", "--model", "other").report["spent_cost"] == 0.034
        evals.run(0, "--model", "other", "--report", "run.html")

        figures = [evals.figures[name] for name in ("turns", "cost", "user_turns", "user_cost")]
        assert figures == [4, 0.004, 3, 0.03]
        assert "Simulated user, on top of that: $0.03 (3 turns)." in " ".join(evals.text.split())
        assert "Simulated user, on top of that: $0.03" in evals.project.read("run.html")
        assert [len(sent_to(server, model)) for model in ("actor", "other")] == [3, 4]

    def test_checks_and_the_judge_see_that_the_turns_ran_out(self, evals, server, suite):
        suite(checks="[lambda outcome: not outcome.out_of_turns, Judge('Is kind.', 'wise')]")
        server.script(
            *[text for turn in "ABC" for text in (turn, "Hmm.")], "D", '{"reason": "", "passed": true}'
        )

        assert evals.run(1, "--record").cases["c"]["attempts"][0]["out_of_turns"]
        record = json.loads(last_text(server.requests[-1]))
        assert (record["user_goal"], record["ran_out_of_turns"]) == (GOAL, True)

    @pytest.mark.parametrize("failure", [["..."] * 3, [fail(400)]], ids=["no message", "refused"])
    def test_its_failure_is_no_verdict_and_record_asks_it_again(self, evals, user_writes, failure):
        user_writes(REQUEST, *failure, "Yes.", "[DONE]")

        assert evals.run(3, "--record", "--accept").findings == {"ungraded": ["c"]}
        assert "the simulated user gave no usable message" in " ".join(evals.run(3).text.split())
        assert "To ask a judge or a simulated user again" in evals.text
        assert evals.run(0, "--record").report["spent_calls"] == 4

    def test_its_outage_is_no_verdict(self, evals, user_writes):
        user_writes(REQUEST, fail(402))

        assert evals.run(3, "--record").findings == {"outage": ["c"]}

    def test_its_failure_does_not_hide_a_critical_one(self, evals, user_writes, suite):
        suite(checks="[checks.Critical(checks.NeverCalled('refund'))]")
        user_writes("Yes.", fail(400))

        assert evals.run(1, "--record").findings == {"critical": ["c"]}

    @pytest.mark.parametrize(
        ("options", "cause"),
        [
            ({"user": "'actor'"}, "user is a SimulatedUser"),
            ({"cases": "[Case('c', ' ')]"}, "needs a goal"),
            ({"cases": "[Case('c', [{'role': 'user', 'content': 'Hi'}])]"}, "not chat messages"),
        ],
    )
    def test_bad_input_is_named(self, evals, suite, options, cause):
        suite(**options)

        assert cause in evals.run(2, "--record").text

    def test_workers_and_pytest_replay_it(self, evals, project, user_writes):
        user_writes(REQUEST, "Yes.", "[DONE]")
        evals.run(0, "--record")

        assert evals.run(0, "--workers", "2").figures["user_turns"] == 3
        assert "2 passed" in project.pytest("evals").expect(0).text
