"""Each rule of the search has an example. The scrubber gets that example right, and by that rule."""

import re

import pytest

from agentroute_harness.secrets import PLACEHOLDER, Scrubber
from agentroute_harness.secrets.finding import (
    captions,
    code,
    joints,
    labelled,
    looks,
    names,
    reading,
    shapes,
    spellings,
)


def scrubbed(text):
    return PLACEHOLDER.sub("*", Scrubber().text(text))


def by_example(rows):
    return pytest.mark.parametrize("row", rows, ids=lambda row: row.example)


def fitting(table, text, how=re.search, flags=0):
    return [example for example, pattern in table.items() if how(pattern, text, flags)]


@pytest.mark.parametrize(
    "example",
    [
        *(row.example for row in (*joints.JOINTS, *reading.SYNTAXES, *shapes.PLACES, *spellings.ENCODINGS)),
        *reading.PREFIXES,
        *reading.NEXT_FIELDS,
    ],
)
def test_an_example_loses_its_secret_and_nothing_else(example):
    assert scrubbed(example) == re.sub(r"hunter2(?:-hunter2|-x7Kq2mZp| moon)*", "*", example)


@by_example(joints.JOINTS)
def test_no_other_joint_does_a_joint_s_work(row, monkeypatch):
    text = row.example.replace("hunter2", "sunshine") if row.is_setting else row.example
    expected = scrubbed(text)
    monkeypatch.setattr(joints, "JOINTS", [other for other in joints.JOINTS if other != row])

    assert scrubbed(f"{text}\n") != f"{expected}\n"  # Another text, since a search is remembered.


@pytest.mark.parametrize("kind", names.KINDS)
def test_a_name_s_kind(kind):
    assert {names.kind_of(example) for example in names.KINDS[kind]} == {kind}


@pytest.mark.parametrize("name", names.DOUBTFUL_NAMES)
def test_a_doubtful_name_asks_more_of_its_value(name):
    assert scrubbed(f'{{"{name}": 104233}}') == f'{{"{name}": 104233}}'
    assert scrubbed(f"{name} = x7Kq2mZp41") == f"{name} = *"
    assert scrubbed(f"{name.upper()}=sunshine") == f"{name.upper()}=*"


@pytest.mark.parametrize("example", looks.NO_VALUES)
def test_what_is_no_value_stays(example):
    assert fitting(looks.NO_VALUES, example, re.fullmatch, re.IGNORECASE) == [example]
    assert scrubbed(f'password = "{example}"') == f'password = "{example}"'


@pytest.mark.parametrize("example", looks.SIGNS_OF_A_SENTENCE)
def test_a_sentence_stays(example):
    assert fitting(looks.SIGNS_OF_A_SENTENCE, example) == [example]
    assert scrubbed(f'password = "{example}"') == f'password = "{example}"'


@pytest.mark.parametrize("example", looks.WORDS)
def test_a_word_is_no_token(example):
    assert example in fitting(looks.WORDS, example, re.fullmatch)
    assert scrubbed(f"token = {example}.{example}") == f"token = {example}.{example}"


@pytest.mark.parametrize("example", code.EXPRESSIONS)
def test_an_expression_stays(example):
    assert example in fitting(code.EXPRESSIONS, example, re.match)
    assert scrubbed(f"password = {example}") == f"password = {example}"


@pytest.mark.parametrize("example", code.SIGNS_OF_CODE)
def test_a_word_in_code_is_a_variable(example):
    assert fitting(code.SIGNS_OF_CODE, example) == [example]
    assert scrubbed(f"{example}\npassword = sunshine") == f"{example}\npassword = sunshine"


@pytest.mark.parametrize("example", labelled.MESSAGES)
def test_a_message_stays(example):
    assert scrubbed(example) == example


@pytest.mark.parametrize("example", captions.CAPTIONED)
def test_a_caption_stays_and_a_password_under_its_name_goes(example):
    name, _, caption = example.partition(": ")

    assert example in fitting(captions.CAPTIONED, example, re.fullmatch)
    assert "*" not in scrubbed(f'{{"{name}": "{caption}"}}')
    assert scrubbed(f'{{"{name}": "Falcon22"}}') == f'{{"{name}": "*"}}'
