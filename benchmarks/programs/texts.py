"""Ordinary text for the agent: a prompt, and prose, JSON and source code for its tools to return."""

import json

_GOODS = ("sofas", "lamps", "shelves", "beds", "rugs")
_MATTERS = ("late delivery of", "refunds on", "damage to", "warranties on", "recalls of")
_TOPICS = [f"{matter} {goods}" for matter in _MATTERS for goods in _GOODS]
_POLICY = """## {number}. Questions about {topic}

Look the order up before you say anything about {topic}, and give dates as the customer wrote them.
- If the order is less than {days} days old, you may settle the matter yourself, up to ${limit}.
- Otherwise open a ticket for the "{topic}" queue, and tell the customer when to expect an answer.
- Never ask for a card number or a password: we don't need either.
Quote section {number} of https://shop.example/help when asked why, and keep the reply under 120 words.

"""
_SOURCE = '''def price_line_{n}(order: Order, rates: dict[str, float]) -> Decimal:
    """Work out what line {n} costs, with tax."""
    key = (order.region, "standard")
    if key not in rates:
        raise LookupError(f"no rate for {{order.region!r}}")
    return sum(item.price * item.quantity for item in order.items[{n}:]) * rates[key]


'''


def instructions(chars: int) -> str:
    sections = (
        _POLICY.format(number=number, topic=topic, days=7 * number, limit=25 * number)
        for number, topic in enumerate(_TOPICS, 1)
    )
    return ("You answer questions about orders for a furniture shop.\n\n" + "".join(sections))[:chars].strip()


def prose(seed: int, chars: int) -> str:
    lines = (
        f"Consignment {n} was shipped on time, two parcels, signed for at the door. "
        f'The driver\'s note says: "left with a neighbour at number {n % 97}".\n'
        for n in range(seed, seed + chars // 130 + 1)
    )
    return "".join(lines)[:chars].strip()


def records(seed: int, chars: int) -> str:
    rows = [
        {
            "id": n,
            "status": "delivered",
            "email": f"customer{n}@shop.example",
            "url": f"https://shop.example/orders/{n}?view=full",
            "items": [{"sku": f"OAK-{n % 89}", "quantity": 2, "price": 49.5}],
        }
        for n in range(seed, seed + max(1, round(chars / 205)))
    ]
    return json.dumps(rows)


def source(seed: int, chars: int) -> str:
    return "".join(_SOURCE.format(n=n) for n in range(seed, seed + chars // 300 + 1))[:chars].strip()
