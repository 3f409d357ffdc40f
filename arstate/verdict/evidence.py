"""The readings of one experiment as a belief about its gain, and what is remembered of that belief."""

import math
from dataclasses import replace
from itertools import pairwise

from arstate.verdict.belief import Belief
from arstate.verdict.model import Side, Verdict
from arstate.verdict.outlook import Outlook
from arstate.verdict.scale import Scale
from arstate.verdict.trial import Trial

# What is assumed until experiments show it.
ASSUMED_NOISE = 0.005
ASSUMED_HELD_UP = 0.12
ASSUMED_USUAL = 0.35  # times the square root of the noise, so 5% for a noise of 2%

STALE_ODDS = 5  # against a stored value that the best has not confirmed for long
LASTING = 4  # readings of the best that overrule its stored value
LEAST_NOISE = 1e-6
LEAST_FREEDOM = 0.3
MOST_FREEDOM = 30  # older evidence of the noise fades, so that the estimate follows a machine that changes
LEARNING = 0.1  # how far one experiment moves the usual effect
OUTSIDE = 0.001  # the chance at each end of an interval; far under 2%, since it is looked at after every reading


class Evidence:
    def __init__(self, trial: Trial, may_use_stored: bool) -> None:
        memory = trial.memory
        self.trial = trial
        self.before = memory
        self.scale = Scale(memory.value, memory.spread or ASSUMED_NOISE * abs(memory.value) or 1, trial.rules.higher)
        self.spread_per_noise = math.sqrt(2 * trial.plan.repeats)
        noise = memory.spread / self.spread_per_noise / self.scale.slope(memory.value)
        self.noise = max(noise or ASSUMED_NOISE, LEAST_NOISE)
        self.usual = memory.usual or ASSUMED_USUAL * math.sqrt(self.noise)
        # Where readings are cheap, fresh ones are better. On fresh seeds, the stored value says nothing.
        is_of_use = trial.plan.slow or (trial.plan.repeats == 1 and not memory.uses_seed)
        self.stored = self.scale.cost(memory.value) if may_use_stored and is_of_use else None
        self.readings: list[tuple[Side, float]] = []
        self.blur = 0.0
        self.belief = self._first_belief()
        self._outlook: Outlook | None = None

    @property
    def outlook(self) -> Outlook:
        self._outlook = self._outlook or Outlook(self.belief.stories, self.usual)
        return self._outlook

    def measure(self, side: Side) -> None:
        self.readings.append((side, self.scale.cost(self.trial.measure(side))))
        blur = self._rounding()
        # On its own seed the best only repeats its stored value, which is no second opinion.
        is_repeated = side == "best" and self.before.uses_seed and self.stored is not None
        is_overruled = self.is_contradictory() and self.trial.count("best") >= LASTING
        if is_repeated or is_overruled or blur != self.blur:
            self.blur = blur
            self.stored = None if is_repeated or is_overruled else self.stored
            self.belief = self._first_belief()
            for number in range(len(self.readings) - 1):
                self._take_in(number)
        self._take_in(len(self.readings) - 1)
        self._outlook = None

    def _first_belief(self) -> Belief:
        freedom = max(self.before.freedom if self.before.spread else 0, LEAST_FREEDOM)
        belief = Belief(self.noise, freedom, self.before.held_up or ASSUMED_HELD_UP, self.stored)
        if self.stored is not None and self.trial.is_stale:
            belief.doubt_level(STALE_ODDS)
        return belief

    def _take_in(self, number: int) -> None:
        side, cost = self.readings[number]
        if self.before.uses_seed and number > 0 and number % 2 == 0:
            self.belief.forget_level()  # each pair has a seed of its own
        self.belief.add(side, cost, self.trial.plan.repeats * self.before.seconds, self.blur)
        if number > 0:
            self.belief.learn_held_up()

    def _rounding(self) -> float:
        """A side that repeats a reading shows that the metric moves in steps. This is the error that they make."""
        if len(set(self.readings)) == len(self.readings):
            return 0
        costs = sorted({cost for _, cost in self.readings})
        return min((high - low for low, high in pairwise(costs)), default=0) / 3

    def is_contradictory(self) -> bool:
        """Whether the candidate beats the best as it measures now, but not its stored value."""
        if self.stored is None or not self.trial.count("best"):
            return False
        far = 3 * self.noise
        best = self.lowest("best")
        return self.stored < self.lowest("candidate") < best - far and best > self.stored + 2 * far

    def has_warm_advantage(self) -> bool:
        """Whether the candidate was far better when executed again at once, which the best has not yet been."""
        warm = [(side, cost) for (before, _), (side, cost) in pairwise(self.readings) if side == before]
        if any(side == "best" for side, _ in warm):
            return False
        first = self.readings[0][1]
        return any(cost < first - 3 * self.noise for _, cost in warm)

    def lowest(self, side: Side) -> float:
        """The cost of the side's best reading."""
        return min(cost for measured, cost in self.readings if measured == side)

    def cost_of_loss(self, fraction: float) -> float:
        """Of the best's value."""
        value = self.before.value
        return self.scale.cost(value + self.scale.sign * fraction * abs(value)) - self.scale.cost(value)

    def verdict(self, reason: str, is_against_best: bool) -> Verdict:
        """Only a comparison `is_against_best` tells of the best's value, and of what edits usually do."""
        trial = self.trial
        if is_against_best:
            size = self.outlook.mean(lambda story: math.log(math.hypot(story.gain, story.gain_error) / self.usual))
            trial.note(usual=self.usual * math.exp(LEARNING * size))
            if trial.count("best"):
                trial.note_best(self._to_store("best"))
            else:
                trial.note(value=self._to_store("best"))
        self._learn_noise()

        # The value shown is one that was read, and the change rests on the readings alone.
        likeliest = self.belief.stories[0].cost("candidate")
        value = min(trial.values["candidate"], key=lambda value: abs(self.scale.cost(value) - likeliest))
        cost = self.scale.cost(value)
        gain = self.belief.quantile(0.5)
        is_bounded = trial.count("best") and trial.count("candidate") > 1  # one reading may be held up by any amount
        ends = [self.belief.quantile(chance) for chance in (OUTSIDE, 1 - OUTSIDE) if is_bounded]
        best = self.scale.value(cost + gain)
        found = trial.verdict(reason, value, best, [self.scale.value(cost + gain - end) for end in ends])

        kept = self._to_store("candidate")
        spread = found.if_kept.spread * (self.scale.slope(kept) / self.scale.slope(trial.memory.value))
        return replace(found, if_kept=replace(found.if_kept, value=kept, spread=spread))

    def _to_store(self, side: Side) -> float:
        if self.before.uses_seed:
            # The next candidate begins on the last seed, since a winner was chosen for its luck on the first.
            return self.trial.values.get(side, [self.before.value])[-1]
        return self.scale.value(self.outlook.mean(lambda story: story.cost(side)))

    def _learn_noise(self) -> None:
        mean = self.outlook.mean(lambda story: math.log(story.noise))
        variance = self.outlook.mean(lambda story: (math.log(story.noise) - mean) ** 2)
        spread = math.exp(mean) * self.spread_per_noise * self.scale.slope(self.trial.memory.value)
        freedom = 1 / max(2 * variance, 1 / MOST_FREEDOM)
        self.trial.note(spread=spread, freedom=freedom, held_up=self.belief.held_up)
