"""Simulated machines: each turns a true value into what one execution of a benchmark reports."""

import json
import math
import random
from collections.abc import Callable, Iterator
from itertools import count, cycle, islice
from pathlib import Path

# An endless series of factors on the true value, one for each execution.
Machine = Callable[[random.Random], Iterator[float]]

TRACES = Path(__file__).parent / "noise"


def quiet(rng: random.Random) -> Iterator[float]:
    return cycle([1.0])


def gaussian(sd: float) -> Machine:
    return lambda rng: (1 + rng.gauss(0, sd) for _ in count())


def spiky(sd: float, rate: float = 0.1, size: float = 10) -> Machine:
    """Gaussian, but a share `rate` of the executions is held up, by `size` standard deviations on average."""
    return lambda rng: (
        factor + (rng.expovariate(1 / (size * sd)) if rng.random() < rate else 0) for factor in gaussian(sd)(rng)
    )


def drifting(sd: float, step: float = 0.3) -> Machine:
    """Gaussian around a level that walks at random, by `step` standard deviations with each execution."""

    def factors(rng: random.Random) -> Iterator[float]:
        level = 1.0
        for factor in gaussian(sd)(rng):
            level *= math.exp(rng.gauss(0, step * sd))
            yield level * factor

    return factors


def waving(sd: float, height: float = 3, period: float = 100) -> Machine:
    """Gaussian around a level that swings by `height` standard deviations either way."""

    def factors(rng: random.Random) -> Iterator[float]:
        for call, factor in enumerate(gaussian(sd)(rng), rng.randrange(1000)):
            yield factor * (1 + height * sd * math.sin(2 * math.pi * call / period))

    return factors


def speeding_up(sd: float, rate: float = 0.01) -> Machine:
    return lambda rng: (factor * (1 - rate) ** call for call, factor in enumerate(gaussian(sd)(rng)))


def recorded(name: str) -> Machine:
    """Real timings, replayed in their order from a random start."""
    timings: list[float] = json.loads((TRACES / f"{name}.json").read_text())
    return lambda rng: islice(cycle(timings), rng.randrange(len(timings)), None)
