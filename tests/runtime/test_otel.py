"""Spans, as the OpenTelemetry SDK exports them."""

import json

import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace import SpanKind, StatusCode

from agentroute import Agent, ErrorPaused, ErrorTool, pause, tool
from agentroute.otel import instrument
from agentroute_harness import use_cassette
from tests.support.server import call, fail, say


@pytest.fixture
def exporter():
    return InMemorySpanExporter()


@pytest.fixture
def provider(exporter):
    provider = TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    return provider


@pytest.fixture
def spans(exporter):
    return lambda: sorted(exporter.get_finished_spans(), key=lambda span: span.start_time)


def test_the_tree_of_spans(server, provider, spans):
    def consult(question: str) -> str:
        return Agent("expert", model="ollama/q", base_url=server.url).run(question).output

    agent = Agent("desk", model="v/m", instructions="SECRET", tools=[consult], settings={"temperature": 0})
    server.script(fail(503, "SECRET"), call("consult", question="SECRET"), say("SECRET", cost=None))

    with instrument(provider), provider.get_tracer("app").start_as_current_span("request"):
        agent.run("SECRET", session_id="s")

    names = {span.context.span_id: span.name for span in spans()}
    assert [(span.name, names[span.parent.span_id]) for span in spans()[1:]] == [
        ("invoke_agent desk", "request"),
        ("chat v/m", "invoke_agent desk"),
        ("chat v/m", "invoke_agent desk"),
        ("execute_tool consult", "invoke_agent desk"),
        ("invoke_agent expert", "execute_tool consult"),
        ("chat ollama/q", "invoke_agent expert"),
        ("chat v/m", "invoke_agent desk"),
    ]
    _, run, failed, chat, _, _, unpriced, _ = spans()
    assert chat.kind is SpanKind.CLIENT
    assert dict(chat.attributes) == {
        "gen_ai.operation.name": "chat",
        "gen_ai.agent.name": "desk",
        "gen_ai.conversation.id": "s",
        "gen_ai.provider.name": "openrouter",
        "gen_ai.request.model": "v/m",
        "gen_ai.request.temperature": 0,
        "gen_ai.response.model": "scripted",
        "gen_ai.response.finish_reasons": ("tool_call",),
        "gen_ai.usage.input_tokens": 100,
        "gen_ai.usage.output_tokens": 20,
        "server.address": "127.0.0.1",
        "server.port": int(server.url.split(":")[2].removesuffix("/v1")),
        "agentroute.cost_usd": 0.001,
        "agentroute.upstream_provider": "Loopback",
    }
    assert (failed.status.status_code, failed.attributes["error.type"]) == (StatusCode.ERROR, "ErrorModel")
    assert run.attributes["gen_ai.usage.input_tokens"] == 300
    assert "agentroute.cost_usd" not in {*run.attributes, *unpriced.attributes}
    assert not any("SECRET" in span.to_json() for span in spans())


@pytest.mark.parametrize("content", [False, True])
def test_a_tools_exception_text_counts_as_content(server, provider, spans, content):
    def log_in() -> None:
        raise PermissionError("hunter2")

    server.script(call("log_in"))
    with instrument(provider, content=content), pytest.raises(ErrorTool):
        Agent("a", model="m", tools=[log_in]).run("go")

    run, _, tool = spans()
    assert [span.attributes["error.type"] for span in (run, tool)] == ["ErrorTool", "PermissionError"]
    assert ["hunter2" in span.to_json() for span in (run, tool)] == [content] * 2


async def test_content_when_asked_for(server, provider, spans):
    def double(n: int) -> int:
        return 2 * n

    server.script(call("double", n=2), "Four.")
    with instrument(provider, content=True):
        async for _ in Agent("a", model="m", instructions="Add.", tools=[double]).stream("2+2?"):
            pass

    run, _, tool, chat = (span.attributes for span in spans())
    id = tool["gen_ai.tool.call.id"]
    assert (tool["gen_ai.tool.call.arguments"], tool["gen_ai.tool.call.result"]) == ('{"n":2}', "4")
    assert json.loads(chat["gen_ai.system_instructions"]) == [{"type": "text", "content": "Add."}]
    assert [message["parts"] for message in json.loads(chat["gen_ai.input.messages"])] == [
        [{"type": "text", "content": "2+2?"}],
        [{"type": "tool_call", "id": id, "name": "double", "arguments": '{"n": 2}'}],
        [{"type": "tool_call_response", "id": id, "response": "4"}],
    ]
    answer = [{"role": "assistant", "parts": [{"type": "text", "content": "Four."}], "finish_reason": "stop"}]
    assert json.loads(chat["gen_ai.output.messages"]) == json.loads(run["gen_ai.output.messages"]) == answer


def test_instrumenting_twice_traces_once_and_a_replay_is_traced_alike(server, provider, spans, tmp_path):
    agent = Agent("a", model="m")
    instrument(provider)
    tracing = instrument(provider)
    for mode in ("missing", "none"):
        with use_cassette(tmp_path / "c.yaml", record=mode):
            agent.run("hi")
    tracing.stop()
    agent.run("hi")

    attributes = [dict(span.attributes) for span in spans()]
    assert len(attributes) == 4
    assert attributes[:2] == attributes[2:]


def test_a_handoff_and_a_pause_are_no_errors_and_count_nothing_twice(server, provider, spans):
    @tool(needs_approval=True)
    def refund() -> str:
        return "done"

    billing = Agent("billing", model="m", tools=[refund], approve=pause)
    desk = Agent("desk", model="m", handoffs=[billing], approve=pause)
    cached = {"prompt_tokens_details": {"cache_write_tokens": 7}}
    server.script(lambda request: call(request["tools"][0]["function"]["name"]))
    server.script(say(None, ("refund", {}), usage=cached))

    with instrument(provider, content=True), pytest.raises(ErrorPaused):
        desk.run("Refund it.")

    first, second = (span.attributes for span in spans() if span.name.startswith("invoke_agent"))
    assert (first["agentroute.handed_to"], second["agentroute.paused"]) == ("billing", True)
    assert first["gen_ai.usage.input_tokens"] == second["gen_ai.usage.input_tokens"] == 100
    assert second["gen_ai.usage.cache_write.input_tokens"] == 7
    assert all(span.status.is_ok for span in spans())
