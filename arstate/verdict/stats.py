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
    lull: int = 0  # Errors in a row that were far below `sd`.

    def pooled(self, errors: Sequence[float]) -> "Noise":
        """With new errors taken in. Errors that contradict the estimate all but replace it."""
        if not errors:
            return self
        sd, weight, lull = self
        fresh = rms(errors)
        if fresh > 2.5 * sd:
            weight = min(weight, 1 if fresh > 3.5 * sd else 6)
        if fresh:  # A coarse metric repeats itself often, however noisy it is.
            lull = lull + len(errors) if fresh < sd / 3 else 0
        if lull >= 5:
            sd, weight, lull = sd / 3, min(weight, 3), 0
        total = weight + len(errors)
        return Noise(math.hypot(sd * math.sqrt(weight / total), fresh * math.sqrt(len(errors) / total)), total, lull)

    def spikes_among(self, errors: Sequence[float]) -> int:
        return sum(abs(error) > 3.5 * self.sd for error in errors)

    def pooled_without_spikes(self, errors: Sequence[float]) -> "Noise":
        """The spread of the undisturbed executions. Too small to vouch for a keep; good for sizing a bet."""
        if not errors:
            return self
        sizes = sorted(abs(error) for error in errors)
        scale = self.sd
        if not (scale and self.weight):
            scale = 1.5 * median(sizes)
        elif len(sizes) >= 6:
            # Even the smaller errors are far above the estimate, so the noise has grown; or most are far below it.
            scale = sizes[len(sizes) // 4] if sizes[len(sizes) // 4] > 3 * scale else min(scale, 3 * median(sizes))
        # 1.06 makes up for the tails of Gaussian noise that the cut removes.
        return self.pooled([1.06 * size for size in sizes if size <= 2.5 * scale or not scale])
