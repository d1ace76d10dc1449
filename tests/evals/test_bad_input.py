"""Bad suites, flags and settings exit with 2, name the cause, and spend nothing."""

import pytest


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"setup": "1 / 0"}, "evals/echo.py, line 8: ZeroDivisionError"),
        ({"setup": "def broken(:"}, "SyntaxError"),
        ({"setup": "agent.run('at import')"}, "No eval case is running"),
        ({"target": "'agent'"}, "target is an agent or a function"),
        ({"cases": "[]"}, "has no cases"),
        ({"cases": "['text']"}, "each case is a Case(id, input)"),
        ({"cases": "[Case('', 'x')]"}, "id is a string that is not empty"),
        ({"cases": "echoes(1) * 2"}, "2 cases called 'c0'"),
        ({"cases": "'absent.csv'"}, "evals/absent.csv cannot be read"),
        ({"cases": "[Case('a', 'x', expected='x', deps=threading.Lock())]"}, "Suite(deps=lambda case: ...)"),
        ({"deps": "lambda: 1"}, "deps= failed on case c0"),
        ({"cases": "[Case('a', 'x')]"}, "case a: Contains() has no argument"),
        ({"cases": "(1 / 0 for _ in 'a')"}, "making its cases failed: ZeroDivisionError"),
        ({"checks": "[]"}, "no check to compare it"),
        ({"checks": "checks.Contains()"}, "checks is a list"),
        ({"checks": "['polite']"}, "A check is one of checks.*"),
        ({"checks": "[checks.MaxTurns(-1)]"}, "MaxTurns takes a number"),
        ({"checks": "[checks.Matches('(')]"}, "not a regular expression"),
        ({"checks": "[checks.CalledTools('a', order='some')]"}, "order is 'exact'"),
        ({"checks": "[checks.CalledTools(3)]"}, "A tool call is a name or"),
        ({"checks": "[checks.NeverCalled()]"}, "needs a tool's name"),
        ({"checks": "[Judge('', 'm')]"}, "needs a rubric"),
        ({"repeats": "0"}, "repeats is a whole number"),
        ({"models": "'m'"}, "models is a list"),
        ({"models": "['m', 'm']"}, "2 models called 'm'"),
        ({"gate": "Gate(alpha=-1)"}, "alpha is a number"),
        ({"gate": "Gate(alpha=5)"}, "alpha is a chance from 0 to 1"),
        ({"gate": "None"}, "gate is a Gate(...)"),
        ({"timeout": "'10'"}, "timeout is seconds, above 0"),
        ({"timeout": "0"}, "timeout is seconds, above 0"),
        ({"checks": "[checks.AtLeast(80, len)]"}, "AtLeast takes a mark from 0 to 1"),
        ({"setup": "twin = Suite('echo', target=agent, cases=[])"}, "Two suites are called 'echo'"),
    ],
)
def test_a_bad_suite(evals, server, options, message):
    evals.suite(**options)

    assert message in evals.run(2, "--record").text
    assert server.requests == []


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["elsewhere"], "elsewhere does not exist. To choose a suite by name, use -k."),
        (["pyproject.toml"], "not a Python file"),
        (["--rerecord"], "not both"),
        (["--max-spend", "-1"], "max_spend is a number of USD"),
        (["--max-spend", "nan"], "max_spend is a number of USD"),
        (["--model", ""], "needs a name"),
        (["--shard", "3/2"], "I/N"),
        (["--report", "out.pdf"], "out.pdf"),
    ],
)
def test_a_bad_flag(evals, server, args, message):
    evals.suite()

    assert message in evals.run(2, "--record", *args).text
    assert server.requests == []


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("casettes = 'x'", "has no setting 'casettes'"),
        ("cassettes = 3", "cassettes is a folder's path"),
        ("record = true", "record is 'none', 'missing' or 'all'"),
        ("ignore = ['(']", "not a regular expression"),
        ("record_hosts = 'localhost'", "record_hosts is a list of strings"),
        ("concurrency = 0", "concurrency is a whole number above 0"),
        ("max-age = 30", "such as 30d"),
        ("oops", "line 2"),
        ("[tool.agentroute-harness]\nmax_spend = 1", "not [tool.agentroute-harness]"),
    ],
)
def test_a_bad_setting(evals, project, setting, message):
    evals.suite()
    project.write("pyproject.toml", f"[tool.agentroute]\n{setting}\n")

    assert "pyproject.toml: " in evals.run(2).text
    assert message in evals.text


def test_a_bad_mode_in_the_environment(evals, monkeypatch):
    evals.suite()
    monkeypatch.setenv("AGENTROUTE_RECORD", "1")

    assert "AGENTROUTE_RECORD is 'none', 'missing' or 'all', not '1'" in evals.run(2).text


def test_a_folder_with_no_suite(evals, project):
    project.write("evals/helpers.py", "raise SystemExit('a script, which must not be imported')")

    assert "There is no Suite in evals" in evals.run(2).text


@pytest.mark.parametrize("name", ["email.py", "two-words.py", "deep/nested.py"])
def test_a_suite_file_may_have_any_name_and_import_its_neighbours(evals, project, name):
    project.write("app.py", "def shout(text): return text.upper()")
    project.write(
        f"evals/{name}",
        """
        import email.utils
        from app import shout
        from agentroute_harness import Case, Suite, checks

        cases = [Case(1, "a", expected="A", tags="t")]
        suites = [Suite("s", target=shout, cases=cases, checks=[checks.Equals()])]
        """,
    )

    assert evals.run(0, "-k", "t").figures["passed"] == 1


def test_a_package_of_suites_may_share_its_name_with_an_installed_one(evals, project):
    project.write("email/__init__.py", "")
    project.write("email/app.py", "def shout(text): return text.upper()")
    project.write(
        "email/suite.py",
        """
        from agentroute_harness import Case, Suite
        from .app import shout

        suite = Suite("s", target=shout, cases=[Case("a", "a")])
        """,
    )

    assert evals.run(0, "email").cases["a"]["attempts"][0]["output"] == "A"


def test_settings_that_are_no_table(evals, project):
    evals.suite()
    project.write("pyproject.toml", "[[tool.agentroute]]\nconcurrency = 2\n")

    assert "one table" in evals.run(2).text


def test_an_age_that_no_recording_has(evals, server):
    evals.suite()
    evals.run(0, "--record")
    paid = len(server.requests)

    evals.run(0, "--record", "--max-age", "9999y")

    assert len(server.requests) == paid > 0
