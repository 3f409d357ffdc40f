"""A mean and its error, from samples of which a few may have been disturbed."""

import math
from dataclasses import dataclass
from statistics import fmean

TRIMMED = 0.2  # the share of the samples at each end that is left out of the mean
MOST_FREEDOM = 20  # older evidence of the noise fades, so that the estimate follows a machine that changes


@dataclass(frozen=True)
class Estimate:
    mean: float
    spread: float  # the standard deviation of one sample
    freedom: int  # the degrees of freedom behind `spread`
    error: float  # the standard error of `mean`

    def width(self, z: float) -> float:
        """How far the truth may be from `mean`, with the confidence that `z` standard errors have for known noise."""
        if self.freedom < 2 or not self.error:
            return math.inf
        # Wallace's formula for Student's t, which errs a little on the wide side.
        widened = z * (8 * self.freedom + 3) / (8 * self.freedom + 1)
        return self.error * math.sqrt(self.freedom * math.expm1(widened**2 / self.freedom))


def estimate(samples: list[float], known_spread: float = 0, known_freedom: int = 0) -> Estimate:
    """The trimmed mean with Yuen's error. While the samples are few, what is known of the noise fills in."""
    ordered = sorted(samples)
    count = len(ordered)
    cut = int(TRIMMED * count)
    if ordered[cut] == ordered[-1 - cut]:
        cut = 0  # on a coarse metric, the ends may be all that moves
    middle = ordered[cut : count - cut]
    mean = fmean(middle)

    clipped = middle + [middle[0], middle[-1]] * cut
    centre = fmean(clipped)
    deviation = math.dist(clipped, [centre] * count) * math.sqrt(count / len(middle))  # the root of a sum of squares
    own_freedom = len(middle) - 1
    borrowed = min(known_freedom, max(MOST_FREEDOM - own_freedom, 0))
    freedom = own_freedom + borrowed
    spread = math.hypot(deviation, math.sqrt(borrowed) * known_spread) / math.sqrt(max(freedom, 1))

    # An edit can add noise, so samples that scatter more than earlier ones did are believed.
    scatter = max(spread, deviation / math.sqrt(max(own_freedom, 1)))
    if scatter <= abs(mean) * 1e-9:
        scatter = abs(mean) / 3  # a metric that never scatters may be coarse, with steps as large as this mean
    return Estimate(mean, spread, freedom, scatter / math.sqrt(count))
