"""`case add` makes the same case of an incident, whatever logged it."""

import asyncio
import json

import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from agentroute import Agent, Retry, otel
from agentroute_harness import use_cassette
from tests.incidents.logs import ANSWERS, CALL, CHAT, HISTORY, LOGS, OSLO, otlp
from tests.support.server import call


def weather(city: str) -> str:
    return "hail"


def assert_is_the_incident(rows):
    [row] = rows
    assert (row["input"], row["tool_answers"], row["_reply"]) == (HISTORY, ANSWERS, "Sunny.")


@pytest.mark.parametrize("kind", LOGS)
def test_a_log_gives_the_conversation_and_the_tools_answers(add, kind):
    assert_is_the_incident(add(LOGS[kind]))
    assert len(add(CHAT)) == 1


@pytest.fixture
def tracing():
    """A tracer provider, and a function that gives its spans as JSON."""
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    return provider, lambda: "\n".join(span.to_json() for span in exporter.get_finished_spans())


def test_our_own_spans_with_a_sub_agent(add, server, tracing):
    provider, exported = tracing
    forecaster = Agent("forecaster", model="m")

    async def weather(city: str) -> str:
        return (await forecaster.arun(messages=[*HISTORY[:2] * 5, HISTORY[2]])).output

    server.script(call("weather", city="Oslo"), "hail", "Sunny.")
    with otel.instrument(tracer_provider=provider, content=True):
        Agent("a", model="m", instructions="Be brief.", tools=[weather]).run(messages=HISTORY)

    assert_is_the_incident(add(exported()))


@pytest.mark.parametrize("as_spans", [True, False])
# Its own serializer warns under pydantic 2.12.
@pytest.mark.filterwarnings("ignore:Pydantic serializer warnings")
def test_pydantic_ai(add, tracing, as_spans):
    ai = pytest.importorskip("pydantic_ai")
    from pydantic_ai.models.function import FunctionModel
    from pydantic_ai.models.instrumented import InstrumentationSettings

    provider, exported = tracing
    parts = iter([ai.TextPart("Hello"), ai.ToolCallPart("weather", OSLO), ai.TextPart("Sunny.")])
    model = FunctionModel(lambda messages, info: ai.ModelResponse([next(parts)]))
    agent = ai.Agent(model, system_prompt="Be brief.", tools=[weather])
    agent.instrument = InstrumentationSettings(tracer_provider=provider)
    history = asyncio.run(agent.run("Hi")).all_messages()
    result = asyncio.run(agent.run("Weather in Oslo?", message_history=history))

    assert_is_the_incident(add(exported() if as_spans else result.all_messages_json().decode()))


def test_a_cassette_whose_validator_asked_again(project, server):
    agent = Agent("a", model="m", tools=[weather])

    @agent.output_validator
    def no_guessing(output):
        if output == "Maybe.":
            raise Retry("Be sure.")
        return output

    server.script(call("weather", city="Oslo"), "Maybe.", "Sunny.")
    with use_cassette(project.root / "run.yaml", record="missing"):
        agent.run(messages=HISTORY)
    project.command("case", "add", "run.yaml", "--to", "cases.json").expect(0)

    assert_is_the_incident(json.loads(project.read("cases.json")))


@pytest.mark.parametrize(
    ("name", "last_turn", "tools"),
    [
        ("langfuse-langgraph-python-2025-08-22", "Search the web for 'example'", ["Web-Search"]),
        ("langfuse-openai-agents-2025-09-30", "What's the weather in Tokyo?", ["get_weather"]),
        ("langfuse-vercel-aisdk-2025-11-17", "What is the weather like today", ["getWeather"]),
        (
            "langfuse-pydantic-ai-tools-2025-12-04",
            "Now write a funny joke",
            ["get_dad_joke_suggestion", "get_one_liner_suggestion", "get_pun_suggestion"],
        ),
        ("openinference-rag", "revenue in Q4 2023", []),
    ],
)
def test_real_exports(add, public_data, name, last_turn, tools):
    [row] = add((public_data / "traces" / f"{name}.json").read_text())

    assert last_turn in row["input"][-1]["content"]
    assert sorted(answer["name"] for answer in row.get("tool_answers", [])) == tools


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "it is empty"),
        (b'{"messages": [', "it is not JSON (Expecting value at line 1)"),
        (b"\x1f\x8b\x08", "it is not UTF-8 text"),
        (b'{"orders": [1]}', "it is not chat messages as JSON, OTLP JSON"),
        (b'[{"role": "assistant", "content": "Hi"}]', "no message in it is from the user"),
        (json.dumps(otlp(("t", {"gen_ai.request.model": "m"}))).encode(), "capture content"),
        (b'[{"role": "user", "content": "Hi"}, {"role": "clerk", "content": "Yes?"}]', "the role 'clerk'"),
        (
            json.dumps(otlp(("t", {"gen_ai.prompt.0.role": "x", "gen_ai.prompt.0.content": "Hi"}))).encode(),
            "'x'",
        ),
        (b'{"resourceSpans": [7]}', "does not have the shape"),
        (b"[" * 100_000, "nests deeper"),
    ],
    ids=range(10),
)
def test_a_file_that_cannot_be_read_is_named_and_nothing_is_added(project, content, cause):
    project.write("good.json", json.dumps(CHAT))
    (project.root / "bad.json").write_bytes(content)

    text = project.command("case", "add", "good.json", "bad.json", "--to", "cases.jsonl").expect(2).text

    assert "bad.json cannot be read" in text
    assert cause in text
    assert not (project.root / "cases.jsonl").exists()


def test_a_tool_call_under_the_users_role_is_the_models(add):
    log = [*HISTORY, {"role": "user", "tool_calls": [CALL]}, *CHAT[-2:]]

    assert_is_the_incident(add(log))


def test_a_span_with_an_event_for_each_message(add):
    events = [{"name": f"gen_ai.{each['role']}.message", "attributes": each} for each in CHAT[:-1]]
    events.append({"name": "gen_ai.choice", "attributes": {"message": json.dumps(CHAT[-1])}})

    assert_is_the_incident(add({"context": {"trace_id": "t"}, "attributes": {}, "events": events}))


def test_attributes_as_otlp_types_them(add):
    def typed(value):
        if isinstance(value, dict):
            return {"kvlistValue": {"values": [{"key": key, "value": typed(value[key])} for key in value]}}
        if isinstance(value, list):
            return {"arrayValue": {"values": list(map(typed, value))}}
        return {"intValue": str(value)} if isinstance(value, int) else {"stringValue": value}

    def span(attributes):
        return {"traceId": "t", "attributes": typed(attributes)["kvlistValue"]["values"]}

    tool = {"gen_ai.tool.name": "rain", "gen_ai.tool.call.arguments": {"days": 2}, "tool_response": "hail"}
    [row] = add([span({"gen_ai.input.messages": HISTORY}), span(tool)])

    assert row["input"] == HISTORY
    assert row["tool_answers"] == [{"name": "rain", "arguments": {"days": 2}, "result": "hail"}]


def test_pictures_are_kept_and_other_attachments_are_marked(add):
    anthropic = {"type": "image", "source": {"media_type": "image/png", "data": "AAAA"}}
    parts = [anthropic, {"type": "input_image", "image_url": "https://shop.example/a.png"}, {"type": "audio"}]

    [row] = add([{"role": "user", "content": parts}])

    first, second, third = row["input"][0]["content"]
    assert first["image_url"]["url"] == "data:image/png;base64,AAAA"
    assert second["image_url"]["url"] == "https://shop.example/a.png"
    assert "An attachment" in third["text"]
