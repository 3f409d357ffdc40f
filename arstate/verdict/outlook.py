"""What a candidate is worth, going by the readings and by what edits usually do."""

from collections.abc import Callable

from arstate.verdict.story import NORMAL, Story, ranked

# The effect of an edit is small, usual or large, and a loss more often than a gain.
SIZES = (0.25, 1, 4)  # in usual effects
PESSIMISM = 0.35  # how far below zero the mean effect of each size lies, in standard deviations
HUGE_CHANCE = 0.03  # of an effect of any size at all, against each of the others


class Outlook:
    def __init__(self, stories: list[Story], usual: float) -> None:
        kinds = [(size * usual, 1.0) for size in SIZES] + [(1, HUGE_CHANCE)]
        likely = [story for story in stories if story.chance > 0.001]
        weighed = [story.expecting(-PESSIMISM * size, size, chance) for size, chance in kinds for story in likely]
        self.stories = ranked(weighed)
        self.gain = self.mean(lambda story: story.gain)
        self.variance = self.mean(lambda story: story.gain_variance + (story.gain - self.gain) ** 2)
        self.dud_chance = self.mean(lambda story: NORMAL.cdf(-story.gain / story.gain_error))
        self.gain_if_sure = self.mean(_gain_if_sure)

    def mean(self, figure: Callable[[Story], float]) -> float:
        return sum(story.chance * figure(story) for story in self.stories)


def _gain_if_sure(story: Story) -> float:
    """What the candidate would bring on average if the truth were known, and only a gain were kept."""
    lead = story.gain / story.gain_error
    return story.gain_error * (lead * NORMAL.cdf(lead) + NORMAL.pdf(lead))
