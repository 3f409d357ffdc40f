"""A mean and its error, from samples of which a few may have been disturbed."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

TRIMMED = 0.2  # the share of the samples at each end that count for no more than their neighbour
MOST_FREEDOM = 20  # older evidence of the noise fades, so that the estimate follows a machine that changes


@dataclass(frozen=True)
class Estimate:
    mean: float
    spread: float  # the standard deviation of one sample
    freedom: int  # the degrees of freedom behind `spread`
    error: float  # the standard error of `mean`

    def interval(self, z: float) -> tuple[float, float] | None:
        """With the confidence that `z` standard errors have under known Gaussian noise."""
        if not (self.freedom and self.error):
            return None
        # Wallace's formula for Student's t, which errs a little on the wide side.
        widened = z * (8 * self.freedom + 3) / (8 * self.freedom + 1)
        t = math.sqrt(self.freedom * math.expm1(widened**2 / self.freedom))
        return self.mean - t * self.error, self.mean + t * self.error


def typical(samples: Sequence[float]) -> float:
    return estimate(samples).mean


def estimate(samples: Sequence[float], known_spread: float = 0.0, known_freedom: int = 0) -> Estimate:
    """The trimmed mean with Yuen's error. While the samples are few, what is known of the noise fills in."""
    ordered = sorted(samples)
    count = len(ordered)
    cut = int(TRIMMED * count)
    if ordered[cut] == ordered[-1 - cut]:
        cut = 0  # on a coarse metric, the ends are all that moves
    middle = ordered[cut : count - cut]
    mean = statistics.fmean(middle)
    freedom = len(middle) - 1

    clipped = [middle[0]] * cut + middle + [middle[-1]] * cut
    centre = statistics.fmean(clipped)
    squares = sum((sample - centre) ** 2 for sample in clipped) * count / len(middle)
    own_spread = math.sqrt(squares / max(freedom, 1))

    borrowed = max(0, min(known_freedom, MOST_FREEDOM - freedom))
    freedom += borrowed
    spread = math.sqrt((squares + borrowed * known_spread**2) / max(freedom, 1))
    # Samples that scatter more than the earlier ones did are believed. If nothing has ever scattered, the metric may
    # be coarse, and its steps as large as this mean.
    error = (max(spread, own_spread) or abs(mean) / 2) / math.sqrt(count)
    return Estimate(mean, spread, freedom, error)
