"""Finding the provider whose request this is."""

from __future__ import annotations

from contextlib import suppress
from urllib.parse import SplitResult

from agentroute.json_text import load_json

from .base import Provider
from .call import ProviderCall
from .chat_apis import CHAT_PROVIDERS
from .content import form_parts, text_or_digest
from .messages import HttpRequest, header
from .other_calls import Service, UnreadCall
from .reading import WRONG_SHAPE, Json

PROVIDERS: tuple[type[Provider], ...] = (*CHAT_PROVIDERS, Service, UnreadCall)
"""In the order in which they are asked. The last takes what the others cannot read."""


def may_be_paid(method: str, url: SplitResult) -> bool:
    """Whether a request may be a call to a model, as far as can be told without its body."""
    return method == "POST" and any(provider.owns(url) for provider in PROVIDERS)


def read_call(request: HttpRequest) -> ProviderCall | None:
    """The call that `request` makes, or None if it only has the address of one."""
    body = _fields(request)
    for provider in PROVIDERS:
        if provider.owns(request.url):
            with suppress(*WRONG_SHAPE):
                return ProviderCall(provider(request, body))
    return None


def _fields(request: HttpRequest) -> Json:
    """The fields of a JSON object or of a form. Any other body is one field, `body`."""
    with suppress(*WRONG_SHAPE):
        if (parts := form_parts(request.body, header(request.headers, "content-type"))) is not None:
            fields: Json = {}
            for position, (name, part, _) in enumerate(parts):
                key = f"{name} {position}" if name in fields else name
                fields[key] = part["text"] if part.keys() == {"text"} else part
            return fields
        # NaN is read as text, since as a number it would not equal its own recording.
        if isinstance(parsed := load_json(request.body, parse_constant=str), dict):
            return parsed
    return {"body": text_or_digest(request.body)}
