"""The statistics of evals: which samples to take, and what they show.

Nothing here reads a file or depends on chance, so a replay reaches the verdict that the recording did.
Start at `Referee` for the gate, and at `Contest` for choosing among candidates. docs/gate-method.md gives the
methods and their measured error rates.
"""

from .candidates import Candidate, Score, Standing
from .contest import Choice, Contest, Side
from .estimates import paired_p_value, pass_all_k, pass_at_k, wilson_interval
from .evidence import Evidence, Sample, Spread, Tally, evidence_from
from .referee import Referee
from .rules import Rules
from .verdict import CaseVerdict, Change, SuiteVerdict, TallyChange, TotalVerdict

__all__ = [
    "Candidate",
    "CaseVerdict",
    "Change",
    "Choice",
    "Contest",
    "Evidence",
    "Referee",
    "Rules",
    "Sample",
    "Score",
    "Side",
    "Spread",
    "Standing",
    "SuiteVerdict",
    "Tally",
    "TallyChange",
    "TotalVerdict",
    "evidence_from",
    "paired_p_value",
    "pass_all_k",
    "pass_at_k",
    "wilson_interval",
]
