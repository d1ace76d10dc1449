"""The commands that run a suite, or read its results. A size is a number of cases or labels."""

from __future__ import annotations

import json
from functools import cache

from ..bench import Project, Sample

SHARDS = 4


def evaluate(project: Project, size: int, *flags: object, record: bool = False) -> Sample:
    calls = 2 * size if record else 0
    command = (project.command, "eval", *flags)
    return project.run(
        *command, orders=size, record=record, calls=calls, tool_calls=size, says=f"{size:,}/{size:,}"
    )


def record_cases(project: Project, size: int) -> Sample:
    project.delete_recordings()
    return evaluate(project, size, record=True)


@cache
def record_suite(project: Project, size: int) -> None:
    """Record each case once, and accept that run as the baseline."""
    evaluate(project, size, record=True)
    evaluate(project, size, "--accept")
    evaluate(project, size, "--report", "run.json")


def gate(project: Project, size: int, flags: tuple[str, ...] = ()) -> Sample:
    record_suite(project, size)
    return evaluate(project, size, *flags)


def gate_by_statistics(project: Project, size: int) -> Sample:
    """The baseline is made to hold five samples of other recordings, so no case is compared exactly."""
    record_suite(project, size)
    path = project.folder / "evals/baselines/orders.json"
    exact = path.read_text()
    baseline = json.loads(exact)
    for line in baseline["models"]["default"].values():
        line |= {"passes": 5, "repeats": 5, "checks": dict.fromkeys(line["checks"], (5, 5))}
        line["recordings"][0]["id"] = "another"
    path.write_text(json.dumps(baseline))
    try:
        return evaluate(project, size)
    finally:
        path.write_text(exact)


def shard(project: Project, size: int, index: int = 1) -> Sample:
    record_suite(project, size)
    flags = ("--shard", f"{index}/{SHARDS}", "--report", f"shard-{index}.json")
    return project.run(project.command, "eval", *flags, orders=size)


@cache
def run_every_shard(project: Project, size: int) -> None:
    for index in range(1, SHARDS + 1):
        shard(project, size, index)


def merge(project: Project, size: int) -> Sample:
    run_every_shard(project, size)
    shards = (f"shard-{index}.json" for index in range(1, SHARDS + 1))
    return project.run(project.command, "report", *shards, says=f"{size:,}/{size:,}")


def report(project: Project, size: int, suffix: str | None) -> Sample:
    record_suite(project, size)
    flags = ("--report", f"report.{suffix}") if suffix else ()
    return project.run(project.command, "report", "run.json", *flags, says=f"{size:,}/{size:,}")


def _compare(project: Project, size: int, *, record: bool) -> Sample:
    command = (project.command, "compare", "--model", "openai/gpt-4o-mini")
    return project.run(*command, orders=size, record=record, calls=None if record else 0, says="gpt-4o-mini")


@cache
def record_comparison(project: Project, size: int) -> None:
    _compare(project, size, record=True)


def compare(project: Project, size: int) -> Sample:
    record_comparison(project, size)
    return _compare(project, size, record=False)


@cache
def record_rulings(project: Project, size: int) -> None:
    """Each label is of another outcome, and one in five disagrees with the judge."""
    (folder := project.folder / "judged/labels").mkdir()
    with open(folder / "judged.jsonl", "w", encoding="utf-8") as file:
        for order in range(size):
            evidence = {"input": f"Order {order} takes 1 turns.", "output": f"Order {order} is done."}
            label = {"case": f"order-{order}", "judge": "Judge", "passed": order % 5 > 0}
            print(json.dumps(label | {"rubric": "It is helpful.", "evidence": evidence}), file=file)
    project.run(project.command, "judge", "check", "judged", orders=1, record=True, calls=size)


def check_judge(project: Project, size: int) -> Sample:
    record_rulings(project, size)
    return project.run(project.command, "judge", "check", "judged", orders=1, says="labelled fail")
