"""The total gain of a study, from a number of pairs that does not depend on what they show."""

import math
import random

from arstate.verdict import plan
from arstate.verdict.model import Bench, Memory, Rules, Verdict
from arstate.verdict.stats import estimate, typical
from arstate.verdict.trial import Trial

Z95 = 1.96


def confirm(bench: Bench, rng: random.Random, memory: Memory, rules: Rules) -> Verdict:
    """Measure "candidate" against "best" on fresh seeds, with a 95% interval. The memory is left as it is."""
    trial = Trial(bench, rng, memory, rules)
    trial.measure_pair()
    trial.measure_pair()
    exact = memory.method == "exact" and len(set(trial.pairs())) == 1
    if not exact and rules.measure_for != 0:
        count = 3 if plan.is_slow(memory, rules) else min(plan.most_pairs(memory, rules) // 2, 20)
        while len(trial.pairs()) < max(count, 3):
            trial.measure_pair()
    pairs = trial.pairs()
    if exact:
        gain = trial.sign * (pairs[0][1] - pairs[0][0])
        reason = "better" if gain > 0 else "worse" if gain else "tie"
        return trial.verdict(reason, pairs[0][1], gain, (gain, gain))
    relative = all(best * pairs[0][0] > 0 and best * new > 0 for best, new in pairs)
    found = estimate([math.log(new / best) if relative else new - best for best, new in pairs])
    change = found.mean
    interval = found.interval(Z95)
    if relative:
        side = math.copysign(1, pairs[0][0])
        change = side * math.expm1(change)
        if interval:
            low, high = sorted(side * math.expm1(end) for end in interval)
            interval = (low, high)
    reason = "inconclusive"
    if interval and interval[0] * interval[1] > 0:
        reason = "better" if trial.sign * change > 0 else "worse"
    samples: dict[str, list[float]] = {side: values for side, values in trial.values.items()}
    value = typical(samples["candidate"])
    return Verdict(reason == "better", reason, value, change, interval, relative, "paired", samples, memory, memory)
