"""What a report takes from git: the recording that the baseline saw, and the baseline's history."""

import json
import shutil

import pytest

from agentroute_harness.evals.revisions import history
from tests.reports.shop import Shop
from tests.support.git import commit, git
from tests.support.project import Project


@pytest.fixture
def shop(project, server):
    """A suite whose baseline saw a refund of 50 dollars, with nothing committed yet."""
    shop = Shop(project, server)
    shop.record(50, "--accept")
    return shop


def refunded(case):
    return [
        json.loads(call["arguments"])["dollars"]
        for run in case["earlier"]["runs"]
        for step in run["steps"]
        for call in step["tool_calls"]
    ]


def head(project):
    return git(project, "rev-parse", "HEAD")[:10]


def test_finds_the_recording_that_passed_behind_later_commits(shop, project):
    commit(project)
    accepted_in = head(project)
    shop.record(400, code=1)
    commit(project)
    shop.record(500, code=1)
    commit(project)

    cases = shop.cases(1)

    assert refunded(cases["lamp"]) == [50]
    assert (cases["lamp"]["earlier"]["passed"], cases["lamp"]["earlier"]["commit"]) == (True, accepted_in)
    assert cases["steady"]["earlier"] is None


def test_of_several_repeats_it_takes_one_that_passed(project, server):
    shop = Shop(project, server, repeats=3)
    shop.record([5, 50, 50], "--accept", "--concurrency", "1")
    commit(project)
    shop.record(500, code=None)

    assert refunded(shop.cases(None)["lamp"]) == [50]


def test_a_saved_run_renders_it_with_no_repository(shop, project, tmp_path_factory):
    commit(project)
    shop.record(500, code=1)
    shop.cases(1)
    elsewhere = Project(tmp_path_factory.mktemp("elsewhere"))
    shutil.copy(project.root / "run.json", elsewhere.root)

    elsewhere.command("report", "run.json", "--report", "run.html").expect(1)

    assert "refund(dollars=50)" in elsewhere.read("run.html")
    assert "100% of 2 cases" in elsewhere.read("run.html")


def test_an_accepted_break_is_set_beside_the_revision_even_in_a_shallow_merge(
    shop, project, tmp_path_factory
):
    commit(project)
    git(project, "checkout", "-qb", "change")
    shop.record(500, "--accept")
    commit(project)
    git(project, "checkout", "-q", "main")
    git(project, "merge", "-q", "--no-ff", "-m", "Merge", "change")
    clone = tmp_path_factory.mktemp("clone")
    git(project, "clone", "-q", "--depth", "2", project.root.as_uri(), str(clone))
    shop.project = Project(clone)

    assert refunded(shop.cases(0, "--against", "HEAD^1")["lamp"]) == [50]
    assert [version["pass_rate"] for version in shop.history["versions"]] == [1, 0.5]
    assert "lacks older commits" in shop.history["problem"]


def test_a_baseline_of_format_1_takes_the_cassette_that_was_committed_with_it(shop, project):
    stored = json.loads(project.read("evals/baselines/shop.json"))
    kept = ("fingerprint", "passes", "repeats", "turns", "cost", "tools", "output")
    lines = {key: {name: line[name] for name in kept} for key, line in stored["models"]["default"].items()}
    project.write("evals/baselines/shop.json", json.dumps({"format": 1, "models": {"default": lines}}))
    commit(project)
    shop.record(500, code=1)
    commit(project)

    assert refunded(shop.cases(1)["lamp"]) == [50]


def test_fresh_samples_stand_beside_the_cassette_on_disk(shop):
    shop.refunds(500)
    lamp = shop.cases(1, "--fresh")["lamp"]
    assert (refunded(lamp), lamp["earlier"]["commit"]) == ([50], None)


def test_says_why_there_is_no_earlier_conversation(shop, project, monkeypatch):
    def problem():
        return shop.cases(1)["lamp"]["earlier"]["problem"]

    shop.record(500, code=1)
    assert "not in a git repository" in problem()
    git(project, "init", "-q", "-b", "main")
    assert "is not in git" in problem()
    assert shop.history == {"versions": [], "problem": "The baseline has not been committed yet."}
    commit(project)
    assert "is not in git" in problem()
    monkeypatch.setenv("PATH", "")
    assert "git cannot be run" in problem()


def test_says_so_when_the_checks_changed_and_the_recording_did_not(shop, project):
    project.edit("evals/shop.py", "checks.Contains()", "checks.Contains('never')")
    assert "this very recording" in shop.cases(1)["lamp"]["earlier"]["problem"]


def test_the_history_has_each_committed_baseline_that_can_be_read(shop, project):
    commit(project)
    whole = project.read("evals/baselines/shop.json")
    project.write("evals/baselines/shop.json", "<<<<<<< ours")
    commit(project)
    project.write("evals/baselines/shop.json", whole)
    shop.record(500, "--accept")
    commit(project)

    shop.cases(0)

    versions = shop.history["versions"]
    assert [(each["pass_rate"], each["cost_per_case"]) for each in versions] == [(1, 0.002), (0.5, 0.002)]
    assert (versions[-1]["commit"], versions[-1]["subject"]) == (head(project), "Record")


def test_git_is_not_read_for_the_other_formats(shop, project, monkeypatch):
    monkeypatch.setattr(history, "Repository", None)
    project.command("eval", "--report", "a.md", "--report", "a.xml", "--report", "a.csv").expect(0)
