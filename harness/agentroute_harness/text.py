"""Putting numbers and untrusted text into messages for people."""

from __future__ import annotations

import re
import shlex
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from agentroute.usage import Usage

_CONTROL = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def visible(text: str) -> str:
    """`text` with control characters written as escapes, so that none can drive a terminal."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def command_line(words: Iterable[str], platform: str = sys.platform) -> str:
    """A command for the user to paste into their shell."""
    if platform != "win32":
        return shlex.join(words)
    return " ".join(word if re.fullmatch(r"[\w./\\:+-]+", word) else _double_quoted(word) for word in words)


def _double_quoted(word: str) -> str:
    """cmd.exe ignores single quotes. A doubled quote stands for one, there and in PowerShell."""
    # Backslashes escape only a quote that follows them.
    escaped = re.sub(r'(\\+)(?="|\Z)', r"\1\1", word).replace('"', '""')
    return f'"{escaped}"'


def one_line(text: str, width: int) -> str:
    """`text` made visible on a single line of at most `width` characters."""
    line = visible(text[: width + 1]).replace("\n", "\\n").replace("\t", "\\t")
    return line if len(line) <= width else line[: width - 1] + "…"


def steady_text(text: str) -> str:
    """`text` without the memory addresses of default reprs, which are new in each process."""
    return re.sub(r" at 0x[0-9a-fA-F]+", "", text)


def plain_spelling(name: str) -> str:
    """The same for `max_output_tokens`, as an SDK's method takes it, and `maxOutputTokens`, as it is sent."""
    return name.replace("_", "").lower()


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def chance(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.2g}"


def money(usd: float | None) -> str:
    """Dollars, with enough digits to tell small sums apart."""
    if usd is None:
        return "unknown"
    if usd == 0 or abs(usd) >= 1:
        return f"${usd:,.2f}"
    digits = next((places for places in range(2, 9) if abs(usd) >= 10 ** (2 - places)), 9)
    whole, _, fraction = f"{usd:.{digits}f}".partition(".")
    return f"${whole}.{fraction.rstrip('0'):0<2}"


def money_spent(usage: Usage) -> str:
    """What was paid, which is only a lower bound if some call had no price, or its bill never arrived."""
    if not usage.unpriced_calls:
        return money(usage.total_cost_usd)
    return f"at least {money(usage.total_cost_usd)}" if usage.total_cost_usd else "an unknown sum"


def forecast(calls: int, usd: float | None) -> str:
    return f"{count(calls, 'call')}, {'cost unknown' if usd is None else f'about {money(usd)}'}"
