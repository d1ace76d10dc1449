"""Where a model's name leads, and which settings that server is sent. Only loopback is ever called."""

import pytest

from agentroute import Agent, Request, resolve_model
from agentroute.models.wire.body import build_body
from tests.support.server import fail

HI = [{"role": "user", "content": "hi"}]
PRIVATE = {"provider": {"zdr": True}, "cache_control": {"type": "ephemeral"}}


@pytest.mark.parametrize(
    ("name", "slug"),
    [
        ("claude-sonnet-latest", "~anthropic/claude-sonnet-latest"),
        ("~gemini-flash-latest", "~google/gemini-flash-latest"),
        ("~anthropic/claude-opus-latest", "~anthropic/claude-opus-latest"),
        ("devstral-2512", "mistralai/devstral-2512"),
        ("ministral-3b-2512:free", "mistralai/ministral-3b-2512:free"),
        ("glm-5", "z-ai/glm-5"),
        ("unheard-of", "unheard-of"),
    ],
)
def test_a_short_name_gets_its_vendor(name, slug):
    assert resolve_model(name).endpoint().slug == slug


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("", "http://127.0.0.1:11434/v1"),
        (":8000", "http://127.0.0.1:8000/v1"),
        ("::1", "http://[::1]:11434/v1"),
        ("[::1]:8000", "http://[::1]:8000/v1"),
        (' "box" ', "http://box:11434/v1"),
        ("box/ollama/", "http://box:11434/ollama/v1"),
        ("http://box", "http://box/v1"),
        ("http://box:1/v1", "http://box:1/v1"),
        ("ollama.com", "https://ollama.com/v1"),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(monkeypatch, host, url):
    monkeypatch.setenv("OLLAMA_HOST", host)

    assert resolve_model("ollama/q").endpoint().base_url == url


def test_a_bad_ollama_host_is_named(monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", "box:port")

    with pytest.raises(ValueError, match="OLLAMA_HOST"):
        resolve_model("ollama/q").endpoint()


@pytest.mark.parametrize("url", ["https://eu.openrouter.ai/api/v1", "https://US.openrouter.ai:443/api/v1/"])
def test_a_regional_address_is_openrouter(monkeypatch, url):
    monkeypatch.setenv("OPENROUTER_API_KEY", "mine")
    assert resolve_model("m", base_url=url).endpoint().key == ""  # The key is AGENTROUTE_BASE_URL's.
    monkeypatch.delenv("AGENTROUTE_BASE_URL")
    endpoint = resolve_model("claude-sonnet-5.5", base_url=url).endpoint()

    body, _ = build_body(endpoint, Request("", HI, settings=PRIVATE), set())

    assert body == {"model": "anthropic/claude-sonnet-5.5", "messages": HI, **PRIVATE}
    assert endpoint.key == "mine"


@pytest.mark.parametrize(
    "url", ["https://openrouter.ai.test/v1", "https://openrouter.ai@a.test/v1", "https://myopenrouter.ai/v1"]
)
def test_a_lookalike_address_gets_no_key(monkeypatch, url):
    monkeypatch.setenv("OPENROUTER_API_KEY", "mine")
    monkeypatch.delenv("AGENTROUTE_BASE_URL")

    assert resolve_model("m", base_url=url).endpoint().key == ""


def test_each_server_gets_the_settings_in_its_own_words(server):
    common = {"temperature": 0, "seed": 7}
    own = {"max_tokens": 50, "reasoning": {"effort": "low"}}
    settings = common | own | {"extra_body": {"more": 3}, "timeout": 30, "max_attempts": 1}

    Agent("a", model="gpt-5.4", settings=settings | PRIVATE).run("hi")
    Agent("a", model="ollama/q", settings=settings, base_url=server.url).run("hi")
    Agent("a", model="gpt-5.4", settings=settings | {"top_k": 3}, base_url=server.url + "/").run("hi")

    sent = common | {"more": 3, "messages": HI}
    assert server.requests == [
        sent | own | PRIVATE | {"model": "openai/gpt-5.4"},
        sent | own | {"model": "q"},
        sent | {"model": "gpt-5.4", "max_completion_tokens": 50, "reasoning_effort": "low", "top_k": 3},
    ]
    assert server.paths == ["/v1/chat/completions"] * 3


def test_a_deployment_that_refuses_max_tokens_gets_the_newer_name(server):
    server.script(fail(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."))

    Agent("a", model="deployment", settings={"max_tokens": 50}, base_url=server.url).run("hi")

    assert server.requests[1] == {"model": "deployment", "max_completion_tokens": 50, "messages": HI}


@pytest.mark.parametrize(
    ("model", "settings", "named"),
    [
        ("m", {"provider": {"zdr": True}}, "provider"),
        ("m", {"plugins": [{"id": "web"}]}, "plugins"),
        ("m", {"cache_control": {"type": "ephemeral"}}, "cache_control"),
        ("m", {"reasoning": {"max_tokens": 2000}}, "reasoning.max_tokens"),
        ("ollama/q", {"top_k": 3}, "top_k"),
    ],
)
@pytest.mark.parametrize("is_fallback", [False, True])
def test_a_setting_that_cannot_be_sent_is_an_error_before_any_call(
    server, model, settings, named, is_fallback
):
    own = resolve_model(model, base_url=server.url)

    with pytest.raises(ValueError, match=f"'{named}' cannot be sent"):
        Agent("a", model=["v/m", own] if is_fallback else own, settings=settings).run("hi")
    assert server.requests == []


def test_ollama_as_a_fallback_needs_no_routing(server):
    server.script(fail(402))

    Agent("a", model=["v/m", resolve_model("ollama/q", base_url=server.url)], settings=PRIVATE).run("hi")

    assert ["provider" in request for request in server.requests] == [True, False]


@pytest.mark.parametrize(
    ("name", "suggested"),
    [
        ("claude-sonet-5.5", "anthropic/claude-sonnet-5.5"),
        ("anthropic/claude-sonnet-5-5", "anthropic/claude-sonnet-5.5"),
        ("opnai/gpt-4o", "openai/gpt-4o"),
        ("claude-sonnet-4", "anthropic/claude-sonnet-5.5"),
    ],
)
def test_an_unknown_model_suggests_near_names(failure, name, suggested):
    error = failure(fail(400, f"{name} is not a valid model ID"), model=name)

    assert suggested in str(error).partition("Did you mean")[2].strip("?").split()


def test_no_name_is_suggested_without_a_near_one(failure, server):
    assert "Did you mean" not in str(failure(fail(404), model="zzzzzz"))
    assert "Did you mean" not in str(failure(fail(404), model="gpt-4oo", base_url=server.url))
