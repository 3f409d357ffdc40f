"""How much measuring an experiment is worth. All of it follows from how long an execution and a build take."""

import math

from arstate.verdict.model import Memory, Rules

SLOW = 30  # seconds for an execution, from which on the best's stored value saves executions
PAIRS_AT_ONE_SECOND = 90
FEWEST_PAIRS = 4
MOST_PAIRS = 200
COLD = 0.8


def is_slow(memory: Memory, rules: Rules) -> bool:
    return memory.seconds >= SLOW or rules.measure_for == 0


def single_execution(memory: Memory, rules: Rules) -> bool:
    """Whether one execution of the candidate, held against the best's stored value, may be enough for a keep."""
    if rules.proven_only or rules.timed:
        return False
    if rules.measure_for is None:
        return memory.method == "seeded" and memory.seconds >= 4 * SLOW
    return rules.measure_for == 0


def warms_up(memory: Memory) -> bool:
    return memory.cold > COLD


def repeats(memory: Memory) -> int:
    """Executions of each side in one pair: together, about as long as the build between them."""
    if memory.method == "exact":
        return 1
    return max(1, int(memory.build / max(2 * memory.seconds, 0.05)))


def pair_seconds(memory: Memory) -> float:
    return max(memory.build + (2 * repeats(memory) + warms_up(memory)) * memory.seconds, 0.001)


def most_pairs(memory: Memory, rules: Rules) -> int:
    if single_execution(memory, rules):
        return 1
    if rules.measure_for is None:
        # Four times the pairs halve the error, so dearer pairs get more time, but not in proportion.
        pairs = PAIRS_AT_ONE_SECOND / math.sqrt(pair_seconds(memory) / 2)
    else:
        pairs = rules.measure_for / pair_seconds(memory)
    return min(max(int(pairs), FEWEST_PAIRS), MOST_PAIRS)


def longest(memory: Memory, rules: Rules) -> float:
    """The seconds that one `judge` may take."""
    pairs = 1 if memory.method == "exact" else most_pairs(memory, rules)
    return (pairs + 1) * pair_seconds(memory)


def smallest_gain(memory: Memory, rules: Rules) -> float:
    """The gain, in the metric's unit, that is found about nine times in ten."""
    return 3 * memory.spread / math.sqrt(most_pairs(memory, rules) * repeats(memory))


def margin(memory: Memory, rules: Rules) -> float:
    """The loss that --no-worse accepts, as a fraction."""
    return min(max(2 * smallest_gain(memory, rules) / (abs(memory.value) or 1), 0.01), 0.05)
