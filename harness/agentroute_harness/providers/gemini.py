"""Google's Gemini API, on its own service and on Vertex."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import Any
from urllib.parse import SplitResult, parse_qs, quote, unquote

from agentroute.errors import ErrorModel
from agentroute.models.base import Finish, Message, Receipt, Reply, RequestedCall
from agentroute.models.error_bodies import as_dict
from agentroute.models.failures import provider_error
from agentroute.usage import Usage

from ..transcript.model import RequestConfig
from . import reading
from .base import ChatProvider, StreamLayout
from .framing import Framing, JsonArray, ServerSentEvents
from .messages import Headers, HttpRequest
from .reading import Event, Json, objects, other_fields
from .results import SentResult, take_call_ids

_PATH = re.compile(r"/(?P<collection>\w+)/(?P<model>[^/:]+):(?P<method>g|streamG)enerateContent$")
_FINISH_REASONS = {"length": "MAX_TOKENS", "refused": "SAFETY"}
_FILTERED = re.compile(r"SAFETY|RECITATION|BLOCKLIST|PROHIBITED_CONTENT|SPII|LANGUAGE|MODEL_ARMOR")
_STATUS_NAMES = {
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    503: "UNAVAILABLE",
    504: "DEADLINE_EXCEEDED",
}
_STANDARD_BASE64 = str.maketrans("-_", "+/")


class Gemini(ChatProvider):
    """A POST to `.../models/MODEL:generateContent` or `:streamGenerateContent`, on any host."""

    agent = "gemini"
    hosts = r"(generativelanguage|([\w-]+-)?aiplatform(\.\w+\.rep)?)\.googleapis\.com"
    layout = StreamLayout(pieces=("text",))

    def __init__(self, request: HttpRequest, body: Json) -> None:
        super().__init__(request, _camel_case(body))
        [self._path] = _PATH.finditer(request.url.path)

    @classmethod
    def owns(cls, url: SplitResult) -> bool:
        return _PATH.search(url.path) is not None

    @property
    def model(self) -> str:
        name = unquote(self._path["model"])
        return name if self._path["collection"] == "models" else f"{self._path['collection']}/{name}"

    @property
    def is_streamed(self) -> bool:
        return self._path["method"] == "streamG"

    @property
    def framing(self) -> Framing:
        query = parse_qs(self.request.url.query)
        return ServerSentEvents() if "sse" in query.get("alt", query.get("$alt", [])) else JsonArray()

    def read_request(self) -> tuple[RequestConfig, list[Message]]:
        body = self.body
        # These stand beside the other settings, so that a miss names the one that changed.
        options = _camel_case(as_dict(body.get("generationConfig")))
        taken = ("model", "contents", "systemInstruction", "tools", "generationConfig", "labels")
        config = reading.new_config("gemini", self.model, other_fields(body | options, *taken))
        if system := body.get("systemInstruction"):
            reading.set_instructions(config, reading.keyed_content(_parts(system)))
        for group in map(_camel_case, _listed(body.get("tools"))):
            for tool in map(_camel_case, _listed(group.pop("functionDeclarations", None))):
                schema_field = "parametersJsonSchema" if "parametersJsonSchema" in tool else "parameters"
                reading.add_tool(config, tool, schema_field)
            if group:
                reading.add_tool(config, group, "")
        return config, list(_messages(_listed(body["contents"])))

    def with_model(self, name: str) -> HttpRequest:
        if self._path["collection"] != "models":
            raise ValueError("this call goes to an endpoint or a tuned model, which decides the model itself")
        path, (start, end) = self.request.url.path, self._path.span("model")
        return self.request.with_path(
            path[:start] + quote(name.removeprefix("models/"), safe="@") + path[end:]
        )

    def read_reply(self, body: Json) -> Reply:
        usage = Usage(model_calls=1, unpriced_calls=1)
        if body.get("error"):
            raise provider_error(body, usage=usage if body.get("usageMetadata") else None, advise=False)
        is_blocked = bool(as_dict(body.get("promptFeedback")).get("blockReason"))
        if not (is_blocked or body.keys() & {"candidates", "usageMetadata"}):
            raise ErrorModel("The provider's reply holds no candidates.", kind="unavailable")
        candidate = _first_candidate(body)
        reason = str(candidate.get("finishReason"))
        finish: Finish = "length" if reason == "MAX_TOKENS" else "stop"
        if is_blocked or _FILTERED.search(reason):
            finish = "refused"
        message = _assistant(_parts(candidate.get("content") or {}))
        return Reply(message, usage, finish, reading.text_or_none(body.get("modelVersion")))

    def receipt(self, body: Json) -> Receipt:
        grounding = as_dict(_first_candidate(body).get("groundingMetadata"))
        searches = len(grounding.get("webSearchQueries") or [])
        # Up to Gemini 2.5 a prompt's searches are billed as one.
        billed = min(searches, 1) if "gemini-2" in self.model else searches
        url = self.request.url.geturl()
        return Receipt(body, url, ("google", "default"), "google", web_searches=billed)

    def write_reply(self, reply: Reply) -> Json:
        parts: list[Json] = [{"text": reply.text}] if reply.text or not reply.tool_calls else []
        for call in reply.tool_calls:
            parts.append(
                {"functionCall": {"name": call["function"]["name"], "args": reading.arguments_object(call)}}
            )
        reason = _FINISH_REASONS.get(reply.finish, "STOP")
        read, written = reply.usage.input_tokens, reply.usage.output_tokens
        return {
            "candidates": [
                {"content": {"role": "model", "parts": parts}, "finishReason": reason, "index": 0}
            ],
            "usageMetadata": {
                "promptTokenCount": read,
                "candidatesTokenCount": written,
                "totalTokenCount": read + written,
            },
            "modelVersion": self.model,
            "responseId": reading.made_up_id(""),
        }

    def write_error(self, status: int, message: str) -> tuple[Json, Headers]:
        name = _STATUS_NAMES.get(status, "INTERNAL" if status >= 500 else "INVALID_ARGUMENT")
        return {"error": {"code": status, "message": message, "status": name}}, []

    @property
    def closing_pieces(self) -> int:
        return 2 if isinstance(self.framing, JsonArray) else 1  # The closing bracket is a piece.

    def is_complete(self, events: list[Event]) -> bool:
        return any(
            chunk.get("error")
            or as_dict(chunk.get("promptFeedback")).get("blockReason")
            or any(candidate.get("finishReason") for candidate in chunk.get("candidates") or [])
            for chunk in objects(events)
        )

    def assemble(self, events: list[Event]) -> Json:
        body: Json = {}
        candidates: defaultdict[int, Json] = defaultdict(dict)
        parts: defaultdict[int, list[Json]] = defaultdict(list)
        for chunk in objects(events):
            body |= other_fields(chunk, "candidates")
            for candidate in chunk.get("candidates") or []:
                index = candidate.get("index") or 0
                candidates[index] |= candidate
                parts[index] += _parts(candidate.get("content") or {})
        whole = [
            candidates[index] | {"content": {"role": "model", "parts": _joined(parts[index])}}
            for index in sorted(candidates)
        ]
        return body | {"candidates": whole}

    def events_of(self, body: Json) -> list[Event]:
        candidates = body.get("candidates")
        if not candidates:
            return [body]
        said = [{key: each[key] for key in ("content", "index") if key in each} for each in candidates]
        ended = [each | {"content": {"role": "model", "parts": [{"text": ""}]}} for each in candidates]
        return [body | {"candidates": said}, body | {"candidates": ended}]


def _first_candidate(body: Json) -> Json:
    return next(iter(body.get("candidates") or []), {})


def _camel_case(fields: Json) -> Json:
    """Google takes each field under either spelling, and its own SDK sends a mix of the two."""
    return {_camel_name(name): value for name, value in fields.items()}


def _camel_name(name: str) -> str:
    return re.sub(r"_(\w)", lambda found: found[1].upper(), name) if "_" in name else name


def _listed(value: Any) -> list[Any]:
    """Google takes one object where a list of them belongs."""
    return [value] if isinstance(value, dict) else list(value or [])


def _parts(content: Json) -> list[Json]:
    return [_camel_case(part) for part in _listed(content.get("parts"))]


def _joined(parts: list[Json]) -> list[Json]:
    """`parts`, with neighbouring pieces of text, or of thought, as one."""
    joined: list[Json] = []
    for is_thought, group in groupby(parts, _is_plain_thought):
        alike = list(group)
        if is_thought is None:
            joined += alike
        elif said := "".join(part["text"] for part in alike):
            joined.append(alike[0] | {"text": said})
    return joined


def _is_plain_thought(part: Json) -> bool | None:
    """Whether a part that holds only text is a thought. None for any other part."""
    return bool(part.get("thought")) if part.keys() - {"thought"} == {"text"} else None


def _messages(contents: list[Json]) -> Iterator[Message]:
    unanswered: dict[str, RequestedCall] = {}
    for is_from_model, group in groupby(contents, lambda content: content.get("role") == "model"):
        alike = [_parts(content) for content in group]
        if not is_from_model:
            for parts in alike:
                yield from _from_user(parts, unanswered)
            continue
        # A chat that streams sends each chunk of a reply back as a content of its own.
        parts = [part for each in alike for part in each]
        said = _assistant(parts)
        sent_ids = [part["functionCall"].get("id") for part in parts if part.get("functionCall")]
        calls = zip(sent_ids, said.get("tool_calls", []), strict=True)
        unanswered = {sent_id or call["id"]: call for sent_id, call in calls}
        yield said


def _from_user(parts: list[Json], unanswered: dict[str, RequestedCall]) -> Iterator[Message]:
    for are_results, group in groupby(parts, lambda part: "functionResponse" in part):
        alike = list(group)
        if not are_results:
            yield reading.message("user", reading.keyed_content(alike))
            continue
        results = [part["functionResponse"] for part in alike]
        texts = [_result_text(result.get("response")) for result in results]
        sent = [
            SentResult(result.get("id"), result.get("name"), said)
            for result, (said, _) in zip(results, texts, strict=True)
        ]
        for result, (said, wrapper), call_id in zip(
            results, texts, take_call_ids(unanswered, sent), strict=True
        ):
            extras = other_fields(result | {"wrapper": wrapper}, "id", "name", "response")
            yield reading.message("tool", said, tool_call_id=call_id, **extras)


def _result_text(response: Any) -> tuple[str, str | None]:
    """A tool's result, and the field that it was wrapped in, since Gemini takes only an object."""
    if len(as_dict(response)) == 1:
        [(name, value)] = response.items()
        if name in ("result", "output", "return_value", "content", "response"):
            return value if isinstance(value, str) else reading.json_text(value), name
    return reading.json_text(response), None


def _assistant(parts: list[Json]) -> Message:
    said: list[str] = []
    calls: list[RequestedCall] = []
    blocks: list[Json] = []
    for part in _joined(parts):
        others = other_fields(part, "functionCall")
        if call := part.get("functionCall"):
            calls.append(reading.numbered_call(len(calls), call["name"], call.get("args")))
        elif "text" in others and not others.get("thought"):
            said.append(others.pop("text"))
            others.pop("thought", None)
        if "thoughtSignature" in others:  # The SDK sends it back in the other alphabet of base64.
            others["thoughtSignature"] = others["thoughtSignature"].translate(_STANDARD_BASE64)
        if others:
            blocks.append(others)
    return reading.assistant("".join(said), calls, {"blocks": blocks})
