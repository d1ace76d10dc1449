"""Real OpenRouter exchanges, served over loopback and checked against an oracle of this file's own."""

import json
from collections import Counter
from decimal import Decimal

from agentroute import Agent, ErrorModel, EventText
from agentroute.intercept import Interceptor, intercepting
from tests.support.server import Raw

PRICE = (3, 7)


def oracle(exchange):
    """The outcome, the words or message, and the bill. A stream is read as a list of completions."""
    body = exchange["body"]
    if exchange["content_type"] == "text/event-stream":
        parts = [json.loads(line[5:]) for line in body.split("\n") if line.startswith("data: {")]
    else:
        parts = [json.loads(body)]
    choices = [choice for part in parts for choice in part.get("choices") or []]
    said = [choice.get("delta") or choice.get("message") or {} for choice in choices]
    text = "".join(each.get("content") or "" for each in said)
    calls = {}
    for each in said:
        for position, piece in enumerate(each.get("tool_calls") or []):
            fields = piece.get("id"), piece["function"].get("name"), piece["function"].get("arguments")
            call = calls.setdefault(piece["index"] if "delta" in choices[0] else position, ["", "", ""])
            call[:] = [call[0] or fields[0], call[1] or fields[1], call[2] + (fields[2] or "")]
    bill = oracle_bill(next((part["usage"] for part in reversed(parts) if part.get("usage")), None))
    if errors := [each["error"] for each in parts + choices if each.get("error")]:
        return "error", errors[0]["message"], bill
    if {str(each.get("native_finish_reason")).lower() for each in choices} & {
        "length",
        "max_tokens",
        "max_output_tokens",
    }:
        return "truncated", "token limit", bill
    if not text and not calls:
        return "empty", "neither text nor", bill
    thoughts = [detail for each in said for detail in each.get("reasoning_details") or []]
    return (
        "answer",
        (text, [(id, name, args or "{}") for id, name, args in calls.values()], sealed(thoughts)),
        bill,
    )


def oracle_bill(usage):
    if not usage:
        return None
    inward, outward = usage["prompt_tokens"], usage["completion_tokens"]
    cost = Decimal(str(usage.get("cost", Decimal(inward * PRICE[0] + outward * PRICE[1]) / 10**6)))
    if usage.get("is_byok"):
        cost += Decimal(str(usage["cost_details"]["upstream_inference_cost"]))
    cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0
    reasoning = (usage.get("completion_tokens_details") or {}).get("reasoning_tokens") or 0
    return inward, outward, cached, reasoning, float(round(cost, 12))


def sealed(details):
    """All that a provider checks when reasoning comes back, however it was cut into fragments."""
    return [
        "".join(each.get(key) or "" for each in details) for key in ("text", "summary", "data", "signature")
    ]


class OneTurn(Interceptor):
    """Ends each run where it would ask the model a second time."""

    async def model(self, call, proceed):
        if call.run.context.step > 1:
            raise ErrorModel("one turn is enough", status=0)
        return await proceed(call)


async def observe(agent, is_stream):
    """The error or result of one turn, and the text that was streamed."""
    pieces = []
    try:
        if not is_stream:
            return await agent.arun("hi"), None
        async for event in agent.stream("hi"):
            pieces += [event.text] if isinstance(event, EventText) else []
        return event.result, "".join(pieces)
    except ErrorModel as error:
        return error, "".join(pieces) if is_stream else None


async def test_every_real_exchange(corpus, server):
    agent = Agent("a", model="m", price=PRICE, settings={"max_attempts": 1})
    outcomes = Counter()
    for line in (corpus / "exchanges.jsonl").read_bytes().splitlines():
        exchange = json.loads(line)
        source, (outcome, expected, bill) = exchange["source"], oracle(exchange)
        outcomes[outcome] += 1
        server.script(Raw(exchange["body"], exchange["status"], content_type=exchange["content_type"]))

        with intercepting(OneTurn()):
            ended, streamed = await observe(agent, exchange["request"].get("stream"))

        if outcome == "answer":
            said = ended.messages[1]
            calls = [(each["id"], *each["function"].values()) for each in said.get("tool_calls", [])]
            assert (said["content"] or "", calls, sealed(said.get("reasoning_details", []))) == expected, (
                source
            )
            assert ended.status == 0 if calls else ended.output == expected[0], source
            assert streamed in (None, expected[0]), source
        else:
            assert isinstance(ended, ErrorModel) and expected in str(ended), source
            assert (ended.kind if ended.kind in ("truncated", "empty") else "error") == outcome, source
        usage = ended.usage
        counts = usage.input_tokens, usage.output_tokens, usage.cached_tokens, usage.reasoning_tokens
        assert (*counts, usage.cost) == (bill or (0, 0, 0, 0, 0 if outcome == "error" else None)), source

    assert outcomes.total() == 682
    assert outcomes.keys() == {"answer", "error", "truncated", "empty"}
