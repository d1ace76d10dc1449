import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.pool import ThreadPool

import pytest
from pydantic import BaseModel

from agentroute import Agent, Context, ErrorBudget, ErrorModel, ErrorTool, EventText, Retry, tool
from agentroute_harness import ErrorScript, Script, answer, call, one_run, say, use_cassette
from tests.fakes.toolsets import Files


class Plan(BaseModel):
    city: str
    nights: int


def add(a: int, b: int) -> int:
    return a + b


def explode() -> str:
    raise ValueError("boom")


calculator = Agent("calculator", model="m", tools=[add, explode])


def test_plays_text_calls_and_parallel_calls():
    steps = call("add", a=1, b=2), say("Two more.", call("add", {"a": 3, "b": 4}), call("add", "{")), "Done"
    with Script(*steps) as script:
        result = calculator.run("Add")

    assert result.output == "Done"
    calls = [(each.result[:7], each.ran) for each in script.trace.tool_calls]
    assert calls == [("3", True), ("7", True), ("Not run", False)]
    assert (script.trace.turns, result.usage.cost) == (3, 0)
    assert script.requests[1].messages[-1]["content"] == "3"


@pytest.mark.parametrize("tools", [[], [add]])
@pytest.mark.parametrize(
    ("output", "step", "expected"),
    [
        (Plan, Plan(city="Oslo", nights=2), Plan(city="Oslo", nights=2)),
        (Plan, {"city": "Oslo", "nights": "2"}, Plan(city="Oslo", nights=2)),
        (list[int], answer([1, 2]), [1, 2]),
        (int | None, answer(None), None),
        (None, answer("text"), "text"),
        (None, answer([1]), "[1]"),
    ],
)
def test_gives_typed_output_in_one_turn(tools, output, step, expected):
    with Script(step):
        assert Agent("a", model="m", tools=tools, output=output).run("Go").output == expected


def test_typed_output_follows_prose_in_the_forced_format():
    with Script("Oslo, I think", answer({"city": "Oslo", "nights": 1})) as script:
        result = Agent("a", model="m", tools=[add], output=Plan).run("Go")

    assert result.output.nights == 1
    assert script.requests[1].output_schema


def test_cost_is_as_scripted_or_priced_from_tokens():
    agent = Agent("a", model="m", tools=[add], max_cost=0.1, price=(1, 2))
    with Script("free", say("priced", cost=None, tokens=(1000, 500)), say("dear", cost=0.25)) as script:
        assert agent.run("Go").usage.cost == 0
        assert agent.run("Go").usage.cost == 0.002
        with pytest.raises(ErrorBudget):
            agent.run("Go")

    assert "0.25" not in repr(script.trace)


async def test_a_function_answers_and_the_text_streams():
    async def echo(request):
        return f"You said  {request.messages[-1]['content']} "

    with Script(lambda request: call("add", a=len(request.tools), b=0), echo):
        pieces = [event.text async for event in calculator.stream("Go") if isinstance(event, EventText)]

    assert pieces == ["You", " said", "  2", " "]


def test_a_function_may_fail_as_a_provider_does_but_its_own_assertion_counts():
    def down(request):
        raise ErrorModel("down", kind="unavailable", retry_after=500)

    def picky(request):
        assert request.instructions == "Be brief"

    with Script(down, "up"):
        assert calculator.run("Go").output == "up"
    with pytest.raises(AssertionError, match="Be brief"), Script(picky), suppress(Exception):
        calculator.run("Go")


def test_a_missing_step_fails_the_block_even_when_caught():
    with pytest.raises(ErrorScript) as caught, Script(call("add", a=1, b=2)), suppress(Exception):
        calculator.run("Go")
    assert (
        str(caught.value) == "The script has no step left for calculator, turn 2.\n  The last tool message: 3"
    )

    with pytest.raises(ErrorScript, match="It has steps for: calc"), Script(agents={"calc": "Hi"}):
        calculator.run("Go")


def test_a_step_left_over_fails_the_block_but_hides_no_other_error():
    leftover = r"2 steps left over, beginning with call\('add', a=1\)\n  The agents that ran: calculator"
    with pytest.raises(ErrorScript, match=leftover), Script("Hi", call("add", a=1), "Bye"):
        calculator.run("Go")
    with pytest.raises(ErrorTool), Script(call("explode"), "never"):
        calculator.run("Go")


def test_a_message_and_the_trace_hold_no_key():
    agent = Agent("a", model="m", api_key="a-plain-looking-key")
    with pytest.raises(ErrorScript) as caught, Script() as script:
        agent.run("Use a-plain-looking-key")

    assert "plain-looking" not in f"{caught.value} {script.trace} {script.trace.outline(args=True)}"


def test_steps_that_a_failed_run_did_not_reach_go_to_the_next():
    with Script(call("explode"), "second run"):
        with pytest.raises(ErrorTool):
            calculator.run("Go")
        assert calculator.run("Again").output == "second run"


async def test_concurrent_runs_of_one_agent_each_keep_their_steps():
    fussy = Agent("fussy", model="m", tools=[add])

    @fussy.output_validator
    async def no_guesses(output):
        await asyncio.sleep(0)
        if output == "guess":
            raise Retry("Do not guess")

    steps = [one_run("guess", "first"), call("add", a=1, b=1), "second", call("add", a=2, b=2), "third"]
    with Script(agents={fussy: steps}) as script:
        results = await asyncio.gather(*(fussy.arun(prompt) for prompt in "abc"))

    assert [result.output for result in results] == ["first", "second", "third"]
    assert [[each.result for each in run.tool_calls] for run in script.trace.runs] == [[], ["2"], ["4"]]


def test_a_sub_agent_is_scripted_in_order_or_by_name_and_traced_as_under_a_cassette(tmp_path):
    boss = Agent("boss", model="m", tools=[calculator.as_tool()])
    ask, work = call("calculator", prompt="1+1"), [call("add", a=1, b=1), "two"]
    with Script(ask, *work, "It is two") as in_order:
        boss.run("Go")
    by_name = Script(ask, "It is two", agents={"calculator": work})
    with use_cassette(tmp_path / "c.yaml", record="all") as cassette, by_name:
        boss.run("Go")

    assert in_order.trace == by_name.trace == cassette.trace
    assert by_name.trace.outline() == "boss\n  call: calculator\ncalculator (called by boss)\n  call: add"
    assert not list(tmp_path.rglob("*.yaml"))


def test_reaches_a_plain_thread_and_the_innermost_script_plays():
    with ThreadPool(1) as older, Script("threaded", "outer"):
        assert older.apply(calculator.run, ["Go"]).output == "threaded"
        with Script("inner"), ThreadPoolExecutor(1) as pool:
            assert pool.submit(calculator.run, "Go").result().output == "inner"
            with pytest.raises(ErrorScript, match="Several Script blocks are open"):
                older.apply(calculator.run, ["Go"])
        assert calculator.run("Go").output == "outer"


def test_a_script_starts_over_in_each_block():
    script = Script("one")
    for _ in range(2):
        with script:
            script("two")
            assert [calculator.run("Go").output for _ in range(2)] == ["one", "two"]
            with pytest.raises(RuntimeError, match="in use already"), script:
                pass
        assert script.trace.turns == 2


class TestStandIns:
    @pytest.fixture(autouse=True)
    def shop(self):
        self.refunded = []

        @tool(recorded=True, timeout=5)
        def refund(order: int, amount: float = 1) -> str:
            self.refunded.append(amount)
            return "really refunded"

        self.agent = Agent("shop", model="m", tools=[refund, add])

    def result(self, **options):
        with Script(call("refund", order=7), "Done", **options) as script, suppress(Exception):
            self.agent.run("Go", deps="the deps")
        return script.trace.tool_calls[0].result

    def test_a_recorded_tool_runs_only_by_choice(self):
        with pytest.raises(ErrorScript, match=r'refund is recorded=True.*real=\["refund"\]'):
            self.result()
        assert self.refunded == []
        assert self.result(real=["refund"]) == "really refunded"

    def test_a_stand_in_is_a_result_or_a_function_of_any_arguments(self):
        async def with_context(run: Context, amount, *rest, unused=None):
            return f"{run.deps} {amount}"

        assert self.result(stand_ins={"refund": {"ok": True}}) == '{"ok":true}'
        assert self.result(stand_ins={"refund": lambda **args: args}) == '{"order":7,"amount":1}'
        assert self.result(stand_ins={"refund": with_context}) == "the deps 1"
        assert self.refunded == []

    def test_a_wrong_name_is_explained(self):
        with pytest.raises(ErrorScript, match=r"takes 'total'.*It may take: ctx, order, amount"):
            self.result(stand_ins={"refund": lambda total: total})
        with pytest.raises(ErrorScript, match=r"No tool is named 'addd'.*Is it 'add'"):
            self.result(stand_ins={"refund": "ok", "addd": 1, "of_another_agent": 1})


def test_a_toolset_is_listed_but_not_run_and_can_be_replaced_whole():
    def delete(path: str) -> str:
        return f"pretended to delete {path}"

    files = Files()
    agent = Agent("a", model="m", tools=[files])
    with pytest.raises(ErrorScript, match="delete belongs to a toolset"), Script(call("delete", path="x")):
        agent.run("Go")
    with Script(call("delete"), call("delete", path="x"), "Done").stand_in("files", [delete]) as script:
        agent.run("Go")

    results = [each.result for each in script.trace.tool_calls]
    assert results == ["The argument path is missing.", "pretended to delete x"]
    assert (files.listed, files.deleted) == (1, [])


@pytest.mark.parametrize(
    ("make", "complaint"),
    [
        (lambda: Script([call("a"), call("b")]), "for parallel calls"),
        (lambda: Script(Plan), "is not a step"),
        (lambda: Script(real="refund"), "list of tool names"),
        (lambda: call(add), "tool's name first"),
        (lambda: call("add", "{}", a=1), "not both"),
        (lambda: say({"a": 1}), "Typed output is answer"),
        (lambda: say("x", cost=-1), "cost is 0 or more"),
        (lambda: say("x", tokens=5), r"tokens is \(input, output\)"),
        (one_run, "at least one step"),
    ],
)
def test_bad_input_is_explained(make, complaint):
    with pytest.raises((TypeError, ValueError), match=complaint):
        make()


@pytest.mark.parametrize(
    "source",
    [
        "call('a', {'from': 1})",
        "call('a', name='x', arguments=[None])",
        "say('Hi', call('a', '{'), cost=0.5, tokens=(1, 2))",
        "one_run('', answer({'a': 1}, cost=None))",
    ],
)
def test_a_step_shows_as_the_code_that_makes_it(source):
    assert repr(eval(source)) == source
