"""Typed output and validators."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pytest
from pydantic import BaseModel
from typing_extensions import TypedDict

import agentroute
from agentroute import Agent, ErrorOutput, Retry
from tests.support.server import call, fail, last_text, say


class Plan(BaseModel):
    nights: int


@dataclass
class Refusal:
    why: str


class Row(TypedDict):
    value: int


def count() -> int:
    return 4


@pytest.mark.parametrize(
    ("output", "text", "value"),
    [
        (Plan, '{"nights": "4"}', Plan(nights=4)),
        (Plan, 'Here:\n```json\n{"nights": 4}\n```', Plan(nights=4)),
        (Refusal, '{"why": "```\\nx```"}', Refusal("```\nx```")),
        (Row, '{"value": 1}', {"value": 1}),
        (list[Row], '{"value": [{"value": 1}]}', [{"value": 1}]),
        (list[Row], '[{"value": 1}]', [{"value": 1}]),
        (Plan | Refusal, '{"value": {"why": "no"}}', Refusal("no")),
        (Plan | Refusal, '{"nights": 4}', Plan(nights=4)),
        (Plan | None, '{"value": null}', None),
        (dict[str, int], '{"value": 1}', {"value": 1}),
        (Literal["yes", "no"], '{"value": "no"}', "no"),
        (bool, "false", False),
    ],
)
def test_output_types(server, output, text, value):
    server.script(text, call("count"), say(None, ("final_answer", text)))

    assert Agent("a", model="m", output=output).run("go").output == value
    assert Agent("a", model="m", output=output, tools=[count]).run("go").output == value
    assert server.requests[0]["response_format"]["json_schema"]["schema"]["type"] == "object"


def test_a_tool_can_run_first_on_a_server_that_obeys_formats_and_rejects_forced_tools(server):
    def obedient(request):
        if request.get("tool_choice") not in (None, "auto", "none"):
            return fail(400, "forced tool_choice is not supported")
        results = [message["content"] for message in request["messages"] if message["role"] == "tool"]
        if "response_format" in request:
            return f'{{"nights": {results[0] if results else 0}}}'
        return f"It is {results[0]} nights." if results else call("count")

    server.answer = obedient
    result = Agent("a", model="m", output=Plan, tools=[count], retries=0).run("go")

    assert result.output == Plan(nights=4)
    assert last_text(server.requests[-1]) == "Now give that answer as JSON."


def test_an_answer_beside_other_calls_must_wait_for_their_results(server):
    server.script(say(None, ("final_answer", {"nights": 0}), ("count", {})), call("final_answer", nights=4))

    result = Agent("a", model="m", output=Plan, tools=[count]).run("go")

    assert result.output.nights == 4
    answers = [message["content"] for message in result.messages if message["role"] == "tool"]
    assert [answer[:7] for answer in answers] == ["Not run", "4", "Answer "]


@pytest.mark.parametrize("tools", [[], [count]])
def test_a_bad_answer_is_asked_for_again_and_then_fails(server, tools):
    server.answer = lambda request: call("final_answer", nights="x") if tools else '{"nights": "x"}'

    with pytest.raises(ErrorOutput, match=r"3 tries \(retries=2\): nights") as raised:
        Agent("a", model="m", output=Plan, tools=tools, retries=2).run("go")

    assert raised.value.usage.model_calls == 3
    assert "nights: Input should be a valid integer" in last_text(server.requests[1])


def test_validators_reject_replace_and_see_the_context(server):
    agent = Agent("a", model="m", output=Plan)

    @agent.output_validator
    async def within_budget(ctx, plan):
        if plan.nights > ctx.deps:
            raise Retry(f"At most {ctx.deps} nights.")

    @agent.output_validator
    def add_a_night(plan, extra=1):
        return Plan(nights=plan.nights + extra)

    server.script('{"nights": 9}', '{"nights": 2}')

    assert agent.run("go", deps=3).output.nights == 3
    assert "At most 3 nights." in last_text(server.requests[1])


@pytest.mark.parametrize(("output", "bad", "good"), [(str, "0", "1"), (int, 0, 1), (int | None, 0, 1)])
def test_a_validator_may_give_a_verdict(server, output, bad, good):
    def is_good(answer):
        return answer != bad

    agent = Agent("a", model="m", output=output, validators=[is_good])
    server.script("0", "1", "0", "0")

    assert repr(agent.run("go").output) == repr(good)
    assert "is_good" in last_text(server.requests[1])
    with pytest.raises(ErrorOutput, match="is_good"):
        agent.run("go")


@pytest.mark.parametrize(("output", "said"), [(bool, "true"), (bool | None, "null")])
def test_false_is_a_replacement_where_it_is_an_answer(server, output, said):
    server.script(said)

    assert Agent("a", model="m", output=output, validators=[lambda _: False]).run("go").output is False


def test_a_sync_validator_may_run_another_agent(server):
    agent = Agent("a", model="m")
    agent.output_validator(lambda text: Agent("editor", model="m").run(text).output)

    result = agent.run("hi")

    assert (result.output, result.usage.model_calls) == ("echo: echo: hi", 2)


def test_a_type_checker_knows_the_output(project):
    project.write(
        "typed.py",
        """
        from dataclasses import dataclass
        from typing import assert_type
        from agentroute import Agent, Context, tool

        @dataclass
        class Plan:
            nights: int

        @tool(timeout=1)
        def nights(ctx: Context[Plan]) -> int:
            return assert_type(ctx.deps, Plan).nights

        assert_type(nights(Context(Plan(1))), int)
        assert_type(Agent("a", model="m", tools=[nights]).run("go").output, str)
        assert_type(Agent("a", model="m", output=Plan).run("go").output, Plan)
        assert_type(Agent("a", model="m", output=list[Plan]).run("go").output, list[Plan])
        assert_type(Agent("a", model="m", output=Plan | int).run("go").output, Plan | int)

        async def main() -> None:
            assert_type((await Agent("a", model="m", output=Plan).arun("go")).output, Plan)
        """,
    )
    # Reading the libraries under the runtime would take most of the time, and tell nothing.
    project.write(
        "mypy.ini",
        f"""
        [mypy]
        strict = True
        follow_imports = silent
        no_site_packages = True
        mypy_path = {Path(agentroute.__file__).parent.parent}
        """,
    )

    project.python("-m", "mypy", "typed.py", env={"PYTHONPATH": ""}).expect(0)
