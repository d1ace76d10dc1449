"""From a model's name to the server that has it."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from .base import Model, ModelChoice, Price, Reply, Request
from .prices import check_price

__tracebackhide__ = True

OPENROUTER = "https://openrouter.ai/api/v1"
KEY_VARIABLES = ("AGENTROUTE_API_KEY", "OPENROUTER_API_KEY")

_VENDORS = {
    "anthropic": "claude",
    "openai": r"gpt|o\d",
    "google": "gemini|gemma",
    "meta-llama": "llama",
    "mistralai": "mistral|mixtral|codestral",
    "deepseek": "deepseek",
    "x-ai": "grok",
    "qwen": "qwen",
    "moonshotai": "kimi",
}


@dataclass(frozen=True, slots=True)
class Endpoint:
    base_url: str
    key: str | None = field(repr=False)
    slug: str
    is_openrouter: bool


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
        if self.name.startswith("ollama/"):
            # Without a base_url the agent's key is OpenRouter's, as when Ollama is its fallback.
            own_key = self.api_key if self.base_url else None
            return Endpoint(self.base_url or _ollama_url(), own_key, self.name[len("ollama/") :], False)
        default = (os.environ.get("AGENTROUTE_BASE_URL") or OPENROUTER).rstrip("/")
        url = (self.base_url or default).rstrip("/")
        # A key from the environment belongs to the default address and goes nowhere else.
        from_environment = next(filter(None, map(os.environ.get, KEY_VARIABLES)), None)
        key = self.api_key or (
            from_environment if self.base_url is None or url == OPENROUTER == default else None
        )
        is_openrouter = self.base_url is None or url == OPENROUTER
        return Endpoint(url, key, _openrouter_slug(self.name) if is_openrouter else self.name, is_openrouter)


def resolve_model(
    model: str | Model, *, api_key: str | None = None, base_url: str | None = None, price: Price | None = None
) -> Model:
    """The model for a name: at `base_url` if given, else Ollama for `ollama/name`, else OpenRouter."""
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
    chain = [choice] if isinstance(choice, str) or not isinstance(choice, Sequence) else choice
    if not chain:
        raise ValueError("A fallback chain needs at least one model.")
    return [resolve_model(model, api_key=api_key, base_url=base_url) for model in chain]


def _openrouter_slug(name: str) -> str:
    if "/" not in name:
        for vendor, family in _VENDORS.items():
            if re.match(family, name):
                return f"{vendor}/{name}"
    return name


def _ollama_url() -> str:
    host = (os.environ.get("OLLAMA_HOST") or "127.0.0.1").rstrip("/")
    if "://" not in host:
        host = f"http://{host}" if urlsplit(f"//{host}").port else f"http://{host}:11434"
    return f"{host}/v1"
