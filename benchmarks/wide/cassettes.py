"""The commands that read, convert or serve recordings and logs. A size is a number of files or calls."""

from __future__ import annotations

import json
import shutil
from functools import cache
from typing import Any

from ..bench import Failure, Project, Sample
from ..programs import texts
from .evals import record_suite

_GIT = ("git", "-c", "user.name=bench", "-c", "user.email=bench@localhost", "-c", "commit.gpgsign=false")
_VCRPY = """interactions:
- request:
    body: '{sent}'
    headers:
      content-type: [application/json]
    method: POST
    uri: http://127.0.0.1:9/v1/chat/completions
  response:
    body:
      string: '{received}'
    headers:
      content-type: [application/json]
    status:
      code: 200
      message: OK
version: 1
"""


def read_cassettes(project: Project, size: int, command: str, says: str) -> Sample:
    record_suite(project, size)
    return project.run(project.command, "cassette", command, orders=size, says=says)


@cache
def commit_two_versions(project: Project, size: int) -> None:
    """Every answer differs between HEAD~1 and HEAD, which is what is on disk."""
    record_suite(project, size)
    project.run(*_GIT, "init", "--quiet")
    for old, new in ((b"is done.", b"is late."), (b"is late.", b"is done.")):
        for file in (project.folder / "cassettes").rglob("*.yaml"):
            file.write_bytes(file.read_bytes().replace(old, new))
        project.run(*_GIT, "add", "cassettes")
        project.run(*_GIT, "-c", "gc.auto=0", "commit", "--quiet", "--message", "Record")


def diff(project: Project, size: int) -> Sample:
    commit_two_versions(project, size)
    command = (project.command, "cassette", "diff", "--rev", "HEAD~1")
    return project.run(*command, says="only the wording changed")


def prune(project: Project, size: int) -> Sample:
    commit_two_versions(project, size)
    kept = (size + 1) // 2
    # A case that the baseline has is never pruned.
    baselines = (project.folder / "evals/baselines").rename(project.folder / "set-aside")
    sample = project.run(project.command, "cassette", "prune", orders=kept)
    baselines.rename(project.folder / "evals/baselines")
    left = sum(1 for _ in (project.folder / "cassettes").rglob("*.yaml"))
    project.run(*_GIT, "checkout", "--quiet", "--", "cassettes")
    if left != kept:
        raise Failure(f"prune left {left} cassettes, not {kept}.\n{sample.output}")
    return sample


def export_cassettes(project: Project, size: int, flags: tuple[str, ...] = ()) -> Sample:
    record_suite(project, size)
    sample = project.run(project.command, "cassette", "export", *flags, says=f"{size:,} cassettes exported")
    shutil.rmtree(project.folder / "exported")
    return sample


def _opening(order: int) -> list[dict[str, Any]]:
    """1 KB of instructions, and a question."""
    return [
        {"role": "system", "content": "Answer about orders.\n" * 49},
        {"role": "user", "content": f"Where is order {order}?"},
    ]


@cache
def write_vcrpy_cassettes(project: Project, size: int) -> None:
    """Each has one model call."""
    (folder := project.folder / "vcrpy").mkdir()
    for order in range(size):
        choice = {"finish_reason": "stop", "message": {"role": "assistant", "content": f"{order} is done."}}
        sent = json.dumps({"model": "gpt-4o", "messages": _opening(order)})
        received = json.dumps({"model": "gpt-4o", "choices": [choice]})
        (folder / f"{order}.yaml").write_text(_VCRPY.format(sent=sent, received=received))


def import_cassettes(project: Project, size: int) -> Sample:
    write_vcrpy_cassettes(project, size)
    command = (project.command, "cassette", "import", "vcrpy", "--to", "imported")
    sample = project.run(*command, says=f"1 model call, 0 other requests\n{size:,} cassettes imported")
    shutil.rmtree(project.folder / "imported")
    return sample


@cache
def write_log(project: Project, size: int) -> None:
    """Each conversation has one tool call, with a result of 1 KB."""
    with open(project.folder / "log.jsonl", "w", encoding="utf-8") as file:
        for order in range(size):
            function = {"name": "find_order", "arguments": json.dumps({"order": order})}
            rest = [
                {"role": "assistant", "tool_calls": [{"id": "1", "type": "function", "function": function}]},
                {"role": "tool", "tool_call_id": "1", "content": texts.records(10 * order, 1024)},
                {"role": "assistant", "content": f"Order {order} is done."},
            ]
            print(json.dumps({"messages": _opening(order) + rest}), file=file)


def add_cases(project: Project, size: int) -> Sample:
    write_log(project, size)
    command = (project.command, "case", "add", "log.jsonl", "--to", "cases.jsonl")
    sample = project.run(*command, says=f"Added {size:,} cases")
    (project.folder / "cases.jsonl").unlink()
    return sample


def _proxy(project: Project, size: int, *flags: str) -> Sample:
    command = (project.command, "proxy", "--cassette", "proxy.yaml", *flags)
    return project.run(*command, "--", project.python, "proxy_client.py", size, calls=size if flags else 0)


@cache
def record_through_proxy(project: Project, size: int) -> None:
    _proxy(project, size, "--record")


def replay_through_proxy(project: Project, size: int) -> Sample:
    record_through_proxy(project, size)
    return _proxy(project, size)
