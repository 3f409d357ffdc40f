"""The verdict on a noisy metric: measure while a reading is worth its time, and keep what is worth its risk."""

import math

from arstate.verdict.evidence import OUTSIDE, Evidence
from arstate.verdict.model import Side, Verdict
from arstate.verdict.proof import is_flattered, is_proven, is_worse
from arstate.verdict.trial import Trial

# Prices, in usual effects, where the plan allows one pair. More pairs make time cheaper, and a dud less excusable.
TIME_PRICE = 0.44  # of a reading
DUD_PRICE = 0.32  # of keeping an edit that gains nothing

BRIEF = 20  # seconds that it is worth to prove a loss
PROVING = 60  # seconds that it is worth to prove a gain which would be kept anyway
PART_OF_MARGIN = 0.75  # that a simplification may seem to lose, so that a loss of all of it seldom passes


class Decision:
    def __init__(self, trial: Trial, no_worse: bool, doubt_best: bool) -> None:
        self.trial = trial
        self.no_worse = no_worse
        self.evidence = Evidence(trial, may_use_stored=not (no_worse or doubt_best))
        self.margin = self.evidence.cost_of_loss(trial.memory.margin) if no_worse else 0

    def reach(self) -> Verdict:
        side: Side | None = "candidate"
        while side:
            self.evidence.measure(side)
            self.trial.plan_again()
            side = self._next_side()
        return self.evidence.verdict(self._reason(), is_against_best=not self.no_worse)

    def _next_side(self) -> Side | None:
        """None to stop."""
        trial = self.trial
        if not trial.count("best"):
            if self._needs_best():
                return "best"
            if trial.memory.uses_seed:
                return None  # a second look would take a new seed, and so two executions of the best as well
        # The most telling side often alternates, which can fall in step with the noise. Pairs are ordered by a coin.
        is_in_pairs = not trial.plan.slow or self.evidence.stored is None or trial.memory.uses_seed
        if is_in_pairs and trial.count("best") != trial.count("candidate"):
            return trial.next_side()
        if trial.pairs >= trial.plan.most_pairs:
            return None
        if not is_in_pairs and self.evidence.has_warm_advantage() and self._looks_good():
            return "best"
        if self._needs_pairs():
            return trial.next_side()
        if not self._is_worth_a_reading():
            return None
        return trial.next_side() if is_in_pairs else self.evidence.belief.most_telling_side()

    def _needs_best(self) -> bool:
        """Only a slow loser is dropped on the best's stored value alone."""
        trial = self.trial
        if self.evidence.stored is None or trial.is_stale or not trial.plan.slow:
            return True
        return self._looks_good() or (trial.memory.uses_seed and self.evidence.belief.stories[0].gain > 0)

    def _needs_pairs(self) -> bool:
        """Whatever the belief says they are worth: to check it, or for a proof that comes cheap."""
        evidence = self.evidence
        if evidence.is_contradictory():
            return True
        if self._looks_good():
            seeks_proof = self.trial.rules.proven_only or self._is_within(PROVING)
            return is_flattered(evidence, self.margin) or (seeks_proof and not is_proven(evidence, self.margin))
        return self._is_within(BRIEF) and not is_worse(evidence)

    def _is_within(self, seconds: float) -> bool:
        """Never on a slow benchmark, where seconds buy nothing."""
        plan = self.trial.plan
        return not plan.slow and self.trial.pairs * plan.pair_seconds < seconds

    def _worth(self) -> float:
        """Of keeping the candidate now."""
        outlook = self.evidence.outlook
        dud_price = DUD_PRICE * self.evidence.usual * math.pow(self.trial.plan.most_pairs, 0.4)
        if self.trial.memory.uses_seed:
            dud_price /= 2  # the first seed alone has already turned most duds away
        return outlook.gain - dud_price * outlook.dud_chance

    def _looks_good(self) -> bool:
        if self.no_worse:
            allowed = 0.5 / math.sqrt(self.trial.plan.most_pairs)
            return self.evidence.belief.chance_below(-PART_OF_MARGIN * self.margin) < allowed
        return self._worth() > 0

    def _is_worth_a_reading(self) -> bool:
        evidence = self.evidence
        if self.no_worse:
            is_lost = evidence.belief.chance_below(-self.margin / 2) > 1 - OUTSIDE
            return not (is_lost or is_proven(evidence, self.margin))
        at_stake = evidence.outlook.gain_if_sure - max(self._worth(), 0)
        readings_to_settle_it = 1 + 3 * evidence.noise**2 / evidence.outlook.variance
        price = TIME_PRICE * evidence.usual / math.pow(self.trial.plan.most_pairs, 1.5)
        return at_stake > readings_to_settle_it * price

    def _reason(self) -> str:
        trial = self.trial
        if self._looks_good() and not is_flattered(self.evidence, self.margin):
            if is_proven(self.evidence):
                return "better"
            if is_proven(self.evidence, self.margin) or not trial.rules.proven_only:
                return "no_worse" if self.no_worse else "likely"
        if trial.count("best") and len({cost for _, cost in self.evidence.readings}) == 1:
            return "tie"
        if is_worse(self.evidence):
            return "worse"
        loss_chance = self.evidence.belief.chance_below(0)
        is_behind = self.evidence.outlook.dud_chance > 0.95 or (loss_chance > 0.5 and not trial.count("best"))
        return "behind" if is_behind and not self.no_worse else "inconclusive"
