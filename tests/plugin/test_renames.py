"""Tests that trade names pay for nothing, and a recording that is out of reach is not paid for again."""

import pytest

from tests.support.server import call, last_text

POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 1234\n"
HEAD = """
import pytest
from agentroute import Agent

agent = Agent("a", model="m", instructions="Be brief. " * 500)
"""


def write(project, **prompts):
    tests = (f"def test_{name}(): agent.run({prompt!r})\n" for name, prompt in prompts.items())
    project.write("tests/test_it.py", HEAD + "".join(tests))


@pytest.mark.parametrize(
    "names", ["bac", "bca", "bcd", "dab"], ids=["swapped", "rotated", "each takes the next", "or the last"]
)
@pytest.mark.parametrize("how", ["together", "one by one", "xdist"])
def test_tests_that_trade_names_pay_for_nothing(project, server, names, how):
    write(project, a="one", b="two", c="three")
    project.pytest("--record").expect(0)
    write(project, **dict(zip(names, ["one", "two", "three"], strict=True)))

    runs = {
        "together": [[]],
        "one by one": [["-k", f"test_{name}"] for name in names],
        "xdist": [["-n", "2"]],
    }
    for flags in runs[how]:
        project.pytest("--record", *flags, plugins=["xdist"]).expect(0)

    project.pytest().expect(0)
    assert len(server.requests) == 3
    assert project.cassettes() == [f"test_it/test_{name}.yaml" for name in sorted(names)]


def test_files_that_swap_names_pay_for_nothing(project, server):
    for names in ("ab", "ba"):
        for name, prompt in zip(names, ["one", "two"], strict=True):
            project.write(f"test_{name}.py", f"{HEAD}def test_it(): agent.run({prompt!r})")
        project.pytest("--record").expect(0)

    project.pytest().expect(0)
    assert len(server.requests) == 2


def test_parameters_that_swap_ids_pay_for_nothing(project, server):
    test = "@pytest.mark.parametrize('n', 'xy', ids=['up', 'down'])\ndef test_it(n): agent.run(n)"
    project.write("test_it.py", HEAD + test)
    project.pytest("--record").expect(0)
    project.edit("test_it.py", "'up', 'down'", "'down', 'up'")

    project.pytest("--record").expect(0)

    assert len(server.requests) == 2


def test_renumbered_parameters_may_be_recorded_one_by_one(project, server):
    test = (
        "@pytest.mark.parametrize('case', [[x] for x in 'ab'])\ndef test_it(case): agent.run('Hi' + case[0])"
    )
    project.write("test_it.py", HEAD + test)
    project.pytest("--record").expect(0)
    project.edit("test_it.py", "'ab'", "'zab'")

    for number in range(3):
        project.pytest("--record", f"test_it.py::test_it[case{number}]").expect(0)

    assert len(server.requests) == 3


def test_samples_a_new_test_and_a_deleted_cassette_get_answers_of_their_own(project, server):
    write(project, a="one", b="two")
    project.pytest("--record").expect(0)
    write(project, a="one", b="two", again="one")
    project.pytest("--record").expect(0)
    write(project, a="two", b="one", again="one")
    project.pytest("--record").expect(0)
    (project.root / "cassettes/test_it/test_a.yaml").unlink()
    write(project, a="two", b="one", again="one")
    project.pytest("--record").expect(0)
    assert len(server.requests) == 4

    project.write("test_n.py", HEAD + "@pytest.mark.parametrize('n', [0, 1])\ndef test_n(n): agent.run('Hi')")
    project.pytest("--record", "test_n.py").expect(0)
    project.edit("test_n.py", "Hi", "Hello")
    for number in range(2):
        project.pytest("--record", f"test_n.py::test_n[{number}]").expect(0)
    assert len(server.requests) == 8


@pytest.mark.parametrize(
    ("before", "after", "paid"),
    [
        ({"a": "one", "b": "two"}, {"a": "one", "b": "one"}, 3),
        ({"a": "one", "b": "two"}, {"a": "one", "c": "one"}, 3),
        ({"a": "one", "b": "one"}, {"a": "two", "b": "two"}, 4),
    ],
    ids=["edited", "new beside a deleted one", "both edited"],
)
def test_tests_that_send_one_prompt_share_no_recording(project, server, before, after, paid):
    write(project, **before)
    project.pytest("--record").expect(0)
    write(project, **after)

    for name in after:
        project.pytest("--record", "-k", f"test_{name}").expect(0)

    assert len(server.requests) == paid


@pytest.mark.parametrize("stock", ["'few', 'many'", "['few'], ['many']"], ids=["named", "numbered"])
def test_a_test_does_not_get_the_tool_results_of_its_neighbour(project, server, stock):
    test = f"""
@pytest.mark.parametrize("stock", [{stock}])
def test_it(stock):
    def look() -> str:
        return str(stock)

    shop = Agent("shop", model="m", instructions="Be brief.", tools=[tool(look, recorded=True)])
    assert shop.run("Any left?").output == str(stock)
"""
    server.answer = lambda request: call("look") if len(request["messages"]) == 2 else last_text(request)
    project.write("test_it.py", f"{HEAD}from agentroute import tool{test}")
    project.pytest("--record").expect(0)

    for old, new in [('Be brief."', 'Be kind."'), ('Be kind."', 'Be brief."')]:
        project.edit("test_it.py", old, new)
        project.pytest("--record", "-k", "few or stock0").expect(0)
        project.pytest("--record").expect(0)


def test_a_test_is_renamed_for_free_in_a_file_that_may_make_tests(project, server):
    project.write("test_it.py", HEAD + "globals().update()\ndef test_old(): agent.run('one')")
    project.pytest("--record").expect(0)
    project.edit("test_it.py", "test_old", "test_new")

    project.pytest("--record").expect(0)

    assert len(server.requests) == 1 and len(project.cassettes()) == 2


def hide(project, pattern):
    """Put pointers in place of some files, and return what `git lfs pull` would do."""
    contents = {path: path.read_bytes() for path in project.root.glob(f"cassettes/**/{pattern}")}
    assert contents
    for path in contents:
        path.write_text(POINTER)
    return lambda: [path.write_bytes(content) for path, content in contents.items()]


@pytest.mark.parametrize("pattern", ["*.yaml", "*.yml"], ids=["cassette", "shared part"])
@pytest.mark.parametrize("change", ["name", "file", "parameter"])
def test_a_renamed_test_whose_cassette_is_a_pointer_says_to_pull(project, server, pattern, change):
    test = """
@pytest.mark.parametrize("n", ["one"], ids=["first"])
def test_old(n):
    try:
        agent.run(n)
    except Exception:
        pass
"""
    file = project.write("tests/test_it.py", HEAD + test)
    project.pytest("--record").expect(0)
    pull = hide(project, pattern)
    if change == "file":
        file.rename(file.with_name("test_moved.py"))
    else:
        project.edit("tests/test_it.py", "test_old" if change == "name" else "first", "test_new")

    for flags in ([], ["--record"]):
        assert "git lfs pull" in project.pytest(*flags).expect(1).text
    pull()
    project.pytest("--record").expect(0)

    assert len(server.requests) == 1


def test_a_new_test_is_recorded_beside_the_pointers_of_tests_that_are_still_there(project, server):
    write(project, a="one")
    project.pytest("--record").expect(0)
    hide(project, "*.yaml")
    write(project, a="one", b="two")

    project.pytest("--record", "tests/test_it.py::test_b").expect(0)


@pytest.mark.parametrize("accept", [[], ["--accept"]], ids=["no baseline", "baseline"])
@pytest.mark.parametrize(("old", "new"), [("'first'", "'renamed'"), ("'shop'", "'store'")])
def test_a_renamed_case_or_suite_whose_cassette_is_a_pointer_says_to_pull(project, server, old, new, accept):
    suite = (
        "from agentroute_harness import *\nsuite = Suite('shop', target=agent, cases=[Case('first', 'one')])"
    )
    project.write("evals/it.py", HEAD + suite)
    project.command("eval", "--record", *accept).expect(0)
    paid, pull = len(server.requests), hide(project, "*.yaml")
    project.edit("evals/it.py", old, new)

    for flags in ([], ["--record"]):
        assert "git lfs pull" in " ".join(project.command("eval", *flags).expect(3).text.split())
    pull()
    project.command("eval", "--record").expect(0)

    assert len(server.requests) == paid
