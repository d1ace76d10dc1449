"""Scripts and faults, met through the real openai and anthropic SDKs."""

import anthropic
import httpx2
import openai
import pytest

from agentroute import Agent
from agentroute_harness import ErrorFault, ErrorScript, Faults, Script, call, say, use_cassette
from tests.replay.sdks.apis import Messages, Responses, client


def sdk_of(api):
    return anthropic if isinstance(api, Messages) else openai


def test_a_script_answers_with_no_server(api, how, server):
    steps = say("One moment.", call("weather", city="Oslo"), call("weather", city="Rome")), "Both mild."
    with Script(*steps) as script:
        assert api.run("Weather?", how=how) == "Both mild."

    assert [(each.args["city"], each.result, each.ran) for each in script.trace.tool_calls] == [
        ("Oslo", "24C in Oslo", True),
        ("Rome", "24C in Rome", True),
    ]
    assert (len(script.trace.runs), script.requests[0].instructions, server.requests) == (1, "Be brief.", [])


@pytest.mark.parametrize("how", ["sync", "async"])
def test_a_step_may_be_an_async_function(chat, how):
    async def shout(request):
        return request.messages[-1]["content"].upper()

    with Script(shout):
        assert chat.run("hello", how=how) == "HELLO"


def test_a_missing_step_fails_at_once_even_if_caught(api):
    script, missing = Script(call("weather", city="Oslo")), f"no step left for {api.agent}, turn 2"
    with pytest.raises(ErrorScript, match=missing), script, pytest.raises(ErrorScript):
        api.run("Weather?")
    assert len(script.requests) == 2


def test_a_steps_failed_assertion_is_not_retried(api):
    def picky(request):
        raise AssertionError("not that prompt")

    with pytest.raises(AssertionError, match="not that prompt"), Script(picky, "unreached") as script:
        api.run("Weather?")
    assert len(script.requests) == 1


def test_runs_that_end_on_a_tool_call_each_get_their_step(chat):
    options = {"model": "m", "instructions": "Extract.", "description": "A city."}
    with Script(call("weather", city="Oslo"), call("weather", city="Rome")) as script:
        for prompt in ("a", "b"):
            chat.ask("sync", [{"role": "user", "content": prompt}], **options)

    assert [(each.args["city"], each.ran) for each in script.trace.tool_calls] == [
        ("Oslo", None),
        ("Rome", None),
    ]


def test_a_scripted_response_can_be_continued_by_its_id(server):
    with Script(call("weather", city="Oslo"), "Mild.") as script, client(Responses.sdks[0], server) as sdk:
        first = sdk.responses.create(model="m", input="Weather?")
        result = {"type": "function_call_output", "call_id": first.output[0].call_id, "output": "24C"}
        assert (
            sdk.responses.create(model="m", input=[result], previous_response_id=first.id).output_text
            == "Mild."
        )

    assert [(run.turns, run.tool_calls[0].result) for run in script.trace.runs] == [(2, "24C")]


def test_one_script_serves_an_agent_and_the_sdk_in_its_tool(chat):
    def translate(text: str) -> str:
        """Translate."""
        return chat.run(text)

    with Script(call("translate", text="hei"), "hello", "It means hello.") as script:
        assert Agent("a", model="m", tools=[translate]).run("What is hei?").output == "It means hello."

    assert [(run.agent, run.caller) for run in script.trace.runs] == [("a", None), ("openai", "a")]


def test_a_script_in_a_cassette_records_nothing(api, record, path):
    with Script("Mild."):
        assert record(lambda: api.run("Weather?")) == "Mild."
    assert not path.exists()


def test_the_sdk_retries_a_fault_over_a_replay(api, how, server, record, path):
    server.script(api.says(None, "Oslo"), api.says("Mild."))
    record(lambda: api.run("Weather?", how=how))
    before = path.read_text()

    faults = Faults().rate_limit(at=1, retry_after=20).server_error(503, at=2, times=2)
    with use_cassette(path, record="all") as cassette, faults:
        assert api.run("Weather?", how=how) == "Mild."

    assert faults.waits == [20, 0.5, 1.0]
    assert [(run.turns, run.error) for run in cassette.trace.runs] == [(2, None)]
    assert (len(server.requests), path.read_text()) == (2, before)


@pytest.mark.parametrize(
    ("add", "error"),
    [
        (Faults.rate_limit, "RateLimitError"),
        (Faults.server_error, "InternalServerError"),
        (lambda faults: faults.server_error(401), "AuthenticationError"),
        (lambda faults: faults.server_error(400), "BadRequestError"),
        (Faults.timeout, "APITimeoutError"),
    ],
)
def test_a_fault_arrives_as_the_sdks_own_error(api, how, server, add, error):
    with add(Faults()), pytest.raises(getattr(sdk_of(api), error)):
        api.run("Weather?", how=how, retries=0)
    assert server.requests == []


def test_a_cut_stream_breaks_and_gives_its_text_first(api, how):
    with (
        Faults().cut_stream("Half an"),
        pytest.raises((sdk_of(api).APIConnectionError, httpx2.TransportError)),
    ):
        api.run("Weather?", how=how, retries=0)
    if how == "sync stream":
        assert "Half" in "".join(api.events)


def test_a_truncated_reply_says_so(server):
    with Faults().truncate("Half an"), client(openai.OpenAI, server) as sdk:
        completion = sdk.chat.completions.create(model="m", messages=[{"role": "user", "content": "Hi"}])
    assert (completion.choices[0].message.content, completion.choices[0].finish_reason) == (
        "Half an",
        "length",
    )


def test_a_tool_fault_says_that_it_cannot_reach_an_sdk(chat):
    with (
        pytest.raises(ErrorFault, match="another SDK's tools"),
        Faults().tool_raises("weather"),
        Script("Hi"),
    ):
        chat.run("Weather?")
