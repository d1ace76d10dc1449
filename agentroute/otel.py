"""OpenTelemetry spans for runs, model calls and tool calls, in the GenAI semantic conventions."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Self
from urllib.parse import urlsplit

from . import intercept
from .errors import ErrorPaused, Retry
from .intercept import Interceptor, Proceed
from .models.base import Message, Model, Reply, message_text
from .models.resolve import ChatModel
from .result import Result
from .run import ModelCall, Run, ToolCall
from .tools.results import result_text
from .usage import Usage

try:
    from opentelemetry import trace
except ImportError as error:
    raise ImportError("Tracing needs OpenTelemetry: pip install 'agentroute-harness[otel]'") from error

__all__ = ["Instrumentation", "instrument"]
__tracebackhide__ = True

_SETTINGS = ("temperature", "top_p", "top_k", "max_tokens", "seed", "frequency_penalty", "presence_penalty")

_installed: list[Instrumentation] = []
intercept.sources.append(_installed.copy)


def instrument(
    tracer_provider: trace.TracerProvider | None = None, *, content: bool = False
) -> Instrumentation:
    """Trace every run in this process, in place of any earlier call, until the result's `stop()`.

    >>> with instrument(provider):
    ...     agent.run("Say hello.")

    Args:
        tracer_provider: By default, the global one.
        content: Also export instructions, messages, tool arguments and results, and the text of errors.
    """
    instrumentation = Instrumentation(tracer_provider, content=content)
    _installed[:] = [instrumentation]
    return instrumentation


class Instrumentation(Interceptor):
    """The interceptor that makes the spans. `instrument` installs one for the whole process.

    As a context manager, it stops at the end of the block.
    """

    def __init__(self, tracer_provider: trace.TracerProvider | None = None, *, content: bool = False) -> None:
        self._tracer = trace.get_tracer("agentroute", tracer_provider=tracer_provider)
        self._content = content

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        """Trace no further runs. Those under way are traced to their end."""
        with suppress(ValueError):
            _installed.remove(self)

    async def run(self, run: Run, proceed: Proceed[Run, Result[Any]]) -> Result[Any]:
        attributes = {
            **_model_attributes(run.models[0]),
            "gen_ai.agent.description": run.agent.description,
            "gen_ai.output.type": "json" if run.agent.output_type() else "text",
        }
        with self._span("invoke_agent", run.agent.name, run, attributes) as span:
            if self._content:
                span.set_attribute("gen_ai.input.messages", _json([_message(run.prompt)]))
            try:
                result = await proceed(run)
            finally:
                span.set_attributes(_usage_attributes(run.usage))
            if run.handed_to:
                span.set_attribute("agentroute.handed_to", run.handed_to.name)
            elif self._content:
                answer = Message(role="assistant", content=result_text(result.output))
                span.set_attribute("gen_ai.output.messages", _json([_message(answer, finish_reason="stop")]))
            return result

    async def model(self, call: ModelCall, proceed: Proceed[ModelCall, Reply]) -> Reply:
        request = call.request
        attributes = {
            **_model_attributes(call.model),
            **{f"gen_ai.request.{name}": request.settings.get(name) for name in _SETTINGS},
            "gen_ai.request.stop_sequences": request.settings.get("stop"),
            "gen_ai.request.stream": True if request.on_text else None,
            "gen_ai.output.type": "json" if request.output_schema else None,
        }
        if self._content:
            attributes["gen_ai.input.messages"] = _json([*map(_message, request.messages)])
            if request.instructions:
                attributes["gen_ai.system_instructions"] = _json([_text_part(request.instructions)])
            if request.tools:
                attributes["gen_ai.tool.definitions"] = _json(
                    [{"type": "function", **t} for t in request.tools]
                )
        with self._span("chat", call.model.name, call.run, attributes, trace.SpanKind.CLIENT) as span:
            reply = await proceed(call)
            usual = "tool_call" if reply.tool_calls else "stop"
            finish = {"length": "length", "refused": "content_filter"}.get(reply.finish, usual)
            answered = {
                "gen_ai.response.model": reply.model,
                "gen_ai.response.finish_reasons": [finish],
                "agentroute.upstream_provider": reply.provider,
            }
            span.set_attributes(_known(answered) | _usage_attributes(reply.usage))
            if self._content:
                said = _message(reply.message, finish_reason=finish)
                span.set_attribute("gen_ai.output.messages", _json([said]))
            return reply

    async def tool(self, call: ToolCall, proceed: Proceed[ToolCall, str]) -> str:
        attributes = {
            "gen_ai.tool.name": call.name,
            "gen_ai.tool.type": "function",
            "gen_ai.tool.description": call.tool.schema["description"] or None,
            "gen_ai.tool.call.id": call.id,
            "gen_ai.tool.call.arguments": result_text(call.args) if self._content else None,
        }
        with self._span("execute_tool", call.name, call.run, attributes) as span:
            answer = await proceed(call)
            if self._content:
                span.set_attribute("gen_ai.tool.call.result", answer)
            return answer

    @contextmanager
    def _span(
        self,
        operation: str,
        subject: str,
        run: Run,
        attributes: dict[str, Any],
        kind: trace.SpanKind = trace.SpanKind.INTERNAL,
    ) -> Iterator[trace.Span]:
        """A current span with the attributes that all ours share, which notes how the block ended."""
        session = run.context.session_id
        common = {
            "gen_ai.operation.name": operation,
            "gen_ai.agent.name": run.agent.name,
            "gen_ai.conversation.id": None if session is None else str(session),
        }
        # An error's text may quote a password or the prompt, so it counts as content.
        with self._tracer.start_as_current_span(
            f"{operation} {subject}",
            kind=kind,
            attributes=_known(common | attributes),
            record_exception=False,
            set_status_on_exception=False,
        ) as span:
            try:
                yield span
            except ErrorPaused:
                span.set_attribute("agentroute.paused", True)
                raise
            except BaseException as error:
                span.set_attribute("error.type", type(error).__name__)
                span.set_status(trace.StatusCode.ERROR, str(error) if self._content else None)
                if self._content and not isinstance(error, Retry):
                    span.record_exception(error)
                raise


def _known(attributes: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in attributes.items() if value is not None}


def _model_attributes(model: Model) -> dict[str, Any]:
    attributes: dict[str, Any] = {"gen_ai.request.model": model.name, "gen_ai.provider.name": "custom"}
    if isinstance(model, ChatModel):
        endpoint = model.endpoint()
        address = urlsplit(endpoint.base_url)
        attributes["gen_ai.provider.name"] = "openai" if endpoint.server == "other" else endpoint.server
        attributes["server.address"] = address.hostname
        attributes["server.port"] = address.port or (443 if address.scheme == "https" else 80)
    return attributes


def _usage_attributes(usage: Usage) -> dict[str, Any]:
    return _known(
        {
            "gen_ai.usage.input_tokens": usage.input_tokens,
            "gen_ai.usage.output_tokens": usage.output_tokens,
            "gen_ai.usage.cache_read.input_tokens": usage.cached_tokens or None,
            "gen_ai.usage.cache_write.input_tokens": usage.cache_write_tokens or None,
            "gen_ai.usage.reasoning.output_tokens": usage.reasoning_tokens or None,
            "agentroute.cost_usd": usage.cost,
        }
    )


def _message(message: Message, **more: str) -> dict[str, Any]:
    """A message in the form that the conventions give."""
    text = message_text(message)
    parts: list[dict[str, Any]] = [_text_part(text)] if text else []
    if "tool_call_id" in message:
        parts = [{"type": "tool_call_response", "id": message["tool_call_id"], "response": text}]
    parts += [{"type": "tool_call", "id": c["id"], **c["function"]} for c in message.get("tool_calls", [])]
    return {"role": message["role"], "parts": parts, **more}


def _text_part(text: str) -> dict[str, str]:
    return {"type": "text", "content": text}


def _json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))
