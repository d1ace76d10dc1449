"""`SimulatedUser`: a model that talks to the target until its goal is settled."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import Any

from agentroute.agent import Agent
from agentroute.blocking import run_blocking
from agentroute.models.base import Message, ModelChoice, assistant_message
from agentroute.models.resolve import resolve_chain
from agentroute.models.settings import Settings, check_settings
from agentroute.prompt import user_message

from ...calls.log import watching
from ...calls.runs import acting_as
from ..cases import is_chat
from ..dialogue import Dialogue, Target
from ..errors import ErrorSuite
from ..outcome import Outcome, no_verdict_on_failure
from ..values import as_text
from .turns import DONE, TurnReader, UserTurn

__tracebackhide__ = True

_ROLE = f"""\
You play a user who is chatting with an AI agent. Write only the user's next message, in brief.
Never write as the agent.
Give details when they are asked for, and make up none that your goal does not give.
Once the agent has finished what you came for, or clearly will not, answer {DONE} and nothing else.
If you have only just agreed to something, wait until the agent has done it."""

_OPENING = "The chat is open. Write your first message to the agent."
_NEXT = f"Write your next message as the user, or {DONE} alone if your goal is settled."
_RETRIES = 2


@dataclass(frozen=True)
class SimulatedUser:
    """A model that plays a user with a goal, which the agent never sees.

    In `Suite(user=...)` each case's input is the goal. It is recorded like any call, and counted apart from
    the agent.

    Example:
        user = SimulatedUser("claude-haiku-5.5", max_turns=6, persona="You are in a hurry.")
        outcome = user.run(support, "You want order 12 refunded.", deps=Shop())
        assert outcome.deps.refunded == [12] and not outcome.out_of_turns

    Args:
        max_turns: How many messages the user may send.
        persona: How this user behaves, whatever the goal.
    """

    model: ModelChoice
    _: KW_ONLY
    max_turns: int = 10
    persona: str = ""
    settings: Settings | None = None

    def __post_init__(self) -> None:
        if type(self.max_turns) is not int or self.max_turns < 1:
            raise ErrorSuite(
                f"SimulatedUser's max_turns is a whole number, 1 or more. Got {self.max_turns!r}."
            )
        if not isinstance(self.persona, str):
            raise ErrorSuite(f"SimulatedUser's persona is text. Got {self.persona!r:.80}.")
        resolve_chain(self.model, api_key=None, base_url=None)
        check_settings(self.settings)

    def run(self, target: Target, goal: Any, *, deps: Any = None) -> Outcome:
        """Hold one conversation, as in a test. Inside an event loop, use `arun`.

        Raises `NoVerdict` if the model cannot be made to play its part.

        Args:
            target: An agent, or a function that takes the messages so far and returns its reply.
        """
        return run_blocking(lambda: self.arun(target, goal, deps=deps))

    async def arun(self, target: Target, goal: Any, *, deps: Any = None) -> Outcome:
        """Hold one conversation, as `await user.arun(agent, goal)`. It takes the arguments of `run`."""
        with watching() as log:
            dialogue = Dialogue(target, deps, log.trace)
            await self.talk(dialogue, goal)
        return dialogue.outcome()

    async def talk(self, dialogue: Dialogue, goal: Any) -> None:
        """Take the user's side of `dialogue` to its end."""
        dialogue.goal = goal = goal_text(goal)
        instructions = "\n\n".join(filter(None, [_ROLE, self.persona, f"Your goal:\n{goal}"]))
        player = Agent(
            "simulated-user",
            model=self.model,
            instructions=instructions,
            settings=self.settings,
            retries=_RETRIES,
        )
        said: list[str] = []
        reply, seen = "", [user_message(_OPENING)]
        # After the last reply it is asked once more, to learn whether the turns were enough.
        while (turn := await _next_turn(player, seen, TurnReader(goal, said, reply))).text:
            if len(said) == self.max_turns:
                dialogue.out_of_turns = True
                return
            # "Yes, go ahead" often comes with the mark, and the agent must still get to act on it.
            reply = await dialogue.say(turn.text)
            if turn.is_last:
                return
            said.append(turn.text)
            seen += [assistant_message(turn.text), user_message(f"The agent replied:\n{reply}\n\n{_NEXT}")]


def goal_text(goal: Any) -> str:
    """A goal as the model is told it. Raises `ValueError` for what cannot be a goal."""
    if is_chat(goal):
        raise ValueError("a simulated user's goal is a description, and not chat messages")
    if goal is None or not (text := as_text(goal)).strip():
        raise ValueError("a simulated user needs a goal")
    return text


async def _next_turn(player: Agent[Any], seen: list[Message], reader: TurnReader) -> UserTurn:
    with acting_as("user"), no_verdict_on_failure("the simulated user gave no usable message"):
        turn: UserTurn = (await player.clone(validators=[reader.read]).arun(messages=seen)).output
    return turn
