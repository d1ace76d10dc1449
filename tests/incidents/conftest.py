import json

import pytest


@pytest.fixture
def add(project):
    """Write a log, run `case add` on it, and return the rows of the new dataset."""

    def add(log):
        project.write("log.json", log if isinstance(log, str) else json.dumps(log))
        project.command("case", "add", "log.json", "--to", "cases.jsonl").expect(0)
        return [json.loads(line) for line in project.read("cases.jsonl").splitlines()]

    return add
