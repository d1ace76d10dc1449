"""From a model's name to the server that has it, and the key that server may see."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal
from urllib.parse import urlsplit

OPENROUTER = "https://openrouter.ai/api/v1"
KEY_VARIABLES = ("AGENTROUTE_API_KEY", "OPENROUTER_API_KEY")

# OpenRouter's name for each vendor, and how the names of its models begin.
_VENDORS = {
    "anthropic": "claude",
    "openai": r"gpt|o\d",
    "google": "gemini|gemma",
    "meta-llama": "llama",
    "mistralai": "(mis|mix|codes|devs|minis|magis|pix|vox)tral",
    "deepseek": "deepseek",
    "x-ai": "grok",
    "qwen": "qwen",
    "moonshotai": "kimi",
    "z-ai": "glm",
    "minimax": "minimax",
}
# The main address, and those of regions, such as eu.openrouter.ai.
_OPENROUTER_URL = re.compile(r"https://([a-z0-9-]+\.)?openrouter\.ai(:443)?(/|$)", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Endpoint:
    """Where one model is asked. `slug` is the model's name as that server knows it."""

    base_url: str
    key: str = field(repr=False)
    slug: str
    server: Literal["openrouter", "ollama", "other"]

    @property
    def is_openrouter(self) -> bool:
        """Whether the server is OpenRouter, or stands in for it at `AGENTROUTE_BASE_URL`."""
        return self.server == "openrouter"

    @property
    def is_hosted_by_openrouter(self) -> bool:
        return bool(_OPENROUTER_URL.match(self.base_url))

    @property
    def address(self) -> str:
        """The host and port, without any user name or password."""
        return urlsplit(self.base_url).netloc.rpartition("@")[2]

    @property
    def vendor(self) -> str | None:
        """Who made the model, going by its name, in any host's spelling: `us.anthropic.claude-...` too."""
        return _vendor_of(self.slug)


@lru_cache(maxsize=256)
def _vendor_of(slug: str) -> str | None:
    for vendor, beginning in _VENDORS.items():
        if re.search(rf"(^|[/.])(open-)?({beginning})", slug, re.IGNORECASE):
            return vendor
    return None


def find_endpoint(name: str, api_key: str | None, base_url: str | None) -> Endpoint:
    """The endpoint for a model, given the environment as it is now."""
    key = (api_key or "").strip()
    if name.startswith("ollama/"):
        slug = name.removeprefix("ollama/")
        if base_url:
            return Endpoint(base_url.rstrip("/"), key, slug, "ollama")
        # Without a base_url the agent's key is OpenRouter's, as when Ollama is its fallback.
        return Endpoint(ollama_url(os.environ.get("OLLAMA_HOST", "")), "", slug, "ollama")
    if base_url and not _OPENROUTER_URL.match(base_url):
        return Endpoint(base_url.rstrip("/"), key, name, "other")
    default = _default_url()
    # A key from the environment belongs to the default address, and to its regions if that is OpenRouter.
    if not key and (not base_url or _OPENROUTER_URL.match(default)):
        key = next(filter(None, map(os.environ.get, KEY_VARIABLES)), "").strip()
    return Endpoint((base_url or default).rstrip("/"), key, _openrouter_slug(name), "openrouter")


def is_same_server(base_url: str | None, other: str | None) -> bool:
    """Whether two values of `base_url=` lead to one host and port, or both to OpenRouter."""
    urls = [url or _default_url() for url in (base_url, other)]
    return all(map(_OPENROUTER_URL.match, urls)) or urlsplit(urls[0])[:2] == urlsplit(urls[1])[:2]


def _default_url() -> str:
    return os.environ.get("AGENTROUTE_BASE_URL") or OPENROUTER


def _openrouter_slug(name: str) -> str:
    """A short name with its vendor added. An alias that follows the newest model begins with `~`."""
    short = name.removeprefix("~")
    vendor = next((vendor for vendor, beginning in _VENDORS.items() if re.match(beginning, short)), None)
    if "/" in name or not vendor:
        return name
    is_alias = name.startswith("~") or short.partition(":")[0].endswith("-latest")
    return f"~{vendor}/{short}" if is_alias else f"{vendor}/{short}"


def ollama_url(host: str) -> str:
    """The address for a value of OLLAMA_HOST, which Ollama lets be a URL or any part of one."""
    value = host.strip().strip("\"'")
    if value.rstrip("/") == "ollama.com":
        value = "https://ollama.com"
    scheme, _, rest = value.rpartition("://")
    address, _, path = rest.partition("/")
    if address.count(":") > 1 and not any(mark in address for mark in "[@"):
        address = f"[{address}]"  # A bare IPv6 address.
    if not address or re.fullmatch(r":\d+", address):
        address = f"127.0.0.1{address}"
    try:
        port = urlsplit(f"//{address}").port
    except ValueError:
        raise ValueError("OLLAMA_HOST is not an address such as 127.0.0.1:11434.") from None
    if not port and not scheme:
        address += ":11434"
    return f"{scheme or 'http'}://{address}/{path}".rstrip("/").removesuffix("/v1") + "/v1"
