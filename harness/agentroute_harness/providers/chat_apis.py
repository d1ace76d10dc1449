"""The list of the APIs whose turns are read. A new one is added here."""

from __future__ import annotations

import re

from .anthropic import Anthropic, AnthropicOnVertex
from .base import ChatProvider
from .bedrock_anthropic import AnthropicOnBedrock
from .bedrock_converse import BedrockConverse
from .gemini import Gemini
from .ollama import Ollama
from .openai_chat import OpenAIChat
from .openai_responses import OpenAIResponses

CHAT_PROVIDERS: tuple[type[ChatProvider], ...] = (
    OpenAIChat,
    OpenAIResponses,
    Anthropic,
    AnthropicOnVertex,
    AnthropicOnBedrock,
    BedrockConverse,
    Gemini,
    Ollama,
)

_MODEL_HOST = re.compile("|".join(dict.fromkeys(provider.hosts for provider in CHAT_PROVIDERS)))


def is_model_host(host: str) -> bool:
    """Whether `host` sells calls to models, as `api.openai.com` does."""
    return bool(_MODEL_HOST.fullmatch(host.lower().rstrip(".")))
