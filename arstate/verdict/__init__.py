"""Whether a candidate beats the best so far, with the measuring that makes the best use of a night.

Pure arithmetic on samples: the caller runs the benchmark and stores the memory. docs/verdicts.md has the rules, and
benchmarks/nights.py scores any change to them.
"""

from arstate.verdict.baseline import calibrate
from arstate.verdict.final import confirm
from arstate.verdict.judging import judge
from arstate.verdict.model import Bench, Memory, Rules, Side, Verdict
from arstate.verdict.plan import describe, longest

__all__ = ["Bench", "Memory", "Rules", "Side", "Verdict", "calibrate", "confirm", "describe", "judge", "longest"]
