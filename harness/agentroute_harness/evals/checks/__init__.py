"""The built-in checks. Each is a claim about an outcome; a failure says what it expected and what it got.

Example:
    Suite("capitals", target=agent, cases="capitals.csv", checks=[checks.Contains(), checks.MaxTurns(1)])
"""

from ..judge import Judge
from .limits import MaxCost, MaxSeconds, MaxTokens, MaxTurns
from .output import Contains, Equals, Fields, Matches, NotContains
from .tools import CalledTools, NeverCalled
from .wrappers import AtLeast, Critical

__all__ = [
    "AtLeast",
    "CalledTools",
    "Contains",
    "Critical",
    "Equals",
    "Fields",
    "Judge",
    "Matches",
    "MaxCost",
    "MaxSeconds",
    "MaxTokens",
    "MaxTurns",
    "NeverCalled",
    "NotContains",
]
