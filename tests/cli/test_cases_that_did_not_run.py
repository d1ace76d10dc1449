"""What the reports say of a case that could not be replayed."""

import json

import pytest

from tests.support.server import call, fail

SUITE = """
from agentroute import Agent
from agentroute_harness import Case, Judge, Suite, checks

def settings() -> str:
    return "password = otter25x"

agent = Agent("a", model="m", instructions="Be brief.", tools=[settings])
cases = [Case("asks", "Which is it?", expected="otter25x")]
cases += [Case("tells", "Try otter25x", expected="otter25x")]
suite = Suite("s", target=agent, cases=cases, checks=[checks.Contains()])
"""
LFS_POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 1234\n"
REPORTS = [f"run.{suffix}" for suffix in ("json", "html", "md", "xml", "csv")]


@pytest.fixture(autouse=True)
def recorded(project, server):
    server.answer = lambda request: "otter25x" if len(request["messages"]) > 2 else call("settings")
    project.write("evals/s.py", SUITE)
    assert "otter25x" not in all_reports(project, 0, "--record")
    server.answer = lambda request: fail(402, "Insufficient credits")


def all_reports(project, code, *flags):
    text = project.command("eval", *flags, *(f"--report={name}" for name in REPORTS)).expect(code).text
    return "".join([text, *map(project.read, REPORTS)])


def cassette_of(project, case):
    (file,) = project.root.rglob(f"{case}.yaml")
    return file


@pytest.mark.parametrize("flags", [[], ["--rerecord"]], ids=["stale", "outage"])
def test_a_password_that_only_its_run_would_find_is_not_shown(project, flags):
    project.edit("evals/s.py", "Be brief.", "Be kind.")

    assert "otter25x" not in all_reports(project, 3, *flags)
    assert json.loads(project.read("run.json"))["suites"][0]["cases"][0]["input"] == "Which is it?"


@pytest.mark.parametrize(
    ("content", "cure"),
    [(LFS_POINTER, "git lfs pull"), ("format: 99\n", "Upgrade"), ("interactions: []\n", "cassette import")],
)
def test_no_recording_is_advised_for_a_file_that_it_would_not_mend(project, content, cure):
    cassette_of(project, "asks").write_text(content)
    text = all_reports(project, 3).replace('"record_command":"agentroute eval --record"', "")

    assert cure in text and "eval --record" not in text


def test_nor_when_labelling(project):
    project.edit("evals/s.py", "checks.Contains()", "Judge('It is polite.', model='m')")
    for case in ("asks", "tells"):
        cassette_of(project, case).write_text(LFS_POINTER)
    text = project.command("judge", "label", typed="q\n").expect(2).text

    assert "git lfs pull" in text and "--record" not in text


def test_the_forecast_is_for_the_other_stale_cases_alone(project):
    cassette_of(project, "asks").write_text(LFS_POINTER)
    project.edit("evals/s.py", "Be brief.", "Be kind.")
    text = all_reports(project, 3)

    assert "git lfs pull" in text and "To record what is stale" in text
    run = json.loads(project.read("run.json"))
    assert (run["forecast_calls"], run["forecast_unpriced"]) == (2, [])
