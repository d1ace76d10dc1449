"""From what `model=` was given to `Model` objects."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from .base import Model, ModelChoice, Price, Reply, Request
from .endpoints import Endpoint, find_endpoint
from .prices import check_price
from .wire.settings import sent_settings, settings_in_chain

__tracebackhide__ = True


@dataclass(frozen=True, slots=True)
class ChatModel:
    """A model behind a chat-completions API. The environment is read at each call, not before."""

    name: str
    api_key: str | None = field(default=None, repr=False)
    base_url: str | None = field(default=None, repr=False)
    price: Price | None = None

    async def complete(self, request: Request) -> Reply:
        from .client import complete  # Imports httpx, which a replay never needs.

        return await complete(self.endpoint(), request)

    def endpoint(self) -> Endpoint:
        return find_endpoint(self.name, self.api_key, self.base_url)


def resolve_model(
    model: str | Model, *, api_key: str | None = None, base_url: str | None = None, price: Price | None = None
) -> Model:
    """The model for a name: at `base_url` if given, else Ollama for `ollama/name`, else OpenRouter.

    >>> local = resolve_model("qwen3", base_url="http://127.0.0.1:8080/v1", price=(0, 0))
    """
    if not isinstance(model, str):
        if not (hasattr(model, "complete") and hasattr(model, "name")):
            raise TypeError(f"A model is a name, or an object with `name` and `complete`. Got {model!r:.80}.")
        return model
    if not model.strip():
        raise ValueError("The model's name is empty. Try model='claude-sonnet-5.5'.")
    if base_url is not None and not base_url.startswith(("http://", "https://")):
        raise ValueError("base_url must begin with http:// or https://, as in http://127.0.0.1:8080/v1.")
    check_price(price)
    return ChatModel(model, api_key, base_url, price)


def resolve_chain(choice: ModelChoice, *, api_key: str | None, base_url: str | None) -> list[Model]:
    """The models to ask, in order, for one model or a list of fallbacks."""
    chain = [choice] if isinstance(choice, str) or not isinstance(choice, Sequence) else choice
    if not chain:
        raise ValueError("A fallback chain needs at least one model.")
    return [resolve_model(model, api_key=api_key, base_url=base_url) for model in chain]


def request_for(model: Model, chain: Sequence[Model], request: Request) -> Request:
    """`request` with the settings that are meant for `model`, one of `chain`.

    Raises ValueError for a setting that any of the chain cannot be sent, so that this shows at the first
    call and not on the day that a fallback is needed.
    """
    if len(chain) == 1 or not request.settings:
        return request
    endpoints = [each.endpoint() for each in chain if isinstance(each, ChatModel)]
    for endpoint in endpoints:
        sent_settings(endpoint, settings_in_chain(endpoint, endpoints, request.settings))
    if not isinstance(model, ChatModel):
        return request
    return replace(request, settings=settings_in_chain(model.endpoint(), endpoints, request.settings))
