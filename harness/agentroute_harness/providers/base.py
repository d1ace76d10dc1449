"""`Provider` and `ChatProvider`: what one model API has to say for itself."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal
from urllib.parse import SplitResult

from agentroute.errors import ErrorModel
from agentroute.models.base import Message, Price, Receipt, Reply
from agentroute.models.failures import provider_error

from ..transcript.model import RequestConfig
from .framing import Framing
from .messages import Headers, HttpRequest, HttpResponse
from .reading import Event, Json

Kind = Literal["chat", "service", "unread"]
"""A model's turn; another paid call, such as for embeddings; or a turn that we cannot read."""


@dataclass(frozen=True, slots=True)
class StreamLayout:
    """What the fields of a stream's events mean, so that the stream can be stored in little space."""

    pieces: tuple[str, ...] = ("delta",)
    """Fields under which each string is the next piece of a longer one."""
    labels: tuple[str, ...] = ("role", "type", "id", "name")
    """Fields under those whose strings are whole all the same."""
    positions: tuple[str, ...] = ("index",)
    """Fields that number the choice or the block which a piece belongs to."""
    counter: str = ""
    """A field that counts the events."""
    padding: str = ""
    """A field of random filler, which is not stored."""


class Provider(ABC):
    """One request to one paid API, and the rules of that API: its addresses and its JSON.

    A subclass knows nothing of cassettes, scripts or HTTP clients. `registry.read_call` makes an instance for
    each request, and `ProviderCall` does with it all that is the same for every API. A method that meets JSON
    of another shape raises one of `reading.WRONG_SHAPE`, and need not check for it.
    """

    kind: ClassVar[Kind]
    kept_headers: ClassVar[tuple[str, ...]] = ()
    """The headers of a response that SDKs read, beyond its content type."""

    def __init__(self, request: HttpRequest, body: Json) -> None:
        self.request = request
        self.body = body

    @classmethod
    @abstractmethod
    def owns(cls, url: SplitResult) -> bool:
        """Whether a POST to `url` may be a call to this API. `read_request` has the last word."""

    @property
    @abstractmethod
    def agent(self) -> str:
        """The name that its runs have in a trace."""

    @abstractmethod
    def read_request(self) -> tuple[RequestConfig, list[Message]]:
        """All that bears on the answer, from the URL, the headers and the body."""

    @abstractmethod
    def read_reply(self, body: Json) -> Reply:
        """The reply in a whole response. Raises ErrorModel for a failure inside an HTTP 200."""

    @abstractmethod
    def receipt(self, body: Json) -> Receipt:
        """What a whole response says of its tokens, for the price table to read."""

    def default_price(self, body: Json) -> Price | None:
        """The price of this call when the project gives none, if it is not for the price table to say."""
        return None

    def read_error(self, body: Any, response: HttpResponse) -> ErrorModel:
        """The error in a response whose status is not a success. `is_outage` tells whose fault it is."""
        return provider_error(body, status=response.status, advise=False)


class ChatProvider(Provider):
    """An API through which a model takes its turn in a conversation. It can write responses too."""

    kind = "chat"
    hosts: ClassVar[str]
    """A pattern for the hosts of the companies that sell it."""
    layout: ClassVar[StreamLayout] = StreamLayout()
    remembers_history: ClassVar[bool] = False
    """Whether a request can name an earlier reply, in place of sending the conversation again."""

    @property
    def is_streamed(self) -> bool:
        return bool(self.body.get("stream"))

    @property
    def closing_pieces(self) -> int:
        """With how many pieces the API ends a stream, at most. A reader may stop at the first of them."""
        return 3

    def with_model(self, name: str) -> HttpRequest:
        """The same request to another model. Raises ValueError, with the reason, if there can be none."""
        return self.request.with_json(self.body | {"model": name})

    def older_reader(self, replies: Iterable[Message]) -> ChatProvider | None:
        """A reader that goes by older rules, if a cassette's `replies` show that it was recorded by those."""
        return None

    @property
    def history_key(self) -> str | None:
        """The name of the conversation that the request goes on with, when the server remembers it."""
        return None

    def history_keys(self, reply_id: Any) -> list[str]:
        """The names under which the server remembers the conversation once it has replied."""
        return []

    def forget_history_key(self, config: RequestConfig) -> None:
        """Take `history_key` out of the config, now that the messages hold what it stands for."""

    @abstractmethod
    def write_reply(self, reply: Reply) -> Json:
        """A whole response that reads as `reply`."""

    def reply_id(self, first: Json) -> Any:
        """What the server calls a response, from its body or its first event."""
        return first.get("id")

    def echoed_fields(self, part: Json) -> dict[str, bool]:
        """The fields in which this part of a response repeats the request, and need not be stored.

        Each maps to whether what the server changed in it is stored.
        """
        return {}

    @abstractmethod
    def write_error(self, status: int, message: str) -> tuple[Json, Headers]:
        """The body and the headers that make an SDK raise its own error for `status`."""

    @property
    @abstractmethod
    def framing(self) -> Framing:
        """How a streamed response to this request is laid out."""

    @abstractmethod
    def is_complete(self, events: list[Event]) -> bool:
        """Whether the stream got as far as the end of the reply."""

    @abstractmethod
    def assemble(self, events: list[Event]) -> Json:
        """The body that the same request would have had without streaming."""

    @abstractmethod
    def events_of(self, body: Json) -> list[Event]:
        """A stream that assembles to `body`."""

    @property
    def asks_for_usage(self) -> bool:
        """Whether the request asks for an event of token counts that a stream would not have otherwise."""
        return False

    def with_usage(self) -> HttpRequest | None:
        """The request, changed to ask for that event, with its `addition`. None if it needs no change."""
        return None

    @staticmethod
    def is_usage_event(event: Event) -> bool:
        """Whether `event` is the one that `asks_for_usage` brings."""
        return False
