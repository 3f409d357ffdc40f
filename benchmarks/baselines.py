"""The usual ways to judge an edit, for comparison. Lower is better in all of them."""

import math
import random
import statistics
from functools import cache

from sessions import Rig


class MedianOf:
    """Keep what beats the stored best. With one sample this is the loop that most tools run."""

    def __init__(self, rig: Rig, rng: random.Random, samples: int) -> None:
        self.rig = rig
        self.rng = rng
        self.samples = samples
        self.best = self._measure("best")

    def _measure(self, side: str) -> float:
        return statistics.median(self.rig.measure(side, self.rng.getrandbits(31)) for _ in range(self.samples))

    def keeps(self) -> bool:
        before, value = self.best, self._measure("candidate")
        self.best = min(before, value)
        return value < before


class FixedTest:
    """A one-sided paired t-test on a fixed number of pairs, each ordered by a coin."""

    def __init__(self, rig: Rig, rng: random.Random, pairs: int, alpha: float) -> None:
        self.rig = rig
        self.rng = rng
        self.pairs = pairs
        self.critical = t_quantile(alpha, pairs - 1)

    def _gain(self) -> float:
        seed = self.rng.getrandbits(31)
        values = {side: self.rig.measure(side, seed) for side in self.rng.sample(["best", "candidate"], 2)}
        return values["best"] - values["candidate"]

    def keeps(self) -> bool:
        gains = [self._gain() for _ in range(self.pairs)]
        mean = statistics.fmean(gains)
        error = math.sqrt(sum((gain - mean) ** 2 for gain in gains) / (self.pairs - 1) / self.pairs)
        return mean > self.critical * error


@cache
def t_quantile(alpha: float, freedom: int) -> float:
    """The value that Student's t exceeds with probability `alpha`, by integrating over atan(t / sqrt(freedom))."""
    step = 1e-4
    scale = math.exp(math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2)) / math.sqrt(math.pi)
    angle, tail = 0.0, 0.5
    while tail > alpha:
        tail -= scale * math.cos(angle + step / 2) ** (freedom - 1) * step
        angle += step
    return math.sqrt(freedom) * math.tan(angle)
