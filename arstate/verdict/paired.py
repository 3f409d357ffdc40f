"""Fresh pairs under a sequential test that may be checked after every pair.

The test bets on the sign of each pair's gain. For a no-op the coin that orders the pair makes that a fair bet, so
the chance of ever multiplying the stake by KEEP_AT is at most 1 / KEEP_AT (Ville's inequality). The noise estimate
only sizes the bets and says when to give up: a wrong one wastes executions or misses gains, but the bound holds.
"""

import math

from .outcome import best_seen_at, conclude
from .state import State
from .stats import Z95, Noise, mean, median, steps, student
from .trial import Finding, Trial

KEEP_AT = 50
SCREEN_KEEP_AT = 3
MOST_PAIRS = 30

# Tuned by simulation. Gains are in standard deviations of a pair's difference.
SOUGHT = 1.41  # Twice the noise of one execution.
SPIKE = 3.0  # A pair this far from the others was disturbed.
STAKE = 0.9
STAKE_ON_SPIKE = 0.4
BOLDNESS = 1.8  # How quickly the bet grows with the size of the difference.
# The log of the likelihood ratio of the gain sought to none. Spikes waste pairs, so they leave less for patience.
GIVE_UP_AT = -3.1
GIVE_UP_AT_WITH_SPIKES = -2.1
MANY_SPIKES = 0.13


def judge(trial: Trial, state: State, no_worse: bool, screen: bool) -> Finding:
    """The trial already holds its first pair."""
    margins = {"no_worse": state.margin, "better": 0.0} if no_worse else {"better": 0.0}
    wealth = dict.fromkeys(margins, 1.0)  # Of the claims still open.
    noise, passed = state.noise, None
    patience = GIVE_UP_AT + (GIVE_UP_AT_WITH_SPIKES - GIVE_UP_AT) * min(1, state.spikes / MANY_SPIKES)
    first = _first_gain(trial, noise, max(margins.values()), screen)
    while True:
        errors = steps(trial.best) + steps(trial.candidate)
        # A bet is sized before its pair joins the noise estimate, or the bet would not be fair.
        known, noise = noise, state.noise.pooled_without_spikes(errors)
        gains = [first, *trial.gains()[1:]]
        for claim in list(wealth):
            wealth[claim] *= 1 + _winnings(_scaled(trial.gains(), margins[claim], known))
            if wealth[claim] >= (SCREEN_KEEP_AT if screen else KEEP_AT):
                passed = claim
                del wealth[claim]
            elif _hopeless(_scaled(gains, margins[claim], noise), patience):
                del wealth[claim]
        if passed == "better" or not wealth or len(gains) >= MOST_PAIRS or trial.bench.executions_left() < 2:
            break
        trial.measure_pair()
    error = student(Z95, noise.weight) * 1.2 * noise.sd * math.sqrt(2 / len(gains))
    level = median([state.anchor if no_worse else state.value, *trial.best])
    spikes = (40 * state.spikes + noise.spikes_among(errors)) / (40 + len(errors))
    after = best_seen_at(state._replace(noise=noise, spikes=spikes, age=0), level, no_worse)
    # On a coarse metric most pairs tie, and the median would show a kept gain as none.
    gain = median(gains) or mean(gains)
    return conclude(trial, passed, median(trial.candidate), gain, error, state, after)


def _first_gain(trial: Trial, noise: Noise, margin: float, screen: bool) -> float:
    """A first pair far on the wrong side may be one spike, so its candidate gets a second chance.

    The better of two tries is biased: it may keep the experiment going, but is never bet on.
    """
    best, candidate = trial.pairs[0]
    gain = trial.gain(best, candidate)
    if _scaled([gain], margin, noise)[0] < (-1 if screen else -2.2):
        return max(gain, trial.gain(best, trial.measure("candidate", trial.seed)))
    return gain


def _scaled(gains: list[float], margin: float, noise: Noise) -> list[float]:
    """A coarse metric may show no spread at all: then any difference counts as a clear one."""
    return [(gain + margin) / (math.sqrt(2) * noise.sd or abs(gain + margin) / 2 or 1) for gain in gains]


def _winnings(gains: list[float]) -> float:
    """The share of the wealth that the last pair wins or loses. Only its sign says which."""
    *earlier, last = gains
    expected = max(SOUGHT, median(earlier)) if earlier else SOUGHT
    stake = STAKE if abs(last) < 1.25 * expected + 1.6 else STAKE_ON_SPIKE
    return stake * math.tanh(BOLDNESS * last)


def _hopeless(gains: list[float], patience: float) -> bool:
    """Wald's test of the gain sought against none, on the pairs that no spike disturbed."""
    typical = sorted(gains)[len(gains) // 2]
    calm = [gain for gain in gains if abs(gain - typical) < SPIKE + abs(typical) / 4]
    if len(calm) == 1 < len(gains):
        return max(gains) < -SOUGHT
    evidence = sum(SOUGHT * min(gain - SOUGHT / 2, SPIKE) for gain in calm)
    return evidence < patience
