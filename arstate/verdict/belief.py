"""What the readings of an experiment say of its gain, on a machine that drifts, jumps and holds executions up.

One bad reading may be a loss, a busy moment, or a machine that is slower for good. Each way to explain all the readings
is a `Story`, and a belief is the likeliest of those.
"""

import math
from collections import Counter

from arstate.verdict.model import Side
from arstate.verdict.story import DELAY, NORMAL, UNKNOWN, Story, ranked

MOST_STORIES = 4  # for each assumption about the noise
SURPRISE_CHANCE = 0.004  # of each way in which the noise may be far from what it was
DRIFT = 0.2  # in standard deviations of the noise, during a reading of one second; it grows with the fourth root
STORED = 0.5  # the variance of a stored value, in that of a reading

LEARNING = 0.2  # how far one reading moves the share of those that are held up
LEAST_HELD_UP = 0.005
MOST_HELD_UP = 0.9


class Belief:
    def __init__(self, noise: float, freedom: float, held_up: float, stored: float | None) -> None:
        """`noise` is that of a reading, with its degrees of `freedom`. `stored` is the best's earlier cost."""
        self.held_up = held_up  # as a share of the readings
        # The first three assumptions span the doubt that so many degrees of freedom leave. The others are surprises.
        doubt = math.exp(math.sqrt(1.5 / freedom))
        assumptions = [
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
            for chance, best, candidate in assumptions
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
