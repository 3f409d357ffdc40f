"""Whether to keep a candidate, and when to stop measuring it."""

import math
from random import Random
from statistics import median

from arstate.verdict.model import Bench, Memory, Rules, Verdict
from arstate.verdict.stats import Estimate, estimate
from arstate.verdict.trial import Trial

BRIEF = 30  # seconds of measuring that even a case that looks clear is worth
NEGLIGIBLE = 0.001  # a gain that is not worth more measuring, as a fraction
NOISE_GROWTH = 1.1  # the most that one experiment raises the remembered noise, since it may have met a spike

# In standard errors. See `_decide`.
PROOF = 2.8  # more than the 2.05 of a single test at 2%, since this test is made after every pair
BAR = 0.75
DOUBT = 0.9


def judge(
    bench: Bench, rng: Random, memory: Memory, rules: Rules, no_worse: bool = False, doubt_best: bool = False
) -> Verdict:
    """Judge the candidate, which is in the tree.

    With `no_worse`, side "best" is the last keep that was a true gain. With `doubt_best`, no stored value is used.
    """
    margin = memory.margin * abs(memory.value) if no_worse else 0
    trial = Trial(bench, rng, memory, rules)
    doubt_best |= memory.age >= trial.plan.stale_after
    trial.note(age=memory.age + 1)
    if memory.method == "exact":
        if not rules.noisy and (verdict := _judge_exact(trial, no_worse, margin, doubt_best)):
            return verdict
        trial.note(method="paired")
        trial = Trial(bench, rng, trial.memory, rules)
        doubt_best = True
    return _judge_noisy(trial, no_worse, margin, doubt_best)


def _judge_exact(trial: Trial, no_worse: bool, margin: float, doubt_best: bool) -> Verdict | None:
    """None if the best does not repeat its value, so that the metric is not exact after all."""
    stored = trial.memory.value
    value = trial.measure("candidate")
    gain = trial.sign * (value - stored)
    if doubt_best or (no_worse and gain >= -margin) or (gain > 0 and not trial.plan.trusts_stored):
        best = trial.measure("best")
        if best != stored and trial.measure("best") != best:
            return None
        if not no_worse:
            trial.note(value=best, age=0)
        gain = trial.sign * (value - best)

    if gain > 0:
        reason = "better"
    elif no_worse and gain >= -margin:
        reason = "no_worse"
    else:
        reason = "worse" if gain else "tie"
    return trial.verdict(reason, value, gain, width=0)


def _judge_noisy(trial: Trial, no_worse: bool, margin: float, doubt_best: bool) -> Verdict:
    stored = trial.memory
    seed = stored.seed if trial.plan.slow else trial.fresh_seed()
    value = trial.measure("candidate", seed)
    over_stored = math.inf
    if trial.plan.slow and not (no_worse or doubt_best):
        over_stored = trial.sign * (value - stored.value)
        if over_stored <= 0:
            return trial.verdict("behind", value, over_stored)
        if trial.plan.trusts_stored:
            return trial.verdict("likely", value, over_stored)

    best = trial.measure("best", seed)
    # The best may have been held up this once, so one pair counts for no more than the stored value confirms.
    gains = [min(trial.sign * (value - best), over_stored)]
    while True:
        scale = math.sqrt(trial.plan.repeats)
        found = estimate(gains, stored.spread / scale, stored.freedom)
        if reason := _decide(trial, found, no_worse, margin):
            break
        trial.measure_pair()
        gains = trial.gains(trial.values)

    ceiling = NOISE_GROWTH * stored.spread if stored.freedom > 2 else 0
    trial.note(spread=min(found.spread * scale, ceiling or math.inf), freedom=found.freedom)
    if not (stored.uses_seed and trial.plan.slow):  # there, the next candidate meets the values on `seed`
        value = estimate(trial.values["candidate"]).mean
        best = median(trial.values["best"])
    if not no_worse:
        trial.note(value=best, seed=seed, age=0)
        if not math.isclose(best, stored.value, rel_tol=stored.margin) and trial.plan.slow:
            trial.note(method="paired")  # so the seed does not fix the value
    return trial.verdict(reason, value, found.mean, found.width(PROOF))


def _decide(trial: Trial, found: Estimate, no_worse: bool, margin: float) -> str | None:
    """The reason to keep or to discard, or None to measure another pair."""
    plan = trial.plan
    outcomes = [gain + margin for gain in trial.gains(trial.means)]
    pairs = len(outcomes)
    brief = pairs < plan.most_pairs and pairs * plan.pair_seconds < BRIEF
    if pairs < min(plan.most_pairs, 3) and (brief or found.freedom < 3):
        return None
    if not found.error:
        return "no_worse" if no_worse else "tie"

    # Once all pairs are used, the gain must reach a bar, which is higher where evidence is cheap. `lead` is how far
    # the candidate is ahead of that pace, and `doubt` how much the remaining pairs could still change. A
    # simplification gets only part of its margin, so that a loss of all of it seldom passes.
    used = min(pairs / plan.most_pairs, 1)
    bar = BAR * math.sqrt(math.log(plan.most_pairs * plan.repeats))
    lead = (found.mean + 0.75 * margin) / found.error * math.sqrt(used) - bar * used
    doubt = DOUBT * (1 - used)

    # `found` rests on the better half of the executions, which flatters an edit that adds noise. `outcomes` has all.
    low = found.mean - found.width(PROOF)
    high = found.mean + found.width(PROOF)
    if lead > doubt and median(outcomes) >= 0:
        if low > -margin and _holds_throughout(outcomes):
            return "better" if low > 0 else "no_worse"
        if (used == 1 or plan.slow) and not trial.rules.proven_only:
            return "no_worse" if no_worse else "likely"
    if brief and high < 0 and not _holds_throughout([-gain for gain in trial.gains(trial.means)]):
        return None  # a burst of load can make a few pairs look like a loss
    if used == 1 or lead < -doubt or (low < -margin and high < NEGLIGIBLE * abs(trial.memory.value)):
        return "worse" if high < 0 else "inconclusive"
    return None


def _holds_throughout(outcomes: list[float]) -> bool:
    """Whether these are clearly above zero, going by them alone, with nothing remembered of the noise."""
    found = estimate(outcomes)
    # Where spikes blur the mean, the count of wins still shows it. Its limit grows, as it is tested after every pair.
    wins = [math.copysign(1, outcome) for outcome in outcomes if outcome]
    return found.mean > found.width(PROOF) or sum(wins) > math.sqrt(len(wins) * (3 + 2 * math.log(len(outcomes))))
