"""What a night buys: arstate's verdict beside the one-sample loop, on a simulated clock. See docs/verdicts.md.

Both meet the same ideas and get the same time, with the measuring of `init` and `finalize` counted. The score is the
true logarithmic gain of the last commit. A dud is an edit in that commit that gains nothing.
"""

import argparse
import random
import statistics
from collections.abc import Iterable
from dataclasses import dataclass, field

from worlds import WORLDS, Machine, Tree, World, ideas

from arstate import verdict
from arstate.experiment.trial.job import LONGEST_REPEATED
from arstate.verdict.plan import VERY_SLOW

NIGHT = 8 * 3600
PLAIN_REPEATS = 10  # the one-sample loop is cheap to simulate, so its luck with the machine is averaged out


@dataclass
class Night:
    tree: Tree = ()
    tried: list[tuple[float, str]] = field(default_factory=list)  # each idea's true gain, and its verdict's reason
    seconds: float = 0
    covered: bool | None = None  # whether the interval of `finalize` holds the true change


def with_arstate(world: World, seed: int, rules: verdict.Rules) -> Night:
    machine = Machine(world, seed)
    rng = random.Random(seed)
    night = Night()
    memory = verdict.calibrate(machine, rng, rules).if_kept
    for gain in ideas(world, seed):
        if machine.clock >= NIGHT:
            break
        machine.clock += world.turn
        machine.edit(night.tree, gain)
        found = verdict.judge(machine, rng, memory, rules)
        night.tried.append((gain, found.reason))
        if found.keep:
            night.tree = machine.trees["candidate"]
            # `run` builds a winner again in a fresh checkout, and executes it there unless that takes long.
            machine.clock += world.build
            if world.execution < (VERY_SLOW if found.method == "exact" else LONGEST_REPEATED):
                machine.clock += world.execution
        memory = verdict.Memory.from_json((found.if_kept if found.keep else found.if_dropped).to_json())
    if night.tree:
        machine.trees = {"best": (), "candidate": night.tree}
        night.covered = covers(verdict.confirm(machine, rng, memory, rules), machine)
    night.seconds = machine.clock
    return night


def covers(found: verdict.Verdict, machine: Machine) -> bool:
    change = machine.true_value("candidate") - machine.true_value("best")
    if found.relative:
        change /= abs(machine.true_value("best"))
    return found.interval is None or found.interval[0] - 1e-9 <= change <= found.interval[1] + 1e-9


def one_sample(world: World, seed: int, seconds: float, luck: int) -> Night:
    """The usual loop: a fixed seed, one execution, and a keep if it beats the stored best."""
    machine = Machine(world, f"{seed} {luck}")
    sign = 1 if world.higher else -1
    night = Night()
    best = machine.measure("best", 42)
    for gain in ideas(world, seed):
        if machine.clock >= seconds:
            break
        machine.clock += world.turn
        machine.edit(night.tree, gain)
        value = machine.measure("candidate", 42)
        if sign * (value - best) > 0:
            night.tree = machine.trees["candidate"]
            best = value
    return night


def share(flags: Iterable[bool]) -> float:
    return statistics.fmean(list(flags) or [0])


@dataclass(frozen=True)
class Comparison:
    ours: list[Night]
    plain: list[Night]

    @classmethod
    def play(cls, world: World, seeds: range, proven_only: bool = False) -> "Comparison":
        rules = verdict.Rules(world.higher, proven_only=proven_only, noisy=bool(world.step))
        ours = [with_arstate(world, seed, rules) for seed in seeds]
        plain = [
            one_sample(world, seed, night.seconds, luck)
            for seed, night in zip(seeds, ours, strict=True)
            for luck in range(PLAIN_REPEATS)
        ]
        return cls(ours, plain)

    @property
    def ratio(self) -> float:
        return mean_gain(self.ours) / mean_gain(self.plain)

    def no_ops_called(self, *reasons: str) -> float:
        return share(reason in reasons for night in self.ours for gain, reason in night.tried if gain == 0)

    def cells(self) -> list[str]:
        return [
            f"{self.ratio:.2f}",
            f"{statistics.fmean(len(night.tried) for night in self.ours):.0f}",
            f"{duds(self.ours):.0%}",
            f"{duds(self.plain):.0%}",
            f"{self.no_ops_called('better'):.1%}",
            f"{self.no_ops_called('likely'):.1%}",
            f"{share(night.covered for night in self.ours if night.covered is not None):.0%}",
        ]


def mean_gain(nights: list[Night]) -> float:
    return statistics.fmean(sum(night.tree) for night in nights)


def duds(nights: list[Night]) -> float:
    return share(gain <= 0 for night in nights for gain in night.tree)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("worlds", nargs="*", default=list(WORLDS), metavar="WORLD", help=", ".join(WORLDS))
    parser.add_argument("--nights", type=int, default=48)
    parser.add_argument("--seed", type=int, default=0, help="of the first night")
    parser.add_argument("--noise", type=float, default=1, help="a factor on all simulated noise")
    parser.add_argument("--proven-only", action="store_true")
    args = parser.parse_args()
    if unknown := set(args.worlds) - set(WORLDS):
        parser.error(f"no such world: {', '.join(sorted(unknown))}")
    print("| World | Gain over one sample | Ideas | Duds | Its duds | No-ops `better` | No-ops `likely` | Coverage |")
    print("|---" + "|--:" * 7 + "|")
    for name in args.worlds:
        seeds = range(args.seed, args.seed + args.nights)
        comparison = Comparison.play(WORLDS[name].louder(args.noise), seeds, args.proven_only)
        print(f"| {name} | {' | '.join(comparison.cells())} |", flush=True)


if __name__ == "__main__":
    main()
