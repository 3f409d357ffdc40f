"""Whether to keep a candidate, and when to stop measuring it."""

import math
from random import Random
from statistics import fmean, median

from arstate.verdict.evidence import Evidence, Levels, Pairs
from arstate.verdict.model import Bench, Memory, Rules, Verdict
from arstate.verdict.plan import FEWEST_PAIRS, MOST_SECONDS
from arstate.verdict.stats import Estimate, estimate
from arstate.verdict.trial import KEPT, Trial

BRIEF = 20  # seconds of measuring that even a case that looks clear is worth
NEGLIGIBLE = 0.001  # a gain that is not worth more measuring, as a fraction
PROVING = 60  # seconds that it is worth to prove a gain which would be kept anyway

# In standard errors. See `_decide`.
PROOF = 2.8  # more than the 2.05 of a single test at 2%, since this test is made after every pair
BAR = 0.85
HOPE = 1.8


def judge(
    bench: Bench, rng: Random, memory: Memory, rules: Rules, no_worse: bool = False, doubt_best: bool = False
) -> Verdict:
    """Judge the candidate, which is in the tree.

    With `no_worse`, side "best" is the last keep that was a true gain. With `doubt_best`, no stored value is used.
    """
    margin = memory.margin * abs(memory.value) if no_worse else 0
    trial = Trial(bench, rng, memory, rules)
    trial.note(age=memory.age + 1)
    if memory.method == "exact":
        if not rules.noisy and (verdict := _judge_exact(trial, no_worse, margin, doubt_best or trial.is_stale)):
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
    before = trial.memory
    stored = None if no_worse or doubt_best else before.value
    evidence = Levels(trial, stored) if trial.plan.by_levels else Pairs(trial, stored)
    if trial.plan.slow:
        trial.seeds.append(before.seed)
    value = evidence.measure("candidate")
    if stored is None or trial.is_stale or not trial.plan.slow:
        evidence.measure("best")
    elif trial.plan.trusts_stored:
        gain = trial.sign * (value - stored)
        return trial.verdict("likely" if gain > 0 else "behind", value, gain)

    while True:
        found = evidence.estimate()
        reason = _decide(evidence, found, no_worse, margin)
        if not reason:
            evidence.measure(trial.next_side())
        elif reason not in KEPT and (side := evidence.second_look()):
            evidence.measure(side)
        else:
            break

    trial.note(spread=evidence.spread(), freedom=found.freedom)
    if not no_worse:
        _learn(evidence, found)
    width = found.width(PROOF) if trial.count("best") else math.inf
    return trial.verdict(reason, evidence.value("candidate"), found.mean, width)


def _learn(evidence: Evidence, found: Estimate) -> None:
    """Note how large the effects of edits are, and what the best measures now."""
    trial = evidence.trial
    before = evidence.before
    size = max(abs(found.mean), trial.memory.spread / 2)
    trial.note(effect=(before.effect or trial.memory.spread) ** 0.9 * size**0.1)
    if trial.count("best"):
        trial.note(value=evidence.value("best"), seed=trial.seeds[0], age=0)
        if trial.plan.slow and not math.isclose(trial.values["best"][0], before.value, rel_tol=before.margin):
            trial.note(method="paired", uses_seed=False)  # so the seed does not fix the value


def _decide(evidence: Evidence, found: Estimate, no_worse: bool, margin: float) -> str:
    """The reason to keep or to discard; empty to go on measuring."""
    trial = evidence.trial
    plan = trial.plan
    if _is_too_early(trial, found):
        return ""
    if not found.error:
        return "no_worse" if no_worse else "tie"

    # The gain must reach a bar, which is higher where evidence is cheap. `lead` is how far it is ahead of the bar, and
    # `doubt` falls to zero as the pairs that it is worth are used up. A simplification gets only part of its margin,
    # so that a loss of all of it seldom passes.
    bar = PROOF if trial.rules.proven_only else BAR * math.sqrt(math.log(plan.most_pairs))
    lead = (found.mean + 0.75 * margin) / found.error - bar
    worth = plan.most_pairs if no_worse else _pairs_worth(trial, found)
    doubt = math.sqrt(math.log(max(worth / math.ceil(trial.pairs), 1)))
    is_hopeless = lead <= -HOPE * doubt
    if not trial.count("best"):
        is_behind = found.mean <= 0 and (is_hopeless or not plan.by_levels)
        return "behind" if is_behind else ""

    outcomes = trial.gains(trial.means)  # with no execution left out
    with_margin = [gain + margin for gain in outcomes]
    low = found.mean - found.width(PROOF)
    high = found.mean + found.width(PROOF)
    # `found` leaves out bad executions, which flatters an edit that adds noise or stalls. So half of the gain must
    # show in all of them, and only among many may a few be put down to the machine.
    is_many = trial.pairs >= min(plan.most_pairs, FEWEST_PAIRS)
    is_flattered = (estimate(with_margin).mean if is_many else fmean(with_margin)) < max(found.mean, 0) / 2
    if lead > 0 and is_flattered and not is_many:
        return ""
    if lead > 0 and not is_flattered:
        if low > -margin and _holds_throughout(with_margin):
            return "better" if low > 0 else "no_worse"
        if _seeks_proof(trial):
            return ""
        if lead > evidence.caution * doubt and not trial.rules.proven_only:
            return "no_worse" if no_worse else "likely"
    if high < 0:
        if _is_brief(trial) and not _holds_throughout([-gain for gain in outcomes]):
            return ""  # a burst of load can make a few pairs look like a loss
        return "worse" if median(outcomes) < 0 else "behind"
    is_negligible = low < -margin and high < NEGLIGIBLE * abs(trial.memory.value)
    return "inconclusive" if is_hopeless or is_negligible or not doubt else ""


def _is_brief(trial: Trial) -> bool:
    return trial.pairs < min(trial.plan.most_pairs, BRIEF / trial.plan.pair_seconds)


def _is_too_early(trial: Trial, found: Estimate) -> bool:
    """Pairs count only once they are whole, and it takes three to show their noise."""
    if not trial.count("best"):
        return False
    if trial.plan.by_levels:
        return _is_brief(trial)
    is_few = trial.pairs < min(trial.plan.most_pairs, 3) and (_is_brief(trial) or found.freedom < 3)
    return is_few or trial.count("best") != trial.count("candidate")


def _seeks_proof(trial: Trial) -> bool:
    plan = trial.plan
    if trial.rules.proven_only:
        return trial.pairs < plan.most_pairs
    return not plan.slow and trial.pairs < min(FEWEST_PAIRS, PROVING / plan.pair_seconds)


def _pairs_worth(trial: Trial, found: Estimate) -> float:
    """Where the noise is small against what edits usually do, little is at stake in a doubtful case."""
    plan = trial.plan
    if trial.rules.proven_only or trial.rules.measure_for or not trial.memory.effect:
        return plan.most_pairs
    spread = found.spread * math.sqrt(plan.repeats)
    return min(plan.most_pairs, MOST_SECONDS / plan.pair_seconds * spread / trial.memory.effect)


def _holds_throughout(outcomes: list[float]) -> bool:
    """Whether these are clearly above zero, going by them alone, with nothing remembered of the noise."""
    found = estimate(outcomes)
    # Where spikes blur the mean, the count of wins still shows it. Its limit grows, as it is tested after every pair.
    wins = [math.copysign(1, outcome) for outcome in outcomes if outcome]
    return found.mean > found.width(PROOF) or sum(wins) > math.sqrt(len(wins) * (3 + 2 * math.log(len(outcomes))))
