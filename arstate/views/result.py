"""A result in words: its verdict with the evidence, where the session stands, and what became of each idea."""

from arstate import text
from arstate.log import spellings
from arstate.log.model import Run, Segment
from arstate.log.progress import Progress
from arstate.views import total

_OBVIOUS = ("better", "checks", "exit", "passed")  # reasons that say no more than their status


def why(run: Run) -> str:
    """The reason, where it says more than the status."""
    repeats_status = spellings.status(run.reason) == run.status and run.reason not in ("baseline", "timeout")
    return "" if run.reason in _OBVIOUS or repeats_status else text.plain(run.reason, 30)


def status(run: Run) -> str:
    """Such as `keep (likely)`."""
    return f"{run.status} ({why(run)})" if why(run) else run.status


def label(run: Run) -> str:
    return f"#{run.number} {status(run)}"


def change(run: Run) -> str:
    """A measured change with its interval; empty if the run has none."""
    return "" if run.change is None else text.change(run.change, run.interval, not run.absolute)


def secondary(run: Run) -> list[str]:
    return [f"{text.plain(name, 40)} {text.number(value)}" for name, value in run.metrics.items()]


def line(segment: Segment, run: Run) -> str:
    parts = []
    if run.metric is not None and segment.metric:
        parts.append(f"{text.plain(segment.metric, 30)} {text.number(run.metric, segment.unit)}")
    parts += _evidence(segment, run) if run.measured else ["reported"]
    return f"{label(run)}  {', '.join(filter(None, parts))}"


def _evidence(segment: Segment, run: Run) -> list[str]:
    parts = [change(run)]
    pairs = len(spellings.items(spellings.mapping(run.record.get("samples")).get("best")))
    if len(set(run.interval)) == 2 and pairs > 1:
        parts.append(text.count(pairs, "pair"))
    if run.reason == "likely":
        parts.append("not proven")
    margin = spellings.number(spellings.mapping(run.record.get("noise")).get("margin"))
    if run.reason == "no_worse" and margin:
        parts.append(f"margin {margin:.1%}")
    if repeated := spellings.count(run.record.get("repeats")):
        parts.append(f"the same change as #{repeated}")
    parts += [f"undoes #{number}" for number in run.cited("undoes")]
    parts.append(text.plain(run.detail, 200))
    if run.status == "keep":
        if segment.config.checks:
            parts.append("checks passed")
        parts.append(f"commit {run.commit[:7]}")
    return parts


def kept(segment: Segment) -> list[Run]:
    """The keeps that people count: not the baseline, nor the best measured again."""
    baseline = segment.baseline
    return [run for run in segment.keeps if run.is_experiment and run is not baseline]


def counts(segment: Segment) -> str:
    """Such as `12 experiments, 3 kept (1 likely)`."""
    baseline = segment.baseline
    experiments = sum(run.is_experiment and run is not baseline for run in segment.runs)
    reasons = [run.reason for run in kept(segment)]
    likely = f" ({reasons.count('likely')} likely)" if "likely" in reasons else ""
    return f"{text.count(experiments, 'experiment')}, {len(reasons)} kept{likely}"


def left(progress: Progress) -> list[str]:
    """What the limits still allow."""
    parts = []
    if progress.limits.max_runs is not None:
        parts.append(f"{progress.limits.max_runs - progress.experiments} to go")
    if progress.seconds_left is not None:
        parts.append(f"{text.duration(progress.seconds_left)} left")
    return parts if progress.state == "active" else []


def next_step(segment: Segment, progress: Progress) -> str:
    """The line after a verdict: the total so far, and what to do now."""
    parts = [counts(segment.whole), *left(progress)]
    if gained := total.of(segment.whole):
        parts.insert(0, f"best {gained.words()} vs baseline")
    if progress.state == "paused":
        step = "Paused: stop here."
    elif progress.state == "finished":
        step = f"Finished, {progress.flag} reached: run `arstate finalize`."
    elif progress.since_keep and progress.since_keep % 5 == 0:
        step = "Stuck? See stuck.md."
    else:
        step = "Next idea."
    return f"{', '.join(parts)}. {step}"


def not_kept(segments: list[Segment]) -> tuple[list[Run], list[Run]]:
    """The near misses and the dead ends, the latest first.

    A near miss leaned the right way, but by too little to tell from noise. A run that `retry` has brought into a keep
    is neither, nor is a failed attempt to undo a keep.
    """
    near = []
    dead = []
    revived: set[int] = set()
    for segment in reversed(segments):
        sign = 1 if segment.direction == "higher" else -1
        for run in reversed(segment.runs):
            if run.status == "keep" or run.number in revived:
                revived.update(run.cited("retries"))
            elif run.cited("undoes"):
                continue
            elif run.reason == "inconclusive" and sign * (run.change or 0) > 0:
                near.append(run)
            elif run.is_judged:
                dead.append(run)
    return near, dead
