"""Each framework, through record, replay, a miss, the trace, a script and the cost gate."""

import json
from importlib import import_module

import pytest

from agentroute_harness import ErrorCassetteMiss, Script, call, use_cassette
from tests.frameworks.programs import ANSWER, CALL_THEN_ANSWER

pytestmark = pytest.mark.live

QUESTION = "What is the weather in Lisbon?"
# The name that each one's runs get.
FRAMEWORKS = {
    "langgraph": "openai",
    "openai_agents": "openai",
    "pydantic_ai": "openai",
    "litellm": "openai",
    "llama_index": "openai",
    "smolagents": "openai",
    "dspy": "openai",
    "instructor": "openai",
    "google_genai": "gemini",
    "boto3": "bedrock",
    "ollama": "ollama",
    "rag": "openai",
    "node": "openai",
    "uvicorn": "openai",
}
PRICES = """
[tool.agentroute.prices]
"qwen3" = [1, 5]
"""


@pytest.fixture(params=FRAMEWORKS)
def name(request):
    return request.param


@pytest.fixture
def program(name, model):
    program = import_module(f"tests.frameworks.programs.with_{name}")
    model.steps = getattr(program, "STEPS", CALL_THEN_ANSWER)
    return program


def tools_in(steps):
    return [step for step in steps if not isinstance(step, str)]


def test_records_replays_and_misses(name, program, model, tmp_path):
    path, embeddings = tmp_path / "weather.yaml", getattr(program, "EMBEDDINGS", 0)
    with use_cassette(path, record="missing") as recorded:
        assert program.ask("Be brief.", QUESTION) == ANSWER
    turns = len(model.steps)
    assert len(model.paths) == recorded.spent.model_calls == turns + embeddings
    assert "not-a-real" not in path.read_text()

    model.stop()
    with use_cassette(path) as replayed:
        assert program.ask("Be brief.", QUESTION) == ANSWER
    trace = replayed.trace
    assert trace == recorded.trace
    assert [run.agent for run in trace.runs] == [FRAMEWORKS[name]] * getattr(program, "RUNS", 1)
    assert trace.turns == turns
    assert QUESTION in trace.runs[0].prompt
    assert [(each.name, each.args) for each in trace.tool_calls] == tools_in(model.steps)
    if model.steps is CALL_THEN_ANSWER:
        assert "24C in Lisbon" in trace.tool_calls[0].result
        assert trace.runs[0].output == ANSWER
    assert trace.usage.input_tokens == 100 * turns + 10 * embeddings
    assert trace.usage.output_tokens == 20 * turns
    assert trace.usage.cost == 0 if name == "ollama" else trace.usage.cost > 0

    with pytest.raises(ErrorCassetteMiss, match=r"\[-brief\.?-\]\{\+kind"), use_cassette(path):
        program.ask("Be kind.", QUESTION)


def test_follows_a_script(program, model, tmp_path):
    steps = [
        step.replace("24C", "30C")
        if isinstance(step, str)
        else call(step[0], **json.loads(json.dumps(step[1]).replace("24C", "30C")))
        for step in model.steps
    ]
    # A script gives turns. Embeddings still come from a cassette.
    with use_cassette(tmp_path / "embeddings.yaml", record="missing"), Script(*steps) as script:
        assert program.ask("Be brief.", QUESTION) == "It is 30C in Lisbon."
    assert script.trace.turns == len(steps)
    assert model.paths == ["/v1/embeddings"] * getattr(program, "EMBEDDINGS", 0)


def test_a_dearer_prompt_trips_the_cost_gate(name, program, model, project):
    project.write("pyproject.toml", PRICES)
    project.write(
        "evals/weather.py",
        f"""
        from agentroute_harness import Case, Gate, Suite, checks
        from {program.__name__} import ask

        suite = Suite(
            "weather",
            target=lambda question: ask("Be brief.", question),
            cases=[Case(day, f"What is the weather in Lisbon {{day}}?") for day in ("today", "now")],
            checks=[checks.Contains("24C"), checks.NeverCalled("send_email"), checks.MaxCost(1)],
            gate=Gate(samples=1),
        )
        """,
    )
    project.command("eval", "--record", "--accept").expect(0)
    project.edit("evals/weather.py", "Be brief.", "Be thorough.")
    model.tokens = 5000
    project.command("eval", "--record").expect(1)

    model.stop()
    assert "cost rose" in project.command("eval").expect(1).text
