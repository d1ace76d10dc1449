import shutil
from pathlib import Path

from agentroute_harness import Script, SimulatedUser, call
from evals.bookings import Book, desk

ROOT = Path(__file__).parents[2]


def test_a_guest_who_gives_the_number_and_leaves_is_still_served():
    sides = {
        "simulated-user": ["Please cancel my table.", "It is number 17. [DONE]"],
        "booking-desk": ["What is its number?", call("cancel_booking", number=17), "It is cancelled."],
    }
    with Script(agents=sides):
        outcome = SimulatedUser("claude-haiku-5.5").run(desk, "Cancel booking 17.", deps=Book())

    assert outcome.deps.guests == {23: "Lindqvist"}


def test_the_judge_has_been_checked_on_labels_that_say_a_model_gave_them(project):
    for folder in ("evals", "cassettes/judges"):
        shutil.copytree(ROOT / folder, project.root / folder, ignore=shutil.ignore_patterns("__pycache__"))

    text = project.command("judge", "check", "evals/bookings.py").expect(0).text

    assert "labels (model-labelled): sensitivity" in text
    assert "$0.00 on 0 calls" in text
