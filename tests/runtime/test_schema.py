"""References in the schemas that MCP servers write."""

import json

import pytest
from jsonschema import Draft202012Validator

from agentroute.schema import portable

NUMBER, TEXT = {"type": "number"}, {"type": "string"}


def of(schema, **more):
    return {"type": "object", "properties": {"a": schema}, **more}


@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        (of({"$ref": "#/definitions/N"}, definitions={"N": NUMBER}), NUMBER),
        (of({"$ref": "#/definitions/N"}, definitions={"N": NUMBER}, **{"$defs": {"N": TEXT}}), NUMBER),
        (of({"$ref": "#/$defs/a~1b%20c"}, **{"$defs": {"a/b c": NUMBER}}), NUMBER),
        (of({"$ref": "#/$defs/U/anyOf/1"}, **{"$defs": {"U": {"anyOf": [TEXT, NUMBER]}}}), NUMBER),
        (of({"then": {"$ref": "#/$defs/N"}}, **{"$defs": {"N": NUMBER}}), {"then": NUMBER}),
        (of({"items": [{"$ref": "#/$defs/N"}]}, **{"$defs": {"N": NUMBER}}), {"items": [NUMBER]}),
        (of({"$ref": "#/$defs/Gone", "description": "d"}), {"description": "d"}),
        (of({"$ref": "other.json#/properties"}), {}),
        (of({"default": {"$ref": "#/x"}}), {"default": {"$ref": "#/x"}}),
    ],
)
def test_a_reference_is_replaced_by_what_it_points_to(schema, expected):
    assert portable(schema) == of(expected)


@pytest.mark.parametrize("pointer", ["#", "#/properties/a"])
def test_a_recursive_reference_keeps_its_meaning(pointer):
    validator = Draft202012Validator(portable(of(of({"$ref": pointer}))))

    assert validator.is_valid({"a": {"a": {"a": {"a": {"a": {}}}}}})
    assert not validator.is_valid({"a": {"a": {"a": {"a": {"a": 1}}}}})


def test_references_that_double_at_each_step_stay_small():
    steps = {f"s{n}": {"anyOf": [{"$ref": f"#/$defs/s{n + 1}"}] * 2} for n in range(40)}

    assert len(json.dumps(portable(of({"$ref": "#/$defs/s0"}, **{"$defs": steps})))) < 200_000
