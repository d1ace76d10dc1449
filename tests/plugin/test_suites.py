"""`pytest evals/`: the same cassettes, runner and gate as the command."""

from tests.support.server import last_text, say

SUITE = """
    from agentroute import Agent
    from agentroute_harness import Case, Suite, checks

    suite = Suite(
        "echo",
        target=Agent("a", model="m"),
        cases=[Case(f"c{n}", f"say {n}", expected=f"say {n}", tags=[f"tag{n}"]) for n in range(4)],
        checks=[checks.Contains()],
    )
"""


def test_each_case_is_a_test_and_the_gate_is_one_more(project, server):
    project.write("evals/echo.py", SUITE)
    project.write("evals/script.py", "raise SystemExit('this must not be imported')")
    server.answer = lambda request: "wrong" if last_text(request) == "say 3" else last_text(request)

    project.pytest("--record").expect(5)
    assert "evals/echo.py::echo::case[c0]' --record" in project.pytest("evals", "-k", "tag0").expect(1).text
    assert server.requests == []

    output = project.pytest("evals", "--rerecord", "-n", "2", plugins=["xdist"]).expect(1).text
    assert "2 failed, 3 passed" in output
    assert 'c3: Contains: expected to find "say 3", got "wrong"' in output
    assert len(server.requests) == 4

    project.command("eval", "--accept").expect(0)
    assert "4 passed, 1 xfailed" in project.pytest("evals/echo.py").expect(0).text

    server.answer = lambda request: say(last_text(request), cost=0.002)
    project.pytest("evals", "--rerecord", "-k", "not c1").expect(0)
    paid = len(server.requests)
    assert "say 1" not in [last_text(request) for request in server.requests[4:]]
    assert "--record" in project.pytest("evals", "--record", "-k", "gate").expect(1).text
    assert len(server.requests) == paid
    assert "cost rose 75%" in project.pytest("evals", "--record").expect(1).text


def test_a_bad_suite_is_a_collection_error_with_its_line(project):
    project.write("evals/echo.py", SUITE.replace("checks.Contains()", "checks.Contains"))

    assert "evals/echo.py, line 5: Contains is a class" in project.pytest("evals").expect(2).text


def test_suites_from_a_helper_or_a_test_file_run_under_both_runners_and_need_distinct_names(project):
    helper = """
        from agentroute_harness import Case, Suite, checks

        def make_suite(name):
            return Suite(name, target=str, cases=[Case("a", "x", expected="y")], checks=[checks.Equals()])
    """
    project.write("evals/helper.py", helper)
    project.write("evals/one.py", "from helper import make_suite\nsuite = make_suite('one')")
    project.write("evals/test_two.py", "from helper import make_suite\nsuite = make_suite('two')")

    assert "4 failed" in project.pytest("evals").expect(1).text
    assert project.command("eval").expect(1).text.count("1 case failed") == 2

    project.edit("evals/test_two.py", "'two'", "'one'")
    assert "Two suites are called 'one'" in project.pytest("evals").expect(2).text


def test_pytest_takes_the_samples_and_reaches_the_verdict_that_the_command_does(project, server):
    project.write("evals/echo.py", SUITE)
    server.answer = last_text
    project.command("eval", "--record", "--accept").expect(0)
    slips = ["wrong"]
    answers = {"say 1": lambda: slips.pop() if slips else "say 1", "say 3": lambda: "wrong"}
    server.answer = lambda request: answers.get(last_text(request), lambda: last_text(request))()

    server.requests.clear()
    output = project.pytest("evals", "--rerecord", "-n", "2", plugins=["xdist"]).expect(1).text
    assert "2 failed, 3 passed" in output
    assert "c3: passed 5 of 5, now 0 of" in output
    paid, files = len(server.requests), project.cassettes()

    assert "broken  c3" in project.command("eval").expect(1).text
    slips.append("wrong")
    project.command("eval", "--rerecord").expect(1)
    assert (len(server.requests), project.cassettes()) == (2 * paid, files)
