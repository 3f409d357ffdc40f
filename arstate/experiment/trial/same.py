"""`--same`: a winner must print the same results as the baseline's code, for inputs that nobody has seen."""

import itertools
from pathlib import Path

from arstate import text
from arstate.experiment.trial.job import Failed
from arstate.experiment.trial.trial import Trial

MAX_LINE = 1 << 20


def results(trial: Trial, side: str, seed: int, name: str) -> Path:
    """The file of what `--same` prints for a side."""
    trial.in_place.show(side)
    done = trial.retries.run(trial.in_place, "same", seed)
    return done.stdout.replace(done.stdout.with_name(f"same-{name}"))


def first_difference(old_file: Path, new_file: Path) -> str | None:
    with old_file.open(errors="replace", newline="") as old, new_file.open(errors="replace", newline="") as new:
        for number in itertools.count(1):
            was = old.readline(MAX_LINE)
            now = new.readline(MAX_LINE)
            if was != now:
                column = next(n for n, pair in enumerate(itertools.zip_longest(was, now)) if pair[0] != pair[1])
                shown = slice(max(0, column - 20), column + 40)
                return text.plain(f"line {number} was {was[shown]!r}, and is {now[shown]!r}")
            if not was:
                break
    return None


def require_same(trial: Trial) -> None:
    seed = trial.fresh_seed()
    old = results(trial, "original", seed, "old")
    try:
        new = results(trial, "candidate", seed, "new")
    except Failed as failure:
        raise Failed("checks_failed", "differs", failure.detail) from None
    if difference := first_difference(old, new):
        trial.shell.shown = f"With AUTORESEARCH_SEED={seed}, --same prints other results: {difference}"
        raise Failed("checks_failed", "differs", difference)


def try_on_baseline(trial: Trial) -> None:
    first = results(trial, "best", 1, "old")
    if not first.stat().st_size:
        raise Failed("crash", "same", "--same prints nothing")
    if difference := first_difference(first, results(trial, "best", 1, "new")):
        raise Failed("crash", "same", f"--same does not repeat itself for one seed ({difference})")
    if not first_difference(first, results(trial, "best", 2, "new")):
        trial.outcome.notes.append("--same ignores AUTORESEARCH_SEED, so every winner is compared on the same inputs.")
