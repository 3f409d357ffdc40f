"""The total gain of a session, from a number of pairs that does not depend on what they show."""

import math
import random

from .state import Memory, State
from .stats import Z95, mean, median, residuals, rms, student
from .trial import Bench, Trial, Verdict

FEWEST_PAIRS = 6  # With fewer, no interval covers 95% of the time under every kind of noise.
MOST_PAIRS = 20


def confirm(bench: Bench, rng: random.Random, memory: Memory, *, higher: bool) -> Verdict:
    """Measure "candidate" against "best" afresh, with a 95% interval. The memory is left as it is."""
    trial, state = Trial(bench, rng, higher), State.load(memory)
    trial.measure_pair()
    trial.measure_pair()
    exact = state.method == "exact" and trial.pairs[0] == trial.pairs[1]
    if not exact:
        for _ in range(2, int(max(FEWEST_PAIRS, min(MOST_PAIRS, trial.capacity() / 2)))):
            trial.measure_pair()

    relative = min(trial.best) > 0 or max(trial.best) < 0
    side = math.copysign(1, trial.best[0])
    if exact:
        best, candidate = trial.pairs[0]
        change = low = high = (candidate - best) / (abs(best) or 1)
    elif relative and all(side * value > 0 for value in trial.candidate):
        # Noise that scales with the value is symmetric in the logarithm of the ratio, but not in the ratio.
        logs = _centre([math.log(candidate / best) for best, candidate in trial.pairs])
        low, change, high = sorted(side * math.expm1(log) for log in logs)
    else:
        low, change, high = _centre([(new - old) / (abs(old) if relative else 1) for old, new in trial.pairs])

    if low <= 0 <= high:
        reason = "tie" if exact else "inconclusive"
    else:
        reason = "better" if trial.sign * change > 0 else "worse"
    method = "exact" if exact else "paired"
    value = median(trial.candidate)
    return Verdict(
        reason == "better", reason, value, change, (low, high), relative, method, trial.samples(), memory, memory
    )


def _centre(differences: list[float]) -> tuple[float, float, float]:
    """The Hodges-Lehmann estimate between the ends of Wilcoxon's interval, which assumes only symmetry."""
    count = len(differences)
    averages = sorted((one + other) / 2 for at, one in enumerate(differences) for other in differences[at:])
    cut = _signed_rank_cut(count)
    low, high = averages[cut], averages[-1 - cut]
    if len(set(differences)) < count:
        # Ranks cannot see between the steps of a coarse metric, where the truth may lie. The mean can.
        error = student(Z95, count - 1) * rms(residuals(differences)) / math.sqrt(count)
        low, high = min(low, mean(differences) - error), max(high, mean(differences) + error)
    return low, median(averages), high


def _signed_rank_cut(count: int) -> int:
    """The largest rank sum that `count` fair signs stay at or under at most 2% of the time."""
    ways = [1] + [0] * (count * (count + 1) // 2)
    for rank in range(1, count + 1):
        ways = [way + (ways[total - rank] if total >= rank else 0) for total, way in enumerate(ways)]
    return max(total for total in range(len(ways)) if sum(ways[: total + 1]) <= 0.02 * 2**count)
