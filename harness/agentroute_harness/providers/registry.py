"""The list of providers, and finding the one whose request this is."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from urllib.parse import SplitResult

from .anthropic import Anthropic, AnthropicOnVertex
from .base import Provider
from .call import ProviderCall
from .messages import HttpRequest
from .openai_chat import OpenAIChat
from .openai_responses import OpenAIResponses
from .reading import WRONG_SHAPE

PROVIDERS: tuple[type[Provider], ...] = (OpenAIChat, OpenAIResponses, Anthropic, AnthropicOnVertex)

_MODEL_HOST = re.compile("|".join(dict.fromkeys(provider.hosts for provider in PROVIDERS)))


def is_model_host(host: str) -> bool:
    """Whether `host` belongs to a company that sells calls to models, such as `api.openai.com`."""
    return bool(_MODEL_HOST.fullmatch(host.lower().rstrip(".")))


def may_be_paid(method: str, url: SplitResult) -> bool:
    """Whether a request may be a call to a model, as far as can be told without its body."""
    return method == "POST" and any(provider.owns(url) for provider in PROVIDERS)


def read_call(request: HttpRequest) -> ProviderCall | None:
    """The call that `request` makes, or None if it only has the address of one."""
    for provider in PROVIDERS:
        if provider.owns(request.url):
            with suppress(*WRONG_SHAPE):
                return ProviderCall(provider(request, json.loads(request.body)))
    return None


def names_model(request: HttpRequest) -> bool:
    """True even of a model call that is past `read_call`, and so is stored as plain HTTP."""
    try:
        body = json.loads(request.body)
        return "model" in body and bool(body.keys() & {"messages", "input"})
    except WRONG_SHAPE:
        return False
