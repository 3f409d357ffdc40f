"""One explanation of an experiment's readings. Its arithmetic is that of a Kalman filter.

All figures are costs on a logarithmic scale, so 0.01 is 1%.
"""

import math
from statistics import NormalDist
from typing import NamedTuple

from arstate.verdict.model import Side

UNKNOWN = 25.0  # the variance of what nothing is known of
LEAST_CHANCE = 1e-6
JUMP_CHANCE = 0.002  # at each reading
DELAY = 0.4  # the standard deviation of a jump in the machine's speed, and the scale of a hold-up

# A hold-up only ever makes a reading worse, so it is the upper half of a normal distribution.
DELAY_MEAN = DELAY * math.sqrt(2 / math.pi)
DELAY_VARIANCE = DELAY**2 - DELAY_MEAN**2

NORMAL = NormalDist()


class Story(NamedTuple):
    """The best costs `level`, and the candidate `gain` less."""

    log_chance: float
    noise: float  # the standard deviation of the best's readings
    candidate_noise: float
    level: float
    level_variance: float
    gain: float = 0
    gain_variance: float = UNKNOWN
    covariance: float = 0
    held_up: bool = False  # whether the last reading was

    @property
    def chance(self) -> float:
        return math.exp(self.log_chance)

    @property
    def gain_error(self) -> float:
        return math.sqrt(self.gain_variance)

    def cost(self, side: Side) -> float:
        return self.level - self.gain if side == "candidate" else self.level

    def covariances(self, side: Side) -> tuple[float, float]:
        """Those of a side's cost with the level, and with the gain."""
        if side == "best":
            return self.level_variance, self.covariance
        return self.level_variance - self.covariance, self.covariance - self.gain_variance

    def variance(self, side: Side) -> float:
        """That of the side's next reading."""
        with_level, with_gain = self.covariances(side)
        if side == "best":
            return max(with_level, 0) + self.noise**2
        return max(with_level - with_gain, 0) + self.candidate_noise**2

    def moved(self, variance: float) -> "Story":
        """After the machine's speed has changed, for both sides alike."""
        return self._replace(level_variance=self.level_variance + variance)

    def expecting(self, gain: float, deviation: float, chance: float) -> "Story":
        """With the knowledge that, by this chance, the gain was drawn from this normal distribution."""
        error = gain - self.gain
        variance = self.gain_variance + deviation**2
        log_chance = _log_density(error, variance) + math.log(chance)
        return self._corrected(log_chance, (self.covariance, self.gain_variance), error, variance)

    def next_stories(self, side: Side, cost: float, blur: float, held_up: float) -> list["Story"]:
        """The three ways to explain a reading: nothing happened, the machine's speed jumped, or it was held up."""
        error = cost - self.cost(side)
        variance = self.variance(side) + blur**2
        usual = _log_density(error, variance) + math.log(1 - held_up)
        jumped = _log_density(error, variance + DELAY**2) + math.log(JUMP_CHANCE)
        upper_half = NORMAL.cdf(error * DELAY / math.sqrt(variance * (variance + DELAY**2)))
        delayed = _log_density(error, variance + DELAY**2) + math.log(max(2 * upper_half * held_up, 1e-300))
        covariances = self.covariances(side)
        moved = self.moved(DELAY**2)
        return [
            self._corrected(usual, covariances, error, variance),
            moved._corrected(jumped, moved.covariances(side), error, variance + DELAY**2),
            self._corrected(delayed, covariances, error - DELAY_MEAN, variance + DELAY_VARIANCE, held_up=True),
        ]

    def _corrected(
        self, log_chance: float, covariances: tuple[float, float], error: float, variance: float, held_up: bool = False
    ) -> "Story":
        """Kalman's step, for something seen that is `error` above what this story predicts with `variance`."""
        with_level, with_gain = covariances
        return Story(
            log_chance=self.log_chance + log_chance,
            noise=self.noise,
            candidate_noise=self.candidate_noise,
            level=self.level + error * with_level / variance,
            level_variance=self.level_variance - with_level**2 / variance,
            gain=self.gain + error * with_gain / variance,
            gain_variance=max(self.gain_variance - with_gain**2 / variance, (self.noise / 100) ** 2),
            covariance=self.covariance - with_level * with_gain / variance,
            held_up=held_up,
        )


def ranked(stories: list[Story]) -> list[Story]:
    """From the likeliest on, with chances that add up to one. Those with next to none are left out."""
    first = max(story.log_chance for story in stories)
    total = first + math.log(sum(math.exp(story.log_chance - first) for story in stories))
    likely = [story for story in stories if story.log_chance > total + math.log(LEAST_CHANCE)]
    return sorted((story._replace(log_chance=story.log_chance - total) for story in likely), reverse=True)


def _log_density(error: float, variance: float) -> float:
    return -(error**2 / variance + math.log(variance)) / 2
