import pytest
from hypothesis import given, settings

from agentroute_harness import scripts
from evals.articles import planner, researcher, write_article, writer
from evals.local_model import SMOL_3B

pytestmark = pytest.mark.cassette(model=SMOL_3B)


async def test_researches_each_section_before_writing(cassette):
    article = await write_article("Explain what causes the ocean's tides.")

    planning, *researchers, writing = cassette.trace.runs
    assert [planning.agent, writing.agent] == ["planner", "writer"]
    assert len(researchers) == planning.output.count('"title"')
    assert all(run.output in writing.prompt for run in researchers)
    assert "tide" in article.lower()


@pytest.mark.cassette("cassettes/examples/test_articles/test_researches_each_section_before_writing.yaml")
async def test_the_same_agents_run_though_a_researcher_is_retried(cassette, faults, snapshot):
    faults.server_error(503, agent="researcher", at=2)

    await write_article("Explain what causes the ocean's tides.")

    assert cassette.trace.outline() == snapshot


async def test_a_plan_that_is_too_short_is_asked_for_again(script, snapshot):
    sections = [{"title": title, "goal": "Explain it."} for title in ("Moon", "Sun", "Coasts")]
    script(
        agents={
            "planner": [{"sections": sections[:2]}, {"sections": sections}],
            "researcher": ["The moon pulls.", "So does the sun.", "Bays funnel the water."],
            "writer": "Tides, explained.",
        }
    )

    assert await write_article("Explain the tides.") == "Tides, explained."
    assert script.trace == snapshot


@settings(max_examples=20)
@given(script=scripts(planner, researcher, writer, runs=4))
async def test_the_writer_gets_every_note(script):
    with script:
        await write_article("Explain the tides.")

    _, *research, writing = script.trace.runs
    assert len(research) in (3, 4)
    assert all(run.output in writing.prompt for run in research)
