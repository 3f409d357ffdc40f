"""How often verdicts are right and what they cost, beside the usual ways to decide. See docs/verdicts.md."""

import argparse
import os
import random
import time
from functools import partial
from typing import NamedTuple

import live
from baselines import FixedTest, MedianOf
from machines import Machine, drifting, gaussian, quiet, recorded, spiky, waving
from sessions import FAST, SLOW, Arstate, Method, Rig, Tally, coverage, edits, play, simulate

ALPHA = 0.02  # The share of no-ops that the fixed test may keep.
MOST_FIXED_PAIRS = 64
USUAL: dict[str, Method] = {"one sample": partial(MedianOf, samples=1), "median of 5": partial(MedianOf, samples=5)}


class Case(NamedTuple):
    name: str
    machine: Machine
    capacity: int
    gain: float


# The verdict's constants were tuned on other seeds and levels of noise, with both traces in view.
SD = 0.04
CASES = [
    Case("exact", quiet, FAST, 0.05),
    Case("paired, Gaussian", gaussian(SD), FAST, 2 * SD),
    Case("paired, 5% spikes", spiky(SD, rate=0.05, size=10), FAST, 2 * SD),
    Case("paired, 10% spikes", spiky(SD, rate=0.1, size=10), FAST, 2 * SD),
    Case("paired, drift", drifting(SD, step=0.3), FAST, 2 * SD),
    Case("paired, proc_20ms", recorded("proc_20ms"), FAST, 0.2),
    Case("paired, sqlparse_100ms", recorded("sqlparse_100ms"), FAST, 0.2),
    Case("slow, Gaussian", gaussian(SD), SLOW, 3 * SD),
    Case("slow, 5% spikes", spiky(SD, rate=0.05, size=10), SLOW, 3 * SD),
    Case("slow, drift", drifting(SD, step=0.3), SLOW, 3 * SD),
    Case("slow, waves", waving(SD, height=3, period=100), SLOW, 3 * SD),
    Case("slow, proc_20ms", recorded("proc_20ms"), SLOW, 0.2),
    Case("slow, sqlparse_100ms", recorded("sqlparse_100ms"), SLOW, 0.2),
]


def cell(tally: Tally) -> str:
    return f"{tally.rate('no-op'):.1%} / {tally.rate('gain'):.1%} / {tally.cost:.2f}"


def fixed_test_of_equal_power(case: Case, power: float, experiments: int, length: int, seed: int) -> Tally:
    """The fewest pairs that keep as many gains, found by bisection on a stream of gains alone."""
    too_few, enough = 1, MOST_FIXED_PAIRS
    while enough - too_few > 1:
        pairs = (too_few + enough) // 2
        method = partial(FixedTest, pairs=pairs, alpha=ALPHA)
        rng, tally = random.Random(seed), Tally()
        for _ in range(experiments // 5):
            rig = Rig(case.machine(rng), case.capacity)
            play(rig, method(rig, rng), iter([("gain", 1 - case.gain)]), 1, tally)
        too_few, enough = (too_few, pairs) if tally.rate("gain") >= power else (pairs, enough)
    method = partial(FixedTest, pairs=enough, alpha=ALPHA)
    return simulate(method, *case[1:], sessions=experiments // length, length=length, seed=seed)


def simulated(experiments: int, length: int, seed: int) -> None:
    print("| Mode, noise | arstate | One sample | Median of 5 | Fixed t-test | Coverage |\n" + "|---" * 6 + "|")
    for case in CASES:
        tallies = [
            simulate(method, *case[1:], sessions=experiments // length, length=length, seed=seed)
            for method in (Arstate, *USUAL.values())
        ]
        tallies.append(fixed_test_of_equal_power(case, tallies[0].rate("gain"), experiments, length, seed))
        covered = coverage(case.machine, case.capacity, -0.3, repeats=experiments // 10, seed=seed)
        print(f"| {case.name} | {' | '.join(map(cell, tallies))} | {covered:.1%} |", flush=True)


def timed(seconds: float, seed: int) -> None:
    """The methods take turns at sessions of ten experiments, so that all meet the same load and the same edits."""
    methods: dict[str, Method] = {
        "arstate": Arstate,
        **USUAL,
        "10 pairs, t-test": partial(FixedTest, pairs=10, alpha=ALPHA),
    }
    tallies = {name: Tally() for name in methods}
    streams = {name: edits(random.Random(f"edits {seed}"), gain=0.2) for name in methods}
    rng, end = random.Random(seed), time.monotonic() + seconds
    with live.background_load(os.cpu_count() or 1, seconds + 30):
        while time.monotonic() < end:
            for name, method in methods.items():
                rig = live.TimedRig()
                play(rig, method(rig, rng), streams[name], 10, tallies[name])
    print("| Method | Result | No-ops | Gains |\n" + "|---" * 4 + "|")
    for name, tally in tallies.items():
        print(f"| {name} | {cell(tally)} | {tally.tried['no-op']} | {tally.tried['gain']} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--experiments", type=int, default=12_000, help="for each method and kind of noise")
    parser.add_argument("--length", type=int, default=60, help="experiments in one session")
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--live", action="store_true", help="time real code under background load instead")
    parser.add_argument("--seconds", type=float, default=60, help="how long --live runs")
    args = parser.parse_args()
    if not 0 < args.length <= args.experiments or args.experiments < 10:
        parser.error("--experiments must be at least 10, and --length between 1 and --experiments")
    print("No-ops kept / gains kept / executions per experiment\n")
    if args.live:
        timed(args.seconds, args.seed)
    else:
        simulated(args.experiments, args.length, args.seed)


if __name__ == "__main__":
    main()
