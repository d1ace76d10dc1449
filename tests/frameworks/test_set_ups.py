"""Ways of using a framework that go beyond its quick start."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from agentroute import recorded
from agentroute_harness import ErrorCassette, Script, call, named, use_cassette
from tests.frameworks.programs import ANSWER, CALL_THEN_ANSWER, MODEL, get_weather, with_node

pytestmark = pytest.mark.live

ROOT = Path(__file__).parents[2]
QUESTION = "What is the weather in Lisbon?"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "test.yaml"


def in_a_subprocess(name):
    command = [sys.executable, "-m", f"tests.frameworks.programs.with_{name}", "Be brief.", QUESTION]
    return subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


def test_dspys_default_engine_is_refused_and_works_in_a_subprocess(model, path):
    from tests.frameworks.programs import with_dspy

    model.steps = with_dspy.STEPS
    with (
        pytest.raises(ErrorCassette, match="was refused"),
        use_cassette(path, record="missing", record_hosts=[f"127.0.0.1:{model.port}"]),
        suppress(Exception),
    ):
        with_dspy.ask("Be brief.", QUESTION, engine="auto")
    assert not model.paths

    for record in ("missing", "none"):
        with use_cassette(path, record=record) as cassette:
            assert in_a_subprocess("dspy") == ANSWER
        assert cassette.trace.turns == 1
        model.stop()


def test_a_subprocesss_request_to_bedrock_is_signed_for_the_real_address(model, path):
    from botocore.auth import SigV4Auth
    from botocore.awsrequest import AWSRequest
    from botocore.credentials import Credentials

    model.steps = CALL_THEN_ANSWER
    for record in ("missing", "none"):
        with use_cassette(path, record=record, model="amazon.nova-pro-v1:0"):
            assert in_a_subprocess("boto3") == ANSWER
        model.stop()

    headers, authorization = model.headers[0], model.headers[0]["Authorization"]
    assert model.paths[0] == "/model/amazon.nova-pro-v1%3A0/converse"
    signed = authorization.partition("SignedHeaders=")[2].partition(",")[0].split(";")
    request = AWSRequest(
        "POST", model.url + model.paths[0], {name: headers[name] for name in signed}, model.bodies[0]
    )
    request.context["timestamp"] = headers["X-Amz-Date"]
    signer = SigV4Auth(Credentials("TESTKEYID", os.environ["AWS_SECRET_ACCESS_KEY"]), "bedrock", "us-east-1")
    expected = signer.signature(signer.string_to_sign(request, signer.canonical_request(request)), request)
    assert authorization.endswith(f"Signature={expected}")


def test_a_handoff_starts_a_new_run(model):
    from agents import Agent, Runner, function_tool

    weather = Agent(
        "weather", model=MODEL, instructions="Tell the weather.", tools=[function_tool(get_weather)]
    )
    triage = Agent("triage", model=MODEL, instructions="Pass it on.", handoffs=[weather])
    with (
        Script(call("transfer_to_weather"), call("get_weather", city="Lisbon"), ANSWER) as script,
        named("triage"),
    ):
        assert Runner.run_sync(triage, QUESTION).final_output == ANSWER
    assert script.trace.outline() == "triage\n  call: transfer_to_weather\nweather\n  call: get_weather"


def test_a_recorded_tool_does_not_run_in_a_replay(model, path):
    from langchain.agents import create_agent

    sent = []

    @recorded
    def send_email(to: str) -> str:
        """Send an email."""
        sent.append(to)
        return "Sent."

    model.steps = [("send_email", {"to": "ops"}), "Done."]
    for record in ("missing", "none"):
        with use_cassette(path, record=record):
            create_agent(f"openai:{MODEL}", tools=[send_email]).invoke({"messages": ["Tell ops."]})
    assert sent == ["ops"]


def test_a_code_agents_tool_has_its_http_recorded_at_the_default_concurrency(model, project):
    from tests.frameworks.programs import with_smolagents

    model.steps = with_smolagents.STEPS
    project.write("pyproject.toml", f'[tool.agentroute]\nrecord_hosts = ["127.0.0.1:{model.port}"]')
    project.write(
        "evals/weather.py",
        f'''
        import requests
        from agentroute_harness import Case, Suite, checks
        from tests.frameworks.programs.with_smolagents import ask

        def get_weather(city: str) -> str:
            """Return the weather.

            Args:
                city: The city's name.
            """
            return requests.get("{model.url}/weather").text

        cases = [Case(f"day-{{n}}", f"What is the weather on day {{n}}?") for n in range(4)]
        target = lambda question: ask("Be brief.", question, get_weather)
        suite = Suite("weather", target=target, cases=cases, checks=[checks.Contains("24C")])
        ''',
    )
    project.command("eval", "--record").expect(0)
    assert model.paths.count("/weather") == 4
    assert all(
        "127.0.0.1/weather" in project.read(f"cassettes/{name}")
        for name in project.cassettes()
        if "day-" in name
    )
    model.stop()
    project.command("eval").expect(0)


def test_the_command_runs_a_node_program(model, project):
    def run(instructions, *flags):
        in_packages = ["env", "-C", os.environ["NODE_PACKAGES"], *with_node.command(instructions, QUESTION)]
        return project.agentroute("proxy", "--cassette", "weather.yaml", *flags, "--", *in_packages)

    model.steps = CALL_THEN_ANSWER
    assert run("Be brief.", "--record").expect(0).stdout == ANSWER
    model.stop()
    assert run("Be brief.").expect(0).stdout == ANSWER
    assert "{+kind" in run("Be kind.").expect(1).stderr


def test_one_service_under_uvicorn_serves_concurrent_cases(model, project):
    model.steps = CALL_THEN_ANSWER
    project.write(
        "evals/weather.py",
        """
        import atexit, contextlib
        from agentroute_harness import Case, Suite, checks
        from tests.frameworks.programs.with_uvicorn import service

        running = contextlib.ExitStack()
        ask = running.enter_context(service())
        atexit.register(running.close)

        def is_its_own(outcome):
            return [run.prompt for run in outcome.trace.runs] == [outcome.case.input]

        cases = [Case(f"day-{n}", f"What is the weather on day {n}?") for n in range(12)]
        expected = [is_its_own, checks.CalledTools("get_weather")]
        target = lambda question: ask("Be brief.", question)
        suite = Suite("weather", target=target, cases=cases, checks=expected)
        """,
    )
    project.agentroute("eval", "--record", env={"PYTHONPATH": str(ROOT)}).expect(0)
    assert len(model.paths) == 24
    model.stop()
    project.agentroute("eval", env={"PYTHONPATH": str(ROOT)}).expect(0)
