"""Whether to keep a candidate: by one execution where that is enough, or all that there is time for."""

from random import Random

from arstate.verdict.decision import PART_OF_MARGIN, Decision
from arstate.verdict.model import Bench, Memory, Rules, Verdict
from arstate.verdict.trial import Trial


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
    if trial.plan.slow:
        trial.seeds.append(memory.seed)
    if trial.plan.trusts_stored:
        return _judge_once(trial, no_worse, margin, doubt_best or trial.is_stale)
    return Decision(trial, no_worse, doubt_best).reach()


def _judge_exact(trial: Trial, no_worse: bool, margin: float, doubt_best: bool) -> Verdict | None:
    """None if the best does not repeat its value, so that the metric is not exact after all."""
    stored = best = trial.memory.value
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
    return trial.verdict(reason, value, best, [value])


def _judge_once(trial: Trial, no_worse: bool, margin: float, doubt_best: bool) -> Verdict:
    """Where a seed fixes the value and an execution takes minutes, or as few executions as possible were asked for."""
    best = trial.memory.value
    value = trial.measure("candidate")
    if no_worse or doubt_best:
        best = trial.measure("best")
        if not no_worse:
            trial.note_best(best)
    gain = trial.sign * (value - best)
    if no_worse:
        return trial.verdict("no_worse" if gain >= -PART_OF_MARGIN * margin else "behind", value, best)
    return trial.verdict("likely" if gain > 0 else "behind", value, best)
