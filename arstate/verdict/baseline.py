"""The baseline: its value, its noise, and where the noise comes from."""

import random
import statistics
from dataclasses import replace
from itertools import pairwise

from arstate.verdict import plan
from arstate.verdict.model import Bench, Memory, Rules, Verdict
from arstate.verdict.stats import estimate, typical
from arstate.verdict.trial import Trial

EXECUTIONS = 12
WHILE_EQUAL = 6


def calibrate(bench: Bench, rng: random.Random, rules: Rules) -> Verdict:
    """Measure side "best" alone. `if_kept` is the first memory."""
    trial = Trial(bench, rng, Memory("paired", 0.0), rules)
    may_be_exact = not (rules.noisy or rules.timed)
    fewest = 1 if rules.measure_for == 0 and not may_be_exact else 3
    start = bench.now()
    allowed = 90 if rules.measure_for is None else min(rules.measure_for, 90)
    values = trial.values["best"]
    seeds: list[int] = []
    while len(values) < fewest or (len(values) < EXECUTIONS and bench.now() - start < allowed):
        # The seeds go A B A B C D C D, so that some executions share one and some do not.
        seeds.append(seeds[-2] if len(seeds) % 4 > 1 else trial.fresh_seed())
        trial.measure("best", seeds[-1])
        if may_be_exact and len(values) == WHILE_EQUAL and len(set(values[1:])) == 1:
            break
    memory = replace(trial.memory, value=values[0], seed=seeds[0], cold=0.5)
    if len(values) > 1:
        same_seed = statistics.median(abs(values[n] - values[n - 2]) for n in range(len(values)) if n % 4 > 1)
        other_seed = statistics.median(abs(a - b) for a, b in pairwise(values))
        uses_seed = other_seed > 5 * same_seed
        warm = estimate(values[1:])
        if may_be_exact and len(set(values[1:])) == 1:
            memory = replace(memory, method="exact", value=values[-1], cold=0.5 if values[0] == values[1] else 1.0)
        else:
            repeats = same_seed <= max(0.001 * abs(values[0]), other_seed / 20) and not rules.timed
            found = estimate(values)
            if len(values) > 4 and trial.sign * (warm.mean - values[0]) > 4 * warm.spread:
                found = warm
                memory = replace(memory, cold=1.0)
            memory = replace(memory, method="seeded" if repeats else "paired", uses_seed=uses_seed)
            if not uses_seed:
                memory = replace(memory, value=typical(values), spread=found.spread * 1.41, freedom=found.freedom)
    trial.memory = memory
    return trial.verdict("baseline", memory.value, 0.0, None)


def describe(memory: Memory, rules: Rules) -> str:
    """What `run` will do, for `init` to print."""
    said = f"{memory.method}: up to {plan.most_pairs(memory, rules)} pairs."
    if not memory.uses_seed:
        said += " The benchmark ignores AUTORESEARCH_SEED."
    return said
