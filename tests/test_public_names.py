import ast
import doctest
import inspect
import re
from pathlib import Path
from textwrap import dedent
from typing import get_type_hints

import pytest

import agentroute
import agentroute_harness
from agentroute.mcp import MCPServer
from agentroute.otel import instrument

RUNTIME = """
    Agent Context ErrorAgent ErrorBudget ErrorMaxTurns ErrorModel ErrorOutput ErrorPaused ErrorResume
    ErrorTool Event EventOutput EventRestart EventResult EventText EventToolEnd EventToolStart
    HistorySlidingWindow HistorySummarize HistoryTruncate Image Memory MemorySQLite Message Model PDF Reply
    Request Result Retry Settings Tool ToolCall Usage pause recorded resolve_model tool
"""
HARNESS = """
    Case Cassette ErrorCassette ErrorCassetteMiss ErrorFault ErrorScript ErrorSpendCap Faults Gate Judge
    NoVerdict Outcome Script SimulatedUser Suite Trace UnplayedWarning Verdict answer assert_checks
    assert_checks_async call checks named one_run say scripts use_cassette
"""
CHECKS = """
    AtLeast CalledTools Contains Critical Equals Fields Judge Matches MaxCost MaxSeconds MaxTokens MaxTurns
    NeverCalled NotContains
"""
REFERENCE = (Path(__file__).parent.parent / "docs/reference.md").read_text()

PUBLIC = {"MCPServer": MCPServer, "instrument": instrument} | {
    name: getattr(module, name)
    for module in (agentroute, agentroute_harness, agentroute_harness.checks)
    for name in module.__all__
}


@pytest.mark.parametrize(
    ("module", "names"),
    [(agentroute, RUNTIME), (agentroute_harness, HARNESS), (agentroute_harness.checks, CHECKS)],
    ids=["runtime", "harness", "checks"],
)
def test_the_exported_names_exist_and_are_in_the_reference(module, names):
    assert sorted(module.__all__) == names.split()
    assert [
        name for name in module.__all__ if getattr(module, name) is None or f"`{name}" not in REFERENCE
    ] == []
    assert not hasattr(module, "anything_else")


def example_in(docstring):
    """The code under "Example:", or else that of the doctests."""
    if section := re.search(r"^Example:\n((?: .*\n|\n)+)", docstring + "\n", re.MULTILINE):
        return dedent(section[1])
    return "".join(example.source for example in doctest.DocTestParser().get_examples(docstring))


@pytest.mark.parametrize("name", PUBLIC)
def test_the_docstring_has_an_example_that_fits_the_signatures(name):
    example = example_in(inspect.cleandoc(PUBLIC[name].__doc__))

    # These are handed to a user, whose code need not name them.
    if name not in {"Cassette", "Event", "Result", "ToolCall", "Trace"}:
        assert re.search(rf"\b{name}\b", example)
    assert example
    for node in ast.walk(ast.parse(example)):
        if isinstance(node, ast.Call):
            called = PUBLIC.get(ast.unparse(node.func).removeprefix("checks."))
            if called and called not in (agentroute.Settings, agentroute_harness.NoVerdict):  # No signature.
                inspect.signature(called).bind(*node.args, **{each.arg: each for each in node.keywords})


def test_dir_and_help_show_the_names_before_they_are_used(project):
    project.write(
        "look.py",
        """
        import pydoc
        import agentroute, agentroute_harness

        for package in (agentroute, agentroute_harness):
            assert [name for name in dir(package) if not name.startswith("_")] == sorted(package.__all__)
        assert "class Agent(" in pydoc.plain(pydoc.render_doc(agentroute))
        assert "class Suite" in pydoc.plain(pydoc.render_doc(agentroute_harness))
        """,
    )

    project.python("look.py").expect(0)


def test_a_star_import_and_help_need_no_hypothesis(project):
    project.write(
        "look.py",
        """
        import pydoc, sys

        sys.modules["hypothesis"] = None
        import agentroute_harness
        from agentroute_harness import *

        assert Suite.__name__ in pydoc.render_doc(agentroute_harness)
        try:
            from agentroute_harness import scripts
        except ImportError as error:
            print(error)
        """,
    )

    assert "hypothesis" in project.python("look.py").expect(0).stdout


def test_type_hints_can_be_read_at_run_time():
    assert get_type_hints(agentroute.Agent)["memory"] == agentroute.Memory | None
    assert get_type_hints(agentroute.Context)["usage"] is agentroute.Usage
    assert get_type_hints(agentroute.Result)["agent"] is str
    for method in (agentroute.Agent.run, agentroute.Agent.resume, agentroute.Tool.__init__):
        assert "return" in get_type_hints(method)


def test_every_flag_of_eval_is_in_the_reference():
    from agentroute_harness.cli import main

    flags = [flag for option in main.commands["eval"].params for flag in option.opts if flag.startswith("-")]

    assert [flag for flag in flags if f"`{flag}" not in REFERENCE] == []
