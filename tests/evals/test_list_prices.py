"""A new version of the price table does not move the cost gate."""

from decimal import Decimal

import genai_prices.data_snapshot
import pytest

from tests.support.server import last_text, say

MODEL = "anthropic/claude-sonnet-4.5"


@pytest.fixture
def reprice(monkeypatch):
    """Sets the table's prices for input and for output, as a new version of it might."""
    _, model = genai_prices.data_snapshot.get_snapshot().find_provider_model(MODEL, None, "openrouter", None)
    prices = genai_prices.types.ModelPrice

    def set_price(inward, outward):
        monkeypatch.setattr(model, "prices", prices(input_mtok=Decimal(inward), output_mtok=Decimal(outward)))

    set_price(3, 15)
    return set_price


def answer_with(server, **usage):
    server.answer = lambda request: say(last_text(request), cost=None, usage=usage) | {"model": MODEL}


def test_the_gate_compares_costs_at_the_baselines_prices(evals, server, reprice):
    evals.suite(f"agent = agent.clone(model={MODEL!r})")
    answer_with(server)
    before = evals.run(0, "--record", "--accept").figures["cost"]

    reprice(4, 45)
    assert evals.run(0, "--rerecord").figures["cost"] == pytest.approx(before * 13 / 6)
    assert evals.first["comparison"]["cost"]["change"] == 0
    reprice(3, 15)  # CI may have yet another version.
    evals.run(0, "--accept")
    assert evals.baseline["default"]["c0"]["cost"] == pytest.approx(before / 3)

    reprice(1, 1)  # Nor does a price that falls hide an agent that has grown wordy.
    answer_with(server, completion_tokens=40)
    assert list(evals.run(1, "--rerecord").findings) == ["cost"]
    assert evals.first["comparison"]["cost"]["change"] == pytest.approx(0.5)
