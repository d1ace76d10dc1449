"""The gate's statistics: which samples to take, and what they show.

Everything here is a pure function of its arguments, so a replay reaches the verdict that the recording did.
Start at `Referee`. docs/gate-method.md gives the method and its measured error rates.
"""

from .estimates import paired_p_value, pass_all_k, pass_at_k, wilson_interval
from .evidence import Evidence, Sample, Spread, Tally, evidence_from
from .referee import Referee
from .rules import Rules
from .verdict import CaseVerdict, Change, Shift, TallyChange, Verdict

__all__ = [
    "CaseVerdict",
    "Change",
    "Evidence",
    "Referee",
    "Rules",
    "Sample",
    "Shift",
    "Spread",
    "Tally",
    "TallyChange",
    "Verdict",
    "evidence_from",
    "paired_p_value",
    "pass_all_k",
    "pass_at_k",
    "wilson_interval",
]
