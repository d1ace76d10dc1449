"""What of a stored conversation is sent."""

import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentroute import (
    Agent,
    ErrorBudget,
    HistorySlidingWindow,
    HistorySummarize,
    HistoryTruncate,
    Image,
    Memory,
)
from tests.support.server import last_text, say


def ping() -> str:
    return "pong"


def assert_calls_are_paired(messages):
    asked = [each["id"] for message in messages for each in message.get("tool_calls", [])]
    assert asked == [message["tool_call_id"] for message in messages if message["role"] == "tool"]


@pytest.mark.parametrize("n", range(1, 11))
def test_no_window_parts_a_call_from_its_result(server, n):
    server.answer = lambda request: (
        say(None, ("ping", {}), ("ping", {})) if last_text(request) == "go" else "ok"
    )
    agent = Agent("a", model="m", tools=[ping], memory=Memory(), history=HistorySlidingWindow(n))

    for _ in range(4):
        agent.run("go")

    for request in server.requests:
        assert_calls_are_paired(request["messages"])
    assert len(server.requests[-2]["messages"]) == n // 5 * 5 + 1


@st.composite
def conversations(draw):
    messages = []
    for turns in draw(st.lists(st.lists(st.integers(1, 3), max_size=2), max_size=5)):
        messages.append({"role": "user", "content": "x" * draw(st.integers(0, 200))})
        for calls in turns:
            asking = say(None, *[("ping", {})] * calls)["choices"][0]["message"]
            messages.append(asking)
            messages += [
                {"role": "tool", "tool_call_id": c["id"], "content": "é"} for c in asking["tool_calls"]
            ]
        messages.append({"role": "assistant", "content": "ok"})
    return messages


@given(conversations(), st.integers(0, 30), st.integers(0, 300))
def test_trimming_keeps_the_latest_whole_exchanges(messages, n, max_tokens):
    policies = HistorySlidingWindow(n), HistoryTruncate(max_tokens), HistoryTruncate(10**6)
    window, fitting, everything = (asyncio.run(policy.select(messages, None)) for policy in policies)

    for kept in (window, fitting):
        assert kept == messages[len(messages) - len(kept) :]
        assert not kept or kept[0]["role"] == "user"
        assert_calls_are_paired(kept)
    lengths = [len(messages) - at for at, message in enumerate(messages) if message["role"] == "user"]
    assert len(window) == max((length for length in lengths if length <= n), default=0)
    assert sum(len((message["content"] or "").encode()) for message in fitting) <= 4 * max_tokens
    assert everything == messages


@pytest.mark.parametrize(("max_tokens", "sent"), [(900, 1), (1100, 3)])
def test_an_image_counts_for_a_thousand_tokens_whatever_its_size(server, max_tokens, sent):
    server.answer = "ok"
    agent = Agent("a", model="m", memory=Memory(), history=HistoryTruncate(max_tokens))
    agent.run([Image(b"GIF89a" + bytes(50_000))])

    agent.run("And now?")

    assert len(server.requests[1]["messages"]) == sent


def summarizing(**options):
    history = HistorySummarize("v/small", max_messages=5, keep=2)
    return Agent("a", **{"model": "v/big", "memory": Memory(), "history": history} | options)


def test_a_summary_is_made_once_and_then_built_on(server):
    server.answer = lambda request: "SUMMARY" if request["model"] == "v/small" else "ok"
    agent = summarizing()

    results = [agent.run(f"q{n}") for n in range(6)]

    assert [result.usage.model_calls for result in results] == [1, 1, 1, 2, 1, 2]
    assert [last_text(request) for request in server.requests if request["model"] == "v/small"] == [
        "user: q0\nassistant: ok\nuser: q1\nassistant: ok",
        "Summary so far: SUMMARY\nuser: q2\nassistant: ok\nuser: q3\nassistant: ok",
    ]
    summary, *rest = [message["content"] for message in results[-1].messages]
    assert (summary[-7:], rest) == ("SUMMARY", ["q4", "ok", "q5", "ok"])
    assert len(asyncio.run(agent.memory.get_messages())) == 12
    asyncio.run(agent.memory.clear_messages())
    assert len(agent.run("anew").messages) == 2


def test_a_summary_is_under_max_cost_and_the_agents_privacy_routing(server):
    agent = summarizing(max_cost=0.1, settings={"provider": {"zdr": True, "sort": "price"}, "max_tokens": 9})
    server.script("ok", "ok", "ok", say("SUMMARY", cost=0.2))

    with pytest.raises(ErrorBudget):
        for _ in range(4):
            agent.run("hi")

    last = server.requests[-1]
    assert (last["model"], last["provider"], last.get("max_tokens")) == ("v/small", {"zdr": True}, None)


def test_a_summary_with_the_provider_setting_left_empty(server):
    agent = summarizing(settings={"provider": None})

    for _ in range(4):
        agent.run("hi")

    assert "v/small" in [request["model"] for request in server.requests]


def test_bad_policies():
    with pytest.raises(ValueError, match="whole number"):
        HistorySlidingWindow(-1)
    with pytest.raises(ValueError, match="less than max_messages"):
        HistorySummarize("m", keep=20)
