"""Whether a candidate beats the best so far, with the measuring that makes the best use of a night.

Pure arithmetic on samples: the caller runs the benchmark and stores the memory. See docs/verdicts.md.
"""

from arstate.verdict.baseline import calibrate, describe
from arstate.verdict.decision import judge
from arstate.verdict.final import confirm
from arstate.verdict.model import Bench, Memory, Rules, Side, Verdict
from arstate.verdict.plan import longest

__all__ = ["Bench", "Memory", "Rules", "Side", "Verdict", "calibrate", "confirm", "describe", "judge", "longest"]
