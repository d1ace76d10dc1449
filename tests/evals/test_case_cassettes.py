"""What closing a case's cassette keeps, and what it says of the attempt."""

import json

import pytest

from tests.support.server import call, last_text, say

SDK = """
import httpx2, openai, os
def ask(prompt):
    options = {"base_url": os.environ["AGENTROUTE_BASE_URL"], "http_client": httpx2.Client(verify=False)}
    with openai.OpenAI(api_key="-", **options) as client:
        reply = client.chat.completions.create(model="m", messages=[{"role": "user", "content": prompt}])
    return reply.choices[0].message.content
"""
RULING = json.dumps({"reason": "Fine.", "passed": True})


def recordings(evals):
    return [case["attempts"][0]["recording"] for case in evals.cases.values()]


def test_faults_in_a_case_delete_no_recording(evals, project, server):
    target = """
        from agentroute_harness import Faults
        def twice(prompt):
            first = agent.run(prompt).output
            with {block}:
                try:
                    agent.run("and again")
                except ErrorModel:
                    pass
            return first
    """
    evals.suite(target.format(block="threading.Lock()"), target="twice", cases="echoes(1)")
    evals.run(0, "--record")
    (name,) = project.cassettes()
    before = project.read(f"cassettes/{name}")

    evals.suite(target.format(block="Faults().server_error(401)"), target="twice", cases="echoes(1)")
    evals.run(0, "--record")

    assert (project.read(f"cassettes/{name}"), len(server.requests)) == (before, 2)


def test_the_cap_holds_a_sync_sdk_at_any_concurrency(evals, server):
    server.delay = lambda request: 0.02
    evals.suite(SDK, target="ask", cases="echoes(20)")

    evals.run(3, "--record", "--concurrency", "20", "--max-spend", "0.002")

    assert len(server.requests) == evals.report["spent_calls"] == 2


def test_the_judges_client_is_imported_before_any_case_records(evals, project, server):
    """An SDK on another thread would else meet httpx half imported."""
    server.answer = lambda request: RULING
    target = "import sys\ndef has_httpx(prompt):\n    return str('httpx' in sys.modules)"
    evals.suite(target, target="has_httpx", checks="[checks.Equals('True'), Judge('Good.', model='j')]")

    project.agentroute("eval", "--record").expect(0)


def test_the_digest_is_that_of_the_paid_replies(evals, server):
    server.answer = lambda request: RULING if request["model"].endswith("j") else last_text(request)
    evals.suite(cases="echoes(2)", checks="[Judge('Good.', model='vendor/j')]")

    live = recordings(evals.run(0, "--record"))
    assert recordings(evals.run(0)) == recordings(evals.run(0, "--record")) == live
    assert len(set(live + recordings(evals.run(0, "--rerecord")))) == 4


def test_a_judge_with_no_ruling_is_asked_again_and_the_target_is_not(evals, server):
    def answering(ruling):
        return lambda request: ruling if request["model"].endswith("j") else last_text(request)

    evals.suite(cases="echoes(1)", checks="[Judge('Good.', model='vendor/j')]")
    server.answer = answering(say("Half a rul", finish="length"))
    evals.run(3, "--record")
    assert evals.run(3).cases["c0"]["attempts"][0]["status"] == "ungraded"

    server.answer = answering(RULING)
    evals.run(0, "--record")

    assert sum(not request["model"].endswith("j") for request in server.requests) == 1
    evals.run(0)


@pytest.mark.parametrize(
    "reply", [say("say", finish="length"), call("look")], ids=["cut off", "never answers"]
)
def test_a_model_that_gives_out_after_an_edit_replaces_the_old_recording(evals, project, server, reply):
    evals.suite(cases="echoes(1)")
    evals.run(0, "--record")
    project.edit("evals/echo.py", '"Be brief."', '"Go on.", max_turns=2')
    server.answer = lambda request: reply

    evals.run(1, "--record")

    assert "Be brief." not in project.read("cassettes/evals/echo/default/c0.yaml")
    assert evals.run(1).cases["c0"]["attempts"][0]["status"] == "error"


def test_a_renamed_case_or_suite_takes_over_its_recordings_with_no_baseline(evals, project, server):
    evals.suite('agent = agent.clone(name="echo")', repeats=2)
    evals.run(0, "--record")
    paid = len(server.requests)

    for old, new in [('f"c{n}"', 'f"case-{n}"'), ("'echo'", "'repeat'")]:
        project.edit("evals/echo.py", old, new)
        assert "It looks renamed from eval echo" in " ".join(evals.run(3).text.split())
        evals.run(0, "--record")
        evals.run(0)

    assert len(server.requests) == paid
    recordings = [attempt["recording"] for case in evals.cases.values() for attempt in case["attempts"]]
    assert len(set(recordings)) == paid == 6


def test_a_suite_takes_nothing_from_one_that_is_still_there(evals, project, server):
    evals.suite()
    evals.run(0, "--record")
    project.write("evals/twin.py", project.read("evals/echo.py").replace("'echo'", "'twin'"))

    evals.run(0, "--record", "evals/twin.py")

    assert len(server.requests) == 6


def test_what_a_suite_records_as_it_is_imported_counts_towards_the_cap(evals, server):
    evals.suite("""
        from agentroute_harness import use_cassette
        with use_cassette("cassettes/setup.yaml"):
            agent.run("Make up some cases.")
    """)

    evals.run(3, "--record", "--max-spend", "0.002")

    assert len(server.requests) == 2
