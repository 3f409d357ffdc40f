"""How much measuring an experiment is worth. It follows from how long an execution and a build take."""

import math
from dataclasses import dataclass

from arstate.verdict.model import Memory, Rules

# Seconds for one execution. For comparison, an agent takes about 90 for an idea.
QUICK = 5  # below this, a reading takes two executions or more
SLOW = 15  # from here on, a candidate may be discarded without executing the best
VERY_SLOW = 75  # from here on, a value that is known to repeat is not measured again

PATIENCE = 150  # seconds for an experiment if an execution takes one; it grows with the square root of that time
MOST_SECONDS = 800
FEWEST_PAIRS = 8  # enough for a proof
MOST_PAIRS = 100


@dataclass(frozen=True)
class Plan:
    slow: bool
    trusts_stored: bool  # whether a keep may rest on the best's stored value
    stale_after: int  # experiments, after which the best is executed again
    repeats: int  # the executions in one reading
    pair_seconds: float
    most_pairs: int
    smallest_gain: float  # that is kept about four times in five, as a fraction; 0 if unknown


def make_plan(memory: Memory, rules: Rules) -> Plan:
    frugal = rules.measure_for == 0
    slow = frugal or memory.seconds >= SLOW
    wants_pairs = (rules.measure_for or 0) > 4 * memory.seconds
    repeats_itself = memory.method != "paired" and memory.seconds >= VERY_SLOW and not wants_pairs
    trusts_stored = (repeats_itself or frugal) and not (rules.proven_only or rules.timed)

    # Two, so that a cold or disturbed execution can be left out; more, to make a long build pay.
    repeats = max(2 if memory.seconds < QUICK else 1, int(memory.build / max(3 * memory.seconds, 0.1)))
    if slow or memory.method == "exact":
        repeats = 1
    pair_seconds = max(memory.build + 2 * repeats * memory.seconds, 0.001)

    seconds = rules.measure_for
    if seconds is None:
        seconds = min(PATIENCE * math.sqrt(memory.seconds + memory.build), MOST_SECONDS)
    fewest = 1 if slow and not rules.proven_only else FEWEST_PAIRS
    most_pairs = min(max(int(seconds / pair_seconds), fewest), MOST_PAIRS)
    smallest_gain = 5 * memory.spread / math.sqrt(most_pairs * repeats) / (abs(memory.value) or 1)
    stale_after = 20 if trusts_stored else 5
    return Plan(slow, trusts_stored, stale_after, repeats, pair_seconds, most_pairs, smallest_gain)


def longest(memory: Memory, rules: Rules) -> float:
    """The seconds that one `judge` may take."""
    plan = make_plan(memory, rules)
    pairs = 1 if memory.method == "exact" else plan.most_pairs
    return (pairs + 1) * plan.pair_seconds


def describe(memory: Memory, rules: Rules) -> str:
    """What `run` will do, for `init` to print."""
    plan = make_plan(memory, rules)
    if memory.method == "exact":
        said = "exact (no noise seen): any gain counts, and a tie is a discard."
    elif plan.trusts_stored:
        said = "one execution, on the baseline's seed. A candidate that beats the best's value is kept as `likely`."
    else:
        said = f"best and candidate run in pairs for as long as a gain seems near: at most {plan.most_pairs} pair(s)"
        said += " at the present speed."
        if plan.slow:
            said = f"a candidate runs once. Unless it is behind the best's value, {said}"
        if plan.smallest_gain and memory.freedom > 2:
            said += f" Most gains from about {100 * plan.smallest_gain:.2g}% are found, if the noise stays as it is."
    said += f" --no-worse allows a loss of {memory.margin:.1%} in all."
    if memory.uses_seed:
        said += " The value depends on AUTORESEARCH_SEED, so both sides get the same seeds, and `finalize` fresh ones."
    elif not rules.timed and rules.measure_for != 0:
        said += (
            " No effect of the seed was seen, which is fine unless the benchmark draws random numbers and does"
            " ignore AUTORESEARCH_SEED: then an edit that only suits its seed is kept, and `finalize` cannot tell."
        )
    return said
