"""Whether to keep a candidate, and when to stop measuring it."""

import math
import random
from dataclasses import replace

from arstate.verdict import plan
from arstate.verdict.model import Bench, Memory, Rules, Verdict
from arstate.verdict.stats import Estimate, typical
from arstate.verdict.trial import Trial

STALE_AFTER = 5
MINUTES = 120
PROOF = 2.5
LIKELY = 0.5
DROP = 0.7
KEEP = 0.9
SCREEN = 0.0


def judge(
    bench: Bench, rng: random.Random, memory: Memory, rules: Rules, no_worse: bool = False, doubt_best: bool = False
) -> Verdict:
    """Judge the candidate, which is in the tree.

    With `no_worse`, side "best" is the last keep that was a true gain. With `doubt_best`, no stored value is used.
    """
    doubt_best = doubt_best or memory.age >= STALE_AFTER
    if memory.method == "exact":
        if not rules.noisy:
            trial = Trial(bench, rng, memory, rules)
            if verdict := _judge_exact(trial, no_worse, doubt_best):
                return verdict
        memory = replace(memory, method="paired")
        doubt_best = True
    return _judge_noisy(Trial(bench, rng, memory, rules), no_worse, doubt_best)


def _judge_exact(trial: Trial, no_worse: bool, doubt_best: bool) -> Verdict | None:
    """None if the best does not repeat its value, so that the metric is not exact after all."""
    best = trial.memory.value
    allowed = trial.memory.margin * abs(best) if no_worse else 0
    value = trial.measure("candidate", trial.fresh_seed())
    gain = trial.sign * (value - best)
    if no_worse:
        check_best = gain >= -allowed
    else:
        check_best = gain > 0 and trial.memory.seconds < MINUTES
    if check_best or doubt_best:
        best = trial.measure("best", trial.fresh_seed())
        if best != trial.memory.value and trial.measure("best", trial.fresh_seed()) != best:
            return None
        if not no_worse:
            trial.memory = replace(trial.memory, value=best, age=0)
        gain = trial.sign * (value - best)
    else:
        trial.memory = replace(trial.memory, age=trial.memory.age + 1)

    if gain > 0:
        reason = "better"
    elif no_worse and gain >= -allowed:
        reason = "no_worse"
    else:
        reason = "worse" if gain else "tie"
    return trial.verdict(reason, value, gain, (gain, gain))


def _judge_noisy(trial: Trial, no_worse: bool, doubt_best: bool) -> Verdict:
    stored = trial.memory
    rules = trial.rules
    start = trial.bench.now()
    seed = stored.seed if plan.is_slow(stored, rules) else trial.fresh_seed()
    value = trial.measure("candidate", seed)
    if plan.is_slow(stored, rules) and not (doubt_best or no_worse):
        gain = trial.sign * (value - stored.value)
        trial.memory = replace(trial.memory, age=stored.age + 1)
        if plan.single_execution(stored, rules):
            return trial.verdict("likely" if gain > 0 else "behind", value, gain, None)
        if gain <= SCREEN * stored.spread:
            return trial.verdict("behind", value, gain, None)
    trial.measure("best", seed)

    allowed = stored.margin * abs(stored.value) / 2 if no_worse else 0
    while True:
        found = trial.estimate([trial.sign * (candidate - best) for best, candidate in trial.pairs()])
        if reason := _decide(trial, found, allowed, trial.bench.now() - start):
            break
        trial.measure_pair()

    level = {side: values[0] if stored.uses_seed else typical(values) for side, values in trial.values.items()}
    trial.memory = replace(trial.memory, spread=found.spread * math.sqrt(trial.repeats), freedom=found.freedom)
    if not no_worse:
        trial.memory = replace(trial.memory, value=level["best"], seed=seed, age=0)
    return trial.verdict(reason, level["candidate"], found.mean, found.interval(PROOF))


def _decide(trial: Trial, found: Estimate, allowed: float, spent: float) -> str | None:
    pairs = len(trial.pairs())
    most = plan.most_pairs(trial.memory, trial.rules)
    used = min(pairs / most, 1)
    low, high = found.interval(PROOF) or (-math.inf, math.inf)
    if not found.error and pairs >= min(most, plan.FEWEST_PAIRS) and not found.mean:
        return "no_worse" if allowed else "tie"
    if not found.error:
        return None if used < 1 else ("likely" if found.mean > 0 else "inconclusive")
    bar = PROOF if trial.rules.proven_only else math.sqrt(LIKELY * math.log(most))
    lead = (found.mean + allowed) / found.error * math.sqrt(used) - bar * used
    if lead > KEEP * (1 - used):
        if low > 0 and pairs > 1:
            return "better"
        if allowed and pairs > 1 and low > -2 * allowed:
            return "no_worse"
        if not trial.rules.proven_only and (used == 1 or spent > 60):
            return "no_worse" if allowed else "likely"
    if used == 1 or lead < -DROP * (1 - used):
        return "worse" if high < 0 else "inconclusive"
    return None
