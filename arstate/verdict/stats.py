"""A mean and its error, from samples of which a few may have been disturbed."""

import math
from dataclasses import dataclass
from statistics import fmean

TRIMMED = 0.2  # the share of the samples at each end that is left out of the mean
PROOF = 2.8  # standard errors; more than the 2.05 of a single test at 2%


@dataclass(frozen=True)
class Estimate:
    mean: float
    error: float  # the standard error of `mean`
    freedom: int  # the degrees of freedom behind `error`

    def width(self, z: float) -> float:
        """How far the truth may be from `mean`, with the confidence that `z` standard errors have for known noise."""
        if self.freedom < 2 or not self.error:
            return math.inf
        # Wallace's formula for Student's t, which errs a little on the wide side.
        widened = z * (8 * self.freedom + 3) / (8 * self.freedom + 1)
        return self.error * math.sqrt(self.freedom * math.expm1(widened**2 / self.freedom))


def estimate(samples: list[float]) -> Estimate:
    """The trimmed mean with Yuen's error."""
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
    freedom = len(middle) - 1
    scatter = deviation / math.sqrt(max(freedom, 1))
    if scatter <= abs(mean) * 1e-9:
        scatter = abs(mean) / 3  # a metric that never scatters may be coarse, with steps as large as this mean
    return Estimate(mean, scatter / math.sqrt(count), freedom)


def is_above_zero(samples: list[float]) -> bool:
    """Whether that is clear, although it is asked again after every sample."""
    found = estimate(samples)
    # Where spikes blur the mean, the count of wins still shows it. Its limit grows with the times that it is tested.
    wins = [math.copysign(1, sample) for sample in samples if sample]
    return found.mean > found.width(PROOF) or sum(wins) > math.sqrt(len(wins) * (3 + 2 * math.log(len(samples))))
