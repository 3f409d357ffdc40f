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
    found = estimate(trial.gains(trial.values))
    gain = found.mean
    width = 0 if exact else found.width(Z95)
    if not exact and min(map(min, trial.values.values())) > 0:
        # A machine that changes speed changes the difference between the sides, but not their ratio.
        logs = {side: list(map(math.log, values)) for side, values in trial.values.items()}
        found = estimate(trial.gains(logs))
        start = value / math.exp(trial.sign * found.mean)
        gain = trial.sign * (value - start)
        width = found.width(Z95) * math.hypot(value, start) / math.sqrt(2)

    reason = "tie" if exact else "inconclusive"
    if gain and (exact or abs(found.mean) > found.width(Z95)):
        reason = "better" if gain > 0 else "worse"
    return trial.verdict(reason, value, gain, width)
