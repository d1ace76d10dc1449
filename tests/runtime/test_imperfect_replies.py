"""Answers, arguments and results that are not quite as they should be, but can be used."""

import json
from dataclasses import dataclass
from datetime import date

import pytest
from pydantic import BaseModel

from agentroute import Agent, Context, ErrorOutput, Memory, Tool
from tests.support.server import call


class Note(BaseModel):
    text: str
    tags: list[str] = []


@pytest.mark.parametrize(
    "form",
    [
        "```json\n{}",
        "```json\n{}\n",
        "```\n{}\n``",
        "Here it is:\n```JSON\r\n{}\r\n",
        "```json {}```",
        "````json\n{}\n````\nAnything else?",
        "~~~json\n{}\n~~~",
    ],
)
@pytest.mark.parametrize("text", ["plain", "code: ```py\nx\n```"])
def test_an_answer_in_any_fence_is_used_at_once(server, form, text):
    server.script(form.replace("{}", json.dumps({"text": text})))

    assert Agent("a", model="m", output=Note, retries=0).run("go").output == Note(text=text)


@pytest.mark.parametrize(
    "reply", ['```json\n{"text": "cut', '```\n{"text": "a"}\n```\nOr:\n```\n{"text": "b"}\n```']
)
def test_half_an_answer_or_a_choice_of_two_is_not(server, reply):
    server.script(reply)

    with pytest.raises(ErrorOutput):
        Agent("a", model="m", output=Note, retries=0).run("go")


def save(note: Note | None = None, more: list[Note] = (), raw: str = "", either: str | list[int] = ""):
    return repr((note and note.tags, [each.text for each in more], raw, either))


@pytest.mark.parametrize(
    ("arguments", "got"),
    [
        ({"note": '{"text": "a", "tags": ["b"]}', "raw": '{"x": 1}'}, (["b"], [], '{"x": 1}', "")),
        ({"note": {"text": "a", "tags": '["b"]'}, "either": "[1]"}, (["b"], [], "", "[1]")),
        ({"more": json.dumps([json.dumps({"text": "[1]"})])}, (None, ["[1]"], "", "")),
        (json.dumps(json.dumps({"raw": "[]"})), (None, [], "[]", "")),
    ],
)
def test_json_in_a_string_is_unpacked_only_where_no_string_fits(told, arguments, got):
    assert told(save, arguments) == repr(got)


def test_a_string_that_holds_something_else_is_turned_down(told):
    assert told(save, {"note": "[1]"}).startswith("Not run: invalid arguments: note")
    assert told(save, {"note": '{"tags": []}'}).startswith("Not run: invalid arguments: note.text")


def test_a_given_schema_and_a_typed_answer_are_unpacked_too(server, told):
    schema = {"type": "object", "properties": {"ids": {"type": ["array", "null"]}, "any": {}}}
    echo = Tool(lambda **arguments: arguments, name="echo", parameters=schema)
    assert told(echo, {"ids": "[1]", "any": "[1]"}) == '{"ids":[1],"any":"[1]"}'

    server.script(call("final_answer", value='[{"text": "a"}]'))
    assert Agent("a", model="m", output=list[Note], tools=[echo]).run("go").output == [Note(text="a")]


@dataclass
class Row:
    text: str


HALF = "cut \ud83d"


@pytest.mark.parametrize(
    ("value", "read"),
    [
        ({"text": HALF, "on": date(2027, 1, 2), "é": b"x"}, {"text": HALF, "on": "2027-01-02", "é": "eA=="}),
        ({HALF: 1, date(2027, 1, 2): 2}, {HALF: 1, "2027-01-02": 2}),
        ([Row(HALF), Note(text=HALF), {HALF}], [{"text": HALF}, {"text": HALF, "tags": []}, [HALF]]),
    ],
    ids=["value", "key", "objects"],
)
def test_a_result_with_half_a_surrogate_pair_is_valid_json(told, value, read):
    assert json.loads(told(Tool(lambda: value, name="rows"), {}).encode()) == read


async def test_such_text_can_be_remembered(server):
    async def note(ctx: Context) -> str:
        await ctx.memory.remember(HALF, HALF)
        return HALF

    agent = Agent("a", model="m", tools=[note], memory=Memory())
    server.script(call("note"), "done")
    await agent.arun("go")

    assert await agent.memory.recall(HALF) == ["cut ?"]
    assert (await agent.memory.get_messages())[2]["content"] == HALF
