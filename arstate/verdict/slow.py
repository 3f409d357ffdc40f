"""Too slow for many pairs: noise is pooled over the session, and only apparent winners are repeated.

The stored value of the best only ever turns candidates away. A keep rests on fresh executions of both sides.
"""

import math

from .outcome import best_seen_at, conclude
from .state import State
from .stats import Z95, Noise, mean, residuals, student
from .trial import Finding, Trial

MOST_PAIRS = 4
STALE_AFTER = 5  # Experiments. Drift, or luck, can leave a stored best that no true gain reaches.

# Tuned by simulation, in standard deviations.
REPEAT_AT = 0.75
KEEP_AT = 2.2
GIVE_UP_PER_PAIR = 0.55


def judge(trial: Trial, state: State, no_worse: bool, screen: bool) -> Finding:
    """The trial already holds an execution of the candidate."""
    sd, weight, lull = noise = _noise(trial, state)
    value = mean(trial.candidate)
    # An estimate of the noise that the latest repeats belie may be far too large, and would turn gains away.
    trust = 1 / (1 + lull**2)
    bar = (0 if screen else REPEAT_AT * sd * trust) - (state.margin if no_worse else 0)
    stale = state.age >= STALE_AFTER and not trial.best and not screen
    if stale and trial.gain(_level(trial, state, no_worse), value) <= bar:
        surprise = abs(trial.measure("best") - (state.anchor if no_worse else state.value))
        # With too high an estimate of the noise nothing is repeated, so this is the only sign of it.
        noise = noise._replace(lull=lull + 1 if 0 < surprise < sd / 3 else 0)
    level = _level(trial, state, no_worse)
    gain = trial.gain(level, value)
    if gain > bar and not screen:
        return _repeat(trial, state, no_worse)
    passed = ("better" if gain > 0 else "no_worse") if gain > bar else None
    after = best_seen_at(state._replace(noise=noise, age=0 if trial.best else state.age + 1), level, no_worse)
    return conclude(trial, passed, value, gain, student(Z95, weight) * 1.25 * sd, state, after)


def _repeat(trial: Trial, state: State, no_worse: bool) -> Finding:
    margin = state.margin if no_worse else 0.0
    passed = None
    while True:
        trial.measure_pair()
        noise = _noise(trial, state)
        gain = trial.gain(mean(trial.best), mean(trial.candidate))
        error = noise.sd * math.sqrt(1 / len(trial.best) + 1 / len(trial.candidate))
        needed = student(KEEP_AT, noise.weight) * error
        if gain + margin > needed and (len(trial.pairs) > 1 or _as_expected(trial, state, no_worse)):
            passed = "better" if gain > needed else "no_worse"
        if passed or gain + margin <= GIVE_UP_PER_PAIR * len(trial.pairs) * error or len(trial.pairs) >= MOST_PAIRS:
            break
    after = best_seen_at(state._replace(noise=noise, age=0), _level(trial, state, no_worse), no_worse)
    return conclude(trial, passed, mean(trial.candidate), gain, student(Z95, noise.weight) * error, state, after)


def _noise(trial: Trial, state: State) -> Noise:
    # A side that never varies says nothing of the other, whose edit may have begun to use the seed.
    sides = [residuals(trial.best), residuals(trial.candidate)]
    return state.noise.pooled([error for side in [side for side in sides if any(side)] or sides for error in side])


def _as_expected(trial: Trial, state: State, no_worse: bool) -> bool:
    """One pair can only settle it while the noise is known and nothing hints that it has grown."""
    surprises = [trial.best[-1] - (state.anchor if no_worse else state.value), *residuals(trial.candidate)]
    return state.noise.weight >= 3 and all(abs(surprise) < 2.5 * state.noise.sd for surprise in surprises)


def _level(trial: Trial, state: State, no_worse: bool) -> float:
    """Where the best stands now: the stored value, drawn most of the way to each fresh execution."""
    level = state.anchor if no_worse else state.value
    for value in trial.best:
        level += 0.65 * (value - level)
    return level
