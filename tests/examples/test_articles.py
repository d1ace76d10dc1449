import pytest

from evals.articles import write_article
from evals.local_models import SMOL_1_7B

pytestmark = pytest.mark.cassette(model=SMOL_1_7B)


async def test_researches_each_section_before_writing(cassette):
    article = await write_article("Explain what causes the ocean's tides.")

    planner, *researchers, writer = cassette.trace.runs
    assert [planner.agent, writer.agent] == ["planner", "writer"]
    assert len(researchers) == planner.output.count('"title"')
    assert all(run.output in writer.prompt for run in researchers)
    assert "tide" in article.lower()
