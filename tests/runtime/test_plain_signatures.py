"""A signature of JSON's own types skips importing pydantic, and must act as if it had not."""

import json
from inspect import Parameter, Signature
from typing import Annotated, Any, Literal

from hypothesis import given, settings
from hypothesis import strategies as st

from agentroute import Retry, Tool

hints = st.recursive(
    st.sampled_from(
        [
            *(str, int, float, bool, Any, list, dict, int | str, float | bool | str, bytes, list[None]),
            *(Literal["a", "b"], Literal["a"], Literal[1, 2], Literal[True, False], Literal["a", 1]),
        ]
    ),
    lambda inner: st.one_of(
        inner.map(lambda hint: list[hint]),
        inner.map(lambda hint: dict[str, hint]),
        inner.map(lambda hint: dict[int, hint]),
        inner.map(lambda hint: hint | None),
        inner.map(lambda hint: hint | list[str]),
    ),
    max_leaves=2,
)
scalars = st.sampled_from([None, True, 0, 1, 2.0, 1.5, "a", "1", "true", ""])
values = st.recursive(
    scalars, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("1"), inner), max_leaves=3
)
names = st.sampled_from(["a", "title", "self_", "_private"])
parameters = st.dictionaries(names, st.tuples(hints, st.just(Parameter.empty) | values), max_size=2)


def tool_of(parameters, wrap):
    def function(**arguments): ...

    function.__signature__ = Signature(
        [
            Parameter(name, Parameter.KEYWORD_ONLY, annotation=wrap(hint), default=default)
            for name, (hint, default) in parameters.items()
        ]
    )
    return Tool(function)


def outcome(tool, arguments):
    try:
        return repr(tool.validate(json.dumps(arguments)))
    except Retry as problem:
        return problem.message


@settings(max_examples=400)
@given(parameters, st.lists(st.dictionaries(names, values, max_size=2), max_size=4))
def test_the_schema_values_and_errors_are_those_of_pydantic(parameters, calls):
    plain = tool_of(parameters, lambda hint: hint)
    through_pydantic = tool_of(parameters, lambda hint: Annotated[hint, "a note"])

    assert json.dumps(plain.schema) == json.dumps(through_pydantic.schema)
    for arguments in calls:
        for given_names in (arguments, dict(zip(parameters, arguments.values(), strict=False))):
            assert outcome(plain, given_names) == outcome(through_pydantic, given_names)
