"""Paid calls that are no turn of a conversation, and turns in an API that no provider reads.

Their responses are stored whole, and given back as they came.
"""

from __future__ import annotations

import re
from typing import ClassVar
from urllib.parse import SplitResult, unquote

from agentroute.models.base import Message, Price, Receipt, Reply, assistant_message
from agentroute.models.error_bodies import as_dict
from agentroute.models.replies import read_usage
from agentroute.usage import token_count

from ..transcript.model import RequestConfig
from . import bedrock_common, reading
from .base import Kind, Provider
from .chat_apis import is_model_host
from .ollama import ollama_price, ollama_usage
from .openai_common import deployment_in
from .reading import Json, json_text, other_fields, text

_MODEL_IN_PATH = re.compile(r"/models/([^/:]+):\w+$")
_INPUT_FIELDS = (
    "input",
    "messages",
    "contents",
    "prompt",
    "texts",
    "inputText",
    "requests",
    "instances",
    "query",
)


class OtherCall(Provider):
    """The base of both kinds. `paths` has a pattern for the end of each one's path, by the name of its runs.

    A test's own server may have such a path too. So away from the hosts that sell models, only a request
    that names a model counts.
    """

    paths: ClassVar[dict[str, str]]
    kept_headers = bedrock_common.KEPT_HEADERS

    @classmethod
    def owns(cls, url: SplitResult) -> bool:
        return cls._name_for(url) is not None

    @classmethod
    def _name_for(cls, url: SplitResult) -> str | None:
        path = url.path.rstrip("/")
        return next((name for name, pattern in cls.paths.items() if re.search(f"(?:{pattern})$", path)), None)

    @property
    def agent(self) -> str:
        return self._name_for(self.request.url) or "unread"

    @property
    def model(self) -> str:
        url = self.request.url
        if bedrock := bedrock_common.parse_path(url):
            return unquote(bedrock["model"])
        if google := _MODEL_IN_PATH.search(url.path):
            return unquote(google[1])
        return text(self.body.get("model") or deployment_in(url.path) or "")

    def read_request(self) -> tuple[RequestConfig, list[Message]]:
        url, body = self.request.url, self.body
        if not (self.model or is_model_host(url.hostname or "")):
            raise TypeError("it names no model")
        field = next((name for name in _INPUT_FIELDS if name in body), "")
        # The response is given back in one form only, so whether it streams must match.
        unmatched = [name for name in reading.UNMATCHED if not name.startswith("stream")]
        settings = other_fields(body, "model", field, *unmatched)
        settings |= other_fields({"operation": re.split("[/:]", url.path.rstrip("/"))[-1]})
        settings |= other_fields({"deployment": deployment_in(url.path)})
        given = body.get(field, "")
        prompt = reading.message("user", given if isinstance(given, str) else json_text(given))
        return reading.new_config(self.agent, self.model, settings), [prompt]


class Service(OtherCall):
    """Embeddings, images, audio and the like. They count towards cost, and are not the agent's turns."""

    kind: ClassVar[Kind] = "service"
    paths: ClassVar[dict[str, str]] = {
        "embeddings": r"/embed(dings)?|:(e|batchE)mbedContents?|embedding[^/]*:predict"
        r"|/model/.*embed.*/invoke",
        "rerank": r"/rerank|/model/.*rerank.*/invoke",
        "images": r"/images/(generations|edits|variations)|/imagen[^/]*:predict"
        r"|/model/.*(image|canvas|stability).*/invoke",
        "audio": r"/audio/(speech|transcriptions|translations)",
        "video": r"/videos|:predictLongRunning",
        "ocr": r"/ocr",
        "compaction": r"/responses/compact",
    }

    def read_reply(self, body: Json) -> Reply:
        if self._is_for_ollama:
            return Reply(assistant_message(None), ollama_usage(body))
        usage = read_usage(body.get("usage"))
        if self.agent == "embeddings":
            usage.input_tokens = usage.input_tokens or _embedded_tokens(body)
        return Reply(assistant_message(None), usage)

    def default_price(self, body: Json) -> Price | None:
        return ollama_price(body, self.model, self.request.url.hostname) if self._is_for_ollama else None

    @property
    def _is_for_ollama(self) -> bool:
        return self.request.url.path.endswith(("/api/embed", "/api/embeddings"))

    def receipt(self, body: Json) -> Receipt:
        url = self.request.url
        if self.agent == "embeddings":
            seller = "aws" if bedrock_common.parse_path(url) else ""
            return Receipt(url=url.geturl(), seller=seller)
        shape = {"images": "images", "compaction": "responses"}.get(self.agent)
        # The others are billed by the second, the page or the character, which responses do not tell.
        return Receipt(body, url.geturl(), ("openai", shape)) if shape else Receipt(is_whole=False)


class UnreadCall(OtherCall):
    """A call that may be a model's turn, which no provider can read. Its cost is unknown."""

    kind: ClassVar[Kind] = "unread"
    paths: ClassVar[dict[str, str]] = {
        "unread": r"/(completions|responses|messages|complete|interactions|v[12]/chat|api/(chat|generate))"
        r"|:(g|streamG|batchG)enerateContent|:(r|streamR)awPredict|:predict"
        r"|/model/.+/(converse|invoke)[a-z-]*"
    }
    # At a host that sells models these run one, though the request does not name it.
    _RUNS_A_MODEL = re.compile(
        r"/(batches|runs|submit_tool_outputs|retrieveAndGenerate\w*|sessions/[^/]+/text)$"
    )
    _FREE = re.compile(
        r"(?i)(count.?|input_|compute)tokens|tokenize|/(moderations|files|assistants|threads/[^/]+/messages)$"
    )

    @classmethod
    def owns(cls, url: SplitResult) -> bool:
        return (super().owns(url) or is_model_host(url.hostname or "")) and not cls._FREE.search(url.path)

    def read_request(self) -> tuple[RequestConfig, list[Message]]:
        url = self.request.url
        is_model_in_path = bool(self.model) and "model" not in self.body
        has_prompt = any(name in self.body for name in _INPUT_FIELDS)
        if is_model_host(url.hostname or ""):
            is_call = bool(self.model or self._name_for(url) or self._RUNS_A_MODEL.search(url.path))
        else:  # Many an application has a chat route of its own, to which its page sends a model's name.
            is_call = is_model_in_path or (has_prompt and not re.search(r"/(chat|generate)$", url.path))
        if not is_call:
            raise TypeError("it asks no model")
        return super().read_request()

    def read_reply(self, body: Json) -> Reply:
        return Reply(assistant_message(None))

    def receipt(self, body: Json) -> Receipt:
        return Receipt(is_whole=False)


def _embedded_tokens(body: Json) -> int:
    """The tokens that were embedded, wherever Voyage, Cohere, Gemini, Bedrock or Vertex puts them."""
    vertex = (
        as_dict(as_dict(each).get("embeddings")).get("statistics") for each in body.get("predictions") or []
    )
    return token_count(
        as_dict(body.get("usage")).get("total_tokens")
        or as_dict(as_dict(body.get("meta")).get("billed_units")).get("input_tokens")
        or as_dict(body.get("usageMetadata")).get("promptTokenCount")
        or body.get("inputTextTokenCount")
        or sum(as_dict(statistics).get("token_count", 0) for statistics in vertex)
    )
