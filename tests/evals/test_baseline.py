"""The baseline across renames, merges and git revisions, through the command."""

import subprocess

import pytest

from tests.support.server import last_text, say

BASELINE = "evals/baselines/echo.json"


@pytest.fixture
def git(project):
    def run(*args, check=True):
        identity = ["-c", "user.name=Tests", "-c", "user.email=tests@example.invalid"]
        return subprocess.run(["git", *identity, *args], cwd=project.root, check=check, capture_output=True)

    def commit():
        run("add", "-A")
        run("commit", "-m", "Change")

    project.write(".gitignore", "run.json\n")
    run("init", "-b", "main")
    run.commit = commit
    return run


@pytest.fixture
def on_a_branch(evals, git):
    evals.suite(cases="echoes(8)")
    evals.run(0, "--record", "--accept")
    git.commit()
    git("switch", "-c", "work")
    return evals


def wrong_on(*prompts):
    return lambda request: "no idea" if last_text(request) in prompts else last_text(request)


def test_a_drop_that_was_accepted_on_the_branch_is_told_in_a_pull_request(
    on_a_branch, project, server, monkeypatch
):
    evals = on_a_branch
    server.answer = wrong_on("say 1", "say 5")
    evals.run(0, "--rerecord", "--accept")
    assert evals.run(0).text.startswith("PASSED")
    paid = len(server.requests)

    assert evals.run(0, "--against", "main").text.startswith("ACCEPTED REGRESSION")
    assert "2 cases broke" in evals.text
    assert "broken  c5  passed 5 of 5, now 0 of" in evals.text

    monkeypatch.setenv("GITHUB_BASE_REF", "main")
    evals.run(0, *(f"--report=r.{suffix}" for suffix in ("md", "xml", "html")))
    assert project.read("r.md").startswith("## ⚠️ Evals: accepted regression")
    for suffix in ("md", "xml", "html"):
        assert "2 cases broke; pass rate 100%" in project.read(f"r.{suffix}")
    assert "ACCEPTED REGRESSION" in project.command("report", "run.json").expect(0).text
    assert len(server.requests) == paid


def test_evidence_that_has_only_grown_is_no_worse(on_a_branch, server):
    slips = ["no idea"]
    server.answer = lambda request: slips.pop() if slips else last_text(request)
    on_a_branch.run(0, "--rerecord", "--accept")

    assert on_a_branch.run(0, "--against", "main").text.startswith("PASSED")
    assert "no worse in 8 cases" in on_a_branch.text


def test_a_dearer_remade_or_deleted_baseline_is_told(on_a_branch, project, server):
    evals = on_a_branch
    (project.root / BASELINE).unlink()
    server.answer = lambda request: say(last_text(request), cost=0.002)
    evals.suite(cases="echoes(7)")
    evals.run(0, "--rerecord", "--accept")
    assert "1 case left the baseline; cost rose 100%" in evals.run(0, "--against", "main").text

    (project.root / BASELINE).unlink()
    project.write(
        "evals/echo.py",
        "from agentroute_harness import *\nsuite = Suite('x', target=str, cases=[Case('a', '')])",
    )
    assert "echo: 8 cases left the baseline" in evals.run(0, "--against", "main").text


def test_a_revision_that_is_not_there(on_a_branch, server, monkeypatch):
    paid = len(server.requests)
    assert "no revision" in on_a_branch.run(2, "--rerecord", "--against=--output=x").text
    assert len(server.requests) == paid

    monkeypatch.setenv("GITHUB_BASE_REF", "develop")
    assert "Not compared with develop" in on_a_branch.run(0).text
    assert "fetch-depth" in on_a_branch.text


def test_branches_that_accept_different_cases_merge_and_accept_mends_a_conflict(on_a_branch, git, project):
    evals = on_a_branch
    for branch, case in (("work", "c1"), ("main", "c6")):
        git("switch", branch)
        evals.run(0, "--rerecord", "--accept", "-k", case)
        git.commit()
    git("merge", "work", "-m", "Merge")
    evals.run(0)

    for branch, case in (("work", "c3"), ("main", "c4")):
        git("switch", branch)
        evals.run(0, "--rerecord", "--accept", "-k", case)
        git.commit()
    assert git("merge", "work", check=False).returncode == 1
    assert "merge conflict markers" in evals.run(2).text

    evals.run(0, "--accept")
    firmer = [name for name, line in evals.baseline["default"].items() if line["repeats"] > 5]
    assert firmer == ["c1", "c3", "c4", "c6"]


def test_a_merge_that_broke_the_agent_can_be_gated_before_anything_is_accepted(on_a_branch, project, server):
    lines = project.read(BASELINE).splitlines(keepends=True)
    lines[5] = f"<<<<<<< ours\n{lines[5]}=======\n{lines[5]}>>>>>>> theirs\n"
    project.write(BASELINE, "".join(lines))
    project.edit("evals/echo.py", "Be brief.", "Be both.")
    server.answer = lambda request: "no"

    assert "on both sides: agentroute eval --record\n" in on_a_branch.run(2).text
    text = on_a_branch.run(1, "--record").text

    assert "8 cases broke" in text and "still has merge conflict markers" in text
    assert project.read(BASELINE) == "".join(lines)
    assert "conflict" not in on_a_branch.run(0, "--accept").text


def test_a_git_lfs_pointer_is_never_overwritten(on_a_branch, project):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12\n"
    project.write(BASELINE, pointer)

    assert "git lfs pull" in on_a_branch.run(2, "--accept").text
    assert project.read(BASELINE) == pointer


def test_a_baseline_or_report_past_the_size_limit_is_bad_input(on_a_branch, project):
    with (project.root / BASELINE).open("r+b") as file:
        file.truncate(257 * 2**20)

    assert "limit of 256 MiB" in on_a_branch.run(2).text
    assert "limit of 256 MiB" in project.command("report", BASELINE).expect(2).text


def test_a_renamed_case_and_suite_take_over_their_recordings_and_baseline(on_a_branch, project, server):
    evals, paid = on_a_branch, len(server.requests)
    evals.suite(cases="[*echoes(7), Case('last', 'say 7', expected='say 7')]")
    project.edit("evals/echo.py", "Suite('echo'", "Suite('parrot'")

    assert evals.run(0, "--record").first["comparison"]["exact"] == 8
    evals.run(0, "--accept")

    assert [path.name for path in (project.root / "evals/baselines").iterdir()] == ["parrot.json"]
    assert project.cassettes()[-1] == "evals/parrot/default/last.yaml"
    assert len(project.cassettes()) == 8
    assert evals.run(0, "--against", "main").text.startswith("PASSED")
    assert len(server.requests) == paid


def test_a_renamed_suite_takes_over_a_baseline_that_has_a_merge_conflict(evals, project, server):
    evals.suite()
    evals.run(0, "--record", "--accept")
    paid, side = len(server.requests), project.read("evals/baselines/echo.json")
    project.write("evals/baselines/echo.json", f"<<<<<<< ours\n{side}=======\n{side}>>>>>>> theirs\n")
    project.edit("evals/echo.py", "Suite('echo'", "Suite('parrot'")

    assert "merge conflict markers" in evals.run(2).text
    evals.run(0, "--record", "--accept")

    assert [path.name for path in (project.root / "evals/baselines").iterdir()] == ["parrot.json"]
    assert len(server.requests) == paid


def test_a_suite_that_moves_to_another_folder_takes_its_baseline_along(evals, project, server):
    evals.suite()
    evals.run(0, "--record", "--accept")
    paid = len(server.requests)
    (project.root / "evals/echo.py").rename(project.write("evals/support/echo.py", ""))

    assert evals.run(0).first["comparison"]["exact"] == 3
    evals.run(0, "--record", "--accept")

    assert [path.parts[-3] for path in project.root.rglob("baselines/*.json")] == ["support"]
    assert len(server.requests) == paid


def test_a_copy_of_a_suite_in_another_folder_leaves_the_baseline_where_it_is(evals, project):
    evals.suite()
    evals.run(0, "--record", "--accept")
    project.write("drafts/draft.py", project.read("evals/echo.py"))

    evals.run(0, "drafts", "--record", "--accept")

    assert evals.baseline


def test_a_new_suite_on_the_same_cases_does_not_take_its_neighbours_baseline(on_a_branch, project):
    project.write("evals/twin.py", project.read("evals/echo.py").replace("Suite('echo'", "Suite('twin'"))

    on_a_branch.run(0, "evals/twin.py", "--record", "--accept")

    assert on_a_branch.run(0).report["suites"][0]["comparison"]["exact"] == 8


@pytest.mark.parametrize("flags", [["-k", "d0"], ["--model", "other", "--record"]])
def test_accepting_a_rename_in_part_of_a_run_loses_no_other_recording(evals, project, server, flags):
    evals.suite(gate="Gate(samples=1)")
    evals.run(0, "--record", "--accept")
    project.edit("evals/echo.py", 'Case(f"c{n}"', 'Case(f"d{n}"')
    project.edit("evals/echo.py", "Suite('echo'", "Suite('parrot'")

    evals.run(0, "--accept", *flags)

    assert evals.run(0).figures["passed"] == 3


def test_against_follows_a_rename_and_names_each_way_in_which_a_baseline_is_worse(
    on_a_branch, project, server
):
    evals = on_a_branch
    setup = "def twice(text):\n    agent.run(text)\n    return agent.run(text)"
    cases = "[*echoes(7), Case('renamed', 'say 7', expected='say 7'), Case('extra', 'x', expected='y')]"
    evals.suite(setup, target="twice", cases=cases, gate="Gate(samples=1)")
    server.answer = wrong_on(*(f"say {n}" for n in range(6)))
    (project.root / BASELINE).unlink()

    (diff,) = evals.run(0, "--rerecord", "--accept", "--against", "main").report["against"]["suites"]

    assert (diff["common"], diff["removed"]) == (8, [])
    assert diff["reasons"] == [
        "the pass rate fell from 100% to 25%",
        "6 cases broke",
        "1 new case failed",
        "cost rose 100%, from $0.008 to $0.016",
        "turns rose 100%, from 8 to 16",
    ]
    assert "echo: the pass rate fell from 100% to 25%; 6 cases broke" in evals.text


def test_against_follows_renumbered_cases(on_a_branch, server):
    evals = on_a_branch
    evals.suite(cases="[Case(f'c{(n + 1) % 8}', f'say {n}', expected=f'say {n}') for n in range(8)]")
    assert "no worse in 8 cases" in evals.run(0, "--against", "main").text

    server.answer = wrong_on("say 1")
    (diff,) = evals.run(0, "--rerecord", "--accept", "--against", "main").report["against"]["suites"]

    assert (diff["common"], [case["id"] for case in diff["broken"]]) == (8, ["c2"])
