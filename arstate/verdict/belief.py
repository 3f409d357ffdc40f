"""What the readings of an experiment say of its gain, on a machine that drifts, jumps and holds executions up.

One bad reading may be a loss, a busy moment, or a machine that is slower for good. Each such explanation of all the
readings is a `Story`, and within one the arithmetic is that of a Kalman filter. A belief is the likeliest stories.
All figures are costs on a logarithmic scale, so 0.01 is 1%.
"""

import math
from collections import Counter
from statistics import NormalDist
from typing import NamedTuple

from arstate.verdict.model import Side

UNKNOWN = 25.0  # the variance of what nothing is known of
MOST_STORIES = 4  # for each assumption about the noise
LEAST_CHANCE = 1e-6

# What may happen at a reading.
DRIFT = 0.2  # in standard deviations of the noise, for a reading of one second; it grows with the fourth root
DELAY = 0.4  # the usual size of a hold-up, and of a jump in the machine's speed
JUMP_CHANCE = 0.002
SURPRISE_CHANCE = 0.004  # of each way in which the noise may be far from what it was; see `Belief`
LEAST_HELD_UP = 0.005
MOST_HELD_UP = 0.9
LEARNING = 0.2  # how far one reading moves the share of those that are held up
STORED = 0.5  # the variance of a stored value, in that of a reading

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
        # A hold-up is half of a normal distribution, since it only ever makes a reading worse.
        is_worse = NORMAL.cdf(error * DELAY / math.sqrt(variance * (variance + DELAY**2)))
        delayed = _log_density(error, variance + DELAY**2) + math.log(2 * is_worse * held_up or math.ulp(0))
        covariances = self.covariances(side)
        moved = self.moved(DELAY**2)
        return [
            self._corrected(usual, covariances, error, variance),
            moved._corrected(jumped, moved.covariances(side), error, variance + DELAY**2),
            self._corrected(delayed, covariances, error - 0.8 * DELAY, variance + (0.6 * DELAY) ** 2, held_up=True),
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


class Belief:
    def __init__(self, noise: float, freedom: float, held_up: float, stored: float | None) -> None:
        """`noise` is that of a reading, with its degrees of `freedom`. `stored` is the best's earlier cost."""
        self.held_up = held_up  # the share of readings that are
        doubt = math.exp(math.sqrt(1.5 / freedom))  # with the next three, as much as those degrees leave
        chances = [
            (2 / 3, noise, noise),
            (1 / 6, noise * doubt, noise * doubt),
            (1 / 6, noise / doubt, noise / doubt),
            (SURPRISE_CHANCE, noise * doubt * 4, noise * doubt * 4),
            (SURPRISE_CHANCE, noise / doubt / 4, noise / doubt / 4),
            (SURPRISE_CHANCE, noise, noise * 5),  # the edit adds noise
            (SURPRISE_CHANCE, noise, max(noise, DELAY)),  # the edit stalls now and then
        ]
        self.stories = [
            Story(math.log(chance), best, candidate, stored or 0, UNKNOWN if stored is None else STORED * best**2)
            for chance, best, candidate in chances
        ]

    def forget_level(self) -> None:
        self.stories = [story.moved(UNKNOWN) for story in self.stories]

    def doubt_level(self, odds: float) -> None:
        """By these odds, the machine's speed has jumped since the stored value was read."""
        jumped = [story.moved(DELAY**2) for story in self.stories]
        self.stories += [story._replace(log_chance=story.log_chance + math.log(odds)) for story in jumped]

    def add(self, side: Side, cost: float, seconds: float, blur: float) -> None:
        """Take in a reading that took `seconds`, and that rounding may have moved by about `blur`."""
        stories = []
        for story in self.stories:
            drifted = story.moved((DRIFT * story.noise) ** 2 * math.sqrt(seconds))
            stories += drifted.next_stories(side, cost, blur, self.held_up)
        counts: Counter[tuple[float, float]] = Counter()
        kept = []
        for story in sorted(stories, reverse=True):
            counts[story.noise, story.candidate_noise] += 1
            if counts[story.noise, story.candidate_noise] <= MOST_STORIES:
                kept.append(story)
        self.stories = ranked(kept)

    def learn_held_up(self) -> None:
        """From the last reading."""
        was_held_up = sum(story.chance for story in self.stories if story.held_up)
        self.held_up += LEARNING * (min(max(was_held_up, LEAST_HELD_UP), MOST_HELD_UP) - self.held_up)

    def chance_below(self, gain: float) -> float:
        return sum(story.chance * NORMAL.cdf((gain - story.gain) / story.gain_error) for story in self.stories)

    def quantile(self, chance: float) -> float:
        """The gain that the true one is below with this chance."""
        ends = [story.gain + NORMAL.inv_cdf(chance) * story.gain_error for story in self.stories]
        low = min(ends)
        high = max(ends)
        for _ in range(30):
            middle = (low + high) / 2
            if self.chance_below(middle) < chance:
                low = middle
            else:
                high = middle
        return high

    def most_telling_side(self) -> Side:
        """The one whose next reading would narrow the gain most."""

        def narrowing(side: Side) -> float:
            return sum(story.chance * story.covariances(side)[1] ** 2 / story.variance(side) for story in self.stories)

        return "best" if narrowing("best") > narrowing("candidate") else "candidate"


def ranked(stories: list[Story]) -> list[Story]:
    """From the likeliest on, with chances that add up to one. Those with next to none are left out."""
    first = max(story.log_chance for story in stories)
    total = first + math.log(sum(math.exp(story.log_chance - first) for story in stories))
    likely = [story for story in stories if story.log_chance > total + math.log(LEAST_CHANCE)]
    return sorted((story._replace(log_chance=story.log_chance - total) for story in likely), reverse=True)


def _log_density(error: float, variance: float) -> float:
    return -(error**2 / variance + math.log(variance)) / 2
