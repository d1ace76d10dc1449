"""A file past the limit is refused by name, and at once."""

import os

import pytest


@pytest.mark.parametrize(
    ("name", "command"), [("evals/big.py", "eval"), (".gitignore", "init"), ("pyproject.toml", "eval")]
)
def test_a_command_exits_with_2(project, name, command):
    os.truncate(project.write(name, ""), 3 * 2**30)

    text = " ".join(project.command(command).expect(2).text.split())

    assert name in text and "larger than the limit" in text
