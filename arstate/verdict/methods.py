"""Which method judges an experiment. The choice is made afresh each time, as benchmarks change speed."""

import random

from . import exact, paired, slow
from .state import Memory, State
from .trial import Bench, Trial, Verdict

# Executions that must fit in one experiment. The gap keeps a borderline benchmark from flapping.
TO_START_PAIRING = 30
TO_GO_ON_PAIRING = 24


def judge(
    bench: Bench, rng: random.Random, memory: Memory, *, higher: bool, no_worse: bool = False, screen: bool = False
) -> Verdict:
    """Judge one candidate. With `no_worse`, side "best" is the last keep that was a true gain.

    `screen` is a lenient first look, whose winners must be judged again in full.
    """
    trial, state = Trial(bench, rng, higher), State.load(memory)
    if state.method == "exact":
        if found := exact.judge(trial, state, no_worse, screen):
            return trial.verdict(found)
    elif state.method == "paired":
        trial.measure_pair()
    else:
        trial.measure("candidate")

    needed = TO_GO_ON_PAIRING if state.method == "paired" else TO_START_PAIRING
    if trial.capacity() < needed or (screen and state.method == "slow"):
        return trial.verdict(slow.judge(trial, state._replace(method="slow"), no_worse, screen))
    if not trial.pairs:
        trial.measure_pair()
    return trial.verdict(paired.judge(trial, state._replace(method="paired"), no_worse, screen))


def most_executions(memory: Memory) -> int:
    """The most executions that one `judge` makes when no time is left."""
    return 2 + 2 * slow.MOST_PAIRS
