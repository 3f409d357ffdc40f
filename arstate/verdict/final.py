"""The total gain of a study, from a number of pairs that does not depend on what they show."""

import math
from random import Random
from statistics import median

from arstate.verdict.model import Bench, Memory, Rules, Verdict
from arstate.verdict.stats import estimate
from arstate.verdict.trial import Trial

Z95 = 1.96
SECONDS = 180
MOST_PAIRS = 20
WIDEST = 100  # as a logarithm: a wider interval says nothing


def confirm(bench: Bench, rng: Random, memory: Memory, rules: Rules) -> Verdict:
    """Measure "candidate" against "best" on fresh seeds, with a 95% interval."""
    trial = Trial(bench, rng, memory, rules)
    trial.measure_pair()
    trial.measure_pair()
    exact = memory.method == "exact" and all(first == second for first, second in trial.values.values())
    if not exact:
        trial.note(method="paired")
    if not exact and rules.measure_for != 0:
        affordable = min(int(SECONDS / trial.plan.pair_seconds), trial.plan.most_pairs, MOST_PAIRS)
        for _ in range(2, max(affordable, 3 if trial.plan.slow else 6)):
            trial.measure_pair()

    value = median(trial.values["candidate"])
    if not exact and min(map(min, trial.values.values())) > 0:
        # A machine that changes speed changes the difference between the sides, but not their ratio.
        found = estimate(trial.gains({side: list(map(math.log, values)) for side, values in trial.values.items()}))
        width = found.width(Z95)
        start = value / math.exp(trial.sign * found.mean)
        ends = [value * math.exp(end) for end in (-width, width) if width < WIDEST]
    else:
        found = estimate(trial.gains(trial.values))
        width = 0 if exact else found.width(Z95)
        start = value - trial.sign * found.mean
        ends = [value + end for end in (-width, width) if width < math.inf]

    reason = "tie" if exact else "inconclusive"
    if abs(found.mean) > width:
        reason = "better" if found.mean > 0 else "worse"
    return trial.verdict(reason, value, start, ends)
