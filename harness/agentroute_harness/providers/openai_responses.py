"""OpenAI's Responses API."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, cast
from urllib.parse import SplitResult

from agentroute.models.base import Finish, Message, Receipt, Reply, RequestedCall, requested_call
from agentroute.models.error_bodies import as_dict
from agentroute.models.failures import provider_error
from agentroute.models.replies import arguments_text, read_usage

from ..transcript.model import RequestConfig
from . import reading
from .base import ChatProvider, StreamLayout
from .framing import ServerSentEvents
from .openai_common import OpenAIProvider
from .reading import Event, Json, content_of, made_up_id, objects, other_fields, text

_ENDINGS = ("response.completed", "response.incomplete", "response.failed", "error")
_INCOMPLETE_REASONS = {"length": "max_output_tokens", "refused": "content_filter"}
_HISTORY_FIELDS = ("previous_response_id", "conversation")
# The server fills in its defaults where it repeats the tools and the text options.
_ECHOED = {"tools": True, "text": True} | dict.fromkeys(
    ("instructions", "user", "metadata", "safety_identifier", "prompt_cache_key"), False
)
# Items that call one of the user's tools, with the field that holds the arguments.
_NAMED_CALLS = {"function_call": "arguments", "custom_tool_call": "input"}
# Items that call a tool which OpenAI defines and the user's code runs.
_BUILT_IN_CALLS = ("shell_call", "local_shell_call", "apply_patch_call", "computer_call")
_AS_BEGUN: dict[object, Json] = {
    "message": {"content": []},
    "function_call": {"arguments": ""},
    "reasoning": {"summary": []},
}


class OpenAIResponses(OpenAIProvider):
    """A POST to `.../responses`, on any host, that waits for the model's answer."""

    framing = ServerSentEvents(are_named=True)
    layout = StreamLayout(
        positions=("output_index", "content_index", "summary_index"),
        counter="sequence_number",
        padding="obfuscation",
    )
    remembers_history = True
    built_in_calls: tuple[str, ...] = _BUILT_IN_CALLS
    """The kinds of item that count as tool calls. `older_reader` gives a reader with none."""

    @classmethod
    def owns(cls, url: SplitResult) -> bool:
        return url.path.rstrip("/").endswith("/responses")

    def read_request(self) -> tuple[RequestConfig, list[Message]]:
        body = self.body
        if body.get("background") or not (body.get("model") or body.get("prompt")):
            raise TypeError("it does not wait for a model's answer")
        config = self.new_config("responses", "input", "instructions", "text")
        config.instructions = text(body.get("instructions") or "")
        style = as_dict(body.get("text"))
        config.output = dict(style["format"]) if style.get("format") else None
        config.settings |= other_fields({"text": other_fields(style, "format")})
        for tool in body.get("tools") or []:
            reading.add_tool(config, tool, "parameters")
        given = body.get("input") or []
        items = [{"role": "user", "content": given}] if isinstance(given, str) else given
        messages: list[Message] = []
        for is_from_model, group in groupby(items, _is_from_model):
            alike = list(group)
            if is_from_model:
                messages.append(_assistant(alike, self.built_in_calls))
            else:
                messages += (_message(item, self.built_in_calls) for item in alike)
        reading.take_instructions(config, messages)
        return config, messages

    def older_reader(self, replies: Iterable[Message]) -> ChatProvider | None:
        kinds = (
            f"{tool.get('type')}_call".replace("_use_preview", "") for tool in self.body.get("tools") or []
        )
        if set(kinds).isdisjoint(self.built_in_calls):
            return None
        blocks = (block for reply in replies for block in cast(Json, reply).get("blocks", []))
        if not any(_tool_call(block, self.built_in_calls) for block in blocks):
            return None
        older = OpenAIResponses(self.request, self.body)
        older.built_in_calls = ()  # Format 1 did not take them for tool calls.
        return older

    @property
    def history_key(self) -> str | None:
        names = (self.body.get(field) for field in _HISTORY_FIELDS)
        return next((name for name in names if isinstance(name, str)), None)

    def history_keys(self, reply_id: Any) -> list[str]:
        return [name for name in (reply_id, self.body.get("conversation")) if isinstance(name, str)]

    def forget_history_key(self, config: RequestConfig) -> None:
        for field in _HISTORY_FIELDS:
            config.settings.pop(field, None)

    def read_reply(self, body: Json) -> Reply:
        usage = read_usage(body.get("usage"))
        if body.get("error") or body.get("status") == "failed":
            raise provider_error(body, usage=usage if body.get("usage") else None, advise=False)
        reason = as_dict(body.get("incomplete_details")).get("reason")
        parts = [part for item in body["output"] for part in item.get("content") or []]
        is_refused = reason == "content_filter" or any(part.get("type") == "refusal" for part in parts)
        finish: Finish = "length" if reason else "stop"
        if is_refused:
            finish = "refused"
        message = _assistant(body["output"], self.built_in_calls)
        return Reply(message, usage, finish, reading.text_or_none(body.get("model")))

    def receipt(self, body: Json) -> Receipt:
        searches = sum(item.get("type") == "web_search_call" for item in body.get("output") or [])
        return Receipt(body, self.request.url.geturl(), ("openai", "responses"), web_searches=searches)

    def write_reply(self, reply: Reply) -> Json:
        items: list[Json] = []
        if reply.text or not reply.tool_calls:
            part = {"type": "output_text", "text": reply.text, "annotations": []}
            items.append(
                {"type": "message", "id": made_up_id("msg_"), "role": "assistant", "content": [part]}
            )
        for call in reply.tool_calls:
            ids = {"id": made_up_id("fc_"), "call_id": call["id"]}
            items.append({"type": "function_call", **ids, **call["function"]})
        reason = _INCOMPLETE_REASONS.get(reply.finish)
        status = "incomplete" if reason else "completed"
        read, written = reply.usage.input_tokens, reply.usage.output_tokens
        return {
            "id": made_up_id("resp_"),
            "object": "response",
            "created_at": 1,
            "model": self.body.get("model") or reply.model or "",
            "status": status,
            "incomplete_details": {"reason": reason} if reason else None,
            "output": [item | {"status": status} for item in items],
            "parallel_tool_calls": True,
            "tool_choice": self.body.get("tool_choice") or "auto",
            "tools": self.body.get("tools") or [],
            "usage": {
                "input_tokens": read,
                "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
                "output_tokens": written,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": read + written,
            },
        }

    def reply_id(self, first: Json) -> Any:
        return (as_dict(first.get("response")) or first).get("id")

    def echoed_fields(self, part: Json) -> dict[str, bool]:
        return _ECHOED if part.get("object") == "response" else {}

    def is_complete(self, events: list[Event]) -> bool:
        return any(event.get("type") in _ENDINGS for event in objects(events))

    def assemble(self, events: list[Event]) -> Json:
        body: Json = {}
        items: list[Json] = []
        unfinished: list[str] = []
        for event in objects(events):
            if event.get("response"):
                body = dict(event["response"])
            if event.get("type") == "error":
                body["error"] = event.get("error") or event
            elif event.get("type") == "response.output_text.delta":
                unfinished.append(event["delta"])
            elif event.get("type") == "response.output_item.done":
                items.append(event["item"])
                unfinished.clear()
        if unfinished:
            part = {"type": "output_text", "text": "".join(unfinished)}
            items.append({"type": "message", "role": "assistant", "content": [part]})
        return body | {"output": body.get("output") or items}

    def events_of(self, body: Json) -> list[Event]:
        begun: Json = body | {"status": "in_progress", "output": [], "usage": None}
        events = [_event("created", response=begun), _event("in_progress", response=begun)]
        for index, item in enumerate(body.get("output") or []):
            events += (event | {"output_index": index} for event in _item_events(item))
        ending = body["status"] if body.get("status") in ("incomplete", "failed") else "completed"
        events.append(_event(ending, response=body))
        return [event | {"sequence_number": number} for number, event in enumerate(events)]


def _item_events(item: Json) -> Iterator[Json]:
    kind, owner = item.get("type"), {"item_id": item.get("id")}
    yield _event("output_item.added", item=item | _AS_BEGUN.get(kind, {}))
    if kind == "function_call":
        yield _event("function_call_arguments.delta", **owner, delta=item["arguments"])
        yield _event("function_call_arguments.done", **owner, name=item["name"], arguments=item["arguments"])
    for index, part in enumerate(item["content"] if kind == "message" else []):
        yield from _part_events("content_part", part["type"], part, owner | {"content_index": index})
    for index, part in enumerate(item.get("summary") or []):
        place = owner | {"summary_index": index}
        yield from _part_events("reasoning_summary_part", "reasoning_summary_text", part, place)
    yield _event("output_item.done", item=item)


def _part_events(noun: str, kind: str, part: Json, place: Json) -> Iterator[Json]:
    field = "refusal" if kind == "refusal" else "text"
    extras: Json = {"logprobs": part.get("logprobs") or []} if kind == "output_text" else {}
    yield _event(f"{noun}.added", **place, part=part | {field: ""})
    yield _event(f"{kind}.delta", **place, **extras, delta=part.get(field, ""))
    yield _event(f"{kind}.done", **place, **extras, **{field: part.get(field, "")})
    yield _event(f"{noun}.done", **place, part=part)


def _event(kind: str, /, **fields: object) -> Json:
    return {"type": f"response.{kind}", **fields}


def _is_from_model(item: Json) -> bool:
    if "role" in item:
        return bool(item["role"] == "assistant")
    return not str(item.get("type")).endswith(("_output", "_response"))


def _message(item: Json, built_in_calls: tuple[str, ...]) -> Message:
    """The message for an item that the user's code wrote: a prompt, or a tool's result."""
    answered = str(item.get("type")).removesuffix("_output")
    if answered in _NAMED_CALLS:
        result = content_of(item["output"], "input_text")
        return reading.message("tool", result, tool_call_id=text(item.get("call_id") or ""))
    if answered in built_in_calls:
        result = reading.json_text(other_fields(item, "type", "id", "call_id"))
        return reading.message("tool", result, tool_call_id=text(item.get("call_id") or item["id"]))
    if "role" not in item or "content" not in item:
        return reading.message(item.get("role", "user"), [other_fields(item, "role")])
    extras = other_fields(item, "type", "role", "content", "id", "status")
    return reading.message(item["role"], content_of(item["content"], "input_text"), **extras)


def _assistant(items: list[Json], built_in_calls: tuple[str, ...]) -> Message:
    """One message for all the items of a model's turn."""
    said: list[str] = []
    calls: list[RequestedCall] = []
    blocks: list[Json] = []
    for item in items:
        if call := _tool_call(item, built_in_calls):
            calls.append(call)
        elif "role" not in item or "content" not in item:
            blocks.append(other_fields(item, "status"))
        elif isinstance(item["content"], str):
            said.append(item["content"])
        else:
            said += (part.get("text") or part.get("refusal") or "" for part in item["content"])
    return reading.assistant("".join(said), calls, {"blocks": blocks})


def _tool_call(item: Json, built_in_calls: tuple[str, ...]) -> RequestedCall | None:
    kind = item.get("type", "")
    if field := _NAMED_CALLS.get(kind):
        return requested_call(text(item["call_id"]), text(item["name"]), arguments_text(item[field]))
    # A shell with an `environment` of OpenAI's own is run by the server.
    if kind in built_in_calls and as_dict(item.get("environment")).get("type", "local") == "local":
        action = item.get("action") or item.get("operation") or {"actions": item.get("actions")}
        arguments = reading.json_text(other_fields(action))
        return requested_call(text(item["call_id"]), kind.removesuffix("_call"), arguments)
    return None
