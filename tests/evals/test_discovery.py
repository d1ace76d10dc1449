"""Which suites the command finds."""

import pytest

MADE = "Suite('more', target=str, cases=[Case('c', 'x')])"


@pytest.mark.parametrize(
    ("file", "source"),
    [
        ("more.py", f"by_team = {{'billing': [{MADE}]}}\nby_team['all'] = by_team"),
        ("test_more.py", f"suite: Suite = {MADE}"),
        ("test_more.py", f"suites = [\n    {MADE},\n]"),
        ("test_more.py", f"def make():\n    return {MADE}\n\nmore = make()"),
    ],
)
def test_a_suite_is_run_however_it_is_assigned(evals, project, file, source):
    evals.suite(target="str")
    project.write(f"evals/{file}", f"from agentroute_harness import Case, Suite\n{source}")

    assert {suite["name"] for suite in evals.run(0).report["suites"]} == {"echo", "more"}


@pytest.mark.parametrize(
    "source",
    [f"def test_it():\n    {MADE}", "all = unittest.TestSuite()", "if __name__ == '__main__':\n    suite()"],
)
def test_other_test_files_are_not_imported(evals, project, source):
    evals.suite(target="str")
    project.write("evals/test_other.py", f"raise SystemExit\n{source}")

    evals.run(0)
