"""Keeping the keys of model providers from a subprocess, so that it can pay only through the proxy.

A client that ignores the proxy's variables, or whose sockets nothing can watch, is then turned away by its
provider. This module is asked about every subprocess of every test, so it imports nothing heavy.
"""

from __future__ import annotations

from collections.abc import Mapping

_SELLERS = (
    "AGENTROUTE OPENROUTER OPENAI AZURE_OPENAI ANTHROPIC GEMINI GOOGLE_GENERATIVE_AI CEREBRAS CO COHERE "
    "DEEPSEEK FIREWORKS FIREWORKS_AI GROQ MISTRAL PERPLEXITY PERPLEXITYAI TOGETHER TOGETHERAI VOYAGE XAI "
    "AI_GATEWAY DEEPINFRA MOONSHOT NVIDIA NVIDIA_NIM SAMBANOVA ZAI"
)
_KEY_NAMES = (
    *(f"{seller}_API_KEY" for seller in _SELLERS.split()),
    "ANTHROPIC_AUTH_TOKEN",
    "AWS_BEARER_TOKEN_BEDROCK",
)
# These also open other services, so they stay with the child for its tools.
_WIDER_KEY_NAMES = ("GOOGLE_API_KEY", "AWS_ACCESS_KEY_ID")
_SHORTEST_REAL_KEY = 20


def has_model_key(environment: Mapping[str, str]) -> bool:
    return any(map(environment.get, (*_KEY_NAMES, *_WIDER_KEY_NAMES)))


def stand_ins(environment: Mapping[str, str]) -> dict[str, str]:
    """For each variable that may hold a real key, what the child gets in its place."""
    real = (name for name in _KEY_NAMES if len(environment.get(name, "")) >= _SHORTEST_REAL_KEY)
    return {name: f"sk-{name}-works-only-through-the-agentroute-proxy" for name in real}


def with_real_keys(text: str, environment: Mapping[str, str]) -> str:
    """A header's value or a URL from a child, as it would have been without the proxy."""
    if "agentroute-proxy" in text:
        for name, stand_in in stand_ins(environment).items():
            text = text.replace(stand_in, environment[name].strip())
    return text
