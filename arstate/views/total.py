"""What the keeps have gained in all: the one figure that every view shows, from the best evidence there is."""

import math
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from arstate import text
from arstate.log.model import Final, Run, Segment


class Total(NamedTuple):
    """`start` and `best` are values that agree with the change, so that a view may show them beside it."""

    change: float
    relative: bool
    start: float
    best: float
    final: Final | None = None  # if `finalize` measured it
    estimated: bool = False  # if the recorded values of baseline and best would give another figure

    def words(self) -> str:
        """Only the final measurement has an interval."""
        return text.change(self.change, self.final.interval if self.final else (), self.relative)


def of(segment: Segment, finals: Iterable[Final] = ()) -> Total | None:
    """None until something is kept. A final measurement counts for as long as its best is still the best."""
    bests = segment.bests
    baseline = segment.baseline
    if not baseline or not any(run.is_experiment and run is not baseline for run in bests):
        return None
    best = bests[-1]
    if baseline.metric is None or best.metric is None:
        return None
    final = {final.best: final for final in finals}.get(best.number)
    if final and final.change is not None:
        start, end = final.values or (_start(best.metric, final.change, final.relative), best.metric)
        return Total(final.change, final.relative, start, end, final)

    start = baseline.metric
    if segment.measured and (ratio := ratios(bests).get(best)):
        start = best.metric / ratio
    elif segment.measured:  # where ratios mean nothing, leave out the steps that no experiment made
        steps = (pair for pair in pairwise(bests) if not pair[1].is_experiment)
        start += sum((after.metric or 0) - (before.metric or 0) for before, after in steps)
    estimated = not agree(start, baseline.metric)
    if not estimated:
        start = baseline.metric
    return Total((best.metric - start) / (abs(start) or 1), start != 0, start, best.metric, estimated=estimated)


def _start(best: float, change: float, relative: bool) -> float:
    if not relative:
        return best - change
    return best / (1 + math.copysign(1, best) * change or 1)


def ratios(runs: list[Run]) -> dict[Run, float]:
    """Each measured run as a multiple of the baseline, by the changes that lead to it. Empty if a keep has none.

    Recorded values also move with the machine's load and with the user's own commits. Measured changes do not.
    """
    found = {}
    best = last_gain = 1.0
    for run in runs:
        ratio = best
        if run.is_experiment:
            # A simplification is measured against the last true gain, so that small losses cannot add up.
            rival = last_gain if run.reason == "no_worse" else best
            change = run.change
            ratio = 0 if change is None or run.absolute else rival * (1 + change)
        usable = 1e-30 < ratio < 1e30 and 0 < (run.metric or 0) < 1e200
        if usable:
            found[run] = ratio
        if run.status == "keep" and run.measured:
            if not usable:
                return {}
            best = ratio
            if run.reason != "no_worse":
                last_gain = ratio
    return found


def agree(one: float, other: float) -> bool:
    """Changes are recorded to six digits, so their product is never quite exact."""
    return math.isclose(one, other, rel_tol=1e-4)
