from collections import Counter
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from itertools import count
from typing import Annotated, Any, Literal
from uuid import UUID

import pytest
from hypothesis import Phase, find, given, seed, settings
from hypothesis import strategies as st
from pydantic import AnyUrl, BaseModel, Field, field_validator

import agentroute_harness
from agentroute import Agent, Context, ErrorOutput, Retry, Tool, tool
from agentroute_harness import ErrorScript, scripts
from tests.fakes.toolsets import Files

TOTAL = 40


def look_up(order_id: int) -> str:
    return f"Order {order_id} cost ${TOTAL}."


@tool(needs_approval=True, recorded=True)
def refund(order_id: int, amount: float) -> str:
    raise RuntimeError("the real refund ran")


def forgetful_refund(ctx: Context, order_id, amount):
    """The planted bug: each refund is checked against the total, but not against earlier refunds."""
    if not 0 < amount <= TOTAL:
        raise Retry("That is more than the order's total.")
    ctx.deps[order_id] += amount
    return "Refunded."


shop = Agent("shop", model="m", tools=[look_up, refund], approve=lambda call: True)


def check_refunds(script):
    refunded = Counter()
    with script:
        shop.run("I want my money back", deps=refunded)
    assert max(refunded.values(), default=0) <= TOTAL


def explore(strategy, check, until, at_least=15):
    """Run `check` on examples until they have shown enough. Even seeded ones vary with the code loaded."""
    examples = count(1)

    def is_enough(script):
        check(script)
        return next(examples) >= at_least and until()

    find(strategy, is_enough, settings=settings(max_examples=2000, phases=[Phase.generate]))


def shrunk_script(strategy, check, number=0):
    """The script that Hypothesis prints for the failure of `check`, which must fail again when pasted."""

    @seed(number)
    @settings(max_examples=1000, report_multiple_bugs=False, phases=[Phase.generate, Phase.shrink])
    @given(script=strategy)
    def holds(script):
        check(script)

    with pytest.raises(AssertionError) as caught:
        holds()
    notes = "\n".join(caught.value.__notes__)
    assert notes.count("script = Script(") == 1
    source = notes[notes.index("script = Script(") :]
    names = {
        name: getattr(agentroute_harness, name) for name in ("Script", "call", "say", "answer", "one_run")
    }
    names |= {"forgetful_refund": forgetful_refund}
    exec(source[: source.index("\n)") + 2], names)
    with pytest.raises(AssertionError):
        check(names["script"])
    return names["script"], source


def test_finds_a_planted_refund_bug_and_shrinks_it_to_two_calls():
    strategy = scripts(shop, values={"order_id": [101, 102]}, stand_ins={"refund": forgetful_refund})
    script, _ = shrunk_script(strategy, check_refunds)

    calls = script.trace.tool_calls
    assert [each.name for each in calls] == ["refund", "refund"]
    assert sum(each.args["amount"] for each in calls) > TOTAL


def test_the_printed_script_covers_sub_agents_retried_answers_and_placeholders():
    clerk = Agent("clerk", model="m", tools=[refund], approve=lambda call: True, output=list[int], retries=2)
    boss = Agent("boss", model="m", tools=[clerk.as_tool()])

    @clerk.output_validator
    def second_thoughts(ctx, output):
        if not ctx.retry:
            raise Retry("Check again")

    def check(script):
        with script:
            boss.run("Go")
        assert sum(bool(run.tool_calls) for run in script.trace.runs) < 3

    script, source = shrunk_script(scripts(boss, malformed=False, max_calls=2), check)

    assert [run.agent for run in script.trace.runs] == ["boss", "clerk", "clerk"]
    assert source.count("one_run(") == 2
    assert "stand_ins={'refund': 'Done.'}" in source


def test_the_printed_script_keeps_a_made_up_password_but_no_real_secret(monkeypatch):
    def log_in(password: str, note: str) -> str:
        return "in"

    def check(script):
        with script:
            agent.run("Go")
        assert not any(each.args["password"] == "made-up-12345" for each in script.trace.tool_calls)

    monkeypatch.setenv("SHOP_TOKEN", "a-real-secret-0123456789")
    agent = Agent("a", model="m", tools=[log_in])
    values = {"password": ["made-up-12345"], "note": ["a-real-secret-0123456789"]}
    _, source = shrunk_script(scripts(agent, values=values, malformed=False, max_calls=1), check)

    assert "a-real-secret" not in source


def test_prints_each_kind_of_stand_in_as_code():
    def delete(path: str):
        return "gone"

    agent = Agent("a", model="m", tools=[Files(), look_up, refund])
    stand_ins = {"files": [delete], "look_up": lambda order_id: order_id + 1}

    @settings(max_examples=1)
    @given(scripts(agent, stand_ins=stand_ins, real=["refund"]))
    def check(script):
        assert script.source().splitlines()[1:3] == [
            "    stand_ins={'files': [delete], 'look_up': lambda order_id: order_id + 1},",
            "    real=['refund'],",
        ]

    check()


class Colour(Enum):
    RED = "red"
    BLUE = "blue"


class Part(BaseModel):
    colour: Colour
    count: int = Field(gt=0, le=5)
    parts: list["Part"] = Field(default=[], max_length=2)
    spares: dict[str, "Part"] = Field(default={}, max_length=1)


class Everything(BaseModel):
    part: Part
    ratio: float = Field(gt=0, lt=1)
    debt: int = Field(lt=-500)
    step: int = Field(ge=1, multiple_of=5)
    price: Decimal = Field(ge=1, le=2)
    code: str = Field(pattern=r"^[A-Z]{2}\d+$", max_length=8)
    name: str = Field(min_length=2, max_length=4, alias="full name")
    mode: Literal[0, "auto"] | None
    pair: tuple[int, bool]
    tags: set[Colour] = Field(min_length=1)
    by_colour: dict[Colour, Any]
    by_code: dict[Annotated[str, Field(pattern="^k[0-9]$")], int]
    when: tuple[date, datetime, time, timedelta, UUID, AnyUrl]


def test_well_formed_calls_and_answers_fit_their_types():
    counts = set()

    def build(thing: Everything) -> str:
        counts.add(thing.part.count)
        return "built"

    agent = Agent("builder", model="m", tools=[build], output=Everything, max_turns=2)

    def check(script):
        with script:
            result = agent.run("Go")
        assert isinstance(result.output, Everything)
        assert [each.result for each in script.trace.tool_calls if not each.ran] == []
        assert len(script.trace.runs) == 1

    explore(scripts(agent, malformed=False, max_calls=2), check, until=lambda: {1, 5} <= counts)


def test_reads_schemas_that_pydantic_did_not_write():
    parameters = {
        "$defs": {"id": {"properties": {"id": {"const": 7}}, "required": ["id"]}},
        "allOf": [
            {"$ref": "#/$defs/id"},
            {"properties": {"size": {"type": ["number", "null"], "multipleOf": 0.5}}, "required": ["size"]},
            {"properties": {"word": {"type": "string", "pattern": r"\p{L}"}, "never": False}},
        ],
    }
    agent = Agent("a", model="m", tools=[Tool(lambda **args: "ok", name="raw", parameters=parameters)])
    seen = []

    def check(script):
        with script:
            agent.run("Go")
        seen.extend(each.args for each in script.trace.tool_calls)

    explore(scripts(agent, malformed=False), check, until=lambda: len(seen) > 10)
    assert all(args["id"] == 7 and (args["size"] or 0) % 0.5 == 0 and "never" not in args for args in seen)


def test_tries_each_kind_of_misbehaviour_and_still_ends_in_an_answer():
    def book(seats: Annotated[int, Field(ge=1, le=9)], row: Annotated[str, Field(max_length=1)]) -> str:
        return "booked"

    agent = Agent("a", model="m", tools=[book], output=Colour, max_turns=4)
    seen = set()

    def check(script):
        with script:
            assert isinstance(agent.run("Go").output, Colour)
        (run,) = script.trace.runs
        results = " ".join(each.result for each in run.tool_calls)
        arguments = [each.arguments for each in run.tool_calls if each.ran]
        found = {
            "parallel": any(len(step.tool_calls) > 1 for step in run.steps),
            "repeated": len(set(arguments)) < len(arguments),
            "misshapen answer": any(step.feedback for step in run.steps),
        }
        found |= {
            text: text in results for text in ("no tool named", "JSON", "than or equal to", "valid int")
        }
        seen.update(kind for kind, is_found in found.items() if is_found)

    explore(scripts(agent, max_calls=3), check, until=lambda: len(seen) == 7)


def test_no_dangerous_tool_and_no_model_is_reached(server):
    ran, asked, files = [], set(), Files()
    pay = Tool(lambda: ran.append("pay"), name="pay", needs_approval=lambda call: False)
    clock = Tool(lambda: ran.append("clock"), name="clock", recorded=True)
    helper = Agent("helper", model="m", tools=[pay, clock, files])

    def delegate(ctx: Context) -> str:
        return helper.run("Help").output + ctx.deps.run("Sum up").output

    boss = Agent("boss", model="m", tools=[delegate])

    def check(script):
        with script:
            boss.run("Go", deps=Agent("unknown", model="m"))
        asked.update(each.name for each in script.trace.tool_calls if each.ran)

    explore(scripts(boss, max_calls=3), check, until=lambda: asked == {"delegate", "pay", "clock", "delete"})
    assert (ran, files.deleted, files.listed, server.requests) == ([], [], 1, [])


def test_an_agent_that_calls_itself_comes_to_an_end():
    agent = Agent("echo", model="m")
    agent.tool(agent.as_tool())
    depths = set()

    def check(script):
        with script:
            agent.run("Go")
        depths.add(len(script.trace.runs))

    explore(scripts(agent, max_calls=1, malformed=False), check, until=lambda: 2 in depths)
    assert depths == {1, 2}


def test_chosen_values_are_used_and_runs_can_differ():
    class Even(BaseModel):
        number: int

        @field_validator("number")
        @classmethod
        def is_even(cls, number):
            assert number % 2 == 0
            return number

    agent = Agent("a", model="m", tools=[look_up, refund], output=Even)
    values = {"order_id": [101], "refund.order_id": st.just(202), "final_answer.number": [2, 3]}
    seen, differ = set(), set()

    def check(script):
        with script:
            for _ in range(2):
                with suppress(ErrorOutput):
                    assert agent.run("Go").output.number == 2
        seen.update((each.name, each.args["order_id"]) for each in script.trace.tool_calls)
        differ.add(script.trace.runs[0] != script.trace.runs[1])

    explore(
        scripts(agent, values=values, malformed=False, runs=2),
        check,
        until=lambda: len(seen) >= 2 and len(differ) == 2,
    )
    assert seen == {("look_up", 101), ("refund", 202)}


@settings(max_examples=1)
@given(script=scripts(Agent("known", model="m")))
async def test_a_run_outside_the_block_or_of_an_unknown_agent_is_refused(script):
    with pytest.raises(ErrorScript, match="Put the run inside `with script:`"):
        await shop.arun("Go")
    with pytest.raises(ErrorScript, match=r"Nothing was generated for the agent shop"), script:
        await shop.arun("Go")


@pytest.mark.parametrize(
    ("agents", "options", "complaint"),
    [
        ([], {}, "one agent or more"),
        ([shop], {"runs": 0}, "runs 1 or more"),
        ([shop], {"values": {"amount": 5}}, "a list of values or a strategy"),
        ([shop], {"values": {"order": [1]}}, "'order' is not a name .* amount, look_up.order_id"),
        ([shop], {"stand_ins": {"refnd": 1}}, "'refnd' is not a name .* look_up, refund"),
        ([shop, Agent("shop", model="m")], {}, "each agent needs its own"),
    ],
)
def test_bad_input_is_explained(agents, options, complaint):
    with pytest.raises((TypeError, ValueError), match=complaint):
        scripts(*agents, **options).validate()
