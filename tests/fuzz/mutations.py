"""Damaging valid JSON data one part at a time. Random bytes would never get past the first check."""

import json
import re
from contextlib import suppress
from copy import deepcopy

# No library writes these, so a mark stands for each until the data has become text.
_MARK = re.compile(r'"@@(list|object|digits) (\d+)@@"')
_DEEP = [f"@@{kind} {depth}@@" for kind in ("list", "object") for depth in (90, 240, 400, 850, 5000)]
_NUMBERS = [0, 1, -1, 2, 0.5, -0.5, 600, 2**31, 2**63, 10**30, 10**400, "@@digits 5000@@", 1e308, 1e-320]
_NOT_FINITE = [float("nan"), float("inf"), float("-inf")]
_TEXTS = [
    "",
    " ",
    "x",
    "0",
    "²",
    "\ud83d",
    "a\0b",
    "\x1b[2J",
    "a\r\nb: c",
    "{",
    '"',
    "[]",
    "../x",
    "é" * 9_000,
]
_SHAPES = [None, True, False, [], [None], [[]], ["x"], [1], [{}], {}, {"x": 1}, {"": None}, {"\ud83d": "x"}]
_ODD_VALUES = [*_DEEP, *_NUMBERS, *_NOT_FINITE, *_TEXTS, *_SHAPES, *_SHAPES]


def mutated(data, chance):
    """A copy of `data` with one to three parts changed, as the `Random` object `chance` decides."""
    root = [deepcopy(data)]
    for _ in range(chance.choice([1, 1, 1, 2, 3])):
        _change_one_part(root, chance)
    return root[0]


def as_json(data):
    """The text of mutated data. It is also valid YAML, apart from what YAML cannot spell."""
    return _MARK.sub(_spelt_out, json.dumps(data))


def as_yaml(data):
    """`as_json`, with some values that only YAML has, and what it cannot spell as a cassette writes it."""
    text = re.sub(r"\b(NaN|Infinity)(?=[,\]}])", lambda found: f".{found[1][:3].lower()}", as_json(data))
    text = text.replace('"../x"', "!odd x").replace('{"": null}', "{[1]: 1, null: 2}")
    return text.replace(r'"\ud83d"', r"""!json '"\ud83d"' """)


def torn(content, chance):
    """Mostly `content` itself, and otherwise these bytes cut short, or with a stretch lost or changed."""
    if chance.random() < 0.9:
        return content
    at = chance.randrange(len(content) + 1)
    rest = content[at + chance.randrange(20) :]
    return content[:at] + chance.choice([b"", rest, chance.randbytes(2) + rest, b"\n\n" + rest])


def _change_one_part(root, chance):
    places = list(_places(root))
    holder, key = chance.choice(places)
    value, move = holder[key], chance.random()
    if move < 0.12 and holder is not root:
        del holder[key]
    elif move < 0.16 and isinstance(holder, list) and holder is not root:
        holder.insert(chance.randrange(len(holder)), deepcopy(value))
    elif move < 0.22 and isinstance(value, dict):
        names = [name for _, name in places if isinstance(name, str)]
        value[chance.choice(["x", *names])] = _any_value(places, chance)
    elif move < 0.5 and type(value) in (int, float):
        holder[key] = chance.choice([*_NUMBERS, *_NOT_FINITE])
    elif move < 0.7 and (inner := _json_inside(value)):
        holder[key] = as_json(mutated(inner, chance))
    elif move < 0.5 and isinstance(value, str):
        holder[key] = chance.choice([*_TEXTS, value[: len(value) // 2], value * 2])
    else:
        holder[key] = _any_value(places, chance)


def _any_value(places, chance):
    """An odd value, or one that is right somewhere else in the same data."""
    holder, key = chance.choice(places)
    return deepcopy(holder[key] if chance.random() < 0.25 else chance.choice(_ODD_VALUES))


def _places(value):
    """Each list and dict inside `value`, with each of its keys."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _places(value[key])


def _json_inside(value):
    """The data in a string such as a tool call's arguments, unless it has been made deep already."""
    if isinstance(value, str) and value.startswith(("{", "[")) and not re.search(r'(\[|\{"x": ){80}', value):
        with suppress(ValueError):
            return json.loads(value)
    return None


def _spelt_out(mark):
    kind, size = mark[1], int(mark[2])
    if kind == "digits":
        return "9" * size
    return "[" * size + "]" * size if kind == "list" else '{"x": ' * size + "1" + "}" * size
