"""Fresh pairs under a sequential test that may be checked after every pair.

The test bets on the sign of each pair's gain. For a no-op the coin that orders the pair makes that a fair bet, so
the chance of ever multiplying the stake by KEEP_AT is at most 1 / KEEP_AT (Ville's inequality). The noise estimate
only sizes the bets and says when to give up: a wrong one wastes executions or misses gains, but keeps no no-op.
"""

import math

from .outcome import best_seen_at, conclude
from .state import State
from .stats import Z95, Noise, median, steps, student
from .trial import Finding, Trial

KEEP_AT = 45
SCREEN_KEEP_AT = 3
MOST_PAIRS = 20


def judge(trial: Trial, state: State, no_worse: bool, screen: bool) -> Finding:
    tests = {"better": _Test(0.0, screen)}
    if no_worse:
        tests["no_worse"] = _Test(state.margin, screen)
    noise = state.noise
    while True:
        gains = trial.gains()
        for test in tests.values():
            test.add(gains, math.sqrt(2) * noise.sd)
        noise = _noise(trial, state)
        decided = tests["better"].passed or not any(test.open for test in tests.values())
        if decided or len(gains) >= MOST_PAIRS or trial.bench.executions_left() < 2:
            break
        trial.measure_pair()
    passed = next((reason for reason, test in tests.items() if test.passed), None)
    error = student(Z95, noise.weight) * 1.2 * noise.sd * math.sqrt(2 / len(gains))
    level = median([state.anchor if no_worse else state.value, *trial.best])
    after = best_seen_at(state._replace(noise=noise, age=0), level, no_worse)
    return conclude(passed, median(trial.candidate), median(gains), error, state, after)


def _noise(trial: Trial, state: State) -> Noise:
    return state.noise.pooled_without_spikes(steps(trial.best) + steps(trial.candidate))


class _Test:
    """Is the gain above -margin?"""

    def __init__(self, margin: float, screen: bool) -> None:
        self.margin = margin
        self.goal = SCREEN_KEEP_AT if screen else KEEP_AT
        self.wealth = 1.0
        self.hope = 0.0
        self.open = True
        self.passed = False

    def add(self, gains: list[float], spread: float) -> None:
        if not self.open:
            return
        gain = gains[-1] + self.margin
        x = gain / (spread or abs(gain) / 2 or 1)
        self.wealth *= 1 + 0.92 * math.tanh(1.3 * x)
        self.hope += 1.3 * (min(max(x, -1.6), 2.6) - 0.65)
        self.passed = self.wealth >= self.goal
        self.open = not self.passed and self.hope > -3.0
