"""Think blocks: the reasoning that some models write ahead of their answer, in the same text."""

from __future__ import annotations

import re

_CLOSING_TAG = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<thought>": "</thought>",
    "<seed:think>": "</seed:think>",
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
}
_OPENING_TAGS = tuple(_CLOSING_TAG)
_SPACE = re.compile(r"\s*")
# Some chat templates put the opening tag in the prompt, so that only the closing one is in the reply. An
# answer may also speak of that tag. The first five choices step over text in which it is only quoted.
_LONE_CLOSING_TAG = re.compile(
    r"""
      ^[ \t]* (?P<fence>```|~~~) [^`\n]*\n (?s:.*?) ^[ \t]* (?P=fence)    # A code block.
    | `[^`\n]+`                                                           # Code in a line.
    | (?<!\w) "(?:\\.|[^"\\\n])*+"                                        # A string.
    | \A</think>[ ][a-z]                                                  # The first word of a sentence.
    | \\"                                                                 # A quote that opens no string.
    | (?<![ \t'(\[{]) (?P<tag></think>)                                   # The tag, unless it is a word
      (?! [,.;:)\]}”»] | </ | [*_]++(?!\w) )                              # of a sentence, or in brackets.
    """,
    re.MULTILINE | re.VERBOSE,
)


def without_thinking(text: str) -> str:
    """`text` without its leading think blocks. A block that is never closed takes the whole text."""
    if "</think>" not in text and not text.lstrip().startswith(_OPENING_TAGS):
        return text
    blocks = ThinkingFilter()
    answer = blocks.feed(text) + blocks.finish()
    if answer != text:
        return answer
    tag = next((found for found in _LONE_CLOSING_TAG.finditer(text) if found["tag"]), None)
    return text[tag.end() :].lstrip() if tag and "<think>" not in text[: tag.start()] else text


class ThinkingFilter:
    """Takes the leading think blocks out of one reply's text as it streams.

    It holds back text for as long as that might be the start of a tag. Once the answer has begun,
    everything passes.
    """

    def __init__(self) -> None:
        self._blank: list[str] = []
        self._held = ""
        self._closing_tag: str | None = None
        self._has_thought = False
        self._is_answering = False

    def feed(self, piece: str) -> str:
        """The part of the answer that `piece` makes certain."""
        if self._is_answering:
            return piece
        text, at = self._held + piece, 0
        while True:
            if self._closing_tag:
                end = text.find(self._closing_tag, at)
                if end < 0:
                    self._held = text[at:][-len(self._closing_tag) :]
                    return ""
                at, self._closing_tag = end + len(self._closing_tag), None
            space = _SPACE.match(text, at)
            assert space
            self._blank.append(space[0])
            at = space.end()
            opening = next((tag for tag in _CLOSING_TAG if text.startswith(tag, at)), None)
            if not opening:
                break
            at, self._closing_tag, self._has_thought = at + len(opening), _CLOSING_TAG[opening], True
        self._held = text[at:]
        if any(tag.startswith(self._held) for tag in _CLOSING_TAG):
            return ""
        self._is_answering = True
        return self.finish()

    def finish(self) -> str:
        """What was held back, now that the text has ended. Blank space around a block goes with it."""
        held = self._held if self._has_thought else "".join([*self._blank, self._held])
        self._blank, self._held = [], ""
        return "" if self._closing_tag else held
