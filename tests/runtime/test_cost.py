"""Cost: reported, BYOK, `price=`, the price table, or unknown."""

import pytest

from agentroute import Agent, ErrorBudget, Usage, resolve_model
from tests.support.server import call, fail, say


def upstream(cost, **more):
    return {"cost_details": {"upstream_inference_cost": cost}, **more}


def unpriced(model, **usage):
    return say("ok", cost=None, usage=usage) | {"model": model}


@pytest.mark.parametrize(
    ("answer", "options", "cost"),
    [
        (say("ok", cost=0.5, usage=upstream(0.5, is_byok=False)), {"price": (1, 1)}, 0.5),
        (say("ok", cost=0.025, usage=upstream(0.5, is_byok=True)), {}, 0.525),
        (say("ok", cost=0, usage=upstream(None, is_byok=True)), {}, None),
        (say("ok", cost=0), {"price": (1, 1)}, 0),
        (say("ok", cost=-1), {}, None),
        (unpriced("gpt-4o"), {"price": (3, 15)}, 0.0006),
        (unpriced("x"), {"price": (9, 9), "model": resolve_model("m", price=(3, 15))}, 0.0006),
        (unpriced("x") | {"usage": None}, {"price": (3, 15)}, None),
        (unpriced("x") | {"usage": None}, {"price": (0, 0)}, 0),
        # GPT-4o's list price is $2.50 and $10 a million tokens, and half as much for cached input.
        (unpriced("openai/gpt-4o"), {}, 0.00045),
        (unpriced("gpt-4o", prompt_tokens_details={"cached_tokens": 80}), {}, 0.00035),
        (unpriced("gpt-of-the-host"), {"model": "gpt-4o"}, 0.00045),
        (unpriced("homemade"), {"model": "gpt-4o"}, None),
    ],
)
def test_where_the_cost_comes_from(server, answer, options, cost):
    server.script(answer)

    usage = Agent("a", **{"model": "m"} | options).run("hi").usage

    assert (usage.cost, usage.unpriced_calls) == (cost, int(cost is None))


def test_cached_and_reasoning_tokens_are_parts_of_the_totals(server):
    details = {
        "prompt_tokens_details": {"cached_tokens": 60, "cache_write_tokens": 30},
        "completion_tokens_details": {"reasoning_tokens": 25},
    }
    server.script(say("ok", usage=details))

    assert Agent("a", model="m").run("hi").usage == Usage(100, 20, 0.001, 1, 60, 30, 25)


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (say("ok", cost=0, usage=upstream(0.5, is_byok=True)), r"cost \$0\.5"),
        (say("ok", cost=None), "price="),
        (call("missing") | {"usage": {"cost": 0.1}}, "uses up"),
        ({"error": {"code": 502}, "usage": {"cost": 0.2}}, r"cost \$0\.2"),
    ],
)
def test_max_cost_stops_the_next_call(server, pauses, answer, words):
    server.script(answer)

    with pytest.raises(ErrorBudget, match=words):
        Agent("a", model="m", max_cost=0.1).run("hi")

    assert len(server.requests) == 1


def test_failed_attempts_cost_what_they_were_billed(server, pauses):
    billed = [{"error": {"code": code}, "usage": {"cost": 0.01}} for code in (502, 400)]
    server.script(fail(503), *billed)

    assert Agent("a", model=["v/a", "v/b"], max_cost=1).run("hi").usage.cost == 0.021


@pytest.mark.parametrize("odd", [1e308, 10**400, -5, "many", [1]])
def test_a_count_that_cannot_be_true_is_not_reported(server, odd):
    server.script(say("Hi", cost=None, usage={"total_tokens": odd, "completion_tokens": odd}))

    usage = Agent("a", model="openai/gpt-4o").run("hi").usage

    assert (usage.input_tokens, usage.output_tokens) == (100, 0)
    assert usage.total_cost_usd < 0.001
