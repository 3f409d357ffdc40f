"""The baseline: its value, its noise, and the method that suits them."""

import math
import random

from .methods import TO_START_PAIRING
from .state import State
from .stats import Z95, Noise, median, residuals, rms, steps, student
from .trial import Bench, Finding, Trial, Verdict

# Executions: (warm ones even with no time left, at most).
WHILE_EQUAL = (3, 6)
WITH_NOISE = (4, 12)


def calibrate(bench: Bench, rng: random.Random, *, higher: bool, noisy: bool) -> Verdict:
    """Measure side "best" alone. `if_kept` is the first memory."""
    trial = Trial(bench, rng, higher)
    while True:
        trial.measure("best")
        exact = not noisy and len(set(trial.best)) == 1
        least, most = WHILE_EQUAL if exact else WITH_NOISE
        values = _warm(trial.best)
        if len(trial.best) >= most or (len(values) >= least and bench.executions_left() < 1):
            break
    value = median(values)
    if exact:
        state = State("exact", value, value)
    elif trial.capacity() >= TO_START_PAIRING:
        noise = Noise().pooled_without_spikes(steps(values))
        # A dozen executions often miss the spikes of a spiky machine, so half of one is assumed.
        state = State("paired", value, value, noise, spikes=(noise.spikes_among(steps(values)) + 0.5) / len(values))
    else:
        state = State("slow", value, value, Noise().pooled(residuals(values)))
    error = student(Z95, state.noise.weight) * 1.2 * state.noise.sd / math.sqrt(len(values))
    return trial.verdict(Finding("baseline", value, 0.0, -error, error, state, state))


def _warm(values: list[float]) -> list[float]:
    """Without the first execution if it stands apart: it may have compiled, or filled a cache."""
    first, *rest = values
    sd = rms(residuals(rest))
    return rest if len(rest) > 2 and sd and abs(first - median(rest)) > 5 * sd else values
