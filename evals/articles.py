"""A workflow of three agents, planner → researchers → writer, and its suite."""

import asyncio

from pydantic import BaseModel, Field

from agentroute import Agent
from agentroute_harness import Case, Gate, Outcome, Suite, checks

from .local_model import SMOL_3B


class Section(BaseModel):
    title: str
    goal: str = Field(description="What this section should accomplish")


class Plan(BaseModel):
    sections: list[Section] = Field(min_length=3, max_length=4)


planner = Agent(
    name="planner",
    model="claude-sonnet-5.5",
    instructions="Outline the user's brief in 3 or 4 sections, each with a title and a one-line goal.",
    output=Plan,
)
researcher = Agent(
    name="researcher",
    model="claude-sonnet-5.5",
    instructions="You are a researcher. Give two short facts for the section, in under 40 words in all.",
)
writer = Agent(
    name="writer",
    model="claude-sonnet-5.5",
    instructions="You are a writer. Turn the notes into one clear paragraph of under 100 words.",
)


async def write_article(brief: str) -> str:
    sections = (await planner.arun(brief)).output.sections
    research = await asyncio.gather(
        *(researcher.arun(f"Section: {section.title}\nGoal: {section.goal}") for section in sections)
    )
    notes = "\n\n".join(
        f"## {section.title}\n{facts}" for section, facts in zip(sections, research, strict=True)
    )
    return (await writer.arun(f"Brief:\n{brief}\n\nNotes:\n{notes}")).output


def is_short(outcome: Outcome) -> bool:
    return len(outcome.text.split()) <= 200


suite = Suite(
    "articles",
    target=write_article,
    cases=[
        Case("vector-databases", "Explain why vector databases matter for RAG.", expected="vector"),
        Case("sourdough", "Explain how a sourdough starter makes bread rise.", expected="yeast"),
        Case("tides", "Explain what causes the ocean's tides.", expected="moon"),
    ],
    checks=[checks.Contains(), is_short, checks.MaxTurns(7), checks.MaxCost(0.05)],
    models=[SMOL_3B],
    gate=Gate(samples=1),  # At temperature 0 the local model gives the same answer each time.
)
