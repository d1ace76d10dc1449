"""Cases whose ids shift or swap while their inputs stay."""

import pytest

from tests.support.server import last_text

TEMPLATE = "def ask(text):\n    return agent.run(f'Please {text}.')"
ORDERS = {
    "inserted": ["new", "say 1", "say 10", "say 2"],
    "swapped": ["say 10", "say 1", "say 2"],
    "reversed and added to": ["say 2", "new", "say 10", "say 1"],
    "removed": ["say 10", "say 2"],
}


@pytest.fixture
def numbered(evals):
    """Write a suite whose ids are the numbers of its rows."""

    def write(inputs=("say 1", "say 10", "say 2"), setup="", **options):
        cases = f"[Case(f'c{{n}}', text, expected=text) for n, text in enumerate({inputs!r})]"
        usual = {"gate": "Gate(samples=1, max_missing=1)", "checks": "[lambda outcome: outcome.text != 'no']"}
        evals.suite(setup, cases=cases, **usual | options)

    return write


def recordings(evals):
    return {case["input"]: [each["recording"] for each in case["attempts"]] for case in evals.cases.values()}


def paid_for(server):
    prompts = {last_text(request) for request in server.requests}
    server.forget()
    return prompts


@pytest.mark.parametrize("order", ORDERS.values(), ids=ORDERS)
def test_they_take_over_their_recordings_and_baseline(evals, numbered, project, server, order):
    numbered(repeats=2)
    before = recordings(evals.run(0, "--record", "--accept"))
    server.forget()
    numbered(order, repeats=2)

    for flags in (["--record"], [], ["--accept"], []):
        now = recordings(evals.run(0, *flags))
        assert all(now[text] == before[text] for text in order if text != "new")
        assert evals.first["comparison"]["exact"] >= len(before.keys() & order)
        project.command("cassette", "prune").expect(0)

    assert paid_for(server) == {"new"} & set(order)
    names = [f"evals/echo/default/c{n}{repeat}.yaml" for n in range(len(order)) for repeat in ("+2", "")]
    assert project.cassettes() == names


def test_each_is_gated_on_its_own_line(evals, numbered, project, server):
    server.answer = lambda request: "no" if last_text(request) == "say 1" else last_text(request)
    numbered()
    evals.run(0, "--record", "--accept")
    numbered(ORDERS["swapped"])
    assert evals.run(0).first["comparison"]["exact"] == 3

    server.answer = lambda request: "no"
    evals.run(1, "--rerecord", "-k", "c0")
    assert evals.findings["broken"] == ["c0"]


def test_a_row_that_was_removed_is_missed_though_another_has_its_id(evals, numbered):
    numbered()
    evals.run(0, "--record", "--accept")
    numbered(ORDERS["removed"], gate="Gate(samples=1)")

    assert evals.run(1).findings == {"missing": ["former c0"]}


def test_cases_with_one_input_keep_their_order(evals, numbered, server):
    rows = [*"abcdefghi", "same", "same"]
    numbered(rows)
    evals.run(0, "--record", "--accept")
    before = [case["attempts"][0]["recording"] for case in evals.cases.values()]
    numbered(["new", *rows])

    assert evals.run(0, "--record").first["comparison"]["exact"] == len(rows)
    assert [case["attempts"][0]["recording"] for case in evals.cases.values()][1:] == before


def test_a_part_can_be_accepted_and_the_rows_moved_again(evals, numbered, server):
    numbered()
    evals.run(0, "--record", "--accept")
    numbered(ORDERS["inserted"])
    evals.run(0, "--record", "-k", "c0")
    server.forget()
    evals.run(0, "--accept", "-k", "c2")
    evals.run(0)

    numbered(["newer", *ORDERS["inserted"]])
    evals.run(0, "--record", "--accept")

    assert evals.run(0).figures["passed"] == 5
    assert paid_for(server) == {"newer"}


@pytest.mark.parametrize("order", ORDERS.values(), ids=ORDERS)
@pytest.mark.parametrize("target", ["agent", "ask"])
def test_with_no_baseline_they_take_over_their_recordings(evals, numbered, server, order, target):
    numbered(setup=TEMPLATE, target=target, repeats=2)
    before = recordings(evals.run(0, "--record"))
    server.forget()
    numbered(order, TEMPLATE, target=target, repeats=2)

    evals.run(0, "--record", "--concurrency=1")

    now = recordings(evals.run(0))
    assert all(now[text] == before[text] for text in order if text != "new")
    assert all("new" in prompt for prompt in paid_for(server))


def test_a_recording_outlasts_the_command_that_replaced_its_file(evals, numbered, server):
    numbered()
    evals.run(0, "--record")
    server.forget()
    numbered(ORDERS["inserted"])

    evals.run(0, "--record", "-k", "c0")
    evals.run(0, "--record", "--workers=2")

    assert paid_for(server) == {"new"}


@pytest.mark.parametrize("target", ["agent", "lambda text: agent.run('Tell a joke.') and text"])
def test_a_new_case_copies_no_sample_from_one_that_makes_the_same_request(evals, numbered, server, target):
    numbered(["one", "two"], target=target)
    evals.run(0, "--record")
    numbered(["one", "two", "one"], target=target)

    evals.run(0, "--record")

    assert len(server.requests) == 3
