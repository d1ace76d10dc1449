"""Reading what a simulated user's model wrote, and catching the ways in which it leaves its role."""

from __future__ import annotations

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from agentroute.errors import Retry

DONE = "[DONE]"

# Models that were trained on tau-bench's transcripts write its mark, whichever they are told to.
_DONE_MARK = re.compile(r"(?i:\[ ?done ?\]|### ?stop ?###)|^\W{0,4}DONE\W{0,4}$", re.MULTILINE)
_OWN_LABEL = re.compile(r"\A\W{0,4}(?:user|customer|me)\**:\**", re.IGNORECASE)
_AGENTS_LABEL = re.compile(
    r"^\W{0,4}(?:(?:support |the )?agent(?: replied)?|assistant|ai)\**:", re.IGNORECASE | re.MULTILINE
)
_AGENTS_PHRASE = re.compile(
    r"\b(?:how (?:can|may) I (?:help|assist)(?: you| today|\?)|(?:anything else|what) (?:I can|can I) "
    r"(?:help you|assist|help with|do for you)|(?:happy|glad) to (?:help|assist) you|"
    r"thank(?:s| you) for (?:contacting|reaching out to) us|as an AI\b|"
    r"I(?:.ve| have|.ll| will) (?:processed|process|issued|issue|refunded|refund|cancell?ed|cancel) your|"
    r"your (?:refund|order|request|booking) has been (?:processed|issued|cancell?ed|refunded))",
    re.IGNORECASE,
)
_SPEAKS_TO_THE_USER = re.compile(r"(?:^|[.!?:]\s+)You(?: are|'re| want| need| have)\b", re.MULTILINE)
_GREETING = re.compile(
    r"\A\W*(?:hi|hello|hey|good (?:morning|afternoon|evening))\b(?: there)?", re.IGNORECASE
)
_NOT_A_MESSAGE = " \t\r\n\u00a0\u200b\ufeff\"'`*_.-\u2026"

_COMPARED_LETTERS = 400
_MUCH_ALIKE = 0.75
_SHORTEST_ECHO = 30


class UserTurn(NamedTuple):
    """What the simulated user says next, and whether it then leaves."""

    text: str
    """The message for the agent. It is empty when the user only leaves."""
    is_last: bool


class TurnReader:
    """Makes one `UserTurn` of the model's answer, or raises `Retry` to have it answer again.

    It is the output validator of one run, and so remembers whether it has objected to a repetition.

    Args:
        said: The user's earlier messages.
        last_reply: The agent's latest reply.
    """

    def __init__(self, goal: str, said: Sequence[str], last_reply: str) -> None:
        self._goal = goal
        self._is_first = not said
        self._request = next((text for text in said if _letters(_GREETING.sub("", text))), "")
        self._last_reply = last_reply
        self._has_objected = False

    async def read(self, written: str) -> UserTurn:
        text, is_last = self._parts(written)
        if not text:
            if is_last:
                return UserTurn("", is_last=True)
            raise Retry("You wrote no message. Write what the user says next.")
        self._require_own_role(text)
        likeness = self._likeness_to_the_request(text)
        if is_last or self._has_objected:
            # To pass the request on again would have the agent do the job twice, and take the blame.
            if likeness == 1:
                return UserTurn("", is_last=True)
            is_suspect = False  # "Cancel the lamp" is much like "cancel the lamp oil", so now it is believed.
        else:
            is_suspect = likeness >= _MUCH_ALIKE
        if is_suspect or (likeness and _GREETING.match(text) and _GREETING.match(self._request)):
            self._has_objected = True
            raise Retry(
                f"Do not start again. If what you asked for is done, or cannot be, answer {DONE} alone. "
                "Otherwise reply to what the agent just said, with no greeting."
            )
        return UserTurn(text, is_last)

    def _parts(self, written: str) -> tuple[str, bool]:
        """The user's own words, and whether they end the conversation."""
        own, *imagined = _AGENTS_LABEL.split(written, maxsplit=1)
        if imagined and not own.strip(_NOT_A_MESSAGE):
            raise Retry("You wrote as the agent. You are the user: write only the user's next message.")
        pieces = _DONE_MARK.split(_OWN_LABEL.sub("", own))
        text = next((piece.strip() for piece in pieces if piece.strip(_NOT_A_MESSAGE)), "")
        # Nothing can have been settled before the agent has replied at all.
        return text, len(pieces) > 1 and not self._is_first

    def _require_own_role(self, text: str) -> None:
        phrase = _AGENTS_PHRASE.search(text)
        # A user may quote the agent, and a goal may ask for words like an agent's.
        is_quoted = phrase and (
            _letters(phrase[0]) in _letters(self._goal) or text[: phrase.start()].count('"') % 2
        )
        is_echo = len(text) >= _SHORTEST_ECHO and _letters(text) == _letters(self._last_reply)
        if is_echo or (phrase and not is_quoted):
            raise Retry("You spoke as the agent. You are the user, who came for help: write as the user.")
        if _SPEAKS_TO_THE_USER.search(self._goal) and _letters(self._goal) in _letters(text):
            raise Retry("You pasted your goal, which the agent must not see. Speak in your own words.")

    def _likeness_to_the_request(self, text: str) -> float:
        """From 0 to 1, how like the user's first request a text is. With other numbers it is another one."""
        if not self._request or set(re.findall(r"\d+", text)) != set(re.findall(r"\d+", self._request)):
            return 0.0
        first, second = (_letters(_GREETING.sub("", each)) for each in (self._request, text))
        if first == second:
            return 1.0
        matcher = SequenceMatcher(None, first[:_COMPARED_LETTERS], second[:_COMPARED_LETTERS], autojunk=False)
        return min(matcher.ratio(), 0.99)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))
