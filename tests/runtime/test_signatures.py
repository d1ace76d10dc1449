"""From a function to a schema, and from the model's JSON to real arguments."""

from __future__ import annotations

import enum
import functools
import json
import sqlite3
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal

import pytest
from pydantic import BaseModel, Field

from agentroute import Context, tool

if TYPE_CHECKING:
    from decimal import Decimal


class Colour(enum.Enum):
    RED = "red"


class Address(BaseModel):
    title: str


@dataclass
class Layout:
    width: Literal[0, "auto"] | None = None


class Tree(BaseModel):
    children: list[Tree] = []


def test_text_is_coerced(told):
    def add(a: int, b: int) -> int:
        return a + b

    def flag(on: bool) -> str:
        return repr(on)

    assert told(add, {"a": "2", "b": "3"}) == "5"
    assert told(flag, {"on": "false"}) == "False"
    assert "c: Unexpected keyword" in told(add, {"a": 1, "b": 2, "c": 3})


def test_rich_types_give_a_portable_schema_and_real_instances(told):
    got = []

    @tool
    def ship(count: int | None, to: Address, colour: Colour, layout: Layout) -> None:
        got.extend([count, to, colour, layout])

    told(ship, {"count": None, "to": {"title": "Dr"}, "colour": "red", "layout": {"width": 0}})

    assert got == [None, Address(title="Dr"), Colour.RED, Layout(0)]
    width = {"anyOf": [{"enum": [0, "auto"]}, {"type": "null"}], "default": None}
    assert ship.schema["parameters"] == {
        "type": "object",
        "additionalProperties": False,
        "required": ["count", "to", "colour", "layout"],
        "properties": {
            "count": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
            "to": {"type": "object", "properties": {"title": {"type": "string"}}, "required": ["title"]},
            "colour": {"type": "string", "enum": ["red"]},
            "layout": {"type": "object", "properties": {"width": width}},
        },
    }


def test_local_recursive_and_tagged_types(told):
    class Cat(BaseModel):
        kind: Literal["cat"]

    class Dog(BaseModel):
        kind: Literal["dog"]

    @tool
    def plant(tree: Tree, pet: Annotated[Cat | Dog, Field(discriminator="kind")]) -> str:
        return f"{type(tree.children[0]).__name__} {type(pet).__name__}"

    schema = plant.schema["parameters"]
    assert list(schema["$defs"]) == ["Tree"]
    assert not any(word in json.dumps(schema) for word in ("oneOf", "discriminator", "const"))
    assert told(plant, {"tree": {"children": [{}]}, "pet": {"kind": "dog"}}) == "Tree Dog"


def test_a_field_bound_is_shown_and_enforced(told):
    @tool
    def order(qty: int = Field(gt=0), size: int = Field(default=3, description="Crate size.")) -> int:
        return qty * size

    assert order.schema["parameters"]["properties"]["qty"] == {"type": "integer", "exclusiveMinimum": 0}
    assert order.schema["parameters"]["required"] == ["qty"]
    assert told(order, {"qty": -1}).startswith(
        "Not run: invalid arguments: qty: Input should be greater than 0"
    )
    assert told(order, {"qty": 2}) == "6"


def test_types_that_a_model_cannot_fill_in_fail_at_registration():
    def query(db: sqlite3.Connection) -> None: ...
    def price(amount: Decimal) -> None: ...
    def fine(ctx: Context[Decimal], other: Annotated[int, "note"]) -> None: ...

    with pytest.raises(TypeError, match="Pass such objects in deps"):
        tool(query)
    with pytest.raises(TypeError, match="'amount' cannot be resolved"):
        tool(price)
    assert list(tool(fine).schema["parameters"]["properties"]) == ["other"]


def scale(n: int, by: int) -> int:
    """Multiply."""
    return n * by


class Scaler:
    by = 3

    def __call__(self, n: int) -> int:
        """Multiply."""
        return n * self.by

    async def method(self, n: int) -> int:
        """Multiply."""
        return n * self.by

    @tool
    def decorated(self, n: int) -> int:
        """Multiply."""
        return n * self.by

    held = tool(functools.partial(scale, by=3))


@pytest.mark.parametrize(
    "made",
    [
        tool(Scaler(), name="scale"),
        tool(Scaler().method),
        Scaler().decorated,
        Scaler().held,
        tool(functools.cache(functools.partial(scale, by=3)), name="scale"),
    ],
    ids=repr,
)
def test_any_callable(told, made):
    assert (made.schema["description"], list(made.schema["parameters"]["properties"])) == ("Multiply.", ["n"])
    assert told(made, {"n": "2"}) == "6"


def test_a_decorated_method_stays_callable():
    assert Scaler().decorated(2) == 6


def test_every_kind_of_parameter(told):
    def mix(a, /, ctx: Context | None, *more: int, b: int = 2, **rest: float) -> list:
        return [a, ctx.step, more, b, rest]

    assert told(mix, {"a": "x", "more": ["1"], "z": "1.5"}) == '["x",1,[1],2,{"z":1.5}]'


ARGS = "Args:\n    city: Where to\n        look.\n    days (int): How far: at most 7."
DOCSTRINGS = {
    "usual": f"Get the forecast.\n\n{ARGS}\n\nReturns:\n    Text.",
    "straight under": f"Get the forecast.\n{ARGS}",
    "first": f"\n{ARGS}",
    "on the opening line": ARGS,
    "after a note": f"Get the forecast.\n\nNote:\n    Cached.\n\n{ARGS}",
    "numpy": "Get the forecast.\n\nParameters\n----------\ncity : str\n    Where to\n    look.\n"
    "days : int\n    How far: at most 7.",
    "sphinx": "Get the forecast.\n\n:param city: Where to\n    look.\n:param int days: How far: at most 7.",
}


@pytest.mark.parametrize("style", DOCSTRINGS)
def test_docstring_styles_give_the_same_descriptions(style):
    def forecast(city: str, days: int) -> None: ...

    forecast.__doc__ = DOCSTRINGS[style].replace("\n", "\n    ")
    schema = tool(forecast).schema

    described = [field["description"] for field in schema["parameters"]["properties"].values()]
    assert described == ["Where to look.", "How far: at most 7."]
    assert schema["description"].startswith("Get the forecast.") == ("forecast" in DOCSTRINGS[style])
    assert ("Cached." in schema["description"]) == ("Cached." in DOCSTRINGS[style])
    assert "Where" not in schema["description"]
