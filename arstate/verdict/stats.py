"""Small estimators. The `statistics` module is slow to import and has no Student's t."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

Z95 = 1.96


def mean(values: Sequence[float]) -> float:
    return math.fsum(values) / len(values)


def median(values: Sequence[float]) -> float:
    ordered = sorted(values)
    return (ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2


def rms(values: Sequence[float]) -> float:
    return math.hypot(*values) / math.sqrt(len(values)) if values else 0.0


def student(z: float, freedom: float) -> float:
    """The quantile of Student's t that matches the normal quantile `z` (Wallace's formula, which errs high)."""
    freedom = max(freedom, 1)
    return math.sqrt(freedom * math.expm1((z * (8 * freedom + 3) / (8 * freedom + 1)) ** 2 / freedom))


def residuals(values: Sequence[float]) -> list[float]:
    """One value fewer, independent and as spread as the noise: each against the mean of those before it."""
    return [(values[n] - mean(values[:n])) * math.sqrt(n / (n + 1)) for n in range(1, len(values))]


def steps(values: Sequence[float]) -> list[float]:
    """Like `residuals`, but between neighbours, so that neither drift nor one spike spoils them all."""
    return [(after - before) / math.sqrt(2) for before, after in pairwise(values)]


class Noise(NamedTuple):
    """A standard deviation and the degrees of freedom behind it."""

    sd: float = 0.0
    weight: float = 0.0

    def pooled(self, errors: Sequence[float]) -> "Noise":
        """With new errors taken in. Errors that contradict the estimate all but replace it."""
        if not errors:
            return self
        fresh, weight = rms(errors), self.weight
        if fresh > 3.5 * self.sd or (len(errors) >= 4 and fresh < self.sd / 4):
            weight = min(weight, 1)
        total = weight + len(errors)
        return Noise(math.hypot(self.sd * math.sqrt(weight / total), fresh * math.sqrt(len(errors) / total)), total)

    def pooled_without_spikes(self, errors: Sequence[float]) -> "Noise":
        """The spread of the undisturbed executions. Too small to vouch for a keep; good for sizing a bet."""
        if not errors:
            return self
        typical = 1.5 * median([abs(error) for error in errors])
        trusted = self.sd and self.weight and (len(errors) < 6 or typical < 5 * self.sd)
        bound = 3.5 * (self.sd if trusted else typical)
        return self.pooled([error for error in errors if abs(error) <= bound or not bound])
