"""Noticing that a target answered from a cache of its own, so that the agent was never watched."""

from __future__ import annotations

from ..cassettes.cassette import Cassette
from ..cassettes.files.storage import read_if_sound
from ..files import shown
from ..transcript.view import views_of
from .answers import holds_an_answer, is_passage
from .outcome import NoVerdict, Outcome

TURN_IT_OFF = "Turn the target's cache off for evals"


def require_no_cache(outcome: Outcome, cassette: Cassette) -> None:
    """Raise NoVerdict if no model was called, yet the reply is a model's answer in the cassette.

    Another reply, or a mere label, is taken to come from a rule: a change to the agent like any other.
    """
    if outcome.trace.runs or outcome.trace.unread_calls:
        return
    stored = read_if_sound(cassette.path)
    runs = [run for run in stored.runs if run.role == "agent"] if stored else []
    if is_passage(outcome.text) and holds_an_answer(outcome.replies, views_of(runs)):
        cassette.session.keep_unplayed()
        raise NoVerdict(
            f"the target gave the model's recorded answer and called no model. {TURN_IT_OFF}. "
            f"If a rule now gives that answer, delete {shown(cassette.path)}"
        )
