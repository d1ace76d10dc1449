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
        ("tests/test_it.py::test_a", "scenarios('shop.feature')", False),
        ("tests/test_it.py::test_it", "", True),
        ("tests/test_it.py::test_it", "'>>> 1'", False),
        ("tests/test_it.py::tests.test_it", "'>>> 1'", False),
        ("tests/test_it.py::test_it.total", "def total(): '>>> 1'", False),
        ("tests/test_it.py::test_it.test_it", "def test_it(): '>>> 1'", False),
        ("tests/test_it.py::tests.test_it.Basket.total", "class Basket:\n def total(self): '>>> 1'", False),
        ("tests/test_it.py::test_it.total", "def sum_up(): '>>> 1'", True),
        ("tests/test_it.py::a scenario", "", False),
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
