"""The baseline: its value, its noise, and where the noise comes from."""

from itertools import pairwise
from random import Random
from statistics import median, median_low

from arstate.verdict.model import Bench, Memory, Rules, Verdict
from arstate.verdict.trial import Trial

MOST_SECONDS = 90
MOST_EXECUTIONS = 12
MOST_WHILE_EQUAL = 6
STEADY = 0.002  # executions on one seed that agree to this fraction count as fixed by it
MEDIAN_SIZE = 0.67  # of Gaussian noise, in standard deviations


def calibrate(bench: Bench, rng: Random, rules: Rules) -> Verdict:
    """Measure side "best" alone. `if_kept` is the first memory."""
    trial = Trial(bench, rng, Memory("exact", 0), rules)
    exact = not (rules.noisy or rules.timed)
    fewest = 1 if rules.measure_for == 0 and rules.noisy else 3
    end = bench.now() + (MOST_SECONDS if rules.measure_for is None else min(rules.measure_for, MOST_SECONDS))
    seed = trial.fresh_seed()
    values: list[float] = []
    for count in range(MOST_EXECUTIONS):
        if (count >= fewest and bench.now() >= end) or (exact and count == MOST_WHILE_EQUAL):
            break
        trial.seeds.append(seed + count // 2)  # each seed twice
        values.append(trial.measure("best"))
        exact &= values[-1] == values[0]

    trial.note(method="exact" if exact else "paired", value=median(values), seed=seed)
    if not exact and len(values) > 2:
        # The largest step is left out, so that neither a cold first execution nor a spike passes for noise.
        steps = [abs(one - other) for one, other in pairwise(values)]
        on_one_seed = max(sorted(steps[::2])[:-1] or steps[:1])
        across_seeds = median_low(steps[1::2])
        is_seeded = on_one_seed <= max(STEADY * abs(values[0]), across_seeds / 20) and not rules.timed
        if is_seeded:
            trial.note(method="seeded")
        # A machine's noise often gives a few steps a ratio of five by chance, and two steps one of twenty.
        if across_seeds > (5 if is_seeded else 20) * on_one_seed and (is_seeded or len(steps) > 2):
            # The noise that counts is then how an edit's effect varies with the seed, which only edits can show.
            trial.note(value=values[1], uses_seed=True)
        else:
            step = max(median_low(steps), median(steps) / 3)  # the smaller of just two may be tiny by chance
            trial.note(spread=step / MEDIAN_SIZE, freedom=len(values) // 2)
    return trial.verdict("baseline", trial.memory.value, trial.memory.value)
