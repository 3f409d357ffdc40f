"""Five edits of a skill, judged by a pass rate with `--measure-for 0`, beside the one-sample loop."""

import random
import statistics

from arstate import verdict

RULES = verdict.Rules(higher=True, measure_for=0, noisy=True)
START = 0.66
SESSIONS = 4000


class Evals:
    """A verdict's `Bench`. Each expectation of each case is met by chance, at the side's true rate."""

    def __init__(self, expectations: int, seed: int) -> None:
        self.expectations = expectations
        self.rng = random.Random(f"model {seed}")
        self.rates = {"best": START, "candidate": START}
        self.executions = 0

    def now(self) -> float:
        return 240.0 * self.executions

    def build(self, side: str) -> None:
        pass

    def measure(self, side: str, seed: int) -> float:
        self.executions += 1
        return statistics.fmean(self.rng.random() < self.rates[side] for _ in range(self.expectations))


def with_arstate(evals: Evals, edits: list[float], holdout: Evals | None = None) -> float:
    """The true pass rate at the end. With a holdout, a keep must win there too."""
    rng = random.Random(0)
    splits = [evals, holdout] if holdout else [evals]
    memories = {split: verdict.calibrate(split, rng, RULES).if_kept for split in splits}
    rate = START
    kept = False
    for edit in edits:
        for split in splits:
            split.rates = {"best": rate, "candidate": min(rate + edit, 1)}
        verdicts = {split: verdict.judge(split, rng, memories[split], RULES) for split in splits}
        keep = all(found.keep for found in verdicts.values())
        memories = {split: found.if_kept if keep else found.if_dropped for split, found in verdicts.items()}
        if keep:
            rate = evals.rates["candidate"]
            kept = True
    if kept:
        evals.rates = {"best": START, "candidate": rate}
        verdict.confirm(evals, rng, memories[evals], RULES)
    return rate


def one_sample(evals: Evals, edits: list[float]) -> float:
    best = evals.measure("best", 0)
    rate = START
    for edit in edits:
        evals.rates["candidate"] = min(rate + edit, 1)
        if (value := evals.measure("candidate", 0)) > best:
            rate = evals.rates["candidate"]
            best = value
    return rate


def mixed_edits(seed: int) -> list[float]:
    return random.Random(f"edits {seed}").choices([0.15, 0.05, 0, -0.1], k=5)


def main() -> None:
    print("| Cases | Expectations in each | True gain | One sample's | Most executions | 0.66 to 0.85 kept |")
    print("|--:" * 6 + "|")
    for cases, each in [(6, 3), (3, 3), (3, 1)]:
        benches = [Evals(cases * each, seed) for seed in range(SESSIONS)]
        ours = statistics.fmean(with_arstate(evals, mixed_edits(seed)) for seed, evals in enumerate(benches))
        plain = statistics.fmean(one_sample(Evals(cases * each, seed), mixed_edits(seed)) for seed in range(SESSIONS))
        kept = statistics.fmean(with_arstate(Evals(cases * each, seed), [0.19]) > START for seed in range(SESSIONS))
        executions = max(evals.executions for evals in benches)
        print(f"| {cases} | {each} | {ours - START:+.3f} | {plain - START:+.3f} | {executions} | {kept:.0%} |")


if __name__ == "__main__":
    main()
