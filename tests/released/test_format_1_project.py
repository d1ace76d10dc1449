"""`project/` holds the example suites, cassettes and baselines as the first release wrote them.

They prove that format 1 still opens, so they are never made again.
"""

import json
import shutil
from pathlib import Path

import pytest

RELEASED = Path(__file__).with_name("project")


def stored_files(project):
    files = [*project.root.glob("cassettes/**/*.yaml"), *project.root.glob("evals/baselines/*")]
    return {file: file.read_bytes() for file in files}


@pytest.fixture
def released(project):
    shutil.copytree(RELEASED, project.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
    # Nothing listens there, so a call that is not replayed fails.
    for port in ("8101", "8102"):
        project.edit("evals/local_models.py", f"127.0.0.1:{port}", "127.0.0.1:9")
    return project


def test_the_suites_replay_as_their_baselines_say_and_no_file_changes(released):
    before = stored_files(released)

    released.command("eval", "--report", "run.json").expect(0)

    suites = json.loads(released.read("run.json"))["suites"]
    cases = [case for suite in suites for case in suite["cases"]]
    assert (len(cases), sum(case["passes"] for case in cases)) == (52, 27)
    assert {(case["change"], case["turns_delta"], case["cost_delta"]) for case in cases} == {("same", 0, 0)}
    assert stored_files(released) == before


def test_accepting_moves_a_baseline_to_format_2_for_nothing_and_keeps_the_cassettes(released):
    cassettes = {file: data for file, data in stored_files(released).items() if file.suffix == ".yaml"}

    assert "on 0 calls" in released.command("eval", "-k", "trips", "--accept").expect(0).text

    assert json.loads(released.read("evals/baselines/trips.json"))["format"] == 2
    assert "the comparison is exact" in released.command("eval", "-k", "trips").expect(0).text
    assert cassettes.items() <= stored_files(released).items()


def test_the_cassettes_of_tests_replay(released):
    program = """
        import asyncio
        from agentroute_harness import use_cassette
        from evals.articles import write_article
        from evals.local_models import SMOL_1_7B
        from evals.trips import TravelDeps, planner

        def replaying(name):
            return use_cassette(f"cassettes/examples/{name}.yaml", model=SMOL_1_7B)

        with replaying("test_trips/test_counts_nights"):
            print(planner.run("I arrive on the 12th and leave on the 16th. How many nights?").output)
        with replaying("test_trips/test_reads_the_profile_from_deps"):
            question = "Look up my traveler profile. What is my home city?"
            print(planner.run(question, deps=TravelDeps("Oslo", 900)).output)
        with replaying("test_articles/test_researches_each_section_before_writing"):
            print(asyncio.run(write_article("Explain what causes the ocean's tides.")))
    """
    released.write("replay.py", program)

    text = released.python("replay.py").expect(0).text

    assert [word for word in ("4", "Oslo", "tide") if word not in text] == []
