import subprocess

import pytest

from agentroute import Agent, tool
from agentroute_harness import use_cassette
from tests.support.server import call, say


@pytest.fixture
def record(project, server):
    def record(name, *answers, instructions="Be brief.", prompt="Twice 2?"):
        server.script(*answers)
        agent = Agent(
            "helper", model="m", instructions=instructions, tools=[tool(lambda n: n * 2, name="double")]
        )
        with use_cassette(project.root / "cassettes" / name, record="all"):
            agent.run(prompt)

    return record


def git(project, *args):
    identity = ["-c", "user.name=tests", "-c", "user.email=tests@example.invalid"]
    subprocess.run(["git", *identity, *args], cwd=project.root, check=True, capture_output=True)


def test_show_prints_a_transcript_that_cannot_drive_the_terminal(project, record):
    record("a.yaml", call("double", n=2), "4\x1b[2J\n::error::no")

    lines = project.command("cassette", "show", "cassettes/a.yaml").expect(0).stdout.splitlines()

    assert lines[1].startswith("2 turns, 200 tokens in, 40 out, $0.002, answered by scripted on 2")
    assert lines[3:] == [
        "agent helper, on m",
        "  tools: double",
        "  instructions: Be brief.",
        "",
        "helper",
        "  user: Twice 2?",
        "  call: double(n=2)",
        "  result: 4",
        "  model: 4\\x1b[2J",
        "    | ::error::no",
    ]


def test_list_gives_model_age_and_cost_and_names_damaged_files(project, record):
    record("a.yaml", call("double", n=2), "4")
    record("deep/b.yaml", say("4", cost=None))
    project.write("cassettes/broken.yaml", "")

    finished = project.command("cassette", "list").expect(2)

    rows = [line.split() for line in finished.stdout.splitlines()]
    assert ["cassettes/a.yaml", "scripted", "0d", "2", "$0.002"] in rows
    assert ["cassettes/deep/b.yaml", "scripted", "0d", "1", "unknown"] in rows
    assert "2 cassettes, 3 turns, cost unknown" in finished.stdout
    assert "cassettes/broken.yaml cannot be read: it is empty" in finished.stderr


def test_diff_of_two_files(project, record):
    record("a.yaml", "4")
    record("b.yaml", call("double", n=2), "4", instructions="Be careful.")

    assert project.command("cassette", "diff", "cassettes/a.yaml", "cassettes/b.yaml").expect(0).stdout == (
        "cassettes/a.yaml → cassettes/b.yaml\n"
        "  turns 1 → 2, cost $0.001 → $0.002 (+100%)\n"
        "  helper: The instructions changed:\n"
        "    Be [-brief-]{+careful+}.\n"
        "   helper\n"
        "     user: Twice 2?\n"
        "  +  call: double(n=2)\n"
        "  +  result: 4\n"
        "     model: 4\n\n"
    )


def test_diff_against_a_revision(project, record):
    for name in ("changed", "noise", "gone", "same"):
        record(f"{name} [1].yaml", "4")
    git(project, "init", "-q")
    git(project, "add", ".")
    git(project, "commit", "-qm", "first")
    assert project.command("cassette", "diff").expect(0).stdout == "0 cassettes changed.\n"
    record("changed [1].yaml", "four")
    record("noise [1].yaml", say("4", cost=0.002))
    record("new.yaml", "4", prompt="Half of 8?")
    (project.root / "cassettes/gone [1].yaml").unlink()

    output = project.command("cassette", "diff", "HEAD").expect(0).stdout

    assert "  -  model: 4\n  +  model: four\n" in output
    assert "gone [1].yaml (deleted)" in output
    assert "new.yaml (new)" in output
    assert "(+100%)\n  The agent says and does the same." in output
    assert output.endswith("4 cassettes changed: turns 3 → 3, cost $0.003 → $0.004 (+33%)\n")
    assert (
        "noise"
        not in project.command("cassette", "diff", "cassettes/changed [1].yaml", "--rev", "HEAD").stdout
    )
    assert "nor a revision" in project.command("cassette", "diff", "--rev", "--output=x").expect(2).text
    assert "does not exist" in project.command("cassette", "diff", "cassettes/typo.yaml").expect(2).text


def test_diff_follows_a_rename_staged_or_not_and_recorded_again_or_not(project, record):
    for name in "abc":
        record(f"{name}.yaml", "4", prompt=name)
    git(project, "init", "-q")
    git(project, "add", ".")
    git(project, "commit", "-qm", "first")
    git(project, "mv", "cassettes/a.yaml", "cassettes/z.yaml")
    (project.root / "cassettes/b.yaml").rename(project.root / "cassettes/y.yaml")
    (project.root / "cassettes/c.yaml").unlink()
    record("x.yaml", "four", prompt="c")

    output = project.command("cassette", "diff").expect(0).stdout

    assert [line for line in output.splitlines() if line.startswith("cassettes/")] == [
        f"cassettes/{old}.yaml → cassettes/{new}.yaml" for old, new in ("cx", "by", "az")
    ]
    assert output.count("says and does the same") == 2
    assert "  -  model: 4\n  +  model: four\n" in output
    assert "3 cassettes changed: turns 3 → 3" in output


def test_missing_files_and_repositories_are_named(project):
    assert "Nothing has been recorded yet" in project.command("cassette", "list").expect(2).text
    assert "x.yaml does not exist" in project.command("cassette", "show", "x.yaml").expect(2).text
    assert "not a git repository" in project.command("cassette", "diff").expect(2).text


@pytest.mark.parametrize(
    ("owner", "source", "is_pruned"),
    [
        ("tests/test_gone.py::test_a", "", True),
        ("tests/test_it.py::test_a[x::y]", "def test_b(): pass", True),
        ("tests/test_it.py::test_a[x::y]", "def test_a(): pass", False),
        ("tests/test_it.py::TestA::test_a", "class TestA:\n def test_b(self): pass", True),
        ("tests/test_it.py::TestA::test_a", "class TestA(unittest.TestCase): pass", True),
        ("tests/test_it.py::TestA::test_a", "class TestA(Base): pass", False),
        ("tests/test_it.py::TestA::test_a", "@add_tests\nclass TestA: pass", False),
        ("tests/test_it.py::TestA::test_a", "TestA = make_tests()", False),
        ("tests/test_it.py::test_a", "from common import test_a", False),
        ("tests/test_it.py::test_a", "from common import *", False),
        ("tests/test_it.py::test_a", "globals()['test_' + 'a'] = check", False),
        ("tests/test_it.py::test_a", "def broken(:", False),
        ("tests/test_it.py::test_a", "use_cassette('cassettes/old/a.yaml')", False),
        (None, "", False),
    ],
)
def test_prune_deletes_only_what_is_certainly_unused(project, owner, source, is_pruned):
    project.write("tests/test_it.py", source)
    project.write(
        "cassettes/old/a.yaml", f'format: 1\nowner: "{owner}"\nend: true' if owner else "format: 1\nend: true"
    )
    project.write("cassettes/vcrpy.yaml", "interactions:\n- request:")

    assert ("old/a.yaml" in project.command("cassette", "prune", "--dry-run").expect(0).stdout) == is_pruned
    assert len(project.cassettes()) == 2
    project.command("cassette", "prune").expect(0)

    assert (project.root / "cassettes/old").exists() != is_pruned
    assert "vcrpy.yaml" in project.cassettes()


def test_prune_deletes_an_eval_case_once_it_has_left_the_baseline_too(project, server):
    project.write("evals/cases.csv", "id,input\nkept,a\ngone,b\n")
    project.write(
        "evals/echo.py",
        """
        from agentroute import Agent
        from agentroute_harness import Suite

        suite = Suite("echo", target=Agent("a", model="m"), cases="cases.csv")
        """,
    )
    project.command("eval", "--record", "--repeats", "2", "--accept").expect(0)
    project.edit("evals/cases.csv", "gone,b\n", "")
    assert "0 unused" in project.command("cassette", "prune").expect(0).text

    project.command("eval", "--accept").expect(0)
    project.command("cassette", "prune").expect(0)

    assert project.cassettes() == ["evals/echo/default/kept+2.yaml", "evals/echo/default/kept.yaml"]


def test_text_that_the_terminal_cannot_encode_does_not_stop_a_command(project, record):
    record("a.yaml", "四")

    assert (
        "model: ?"
        in project.agentroute("cassette", "show", env={"PYTHONIOENCODING": "cp1252"}).expect(0).stdout
    )
