"""What the readings of an experiment say of its gain. There are two ways to tell, and the plan chooses one."""

import math
from statistics import fmean, median

from arstate.verdict.model import Side
from arstate.verdict.stats import MOST_FREEDOM, Estimate, estimate
from arstate.verdict.trial import Trial

NOISE_GROWTH = 1.1  # the most that one experiment raises the remembered noise, since it may have met a spike
HELD_UP = 2.1  # spreads: a reading that is this far behind its side's best one was held up by the machine
LASTING = 4  # readings of the best that agree with each other overrule its stored value
IDEA_SECONDS = 300  # what a new idea costs with its measuring, and so the most that a second look can be worth


class Evidence:
    """`stored` is the best's value from earlier experiments, if it may be used. It can only count against a gain."""

    caution = 1.8  # how far a gain must be ahead of the bar to be kept early, in standard errors

    def __init__(self, trial: Trial, stored: float | None) -> None:
        self.trial = trial
        self.before = trial.memory
        self.stored = stored

    def measure(self, side: Side) -> float:
        return self.trial.measure(side)

    def estimate(self) -> Estimate:
        raise NotImplementedError

    def second_look(self) -> Side | None:
        """The side to execute before the candidate is dropped, if a busy machine may be the reason."""
        return None

    def value(self, side: Side) -> float:
        """The value to store for a side."""
        raise NotImplementedError

    def spread(self) -> float:
        """The noise to store."""
        return self.trial.memory.spread


class Pairs(Evidence):
    """By the differences within pairs: where readings are many, or each seed has a value of its own."""

    def __init__(self, trial: Trial, stored: float | None) -> None:
        super().__init__(trial, stored)
        if trial.plan.slow:
            self.caution = 0.8  # here the noise comes from the seed, and has no bursts

    def estimate(self) -> Estimate:
        trial = self.trial
        gains = trial.gains(trial.values)
        if trial.plan.slow and self.stored is not None and len(gains) < 2:
            over_stored = trial.sign * (trial.values["candidate"][0] - self.stored)
            gains = [min([*gains, over_stored])]
        return estimate(gains, self.before.spread / math.sqrt(trial.plan.repeats), self.before.freedom)

    def value(self, side: Side) -> float:
        values = self.trial.values[side]
        if self.trial.plan.slow:
            return values[0]  # the next candidate begins on that seed
        return median(values)

    def spread(self) -> float:
        ceiling = NOISE_GROWTH * self.before.spread if self.before.freedom > 2 else 0
        return min(self.estimate().spread * math.sqrt(self.trial.plan.repeats), ceiling or math.inf)


class Levels(Evidence):
    """By each side's own level: where readings are few, and the machine makes the noise.

    A busy machine only ever makes a reading worse, so a side's best reading shows how far the others were held up.
    The readings are turned into costs here, of which the lowest is the best.
    """

    caution = 4.0  # one reading of the best that is held up unseen looks just like a gain

    def measure(self, side: Side) -> float:
        stored = self._stored_cost() if side == "best" else []
        earlier = self._costs(side) or stored
        value = self.trial.measure(side)
        cost = self._costs(side)[-1]
        if stored:
            self.trial.note(held_up=0.9 * self.trial.memory.held_up + 0.1 * (cost > self._limit(stored)))
        if earlier:
            self._learn_spread(abs(cost - min(earlier)))
        return value

    def _learn_spread(self, distance: float) -> None:
        """Step towards the median of the distances, which no spike can pull far. The steps shrink as they add up."""
        spread = self.trial.memory.spread
        freedom = min(self.trial.memory.freedom + 1, MOST_FREEDOM)
        step = math.exp(0.25 / math.sqrt(freedom))
        spread = spread * step if distance > 1.1 * spread else spread / step
        self.trial.note(spread=spread or distance, freedom=freedom)

    def estimate(self) -> Estimate:
        memory = self.trial.memory
        candidate = self._costs("candidate")
        fresh = self._costs("best")
        best = fresh + self._stored_cost()
        gain = min(self._level(best), self._level(fresh or best)) - self._level(candidate)
        spread = memory.spread or abs(gain) / 3  # a metric that never scatters may be coarse
        error = spread * math.sqrt(fmean([1 / len(best), 1 / len(candidate)]))
        return Estimate(gain, memory.spread, memory.freedom, error)

    def second_look(self) -> Side | None:
        memory = self.trial.memory
        candidate = self._costs("candidate")
        fresh = self._costs("best")
        stored = self._stored_cost()
        if not stored or self.trial.pairs >= self.trial.plan.most_pairs:
            return None
        # Far ahead of the best as it measures now: perhaps the machine has become slower for good.
        if 0 < len(fresh) < LASTING and self._is_apart(fresh, stored) and min(fresh) > self._limit(candidate):
            return self.trial.next_side()
        chance_of_bad_luck = memory.held_up ** len(candidate) if min(candidate) > self._limit(stored) else 0
        return "candidate" if chance_of_bad_luck > memory.seconds / IDEA_SECONDS else None

    def value(self, side: Side) -> float:
        costs = self._costs(side)
        levels = [self._level(costs)] * len(costs)
        if side == "best" and not self.trial.is_stale:
            levels += self._stored_cost()
        return -self.trial.sign * fmean(levels)

    def _costs(self, side: Side) -> list[float]:
        return [-self.trial.sign * value for value in self.trial.values.get(side, [])]

    def _stored_cost(self) -> list[float]:
        """As one more reading of the best, or as none."""
        if self.stored is None:
            return []
        stored = [-self.trial.sign * self.stored]
        fresh = self._costs("best")
        is_overruled = len(fresh) >= LASTING and self._is_apart(fresh, stored)
        return [] if is_overruled else stored

    def _limit(self, costs: list[float]) -> float:
        return min(costs) + HELD_UP * self.trial.memory.spread

    def _is_apart(self, fresh: list[float], stored: list[float]) -> bool:
        """Whether the readings are all held up, and much closer to each other than to the stored value."""
        return max(fresh) - min(fresh) < (min(fresh) - self._limit(stored)) / 3

    def _level(self, costs: list[float]) -> float:
        limit = self._limit(costs)
        return fmean(min(cost, limit) for cost in costs)
