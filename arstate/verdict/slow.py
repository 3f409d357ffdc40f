"""Too slow for many pairs: noise is pooled over the session, and only apparent winners are repeated.

The stored value of the best only ever turns candidates away. A keep rests on fresh executions of both sides.
"""

import math

from .outcome import best_seen_at, conclude
from .state import State
from .stats import Z95, mean, residuals, student
from .trial import Finding, Trial

MOST_PAIRS = 4
KEEP_Z = 2.1
STALE_AFTER = 6


def judge(trial: Trial, state: State, no_worse: bool, screen: bool) -> Finding:
    margin = state.margin if no_worse else 0.0
    stored = state.anchor if no_worse else state.value
    sd, weight = state.noise
    value = mean(trial.candidate)
    bar = (0 if screen else sd * weight / (weight + 4)) - margin
    after = state._replace(age=state.age + 1)
    if not screen and state.age >= STALE_AFTER and not trial.best and trial.gain(stored, value) <= bar:
        trial.measure("best")
    if trial.best:
        stored = mean([stored, *trial.best])
        after = best_seen_at(state._replace(age=0), stored, no_worse)
    gain = trial.gain(stored, value)
    if gain > bar and not screen:
        return _repeat(trial, state, no_worse)
    passed = ("better" if gain > 0 else "no_worse") if gain > bar else None
    return conclude(passed, value, gain, student(Z95, weight) * sd * 1.25, state, after)


def _repeat(trial: Trial, state: State, no_worse: bool) -> Finding:
    margin = state.margin if no_worse else 0.0
    passed = None
    while True:
        trial.measure_pair()
        noise = state.noise.pooled(residuals(trial.best) + residuals(trial.candidate))
        gain = trial.gain(mean(trial.best), mean(trial.candidate))
        error = noise.sd * math.sqrt(1 / len(trial.best) + 1 / len(trial.candidate))
        needed = student(KEEP_Z, noise.weight) * error
        if gain + margin > needed:
            passed = "better" if gain > needed else "no_worse"
        if passed or gain + margin <= 0.5 * len(trial.pairs) * error or len(trial.pairs) >= MOST_PAIRS:
            break
    level = mean([state.anchor if no_worse else state.value, *trial.best])
    after = best_seen_at(state._replace(noise=noise, age=0), level, no_worse)
    return conclude(passed, mean(trial.candidate), gain, student(Z95, noise.weight) * error, state, after)
