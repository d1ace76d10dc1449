from pathlib import Path
from typing import get_type_hints

import pytest

import agentroute
import agentroute_harness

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
