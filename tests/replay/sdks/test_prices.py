"""The cost of a call whose provider reports none. Each expected value is worked out from list prices."""

import json
from datetime import UTC, datetime
from urllib.parse import urlsplit

import pytest

from agentroute.models import prices
from agentroute_harness.providers.messages import HttpRequest, HttpResponse
from agentroute_harness.providers.registry import read_call
from agentroute_harness.secrets import Scrubber
from tests.support.server import say

HELLO = [{"role": "user", "content": "Hello"}]
OPENAI, LOCAL = "https://api.openai.com/v1", "http://127.0.0.1:8000/v1"


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """List prices change from day to day."""

    class Clock(datetime):
        day_now = (2027, 1, 4)
        hour_of_day = 12

        @classmethod
        def now(cls, tz=None):
            return datetime(*cls.day_now, cls.hour_of_day, tzinfo=UTC)

    monkeypatch.setattr(prices, "datetime", Clock)
    return Clock


def usage_of(url, request, response):
    """Nothing is sent: the address only tells whose prices apply."""
    call = read_call(HttpRequest("POST", urlsplit(url), [], json.dumps(request).encode()))
    answer = HttpResponse(200, [], [json.dumps(response).encode()])
    return call.read_response(answer, Scrubber()).reply.usage


def chat(base_url, model, tier=None, **counts):
    usage = {"prompt_tokens": 1000, "completion_tokens": 500} | counts
    response = say("Hi.") | {"model": model, "usage": usage, "service_tier": tier}
    return usage_of(f"{base_url}/chat/completions", {"model": model, "messages": HELLO}, response)


def claude(**counts):
    model, usage = "claude-sonnet-4-5", {"input_tokens": 1000, "output_tokens": 500} | counts
    response = {"model": model, "content": [], "usage": usage}
    return usage_of("https://api.anthropic.com/v1/messages", {"model": model, "messages": HELLO}, response)


def per_million(*counts_and_prices):
    return pytest.approx(sum(count * price for count, price in counts_and_prices) / 1e6)


def test_web_searches_and_long_cache_writes_are_billed():
    searches = claude(server_tool_use={"web_search_requests": 5})
    cached = claude(cache_creation_input_tokens=2000, cache_creation={"ephemeral_1h_input_tokens": 2000})

    assert searches.cost == per_million((1000, 3), (500, 15), (5, 10_000))
    assert cached.cost == per_million((1000, 3), (500, 15), (2000, 6))
    assert (cached.input_tokens, cached.cache_write_tokens) == (3000, 2000)


def test_what_the_server_did_beside_the_turn_is_billed_or_unknown():
    own = {"type": "message", "input_tokens": 1000, "output_tokens": 500}
    extra = {"input_tokens": 150_000, "output_tokens": 3000}

    assert claude(iterations=[extra | {"type": "compaction"}, own]).cost == per_million(
        (151_000, 3), (3500, 15)
    )
    assert claude(iterations=[extra | {"type": "advisor_message"}, own]).cost is None


@pytest.mark.parametrize(("model", "is_known"), [("o3", True), ("gpt-4-turbo", False)])
def test_a_search_by_the_responses_api_is_billed_or_unknown(model, is_known):
    response = {
        "output": [{"type": "web_search_call"}],
        "usage": {"input_tokens": 1000, "output_tokens": 500},
    }

    usage = usage_of(f"{OPENAI}/responses", {"model": model, "input": "News?"}, response)

    assert usage.cost == (per_million((1000, 2), (500, 8), (1, 10_000)) if is_known else None)


@pytest.mark.parametrize(("tier", "factor"), [(None, 1), ("default", 1), ("flex", 0.5), ("priority", 2)])
def test_the_service_tier_sets_the_price(tier, factor):
    assert chat(OPENAI, "gpt-5", tier).cost == per_million((1000, 1.25 * factor), (500, 10 * factor))


def test_audio_has_prices_of_its_own():
    usage = chat(OPENAI, "gpt-audio", prompt_tokens_details={"audio_tokens": 600})

    assert usage.cost == per_million((400, 2.5), (600, 32), (500, 10))


@pytest.mark.parametrize("base_url", ["https://api.x.ai/v1", LOCAL])
@pytest.mark.parametrize(("completion", "total"), [(500, 5500), (4500, 5500)])
def test_reasoning_is_billed_once_wherever_it_is_counted(base_url, completion, total):
    details = {"reasoning_tokens": 4000}

    usage = chat(
        base_url,
        "grok-4-0709",
        completion_tokens=completion,
        total_tokens=total,
        completion_tokens_details=details,
    )

    assert (usage.output_tokens, usage.cost) == (4500, per_million((1000, 3), (4500, 15)))


def test_the_host_tells_whose_prices_apply():
    usage = chat("https://api.groq.com/openai/v1", "openai/gpt-oss-120b")

    assert usage.cost == per_million((1000, 0.33), (500, 0.71))


@pytest.mark.parametrize("base_url", [LOCAL, "http://10.0.0.5/v1", "http://vllm:8000/v1"])
def test_a_local_server_gets_a_list_price_only_for_a_model_that_it_cannot_run_itself(base_url):
    assert chat(base_url, "openai/gpt-oss-20b").cost is None
    assert chat(base_url, "gpt-4o-mini").cost == per_million((1000, 0.15), (500, 0.6))


def test_the_hour_of_a_recording_does_not_change_its_cost(clock):
    costs = set()
    for hour in (2, 20):
        clock.hour_of_day = hour
        costs.add(chat("https://api.deepseek.com", "deepseek-v4-pro").cost)

    assert len(costs) == 1
    assert None not in costs


def test_a_rise_in_a_list_price_does_not_make_a_later_recording_dearer(clock):
    costs = []
    for day in ((2026, 12, 31), (2027, 1, 2)):
        clock.day_now = day
        costs.append(chat("https://generativelanguage.googleapis.com/v1beta/openai", "gemini-3.6-flash").cost)

    assert costs[0] == costs[1] > 0


@pytest.mark.parametrize(
    ("url", "body", "response", "tokens", "price"),
    [
        (
            f"{OPENAI}/embeddings",
            {"model": "text-embedding-3-small"},
            {"usage": {"prompt_tokens": 80}},
            80,
            0.02,
        ),
        (
            "https://api.cohere.com/v2/embed",
            {"model": "embed-v4.0"},
            {"meta": {"billed_units": {"input_tokens": 80}}},
            80,
            0.12,
        ),
        (
            "http://127.0.0.1/model/amazon.titan-embed-text-v2%3A0/invoke",
            {},
            {"inputTextTokenCount": 80},
            80,
            0.02,
        ),
        ("http://127.0.0.1:11434/api/embed", {"model": "nomic"}, {"prompt_eval_count": 80}, 80, 0),
        ("https://ollama.com/api/embed", {"model": "nomic"}, {"prompt_eval_count": 80}, 80, None),
        (
            f"{OPENAI}/responses/compact",
            {"model": "gpt-5"},
            {"usage": {"input_tokens": 80, "output_tokens": 0}},
            80,
            1.25,
        ),
        (f"{OPENAI}/images/generations", {}, {"data": []}, 0, None),
        (f"{OPENAI}/completions", {"model": "gpt-4o"}, {"usage": {"prompt_tokens": 80}}, 0, None),
    ],
)
def test_other_paid_calls(url, body, response, tokens, price):
    usage = usage_of(url, body | {"input": "cat"}, response)

    assert (usage.model_calls, usage.input_tokens) == (1, tokens)
    assert usage.cost == (None if price is None else per_million((tokens, price)))


ASKS = {"model": "m", "messages": HELLO}
VERTEX = "https://us-east5-aiplatform.googleapis.com/v1/projects/p/locations/l/publishers"


@pytest.mark.parametrize(
    ("url", "body", "kind"),
    [
        (f"{OPENAI}/responses", {"model": "m", "input": "Hi", "background": True}, "unread"),
        (f"{OPENAI}/batches", {"input_file_id": "f"}, "unread"),
        (f"{OPENAI}/threads/t/runs", {"assistant_id": "a"}, "unread"),
        (f"{OPENAI}/something/new", {"model": "m"}, "unread"),
        ("https://api.cohere.com/v2/chat", ASKS, "unread"),
        (f"{VERTEX}/mistralai/models/large:rawPredict", ASKS, "unread"),
        (f"{LOCAL}/model/meta.llama3/invoke", {"prompt": "Hi"}, "unread"),
        (f"{LOCAL}/completions", {"model": "m", "prompt": "Hi"}, "unread"),
        (f"{VERTEX}/google/models/gemini-embedding-001:predict", {"instances": []}, "service"),
        (f"{OPENAI}/files", {}, None),
        (f"{OPENAI}/moderations", {"model": "m", "input": "Hi"}, None),
        ("https://api.anthropic.com/v1/messages/count_tokens", ASKS, None),
        (f"{VERTEX}/anthropic/models/count-tokens:rawPredict", ASKS, None),
        (f"{VERTEX}/google/models/gemini-2.5-flash:countTokens", {"contents": []}, None),
        ("http://127.0.0.1:8000/api/chat", ASKS, None),
        ("http://127.0.0.1:11434/api/chat", ASKS, "chat"),
        ("https://shop.example/embeddings", {"input": "cat"}, None),
        ("https://shop.example/messages", {"messages": ["Hi"]}, None),
    ],
)
def test_which_requests_are_paid_calls(url, body, kind):
    call = read_call(HttpRequest("POST", urlsplit(url), [], json.dumps(body).encode()))

    assert (call and call.kind) == kind
